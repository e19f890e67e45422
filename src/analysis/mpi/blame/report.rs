//! Who held up whom. Times are seconds.

use std::fmt;

use crate::analysis::mpi::item::Lane;
use crate::analysis::mpi::legend::KindId;
use crate::clog::WorldRank;

/// What a [`Blame`](super::Blame) found. Times are seconds, within the trace's window.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct BlameReport {
    /// How many calls that can wait were examined. It is 0 if the log has no MPI states.
    pub calls: u64,
    /// The waiting that each rank caused, the most first.
    pub causes: Vec<Cause>,
    /// The same by waiting rank and kind of wait, the most first.
    pub charges: Vec<Charge>,
    /// The longest single waits, the longest first.
    pub worst: Vec<Delay>,
    /// The calls for which the log cannot tell, by reason, the most time first.
    pub uncharged: Vec<Uncharged>,
    /// The most by which a message arrives before it is sent. The clocks differ by at least this
    /// much, and any wait may be wrong by as much as they differ.
    pub clock_error: f64,
}

/// The waiting that one rank caused.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Cause {
    /// The rank that was late. It may itself have been waiting for another.
    pub rank: WorldRank,
    /// The time that others waited for it, summed over them.
    pub time: f64,
    /// The part of `time` that is [inferred](Delay::is_inferred).
    pub inferred: f64,
}

/// The waits of one kind that one rank caused another.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Charge {
    /// The rank that was late.
    pub cause: WorldRank,
    /// The rank that waited.
    pub waiter: WorldRank,
    /// What it was late for.
    pub kind: DelayKind,
    /// How many waits there were.
    pub count: u64,
    /// Their sum.
    pub time: f64,
    /// The part of `time` that is [inferred](Delay::is_inferred).
    pub inferred: f64,
}

/// One wait of one thread for another rank.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Delay {
    /// The rank that was late.
    pub cause: WorldRank,
    /// The thread that waited.
    pub waiter: Lane,
    /// What the cause was late for.
    pub kind: DelayKind,
    /// The call that waited. The [`Legend`](crate::analysis::mpi::Legend) has its name.
    pub call: KindId,
    /// When the wait began.
    pub start: f64,
    /// How long it was.
    pub time: f64,
    /// Whether the timing stands in for something that the log does not state: a communicator, a
    /// root, the message that a probe found, or a small difference between two clocks.
    pub is_inferred: bool,
}

/// What a rank was late for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum DelayKind {
    /// It had not yet sent a message that a call was waiting for.
    LateSender,
    /// It had not yet posted the receive for a blocking send.
    LateReceiver,
    /// It was the last to arrive in a collective call.
    Collective,
}

/// The calls whose waiting, or some of it, is charged to no rank for one reason.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Uncharged {
    /// Why the log cannot tell.
    pub reason: Doubt,
    /// How many calls there were.
    pub calls: u64,
    /// The time in them that is not charged. It is the most that they can have waited.
    pub time: f64,
}

/// Why a log cannot tell whom a call waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Doubt {
    /// No message with both its ends lies in the call, as in a wait for a send.
    NoMessage,
    /// The receive for a send was not a blocking call, so the time of its posting is not known.
    UnknownPosting,
    /// A message arrives before it is sent, or a rank leaves a collective before one that it needs arrives.
    Clocks,
    /// The log does not show which ranks took part in a collective.
    UnknownCommunicator,
    /// The log does not show the root of a collective, or which ranks each needed.
    UnknownRoot,
    /// A call lacks its start or its end, or a member of a collective has no state for it.
    MissingState,
    /// The call encloses other calls that can wait, which are charged in its place.
    Nested,
    /// The log ends before the other ranks' part in the call.
    Cut,
    /// Records are lost or unread, so messages and collectives may be paired wrongly.
    Damaged,
    /// The file is one rank's own.
    OneRank,
    /// The other ranks' part is too far away in the log for the analysis to hold both.
    Limit,
}

impl fmt::Display for DelayKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::LateSender => "late sender",
            Self::LateReceiver => "late receiver",
            Self::Collective => "collective",
        })
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NoMessage => "no paired message lies in the call",
            Self::UnknownPosting => "the log does not show when the receive was posted",
            Self::Clocks => "the ranks' clocks disagree",
            Self::UnknownCommunicator => "the log does not show the communicator",
            Self::UnknownRoot => "the log does not show the root, or who needed whom",
            Self::MissingState => "a state is missing",
            Self::Nested => "the calls within the call are charged instead",
            Self::Cut => "the log ends early",
            Self::Damaged => "some of the log is lost or unread",
            Self::OneRank => "the other ranks are not in this file",
            Self::Limit => "the analysis reached a limit",
        })
    }
}
