//! A whole record: a header, then a body, each tried at the quick pace first.
//!
//! An event is large, so each part is stored into it as soon as it is parsed rather than returned.

use super::body::{self, Outcome};
use super::header::columns::{A_HEADER, Columns, Dialect, Header, Stamp, stamp};
use super::header::memo::Memo;
use super::header::{self, dialect};
use super::payload::label::may_be_a_switch;
use crate::parse::pace::{Pace, Quick, Thorough};
use crate::parse::{Mismatch, Parsed, expected};
use crate::sched::event::{Event, Wanted};

/// More than a quick header can take, with room to load a word after it.
const HEADER_WINDOW: usize = 320;

type Window = [u8; HEADER_WINDOW];

/// Why a line is no record in some dialect.
#[derive(Clone, Copy)]
pub(super) enum Refusal {
    Header,
    Body(Mismatch),
}

/// Parses one record in `dialect`, through its line feed, into `event`.
#[inline(always)]
pub(super) fn record<'a>(
    line: &'a [u8],
    dialect: Dialect,
    wanted: Wanted,
    memo: &mut Memo,
    event: &mut Event,
) -> Result<(&'a [u8], Outcome), Refusal> {
    // Each dialect is passed as a closure of a type of its own, and so gets code of its own.
    let header_len = match (line.first_chunk(), dialect) {
        (Some(it), Dialect::Ftrace) => known_header(|| Dialect::Ftrace, it, wanted, memo, event),
        (Some(it), Dialect::Perf) => known_header(|| Dialect::Perf, it, wanted, memo, event),
        (Some(it), Dialect::Latency) => known_header(|| Dialect::Latency, it, wanted, memo, event),
        (Some(it), Dialect::Graph) => new_header(|| Dialect::Graph, it, memo, event),
        (None, _) | (_, Dialect::SparsePerf) => None,
    };
    let input = match header_len {
        Some(len) => &line[len..],
        None => thorough_header(line, dialect, event).ok_or(Refusal::Header)?,
    };
    match body::quick(input, dialect, wanted, event) {
        Some(found) => Ok(found),
        None => body::thorough(input, dialect, wanted, event)
            .map_err(|it| Refusal::Body(Mismatch::of(it))),
    }
}

/// The length of the header, of which only the time is parsed if the memo has the rest.
#[inline(always)]
fn known_header(
    dialect: impl Fn() -> Dialect,
    window: &Window,
    wanted: Wanted,
    memo: &mut Memo,
    event: &mut Event,
) -> Option<usize> {
    if let Some((input, header)) = memo.recall(dialect(), window)
        && let Ok((rest, stamp)) = stamp(Quick, dialect(), input)
    {
        if wanted == Wanted::All || may_be_a_switch(rest) {
            store(Quick, header, stamp, wanted, event);
        }
        return Some(HEADER_WINDOW - rest.len());
    }
    new_header(dialect, window, memo, event)
}

#[inline(never)]
fn new_header(
    dialect: impl Fn() -> Dialect,
    window: &Window,
    memo: &mut Memo,
    event: &mut Event,
) -> Option<usize> {
    let (rest, header) = header::header(Quick, dialect(), window).ok()?;
    // function_graph's columns are so short that recalling them takes as long as parsing them.
    if dialect() != Dialect::Graph {
        memo.learn(dialect(), window, &header);
    }
    store(Quick, header, header.stamp, Wanted::Switches, event);
    Some(HEADER_WINDOW - rest.len())
}

#[inline(never)]
fn thorough_header<'a>(line: &'a [u8], dialect: Dialect, event: &mut Event) -> Option<&'a [u8]> {
    let (rest, header) = header::thorough(dialect, line).ok()?;
    store(Thorough, header, header.stamp, Wanted::Switches, event);
    Some(rest)
}

#[inline(always)]
fn store(pace: impl Pace, header: Header<'_>, stamp: Stamp, wanted: Wanted, event: &mut Event) {
    let Stamp { time, period } = stamp;
    let Columns { tid, tgid, cpu, flags } = header.columns;
    (event.time, event.cpu, event.flags) = (time, cpu, flags);
    (event.tid, event.tgid, event.period) = (tid, tgid, period);
    event.comm = pace.name(header.comm);
    // Where only switches may be wanted, an event that was passed over can have left its instance.
    if header.instance.len > 0 || (wanted == Wanted::Switches && !event.instance.is_empty()) {
        event.instance = header.instance.name();
    }
}

/// An event, and the dialect that it was printed in.
pub(super) struct Record {
    pub(super) dialect: Dialect,
    pub(super) event: Event,
}

/// A record in whichever dialect fits, at the thorough pace only, with the reason if there is none.
pub(super) fn any_record(input: &[u8], line: u64) -> Parsed<'_, Record> {
    record_in(dialect(input), input, line)
}

/// As [`any_record`], for a line whose dialect has been looked for.
#[inline(never)]
pub(super) fn record_in(dialect: Option<Dialect>, input: &[u8], line: u64) -> Parsed<'_, Record> {
    let mut event = Event::blank(line);
    let with_header = |dialect| Some((dialect, thorough_header(input, dialect, &mut event)?));
    let Some((dialect, input)) = dialect.and_then(with_header) else {
        return expected(A_HEADER, input);
    };
    let (rest, _) = body::thorough(input, dialect, Wanted::All, &mut event)?;
    Ok((rest, Record { dialect, event }))
}
