//! Everything up to the payload: task, CPU, time and event name, in each tool's dialect.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{not, opt};
use nom::multi::many0_count;

use super::comm::{COMM_BYTES, Marker, search};
use super::graph;
use crate::name::Name;
use crate::parse::scan::{Word, window};
use crate::parse::text::{
    Span, between, blanks, digits, field, first_line, hex, literal, skip_blanks, token, unsigned,
};
use crate::parse::{Parsed, Rule, expected, inlined};
use crate::sched::time::NANOS_PER_SECOND;
use crate::sched::{Flags, Timestamp};

/// The width that the tools pad a name to.
const COMM_WIDTH: usize = 16;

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
pub(in crate::sched) struct Header<'a> {
    pub(super) instance: Span<'a>,
    pub(super) comm: Span<'a>,
    pub(super) columns: Columns<'a>,
}

/// What follows the name.
#[derive(Clone, Copy, Default)]
pub(super) struct Columns<'a> {
    pub(super) tid: Option<i32>,
    pub(super) tgid: Option<i32>,
    pub(super) cpu: Option<u32>,
    pub(super) flags: Option<Flags>,
    pub(super) time: Option<Timestamp>,
    pub(super) period: Option<u64>,
    /// The first word after the header. As a rule it is the event's name and a colon.
    pub(super) label: Span<'a>,
}

#[inline(always)]
pub(super) fn unless_empty<const N: usize>(text: Span<'_>) -> Name<N> {
    if text.len == 0 { Name::default() } else { text.name() }
}

/// A header in the given dialect, with its label.
#[inline(always)]
pub(in crate::sched) fn header(input: &[u8], dialect: Dialect) -> Parsed<'_, Header<'_>> {
    match dialect {
        Dialect::Ftrace => ftrace(input),
        Dialect::Perf => perf(input),
        Dialect::Latency => latency(input),
        Dialect::Graph => graph::header(input),
        Dialect::SparsePerf => sparse_perf(input),
    }
}

/// A header in whichever dialect fits.
pub(in crate::sched) fn any_header(input: &[u8]) -> Parsed<'_, (Dialect, Header<'_>)> {
    // Most lines that are no record lack this much, and are not worth a try in every dialect.
    if memchr::memchr2(b':', b')', first_line(input)).is_none() {
        return expected(A_HEADER, input);
    }
    let sparse = || Some((Dialect::SparsePerf, sparse_columns(input).ok()?));
    match full_header(input).or_else(sparse) {
        Some((dialect, (rest, header))) => Ok((rest, (dialect, header))),
        None => expected(A_HEADER, input),
    }
}

const A_HEADER: &str = "a trace line such as `TASK-TID [CPU] TIME: EVENT: ...`";

