//! What the readers of binary files ask of their input: parsing in place, and seeking.

use std::io::Read;
use std::mem::take;

use nom::Err;

use super::buffered::Input;
use super::raw::Seekable;
use super::window::{Window, read_uninterrupted};
use crate::detect::{self, HEAD_BYTES};
use crate::error::{Error, ErrorKind, Result};
use crate::format::Format;
use crate::parse::{Mismatch, Parsed};

/// The most bytes that one binary record or table may take.
pub(crate) const MAX_ITEM_BYTES: usize = 16 << 20;

/// Files cannot be longer. The system calls a seek past this a bad argument rather than the end.
const FARTHEST: u64 = 1 << 43;

/// How far into the buffer a reader's inner loop may look. The default lets it see nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fence(usize);

impl<S: Read + ?Sized> Input<S> {
    /// An error at `offset`.
    pub(crate) fn error_at(&self, offset: u64, kind: ErrorKind) -> Error {
        self.origin.error(kind).at(None, offset)
    }

    /// The error for a source that ended where it should not: its failure, or else `kind`.
    pub(crate) fn ended_early(&mut self, kind: ErrorKind) -> Error {
        let error = self.take_failure().unwrap_or_else(|| self.origin.error(kind));
        error.at(None, self.window.base + self.window.end as u64)
    }

    /// Reads ahead until `len` bytes are held or the source ends. The only error is that the source
    /// would block. Nothing is consumed, so a reader that calls this before it parses can go on later.
    pub(crate) fn wait_for(&mut self, len: usize) -> Result<()> {
        let waited = self.try_peek(len).map(drop);
        waited.map_err(|error| self.origin.error(error).at(None, self.offset()))
    }

    /// Checks that the input is in one of `formats`, and says which.
    pub(crate) fn expect(&mut self, formats: &[Format]) -> Result<Format> {
        let head = self.head(HEAD_BYTES);
        match detect::binary(head) {
            Some(format) if formats.contains(&format) => Ok(format),
            _ => {
                let refusal = detect::refusal(head);
                Err(self.take_failure().unwrap_or_else(|| self.origin.error(refusal)))
            }
        }
    }

    /// The place in the buffer of the offset `end`, or of the buffer's end if that comes first.
    /// It holds until the next read or seek.
    pub(crate) fn fence(&self, end: u64) -> Fence {
        Fence(end.saturating_sub(self.window.base).min(self.window.end as u64) as usize)
    }

    /// The next `N` bytes, if they are held and lie before `fence`.
    #[inline]
    pub(crate) fn chunk<const N: usize>(&self, fence: Fence) -> Option<&[u8; N]> {
        self.window.buffer.get(..fence.0)?.get(self.window.start..)?.first_chunk()
    }

    /// The buffered bytes that lie before `end`.
    #[inline]
    pub(crate) fn held_before(&self, end: u64) -> &[u8] {
        self.window.buffer.get(self.window.start..self.fence(end).0).unwrap_or_default()
    }

    /// Runs `parser` on the bytes before `end`, reading as many as it needs, and consumes what it
    /// took. `what` names the thing parsed.
    #[inline(never)]
    pub(crate) fn parse<T>(
        &mut self,
        what: &'static str,
        end: u64,
        mut parser: impl FnMut(&[u8]) -> Parsed<'_, T>,
    ) -> Result<T> {
        loop {
            let (offset, bytes) = (self.offset(), self.held_before(end));
            let held = bytes.len();
            match parser(bytes) {
                Ok((rest, value)) => {
                    self.consume(held - rest.len());
                    return Ok(value);
                }
                Err(Err::Incomplete(_)) => self.read_more(what, end, held)?,
                Err(error) => {
                    let mismatch = Mismatch::of(error);
                    let offset = offset + mismatch.offset(bytes) as u64;
                    return Err(self.error_at(offset, mismatch.in_binary(bytes)));
                }
            }
        }
    }

