//! Records that have no payload type, and those that print no `name:`.

use nom::branch::alt;
use nom::combinator::{opt, value};

use super::label::starts_a_typed_name;
use super::switch::Switch;
use super::task::Task;
use super::value::{signed, state};
use super::wakeup::Outcome;
use crate::name::Name;
use crate::parse::pace::Thorough;
use crate::parse::scan::position;
use crate::parse::text::{
    Span, between, blanks, digits, end_of_line, field, literal, rest_of_line, skip_blanks, token,
    unsigned,
};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::event::{Event, EventKind, Lost, OtherEvent, Stack};
use crate::sched::text::header::columns::Dialect;
use crate::sched::text::header::{graph, perf};
use crate::sched::text::name::Comm;

/// The two parts of a record such as `cpu_idle: state=1 cpu_id=2`.
pub(in crate::sched::text) struct Plain<'a> {
    pub(in crate::sched::text) label: Span<'a>,
    pub(in crate::sched::text) payload: Span<'a>,
}

/// The usual kind of untyped record, through its line feed. `None` is not yet an error.
#[inline]
pub(in crate::sched::text) fn plain(input: &[u8]) -> Option<(&[u8], Plain<'_>)> {
    let len = position(input, |word| word.is(b'(') | word.within(0, b' '));
    let (word, payload) = (&input[..len], skip_blanks(&input[len..]));
    let is_label =
        matches!(word, [b'a'..=b'z', .., b':']) && !matches!(input.get(len), Some(b'(' | ESCAPE));
    // A stack record starts with `<stack trace>` or with its first frame.
    if !is_label || matches!(payload, [] | [b'<' | b'=', ..]) {
        return None;
    }
    let (rest, payload) = rest_of_line().run(payload).ok()?;
    Some((rest, Plain { label: Span { from: input, len: len - 1 }, payload }))
}

/// The byte that starts a terminal's colour code.
const ESCAPE: &u8 = &0x1b;

/// Any other record, into `event`, which has its header.
pub(in crate::sched::text) fn unusual<'a>(
    input: &'a [u8],
    dialect: Dialect,
    event: &mut Event,
) -> Parsed<'a, ()> {
    let (after_word, word) = token().run(input)?;
    if after_word.first() == Some(ESCAPE) {
        return expected("an event name with no colour codes", input);
    } else if dialect == Dialect::Perf && !perf::is_label(word.bytes()) {
        return expected("an event name", input);
    }
    if let Ok((rest, first_frame)) = stack_record(input) {
        (event.kind, event.stack) = (EventKind::Stack, Stack::new(first_frame.bytes()));
        return Ok((rest, ()));
    }
    let special = match input {
        [b'P', ..] => perf_lost(input).ok(),
        [b'0'..=b'9', ..] => old_tracer(input, &event.comm).ok(),
        _ => None,
    };
    let (rest, kind) = special.map_or_else(|| untyped(input, word), Ok)?;
    event.kind = kind;
    Ok((rest, ()))
}

/// A record whose first `word` is not a plain label.
fn untyped<'a>(input: &'a [u8], word: Span<'a>) -> Parsed<'a, EventKind> {
    let after_word = skip_blanks(&input[word.len..]);
    let (rest, line) = rest_of_line().run(input)?;
    let has_line_feed = input[..input.len() - rest.len()].ends_with(b"\n");
    let is_alone = line.len == word.len && has_line_feed;
    let (name, payload) = match (word.bytes(), word.bytes().iter().position(|&byte| byte == b'(')) {
        // `sys_kill(pid: fd, sig: 13)`, `PERF_RECORD_EXIT(319:322):(317:317)`
        (word, Some(bracket @ 1..)) => (&word[..bracket], &input[bracket..]),
        ([name @ .., b':'], _) if !name.is_empty() => (name, after_word),
        // `sys_kill -> 0x0`, `PERF_RECORD_SWITCH OUT`
        (word, _) if after_word.starts_with(b"->") || word.starts_with(b"PERF_RECORD_") => {
            (word, after_word)
        }
        // `do_exit <-do_group_exit`, or the function alone
        (word, _) if after_word.starts_with(b"<-") || (is_alone && !starts_a_typed_name(word)) => {
            (&b"function"[..], input)
        }
        _ => match latency_sample(input) {
            Ok((_, tracer)) => (tracer.as_bytes(), input),
            Err(_) => return expected("an event name and a colon", input),
        },
    };
    let payload = Name::prefix(payload, line.len.saturating_sub(input.len() - payload.len()));
    Ok((rest, EventKind::Other(OtherEvent::new(name, payload))))
}

