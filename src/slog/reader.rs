//! The reader of SLOG-1 files.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use super::frames::Frames;
use super::grammar;
use super::profile::ProfileEntry;
use super::profile::grammar::{NEW_CELL, OLD_CELL, stored};
use super::record::Record;
use super::tables::{Header, RecordDef, Statistics, Thread};
use crate::error::{ErrorKind, Result};
use crate::format::Format;
use crate::input::{Input, Origin, Progress, Raw};
use crate::parse::Rule;
use crate::parse::binary::list;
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
    header: Header,
    profile: Vec<ProfileEntry>,
    threads: Vec<Thread>,
    definitions: Vec<RecordDef>,
    frames: Frames,
    input: Input<Raw<R>>,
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
        input.expect(&[Format::Slog1])?;
        input.require_seek("a SLOG-1 file")?;
        let header = input.parse("the header", u64::MAX, grammar::header)?;
        let cell = match header.version {
            (0, 7) => OLD_CELL,
            (0, 9) => NEW_CELL,
            (major, minor) => {
                let version = format!("SLOG {major}.{minor}");
                return Err(input.error_at(0, ErrorKind::UnknownVersion(version)));
            }
        };
        if header.directory_offset == 0 {
            let why = "the file was never finished: it has no directory of frames";
            return Err(input.error_at(0, ErrorKind::Unfinished(why)));
        }
        let threads = input.section("the thread table", header.threads_offset, grammar::threads)?;
        let profile = input.section("the profile", header.profile_offset, |bytes| {
            list::<u32, _>(stored(cell)).run(bytes)
        })?;
        let definitions =
            input.section("the definitions", header.definitions_offset, grammar::definitions)?;
        let count =
            input.section("the directory", header.directory_offset, grammar::directory_head)?;
        if count > header.directory_slots {
            let kind = ErrorKind::syntax("no more frames than the directory has slots", count);
            return Err(input.error_at(header.directory_offset, kind));
        }
        let frames = Frames::new(header, &definitions, count);
        Ok(Self { header, profile, threads, definitions, frames, input })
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
        self.frames.lose_buffer();
        self.input.aside("the statistics", self.header.statistics_offset, grammar::statistics)
    }

    /// Reads the preview, which is opaque bytes and as a rule empty. The stream keeps its place.
    ///
    /// # Errors
    ///
    /// If it is damaged.
    pub fn preview(&mut self) -> Result<Vec<u8>> {
        self.frames.lose_buffer();
        self.input.aside("the preview", self.header.preview_offset, grammar::preview)
    }

    /// Goes back to the first record.
    pub(crate) fn rewind(&mut self) {
        self.frames = Frames::new(self.header, &self.definitions, self.frames.count());
    }

    #[inline(always)]
    fn next_record(&mut self) -> Option<Result<Record>> {
        self.frames.next(&mut self.input)
    }
}

impl<R> SlogReader<R> {
    /// The header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The legend: a class, a label and a colour for each interval type.
    pub fn profile(&self) -> &[ProfileEntry] {
        &self.profile
    }

    /// The thread table.
    pub fn threads(&self) -> &[Thread] {
        &self.threads
    }

    /// The record definitions.
    pub fn definitions(&self) -> &[RecordDef] {
        &self.definitions
    }

    /// A handle on how far the reader has come.
    pub fn progress(&self) -> Progress {
        self.input.origin.progress.clone()
    }

    /// The start of the current frame. No record that is still to come should start before it.
    pub(crate) fn frame_start(&self) -> f64 {
        self.frames.frame_start
    }
}

streams!(SlogReader::records -> Records, into_records -> IntoRecords, Record, next_record);
