//! The grammar of scheduler text. A record is a header in some dialect, then a payload in some
//! form, and the two vary independently.
//!
//! Every function takes text that may run on past its line, and none looks past the line feed.

mod body;
mod comm;
mod frame;
mod graph;
mod header;
mod notice;
mod other;
mod payload;
mod switch;
mod value;

pub(super) use self::comm::COMM_BYTES;
pub(super) use self::frame::{FrameStyle, frame};
pub(super) use self::header::{Dialect, any_header, header};
pub(super) use self::notice::{is_non_event, lost, resembles_a_record};
pub(super) use self::switch::labelled_switch;
pub(super) use self::value::state;
use super::{Event, Stack};
use crate::parse::Parsed;

/// One record, through its line feed, in the given dialect.
///
/// Unless `ALL` is set, an event that is no switch is only checked, and comes out as `None`.
#[inline(always)]
pub(super) fn record<const ALL: bool>(
    input: &[u8],
    dialect: Dialect,
    line: u64,
) -> Parsed<'_, Option<Event>> {
    let (input, header) = header(input, dialect)?;
    let (input, (kind, extra)) = body::body::<ALL>(input, &header, dialect)?;
    let Some(kind) = kind else { return Ok((input, None)) };
    let columns = header.columns;
    let event = Event {
        line,
        time: columns.time,
        cpu: columns.cpu,
        comm: header.comm.name(),
        tid: columns.tid,
        tgid: columns.tgid,
        flags: columns.flags,
        period: columns.period,
        instance: header::unless_empty(header.instance),
        kind,
        extra: header::unless_empty(extra),
        stack: Stack::default(),
    };
    Ok((input, Some(event)))
}

/// [`record`] in whichever dialect fits, for the paths that are not worth inlining.
#[inline(never)]
pub(super) fn any_record(input: &[u8], line: u64) -> Parsed<'_, (Dialect, Event)> {
    let (_, (dialect, _)) = any_header(input)?;
    match record::<true>(input, dialect, line)? {
        (rest, Some(event)) => Ok((rest, (dialect, event))),
        (_, None) => crate::parse::expected("an event", input),
    }
}
