//! UTF-16, decoded from a borrowed input.

use std::io::{self, Read};

use super::buffered::Input;
use super::filter::{Filter, Pending};

/// The most bytes of UTF-8 that are made at once.
const CHUNK_BYTES: usize = 64 << 10;

/// A decoder of text that starts with the byte order mark of UTF-16, in either order.
pub(super) struct Utf16 {
    /// `None` once the input has ended.
    decoder: Option<encoding_rs::Decoder>,
    pending: Pending,
}

impl Utf16 {
    pub(super) fn new() -> Self {
        // This decoder takes its byte order from the mark, and drops the mark.
        Self { decoder: Some(encoding_rs::UTF_16LE.new_decoder()), pending: Pending::default() }
    }
}

impl Filter for Utf16 {
    fn read(&mut self, input: &mut Input<dyn Read + '_>, out: &mut [u8]) -> io::Result<usize> {
        /// Room for the end of a character whose start the decoder holds.
        const CARRIED_BYTES: usize = 16;
        while let Some(text) = self.pending.vacant()
            && let Some(decoder) = &mut self.decoder
        {
            let is_last = input.try_peek(1)?.is_empty();
            if is_last {
                input.pass_on_failure()?;
            }
            text.resize(CHUNK_BYTES.min(2 * input.held().len()) + CARRIED_BYTES, 0);
            let (_, read, written, _) = decoder.decode_to_utf8(input.held(), text, is_last);
            text.truncate(written);
            input.consume(read);
            if is_last {
                self.decoder = None;
            }
        }
        self.pending.read(out)
    }
}
