//! The header of `perf script`, of which `-F` can leave out any column.

use nom::combinator::{cond, not, opt};

use super::column::{cpu, time};
use super::comm::COMM_BYTES;
use super::header::{A_HEADER, COMM_WIDTH, Columns, Dialect, Header, task};
use crate::parse::pace::Pace::{self, Thorough};
use crate::parse::text::{Span, blanks, first_line, literal, token, unsigned};
use crate::parse::{Parsed, Rule, expected, inlined};
use crate::sched::Timestamp;

/// `     Web Content   319/320   [002]    23.929687:          1 `
#[inline(always)]
pub(super) fn header(pace: Pace, line: &[u8]) -> Parsed<'_, Header<'_>> {
    let columns = inlined!(|input| {
        let (input, ((), (tgid, tid), ())) =
            (pace.blanks(), ids(pace), blanks_or_one(pace)).run(input)?;
        let (input, cpu) = match input {
            [b'[', ..] => {
                (cpu(pace), pace.blanks()).run(input).map(|(rest, (cpu, ()))| (rest, Some(cpu)))?
            }
            _ if line.get(COMM_WIDTH / 2) == Some(&b' ') && is_short(line) => {
                return expected(A_HEADER, input);
            }
            _ => (input, None),
        };
        Ok((input, Columns { tid, tgid, cpu, ..Columns::default() }))
    });
    let (input, header) = task(pace, Dialect::Perf, line, columns)?;
    // The body checks this too, so a quick header need not.
    if pace == Thorough && !is_label(token().run(input)?.1.bytes()) {
        return expected("an event name", input);
    }
    Ok((input, header))
}

/// Whether perf would print `word` where the event's name goes.
pub(super) fn is_label(word: &[u8]) -> bool {
    word.ends_with(b":") || word.starts_with(b"PERF_RECORD_")
}

/// What is left of the header by `-L` or `-F`: `[002] 23.929687: `.
#[inline(never)]
pub(super) fn sparse_header(line: &[u8]) -> Parsed<'_, Header<'_>> {
    if first_line(line).trim_ascii().len() <= COMM_BYTES {
        return expected(A_HEADER, line);
    }
    if let Ok((input, header)) = short_task(line) {
        let (input, ((), time, period, ())) =
            (blanks(), seconds(Thorough), period(Thorough), blanks()).run(input)?;
        let columns = Columns { time: Some(time), period, ..header.columns };
        return Ok((input, Header { columns, ..header }));
    }
    // Any column could pass for part of a long name, so here names have the kernel's size.
    let named = |has_ids| {
        let found =
            task(Thorough, Dialect::SparsePerf, line, |input| sparse_columns(has_ids, input));
        found.ok().filter(|(_, header)| header.comm.len <= COMM_BYTES)
    };
    let nameless = || {
        let (input, columns) = sparse_columns(false, line).ok()?;
        Some((input, Header { columns, ..Header::default() }))
    };
    let found = named(true).or_else(nameless).or_else(|| named(false));
    found.map_or(expected(A_HEADER, line), Ok)
}

fn sparse_columns(has_ids: bool, input: &[u8]) -> Parsed<'_, Columns> {
    let ids = cond(has_ids, (ids(Thorough), not(literal("."))));
    let (input, ((), ids, (), cpu, ())) =
        (blanks(), ids, blanks(), opt(cpu(Thorough)), blanks()).run(input)?;
    let (input, (time, period, ())) =
        (opt(seconds(Thorough)), period(Thorough), blanks()).run(input)?;
    let (tgid, tid) = ids.map_or((None, None), |(ids, ())| ids);
    // With so little else to go by, the event must be one that only perf prints.
    let is_word = |part: &[u8]| part.first().is_some_and(u8::is_ascii_lowercase);
    let is_perfs = |name: &[u8]| match (time, period) {
        (Some(_), Some(_)) => true,
        (Some(_), None) => name.contains(&b':'),
        (None, _) => name.starts_with(b"sched:") || (name.contains(&b':') && cpu.is_some()),
    };
    match token().run(input)?.1.bytes() {
        [name @ .., b':'] if name.split(|&byte| byte == b':').all(is_word) && is_perfs(name) => {
            Ok((input, Columns { tid, tgid, cpu, flags: None, time, period }))
        }
        _ => expected("an event name", input),
    }
}

