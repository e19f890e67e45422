//! The items of an MPI trace. Times are seconds.

use std::fmt;

use super::legend::KindId;
use crate::analysis::table;
use crate::clog::WorldRank;
use crate::name::Name;

/// Something that happened in an MPI job.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(tag = "item", rename_all = "snake_case")
)]
#[non_exhaustive]
// A tag in a word of its own keeps the rest aligned, so that moving an item does not stall.
#[repr(u64)]
pub enum Item {
    /// A call, or a stretch that the program marked.
    State(State),
    /// A message with both its ends.
    Message(Message),
    /// An event that stands alone.
    Solo(Solo),
    /// Half of a state or a message, whose other half is not in the log.
    Unmatched(Unmatched),
    /// A record that only shows that a lane was running.
    Bookkeeping(Bookkeeping),
}

/// A thread of a process. It displays as its rank, with `.thread` after it and `world:` before it unless
/// they are 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Lane {
    /// The process.
    pub process: WorldRank,
    /// The thread.
    pub thread: i32,
}

impl Lane {
    /// The lane and one more number, as a key.
    #[inline]
    pub(crate) fn key(self, more: i32) -> u128 {
        table::key([self.process.world, self.process.rank, self.thread, more])
    }

    /// A thread in a log that has one world.
    #[inline]
    pub(super) fn new(rank: i32, thread: i32) -> Self {
        Self { process: WorldRank { world: 0, rank }, thread }
    }
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.thread {
            0 => self.process.fmt(f),
            thread => f.pad(&format!("{}.{thread}", self.process)),
        }
    }
}

/// A state of one lane. States come in the order in which they end on their lane.
///
/// In SLOG-1, each [piece](super::Kind::piece) of an interrupted call is a state. The inclusive and
/// exclusive time of a piece take in the interruption before it, so that those of a call add up.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct State {
    /// What it is. The [`Legend`](super::Legend) has its name.
    pub kind: KindId,
    /// Where it happened.
    pub lane: Lane,
    /// From CLOG 2.30, the communicator that it was logged on.
    pub icomm: Option<i32>,
    /// When it began.
    pub start: f64,
    /// When it ended.
    pub end: f64,
    /// Its length, less what states of the same kind within it have already counted.
    pub inclusive: f64,
    /// The time for which it was the innermost open state.
    pub exclusive: f64,
    /// Packed values, for [`Kind::arguments`](super::Kind::arguments). In CLOG they are the end's
    /// cargo if it has any, or else the start's. They are serialised as numbers, one for each byte.
    #[cfg_attr(feature = "serde", serde(serialize_with = "each_byte"))]
    pub data: Name<32>,
}

/// A message. Clocks are only roughly in step, so it can be received before it is sent.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Message {
    /// The sender.
    pub from: Lane,
    /// The receiver.
    pub to: Lane,
    /// When it was sent.
    pub sent: f64,
    /// When it was received.
    pub received: f64,
    /// The MPI tag, if the log has it.
    pub tag: Option<i32>,
    /// The sender's count of bytes, if the log has it whole.
    pub size: Option<i32>,
}

/// An event that stands alone, or one that no definition explains.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Solo {
    /// What it is. The [`Legend`](super::Legend) has its name.
    pub kind: KindId,
    /// Where it happened.
    pub lane: Lane,
    /// When it happened.
    pub time: f64,
    /// Packed values, for [`Kind::arguments`](super::Kind::arguments). They are serialised as
    /// numbers, one for each byte.
    #[cfg_attr(feature = "serde", serde(serialize_with = "each_byte"))]
    pub data: Name<32>,
}

/// A `Name` is serialised as lossy text, which would destroy packed values.
#[cfg(feature = "serde")]
fn each_byte<S: serde::Serializer>(data: &Name<32>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(data.as_bytes())
}

/// A CLOG record that is no event, such as the one that MPE writes as it starts on a rank.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Bookkeeping {
    /// Where it was written.
    pub lane: Lane,
    /// When it was written.
    pub time: f64,
}

/// Half of a state or a message. Those whose other half may still follow come last in the stream.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Unmatched {
    /// Which half.
    pub what: UnmatchedKind,
    /// Where it happened.
    pub lane: Lane,
    /// When it happened.
    pub time: f64,
    /// For a send or a receive, its count of bytes, if the log has it whole.
    pub size: Option<i32>,
    /// For a start, the time for which the state was the innermost, up to the last start or end on
    /// its lane. Otherwise 0.
    pub exclusive: f64,
    /// For the start of the state that is the innermost on its lane when the log ends, the time of
    /// the last start or end on that lane.
    pub innermost_since: Option<f64>,
}

impl Unmatched {
    pub(super) fn new(what: UnmatchedKind, lane: Lane, time: f64) -> Self {
        Self { what, lane, time, size: None, exclusive: 0.0, innermost_since: None }
    }
}

/// Which half is [`Unmatched`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum UnmatchedKind {
    /// A state that never ends.
    Start(KindId),
    /// A state that never began.
    End(KindId),
    /// A message whose receive is not in the log, or cannot be told from others.
    Send {
        /// The receiver, if the log shows who that is.
        peer: Option<WorldRank>,
        /// The MPI tag.
        tag: Option<i32>,
    },
    /// A message whose send is not in the log, or cannot be told from others.
    Receive {
        /// The sender, if the log shows who that is.
        peer: Option<WorldRank>,
        /// The MPI tag.
        tag: Option<i32>,
    },
}
