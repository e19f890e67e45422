//! The header of the function_graph tracer, which prints events as comments between its calls.

use bstr::ByteSlice;
use nom::combinator::opt;

use super::columns::{A_HEADER, Columns, Header, MOST_MICROS, Stamp, flags, time};
use crate::parse::pace::Pace;
use crate::parse::scan::position;
use crate::parse::text::{Span, blanks, digits, field, first_line, literal, skip_blanks};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::event::Timestamp;

/// What may stand ahead of a duration, to say how long it is.
const DURATION_MARKS: &[u8] = b"+!#*@$";

/// `   44.223155 |   3)  Web Con-440   |  d..2. |               |  /* `
///
/// Every column is optional, but some column must be there. The header of a call ends ahead of its
/// duration.
#[inline(always)]
pub(super) fn header(pace: impl Pace, line: &[u8]) -> Parsed<'_, Header<'_>> {
    let (input, header) = columns(pace, line)?;
    let header = match (header.columns.cpu, header.stamp.time, header.columns.tid) {
        (None, None, None) if !starts_with_a_duration(input) => return expected(A_HEADER, line),
        _ => header,
    };
    match after_duration(input) {
        [b'/', b'*', b' ', comment @ ..] => Ok((comment, header)),
        call if call_name(first_line(call).trim_ascii_end()).is_some() => Ok((input, header)),
        other => expected("a call or a comment", other),
    }
}

/// Whether `line` can be one of function_graph's, by its first character.
pub(super) fn may_start(line: &[u8]) -> bool {
    skip_blanks(line).first().is_some_and(|first| {
        first.is_ascii_digit() || *first == b'|' || DURATION_MARKS.contains(first)
    })
}

/// The columns ahead of the duration.
#[inline(always)]
pub(in crate::sched::text) fn columns(pace: impl Pace, line: &[u8]) -> Parsed<'_, Header<'_>> {
    let (input, ()) = pace.blanks().run(line)?;
    let (input, time) = match pace.window(input)? {
        [_, b')'] => (input, None),
        _ => times(pace, input)?,
    };
    let (input, cpu) = match (pace.unsigned(), literal(") ")).run(input) {
        Ok((input, (cpu, ()))) => (input, Some(cpu)),
        Err(_) => pace.slow_down().map(|()| (input, None))?,
    };
    let (input, mut header) = task(pace, input)?;
    let (mut input, ()) = pace.blanks().run(input)?;
    if let [b'.' | b'd' | b'D' | b'b' | b'X', ..] = input
        && let Ok((rest, flags)) = flags(pace, input)
        && let ([b'|', rest @ ..], ()) = pace.blanks().run(rest)?
    {
        (input, header.columns.flags) = (pace.blanks().run(rest)?.0, flags);
    }
    (header.columns.cpu, header.stamp) = (cpu, Stamp { time, period: None });
    Ok((input, header))
}

/// `44.223155 |  `, and `12 us |  ` for the time since the start. The first that is there counts.
#[inline(always)]
fn times(pace: impl Pace, input: &[u8]) -> Parsed<'_, Option<Timestamp>> {
    let (input, absolute) = match time(pace, input) {
        Ok(([b' ', b'|', rest @ ..], time)) => (pace.blanks().run(rest)?.0, Some(time)),
        _ => (input, None),
    };
    if pace.is_thorough()
        && let Ok((rest, (micros @ ..MOST_MICROS, ()))) =
            (pace.unsigned::<u64>(), literal(" us |")).run(input)
    {
        return Ok((skip_blanks(rest), absolute.or(Some(Timestamp::Nanos(micros * 1000)))));
    }
    Ok((input, absolute))
}

/// ` Web Con-440   |`, if there is one: a name cut to 7 bytes and a thread id, centred in 14.
#[inline(always)]
fn task(pace: impl Pace, input: &[u8]) -> Parsed<'_, Header<'_>> {
    let word = pace.word(input, 0)?;
    let dashes = word.is(b'-') & pace.word(input, 1)?.within(b'0', b'9');
    if dashes != 0 && word.is(b'\n') == 0 {
        let (dash, start) = (dashes.ilog2() as usize, word.is_not(b' ').trailing_zeros() as usize);
        let (rest, (tid, ())) = (pace.unsigned(), pace.blanks()).run(&input[dash + 1..])?;
        if let [b'|', rest @ ..] = rest {
            let comm = Span { from: &input[start..], len: dash - start };
            let columns = Columns { tid: Some(tid), ..Columns::default() };
            return Ok((rest, Header { comm, columns, ..Header::default() }));
        }
    }
    Ok((input, Header::default()))
}

/// Whether `input` starts with `+ 12.00 us    |`, or with the bar of an empty duration.
fn starts_with_a_duration(input: &[u8]) -> bool {
    let input = match input {
        [b'|', ..] => return true,
        [mark, b' ', rest @ ..] if DURATION_MARKS.contains(mark) => rest,
        _ => input,
    };
    (digits, opt(field(".", digits)), literal(" us"), blanks(), literal("|")).run(input).is_ok()
}

/// The text after the column of durations, if there is one.
#[inline]
pub(in crate::sched::text) fn after_duration(input: &[u8]) -> &[u8] {
    // With no such column, a bar further on belongs to the event.
    if input.starts_with(b"/* ") {
        return input;
    }
    let duration = position(input, |word| word.is(b'|') | word.is(b'\n'));
    input[duration..].strip_prefix(b"|").map_or(input, skip_blanks)
}

/// The kernel's name for a line such as `schedule() {`, `try_to_wake_up();` or `} /* schedule */`.
#[inline]
pub(in crate::sched::text) fn call_name(text: &[u8]) -> Option<&'static str> {
    let call = match text {
        [b'}', ..] => return Some("funcgraph_exit"),
        // The option `funcgraph-retval` adds a comment.
        [.., b'*', b'/'] => text[..text.rfind("/*")?].trim_ascii_end(),
        _ => text,
    };
    (call.ends_with(b") {") || call.ends_with(b");")).then_some("funcgraph_entry")
}
