//! The function_graph tracer, which prints events as comments between its calls.

use nom::Parser;
use nom::combinator::opt;

use super::header::{Columns, Header, flags, time};
use crate::parse::scan::position;
use crate::parse::text::{Span, blanks, literal, rest_of_line, skip_blanks, token, unsigned};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::{EventKind, OtherEvent};

/// `   44.223155 |   3)  Web Con-440   |               |  /* sched_switch:`
///
/// Every column but the CPU is optional. For a call, the label is empty and starts at the duration.
#[inline(never)]
pub(super) fn header(input: &[u8]) -> Parsed<'_, Header<'_>> {
    let abstime = (time(), literal(" |"), blanks()).map(|(time, (), ())| time);
    let (mut input, ((), time, cpu, ())) =
        (blanks(), opt(abstime), unsigned(), literal(") ")).run(input)?;
    let columns = Columns { time, cpu: Some(cpu), ..Columns::default() };
    let mut header = Header { columns, ..Header::default() };
    if let Some((rest, comm, tid)) = task(input) {
        (input, header.comm, header.columns.tid) = (rest, comm, Some(tid));
    }
    input = skip_blanks(input);
    if let Ok((rest, (flags, (), ()))) = (flags(), blanks(), literal("|")).run(input) {
        (input, header.columns.flags) = (skip_blanks(rest), flags);
    }
    let duration = position(input, |word| word.is(b'|') | word.is(b'\n'));
    let body = input[duration..].strip_prefix(b"|").map_or(input, skip_blanks);
    let (rest, label) = match body {
        [b'/', b'*', b' ', comment @ ..] => token().run(comment)?,
        _ if call_name(rest_of_line().run(body)?.1.bytes()).is_some() => {
            (input, Span { from: input, len: 0 })
        }
        _ => return expected("a call or a comment", body),
    };
    header.columns.label = label;
    Ok((rest, header))
}

/// ` Web Con-440   |`: a name cut to 7 bytes and a thread id, centred in 14.
fn task(input: &[u8]) -> Option<(&[u8], Span<'_>, i32)> {
    const WIDTH: usize = 14;
    let bar = WIDTH + input.get(WIDTH..)?.iter().take(4).position(|&byte| byte == b'|')?;
    let cell = input[..bar].trim_ascii();
    let dash = cell.iter().rposition(|&byte| byte == b'-')?;
    let ([], tid) = unsigned().run(&cell[dash + 1..]).ok()? else { return None };
    (!input[..bar].contains(&b'\n')).then_some((
        &input[bar + 1..],
        Span { from: cell, len: dash },
        tid,
    ))
}

/// The kernel's name for a line such as `schedule() {`, `try_to_wake_up();` or `} /* schedule */`.
fn call_name(text: &[u8]) -> Option<&'static str> {
    let call = match text {
        [b'}', ..] => return Some("funcgraph_exit"),
        // The option `funcgraph-retval` adds a comment.
        [.., b'*', b'/'] => text[..memchr::memmem::rfind(text, b"/*")?].trim_ascii_end(),
        _ => text,
    };
    (call.ends_with(b") {") || call.ends_with(b");")).then_some("funcgraph_entry")
}

/// A call, or a comment that is no typed event. `label` is the header's.
pub(super) fn other(label: Span<'_>) -> Parsed<'_, EventKind> {
    let (rest, text) = rest_of_line().run(label.from)?;
    let text = text.bytes();
    let call = || {
        let after_duration = memchr::memchr(b'|', text).map_or(0, |bar| bar + 1);
        call_name(text[after_duration..].trim_ascii_start()).filter(|_| label.len == 0)
    };
    let (name, payload) = match (call(), label.bytes(), text.strip_suffix(b"*/")) {
        (Some(name), ..) => (name.as_bytes(), text),
        (None, [name @ .., b':'], Some(comment)) => (name, &comment[label.len..]),
        (None, _, Some(comment)) => (&b"print"[..], comment),
        (None, _, None) => return expected("`*/`", &label.from[text.len()..]),
    };
    Ok((rest, EventKind::Other(OtherEvent::new(name.into(), payload.trim_ascii().into()))))
}