#[inline(never)]
fn full_header(input: &[u8]) -> Option<(Dialect, (&[u8], Header<'_>))> {
    let dialects = [Dialect::Ftrace, Dialect::Perf, Dialect::Latency, Dialect::Graph];
    dialects.into_iter().find_map(|dialect| Some((dialect, header(input, dialect).ok()?)))
}

/// `     Web Content-236     (    235) [002] d..2.    16.094314: sched_switch:`
#[inline(always)]
fn ftrace(line: &[u8]) -> Parsed<'_, Header<'_>> {
    let start = Word::first(line);
    let is_plain = is_padded(line, b'-') && start.is(b':') & start.is(b' ') >> 1 == 0;
    let (input, instance) =
        if is_plain { (line, Span::default()) } else { instance(line, COMM_WIDTH) };
    let columns = inlined!(|input| {
        let (input, (tid, (), tgid)) = (field("-", unsigned()), blanks(), tgid()).run(input)?;
        let (input, cpu) = cpu().run(input)?;
        let (input, (flags, time, ())) = (flags_column(), time(), literal(":")).run(input)?;
        let columns = Columns { tgid, flags, ..Columns::default() };
        Ok((input, Columns { tid: Some(tid), cpu: Some(cpu), time: Some(time), ..columns }))
    });
    let (input, header) = task(input, Marker::Text("-"), columns)?;
    // This is how perf prints a thread that has exited: `:-1    -1 [002]`.
    if header.columns.tid == Some(1) && header.comm.bytes().starts_with(b":-1 ") {
        return expected(A_HEADER, line);
    }
    Ok((input, Header { instance, ..header }))
}

/// `     Web Content   319/320   [002]    23.929687:          1 sched:sched_switch:`
#[inline(always)]
fn perf(line: &[u8]) -> Parsed<'_, Header<'_>> {
    let columns = inlined!(|input| {
        let (input, ((), (tgid, tid), ())) = (blanks(), perf_ids(), blanks()).run(input)?;
        let (input, cpu) = match input {
            [b'[', ..] => (cpu(), blanks()).map(|(cpu, ())| Some(cpu)).run(input)?,
            _ if short_perf_task(line).is_ok() => return expected(A_HEADER, input),
            _ => (input, None),
        };
        let (input, (time, period)) = (perf_time(), period()).run(input)?;
        Ok((input, Columns { tid, tgid, cpu, time: Some(time), period, ..Columns::default() }))
    });
    let (input, header) = task(line, Marker::Blanks, columns)?;
    match header.columns.label.bytes() {
        [.., b':'] => Ok((input, header)),
        label if label.starts_with(b"PERF_RECORD_") => Ok((input, header)),
        _ => expected("an event name", header.columns.label.from),
    }
}

/// `Web Cont-215       3d..2. 128311us+: sched_switch:`, perhaps after the console's `[ 9.100200]`.
#[inline(never)]
fn latency(line: &[u8]) -> Parsed<'_, Header<'_>> {
    let columns = inlined!(|input| {
        let (input, (tid, (), cpu)) = (field("-", unsigned()), blanks(), unsigned()).run(input)?;
        let (input, (flags, ())) = (flags(), blanks()).run(input)?;
        let (input, time) = match time().run(input)? {
            // The mark says how long it is until the next record.
            ([b'u', b's', mark, rest @ ..], Timestamp::Ticks(micros)) if *mark != b'\n' => {
                match micros.checked_mul(1000) {
                    Some(nanos) => (rest, Timestamp::Nanos(nanos)),
                    None => return expected(A_TIME, input),
                }
            }
            found => found,
        };
        let (input, ()) = literal(":").run(input)?;
        let columns = Columns { flags, time: Some(time), ..Columns::default() };
        Ok((input, Columns { tid: Some(tid), cpu: Some(cpu), ..columns }))
    });
    let (input, instance) = match line {
        [b'[', ..] => (console_prefix(line).map_or(line, |(rest, ())| rest), Span::default()),
        _ => instance(line, COMM_WIDTH / 2),
    };
    let (input, header) = task(input, Marker::Text("-"), columns)?;
    Ok((input, Header { instance, ..header }))
}

/// `[    9.100200][  T123] `
fn console_prefix(input: &[u8]) -> Parsed<'_, ()> {
    let caller = (blanks(), alt((literal("T"), literal("C"))), digits());
    let time = between("[", (blanks(), digits(), literal("."), digits()), "]");
    (time, many0_count(between("[", caller, "]")), literal(" ")).map(drop).run(input)
}

#[inline(never)]
fn sparse_perf(line: &[u8]) -> Parsed<'_, Header<'_>> {
    match full_header(line) {
        Some(_) => expected(A_HEADER, line),
        None => sparse_columns(line),
    }
}

