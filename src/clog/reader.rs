//! The reader of CLOG-1 and CLOG-2.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use super::blocks::Blocks;
use super::preamble::{Communicator, Preamble};
use super::ranks::WorldRank;
use super::record::{Record, RecordType};
use super::walker::Walker;
use crate::error::Result;
use crate::input::{Input, Origin, Progress, Raw, Seekable};
use crate::stream::{opaque_debug, streams};

/// Reads CLOG-1, and CLOG-2 from 2.10 to 2.44. Version, byte order and block size come from the file.
///
/// ```
/// use tracenom::ClogReader;
/// use tracenom::clog::RecordKind;
///
/// let mut events = vec![];
/// for record in ClogReader::open("tests/data/clog/v1-tiny.clog")?.records() {
///     if let RecordKind::Raw(raw) = record?.kind {
///         events.push(raw.etype);
///     }
/// }
/// assert_eq!(events, [500, 501]);
/// # Ok::<(), tracenom::Error>(())
/// ```
pub struct ClogReader<R> {
    walker: Walker<Raw<R>>,
}

opaque_debug!(ClogReader<R>, ClogReader);

impl ClogReader<File> {
    /// Opens a file and reads its header.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is no CLOG file, or has an unknown version or a bad preamble.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_input(Input::open(path.as_ref())?)
    }
}

impl<R: Read> ClogReader<R> {
    /// Reads the header from any source, such as a pipe. It needs no `BufReader`.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open), and [`NeedsSeek`](crate::ErrorKind::NeedsSeek) for a per-rank file
    /// that has a table of communicators.
    pub fn new(source: R) -> Result<Self> {
        Self::from_input(Input::stream(source, Origin::default()))
    }

    /// Reads the header from a source that can seek, which a per-rank file needs.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn new_seekable(source: R) -> Result<Self>
    where
        R: Seek,
    {
        Self::from_input(Input::seekable(source, Origin::default()))
    }

    pub(crate) fn from_input(mut input: Input<Raw<R>>) -> Result<Self> {
        let (blocks, preamble) = Blocks::find(&mut input)?;
        let mut reader = Self { walker: Walker::new(input, blocks, preamble) };
        reader.walker().prepare()?;
        Ok(reader)
    }

    /// The reader's state, with the type of the source erased.
    #[inline]
    pub(crate) fn walker(&mut self) -> &mut Walker<dyn Seekable + '_> {
        &mut self.walker
    }

    /// Keeps only records of the given types. The others are skipped without being decoded.
    ///
    /// ```
    /// use tracenom::{ClogReader, clog::RecordType};
    ///
    /// let mut reader = ClogReader::open("tests/data/clog/tiny.clog2")?.only(&[RecordType::StateDef]);
    /// assert_eq!(reader.records().count(), 2);
    /// # Ok::<(), tracenom::Error>(())
    /// ```
    #[must_use]
    pub fn only(mut self, types: &[RecordType]) -> Self {
        self.walker().keep_only(types);
        self
    }

    /// The records, in the order of the file, without the markers that end blocks and the log.
    ///
    /// Those of a per-rank file get the times and communicator ids that a merge would give them.
    /// After a damaged record the stream goes on, at the next block if it has to.
    pub fn records(&mut self) -> Records<'_, R> {
        Records(self)
    }

    #[inline(always)]
    fn next_record(&mut self) -> Option<Result<Record>> {
        self.walker().next()
    }
}

impl<R> ClogReader<R> {
    /// The preamble of a CLOG-2 file. CLOG-1 has none.
    pub fn preamble(&self) -> Option<&Preamble> {
        self.walker.preamble.as_ref()
    }

    /// The size of a block in bytes.
    pub fn block_size(&self) -> u64 {
        self.walker.blocks.size
    }

    /// The table of communicators of version 2.43 and 2.44. It ends the file, so from a pipe it is
    /// empty until the records have been read.
    pub fn communicators(&self) -> &[Communicator] {
        &self.walker.table
    }

    /// The process that has `rank` in `icomm`, as far as the records read so far say.
    ///
    /// ```
    /// let mut records = tracenom::ClogReader::open("tests/data/clog/comms.clog2")?.into_records();
    /// while let Some(record) = records.next() {
    ///     let record = record?;
    ///     let process = records.reader().world_rank(record.icomm, record.rank).unwrap();
    ///     assert!((0..4).contains(&process.rank));
    /// }
    /// # Ok::<(), tracenom::Error>(())
    /// ```
    #[inline]
    pub fn world_rank(&self, icomm: i32, rank: i32) -> Option<WorldRank> {
        self.walker.world_rank(icomm, rank)
    }

    /// A handle on how far the reader has come.
    pub fn progress(&self) -> Progress {
        self.walker.input.origin.progress.clone()
    }
}

streams!(ClogReader::records -> Records, into_records -> IntoRecords, Record, next_record);
