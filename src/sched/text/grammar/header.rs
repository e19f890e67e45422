//! Everything ahead of the event's name: task, CPU and time, in each tool's dialect.

use nom::Parser;
use nom::branch::alt;
use nom::multi::many0_count;

use super::column::{cpu, flags, time};
use super::comm::{COMM_BYTES, Marker, search};
use super::{graph, perf};
use crate::parse::pace::{Pace, Tried};
use crate::parse::scan::position;
use crate::parse::text::{Span, between, blanks, digits, field, hex, literal, skip_blanks, token};
use crate::parse::{Parsed, Rule, expected, inlined};
use crate::sched::{Flags, Timestamp};

/// The width that the tools pad a name to. The latency formats have half of it.
pub(in crate::sched) const COMM_WIDTH: usize = 16;

pub(super) const A_HEADER: &str = "a trace line such as `TASK-TID [CPU] TIME: EVENT: ...`";

/// A layout of the header. No line is in two of them, so trying the last one first is safe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::sched) enum Dialect {
    Ftrace,
    Perf,
    Latency,
    Graph,
    /// perf with the thread id or the time left out, or with `-L`.
    SparsePerf,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Header<'a> {
    pub(super) instance: Span<'a>,
    pub(super) comm: Span<'a>,
    pub(super) columns: Columns,
    /// The text from the time on.
    pub(super) time: &'a [u8],
}

/// What follows the name.
#[derive(Clone, Copy, Default)]
pub(super) struct Columns {
    pub(super) tid: Option<i32>,
    pub(super) tgid: Option<i32>,
    pub(super) cpu: Option<u32>,
    pub(super) flags: Option<Flags>,
    pub(super) time: Option<Timestamp>,
    pub(super) period: Option<u64>,
}

/// A header in the given dialect, up to the event's name.
#[inline(always)]
pub(super) fn header(pace: Pace, dialect: Dialect, line: &[u8]) -> Parsed<'_, Header<'_>> {
    match dialect {
        Dialect::Ftrace => ftrace(pace, line),
        Dialect::Perf => perf::header(pace, line),
        Dialect::Latency => latency(pace, line),
        Dialect::Graph => graph::header(pace, line),
        Dialect::SparsePerf if full_dialect(line).is_some() => expected(A_HEADER, line),
        Dialect::SparsePerf => perf::sparse_header(line),
    }
}

#[inline(never)]
pub(super) fn thorough(dialect: Dialect, line: &[u8]) -> Parsed<'_, Header<'_>> {
    header(Pace::Thorough, dialect, line)
}

/// The dialect of the first line, if it has a header.
pub(in crate::sched) fn dialect(input: &[u8]) -> Option<Dialect> {
    // Most lines that are no record lack a colon that ends a word, and are not worth a try in every dialect.
    let mut rest = input;
    loop {
        rest = match &rest[position(rest, |word| word.is(b':') | word.is(b'\n'))..] {
            [b':'] | [b':', 0..=b' ', ..] => break,
            [b':', rest @ ..] => rest,
            _ => {
                return (is_numbered(input) && thorough(Dialect::Graph, input).is_ok())
                    .then_some(Dialect::Graph);
            }
        };
    }
    full_dialect(input).or_else(|| perf::sparse_header(input).ok().map(|_| Dialect::SparsePerf))
}

fn is_numbered(line: &[u8]) -> bool {
    skip_blanks(line).first().is_some_and(u8::is_ascii_digit)
}

fn full_dialect(line: &[u8]) -> Option<Dialect> {
    let dialects = [Dialect::Ftrace, Dialect::Perf, Dialect::Latency, Dialect::Graph];
    dialects.into_iter().find(|&dialect| thorough(dialect, line).is_ok())
}

/// `     Web Content-236     (    235) [002] d..2.    16.094314: `
#[inline(always)]
fn ftrace(pace: Pace, line: &[u8]) -> Parsed<'_, Header<'_>> {
    let columns = inlined!(|input| {
        let (input, (tid, (), tgid, cpu)) =
            (field("-", pace.unsigned()), pace.blanks(), tgid(pace), cpu(pace)).run(input)?;
        let (input, flags) = flags_column(pace).run(input)?;
        Ok((input, Columns { tid: Some(tid), tgid, cpu: Some(cpu), flags, ..Columns::default() }))
    });
    let (input, instance) = instance(pace, line, COMM_WIDTH)?;
    let (input, header) = task(pace, Dialect::Ftrace, input, columns)?;
    // This is how perf prints a thread that has exited: `:-1    -1 [002]`.
    if header.comm.bytes().starts_with(b":-1 ") {
        return expected(A_HEADER, line);
    }
    Ok((input, Header { instance, ..header }))
}

