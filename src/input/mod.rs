//! From a `Read` to buffered bytes and lines. Nothing here knows a grammar.

mod lines;
mod seekable;
mod source;
mod text;

use std::io::{self, Read};

use nom::Err;

pub(crate) use self::lines::{Lines, MAX_RECORD_BYTES, More};
pub(crate) use self::seekable::Seekable;
pub use self::source::Progress;
pub(crate) use self::source::{Origin, Raw};
pub(crate) use self::text::Decoded;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Format, HEAD_BYTES};
use crate::parse::{Mismatch, Parsed};

/// A buffer starts small, so that a small file is cheap to open, and grows while reads fill it.
const FIRST_CAPACITY: usize = 8 << 10;
const STREAMING_CAPACITY: usize = 128 << 10;

/// The most bytes that one binary record or table may take.
pub(crate) const MAX_ITEM_BYTES: usize = 16 << 20;

/// How far into the buffer a reader's inner loop may look. The default lets it see nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fence(usize);

/// A window on a source.
///
/// A source that fails looks as if it had ended, so the bytes that came before are still read.
/// The failure is kept for whoever reports the end.
pub(crate) struct Input<S: ?Sized> {
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// The offset in the source of the buffer's first byte.
    base: u64,
    ended: bool,
    failure: Option<io::Error>,
    pub(crate) origin: Origin,
    source: S,
}

impl<S> Input<S> {
    pub(crate) fn new(source: S, origin: Origin) -> Self {
        let buffer = Vec::new();
        Self { buffer, start: 0, end: 0, base: 0, ended: false, failure: None, origin, source }
    }

    /// Says that the source starts `offset` bytes into its file.
    pub(crate) fn starting_at(self, offset: u64) -> Self {
        Self { base: offset, ..self }
    }
}

impl<S: Read + ?Sized> Input<S> {
    /// The bytes that are read and not yet consumed.
    #[inline(always)]
    pub(crate) fn held(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    #[inline(always)]
    pub(crate) fn consume(&mut self, len: usize) {
        self.start += len;
    }

    /// The offset of the next byte.
    #[inline(always)]
    pub(crate) fn offset(&self) -> u64 {
        self.base + self.start as u64
    }

    /// Reads once, to a total of at most `most` unconsumed bytes. False at the end of the source.
    pub(crate) fn fill(&mut self, most: usize) -> bool {
        if self.ended {
            return false;
        }
        let (held, capacity) = (self.end - self.start, self.buffer.len());
        let was_filled = self.end == capacity;
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.base, self.start, self.end) = (self.offset(), 0, held);
        }
        if held >= capacity / 2 || (was_filled && capacity < STREAMING_CAPACITY) {
            self.buffer.resize((capacity * 2).min(most).max(capacity).max(FIRST_CAPACITY), 0);
        }
        let room = most.min(self.buffer.len());
        let read = loop {
            match self.source.read(&mut self.buffer[held..room]) {
                Ok(read) => break read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    self.failure = Some(error);
                    break 0;
                }
            }
        };
        self.end += read;
        self.ended = read == 0;
        !self.ended
    }

    /// At least `len` bytes, or all that are left.
    pub(crate) fn peek(&mut self, len: usize) -> &[u8] {
        while self.held().len() < len && self.fill(len.max(STREAMING_CAPACITY)) {}
        self.held()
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
        self.failure.is_some()
    }

    /// The error that ended the source, the first time it is asked for.
    pub(crate) fn take_failure(&mut self) -> Option<Error> {
        Some(self.origin.error(self.failure.take()?))
    }

    /// An error at `offset`.
    pub(crate) fn error_at(&self, offset: u64, kind: ErrorKind) -> Error {
        self.origin.error(kind).at(None, offset)
    }

    /// The error for a source that ended where it should not: its failure, or else `kind`.
    pub(crate) fn ended_early(&mut self, kind: ErrorKind) -> Error {
        let error = self.take_failure().unwrap_or_else(|| self.origin.error(kind));
        error.at(None, self.base + self.end as u64)
    }

    /// Checks that the input is in one of `formats`, and says which.
    pub(crate) fn expect(&mut self, formats: &[Format]) -> Result<Format> {
        let head = self.head(HEAD_BYTES);
        match Format::of_binary(head) {
            Some(format) if formats.contains(&format) => Ok(format),
            _ => {
                let refusal = Format::refusal(head);
                Err(self.take_failure().unwrap_or_else(|| self.origin.error(refusal)))
            }
        }
    }

    /// The place in the buffer of the offset `end`, or of the buffer's end if that comes first.
    /// It holds until the next read or seek.
    pub(crate) fn fence(&self, end: u64) -> Fence {
        Fence(end.saturating_sub(self.base).min(self.end as u64) as usize)
    }

    /// The next `N` bytes, if they are held and lie before `fence`.
    #[inline(always)]
    pub(crate) fn chunk<const N: usize>(&self, fence: Fence) -> Option<&[u8; N]> {
        self.buffer.get(..fence.0)?.get(self.start..)?.first_chunk()
    }

    /// The buffered bytes that lie before `end`.
    #[inline(always)]
    pub(crate) fn held_before(&self, end: u64) -> &[u8] {
        self.buffer.get(self.start..self.fence(end).0).unwrap_or_default()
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
        if (self.base..=self.base + self.end as u64).contains(&offset) {
            self.start = (offset - self.base) as usize;
        } else if !self.has_failed() {
            // Files cannot be this long, and the system calls it a bad argument rather than the end.
            const FARTHEST: u64 = 1 << 43;
            (self.base, self.start, self.end) = (offset.min(FARTHEST), 0, 0);
            self.failure = self.source.move_to(self.base).err();
            self.ended = self.has_failed();
        }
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

/// One input can feed another. Once what was peeked at is used up, reads go straight through.
impl<S: Read> Read for Input<S> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.start < self.end {
            let read = self.held().read(out)?;
            self.consume(read);
            return Ok(read);
        }
        if self.ended {
            return self.failure.take().map_or(Ok(0), Err);
        }
        loop {
            match self.source.read(out) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result,
            }
        }
    }
}
