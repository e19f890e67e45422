//! The bounds on what a Perfetto trace may make the reader hold.

/// The most memory for the index, with the symbols and the descriptions of events. It is under a
/// power of two, so that the list of bundles does not double once more before it is refused.
pub(super) const MAX_INDEX_BYTES: usize = 120 << 20;

/// The most memory for the bundles that overlap in time.
pub(super) const MAX_HELD_BYTES: usize = 96 << 20;

/// The most events in each list of one bundle, and the most names. Perfetto writes a few thousand.
pub(super) const MAX_BUNDLE_EVENTS: usize = 1 << 19;
