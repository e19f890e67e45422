//! The limits that keep the memory of the MPI analysis bounded.

use crate::error::{Error, ErrorKind};

/// The most states that can be open at once, and the most messages that can wait for their other end.
pub(super) const MAX_OPEN: usize = 1 << 19;

/// The most pairs of a lane and a kind of state.
pub(super) const MAX_PAIRS: usize = 1 << 20;

/// The most point-to-point calls that are held for their messages, and the most collective calls
/// that are held for the other ranks.
pub(super) const MAX_HELD_CALLS: usize = 1 << 15;

/// The most messages that are held for their calls.
pub(super) const MAX_EARLY_MESSAGES: usize = 1 << 18;

/// The most lanes whose waits are charged.
pub(super) const MAX_BLAMED_LANES: usize = 1 << 18;

/// The most single waits that are kept.
pub(super) const MAX_WORST: usize = 1 << 16;

/// The error for a figure that has overflowed.
pub(super) fn too_large() -> Error {
    ErrorKind::Unsuitable("the log's times are too large to add up").into()
}
