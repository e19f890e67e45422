//! What every kind of wrapper does.

use crate::error::ErrorKind;
use crate::input::MAX_RECORD_BYTES;

/// Takes the trace out of one kind of wrapper, a piece at a time.
pub(super) trait Extract: Send + Sync {
    /// Appends the trace in the start of `piece` to `out`, and gives the number of bytes that it is
    /// done with. The rest comes again, with more after it. It must take something from a piece of
    /// [`MAX_RECORD_BYTES`].
    fn extract(&mut self, piece: Piece<'_>, out: &mut Vec<u8>) -> usize;

    /// Whether the wrapper has closed, and the bytes after it are a file that was joined to it.
    fn is_closed(&self) -> bool {
        false
    }

    /// Checks that the input may end here.
    fn finish(&self) -> Result<(), ErrorKind> {
        Ok(())
    }
}

/// The text that has been read and not yet dealt with.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub(super) text: &'a [u8],
    /// Whether the input ends after it.
    pub(super) is_last: bool,
}

impl<'a> Piece<'a> {
    /// The whole lines of the text. A line that is too long to hold comes in parts.
    pub(super) fn whole_lines(self) -> &'a [u8] {
        match memchr::memrchr(b'\n', self.text) {
            _ if self.is_last => self.text,
            Some(feed) => &self.text[..=feed],
            None if self.text.len() >= MAX_RECORD_BYTES => self.text,
            None => &[],
        }
    }
}
