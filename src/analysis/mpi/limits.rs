//! The limits that keep the memory of the MPI analysis bounded.

use crate::error::{Error, ErrorKind};

/// The most states that can be open at once, and the most messages that can wait for their other end.
pub(super) const MAX_OPEN: usize = 1 << 19;

/// The most lanes.
pub(super) const MAX_LANES: usize = 1 << 17;

/// The most pairs of a lane and a kind of state, and the most rows in each table of waits.
pub(super) const MAX_PAIRS: usize = 1 << 19;

/// The most pairs of a sender and a receiver. With a few more, their hash table would double.
const MAX_ROUTES: usize = 1_800_000;

/// The most point-to-point calls that are held for their messages, and the most collective calls
/// that are held for the other ranks.
pub(super) const MAX_HELD_CALLS: usize = 1 << 15;

/// The most messages that are held for their calls.
pub(super) const MAX_EARLY_MESSAGES: usize = 1 << 18;

/// The most single waits that are kept.
pub(super) const MAX_WORST: usize = 1 << 16;

/// A table that is full. Unlike an [`Error`], it can be kept in a type that is cloned.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Limit {
    Lanes,
    Pairs,
    Routes,
}

impl Limit {
    fn most(self) -> usize {
        match self {
            Self::Lanes => MAX_LANES,
            Self::Pairs => MAX_PAIRS,
            Self::Routes => MAX_ROUTES,
        }
    }

    /// Checks that a table with this many rows has room for another.
    pub(super) fn check(self, rows: usize) -> Result<(), Self> {
        if rows < self.most() { Ok(()) } else { Err(self) }
    }
}

impl From<Limit> for Error {
    #[cold]
    fn from(limit: Limit) -> Self {
        let unit = match limit {
            Limit::Lanes => "threads",
            Limit::Pairs => "pairs of a thread and a kind of state",
            Limit::Routes => "pairs of a sending and a receiving thread",
        };
        ErrorKind::limit(limit.most(), unit).into()
    }
}

/// The error for a figure that has overflowed.
pub(super) fn too_large() -> Error {
    ErrorKind::Unsuitable("the log's times are too large to add up").into()
}
