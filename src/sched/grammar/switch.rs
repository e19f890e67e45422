//! The payload of `sched_switch`.

use nom::Parser;
use nom::combinator::opt;

use super::body::{payload_start, trailer};
use super::comm::{Comm, comm};
use super::payload::{compact_task, either};
use super::value::{number, signed, state};
use crate::parse::text::{Span, between, field, literal, skip_blanks};
use crate::parse::{Parsed, Rule, inlined};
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
            prev_state: TaskState::new(self.state.name(), self.compact),
            next_comm: next.name(),
            next_pid,
            next_prio,
        }
    }
}

/// A payload in any form. `tid` is the header's.
#[inline(always)]
pub(super) fn switch<'a>(tid: Option<i32>) -> impl Rule<'a, Switch<'a>> {
    let compact = inlined!(|input| match compact(None).run(input) {
        // Two readings are possible only if ids and priorities are very short: `a:7 [9] S ==> :8`.
        Ok(found @ (_, Switch { prev: (_, 0..100, 0..100), .. })) if tid.is_some() => {
            Ok(compact_of(tid, input).unwrap_or(found))
        }
        result => result,
    });
    either(keyed(), compact, task_form)
}

/// A whole line that is a payload, perhaps after `sched_switch: ` or `sched:sched_switch: `.
#[inline(always)]
pub(in crate::sched) fn labelled_switch(line: &[u8]) -> Parsed<'_, SchedSwitch> {
    const LABEL: &str = "sched_switch:";
    let label = line.strip_prefix(b"sched:").unwrap_or(line).strip_prefix(LABEL.as_bytes());
    let input = match label {
        Some(rest @ [b' ', ..]) => payload_start(rest, &line[..line.len() - rest.len()]),
        _ => line,
    };
    let (input, (switch, _)) = (switch(None), trailer(false)).run(input)?;
    Ok((input, switch.owned()))
}

/// `prev_comm=a prev_pid=7 prev_prio=120 prev_state=S ==> next_comm=b next_pid=8 next_prio=120`
///
/// Raw output has no arrow.
#[inline(always)]
fn keyed<'a>() -> impl Rule<'a, Switch<'a>> {
    inlined!(|input| {
        let arrow = inlined!(|input| match literal(" ==> next_comm=").run(input) {
            Err(_) if input.starts_with(b" n") => literal(" next_comm=").run(input),
            result => result,
        });
        let prev =
            (number(), field(" prev_prio=", signed()), field(" prev_state=", state()), arrow);
        let next = (number(), field(" next_prio=", signed()));
        let (input, (prev, (prev_pid, prev_prio, state, ()))) =
            field("prev_comm=", comm(" prev_pid=", prev)).run(input)?;
        let (input, (next, (next_pid, next_prio))) = comm(" next_pid=", next).run(input)?;
        let (prev, next) = ((prev, prev_pid, prev_prio), (next, next_pid, next_prio));
        Ok((input, Switch { prev, state, next, compact: false }))
    })
}

/// `perf_4.9:3005 [49] S ==> swapper/2:0 [120]`, in which the first id must be `tid` if there is one.
#[inline(always)]
fn compact<'a>(tid: Option<i32>) -> impl Rule<'a, Switch<'a>> {
    inlined!(|input| {
        let pid = inlined!(|input| match number().run(input)? {
            (_, pid) if tid.is_some_and(|tid| tid != pid) => crate::parse::expected("", input),
            found => Ok(found),
        });
        let rest = (between(" ", state(), " ==> "), compact_task(literal("")));
        let (input, (prev, (pid, prio, (state, (next, ()))))) =
            comm(":", (pid, between(" [", signed(), "]"), rest)).run(input)?;
        Ok((input, Switch { prev: (prev, pid, prio), state, next, compact: true }))
    })
}

#[inline(never)]
fn compact_of(tid: Option<i32>, input: &[u8]) -> Parsed<'_, Switch<'_>> {
    compact(tid).run(input)
}

/// `task swapper:0 [140] (R) ==> sirq-timer/5:71 [29]`, from Linux 2.6. The oldest print no state.
fn task_form(input: &[u8]) -> Parsed<'_, Switch<'_>> {
    let rest = (opt(between(" (", state(), ")")), field(" ==> ", compact_task(literal(""))));
    let switch = field("task ", compact_task(rest)).map(|(prev, (state, (next, ())))| {
        let state = state.unwrap_or(Span { from: b"?", len: 1 });
        Switch { prev, state, next, compact: false }
    });
    { switch }.run(skip_blanks(input))
}
