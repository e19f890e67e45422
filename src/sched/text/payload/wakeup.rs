//! The payloads of the events of a wake-up.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::opt;

use super::task::{Forms, Task, compact_task, keyed_task, no_form, old_task};
use super::value::{boolean, number, padded_cpu, word};
use crate::parse::pace::{Pace, Thorough};
use crate::parse::text::{between, digits, field, literal, optional, skip_blanks};
use crate::parse::{Parsed, Rule, inlined};
use crate::sched::event::{BlockedReason, MigrateTask, Wakeup};

/// What a wake-up says after its task.
#[derive(Clone, Copy)]
pub(super) struct Outcome {
    pub(super) success: Option<bool>,
    pub(super) target_cpu: Option<u32>,
}

impl Outcome {
    #[inline(always)]
    pub(super) fn of(self, pace: impl Pace, Task { comm, pid, prio }: Task<'_>) -> Wakeup {
        Wakeup {
            comm: comm.name(pace),
            pid,
            prio,
            success: self.success,
            target_cpu: self.target_cpu,
        }
    }
}

/// `comm=b pid=8 prio=120 target_cpu=001`, `b:8 [120] CPU:001` or `task b:8 [120] success=1 [001]`.
#[inline(always)]
pub(in crate::sched::text) fn wakeup(pace: impl Pace, input: &[u8]) -> Parsed<'_, Wakeup> {
    let keyed = keyed_task(pace, outcome(pace, " target_cpu="));
    let compact = compact_task(pace, outcome(pace, " CPU:"));
    let (input, (task, outcome)) =
        Forms { key: "comm=", keyed, compact, old: old_wakeup }.parse(pace, input)?;
    Ok((input, outcome.of(pace, task)))
}

/// ` success=1 target_cpu=001`, with `cpu_key` as the second key.
#[inline]
fn outcome<'a>(pace: impl Pace, cpu_key: &'static str) -> impl Rule<'a, Outcome> {
    inlined!(|input| {
        // An old plugin on a new kernel complains in the middle of the line.
        let input = input.strip_prefix(b"<CANT FIND FIELD success>").unwrap_or(input);
        let (input, success) = optional(" success=", number::<u32>(pace)).run(input)?;
        // Raw output has the name of the field, which in old kernels is `cpu`.
        let key = if pace.is_thorough() && input.starts_with(b" cpu=") { " cpu=" } else { cpu_key };
        let (input, cpu) = field(key, padded_cpu(pace)).run(input)?;
        Ok((input, Outcome { success: success.map(|it| it != 0), target_cpu: Some(cpu) }))
    })
}

fn old_wakeup(input: &[u8]) -> Parsed<'_, (Task<'_>, Outcome)> {
    let outcome = (optional(" success=", boolean), opt(between(" [", number(Thorough), "]")));
    old_task(outcome.map(|(success, target_cpu)| Outcome { success, target_cpu })).run(input)
}

#[derive(Clone, Copy)]
struct Move {
    from: u32,
    to: u32,
}

/// `comm=a pid=7 prio=120 orig_cpu=2 dest_cpu=1` or `task a:7 [120] from: 2  to: 1`.
#[inline(always)]
pub(in crate::sched::text) fn migrate_task(
    pace: impl Pace,
    input: &[u8],
) -> Parsed<'_, MigrateTask> {
    let cpus = inlined!(|input| {
        // Qualcomm's kernels put the task's load in the middle.
        let (input, _) = optional(" load=", number::<u32>(pace)).run(input)?;
        let (input, from) = field(" orig_cpu=", number(pace)).run(input)?;
        let (input, to) = field(" dest_cpu=", number(pace)).run(input)?;
        Ok((input, Move { from, to }))
    });
    let forms =
        Forms { key: "comm=", keyed: keyed_task(pace, cpus), compact: no_form, old: old_migration };
    let (input, (Task { comm, pid, prio }, Move { from, to })) = forms.parse(pace, input)?;
    Ok((input, MigrateTask { comm: comm.name(pace), pid, prio, orig_cpu: from, dest_cpu: to }))
}

fn old_migration(input: &[u8]) -> Parsed<'_, (Task<'_>, Move)> {
    let cpus = (field(" from: ", number(Thorough)), field("  to: ", number(Thorough)));
    old_task(cpus.map(|(from, to)| Move { from, to })).run(input)
}

/// `pid=8 iowait=1 caller=io_wait+0x10/0x40`, or in raw output `pid=8 caller=0xffc0a8 io_wait=1`.
pub(in crate::sched::text) fn blocked_reason(
    _: Thorough,
    input: &[u8],
) -> Parsed<'_, BlockedReason> {
    let iowait = || alt((field(" iowait=", boolean), field(" io_wait=", boolean)));
    // The option `fields` prints the address again in brackets, as a signed number.
    let address = opt((literal(" ("), opt(literal("-")), digits, literal(")")));
    let raw =
        (field(" caller=", word), address, iowait()).map(|(caller, _, iowait)| (iowait, caller));
    let (input, pid) = field("pid=", number(Thorough)).run(skip_blanks(input))?;
    let (input, (iowait, caller)) = alt(((iowait(), field(" caller=", word)), raw)).run(input)?;
    Ok((input, BlockedReason { pid, iowait, caller: caller.name() }))
}
