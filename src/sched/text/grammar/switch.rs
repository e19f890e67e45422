//! The payload of `sched_switch`.

use nom::Parser;
use nom::combinator::opt;

use super::body::{PAYLOAD_WINDOW, payload_start, trailer};
use super::comm::{Comm, comm};
use super::payload::{compact_task, either};
use super::value::{number, signed, state};
use crate::parse::pace::Pace::{self, Thorough};
use crate::parse::text::{Span, between, field, literal, skip_blanks};
use crate::parse::{Parsed, Rule, expected, inlined};
use crate::sched::{SchedSwitch, TaskState};

/// A name, a thread id and a priority.
pub(super) type Task<'a> = (Comm<'a>, i32, i32);

/// A switch whose names are still text.
pub(super) struct Switch<'a> {
    pub(super) prev: Task<'a>,
    pub(super) state: Span<'a>,
    pub(super) next: Task<'a>,
    pub(super) compact: bool,
}

impl Switch<'_> {
    #[inline(always)]
    pub(super) fn owned(self) -> SchedSwitch {
        let Self { prev: (prev, prev_pid, prev_prio), next: (next, next_pid, next_prio), .. } =
            self;
        SchedSwitch {
            prev_comm: prev.name(),
            prev_pid,
            prev_prio,
            prev_state: TaskState::new(prev.1.name(self.state), self.compact),
            next_comm: next.name(),
            next_pid,
            next_prio,
        }
    }
}

/// A payload in any form. `tid` is the header's.
#[inline(always)]
pub(super) fn switch<'a>(pace: Pace, tid: Option<i32>) -> impl Rule<'a, Switch<'a>> {
    /// The shortest name that can hold the first half of a switch: `:7 [9] S ==> `.
    const DECOY_BYTES: usize = 13;
    let compact = inlined!(|input| match compact(pace, None).run(input)? {
        // There can be two readings only if ids and priorities are very short.
        found @ (_, Switch { prev: (Comm(name, _), ..100, ..100), .. })
            if name.len >= DECOY_BYTES =>
        {
            pace.slow_down()?;
            Ok(compact_of(tid, input).unwrap_or(found))
        }
        found => Ok(found),
    });
    either(pace, "prev_comm=", keyed(pace), compact, task_form)
}

/// A whole line that is a payload, perhaps after `sched_switch: ` or `sched:sched_switch: `.
pub(in crate::sched) fn labelled_switch(line: &[u8]) -> Parsed<'_, SchedSwitch> {
    // The leaves load whole words, so they are quick only if the text runs on.
    let mut window = [b'\n'; PAYLOAD_WINDOW];
    if let Some(start) = window.get_mut(..line.len()) {
        start.copy_from_slice(line);
        if let Ok((rest, switch)) = labelled(Pace::Quick, &window)
            && PAYLOAD_WINDOW - rest.len() == line.trim_ascii_end().len()
        {
            return Ok((&[], switch.owned()));
        }
    }
    thorough_labelled(line)
}

#[inline(never)]
fn thorough_labelled(line: &[u8]) -> Parsed<'_, SchedSwitch> {
    let (input, switch) = labelled(Thorough, line)?;
    Ok((trailer(input, false)?.0, switch.owned()))
}

#[inline(always)]
fn labelled(pace: Pace, line: &[u8]) -> Parsed<'_, Switch<'_>> {
    const LABEL: &[u8] = b"sched_switch:";
    let input = match (line.strip_prefix(LABEL), line.strip_prefix(b"sched:sched_switch:")) {
        (Some(rest @ [b' ', ..]), _) => payload_start(pace, rest, Some(LABEL.len()))?.0,
        (_, Some(rest)) => payload_start(pace, rest, None)?.0,
        _ => line,
    };
    switch(pace, None).run(input)
}

/// `a prev_pid=7 prev_prio=120 prev_state=S ==> next_comm=b next_pid=8 next_prio=120`, after
/// `prev_comm=`. Raw output has no arrow.
#[inline(always)]
fn keyed<'a>(pace: Pace) -> impl Rule<'a, Switch<'a>> {
    inlined!(|input| {
        let arrow = inlined!(|input| match literal(" ==> next_comm=").run(input) {
            Err(_) if input.starts_with(b" n") => literal(" next_comm=").run(input),
            result => result,
        });
        let prev = (
            number(pace),
            field(" prev_prio=", signed(pace)),
            field(" prev_state=", state(pace)),
            arrow,
        );
        let next = (number(pace), field(" next_prio=", signed(pace)));
        let (input, ((prev, (prev_pid, prev_prio, state, ())), (next, (next_pid, next_prio)))) =
            (comm(pace, " prev_pid=", prev), comm(pace, " next_pid=", next)).run(input)?;
        let (prev, next) = ((prev, prev_pid, prev_prio), (next, next_pid, next_prio));
        Ok((input, Switch { prev, state, next, compact: false }))
    })
}

/// `perf_4.9:3005 [49] S ==> swapper/2:0 [120]`, in which the first id must be `tid` if there is one.
#[inline(always)]
fn compact<'a>(pace: Pace, tid: Option<i32>) -> impl Rule<'a, Switch<'a>> {
    inlined!(|input| {
        let pid = inlined!(|input| match number(pace).run(input)? {
            (_, pid) if tid.is_some_and(|tid| tid != pid) =>
                expected("the header's thread id", input),
            found => Ok(found),
        });
        let rest = (between(" ", state(pace), " ==> "), compact_task(pace, literal("")));
        let (input, (prev, (pid, prio, (state, (next, ()))))) =
            comm(pace, ":", (pid, between(" [", signed(pace), "]"), rest)).run(input)?;
        Ok((input, Switch { prev: (prev, pid, prio), state, next, compact: true }))
    })
}

#[inline(never)]
fn compact_of(tid: Option<i32>, input: &[u8]) -> Parsed<'_, Switch<'_>> {
    compact(Thorough, tid).run(input)
}

/// `task swapper:0 [140] (R) ==> sirq-timer/5:71 [29]`, from Linux 2.6. The oldest print no state.
fn task_form(input: &[u8]) -> Parsed<'_, Switch<'_>> {
    let rest = (
        opt(between(" (", state(Thorough), ")")),
        field(" ==> ", compact_task(Thorough, literal(""))),
    );
    let mut switch =
        field("task ", compact_task(Thorough, rest)).map(|(prev, (state, (next, ())))| {
            let state = state.unwrap_or(Span { from: b"?", len: 1 });
            Switch { prev, state, next, compact: false }
        });
    switch.run(skip_blanks(input))
}
