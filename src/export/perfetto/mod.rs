//! Perfetto's protobuf format, which <https://ui.perfetto.dev> opens.
//!
//! A scheduler trace becomes native CPU tracks and thread states. An MPI trace becomes a track for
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
mod mpi;
mod proto;
mod sched;
mod signature;
mod threads;
mod tracks;

use std::io::{Read, Write};

use prost::Message;

use crate::AnyReader;
use crate::error::{Error, ErrorKind, Result};
use crate::sched::Event;

pub use signature::is_export;

const NO_SWITCHES: &str = "there is nothing to export: this trace has no `sched_switch` event";
const NO_ITEMS: &str = "there is nothing to export: this log has no state, event or message";

/// What an export wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Exported {
    /// Context switches.
    pub switches: u64,
    /// MPI states, as slices.
    pub states: u64,
    /// Instants: solo events, unmatched halves, and the two ends of each message.
    pub instants: u64,
    /// Messages, as flow arrows.
    pub flows: u64,
    /// The whole seconds added to every time, because Perfetto drops negative ones.
    pub time_shift: f64,
}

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
        AnyReader::Sched(reader) => write_events(reader.into_events(), out, on_error),
        reader => Sink::with(out, on_error, |sink| {
            mpi::write(reader, sink)?;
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
    Sink::with(out, on_error, |sink| {
        sched::write(events.into_iter(), sink)?;
        match sink.exported.switches {
            0 => Err(ErrorKind::Unsuitable(NO_SWITCHES).into()),
            _ => Ok(()),
        }
    })
}

/// Where packets and errors go.
struct Sink<'a> {
    buffer: Vec<u8>,
    out: &'a mut dyn Write,
    on_error: &'a mut dyn FnMut(Error),
    exported: Exported,
}

impl Sink<'_> {
    const BUFFER_BYTES: usize = 64 << 10;

    fn with(
        mut out: impl Write,
        mut on_error: impl FnMut(Error),
        fill: impl FnOnce(&mut Sink<'_>) -> Result<()>,
    ) -> Result<Exported> {
        let mut sink = Sink {
            buffer: signature::first_packet(),
            out: &mut out,
            on_error: &mut on_error,
            exported: Exported::default(),
        };
        fill(&mut sink)?;
        sink.out.write_all(&sink.buffer)?;
        sink.out.flush()?;
        Ok(sink.exported)
    }

    /// A trace is a run of packets, each as field 1.
    #[inline]
    fn send(&mut self, packet: &impl Message) -> Result<()> {
        proto::append(proto::TRACE_PACKET, packet, &mut self.buffer);
        if self.buffer.len() >= Self::BUFFER_BYTES {
            self.out.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    /// Passes on the error of a record, or gives back one that spoils the whole export.
    fn report(&mut self, error: Error) -> Result<()> {
        match error.kind() {
            ErrorKind::Unsuitable(_) | ErrorKind::UnknownFormat(_) | ErrorKind::WrongReader(_) => {
                Err(error)
            }
            // A limit with no place in the input belongs to an analysis, which stops there.
            ErrorKind::Limit { .. } if error.position().is_none() => Err(error),
            _ => {
                (self.on_error)(error);
                Ok(())
            }
        }
    }
}

/// Sets a protobuf string, which must be UTF-8, with no allocation as a rule.
#[inline]
fn set_text(field: &mut String, text: &[u8]) {
    field.clear();
    match str::from_utf8(text) {
        Ok(text) => field.push_str(text),
        Err(_) => field.push_str(&String::from_utf8_lossy(text)),
    }
}
