//! The function_graph tracer, which prints events as comments between its calls.

use bstr::ByteSlice;

use super::column::{flags, time};
use super::header::{Columns, Header};
use crate::parse::pace::Pace;
use crate::parse::scan::position;
use crate::parse::text::{Span, first_line, literal, rest_of_line, skip_blanks, token};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::{Event, EventKind, OtherEvent};

/// `   44.223155 |   3)  Web Con-440   |               |  /* `
///
/// Every column but the CPU is optional. The header of a call ends ahead of its duration.
#[inline(always)]
pub(super) fn header(pace: Pace, input: &[u8]) -> Parsed<'_, Header<'_>> {
    let (input, ()) = pace.blanks().run(input)?;
    let (input, time) = match pace.window(input)? {
        [_, b')'] => (input, None),
        _ => match time(pace).run(input)? {
            ([b' ', b'|', rest @ ..], time) => (pace.blanks().run(rest)?.0, Some(time)),
            _ => (input, None),
        },
    };
    let (input, (cpu, ())) = (pace.unsigned(), literal(") ")).run(input)?;
    let (input, (comm, tid)) = task(pace, input)?;
    let (mut input, ()) = pace.blanks().run(input)?;
    let mut columns = Columns { tid, cpu: Some(cpu), time, ..Columns::default() };
    if let [b'.' | b'd' | b'D' | b'b' | b'X', ..] = input
        && let Ok(([b'|', rest @ ..], (flags, ()))) = (flags(pace), pace.blanks()).run(input)
    {
        (input, columns.flags) = (pace.blanks().run(rest)?.0, flags);
    }
    let header = Header { comm, columns, ..Header::default() };
    match body(input) {
        [b'/', b'*', b' ', comment @ ..] => Ok((comment, header)),
        call if call_name(first_line(call).trim_ascii_end()).is_some() => Ok((input, header)),
        other => expected("a call or a comment", other),
    }
}

/// The text after the column of durations, if there is one.
#[inline(always)]
fn body(input: &[u8]) -> &[u8] {
    let duration = position(input, |word| word.is(b'|') | word.is(b'\n'));
    input[duration..].strip_prefix(b"|").map_or(input, skip_blanks)
}

/// ` Web Con-440   |`, if there is one: a name cut to 7 bytes and a thread id, centred in 14.
#[inline(always)]
fn task(pace: Pace, input: &[u8]) -> Parsed<'_, (Span<'_>, Option<i32>)> {
    let word = pace.word(input, 0)?;
    let dashes = word.is(b'-') & pace.word(input, 1)?.within(b'0', b'9');
    if dashes != 0 && word.is(b'\n') == 0 {
        let (dash, start) = (dashes.ilog2() as usize, word.is_not(b' ').trailing_zeros() as usize);
        let (rest, (tid, ())) = (pace.unsigned(), pace.blanks()).run(&input[dash + 1..])?;
        if let [b'|', rest @ ..] = rest {
            return Ok((rest, (Span { from: &input[start..], len: dash - start }, Some(tid))));
        }
    }
    Ok((input, (Span::default(), None)))
}

/// The kernel's name for a line such as `schedule() {`, `try_to_wake_up();` or `} /* schedule */`.
#[inline]
fn call_name(text: &[u8]) -> Option<&'static str> {
    let call = match text {
        [b'}', ..] => return Some("funcgraph_exit"),
        // The option `funcgraph-retval` adds a comment.
        [.., b'*', b'/'] => text[..text.rfind("/*")?].trim_ascii_end(),
        _ => text,
    };
    (call.ends_with(b") {") || call.ends_with(b");")).then_some("funcgraph_entry")
}

/// A call, or a comment that is no typed event, into `event`.
pub(super) fn other<'a>(input: &'a [u8], event: &mut Event) -> Parsed<'a, bool> {
    let (rest, line) = rest_of_line().run(input)?;
    let text = line.bytes();
    let call = text.get(input.len() - body(input).len()..).and_then(call_name);
    let (name, payload): (crate::Name<32>, _) = match (call, text.strip_suffix(b"*/")) {
        (Some(name), _) => (name.into(), line.name()),
        (None, Some(comment)) => match token().run(comment)? {
            (payload, label) if label.bytes().ends_with(b":") => {
                (label.from[..label.len - 1].into(), payload.trim_ascii().into())
            }
            _ => ("print".into(), comment.trim_ascii().into()),
        },
        (None, None) => return expected("`*/`", &input[text.len()..]),
    };
    event.kind = EventKind::Other(OtherEvent::new(name, payload));
    Ok((rest, true))
}
