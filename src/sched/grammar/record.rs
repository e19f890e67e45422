//! A whole record: a header, then a body, each tried at the quick pace first.
//!
//! An event is large, so each part is stored into it as soon as it is parsed rather than returned.

use super::body::{body, may_be_a_switch};
use super::header::{self, Dialect, Header, dialect};
use crate::parse::pace::Pace;
use crate::parse::{Parsed, expected};
use crate::sched::Event;

/// More than a quick header can take, with room to load a word after it.
const HEADER_WINDOW: usize = 256;

/// Parses one record, through its line feed, into `event`.
///
/// Unless `ALL` is set, most events that are no switch are only checked, and the result is false.
#[inline(always)]
pub(in crate::sched) fn record<'a, const ALL: bool>(
    line: &'a [u8],
    dialect: Dialect,
    event: &mut Event,
) -> Parsed<'a, bool> {
    let quick = line.first_chunk().and_then(|window| match dialect {
        Dialect::Ftrace => quick_header::<ALL>(window, event, |it| {
            header::header(Pace::Quick, Dialect::Ftrace, it)
        }),
        Dialect::Perf => {
            quick_header::<ALL>(window, event, |it| header::header(Pace::Quick, Dialect::Perf, it))
        }
        Dialect::Latency => quick_header::<ALL>(window, event, |it| {
            header::header(Pace::Quick, Dialect::Latency, it)
        }),
        Dialect::Graph | Dialect::SparsePerf => None,
    });
    let input = match quick {
        Some(len) => &line[len..],
        None => thorough_header(line, dialect, event)?.0,
    };
    body::<ALL>(input, dialect, event)
}

/// The length of the header. Each dialect gets a function of its own.
#[inline(never)]
fn quick_header<const ALL: bool>(
    window: &[u8; HEADER_WINDOW],
    event: &mut Event,
    header: impl Fn(&[u8]) -> Parsed<'_, Header<'_>>,
) -> Option<usize> {
    let (rest, header) = header(window).ok()?;
    if ALL || may_be_a_switch(rest) {
        store(header, event);
    }
    Some(HEADER_WINDOW - rest.len())
}

#[inline(never)]
fn thorough_header<'a>(line: &'a [u8], dialect: Dialect, event: &mut Event) -> Parsed<'a, ()> {
    let (rest, header) = header::thorough(dialect, line)?;
    store(header, event);
    Ok((rest, ()))
}

#[inline(always)]
fn store(Header { instance, comm, columns }: Header<'_>, event: &mut Event) {
    (event.time, event.cpu, event.flags) = (columns.time, columns.cpu, columns.flags);
    (event.tid, event.tgid, event.period) = (columns.tid, columns.tgid, columns.period);
    event.comm = comm.name();
    if instance.len > 0 {
        event.instance = instance.name();
    }
}

/// [`record`] in whichever dialect fits, for the paths that are not worth inlining.
#[inline(never)]
pub(in crate::sched) fn any_record(input: &[u8], line: u64) -> Parsed<'_, (Dialect, Event)> {
    let Some(dialect) = dialect(input) else { return expected(header::A_HEADER, input) };
    let mut event = Event::blank(line);
    let (rest, _) = record::<true>(input, dialect, &mut event)?;
    Ok((rest, (dialect, event)))
}
