//! A source with a buffer.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use super::origin::Origin;
use super::raw::Raw;
use super::window::Window;
use crate::error::{Error, Result};

/// A window on a source.
///
/// A source that fails looks as if it had ended, so the bytes that came before are still read.
/// The failure is kept for whoever reports the end. So is `WouldBlock`, except in the methods that
/// return an `io::Result`: they pass it on, consume nothing, and can be called again.
pub(crate) struct Input<S: ?Sized> {
    pub(super) window: Window,
    pub(crate) origin: Origin,
    pub(super) source: S,
}

impl<S> Input<S> {
    pub(crate) fn new(source: S, origin: Origin) -> Self {
        Self { window: Window::default(), origin, source }
    }

    /// Says that the source starts `offset` bytes into its file.
    pub(crate) fn starting_at(mut self, offset: u64) -> Self {
        self.window.base = offset;
        self
    }
}

impl<R> Input<Raw<R>> {
    /// Input from a source that cannot seek.
    pub(crate) fn stream(source: R, origin: Origin) -> Self {
        Self::new(Raw::stream(source, origin.progress.clone()), origin)
    }
}

impl<R: Seek> Input<Raw<R>> {
    pub(crate) fn seekable(source: R, origin: Origin) -> Self {
        Self::new(Raw::seekable(source, origin.progress.clone()), origin)
    }
}

impl Input<Raw<File>> {
    /// Opens a file, or the main file of a folder that `perf record --threads` made.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let main = path.is_dir().then(|| path.join("data")).filter(|main| main.is_file());
        let folder = main.is_some().then(|| path.into());
        let path = main.as_deref().unwrap_or(path);
        let mut origin = Origin::of(path);
        origin.folder = folder;
        Ok(Self::seekable(File::open(path).map_err(|error| origin.error(error))?, origin))
    }
}

impl<S: Read + ?Sized> Input<S> {
    /// The bytes that are read and not yet consumed.
    #[inline]
    pub(crate) fn held(&self) -> &[u8] {
        self.window.held()
    }

    #[inline]
    pub(crate) fn consume(&mut self, len: usize) {
        self.window.start += len;
    }

    /// The offset of the next byte.
    #[inline]
    pub(crate) fn offset(&self) -> u64 {
        self.window.offset()
    }

    /// Reads once, to a total of at most `most` unconsumed bytes. False at the end of the source.
    pub(crate) fn try_fill(&mut self, most: usize) -> io::Result<bool> {
        let has_read = self.window.fill(&mut &mut self.source, most);
        self.window.unblock().map(|()| has_read)
    }

    /// At least `len` bytes, or all that are left.
    pub(crate) fn peek(&mut self, len: usize) -> &[u8] {
        if self.held().len() < len {
            self.window.fill_to(&mut &mut self.source, len);
        }
        self.held()
    }

    /// As [`peek`](Self::peek), but a source that would block is not taken to have ended.
    pub(crate) fn try_peek(&mut self, len: usize) -> io::Result<&[u8]> {
        if self.peek(len).len() < len {
            self.window.unblock()?;
        }
        Ok(self.held())
    }

    /// The bytes that tell the format, read without waiting past a live source's first record.
    /// They are the same however the source divides its reads.
    pub(crate) fn format_head(&mut self) -> io::Result<&[u8]> {
        self.window.format_head(&mut &mut self.source)
    }

    /// The next `len` bytes and no more, or all that are left.
    pub(crate) fn head(&mut self, len: usize) -> &[u8] {
        let bytes = self.peek(len);
        &bytes[..len.min(bytes.len())]
    }

    /// Reads on to `offset`. False if the source ends first.
    pub(crate) fn skip_to(&mut self, offset: u64) -> bool {
        while self.offset() < offset && !self.peek(1).is_empty() {
            self.consume((offset - self.offset()).min(self.held().len() as u64) as usize);
        }
        self.offset() >= offset
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.window.failure.is_some()
    }

    /// The error that ended the source, the first time it is asked for.
    pub(crate) fn take_failure(&mut self) -> Option<Error> {
        Some(self.origin.error(self.window.failure.take()?).fatal())
    }

    /// As [`take_failure`](Self::take_failure), for a layer that passes the error up as a `Read`.
    pub(crate) fn pass_on_failure(&mut self) -> io::Result<()> {
        self.window.failure.take().map_or(Ok(()), Err)
    }
}

/// One input can feed another.
impl<S: Read + ?Sized> Read for Input<S> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.window.read(&mut &mut self.source, out)
    }
}
