//! The payloads of the typed events other than `sched_switch`.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::opt;
use nom::error::ParseError;

use super::comm::{Comm, comm};
use super::switch::Task;
use super::value::{boolean, number, signed, word};
use crate::parse::text::{between, blanks, field, first_line, literal, optional, skip_blanks};
use crate::parse::{Mismatch, Parsed, Rule, expected, inlined};
use crate::sched::{
    BlockedReason, MigrateTask, ProcessExec, ProcessExit, ProcessFork, StatRuntime, TaskRename,
    Wakeup,
};

/// The first form that fits, of the kernel's own, libtraceevent's compact one, and Linux 2.6's.
///
/// Blanks ahead of a key are padding, but ahead of a compact payload they belong to the name.
#[inline(always)]
pub(super) fn either<'a, T>(
    mut keyed: impl Rule<'a, T>,
    mut compact: impl Rule<'a, T>,
    old: fn(&'a [u8]) -> Parsed<'a, T>,
) -> impl Rule<'a, T> {
    inlined!(|input| {
        let first = match keyed.run(if let [b' ', ..] = input { skip_blanks(input) } else { input })
        {
            Err(error) => Mismatch::of(error),
            found => return found,
        };
        let second = match compact.run(input) {
            Err(error) => Mismatch::of(error),
            found => return found,
        };
        old(input).map_err(|error| error.map(|third| first.or(second).or(third)))
    })
}

/// For an event that has no compact form.
#[inline(always)]
fn no_form<T>(input: &[u8]) -> Parsed<'_, T> {
    expected("a payload", input)
}

/// `swapper/2:0 [120]`, then `rest`.
#[inline(always)]
pub(super) fn compact_task<'a, T>(rest: impl Rule<'a, T>) -> impl Rule<'a, (Task<'a>, T)> {
    let mut task = comm(":", (number(), between(" [", signed(), "]"), rest));
    inlined!(|input| {
        let (input, (comm, (pid, prio, rest))) = task.run(input)?;
        Ok((input, ((comm, pid, prio), rest)))
    })
}

/// `comm=Web Content pid=236 prio=120`, then `rest`.
#[inline(always)]
fn keyed_task<'a, T>(rest: impl Rule<'a, T>) -> impl Rule<'a, (Task<'a>, T)> {
    let mut task = field("comm=", comm(" pid=", (number(), field(" prio=", signed()), rest)));
    inlined!(|input| {
        let (input, (comm, (pid, prio, rest))) = task.run(input)?;
        Ok((input, ((comm, pid, prio), rest)))
    })
}

/// `task a:7 [120]`, then `rest`.
fn old_task<'a, T>(rest: impl Rule<'a, T>) -> impl Rule<'a, (Task<'a>, T)> {
    (blanks(), field("task ", compact_task(rest))).map(|((), task)| task)
}

/// A woken task, whether the wake-up succeeded, and the target CPU.
pub(super) type Woken<'a> = (Task<'a>, (Option<bool>, Option<u32>));

#[inline(always)]
pub(super) fn owned_wakeup(((comm, pid, prio), (success, target_cpu)): Woken<'_>) -> Wakeup {
    Wakeup { comm: comm.name(), pid, prio, success, target_cpu }
}

/// `comm=b pid=8 prio=120 target_cpu=001`, `b:8 [120] CPU:001` or `task b:8 [120] success=1 [001]`.
#[inline(always)]
pub(super) fn wakeup<'a>() -> impl Rule<'a, Woken<'a>> {
    let success_and_cpu = |key| {
        inlined!(|input| {
            // An old plugin on a new kernel complains in the middle of the line.
            let input = input.strip_prefix(b"<CANT FIND FIELD success>").unwrap_or(input);
            let (input, (success, cpu)) =
                (optional(" success=", boolean), field(key, number())).run(input)?;
            Ok((input, (success, Some(cpu))))
        })
    };
    either(
        keyed_task(success_and_cpu(" target_cpu=")),
        compact_task(success_and_cpu(" CPU:")),
        |input| {
            old_task((optional(" success=", boolean), opt(between(" [", number(), "]")))).run(input)
        },
    )
}

