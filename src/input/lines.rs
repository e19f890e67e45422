//! Text as whole lines, with line numbers and a bound on memory.

use std::io::{self, Read};

use super::buffered::Input;
use crate::error::{Error, ErrorKind};
use crate::parse::Mismatch;

/// The most bytes that a text record may take, its stack included.
pub(crate) const MAX_RECORD_BYTES: usize = 1 << 20;

/// The most lines ahead of the first record that can pass as a banner.
const MAX_BANNER_LINES: u32 = 100;

/// What came of asking for more lines.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum More {
    Lines,
    /// No further line fits within [`MAX_RECORD_BYTES`].
    Full,
    End,
}

/// A window of whole lines. Only the last line of the input can lack its line feed.
pub(crate) struct Lines<S: ?Sized> {
    /// The length of the whole lines at the front of the input.
    whole: usize,
    /// The number of the first of them.
    number: u64,
    /// The front of the input is the rest of a line that was refused.
    skipping: bool,
    /// The lines taken for a banner so far. `None` once there has been a record or an error.
    banner: Option<u32>,
    pub(crate) input: Input<S>,
}

impl<S> Lines<S> {
    pub(crate) fn new(input: Input<S>) -> Self {
        Self { whole: 0, number: 1, skipping: false, banner: Some(0), input }
    }

    /// Lines from the middle of a file. The partial line at the front, line `number`, is dropped.
    pub(crate) fn within(input: Input<S>, number: u64) -> Self {
        Self { whole: 0, number, skipping: true, banner: None, input }
    }
}

impl<S: Read + ?Sized> Lines<S> {
    #[inline]
    pub(crate) fn text(&self) -> &[u8] {
        &self.input.window.buffer[self.input.window.start..][..self.whole]
    }

    /// The number of the first line of [`text`](Self::text).
    #[inline]
    pub(crate) fn number(&self) -> u64 {
        self.number
    }

    /// Consumes `lines` lines, after which `left` bytes of the text remain.
    #[inline]
    pub(crate) fn advance(&mut self, lines: u64, left: usize) {
        self.input.consume(self.whole - left);
        self.whole = left;
        self.number += lines;
    }

    pub(crate) fn skip_line(&mut self) {
        let end = memchr::memchr(b'\n', self.text()).map_or(self.whole, |feed| feed + 1);
        self.advance(1, self.whole - end);
    }

    /// Reads until the text has at least one more line. The only error is that the source would
    /// block. Nothing is consumed by it, and the call can be made again.
    pub(crate) fn more(&mut self) -> Result<More, Error> {
        self.read_more().map_err(|error| {
            self.input.origin.error(error).at(Some(self.number), self.input.offset())
        })
    }

    fn read_more(&mut self) -> io::Result<More> {
        while self.skipping && !self.input.try_peek(1)?.is_empty() {
            let feed = memchr::memchr(b'\n', self.input.held());
            self.input.consume(feed.map_or(self.input.held().len(), |feed| feed + 1));
            self.skipping = feed.is_none();
            self.number += u64::from(feed.is_some());
        }
        let mut searched = self.whole;
        loop {
            let bytes = self.input.held();
            if let Some(feed) = memchr::memrchr(b'\n', &bytes[searched..]) {
                self.whole = searched + feed + 1;
                return Ok(More::Lines);
            }
            searched = bytes.len();
            if searched >= MAX_RECORD_BYTES {
                return Ok(More::Full);
            }
            if !self.input.try_fill(MAX_RECORD_BYTES)? {
                // What a failed source left unfinished is not a line.
                if searched == self.whole || self.input.has_failed() {
                    return Ok(More::End);
                }
                self.whole = searched;
                return Ok(More::Lines);
            }
        }
    }

    /// Makes sure that there is a line. `Err(None)` is the end of the stream. Any other error is
    /// an item: the source failed or would block, or the line is too long. `absent` describes a file
    /// with no record.
    pub(crate) fn require_line(&mut self, absent: &'static str) -> Result<(), Option<Error>> {
        if self.whole > 0 {
            return Ok(());
        }
        match self.more().map_err(Some)? {
            More::Lines => Ok(()),
            More::Full => {
                self.skipping = true;
                Err(Some(self.too_long()))
            }
            More::End => {
                let failure = self.input.take_failure();
                let failure = failure.map(|error| error.at(Some(self.number), self.input.offset()));
                self.input.consume(self.input.held().len());
                let only_a_banner = self.banner.take().is_some_and(|lines| lines > 0);
                let absent = || self.input.origin.error(ErrorKind::UnknownFormat(absent));
                Err(failure.or_else(|| only_a_banner.then(absent)))
            }
        }
    }

    /// Notes that the records have begun.
    #[inline]
    pub(crate) fn end_banner(&mut self) {
        self.banner = None;
    }

    pub(crate) fn is_in_banner(&self) -> bool {
        self.banner.is_some_and(|lines| lines < MAX_BANNER_LINES)
    }

    /// Skips a line of the banner.
    pub(crate) fn skip_banner_line(&mut self) {
        self.banner = self.banner.map(|lines| lines + 1);
        self.skip_line();
    }

    /// The error for a record that is too long.
    pub(crate) fn too_long(&mut self) -> Error {
        self.error(0, ErrorKind::limit(MAX_RECORD_BYTES, "bytes for a line with its call stack"))
    }

    /// Skips the first line, and gives the error for its `mismatch`.
    pub(crate) fn refuse_line(&mut self, mismatch: Mismatch) -> Error {
        let error = self.error(mismatch.offset(self.text()), mismatch.in_text(self.text()));
        self.skip_line();
        error
    }

    fn error(&mut self, column: usize, kind: ErrorKind) -> Error {
        self.end_banner();
        self.input.origin.error(kind).at(Some(self.number), self.input.offset() + column as u64)
    }
}
