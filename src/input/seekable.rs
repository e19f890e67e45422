//! A source that may be able to seek, with its type erased.

use std::io::{self, Read};

use super::source::Raw;

/// The binary readers work on `Input<dyn Seekable>`, so that they are compiled once in this crate
/// and not again for each type of source.
pub(crate) trait Seekable: Read {
    /// As [`Raw::zero`].
    fn zero(&mut self) -> io::Result<u64>;

    /// As [`Raw::move_to`].
    fn move_to(&mut self, offset: u64) -> io::Result<()>;
}

impl<R: Read> Seekable for Raw<R> {
    fn zero(&mut self) -> io::Result<u64> {
        Raw::zero(self)
    }

    fn move_to(&mut self, offset: u64) -> io::Result<()> {
        Raw::move_to(self, offset)
    }
}