/// `    perf   671   0`, as `-L` prints it: a name in 8, a thread id, and a bare CPU in 3.
fn short_task(line: &[u8]) -> Parsed<'_, Header<'_>> {
    let Some((name, [b' ', input @ ..])) = line.split_at_checked(COMM_WIDTH / 2) else {
        return expected(A_HEADER, line);
    };
    let (after_ids, ((), (tgid, tid))) = (blanks(), ids(Thorough)).run(input)?;
    let (rest, ((), cpu)) = (blanks(), unsigned()).run(after_ids)?;
    let widths = (input.len() - after_ids.len(), after_ids.len() - rest.len());
    if !matches!(widths, (5 | 7, 4)) || name.contains(&b'\n') || !rest.starts_with(b" ") {
        return expected(A_HEADER, line);
    }
    let from = name.trim_ascii_start();
    let columns = Columns { tid, tgid, cpu: Some(cpu), ..Columns::default() };
    Ok((rest, Header { comm: Span { from, len: from.len() }, columns, ..Header::default() }))
}

/// Whether `line` is from `-L`, which would otherwise pass for a line with no CPU.
#[inline(always)]
fn is_short(line: &[u8]) -> bool {
    // The thread id ends in one of two columns.
    let ends_id = |column: usize| matches!(line.get(column..column + 2), Some([b'0'..=b'9', b' ']));
    (ends_id(13) || ends_id(15)) && short_task(line).is_ok()
}

/// Blanks, of which there is as a rule one, ahead of `[`.
#[inline(always)]
fn blanks_or_one<'a>(pace: Pace) -> impl Rule<'a, ()> {
    inlined!(|input| if input.starts_with(b" [") {
        Ok((&input[1..], ()))
    } else {
        pace.blanks().run(input)
    })
}

/// `320` or `319/320`, as the process id and the thread id. perf prints -1 for one that is gone.
#[inline(always)]
fn ids<'a>(pace: Pace) -> impl Rule<'a, (Option<i32>, Option<i32>)> {
    let id = move || {
        inlined!(|input| match input {
            [b'-', b'1', rest @ ..] => Ok((rest, None)),
            _ => pace.unsigned().run(input).map(|(rest, id)| (rest, Some(id))),
        })
    };
    inlined!(|input| match id().run(input)? {
        ([b'/', input @ ..], tgid) => id().run(input).map(|(rest, tid)| (rest, (tgid, tid))),
        (rest, tid) => Ok((rest, (None, tid))),
    })
}

/// `23.929687:          1`
#[inline(always)]
pub(super) fn time_and_period<'a>(pace: Pace) -> impl Rule<'a, (Option<Timestamp>, Option<u64>)> {
    inlined!(|input| {
        let (input, (time, period)) = (seconds(pace), period(pace)).run(input)?;
        Ok((input, (Some(time), period)))
    })
}

/// `23.929687:`
#[inline(always)]
fn seconds<'a>(pace: Pace) -> impl Rule<'a, Timestamp> {
    inlined!(|input| match time(pace).run(input)? {
        ([b':', rest @ ..], time @ Timestamp::Nanos(_)) => Ok((rest, time)),
        _ => expected("a time", input),
    })
}

/// Blanks, and the period of a sample if there is one. An event's name can start with a digit too.
#[inline(always)]
fn period<'a>(pace: Pace) -> impl Rule<'a, Option<u64>> {
    inlined!(|input| {
        let (input, ()) = pace.blanks().run(input)?;
        if let [b'0'..=b'9', ..] = input
            && let (rest @ [b' ' | b'\t', ..], period) = pace.unsigned().run(input)?
        {
            return Ok((rest, Some(period)));
        }
        Ok((input, None))
    })
}
