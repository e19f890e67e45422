//! Perfetto's protobuf format, which <https://ui.perfetto.dev> opens.
//!
//! A scheduler trace becomes native CPU tracks and thread states, with its markers, interrupts,
//! idle states and frequencies. An MPI trace becomes a track for
//! each rank and thread, with slices, arguments, and an arrow for each message.
//!
//! ```
//! let reader = tracenom::AnyReader::open("tests/data/clog/comms.clog2")?;
//! let mut trace = vec![];
//! let exported = tracenom::export::perfetto::write(reader, &mut trace, |error| eprintln!("{error}"))?;
//! assert!(exported.flows > 0 && !trace.is_empty());
//! # Ok::<(), tracenom::Error>(())
//! ```

mod bundles;
mod details;
mod fields;
mod left_out;
mod mpi;
mod notes;
mod proto;
mod sched;
mod signature;
mod sink;
mod states;
mod symbols;
mod threads;
mod tracks;
mod wire;

use std::io::{Read, Write};

use self::sched::ReadEvent;
use self::sink::Sink;
use crate::AnyReader;
use crate::analysis::mpi::log::LogReader;
use crate::error::{Error, ErrorKind, Result};
use crate::sched::Event;

pub use left_out::{LeftOut, NameCount};
pub use signature::is_export;
pub use sink::Exported;

const NO_EVENTS: &str = "there is nothing to export: this trace has no `sched_switch` event, marker, \
    interrupt, idle state or frequency";
const NO_ITEMS: &str = "there is nothing to export: this log has no state, event or message";

/// Exports a trace of any format, as a stream. `out` needs no `BufWriter`.
///
/// A damaged record goes to `on_error`, and the export goes on. So does a `WouldBlock` from a live
/// scheduler trace, which loses nothing: the source is read again when `on_error` returns, so that
/// is the place to wait. To write to a path without harm to the file that is there, use a
/// [`Destination`](super::Destination).
///
/// # Errors
///
/// If `out` fails, the trace has nothing to show, Perfetto would refuse it, or it cannot be analysed
/// to its end: see [`intervals`](crate::analysis::sched::intervals) and
/// [`MpiTrace`](crate::analysis::mpi::MpiTrace). What `out` has received is then of no use.
pub fn write<R: Read>(
    reader: AnyReader<R>,
    out: impl Write,
    on_error: impl FnMut(Error),
) -> Result<Exported> {
    match reader {
        AnyReader::Sched(mut reader) => write_sched(&mut |it| reader.read_event(it), out, on_error),
        reader => Sink::with(out, on_error, |sink| {
            mpi::write(&mut LogReader::new(reader)?.log(), sink)?;
            match sink.exported {
                Exported { states: 0, instants: 0, .. } => {
                    Err(ErrorKind::Unsuitable(NO_ITEMS).into())
                }
                _ => Ok(()),
            }
        }),
    }
}

/// As [`write()`], for scheduler events that the caller has chosen.
///
/// # Errors
///
/// As [`write()`].
pub fn write_events(
    events: impl IntoIterator<Item = Result<Event>>,
    out: impl Write,
    on_error: impl FnMut(Error),
) -> Result<Exported> {
    let mut events = events.into_iter();
    let mut read =
        |event: &mut Event| Ok(events.next().transpose()?.map(|it| *event = it).is_some());
    write_sched(&mut read, out, on_error)
}

fn write_sched(
    read: &mut ReadEvent<'_>,
    out: impl Write,
    on_error: impl FnMut(Error),
) -> Result<Exported> {
    Sink::with(out, on_error, |sink| {
        sched::write(read, sink)?;
        match sink.exported {
            Exported { switches: 0, details: 0, .. } => {
                Err(ErrorKind::Unsuitable(NO_EVENTS).into())
            }
            _ => Ok(()),
        }
    })
}
