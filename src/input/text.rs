//! From stored bytes to text: decompression, byte order marks and UTF-16.

use std::io::{self, Read};
use std::mem;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::{Input, Raw};
use crate::error::ErrorKind;
use crate::format::{self, HEAD_BYTES};

/// A source, unpacked and decoded.
pub(crate) type Decoded<R> = DecodeReaderBytes<Unpacked<R>, Vec<u8>>;

impl<R: Read> Input<Raw<R>> {
    /// The text of a whole file. Nothing is read yet.
    pub(crate) fn into_text(self) -> Input<Decoded<R>> {
        let origin = self.origin.clone();
        let mut builder = DecodeReaderBytesBuilder::new();
        let decoded = builder.utf8_passthru(true).strip_bom(true).build(Unpacked::Unknown(self));
        Input::new(decoded, origin)
    }

    /// The text of a part of a plain file, whose first bytes mean nothing special.
    pub(crate) fn into_plain_text(self) -> Input<Decoded<R>> {
        let origin = self.origin.clone();
        let mut builder = DecodeReaderBytesBuilder::new();
        Input::new(builder.bom_sniffing(false).build(Unpacked::Plain(self)), origin)
    }
}

impl<S: Read> Input<S> {
    /// The bytes that tell the format, read without waiting past a live source's first record.
    /// They are the same however the source divides its reads.
    pub(crate) fn text_head(&mut self) -> &[u8] {
        loop {
            let held = self.held().len().min(HEAD_BYTES);
            if let Some(head) = format::through_first_event(&self.held()[..held]) {
                return &self.held()[..head.len()];
            }
            if held == HEAD_BYTES || self.peek(held + 1).len() == held {
                return &self.held()[..held];
            }
        }
    }

    /// How the input is compressed, and where the compressed stream starts.
    pub(crate) fn packing(&mut self) -> Option<(Packing, usize)> {
        if self.head(2) == b"\x1f\x8b" {
            return Some((Packing::Gzip, 0));
        }
        // `atrace -z` prints its progress and `TRACE:` as text, and the rest as a zlib stream.
        let head = self.text_head();
        let banner = memchr::memmem::find(head, b"TRACE:")? + "TRACE:".len();
        let breaks = head[banner..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        let zlib = matches!(head[banner + breaks..], [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..]);
        zlib.then_some((Packing::Zlib, banner + breaks))
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Packing {
    Gzip,
    Zlib,
}

/// A source, decompressed if its first bytes say so.
pub(crate) enum Unpacked<R> {
    Unknown(Input<Raw<R>>),
    Plain(Input<Raw<R>>),
    #[cfg(feature = "gzip")]
    Gzip(Box<flate2::read::MultiGzDecoder<Input<Raw<R>>>>),
    #[cfg(feature = "gzip")]
    Zlib(Box<flate2::read::ZlibDecoder<Input<Raw<R>>>>),
    Refused,
}

impl<R: Read> Unpacked<R> {
    fn of(mut input: Input<Raw<R>>) -> Self {
        let Some((packing, start)) = input.packing() else { return Self::Plain(input) };
        input.consume(start);
        match packing {
            #[cfg(feature = "gzip")]
            Packing::Gzip => Self::Gzip(flate2::read::MultiGzDecoder::new(input).into()),
            #[cfg(feature = "gzip")]
            Packing::Zlib => Self::Zlib(flate2::read::ZlibDecoder::new(input).into()),
            #[cfg(not(feature = "gzip"))]
            _ => Self::Refused,
        }
    }
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        #[cfg(feature = "gzip")]
        let name_a_cut = |error: io::Error| match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                io::Error::other(ErrorKind::Truncated("a compressed stream"))
            }
            _ => error,
        };
        match self {
            Self::Unknown(_) => {
                if let Self::Unknown(input) = mem::replace(self, Self::Refused) {
                    *self = Self::of(input);
                }
                self.read(out)
            }
            Self::Plain(input) => input.read(out),
            #[cfg(feature = "gzip")]
            Self::Gzip(decoder) => decoder.read(out).map_err(name_a_cut),
            #[cfg(feature = "gzip")]
            Self::Zlib(decoder) => decoder.read(out).map_err(name_a_cut),
            Self::Refused => Err(io::Error::other(ErrorKind::UnknownFormat(
                "this input is compressed, and tracenom was built without its `gzip` feature",
            ))),
        }
    }
}