/// What is left of perf's header by `-L` or `-F`: `[002] 23.929687: sched:sched_switch:`.
fn sparse_columns(line: &[u8]) -> Parsed<'_, Header<'_>> {
    if let Ok((input, header)) = short_perf_task(line) {
        let (input, (time, period, label)) = (perf_time(), period(), label()).run(input)?;
        let columns = Columns { time: Some(time), period, label, ..header.columns };
        return Ok((input, Header { columns, ..header }));
    }
    let columns = |with_ids: bool| {
        inlined!(|input| {
            let ids = nom::combinator::cond(with_ids, (perf_ids(), not(literal("."))));
            let rest = (blanks(), opt(cpu()), blanks(), opt(perf_time()), period());
            let (input, ((), ids, ((), cpu, (), time, period))) =
                (blanks(), ids, rest).run(input)?;
            let (tgid, tid) = ids.map_or((None, None), |(ids, ())| ids);
            // With so little else to go by, the label must be one that only perf prints.
            match label().run(input)?.1.bytes() {
                [name @ .., b':']
                    if name.contains(&b':') || (time.is_some() && period.is_some()) =>
                {
                    Ok((input, Columns { tid, tgid, cpu, time, period, ..Columns::default() }))
                }
                _ => expected("an event name", input),
            }
        })
    };
    // Any column could pass for part of a long name, so here names have the kernel's size.
    let fits = |(_, header): &(_, Header<'_>)| header.comm.len <= COMM_BYTES;
    let nameless = || {
        let (input, (columns, label)) = (columns(false), label()).run(line).ok()?;
        Some((input, Header { columns: Columns { label, ..columns }, ..Header::default() }))
    };
    let named = |with_ids| task(line, Marker::Blanks, columns(with_ids)).ok().filter(fits);
    let found = named(true).or_else(nameless).or_else(|| named(false));
    found.map_or(expected(A_HEADER, line), Ok)
}

/// `    perf   671   0 `, as `perf script -L` prints it: a name in 8 and a bare CPU in 3.
fn short_perf_task(line: &[u8]) -> Parsed<'_, Header<'_>> {
    let Some((name, [b' ', input @ ..])) = line.split_at_checked(COMM_WIDTH / 2) else {
        return expected(A_HEADER, line);
    };
    let (after_ids, ((), (tgid, tid))) = (blanks(), perf_ids()).run(input)?;
    let (rest, ((), cpu)) = (blanks(), unsigned()).run(after_ids)?;
    let widths = (input.len() - after_ids.len(), after_ids.len() - rest.len());
    if !matches!(widths, (5 | 7, 4)) || name.contains(&b'\n') || !rest.starts_with(b" ") {
        return expected(A_HEADER, line);
    }
    let from = name.trim_ascii_start();
    let columns = Columns { tid, tgid, cpu: Some(cpu), ..Columns::default() };
    let header = Header { comm: Span { from, len: from.len() }, columns, ..Header::default() };
    Ok((skip_blanks(rest), header))
}

/// Whether `line` starts with a name that is padded to its full width, and then has `marker`.
#[inline(always)]
fn is_padded(line: &[u8], marker: u8) -> bool {
    line.get(COMM_WIDTH) == Some(&marker) && line[0] == b' ' && Word::first(line).is(b'\n') == 0
}

/// A padded name, the `columns` after it, and the label.
#[inline(always)]
fn task<'a>(
    line: &'a [u8],
    marker: Marker,
    mut columns: impl Rule<'a, Columns<'a>>,
) -> Parsed<'a, Header<'a>> {
    let marker_byte = match marker {
        Marker::Text(text) => text.as_bytes()[0],
        Marker::Blanks => b' ',
    };
    let (name, guess) = if is_padded(line, marker_byte) {
        let padding = (Word::first(line).is_not(b' ') | 1 << COMM_WIDTH).trailing_zeros() as usize;
        (&line[padding..], COMM_WIDTH - padding)
    } else {
        let name = skip_blanks(line);
        (name, marker.guess(name))
    };
    let rest = inlined!(|input| {
        let (after_columns, columns) = columns.run(input)?;
        let (rest, label) = label().run(after_columns)?;
        // A header that would fit in a name may be one: `a-1 [000] 1.0:`.
        let fits = |rest: &[u8]| name.len() - rest.len() <= COMM_BYTES;
        if fits(after_columns) && (fits(rest) || !label.bytes().ends_with(b":")) {
            return expected(A_HEADER, line);
        }
        Ok((rest, Columns { label, ..columns }))
    });
    let (input, (comm, columns)) = search(name, guess, marker, rest)?;
    Ok((input, Header { instance: Span::default(), comm, columns }))
}

/// `       sw: `, if trace-cmd printed an instance ahead of a name that is `comm_width` wide.
#[inline(always)]
fn instance(line: &[u8], comm_width: usize) -> (&[u8], Span<'_>) {
    match token().run(skip_blanks(line)) {
        Ok(([b' ', rest @ ..], Span { from, len: len @ 2.. }))
            if from[len - 1] == b':'
                && rest.get(comm_width) == Some(&b'-')
                && !rest[..comm_width].contains(&b'\n') =>
        {
            (rest, Span { from, len: len - 1 })
        }
        _ => (line, Span::default()),
    }
}

/// `(    235) ` or `(-------) `, if there is one.
#[inline(always)]
fn tgid<'a>() -> impl Rule<'a, Option<i32>> {
    inlined!(|input| {
        let [b'(', input @ ..] = input else { return Ok((input, None)) };
        let (input, tgid) = match skip_blanks(input) {
            dashes @ [b'-', ..] => {
                (&dashes[Word::first(dashes).is(b'-').trailing_ones() as usize..], None)
            }
            number => unsigned().map(Some).run(number)?,
        };
        let (input, _) = (literal(")"), blanks()).run(input)?;
        Ok((input, tgid))
    })
}

