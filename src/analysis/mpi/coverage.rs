//! How much of a job its log shows.

use crate::error::{Error, ErrorKind};

/// How much of a job the items of a trace cover.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Coverage {
    /// How much of the log was read.
    pub extent: Extent,
    /// Whether this is one rank's own file, from a job that had more ranks.
    pub lacks_ranks: bool,
    /// Whether a SLOG-2 file has lost the tables at its end that say which rank each of its lines
    /// is. A lane's rank is then only the number of a line.
    pub lacks_line_maps: bool,
}

/// How much of a log was read. Unless it is `Whole`, counts and inclusive times are lower bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Extent {
    /// Every record, to the end of the log.
    Whole,
    /// A CLOG file that ends early. Its records are in order of time, so it is whole up to the cut.
    Cut,
    /// Records are missing from within the time that the others span, so what a lane did between
    /// its states is not known. A cut SLOG file is of this kind.
    Damaged,
    /// The stream has not reached the end of the log: a limit ended it, or it is still being read.
    /// In a report, it also means that the profile had no room for some of the items.
    #[default]
    Stopped,
}

impl Coverage {
    /// Whether every record of every rank was read.
    pub fn is_whole(self) -> bool {
        self.extent == Extent::Whole && !self.lacks_ranks && !self.lacks_line_maps
    }
}

impl Extent {
    /// What is left of a CLOG file after its reader has given `error`.
    pub(super) fn of_clog_after(error: &Error) -> Self {
        match error.kind() {
            ErrorKind::Io(_) | ErrorKind::Truncated(_) | ErrorKind::Unfinished(_) => Self::Cut,
            _ => Self::Damaged,
        }
    }
}
