//! The caller's source, and what is known about it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Input;
use crate::error::{Error, Result};

/// How far a reader has come in its source.
///
/// Every reader's `progress()` gives one. It stays live after the reader has moved into a stream or
/// an analysis, and can be read from another thread.
///
/// ```
/// let reader = tracenom::SchedReader::open("tests/data/sched/tracefs-tiny.txt")?;
/// let progress = reader.progress();
/// assert_eq!(reader.into_events().count(), 48);
/// assert_eq!(progress.position(), 7959);
/// # Ok::<(), tracenom::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<AtomicU64>);

impl Progress {
    /// The offset of the next byte to be read from the source, before any unpacking. It moves a
    /// buffer at a time, and moves back when the reader seeks.
    pub fn position(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// What every layer of input knows about the source beneath it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    path: Option<Arc<Path>>,
    pub(crate) progress: Progress,
}

impl Origin {
    pub(crate) fn of(path: &Path) -> Self {
        Self { path: Some(path.into()), ..Self::default() }
    }

    pub(crate) fn error(&self, cause: impl Into<Error>) -> Error {
        cause.into().in_file(self.path.as_ref())
    }
}

/// The caller's source. Whether it seeks is a value, so one reader type serves files and pipes.
pub(crate) struct Raw<R> {
    source: R,
    seek: Option<fn(&mut R, SeekFrom) -> io::Result<u64>>,
    zero: Option<u64>,
    progress: Progress,
}

impl<R> Raw<R> {
    /// Where the source stood when we got it. It fails if the source cannot seek.
    pub(super) fn zero(&mut self) -> io::Result<u64> {
        if let Some(zero) = self.zero {
            return Ok(zero);
        }
        let here = self.seek(SeekFrom::Current(0))?;
        Ok(*self.zero.insert(here.saturating_sub(self.progress.position())))
    }

    /// Moves to `offset` bytes after where the source stood when we got it.
    pub(super) fn move_to(&mut self, offset: u64) -> io::Result<()> {
        let to = self.zero()?.saturating_add(offset);
        self.progress.0.store(offset, Ordering::Relaxed);
        self.seek(SeekFrom::Start(to)).map(drop)
    }

    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.seek.ok_or(io::ErrorKind::NotSeekable)?(&mut self.source, to)
    }
}

impl<R: Read> Read for Raw<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let read = self.source.read(out)?;
        self.progress.0.store(self.progress.position() + read as u64, Ordering::Relaxed);
        Ok(read)
    }
}

impl<R> Input<Raw<R>> {
    /// Input from a source that cannot seek.
    pub(crate) fn stream(source: R, origin: Origin) -> Self {
        Self::new(Raw { source, seek: None, zero: None, progress: origin.progress.clone() }, origin)
    }
}

impl<R: Seek> Input<Raw<R>> {
    pub(crate) fn seekable(source: R, origin: Origin) -> Self {
        let mut input = Self::stream(source, origin);
        input.source.seek = Some(R::seek);
        input
    }
}

impl Input<Raw<File>> {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let origin = Origin::of(path);
        Ok(Self::seekable(File::open(path).map_err(|error| origin.error(error))?, origin))
    }
}
