//! The caller's source.

use std::io::{self, Read, Seek, SeekFrom};

use super::origin::Progress;

/// The caller's source. Whether it seeks is a value, so one reader type serves files and pipes.
pub(crate) struct Raw<R> {
    source: R,
    seek: Option<fn(&mut R, SeekFrom) -> io::Result<u64>>,
    zero: Option<u64>,
    progress: Progress,
}

impl<R> Raw<R> {
    pub(super) fn stream(source: R, progress: Progress) -> Self {
        Self { source, seek: None, zero: None, progress }
    }

    pub(super) fn seekable(source: R, progress: Progress) -> Self
    where
        R: Seek,
    {
        Self { seek: Some(R::seek), ..Self::stream(source, progress) }
    }

    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.seek.ok_or(io::ErrorKind::NotSeekable)?(&mut self.source, to)
    }
}

impl<R: Read> Read for Raw<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let read = self.source.read(out)?;
        self.progress.set(self.progress.position() + read as u64);
        Ok(read)
    }
}

/// A source that may be able to seek. The binary readers work on `Input<dyn Seekable>`, so that they
/// are compiled once in this crate and not again for each type of source.
pub(crate) trait Seekable: Read {
    /// Where the source stood when the reader was made. It fails if the source cannot seek.
    fn zero(&mut self) -> io::Result<u64>;

    /// Moves to `offset` bytes after where the source stood when the reader was made.
    fn move_to(&mut self, offset: u64) -> io::Result<()>;

    /// How many bytes there are from where the source stood when the reader was made. It leaves the
    /// source at its end.
    fn measure(&mut self) -> io::Result<u64>;
}

impl<R: Read> Seekable for Raw<R> {
    fn zero(&mut self) -> io::Result<u64> {
        if let Some(zero) = self.zero {
            return Ok(zero);
        }
        let here = self.seek(SeekFrom::Current(0))?;
        Ok(*self.zero.insert(here.saturating_sub(self.progress.position())))
    }

    fn move_to(&mut self, offset: u64) -> io::Result<()> {
        let to = self.zero()?.saturating_add(offset);
        self.progress.set(offset);
        self.seek(SeekFrom::Start(to)).map(drop)
    }

    fn measure(&mut self) -> io::Result<u64> {
        let zero = self.zero()?;
        Ok(self.seek(SeekFrom::End(0))?.saturating_sub(zero))
    }
}
