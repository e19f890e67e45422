//! The payloads of the typed events other than `sched_switch`.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{opt, success};
use nom::error::ParseError;

use super::comm::{Comm, comm};
use super::switch::Task;
use super::value::{boolean, number, padded_cpu, signed, word};
use crate::parse::pace::Pace::{self, Thorough};
use crate::parse::text::{between, field, first_line, literal, optional, skip_blanks};
use crate::parse::{Mismatch, Parsed, Rule, expected, inlined};
use crate::sched::{
    BlockedReason, MigrateTask, ProcessExec, ProcessExit, ProcessFork, StatRuntime, TaskRename,
    Wakeup,
};

/// The first form that fits: the kernel's own after its first `key`, libtraceevent's compact one,
/// or Linux 2.6's.
#[inline(always)]
pub(super) fn either<'a, T>(
    pace: Pace,
    key: &'static str,
    keyed: impl Rule<'a, T>,
    mut compact: impl Rule<'a, T>,
    old: fn(&'a [u8]) -> Parsed<'a, T>,
) -> impl Rule<'a, T> {
    let mut keyed = field(key, keyed);
    inlined!(|input| {
        // Blanks ahead of a key are padding, but ahead of a compact payload they belong to the name.
        let unpadded = if let [b' ', ..] = input { pace.blanks().run(input)?.0 } else { input };
        if pace != Pace::Thorough {
            let is_keyed = unpadded.starts_with(key.as_bytes());
            return if is_keyed { keyed.run(unpadded) } else { compact.run(input) };
        }
        let first = match keyed.run(unpadded) {
            Err(error) => Mismatch::of(error),
            found => return found,
        };
        let second = match compact.run(input) {
            Err(error) => Mismatch::of(error),
            found => return found,
        };
        old(unpadded).map_err(|error| error.map(|third| first.or(second).or(third)))
    })
}

/// For an event that has no compact form.
#[inline(always)]
fn no_form<'a, T>() -> impl Rule<'a, T> {
    inlined!(|input| expected("a payload", input))
}

/// A name, then `marker`, a thread id, `prio` and `rest`.
#[inline(always)]
fn task<'a, T>(
    pace: Pace,
    marker: &'static str,
    prio: impl Rule<'a, i32>,
    rest: impl Rule<'a, T>,
) -> impl Rule<'a, (Task<'a>, T)> {
    let mut task = comm(pace, marker, (number(pace), prio, rest));
    inlined!(|input| {
        let (input, (comm, (pid, prio, rest))) = task.run(input)?;
        Ok((input, ((comm, pid, prio), rest)))
    })
}

/// `swapper/2:0 [120]`, then `rest`.
#[inline(always)]
pub(super) fn compact_task<'a, T>(
    pace: Pace,
    rest: impl Rule<'a, T>,
) -> impl Rule<'a, (Task<'a>, T)> {
    task(pace, ":", between(" [", signed(pace), "]"), rest)
}

/// `Web Content pid=236 prio=120`, then `rest`.
#[inline(always)]
fn keyed_task<'a, T>(pace: Pace, rest: impl Rule<'a, T>) -> impl Rule<'a, (Task<'a>, T)> {
    task(pace, " pid=", field(" prio=", signed(pace)), rest)
}

/// `task a:7 [120]`, then `rest`.
fn old_task<'a, T>(rest: impl Rule<'a, T>) -> impl Rule<'a, (Task<'a>, T)> {
    field("task ", compact_task(Thorough, rest))
}

/// A woken task, whether the wake-up succeeded, and the target CPU.
pub(super) type Woken<'a> = (Task<'a>, (Option<bool>, Option<u32>));

#[inline(always)]
pub(super) fn owned_wakeup(((comm, pid, prio), (success, target_cpu)): Woken<'_>) -> Wakeup {
    Wakeup { comm: comm.name(), pid, prio, success, target_cpu }
}

/// `comm=b pid=8 prio=120 target_cpu=001`, `b:8 [120] CPU:001` or `task b:8 [120] success=1 [001]`.
#[inline(always)]
pub(super) fn wakeup<'a>(pace: Pace) -> impl Rule<'a, Woken<'a>> {
    let success_and_cpu = |key| {
        inlined!(|input| {
            // An old plugin on a new kernel complains in the middle of the line.
            let input = input.strip_prefix(b"<CANT FIND FIELD success>").unwrap_or(input);
            let (input, (success, cpu)) =
                (optional(" success=", number::<u32>(pace)), field(key, padded_cpu(pace)))
                    .run(input)?;
            Ok((input, (success.map(|it| it != 0), Some(cpu))))
        })
    };
    let keyed = keyed_task(pace, success_and_cpu(" target_cpu="));
    either(pace, "comm=", keyed, compact_task(pace, success_and_cpu(" CPU:")), |input| {
        old_task((optional(" success=", boolean), opt(between(" [", number(Thorough), "]"))))
            .run(input)
    })
}

/// `comm=a pid=7 prio=120 orig_cpu=2 dest_cpu=1` or `task a:7 [120] from: 2  to: 1`.
#[inline(always)]
pub(super) fn migrate_task<'a>(pace: Pace) -> impl Rule<'a, MigrateTask> {
    // Qualcomm's kernels put the task's load in the middle.
    let load = optional(" load=", number::<u32>(pace));
    let keyed = keyed_task(
        pace,
        (load, field(" orig_cpu=", number(pace)), field(" dest_cpu=", number(pace))),
    );
    let mut forms = either(pace, "comm=", keyed, no_form(), |input| {
        old_task((
            success(None),
            field(" from: ", number(Thorough)),
            field("  to: ", number(Thorough)),
        ))
        .run(input)
    });
    inlined!(|input| {
        let (input, ((comm, pid, prio), (_, orig_cpu, dest_cpu))) = forms.run(input)?;
        Ok((input, MigrateTask { comm: comm.name(), pid, prio, orig_cpu, dest_cpu }))
    })
}

