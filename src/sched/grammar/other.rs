//! Records that have no payload type, and those that print no `name:`.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::value;

use super::body::starts_a_typed_name;
use super::comm::Comm;
use super::graph;
use super::header::Dialect;
use super::payload::owned_wakeup;
use super::switch::Switch;
use super::value::{signed, state};
use crate::name::Name;
use crate::parse::scan::{Word, position};
use crate::parse::text::{
    Span, between, blanks, end_of_line, field, literal, rest_of_line, skip_blanks, unsigned,
};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::{EventKind, Lost, OtherEvent};

/// The rest of a record whose `label` is no typed event's. `input` follows the label.
///
/// Unless `ALL` is set, a plain event is not built.
#[inline(always)]
pub(super) fn other<'a, const ALL: bool>(
    input: &'a [u8],
    comm: Span<'a>,
    label: Span<'a>,
    dialect: Dialect,
) -> Parsed<'a, Option<EventKind>> {
    let from = skip_blanks(input);
    let is_plain = matches!(label.bytes(), [b'a'..=b'z', .., b':'])
        && position(label.from, |word: Word| word.is(b'(') | word.within(0, b' ')) == label.len
        && !from.starts_with(b"<")
        && dialect != Dialect::Graph;
    if !is_plain {
        return unusual(from, comm, label, dialect).map(|(rest, kind)| (rest, Some(kind)));
    }
    let (rest, payload) = rest_of_line().run(from)?;
    let event = || OtherEvent::new(Name::prefix(label.from, label.len - 1), payload.name());
    Ok((rest, ALL.then(|| EventKind::Other(event()))))
}

#[inline(never)]
fn unusual<'a>(
    after_label: &'a [u8],
    comm: Span<'a>,
    label: Span<'a>,
    dialect: Dialect,
) -> Parsed<'a, EventKind> {
    if dialect == Dialect::Graph {
        return graph::other(label);
    }
    let input = label.from;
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
    Ok((rest, EventKind::Other(OtherEvent::new(name.into(), payload))))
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
fn old_tracer<'a>(input: &'a [u8], comm: Span<'a>) -> Parsed<'a, EventKind> {
    let task = || (blanks(), unsigned(), literal(":"), blanks(), signed(), field(":", state()));
    let is_switch = alt((value(true, literal("==> ")), value(false, literal("+ "))));
    let cpu = between("[", unsigned(), "]");
    let (rest, (prev, (), is_switch, cpu, next, name)) =
        (task(), blanks(), is_switch, cpu, task(), field(" ", rest_of_line())).parse(input)?;
    let (((), prev_pid, (), (), prev_prio, state), ((), pid, (), (), prio, _)) = (prev, next);
    let (prev, next) = ((Comm(comm), prev_pid, prev_prio), (Comm(name), pid, prio));
    let kind = if is_switch {
        EventKind::Switch(Switch { prev, state, next, compact: false }.owned())
    } else {
        EventKind::Wakeup(owned_wakeup((next, (None, Some(cpu)))))
    };
    Ok((rest, kind))
}
