//! Records that have no payload type, and those that print no `name:`.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::value;

use super::body::starts_a_typed_name;
use super::comm::Comm;
use super::header::Dialect;
use super::payload::owned_wakeup;
use super::perf;
use super::switch::Switch;
use super::value::{signed, state};
use crate::name::Name;
use crate::parse::pace::Pace::Thorough;
use crate::parse::scan::position;
use crate::parse::text::{
    Span, between, blanks, end_of_line, field, literal, rest_of_line, skip_blanks, token, unsigned,
};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::{Event, EventKind, Lost, OtherEvent};

/// The rest of a record that is no typed event, into `event`.
///
/// Unless `ALL` is set, a plain event is only checked, and the result is false.
#[inline(always)]
pub(super) fn other<'a, const ALL: bool>(
    input: &'a [u8],
    dialect: Dialect,
    event: &mut Event,
) -> Parsed<'a, bool> {
    let len = position(input, |word| word.is(b'(') | word.within(0, b' '));
    let from = skip_blanks(&input[len..]);
    if !matches!((&input[..len], from), ([b'a'..=b'z', .., b':'], [0..=b';' | b'='..=u8::MAX, ..]))
        || input[len] == b'('
    {
        let (rest, kind) = unusual(input, dialect, &event.comm)?;
        event.kind = kind;
        return Ok((rest, true));
    }
    let (rest, payload) = rest_of_line().run(from)?;
    if ALL {
        event.kind =
            EventKind::Other(OtherEvent::new(Name::prefix(input, len - 1), payload.name()));
    }
    Ok((rest, ALL))
}

/// `comm` is the name in the header.
#[inline(never)]
fn unusual<'a>(input: &'a [u8], dialect: Dialect, comm: &Name) -> Parsed<'a, EventKind> {
    let (after_label, (label, ())) = (token(), blanks()).run(input)?;
    if dialect == Dialect::Perf && !perf::is_label(label.bytes()) {
        return expected("an event name", input);
    }
    let special = match input {
        [b'<' | b'k' | b'u', ..] => stack_record(input).ok(),
        [b'P', ..] => perf_lost(input).ok(),
        [b'0'..=b'9', ..] => old_tracer(input, comm).ok(),
        _ => None,
    };
    if let Some(found) = special {
        return Ok(found);
    }
    let (rest, line) = rest_of_line().run(input)?;
    let is_whole = rest.len() < input.len() && input[input.len() - rest.len() - 1] == b'\n';
    let bracket = label.bytes().iter().position(|&byte| byte == b'(');
    let (name, payload) = match (label.bytes(), bracket) {
        // `sys_kill(pid: fd, sig: 13)`, `PERF_RECORD_EXIT(319:322):(317:317)`
        (word, Some(bracket @ 1..)) => (&word[..bracket], &input[bracket..]),
        ([name @ .., b':'], _) if !name.is_empty() => (name, after_label),
        // `sys_kill -> 0x0`, `PERF_RECORD_SWITCH OUT`
        (word, _) if after_label.starts_with(b"->") || word.starts_with(b"PERF_RECORD_") => {
            (word, after_label)
        }
        // `do_exit <-do_group_exit`, or the function alone
        (word, _)
            if after_label.starts_with(b"<-")
                || (line.len == label.len && is_whole && !starts_a_typed_name(word)) =>
        {
            (&b"function"[..], input)
        }
        _ => return expected("an event name and a colon", input),
    };
    let payload = Name::prefix(payload, line.len.saturating_sub(input.len() - payload.len()));
    Ok((rest, EventKind::Other(OtherEvent::new(name, payload))))
}

/// `<stack trace>`, `<user stack trace>`, or trace-cmd's `kernel_stack:         <stack trace >`.
fn stack_record(input: &[u8]) -> Parsed<'_, EventKind> {
    let label = (alt((literal("kernel_stack:"), literal("user_stack:"), literal(""))), blanks());
    let title = alt((literal("<stack trace"), literal("<user stack trace")));
    let (rest, _) = (label, title, blanks(), literal(">"), end_of_line).run(input)?;
    Ok((rest, EventKind::Stack))
}

/// `PERF_RECORD_LOST lost 637`
fn perf_lost(input: &[u8]) -> Parsed<'_, EventKind> {
    let (rest, (count, ())) =
        (field("PERF_RECORD_LOST lost ", unsigned()), end_of_line).run(input)?;
    Ok((rest, EventKind::Lost(Lost { count: Some(count) })))
}

/// `7:120:S ==> [000]     8: 49:R b`, from the `sched_switch` tracer of Linux 2.6. With `+` for the
/// arrow it is a wake-up. Only the header, whose name is `comm`, names the first task.
fn old_tracer<'a>(input: &'a [u8], comm: &Name) -> Parsed<'a, EventKind> {
    let task = || {
        (
            blanks(),
            unsigned(),
            literal(":"),
            blanks(),
            signed(Thorough),
            field(":", state(Thorough)),
        )
    };
    let is_switch = alt((value(true, literal("==> ")), value(false, literal("+ "))));
    let cpu = between("[", unsigned(), "]");
    let (rest, (prev, (), is_switch, cpu, next, name)) =
        (task(), blanks(), is_switch, cpu, task(), field(" ", rest_of_line())).parse(input)?;
    let (((), prev_pid, (), (), prev_prio, state), ((), pid, (), (), prio, _)) = (prev, next);
    let (prev, next) = (
        (Comm(Span { from: comm, len: comm.len() }, Thorough), prev_pid, prev_prio),
        (Comm(name, Thorough), pid, prio),
    );
    let kind = if is_switch {
        EventKind::Switch(Switch { prev, state, next, compact: false }.owned())
    } else {
        EventKind::Wakeup(owned_wakeup((next, (None, Some(cpu)))))
    };
    Ok((rest, kind))
}
