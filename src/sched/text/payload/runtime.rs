//! The payload of `sched_stat_runtime`.

use super::task::{Forms, no_form};
use super::value::number;
use crate::parse::pace::{Pace, Thorough};
use crate::parse::text::{field, optional};
use crate::parse::{Parsed, Rule, inlined};
use crate::sched::event::StatRuntime;
use crate::sched::text::name::{Comm, comm};

/// What stands ahead of each number, in one form.
struct Keys {
    pid: &'static str,
    runtime: &'static str,
    vruntime: &'static str,
}

struct Charge {
    pid: i32,
    runtime: u64,
    vruntime: Option<u64>,
}

/// `comm=a pid=7 runtime=900 [ns] vruntime=100 [ns]`
#[inline(always)]
pub(in crate::sched::text) fn stat_runtime(
    pace: impl Pace,
    input: &[u8],
) -> Parsed<'_, StatRuntime> {
    let keyed = form(pace, Keys { pid: " pid=", runtime: " runtime=", vruntime: " vruntime=" });
    let (input, (comm, charge)) =
        Forms { key: "comm=", keyed, compact: no_form, old }.parse(pace, input)?;
    let Charge { pid, runtime, vruntime } = charge;
    Ok((input, StatRuntime { comm: comm.name(pace), pid, runtime, vruntime }))
}

/// `task: a:7 runtime: 900 [ns], vruntime: 100 [ns]`
fn old(input: &[u8]) -> Parsed<'_, (Comm<'_>, Charge)> {
    let keys = Keys { pid: ":", runtime: " runtime: ", vruntime: ", vruntime: " };
    field("task: ", form(Thorough, keys)).run(input)
}

#[inline]
fn form<'a>(pace: impl Pace, keys: Keys) -> impl Rule<'a, (Comm<'a>, Charge)> {
    let charge = inlined!(|input| {
        let (input, pid) = number(pace).run(input)?;
        let (input, runtime) = field(keys.runtime, nanos(pace)).run(input)?;
        let (input, vruntime) = optional(keys.vruntime, nanos(pace)).run(input)?;
        Ok((input, Charge { pid, runtime, vruntime }))
    });
    comm(pace, keys.pid, charge)
}

/// `900 [ns]`. Raw output has no unit.
#[inline]
fn nanos<'a>(pace: impl Pace) -> impl Rule<'a, u64> {
    inlined!(|input| {
        let (input, nanos) = number(pace).run(input)?;
        Ok((input.strip_prefix(b" [ns]").unwrap_or(input), nanos))
    })
}
