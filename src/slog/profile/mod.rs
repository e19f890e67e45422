//! Profile entries: one line for each kind of interval.

pub(super) mod entry;
pub(super) mod grammar;
mod line;
mod reader;

pub use entry::{Bebits, ProfileEntry};
pub use line::parse_profile_entry;
pub use reader::{Entries, IntoEntries, ProfileReader};
