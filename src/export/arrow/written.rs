//! What a conversion has to tell.

use std::fmt;
use std::path::PathBuf;

use super::table::Table;
use crate::error::Error;

/// The result of [`Folder::write`](super::Folder::write).
#[derive(Debug)]
#[non_exhaustive]
pub struct Written {
    /// The files, those of each table in the order of their rows.
    pub parts: Vec<WrittenPart>,
    /// The tables that the trace's format has, but that an analysis could not give.
    pub refusals: Vec<Refusal>,
    /// How many errors went to `on_error`, apart from `WouldBlock`.
    pub errors: u64,
}

/// One Parquet file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WrittenPart {
    /// The table that it is a part of.
    pub table: Table,
    /// Where it is.
    pub path: PathBuf,
    /// How many rows it has.
    pub rows: u64,
}

/// Why some tables of a trace were not written. It displays as one line.
#[derive(Debug)]
#[non_exhaustive]
pub struct Refusal {
    /// The tables.
    pub tables: Vec<Table>,
    /// The error of the analysis.
    pub error: Error,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tables: Vec<_> = self.tables.iter().map(|it| it.name()).collect();
        write!(f, "{} (not written: {})", self.error, tables.join(", "))
    }
}
