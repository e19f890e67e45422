//! A whole record: a header, then a body, each tried at the quick pace first.
//!
//! An event is large, so each part is stored into it as soon as it is parsed rather than returned.

use super::body::{self, may_be_a_switch};
use super::header::{self, Dialect, Header, dialect};
use super::memo::Memo;
use crate::parse::pace::Pace::{self, Quick, Thorough};
use crate::parse::{Parsed, expected};
use crate::sched::Event;

/// More than a quick header can take, with room to load a word after it.
const HEADER_WINDOW: usize = 320;

/// Parses one record, through its line feed, into `event`. Gives the length of the text after it.
///
/// Unless `ALL` is set, most events that are no switch are only checked, and the flag is false.
#[inline(always)]
pub(in crate::sched) fn record<const ALL: bool>(
    line: &[u8],
    dialect: Dialect,
    memo: &mut Memo,
    event: &mut Event,
) -> Option<(usize, bool)> {
    let quick = match (line.first_chunk(), dialect) {
        (Some(window), Dialect::Ftrace) => {
            known_header::<ALL>(|| Dialect::Ftrace, window, memo, event)
        }
        (Some(window), Dialect::Perf) => known_header::<ALL>(|| Dialect::Perf, window, memo, event),
        (Some(window), Dialect::Latency) => {
            known_header::<ALL>(|| Dialect::Latency, window, memo, event)
        }
        (Some(window), Dialect::Graph) => new_header(|| Dialect::Graph, window, memo, event),
        _ => None,
    };
    let input = match quick {
        Some(len) => &line[len..],
        None => thorough_header(line, dialect, event)?,
    };
    body::quick::<ALL>(input, dialect, event).or_else(|| {
        let (rest, is_built) = body::thorough::<ALL>(input, dialect, event).ok()?;
        Some((rest.len(), is_built))
    })
}

/// The length of the header. `dialect` is a closure so that each gets code of its own.
#[inline(always)]
fn known_header<const ALL: bool>(
    dialect: impl Fn() -> Dialect,
    window: &[u8; HEADER_WINDOW],
    memo: &mut Memo,
    event: &mut Event,
) -> Option<usize> {
    if let Some((input, mut header)) = memo.recall(dialect(), window)
        && let Ok((rest, (time, period))) = header::from_time(Quick, dialect(), input)
    {
        if ALL || may_be_a_switch(rest) {
            (header.columns.time, header.columns.period) = (time, period);
            store(Quick, header, event);
        }
        return Some(HEADER_WINDOW - rest.len());
    }
    new_header(dialect, window, memo, event)
}

#[inline(never)]
fn new_header(
    dialect: impl Fn() -> Dialect,
    window: &[u8; HEADER_WINDOW],
    memo: &mut Memo,
    event: &mut Event,
) -> Option<usize> {
    let (rest, header) = header::header(Quick, dialect(), window).ok()?;
    if dialect() != Dialect::Graph {
        memo.learn(dialect(), window, &header);
    }
    store(Quick, header, event);
    Some(HEADER_WINDOW - rest.len())
}

#[inline(never)]
fn thorough_header<'a>(line: &'a [u8], dialect: Dialect, event: &mut Event) -> Option<&'a [u8]> {
    let (rest, header) = header::thorough(dialect, line).ok()?;
    store(Thorough, header, event);
    Some(rest)
}

#[inline(always)]
fn store(pace: Pace, Header { instance, comm, columns, .. }: Header<'_>, event: &mut Event) {
    (event.time, event.cpu, event.flags) = (columns.time, columns.cpu, columns.flags);
    (event.tid, event.tgid, event.period) = (columns.tid, columns.tgid, columns.period);
    event.comm = pace.name(comm);
    if instance.len > 0 {
        event.instance = instance.name();
    }
}

/// A record in whichever dialect fits, at the thorough pace only, with the reason if there is none.
#[inline(never)]
pub(in crate::sched) fn any_record(input: &[u8], line: u64) -> Parsed<'_, (Dialect, Event)> {
    let mut event = Event::blank(line);
    let with_header = |dialect| Some((dialect, thorough_header(input, dialect, &mut event)?));
    let Some((dialect, input)) = dialect(input).and_then(with_header) else {
        return expected(header::A_HEADER, input);
    };
    let (rest, _) = body::thorough::<true>(input, dialect, &mut event)?;
    Ok((rest, (dialect, event)))
}