/// The name of the tracer that prints a sample such as `#5021  context    irq timer_latency  2100 ns`,
/// `#1  inner/outer(us):   12/14  ts:1499801089.066141940` or `1000000  190  99.98100  9  18  0 1007`.
fn latency_sample(input: &[u8]) -> Parsed<'_, &'static str> {
    let numbered = |key| (literal("#"), digits, blanks(), literal(key));
    let noise = (digits, blanks(), digits, blanks(), digits, field(".", digits), blanks(), digits);
    alt((
        value("timerlat", numbered("context")),
        value("hwlat", numbered("inner/outer")),
        value("osnoise", noise),
    ))
    .run(input)
}

/// `<stack trace>`, `<user stack trace>` or `kernel_stack:   <stack trace >`. With no plugin,
/// trace-cmd prints the first frame in place of the title, and then that is the result.
fn stack_record(input: &[u8]) -> Parsed<'_, Span<'_>> {
    let (input, label) = opt(alt((literal("kernel_stack:"), literal("user_stack:")))).run(input)?;
    let input = skip_blanks(input);
    if label.is_some() && input.starts_with(b"=>") {
        return rest_of_line().run(input);
    }
    let title = alt((literal("<stack trace"), literal("<user stack trace")));
    let (rest, _) = (title, blanks(), literal(">"), opt(literal(" */")), end_of_line).run(input)?;
    Ok((rest, Span::default()))
}

/// `PERF_RECORD_LOST lost 637`
fn perf_lost(input: &[u8]) -> Parsed<'_, EventKind> {
    let (rest, (count, ())) =
        (field("PERF_RECORD_LOST lost ", unsigned()), end_of_line).run(input)?;
    Ok((rest, EventKind::Lost(Lost { count: Some(count) })))
}

/// A task as the `sched_switch` tracer of Linux 2.6 prints it.
struct OldTask<'a> {
    pid: i32,
    prio: i32,
    state: Span<'a>,
}

impl<'a> OldTask<'a> {
    /// `     8: 49:R`
    fn parse(input: &'a [u8]) -> Parsed<'a, Self> {
        let (input, pid) = unsigned().run(skip_blanks(input))?;
        let (input, prio) = signed(Thorough).run(skip_blanks(literal(":").run(input)?.0))?;
        let (input, state) = field(":", state(Thorough)).run(input)?;
        Ok((input, Self { pid, prio, state }))
    }

    fn called(&self, name: Span<'a>) -> Task<'a> {
        Task { comm: Comm::new(name), pid: self.pid, prio: self.prio }
    }
}

/// `7:120:S ==> [000]     8: 49:R b`, from that tracer and from the wake-up tracers. With `+` for the
/// arrow it is a wake-up. Only the header, whose name is `comm`, names the first task.
fn old_tracer<'a>(input: &'a [u8], comm: &Name) -> Parsed<'a, EventKind> {
    let (input, first) = OldTask::parse(input)?;
    let (input, is_switch) =
        alt((value(true, literal("==> ")), value(false, literal("+ ")))).run(skip_blanks(input))?;
    let (input, cpu) = between("[", unsigned(), "]").run(input)?;
    let (input, second) = OldTask::parse(input)?;
    let (rest, name) = field(" ", rest_of_line()).run(input)?;
    let (prev, next) = (first.called(Span::whole(comm)), second.called(name));
    let kind = if is_switch {
        EventKind::Switch(
            Switch { prev, state: first.state, next, is_compact: false }.owned(Thorough),
        )
    } else {
        EventKind::Wakeup(Outcome { success: None, target_cpu: Some(cpu) }.of(Thorough, next))
    };
    Ok((rest, kind))
}

/// A call of function_graph, or a comment of it that is no typed event.
pub(in crate::sched::text) fn in_graph(input: &[u8]) -> Parsed<'_, EventKind> {
    if let [b'<', ..] = input
        && let Ok((rest, _)) = stack_record(input)
    {
        return Ok((rest, EventKind::Stack));
    }
    let (rest, line) = rest_of_line().run(input)?;
    let text = line.bytes();
    let call =
        text.get(input.len() - graph::after_duration(input).len()..).and_then(graph::call_name);
    let (name, payload): (Name<32>, _) = match (call, text.strip_suffix(b"*/")) {
        (Some(name), _) => (name.into(), line.name()),
        (None, Some(comment)) => match token().run(comment)? {
            (payload, label) if label.bytes().ends_with(b":") => {
                (label.from[..label.len - 1].into(), payload.trim_ascii().into())
            }
            _ => ("print".into(), comment.trim_ascii().into()),
        },
        (None, None) => return expected("`*/`", &input[text.len()..]),
    };
    Ok((rest, EventKind::Other(OtherEvent::new(name, payload))))
}
