//! The record type that every CLOG version shares.

use super::body::{Cargo, Coll, Comm, ConstDef, EventDef, Msg, SrcLoc, StateDef};
use super::raw::RecRaw;

/// One record of a CLOG-1 or CLOG-2 file.
///
/// It displays as one line for a person, with control characters escaped:
/// `time=0.250000000 icomm=0 rank=1 thread=0 send to rank 3, tag 42, 640 bytes`.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Record {
    /// Where the record starts in the file.
    pub offset: u64,
    /// Seconds from about the start of logging, corrected for clock offset. It can be negative.
    pub time: f64,
    /// The communicator that `rank` counts in. 0 is the world, and before CLOG 2.30 the only one.
    pub icomm: i32,
    /// The process's rank in `icomm`. See [`ClogReader::world_rank`](super::ClogReader::world_rank).
    pub rank: i32,
    /// The thread, from 0 in each process.
    pub thread: i32,
    /// The body.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub kind: RecordKind,
}

const _: () = assert!(size_of::<Record>() <= 80);

/// The body of a [`Record`]. An *etype* is an event number.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(tag = "type", rename_all = "lowercase")
)]
#[non_exhaustive]
pub enum RecordKind {
    /// Any event of CLOG-1.
    Raw(RecRaw),
    /// A communicator is made or freed.
    Comm(Box<Comm>),
    /// The definition of a state.
    StateDef(Box<StateDef>),
    /// The definition of a solo event.
    EventDef(Box<EventDef>),
    /// A constant of the MPI library.
    ConstDef(Box<ConstDef>),
    /// A line of the logging library.
    SrcLoc(Box<SrcLoc>),
    // The variants that own nothing come last, so that one comparison skips their drop.
    /// An event of CLOG-2 with no data.
    Bare {
        /// The event number.
        etype: i32,
    },
    /// An event of CLOG-2 with data.
    Cargo(Cargo),
    /// One end of a message.
    Msg(Msg),
    /// A collective operation.
    Coll(Coll),
    /// A correction of the rank's clock. The times of records already include it.
    TimeShift {
        /// The seconds that would undo the correction.
        shift: f64,
    },
}

/// The variants of [`RecordKind`] without their data, for [`ClogReader::only`](super::ClogReader::only).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum RecordType {
    /// [`RecordKind::Raw`]
    Raw,
    /// [`RecordKind::Bare`]
    Bare,
    /// [`RecordKind::Cargo`]
    Cargo,
    /// [`RecordKind::Msg`]
    Msg,
    /// [`RecordKind::Coll`]
    Coll,
    /// [`RecordKind::Comm`]
    Comm,
    /// [`RecordKind::StateDef`]
    StateDef,
    /// [`RecordKind::EventDef`]
    EventDef,
    /// [`RecordKind::ConstDef`]
    ConstDef,
    /// [`RecordKind::SrcLoc`]
    SrcLoc,
    /// [`RecordKind::TimeShift`]
    TimeShift,
}

impl RecordKind {
    /// Which variant this is.
    #[inline]
    pub fn record_type(&self) -> RecordType {
        match self {
            Self::Raw(_) => RecordType::Raw,
            Self::Bare { .. } => RecordType::Bare,
            Self::Cargo(_) => RecordType::Cargo,
            Self::Msg(_) => RecordType::Msg,
            Self::Coll(_) => RecordType::Coll,
            Self::Comm(_) => RecordType::Comm,
            Self::StateDef(_) => RecordType::StateDef,
            Self::EventDef(_) => RecordType::EventDef,
            Self::ConstDef(_) => RecordType::ConstDef,
            Self::SrcLoc(_) => RecordType::SrcLoc,
            Self::TimeShift { .. } => RecordType::TimeShift,
        }
    }
}

impl RecordType {
    /// MPE's name for the type: `statedef`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Raw => "raw",
            Self::Bare => "bare",
            Self::Cargo => "cargo",
            Self::Msg => "msg",
            Self::Coll => "coll",
            Self::Comm => "comm",
            Self::StateDef => "statedef",
            Self::EventDef => "eventdef",
            Self::ConstDef => "constdef",
            Self::SrcLoc => "srcloc",
            Self::TimeShift => "timeshift",
        }
    }
}