    /// Reads on for an item that is longer than the `held` bytes.
    fn read_more(&mut self, what: &'static str, end: u64, held: usize) -> Result<()> {
        let room = end.saturating_sub(self.offset());
        let kind = if held as u64 >= room {
            ErrorKind::syntax(what, "a count or size that runs past the end of its block")
        } else if held >= MAX_ITEM_BYTES {
            ErrorKind::limit(MAX_ITEM_BYTES, "bytes for one binary record or table")
        } else {
            // Doubling keeps the parses of one long item linear in all.
            let wanted = (2 * held + 1).min(MAX_ITEM_BYTES);
            if self.peek(room.min(wanted as u64) as usize).len() > held {
                return Ok(());
            }
            return Err(self.ended_early(ErrorKind::Truncated(what)));
        };
        Err(self.error_at(self.offset(), kind))
    }
}

impl<S: Seekable + ?Sized> Input<S> {
    /// Moves to `offset`. A failure shows as the end of the source.
    pub(crate) fn seek(&mut self, offset: u64) {
        if (self.window.base..=self.window.base + self.window.end as u64).contains(&offset) {
            self.window.start = (offset - self.window.base) as usize;
        } else if !self.has_failed() {
            (self.window.base, self.window.start, self.window.end) = (offset.min(FARTHEST), 0, 0);
            self.window.failure = self.source.move_to(self.window.base).err();
            self.window.ended = self.has_failed();
        }
    }

    /// Goes back to the start, and forgets what has been read.
    pub(super) fn rewind(&mut self) {
        self.window = Window::default();
        self.window.failure = self.source.move_to(0).err();
        self.window.ended = self.has_failed();
    }

    /// Moves forward to `offset`, by seeking if it can. False if the source ends first.
    pub(crate) fn move_on_to(&mut self, offset: u64) -> bool {
        if offset > self.offset() && self.source.zero().is_ok() {
            self.seek(offset - 1);
        }
        self.skip_to(offset)
    }

    /// The length of a source that can seek.
    pub(crate) fn measure(&mut self) -> Result<u64> {
        let len = self.source.measure();
        let back = self.source.move_to(self.window.base + self.window.end as u64);
        back.and(len).map_err(|error| self.origin.error(error).fatal())
    }

    /// Reads from `offset` straight into `out`, until that is full or the source ends, and says how
    /// many bytes that was. The input then stands after them.
    pub(crate) fn read_at(&mut self, offset: u64, out: &mut [u8]) -> Result<usize> {
        let is_there = offset == self.window.base + self.window.end as u64 && !self.window.ended;
        let mut result = if is_there { Ok(()) } else { self.source.move_to(offset.min(FARTHEST)) };
        let mut len = 0;
        while len < out.len() && result.is_ok() {
            match read_uninterrupted(&mut &mut self.source, &mut out[len..]) {
                Ok(0) => break,
                read => result = read.map(|read| len += read),
            }
        }
        let base = offset.min(FARTHEST) + len as u64;
        self.window = Window { base, buffer: take(&mut self.window.buffer), ..Window::default() };
        result.map(|()| len).map_err(|error| self.origin.error(error).at(None, base).fatal())
    }

    /// Parses the section at `offset`. An offset of 0 means that there is none.
    pub(crate) fn section<T: Default>(
        &mut self,
        what: &'static str,
        offset: u64,
        parser: impl FnMut(&[u8]) -> Parsed<'_, T>,
    ) -> Result<T> {
        if offset == 0 {
            return Ok(T::default());
        }
        self.seek(offset);
        self.parse(what, u64::MAX, parser)
    }

    /// As [`section`](Self::section), but comes back to the present place.
    pub(crate) fn aside<T: Default>(
        &mut self,
        what: &'static str,
        offset: u64,
        parser: impl FnMut(&[u8]) -> Parsed<'_, T>,
    ) -> Result<T> {
        let here = self.offset();
        let section = self.section(what, offset, parser);
        self.seek(here);
        section
    }

    /// Checks that the source can seek. `what` names the thing that needs it.
    pub(crate) fn require_seek(&mut self, what: &'static str) -> Result<()> {
        match self.source.zero() {
            Ok(_) => Ok(()),
            Err(_) => Err(self.origin.error(ErrorKind::NeedsSeek(what))),
        }
    }
}
