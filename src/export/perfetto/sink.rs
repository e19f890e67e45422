//! Where an export goes, and the count of what it has written.

use std::io::Write;

use prost::Message;

use super::fields::packet;
use super::left_out::LeftOut;
use super::wire::Wire;
use super::{proto, signature};
use crate::error::{Error, ErrorKind, Result};

/// What an export wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Exported {
    /// Context switches.
    pub switches: u64,
    /// Events that have a [`Detail`](crate::sched::Detail): markers, interrupts, idle states and
    /// frequencies.
    pub details: u64,
    /// The counter markers among those whose value was rounded, since Perfetto takes only integers.
    pub rounded_counters: u64,
    /// `sched_blocked_reason` events.
    pub blocked_reasons: u64,
    /// The scheduler events that the export does not hold.
    pub left_out: LeftOut,
    /// MPI states, as slices.
    pub states: u64,
    /// Instants: solo events, unmatched halves, and the two ends of each message.
    pub instants: u64,
    /// Messages, as flow arrows.
    pub flows: u64,
    /// The whole seconds added to every time, because Perfetto drops negative ones.
    pub time_shift: f64,
}

/// Where packets and errors go.
pub(super) struct Sink<'a> {
    buffer: Vec<u8>,
    out: &'a mut dyn Write,
    on_error: &'a mut dyn FnMut(Error),
    pub(super) exported: Exported,
}

impl Sink<'_> {
    const BUFFER_BYTES: usize = 64 << 10;

    pub(super) fn with(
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
    pub(super) fn send(&mut self, packet: &impl Message) -> Result<()> {
        proto::append(proto::TRACE_PACKET, packet, &mut self.buffer);
        self.write_if_full()
    }

    /// Sends a packet whose fields `fill` writes, but for the sequence.
    #[inline(always)]
    pub(super) fn packet(&mut self, fill: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        self.buffer.nested(
            proto::TRACE_PACKET.into(),
            #[inline(always)]
            |it| {
                fill(it);
                it.unsigned(packet::SEQUENCE_ID, proto::SEQUENCE);
            },
        );
        self.write_if_full()
    }

    /// Empties Perfetto's tables of interned names. It takes no name before this.
    pub(super) fn start_interning(&mut self) -> Result<()> {
        self.send(&proto::Setup {
            sequence_flags: Some(proto::INCREMENTAL_STATE_CLEARED),
            trusted_packet_sequence_id: proto::SEQUENCE,
            ..Default::default()
        })
    }

    #[inline]
    fn write_if_full(&mut self) -> Result<()> {
        if self.buffer.len() >= Self::BUFFER_BYTES {
            self.out.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    /// Passes on the error of a record, or gives back one that spoils the whole export.
    pub(super) fn report(&mut self, error: Error) -> Result<()> {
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
