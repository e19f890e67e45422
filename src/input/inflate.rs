//! One gzip member, zlib stream or file of a zip archive, decompressed from a borrowed input.

use std::io::{self, BufRead, Cursor, Read};

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};

use super::buffered::Input;
use super::filter::Filter;
use super::packing::Packing;
use crate::error::ErrorKind;

/// The most compressed bytes that a decoder is handed at once.
const FEED_BYTES: usize = 32 << 10;

/// A decoder. When it ends, the input stands at the first byte after its stream.
pub(super) enum Inflater {
    Gzip(Box<GzDecoder<Feed>>),
    Zlib(Box<ZlibDecoder<Feed>>),
    Deflate(Box<DeflateDecoder<Feed>>),
}

impl Inflater {
    pub(super) fn new(packing: Packing) -> Self {
        match packing {
            Packing::Gzip => Self::Gzip(GzDecoder::new(Feed::default()).into()),
            Packing::Deflate => Self::Deflate(DeflateDecoder::new(Feed::default()).into()),
            Packing::Zlib => Self::Zlib(ZlibDecoder::new(Feed::default()).into()),
        }
    }

    fn feed(&mut self) -> &mut Feed {
        match self {
            Self::Gzip(decoder) => decoder.get_mut(),
            Self::Zlib(decoder) => decoder.get_mut(),
            Self::Deflate(decoder) => decoder.get_mut(),
        }
    }
}

impl Filter for Inflater {
    fn read(&mut self, input: &mut Input<dyn Read + '_>, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let before = self.feed().bytes.position();
            let result = match self {
                Self::Gzip(decoder) => decoder.read(out),
                Self::Zlib(decoder) => decoder.read(out),
                Self::Deflate(decoder) => decoder.read(out),
            };
            input.consume((self.feed().bytes.position() - before) as usize);
            match result.as_ref().map_err(io::Error::kind) {
                Err(io::ErrorKind::WouldBlock) => {}
                Err(io::ErrorKind::UnexpectedEof) => {
                    input.pass_on_failure()?;
                    return Err(io::Error::other(ErrorKind::Truncated("a compressed stream")));
                }
                _ => return result,
            }
            let held = input.try_peek(1)?;
            let feed = self.feed();
            feed.is_at_end = held.is_empty();
            feed.bytes.set_position(0);
            held[..held.len().min(FEED_BYTES)].clone_into(feed.bytes.get_mut());
        }
    }
}

/// A copy of the input's next bytes, since flate2's decoders must own what they read. When it is
/// used up it says `WouldBlock`, from which they can resume.
#[derive(Default)]
pub(super) struct Feed {
    bytes: Cursor<Vec<u8>>,
    is_at_end: bool,
}

impl Read for Feed {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.bytes.read(out)
    }
}

impl BufRead for Feed {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        match self.bytes.fill_buf()? {
            [] if !self.is_at_end => Err(io::ErrorKind::WouldBlock.into()),
            bytes => Ok(bytes),
        }
    }

    fn consume(&mut self, len: usize) {
        self.bytes.consume(len);
    }
}