/// `320` or `319/320`, as the process id and the thread id. perf prints -1 for one that is gone.
#[inline(always)]
fn perf_ids<'a>() -> impl Rule<'a, (Option<i32>, Option<i32>)> {
    let id = || {
        inlined!(|input| match input {
            [b'-', b'1', rest @ ..] => Ok((rest, None)),
            _ => unsigned().run(input).map(|(rest, id)| (rest, Some(id))),
        })
    };
    inlined!(|input| match id().run(input)? {
        ([b'/', input @ ..], tgid) => id().run(input).map(|(rest, tid)| (rest, (tgid, tid))),
        (rest, tid) => Ok((rest, (None, tid))),
    })
}

/// `[002]`
#[inline(always)]
fn cpu<'a>() -> impl Rule<'a, u32> {
    between("[", unsigned(), "]")
}

/// What lies between the CPU and the time: ` d..2.    `, `-0x11     ` or only blanks.
#[inline(always)]
fn flags_column<'a>() -> impl Rule<'a, Option<Flags>> {
    inlined!(|input| {
        let (input, flags) = match input {
            [b' ', rest @ ..] if !matches!(rest, [b' ' | b'0'..=b'9', ..]) => flags().run(rest)?,
            [b'-', rest @ ..] => field("0x", hex).map(Flags::from_bits).run(rest)?,
            _ => (input, None),
        };
        match skip_blanks(input) {
            // Pasted traces may have other spacing.
            rest @ [b'.' | b'A'.., ..] if flags.is_none() => spaced_flags(rest),
            rest => Ok((rest, flags)),
        }
    })
}

#[cold]
fn spaced_flags(input: &[u8]) -> Parsed<'_, Option<Flags>> {
    (flags(), blanks()).map(|(flags, ())| flags).run(input)
}

/// `d..2.`
#[inline(always)]
pub(super) fn flags<'a>() -> impl Rule<'a, Option<Flags>> {
    inlined!(|input| match (input, token().run(input)?) {
        ([b'.' | b'A'..=b'z', ..], (rest, Span { len: len @ 3..=8, .. })) => {
            Ok((rest, Flags::new(window(input), len)))
        }
        _ => expected("flags", input),
    })
}

const A_TIME: &str = "a time that fits in 64 bits of nanoseconds";

/// `16.094314`, or the bare count of a clock with no unit.
#[inline(always)]
pub(super) fn time<'a>() -> impl Rule<'a, Timestamp> {
    const SCALES: [u64; 10] =
        [0, 100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1_000, 100, 10, 1];
    inlined!(|input| {
        let (rest, seconds) = unsigned::<u64>().run(input)?;
        let [b'.', rest @ ..] = rest else { return Ok((rest, Timestamp::Ticks(seconds))) };
        let (rest, (fraction, places)) = digits().run(rest)?;
        let nanos = || {
            let fraction = SCALES.get(places)? * fraction;
            seconds.checked_mul(NANOS_PER_SECOND)?.checked_add(fraction)
        };
        match nanos() {
            Some(nanos) => Ok((rest, Timestamp::Nanos(nanos))),
            None => expected(A_TIME, input),
        }
    })
}

/// `23.929687:`
#[inline(always)]
fn perf_time<'a>() -> impl Rule<'a, Timestamp> {
    inlined!(|input| match time().run(input)? {
        ([b':', rest @ ..], time @ Timestamp::Nanos(_)) => Ok((rest, time)),
        _ => expected("a time", input),
    })
}

/// Blanks, and the period of a sample if there is one. An event's name can start with a digit too.
#[inline(always)]
fn period<'a>() -> impl Rule<'a, Option<u64>> {
    inlined!(|input| {
        let input = skip_blanks(input);
        if let [b'0'..=b'9', ..] = input
            && let (rest @ [b' ' | b'\t', ..], period) = unsigned().run(input)?
        {
            return Ok((rest, Some(period)));
        }
        Ok((input, None))
    })
}

/// The word after the columns. `trace-cmd report --ts-diff` puts `(+88)` ahead of it.
#[inline(always)]
fn label<'a>() -> impl Rule<'a, Span<'a>> {
    inlined!(|input| {
        let input = match input {
            [b' ', rest @ ..] if matches!(rest, [b'a'..=b'z', ..]) => rest,
            [b'a'..=b'z', ..] => input,
            _ => match skip_blanks(input) {
                diff @ [b'(', b'+', ..] => skip_blanks(token().run(diff)?.0),
                rest => rest,
            },
        };
        token().run(input)
    })
}
