//! The header and the tables of a SLOG-1 file.

use super::profile::entry::Bebits;
use crate::name::Name;

/// The first 74 bytes of a SLOG-1 file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Header {
    /// `(0, 7)` or `(0, 9)`.
    pub version: (u32, u32),
    /// The size of a frame in bytes.
    pub frame_size: u32,
    /// The bytes that the writer held back in each frame.
    pub frame_reserve: u32,
    /// How many frames the directory has room for.
    pub directory_slots: u32,
    /// Whether records were written by increasing start.
    pub is_increasing_start: bool,
    /// Whether records were written by increasing end.
    pub is_increasing_end: bool,
    /// Whether the writer reserved space record by record.
    pub reserves_by_record: bool,
    /// Where the statistics are. 0 if absent.
    pub statistics_offset: u64,
    /// Where the preview is. 0 if absent.
    pub preview_offset: u64,
    /// Where the profile is. 0 if absent.
    pub profile_offset: u64,
    /// Where the thread table is. 0 if absent.
    pub threads_offset: u64,
    /// Where the record definitions are. 0 if absent.
    pub definitions_offset: u64,
    /// Where the directory of frames is. 0 if absent.
    pub directory_offset: u64,
}

/// An entry of the thread table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Thread {
    /// The node, as records name it.
    pub node: u16,
    /// The thread, as records name it.
    pub thread: u32,
    /// The operating system's process id.
    pub os_process: u32,
    /// The operating system's thread id.
    pub os_thread: u32,
    /// The application's id: for MPI, the rank.
    pub app_id: u32,
}

/// How many words the records of one interval type and piece carry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct RecordDef {
    /// The interval type.
    pub intvltype: u16,
    /// The piece.
    pub bebits: Bebits,
    /// The number of associations.
    pub assoc_count: u16,
    /// The number of arguments, in a record of fixed size.
    pub arg_count: u16,
}

/// How busy each kind of interval is over time. Only files in order of end time have them filled in.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Statistics {
    /// The number of bins, which divide the span evenly.
    pub bin_count: u32,
    /// The start of the span in seconds, or -1.
    pub start: f64,
    /// The end of the span in seconds, or -1.
    pub end: f64,
    /// One for each interval type.
    pub sets: Vec<StatisticSet>,
}

/// The statistics of one interval type.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct StatisticSet {
    /// Always 0.
    pub rectype: u16,
    /// The interval type.
    pub intvltype: u16,
    /// Its label.
    pub label: Name<32>,
    /// For each bin, the sum over records of the share of it that they cover.
    pub bins: Vec<f64>,
}