/// `comm=a pid=7 child_comm=a child_pid=9` or `parent a:7  child a:9`.
///
/// Raw output has the keys `parent_comm` and `parent_pid`.
pub(super) fn process_fork(input: &[u8]) -> Parsed<'_, ProcessFork> {
    fn form<'a>(keys: [&'static str; 4]) -> impl Rule<'a, ProcessFork> {
        let child = field(keys[2], comm(Thorough, keys[3], number(Thorough)));
        field(keys[0], comm(Thorough, keys[1], (number(Thorough), child))).map(
            |(parent, (pid, (child, child_pid)))| {
                let (parent_comm, child_comm) = (parent.name(), child.name());
                ProcessFork { parent_comm, parent_pid: pid, child_comm, child_pid }
            },
        )
    }
    alt((
        form(["comm=", " pid=", " child_comm=", " child_pid="]),
        form(["parent_comm=", " parent_pid=", " child_comm=", " child_pid="]),
        form(["parent ", ":", "  child ", ":"]),
    ))
    .run(skip_blanks(input))
}

/// `filename=/opt/my app/run pid=227 old_pid=227`. A path has no short limit, so it is read from
/// the right.
pub(super) fn process_exec(input: &[u8]) -> Parsed<'_, ProcessExec> {
    let (input, ()) = literal("filename=").run(skip_blanks(input))?;
    let line = first_line(input);
    for len in memchr::memmem::rfind_iter(line, " pid=") {
        let mut ids = (field(" pid=", number(Thorough)), field(" old_pid=", number(Thorough)));
        if let Ok((rest, (pid, old_pid))) = ids.run(&input[len..]) {
            return Ok((rest, ProcessExec { filename: line[..len].into(), pid, old_pid }));
        }
    }
    expected("`pid=` and `old_pid=`", &input[line.len()..])
}

/// `comm=a pid=7 prio=120 group_dead=false` or `task a:7 [120]`.
pub(super) fn process_exit(input: &[u8]) -> Parsed<'_, ProcessExit> {
    let keyed = keyed_task(Thorough, optional(" group_dead=", boolean));
    let (input, ((comm, pid, prio), group_dead)) =
        either(Thorough, "comm=", keyed, no_form(), |input| old_task(success(None)).run(input))
            .run(input)?;
    Ok((input, ProcessExit { comm: comm.name(), pid, prio, group_dead }))
}

pub(super) type Runtime<'a> = (Comm<'a>, (i32, u64, Option<u64>));

#[inline(always)]
pub(super) fn owned_runtime((comm, (pid, runtime, vruntime)): Runtime<'_>) -> StatRuntime {
    StatRuntime { comm: comm.name(), pid, runtime, vruntime }
}

/// `comm=a pid=7 runtime=900 [ns] vruntime=100 [ns]` or `task: a:7 runtime: 900 [ns], vruntime: ...`.
#[inline(always)]
pub(super) fn stat_runtime<'a>(pace: Pace) -> impl Rule<'a, Runtime<'a>> {
    #[inline(always)]
    fn form<'a>(pace: Pace, keys: [&'static str; 3]) -> impl Rule<'a, Runtime<'a>> {
        // Raw output has no unit.
        let nanos = || {
            inlined!(|input| {
                let (input, nanos) = number(pace).run(input)?;
                Ok((input.strip_prefix(b" [ns]").unwrap_or(input), nanos))
            })
        };
        comm(pace, keys[0], (number(pace), field(keys[1], nanos()), optional(keys[2], nanos())))
    }
    either(pace, "comm=", form(pace, [" pid=", " runtime=", " vruntime="]), no_form(), |input| {
        field("task: ", form(Thorough, [":", " runtime: ", ", vruntime: "])).run(input)
    })
}

/// `pid=8 iowait=1 caller=io_wait+0x10/0x40`, or in raw output `pid=8 caller=0xffc0a8 io_wait=1`.
pub(super) fn blocked_reason(input: &[u8]) -> Parsed<'_, BlockedReason> {
    let printed = (field(" iowait=", boolean), field(" caller=", word));
    let raw =
        (field(" caller=", word), field(" io_wait=", boolean)).map(|(caller, io)| (io, caller));
    let (input, (pid, (iowait, caller))) =
        (field("pid=", number(Thorough)), alt((printed, raw))).run(skip_blanks(input))?;
    Ok((input, BlockedReason { pid, iowait, caller: caller.name() }))
}

/// `pid=236 oldcomm=workload newcomm=Web Content oom_score_adj=0`
pub(super) fn task_rename(input: &[u8]) -> Parsed<'_, TaskRename> {
    let names = comm(Thorough, " newcomm=", comm(Thorough, " oom_score_adj=", signed(Thorough)));
    let (input, (pid, (old, (new, oom_score_adj)))) =
        (opt(between("pid=", number(Thorough), " ")), field("oldcomm=", names))
            .run(skip_blanks(input))?;
    Ok((input, TaskRename { pid, oldcomm: old.name(), newcomm: new.name(), oom_score_adj }))
}
