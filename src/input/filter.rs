//! A layer that changes bytes on their way from a source.

use std::io::{self, Read};

use super::buffered::Input;

/// The state of a layer. It borrows its input for each call, so its code does not depend on the
/// type of the caller's source.
pub(crate) trait Filter {
    /// As [`Read::read`]. After `WouldBlock` the call can be made again, and no byte is lost.
    fn read(&mut self, input: &mut Input<dyn Read + '_>, out: &mut [u8]) -> io::Result<usize>;
}

/// A source as seen through a [`Filter`].
pub(crate) struct Filtered<F, S> {
    pub(super) filter: F,
    pub(super) input: Input<S>,
}

impl<S> Input<S> {
    /// Puts `filter` over this input. Nothing is read yet.
    pub(crate) fn through<F: Filter>(self, filter: F) -> Input<Filtered<F, S>> {
        let origin = self.origin.clone();
        Input::new(Filtered { filter, input: self }, origin)
    }
}

impl<F: Filter, S: Read> Read for Filtered<F, S> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.filter.read(&mut self.input, out)
    }
}

/// Bytes that a filter has made and not yet handed on.
#[derive(Default)]
pub(crate) struct Pending {
    bytes: Vec<u8>,
    given: usize,
}

impl Pending {
    /// The empty buffer to make more bytes in, or `None` while some are still waiting.
    pub(crate) fn vacant(&mut self) -> Option<&mut Vec<u8>> {
        if self.given < self.bytes.len() {
            return None;
        }
        self.bytes.clear();
        self.given = 0;
        Some(&mut self.bytes)
    }
}

impl Read for Pending {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let read = (&self.bytes[self.given..]).read(out)?;
        self.given += read;
        Ok(read)
    }
}
