//! SLOG-1, the interval files of Jumpshot-3, and the profile that is their legend.
//!
//! Start from [`SlogReader`] for a `.slog` file, or [`ProfileReader`] for profile lines as text.

pub(crate) mod contents;
mod frames;
mod grammar;
mod profile;
mod reader;
mod record;
mod tables;

pub use profile::{Bebits, Entries, IntoEntries, ProfileEntry, ProfileReader, parse_profile_entry};
pub use reader::{IntoRecords, Records, SlogReader};
pub use record::{ArgLists, Location, Record};
pub use tables::{Header, RecordDef, StatisticSet, Statistics, Thread};
