//! The reader of SLOG-1 files.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use super::contents::Contents;
use super::profile::entry::ProfileEntry;
use super::record::Record;
use super::tables::{Header, RecordDef, Statistics, Thread};
use crate::error::Result;
use crate::input::{Input, Origin, Progress, Raw};
use crate::stream::{opaque_debug, streams};

/// Reads a SLOG-1 file of version 0.7 or 0.9.
///
/// ```
/// let mut reader = tracenom::SlogReader::open("tests/data/slog/v09-tiny.slog")?;
/// let first = reader.records().next().unwrap()?;
/// let entry = reader.profile().iter().find(|entry| entry.intvltype == first.intvltype).unwrap();
/// assert_eq!(entry.label, "MPI_Send");
/// assert_eq!((first.start, first.end()), (0.5, 0.75));
/// assert_eq!(first.args().next().unwrap(), [41196, 92870]);
/// # Ok::<(), tracenom::Error>(())
/// ```
pub struct SlogReader<R> {
    pub(crate) contents: Contents,
    pub(crate) input: Input<Raw<R>>,
}

opaque_debug!(SlogReader<R>, SlogReader);

impl SlogReader<File> {
    /// Opens a file and reads its header and tables.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is no SLOG-1 file, or has an unknown version or a bad table.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_input(Input::open(path.as_ref())?)
    }
}

impl<R: Read> SlogReader<R> {
    /// Reads the header and the tables from a source. It needs no `BufReader`.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn new(source: R) -> Result<Self>
    where
        R: Seek,
    {
        Self::from_input(Input::seekable(source, Origin::default()))
    }

    pub(crate) fn from_input(mut input: Input<Raw<R>>) -> Result<Self> {
        Ok(Self { contents: Contents::read(&mut input)?, input })
    }

    /// Each record once, although the file stores a copy in every frame that it touches.
    ///
    /// They come frame by frame, each with the frame that it begins in.
    pub fn records(&mut self) -> Records<'_, R> {
        Records(self)
    }

    /// Reads the statistics. The stream of records keeps its place.
    ///
    /// # Errors
    ///
    /// If they are damaged, or the file is cut before their end.
    pub fn statistics(&mut self) -> Result<Statistics> {
        self.contents.statistics(&mut self.input)
    }

    /// Reads the preview, which is opaque bytes and as a rule empty. The stream keeps its place.
    ///
    /// # Errors
    ///
    /// If it is damaged.
    pub fn preview(&mut self) -> Result<Vec<u8>> {
        self.contents.preview(&mut self.input)
    }

    #[inline]
    fn next_record(&mut self) -> Option<Result<Record>> {
        self.contents.next(&mut self.input)
    }
}

impl<R> SlogReader<R> {
    /// The header.
    pub fn header(&self) -> &Header {
        &self.contents.header
    }

    /// The legend: a class, a label and a colour for each interval type.
    pub fn profile(&self) -> &[ProfileEntry] {
        &self.contents.profile
    }

    /// The thread table.
    pub fn threads(&self) -> &[Thread] {
        &self.contents.threads
    }

    /// The record definitions.
    pub fn definitions(&self) -> &[RecordDef] {
        &self.contents.definitions
    }

    /// A handle on how far the reader has come.
    pub fn progress(&self) -> Progress {
        self.input.origin.progress.clone()
    }
}

streams!(SlogReader::records -> Records, into_records -> IntoRecords, Record, next_record);
