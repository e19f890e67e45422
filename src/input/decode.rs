//! The layer that drops a byte order mark, and turns UTF-16 into UTF-8.

use std::io::{self, Read};

use super::buffered::Input;
use super::filter::{Filter, Filtered};
use super::raw::Raw;
use super::unpack::Unpacked;
#[cfg(feature = "utf16")]
use super::utf16::Utf16;
use crate::signs::BYTE_ORDER_MARK;

/// A source, unpacked and decoded.
pub(crate) type Decoded<R> = Filtered<Decoder, Unpacked<R>>;

impl<R> Input<Unpacked<R>> {
    /// The text of a whole file. Nothing is read yet.
    pub(crate) fn decoded(self) -> Input<Decoded<R>> {
        self.through(Decoder(State::Start))
    }
}

impl<R> Input<Raw<R>> {
    /// The text of a part of a plain file, whose first bytes mean nothing special.
    pub(crate) fn plain_text(self) -> Input<Decoded<R>> {
        self.known_to_be_plain().through(Decoder(State::Plain))
    }
}

/// Decodes text as its byte order mark says. Text that has none is passed on as it is.
pub(crate) struct Decoder(State);

enum State {
    Start,
    Plain,
    #[cfg(feature = "utf16")]
    Utf16(Utf16),
}

impl Filter for Decoder {
    fn read(&mut self, input: &mut Input<dyn Read + '_>, out: &mut [u8]) -> io::Result<usize> {
        loop {
            self.0 = match &mut self.0 {
                State::Start => start(input)?,
                State::Plain => return input.read(out),
                #[cfg(feature = "utf16")]
                State::Utf16(decoder) => return decoder.read(input, out),
            };
        }
    }
}

fn start(input: &mut Input<dyn Read + '_>) -> io::Result<State> {
    match input.try_peek(BYTE_ORDER_MARK.len())? {
        #[cfg(feature = "utf16")]
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Ok(State::Utf16(Utf16::new())),
        #[cfg(not(feature = "utf16"))]
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            Err(io::Error::other(crate::error::ErrorKind::UnknownFormat(
                "this input is UTF-16, and tracenom was built without its `utf16` feature",
            )))
        }
        head => {
            if head.starts_with(BYTE_ORDER_MARK) {
                input.consume(BYTE_ORDER_MARK.len());
            }
            Ok(State::Plain)
        }
    }
}
