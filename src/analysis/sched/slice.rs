//! The time between two markers of a thread, and where it went.

use std::fmt;
use std::sync::Arc;

use super::interval::{Doubt, Interval, Thread, Waker};
use super::thread_state::StateTimes;
use super::worst::Wait;
use crate::name::Name;
use crate::sched::Timestamp;

/// A stretch of one thread's life, from a `B` marker to its `E`. Times are nanoseconds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Slice {
    /// The thread that wrote the markers.
    pub thread: Arc<Thread>,
    /// The name, cut to 1,024 bytes.
    pub name: Name<32>,
    /// When it began.
    pub start: u64,
    /// When it ended or, if it is not closed, how far it could be followed.
    pub end: u64,
    /// The line of the marker that began it.
    pub line: u64,
    /// How many slices it is known to be inside.
    pub depth: u32,
    /// Its time by state, with that of the slices inside it. The parts add up to its duration.
    pub times: StateTimes,
    /// Its longest wait or block that the trace proves. Slices that nest may share one.
    pub worst: Option<Arc<Delay>>,
    /// Whether it was paired with an `E`.
    pub is_closed: bool,
    /// Why it is not complete: why it is not closed, or else why some of its time is unknown.
    pub doubt: Option<Doubt>,
}

impl Slice {
    /// The length in nanoseconds. It is a lower bound unless the slice is closed.
    #[inline]
    pub fn duration(&self) -> u64 {
        self.end - self.start
    }

    /// Whether it is closed, and the trace proves what its thread did throughout.
    #[inline]
    pub fn is_complete(&self) -> bool {
        self.doubt.is_none()
    }
}

/// A time within a [`Slice`] in which its thread did not run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum Delay {
    /// It waited for a CPU, which others held.
    Wait(Wait),
    /// It was blocked.
    Block {
        /// The block, which has the state, the stack and the blocked function.
        interval: Interval,
        /// Who ended it, if the trace has the wake-up.
        waker: Option<Waker>,
    },
}

impl Delay {
    /// The wait or the block.
    pub fn interval(&self) -> &Interval {
        match self {
            Self::Wait(Wait { interval, .. }) | Self::Block { interval, .. } => interval,
        }
    }

    /// About how much memory it takes.
    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Wait(wait) => wait.interval.bytes() + size_of_val(&*wait.holders),
            Self::Block { interval, .. } => interval.bytes(),
        }
    }
}

/// The markers that have no other half, from [`Slices::unpaired`](super::Slices::unpaired).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Unpaired {
    /// The `B` markers. Each gave a slice that is not closed.
    pub begins: u64,
    /// The `E` markers, whose slices began before the recording or before a loss.
    pub ends: u64,
}

impl fmt::Display for Slice {
    /// Writes one line: `1.000000000 app[7] draw for 5000 ns, running 4000, waiting 1000`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (start, name) = (Timestamp::Nanos(self.start), self.name.escaped());
        let bound = if self.is_closed { "" } else { "at least " };
        write!(f, "{start} {} {name} for {bound}{} ns", self.thread, self.duration())?;
        for (state, nanos) in self.times.iter().filter(|&(_, nanos)| nanos > 0) {
            write!(f, ", {state} {nanos}")?;
        }
        self.doubt.map_or(Ok(()), |doubt| write!(f, ", not complete: {doubt}"))
    }
}

impl fmt::Display for Delay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wait(wait) => wait.fmt(f),
            Self::Block { interval, waker: Some(waker) } => {
                write!(f, "{interval}; woken by {waker}")
            }
            Self::Block { interval, waker: None } => interval.fmt(f),
        }
    }
}

impl fmt::Display for Unpaired {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "unpaired markers: {} with no end, {} with no beginning", self.begins, self.ends)
    }
}
