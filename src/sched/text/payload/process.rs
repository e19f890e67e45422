//! The payloads of the events in the life of a process.

use nom::Parser;
use nom::combinator::{opt, success};
use nom::error::ParseError;
use nom::sequence::preceded;

use super::task::{Forms, Task, no_form, old_task, task};
use super::value::{boolean, number, signed};
use crate::parse::pace::Thorough;
use crate::parse::text::{between, field, first_line, literal, optional, skip_blanks};
use crate::parse::{Mismatch, Parsed, Rule, expected};
use crate::sched::event::{ProcessExec, ProcessExit, ProcessFork, TaskRename};
use crate::sched::text::name::{comm, decode_dotted};

/// What stands ahead of each field of a fork, in one form.
struct ForkKeys {
    parent_comm: &'static str,
    parent_pid: &'static str,
    child_comm: &'static str,
    child_pid: &'static str,
}

const PRINTED_FORK: ForkKeys = ForkKeys {
    parent_comm: "comm=",
    parent_pid: " pid=",
    child_comm: " child_comm=",
    child_pid: " child_pid=",
};
const RAW_FORK: ForkKeys =
    ForkKeys { parent_comm: "parent_comm=", parent_pid: " parent_pid=", ..PRINTED_FORK };
const OLD_FORK: ForkKeys =
    ForkKeys { parent_comm: "parent ", parent_pid: ":", child_comm: "  child ", child_pid: ":" };

/// `comm=a pid=7 child_comm=a child_pid=9` or `parent a:7  child a:9`.
pub(in crate::sched::text) fn process_fork(_: Thorough, input: &[u8]) -> Parsed<'_, ProcessFork> {
    let input = skip_blanks(input);
    [RAW_FORK, OLD_FORK].iter().fold(fork(&PRINTED_FORK, input), |best, keys| {
        best.or_else(|first| {
            fork(keys, input).map_err(|error| error.map(|it| Mismatch::of(first).or(it)))
        })
    })
}

#[inline(never)]
fn fork<'a>(keys: &ForkKeys, input: &'a [u8]) -> Parsed<'a, ProcessFork> {
    let after_name = |input| {
        let (input, parent_pid) = number(Thorough).run(input)?;
        let mut child = field(keys.child_comm, comm(Thorough, keys.child_pid, number(Thorough)));
        let (input, (child, child_pid)) = child.run(input)?;
        let (parent_comm, child_comm) = (Default::default(), child.name(Thorough));
        Ok((input, ProcessFork { parent_comm, parent_pid, child_comm, child_pid }))
    };
    let (input, (parent, fork)) =
        field(keys.parent_comm, comm(Thorough, keys.parent_pid, after_name)).run(input)?;
    Ok((input, ProcessFork { parent_comm: parent.name(Thorough), ..fork }))
}

/// `filename=/opt/my app/run pid=227 old_pid=227`. A path has no short limit, so it is read from
/// the right.
pub(in crate::sched::text) fn process_exec(_: Thorough, input: &[u8]) -> Parsed<'_, ProcessExec> {
    let (input, ()) = literal("filename=").run(skip_blanks(input))?;
    let line = first_line(input);
    for len in memchr::memmem::rfind_iter(line, " pid=") {
        let mut ids = (field(" pid=", number(Thorough)), field(" old_pid=", number(Thorough)));
        if let Ok((rest, (pid, old_pid))) = ids.run(&input[len..]) {
            let filename = decode_dotted(&line[..len]).as_deref().unwrap_or(&line[..len]).into();
            return Ok((rest, ProcessExec { filename, pid, old_pid }));
        }
    }
    expected("`pid=` and `old_pid=`", &input[line.len()..])
}

/// `comm=a pid=7 prio=120 group_dead=false` or `task a:7 [120]`.
pub(in crate::sched::text) fn process_exit(_: Thorough, input: &[u8]) -> Parsed<'_, ProcessExit> {
    // Some Android kernels put the process id in the middle.
    let prio =
        preceded(optional(" tgid=", number::<i32>(Thorough)), field(" prio=", signed(Thorough)));
    let keyed = task(Thorough, " pid=", prio, optional(" group_dead=", boolean));
    let forms = Forms { key: "comm=", keyed, compact: no_form, old: old_exit };
    let (input, (Task { comm, pid, prio }, group_dead)) = forms.parse(Thorough, input)?;
    Ok((input, ProcessExit { comm: comm.name(Thorough), pid, prio, group_dead }))
}

fn old_exit(input: &[u8]) -> Parsed<'_, (Task<'_>, Option<bool>)> {
    old_task(success(None)).run(input)
}

/// `pid=236 oldcomm=workload newcomm=Web Content oom_score_adj=0`
pub(in crate::sched::text) fn task_rename(_: Thorough, input: &[u8]) -> Parsed<'_, TaskRename> {
    // The field has 16 bits, and the option `fields` prints it with no sign.
    let bias =
        signed(Thorough).map(|it| u16::try_from(it).map_or(it, |it| it.cast_signed().into()));
    let (input, pid) = opt(between("pid=", number(Thorough), " ")).run(skip_blanks(input))?;
    let mut names =
        field("oldcomm=", comm(Thorough, " newcomm=", comm(Thorough, " oom_score_adj=", bias)));
    let (input, (old, after_old)) = names.run(input)?;
    let (new, oom_score_adj) = after_old;
    Ok((
        input,
        TaskRename { pid, oldcomm: old.name(Thorough), newcomm: new.name(Thorough), oom_score_adj },
    ))
}
