//! The payload of `sched_switch`.

use nom::combinator::opt;

use super::task::{Forms, Task, compact_task, old_task, task};
use super::value::{number, signed, state};
use crate::parse::pace::{Pace, Thorough};
use crate::parse::text::{Span, between, field, literal};
use crate::parse::{Parsed, Rule, expected, inlined};
use crate::sched::event::{SchedSwitch, SwitchIn, TaskState};
use crate::sched::text::name::comm;

/// The shortest name that can hold the first half of a compact switch: `:7 [9] S ==> `.
const DECOY_BYTES: usize = 13;

/// A switch whose names are still text.
pub(super) struct Switch<'a> {
    pub(super) prev: Task<'a>,
    pub(super) state: Span<'a>,
    pub(super) next: Task<'a>,
    pub(super) is_compact: bool,
}

impl Switch<'_> {
    #[inline(always)]
    pub(super) fn owned(self, pace: impl Pace) -> SchedSwitch {
        let Self { prev, state, next, is_compact } = self;
        SchedSwitch {
            prev_comm: prev.comm.name(pace),
            prev_pid: prev.pid,
            prev_prio: prev.prio,
            prev_state: TaskState::new(pace.name(state), is_compact),
            next_comm: next.comm.name(pace),
            next_pid: next.pid,
            next_prio: next.prio,
        }
    }
}

/// A payload in any form.
#[inline(always)]
pub(in crate::sched::text) fn switch(pace: impl Pace, input: &[u8]) -> Parsed<'_, SchedSwitch> {
    let keyed = inlined!(|input| keyed(pace, input));
    let compact = inlined!(|input| {
        let (rest, found) = compact(pace, None, input)?;
        if may_hide_another(found.prev.comm.len(), found.prev.pid, found.prev.prio) {
            pace.slow_down()?;
        }
        Ok((rest, found))
    });
    let (input, switch) = Forms { key: "prev_comm=", keyed, compact, old }.parse(pace, input)?;
    Ok((input, switch.owned(pace)))
}

/// A compact switch has two readings only if a long name is followed by very short numbers.
#[inline]
fn may_hide_another(name_len: usize, pid: i32, prio: i32) -> bool {
    name_len >= DECOY_BYTES && pid < 100 && prio < 100
}

/// The other reading of the payload at `input`, if it has one in which thread `tid` leaves.
pub(in crate::sched::text) fn reading_for<'a>(
    tid: i32,
    first: &SchedSwitch,
    input: &'a [u8],
) -> Option<(&'a [u8], SchedSwitch)> {
    if !may_hide_another(first.prev_comm.len(), first.prev_pid, first.prev_prio) {
        return None;
    }
    let (rest, other) = compact(Thorough, Some(tid), input).ok()?;
    Some((rest, other.owned(Thorough)))
}

/// `a prev_pid=7 prev_prio=120 prev_state=S ==> next_comm=b next_pid=8 next_prio=120`
#[inline(always)]
fn keyed(pace: impl Pace, input: &[u8]) -> Parsed<'_, Switch<'_>> {
    let state = inlined!(|input| {
        let (input, state) = field(" prev_state=", state(pace)).run(input)?;
        Ok((next_key(input)?.0, state))
    });
    let (input, (prev, state)) =
        task(pace, " prev_pid=", field(" prev_prio=", signed(pace)), state).run(input)?;
    let (input, (next, ())) =
        task(pace, " next_pid=", field(" next_prio=", signed(pace)), literal("")).run(input)?;
    Ok((input, Switch { prev, state, next, is_compact: false }))
}

/// `? ==> next_comm=b next_pid=8 next_prio=120`. No tool prints it, but a [`SwitchIn`] displays so.
pub(in crate::sched::text) fn switch_in(input: &[u8]) -> Parsed<'_, SwitchIn> {
    let next = task(Thorough, " next_pid=", field(" next_prio=", signed(Thorough)), literal(""));
    let (rest, (next, ())) = field("? ==> next_comm=", next).run(input)?;
    Ok((rest, SwitchIn::new(next.comm.name(Thorough), next.pid, next.prio)))
}

/// ` ==> next_comm=`. `trace-cmd report -R` prints no arrow.
#[inline]
fn next_key(input: &[u8]) -> Parsed<'_, ()> {
    match literal(" ==> next_comm=").run(input) {
        Err(_) if input.starts_with(b" n") => literal(" next_comm=").run(input),
        result => result,
    }
}

/// `perf_4.9:3005 [49] S ==> swapper/2:0 [120]`, in which the first id must be `tid` if there is one.
#[inline(always)]
fn compact(pace: impl Pace, tid: Option<i32>, input: &[u8]) -> Parsed<'_, Switch<'_>> {
    let after_name = inlined!(|input| {
        let (rest, pid) = number(pace).run(input)?;
        if tid.is_some_and(|tid| tid != pid) {
            return expected("the header's thread id", input);
        }
        let (rest, prio) = between(" [", signed(pace), "]").run(rest)?;
        let (rest, state) = between(" ", state(pace), " ==> ").run(rest)?;
        let (rest, (next, ())) = compact_task(pace, literal("")).run(rest)?;
        // The name is not known until all that follows it has parsed.
        let prev = Task { comm: Default::default(), pid, prio };
        Ok((rest, Switch { prev, state, next, is_compact: true }))
    });
    let (input, (name, mut switch)) = comm(pace, ":", after_name).run(input)?;
    switch.prev.comm = name;
    Ok((input, switch))
}

/// `task swapper:0 [140] (R) ==> sirq-timer/5:71 [29]`, from Linux 2.6. The oldest print no state.
fn old(input: &[u8]) -> Parsed<'_, Switch<'_>> {
    let after_prev = |input| {
        let (input, state) = opt(between(" (", state(Thorough), ")")).run(input)?;
        let (input, (next, ())) = field(" ==> ", compact_task(Thorough, literal(""))).run(input)?;
        Ok((input, (state.unwrap_or(Span::whole(b"?")), next)))
    };
    let (input, (prev, (state, next))) = old_task(after_prev).run(input)?;
    Ok((input, Switch { prev, state, next, is_compact: false }))
}