/// `comm=a pid=7 prio=120 orig_cpu=2 dest_cpu=1` or `task a:7 [120] from: 2  to: 1`.
#[inline]
pub(super) fn migrate_task(input: &[u8]) -> Parsed<'_, MigrateTask> {
    // Qualcomm's kernels put the task's load in the middle.
    let load = optional(" load=", signed());
    let keyed = keyed_task((load, field(" orig_cpu=", number()), field(" dest_cpu=", number())));
    let (input, ((comm, pid, prio), (_, orig_cpu, dest_cpu))) = either(keyed, no_form, |input| {
        let none = nom::combinator::success(None);
        old_task((none, field(" from: ", number()), field("  to: ", number()))).run(input)
    })
    .run(input)?;
    Ok((input, MigrateTask { comm: comm.name(), pid, prio, orig_cpu, dest_cpu }))
}

/// `comm=a pid=7 child_comm=a child_pid=9` or `parent a:7  child a:9`.
///
/// Raw output has the keys `parent_comm` and `parent_pid`.
pub(super) fn process_fork(input: &[u8]) -> Parsed<'_, ProcessFork> {
    fn form<'a>(keys: [&'static str; 4]) -> impl Rule<'a, ProcessFork> {
        let child = field(keys[2], comm(keys[3], number()));
        field(keys[0], comm(keys[1], (number(), child))).map(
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
        let mut ids = (field(" pid=", number()), field(" old_pid=", number()));
        if let Ok((rest, (pid, old_pid))) = ids.run(&input[len..]) {
            return Ok((rest, ProcessExec { filename: line[..len].into(), pid, old_pid }));
        }
    }
    expected("`pid=` and `old_pid=`", &input[line.len()..])
}

/// `comm=a pid=7 prio=120 group_dead=false` or `task a:7 [120]`.
pub(super) fn process_exit(input: &[u8]) -> Parsed<'_, ProcessExit> {
    let keyed = keyed_task(optional(" group_dead=", boolean));
    let (input, ((comm, pid, prio), group_dead)) =
        either(keyed, no_form, |input| old_task(nom::combinator::success(None)).run(input))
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
pub(super) fn stat_runtime<'a>() -> impl Rule<'a, Runtime<'a>> {
    #[inline(always)]
    fn form<'a>(keys: [&'static str; 4]) -> impl Rule<'a, Runtime<'a>> {
        // Raw output has no unit.
        let nanos = || {
            inlined!(|input| {
                let (input, nanos) = number().run(input)?;
                Ok((input.strip_prefix(b" [ns]").unwrap_or(input), nanos))
            })
        };
        field(
            keys[0],
            comm(keys[1], (number(), field(keys[2], nanos()), optional(keys[3], nanos()))),
        )
    }
    either(form(["comm=", " pid=", " runtime=", " vruntime="]), no_form, |input| {
        form(["task: ", ":", " runtime: ", ", vruntime: "]).run(skip_blanks(input))
    })
}

/// `pid=8 iowait=1 caller=io_wait+0x10/0x40`, or in raw output `pid=8 caller=0xffc0a8 io_wait=1`.
pub(super) fn blocked_reason(input: &[u8]) -> Parsed<'_, BlockedReason> {
    let printed = (field(" iowait=", boolean), field(" caller=", word));
    let raw =
        (field(" caller=", word), field(" io_wait=", boolean)).map(|(caller, io)| (io, caller));
    let (input, (pid, (iowait, caller))) =
        (field("pid=", number()), alt((printed, raw))).run(skip_blanks(input))?;
    Ok((input, BlockedReason { pid, iowait, caller: caller.name() }))
}

/// `pid=236 oldcomm=workload newcomm=Web Content oom_score_adj=0`
pub(super) fn task_rename(input: &[u8]) -> Parsed<'_, TaskRename> {
    let names = comm(" newcomm=", comm(" oom_score_adj=", signed()));
    let (input, (pid, (old, (new, oom_score_adj)))) =
        (opt(between("pid=", number(), " ")), field("oldcomm=", names)).run(skip_blanks(input))?;
    Ok((input, TaskRename { pid, oldcomm: old.name(), newcomm: new.name(), oom_score_adj }))
}
