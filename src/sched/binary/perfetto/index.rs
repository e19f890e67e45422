//! Where each bundle lies, when it starts, and all that explains its events.

use std::collections::VecDeque;

use super::catalogue::Catalogue;
use super::inflated::Inflated;
use super::machine::Machine;
use super::symbols::{Epoch, Symbols};
use crate::error::Error;
use crate::name::Name;
use crate::sched::event::{Lost, Recording};

/// One bundle that has events.
pub(super) struct Entry {
    /// The time of its first event.
    pub(super) start: u64,
    pub(super) place: Place,
    /// Its index in [`Index::streams`].
    pub(super) stream: u32,
    /// Its turn among bundles with events at the same time: by CPU, sequence and place in the file.
    pub(super) rank: u32,
    pub(super) epoch: Epoch,
    pub(super) before: Before,
}

/// Where the bytes of a bundle are.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// The offset of its packet in the file.
    pub(super) packet: u64,
    /// Its own offset, in the file or else among the inflated bundles.
    pub(super) offset: u64,
    pub(super) len: u32,
    pub(super) is_inflated: bool,
}

/// What is known of the time between a bundle and the one before it in its stream.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Before {
    Nothing,
    /// Nothing is missing if the stream's last event was at this time.
    End(u64),
    /// Packets are missing, which may have held events of this CPU.
    Drop,
    /// The kernel lost events. The number is 0 if this is not the notice that counts them.
    Overrun(u64),
}

/// The bundles of one sequence for one CPU.
pub(super) struct Stream {
    pub(super) cpu: u32,
    pub(super) sequence: u32,
    pub(super) instance: Name,
    /// The notice that follows its last event.
    pub(super) last_notice: Option<Lost>,
    /// Whether a bundle with no events has told of an overrun since the last one with some.
    pub(super) has_overrun: bool,
    /// How many drops there had been at its last bundle.
    pub(super) drops: u64,
    pub(super) has_events: bool,
}

pub(super) struct Index {
    /// In order of their starts.
    pub(super) entries: Vec<Entry>,
    pub(super) streams: Vec<Stream>,
    pub(super) inflated: Inflated,
    pub(super) machine: Machine,
    pub(super) symbols: Symbols,
    pub(super) catalogue: Catalogue,
    pub(super) recording: Recording,
    /// The notices that come before all events, since the trace does not tell where they belong.
    pub(super) first_notices: VecDeque<Unplaced>,
    /// The errors that come before the events.
    pub(super) warnings: VecDeque<Error>,
    /// The error that comes after them.
    pub(super) flaw: Option<Error>,
}

pub(super) struct Unplaced {
    pub(super) cpu: Option<u32>,
    pub(super) lost: Lost,
}