/// `Web Cont-215       3d..2. 128311us+: `, perhaps after the console's `[ 9.100200]`.
#[inline(always)]
fn latency(pace: Pace, line: &[u8]) -> Parsed<'_, Header<'_>> {
    let columns = inlined!(|input| {
        let (input, (tid, (), cpu, flags, ())) = (
            field("-", pace.unsigned()),
            pace.blanks(),
            pace.unsigned(),
            flags(pace),
            pace.blanks(),
        )
            .run(input)?;
        Ok((input, Columns { tid: Some(tid), cpu: Some(cpu), flags, ..Columns::default() }))
    });
    let (input, instance) = match line {
        [b'[', ..] => {
            pace.slow_down()?;
            (console_prefix(line).map_or(line, |(rest, ())| rest), Span::default())
        }
        _ => instance(pace, line, COMM_WIDTH / 2)?,
    };
    let (input, header) = task(pace, Dialect::Latency, input, columns)?;
    Ok((input, Header { instance, ..header }))
}

/// `[    9.100200][  T123] `
fn console_prefix(input: &[u8]) -> Parsed<'_, ()> {
    let caller = (blanks(), alt((literal("T"), literal("C"))), digits);
    let time = between("[", (blanks(), digits, literal("."), digits), "]");
    (time, many0_count(between("[", caller, "]")), literal(" ")).map(drop).run(input)
}

/// Whether `line` starts with a name that is padded to its full width, and then has `marker`.
#[inline(always)]
fn is_padded(pace: Pace, line: &[u8], marker: u8) -> Tried<bool> {
    let is_one_line = pace.word(line, 0)?.is(b'\n') == 0;
    Ok(line.get(COMM_WIDTH) == Some(&marker) && line[0] == b' ' && is_one_line)
}

/// The end of a header: the time, a sample's period, and the blanks up to the event's name.
#[inline(always)]
pub(super) fn from_time(
    pace: Pace,
    dialect: Dialect,
    input: &[u8],
) -> Parsed<'_, (Option<Timestamp>, Option<u64>)> {
    let (input, found) = match dialect {
        Dialect::SparsePerf => (input, (None, None)),
        Dialect::Perf => perf::time_and_period(pace).run(input)?,
        _ => match time(pace).run(input)? {
            ([b':', rest @ ..], time) => (rest, (Some(time), None)),
            // The mark after `us` says how long it is until the next record.
            (
                [b'u', b's', b' '..=b'~', b':', rest @ ..],
                Timestamp::Ticks(micros @ ..MOST_MICROS),
            ) if dialect == Dialect::Latency => {
                (rest, (Some(Timestamp::Nanos(micros * 1000)), None))
            }
            _ => return expected("a time and a colon", input),
        },
    };
    Ok((before_label(pace, input)?.0, found))
}

const MOST_MICROS: u64 = u64::MAX / 1000;

/// A padded name, the `columns` after it, and the end of the header.
#[inline(always)]
pub(super) fn task<'a>(
    pace: Pace,
    dialect: Dialect,
    line: &'a [u8],
    mut columns: impl Rule<'a, Columns>,
) -> Parsed<'a, Header<'a>> {
    let is_perf = matches!(dialect, Dialect::Perf | Dialect::SparsePerf);
    let marker = if is_perf { Marker::Blanks } else { Marker::Text("-") };
    let (name, guess) = if is_padded(pace, line, marker.first_byte())? {
        let padding = (pace.word(line, 0)?.is_not(b' ') as u16).trailing_zeros() as usize;
        (&line[padding..], COMM_WIDTH - padding)
    } else {
        let (name, ()) = pace.blanks().run(line)?;
        if name.starts_with(b"\t") {
            pace.slow_down()?;
        }
        (name, marker.guess(pace, name)?)
    };
    let rest = inlined!(|input| {
        let (stamp, mut columns) = columns.run(input)?;
        let (label, (time, period)) = from_time(pace, dialect, stamp)?;
        (columns.time, columns.period) = (columns.time.or(time), columns.period.or(period));
        // A header that would fit in a name may be one: `a-1 [000] 1.0:`.
        let taken = |rest: &[u8]| &name[..name.len() - rest.len()];
        if taken(stamp).len() <= COMM_BYTES && taken(label).trim_ascii_end().len() <= COMM_BYTES {
            pace.slow_down()?;
            let (rest, label) = token().run(label)?;
            if taken(rest).len() <= COMM_BYTES || !label.bytes().ends_with(b":") {
                return expected(A_HEADER, line);
            }
        }
        Ok((label, (columns, stamp)))
    });
    let (input, (comm, (columns, time))) = search(pace, name, guess, marker, rest)?;
    Ok((input, Header { instance: Span::default(), comm, columns, time }))
}

