//! The buffer of an input. It borrows its source for each call, so it is compiled only once.

use std::io::{self, Read};

use crate::detect::{self, HEAD_BYTES};

/// A buffer starts small, so that a small file is cheap to open, and grows while reads fill it.
const FIRST_CAPACITY: usize = 8 << 10;
const STREAMING_CAPACITY: usize = 128 << 10;

/// The bytes that have been read from a source, and whether more can be.
#[derive(Default)]
pub(super) struct Window {
    pub(super) buffer: Vec<u8>,
    /// The bytes from `start` to `end` are read and not yet consumed.
    pub(super) start: usize,
    pub(super) end: usize,
    /// The offset in the source of the buffer's first byte.
    pub(super) base: u64,
    /// Whether the source has ended, failed or blocked.
    pub(super) ended: bool,
    pub(super) failure: Option<io::Error>,
}

impl Window {
    #[inline]
    pub(super) fn held(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    #[inline]
    pub(super) fn offset(&self) -> u64 {
        self.base + self.start as u64
    }

    /// Reads once, to a total of at most `most` unconsumed bytes. False at the end of the source.
    pub(super) fn fill(&mut self, source: &mut dyn Read, most: usize) -> bool {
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
        let read =
            read_uninterrupted(source, &mut self.buffer[held..room]).unwrap_or_else(|error| {
                self.failure = Some(error);
                0
            });
        self.end += read;
        self.ended = read == 0;
        !self.ended
    }

    /// Reads until `len` bytes are held. False if the source ends first.
    pub(super) fn fill_to(&mut self, source: &mut dyn Read, len: usize) -> bool {
        while self.held().len() < len && self.fill(source, len.max(STREAMING_CAPACITY)) {}
        self.held().len() >= len
    }

    /// Reads the bytes that tell the format, without waiting past a live source's first record.
    pub(super) fn format_head(&mut self, source: &mut dyn Read) -> io::Result<&[u8]> {
        loop {
            let held = self.held().len().min(HEAD_BYTES);
            if let Some(head) = detect::through_first_event(&self.held()[..held]) {
                return Ok(&self.held()[..head.len()]);
            }
            if held == HEAD_BYTES {
                return Ok(&self.held()[..held]);
            }
            if !self.fill_to(source, held + 1) {
                self.unblock()?;
                return Ok(self.held());
            }
        }
    }

    /// If the source stopped because it would block, gives that error and lets it be read again.
    pub(super) fn unblock(&mut self) -> io::Result<()> {
        let blocked = self.failure.take_if(|error| error.kind() == io::ErrorKind::WouldBlock);
        self.ended &= blocked.is_none();
        blocked.map_or(Ok(()), Err)
    }

    /// Gives the held bytes. Once they are used up, reads go straight to the source.
    pub(super) fn read(&mut self, source: &mut dyn Read, out: &mut [u8]) -> io::Result<usize> {
        if self.start < self.end {
            let read = self.held().read(out)?;
            self.start += read;
            return Ok(read);
        }
        if self.ended {
            self.unblock()?;
            return self.failure.take().map_or(Ok(0), Err);
        }
        read_uninterrupted(source, out)
    }
}

pub(super) fn read_uninterrupted(source: &mut dyn Read, out: &mut [u8]) -> io::Result<usize> {
    loop {
        match source.read(out) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
