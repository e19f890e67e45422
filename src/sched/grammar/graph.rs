//! The function_graph tracer, which prints events as comments between its calls.

use nom::Parser;
use nom::combinator::opt;

use super::column::{flags, time};
use super::header::{Columns, Header};
use crate::parse::pace::Pace::Thorough;
use crate::parse::scan::position;
use crate::parse::text::{
    Span, blanks, first_line, literal, rest_of_line, skip_blanks, token, unsigned,
};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::{Event, EventKind, OtherEvent};

/// `   44.223155 |   3)  Web Con-440   |               |  /* `
///
/// Every column but the CPU is optional. The header of a call ends ahead of its duration.
#[inline(never)]
pub(super) fn header(input: &[u8]) -> Parsed<'_, Header<'_>> {
    let abstime = (time(Thorough), literal(" |"), blanks()).map(|(time, (), ())| time);
    let (mut input, ((), time, cpu, ())) =
        (blanks(), opt(abstime), unsigned(), literal(") ")).run(input)?;
    let columns = Columns { time, cpu: Some(cpu), ..Columns::default() };
    let mut header = Header { columns, ..Header::default() };
    if let Some((rest, comm, tid)) = task(input) {
        (input, header.comm, header.columns.tid) = (rest, comm, Some(tid));
    }
    input = skip_blanks(input);
    if let Ok((rest, (flags, (), ()))) = (flags(Thorough), blanks(), literal("|")).run(input) {
        (input, header.columns.flags) = (skip_blanks(rest), flags);
    }
    let duration = position(input, |word| word.is(b'|') | word.is(b'\n'));
    let body = input[duration..].strip_prefix(b"|").map_or(input, skip_blanks);
    match body {
        [b'/', b'*', b' ', comment @ ..] => Ok((comment, header)),
        _ if call_name(first_line(body).trim_ascii_end()).is_some() => Ok((input, header)),
        _ => expected("a call or a comment", body),
    }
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

/// A call, or a comment that is no typed event, into `event`.
pub(super) fn other<'a>(input: &'a [u8], event: &mut Event) -> Parsed<'a, bool> {
    let (rest, line) = rest_of_line().run(input)?;
    let (text, label) = (line.bytes(), token().run(input)?.1.bytes());
    let bar = position(input, |word| word.is(b'|') | word.is(b'\n'));
    let call = call_name(text.get(bar + 1..).unwrap_or(text).trim_ascii_start());
    let (name, payload) = match (call, label, text.strip_suffix(b"*/")) {
        (Some(name), ..) => (name.as_bytes(), text),
        (None, [name @ .., b':'], Some(comment)) => (name, &comment[label.len()..]),
        (None, _, Some(comment)) => (&b"print"[..], comment),
        (None, _, None) => return expected("`*/`", &input[text.len()..]),
    };
    event.kind = EventKind::Other(OtherEvent::new(name.into(), payload.trim_ascii().into()));
    Ok((rest, true))
}