/// Blanks, and the `(+88)` of `trace-cmd report --ts-diff`.
#[inline(always)]
fn before_label(pace: Pace, input: &[u8]) -> Parsed<'_, ()> {
    match pace.window(input)? {
        [b' ', b'a'..=b'z'] => Ok((&input[1..], ())),
        [b'a'..=b'z', _] => Ok((input, ())),
        _ => match pace.blanks().run(input)? {
            (rest @ [b'\t' | b'(', ..], ()) => {
                pace.slow_down()?;
                let diff = (literal("(+"), digits, literal(")"), blanks()).run(rest);
                Ok((diff.map_or(rest, |(rest, _)| rest), ()))
            }
            found => Ok(found),
        },
    }
}

/// `       sw: `, if trace-cmd printed an instance ahead of a name that is `comm_width` wide.
#[inline(always)]
fn instance(pace: Pace, line: &[u8], comm_width: usize) -> Parsed<'_, Span<'_>> {
    let start = pace.word(line, 0)?;
    if line.get(comm_width) == Some(&b'-') && start.is(b':') & start.is(b' ') >> 1 == 0 {
        return Ok((line, Span::default()));
    }
    Ok(match (pace.blanks(), pace.token()).run(line)? {
        ([b' ', rest @ ..], ((), Span { from, len: len @ 2.. }))
            if from[len - 1] == b':'
                && rest.get(comm_width) == Some(&b'-')
                && pace.word(rest, 0)?.is(b'\n') == 0 =>
        {
            (rest, Span { from, len: len - 1 })
        }
        _ => (line, Span::default()),
    })
}

/// `(    235) ` or `(-------) `, if there is one.
#[inline(always)]
fn tgid<'a>(pace: Pace) -> impl Rule<'a, Option<i32>> {
    inlined!(|input| {
        let [b'(', input @ ..] = input else { return Ok((input, None)) };
        let (input, tgid) = match pace.blanks().run(input)?.0 {
            dashes @ [b'-', ..] => {
                (&dashes[pace.position(dashes, |word| word.is_not(b'-'))?..], None)
            }
            number => pace.unsigned().run(number).map(|(rest, tgid)| (rest, Some(tgid)))?,
        };
        let (input, _) = (literal(")"), pace.blanks()).run(input)?;
        Ok((input, tgid))
    })
}

/// What lies between the CPU and the time: ` d..2.    `, `-0x11     ` or only blanks.
#[inline(always)]
fn flags_column<'a>(pace: Pace) -> impl Rule<'a, Option<Flags>> {
    inlined!(|input| {
        let (input, found) = match pace.window(input)? {
            [b' ', b'.' | b'A'..=b'z'] => flags(pace).run(&input[1..])?,
            [b'-', _] => {
                let (bits, ()) = literal("-0x").run(input)?;
                let (input, byte) = pace.token().run(bits)?;
                let ([], bits) = hex(byte.bytes())? else { return expected("flags", bits) };
                (input, Flags::from_bits(bits))
            }
            _ => (input, None),
        };
        match pace.blanks().run(input)?.0 {
            // Pasted traces may have other spacing.
            rest @ [b'.' | b'A'..=b'z', ..] if pace == Pace::Thorough && found.is_none() => {
                (flags(pace), blanks()).map(|(flags, ())| flags).run(rest)
            }
            rest => Ok((rest, found)),
        }
    })
}
