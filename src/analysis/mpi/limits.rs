//! The limits that keep the memory of the MPI analysis bounded.

/// The most states that can be open at once, and the most messages that can wait for their other end.
pub(super) const MAX_OPEN: usize = 1 << 19;

/// The most pairs of a lane and a kind of state.
pub(super) const MAX_PAIRS: usize = 1 << 20;
