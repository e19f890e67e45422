//! The compression of version 7, and parts of the file that are fetched only when they are needed.

use std::ops::Range;

use crate::error::{ErrorKind, Result};
use crate::name::Escaped;
use crate::parse::Parsed;
use crate::sched::binary::decode::Bytes;
use crate::sched::binary::order::Order;
use crate::sched::binary::symbols::MAX_SYMBOL_BYTES;

/// The most bytes of one section, packed or plain. The kernel's symbols are by far the largest.
const MAX_SECTION_BYTES: usize = MAX_SYMBOL_BYTES;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Algorithm {
    #[cfg(feature = "gzip")]
    Zlib,
    #[cfg(feature = "zstd")]
    Zstd,
}

impl Algorithm {
    /// The algorithm that the header calls `name`.
    pub(super) fn named(name: &[u8]) -> Result<Option<Self>, ErrorKind> {
        match name {
            b"none" => Ok(None),
            #[cfg(feature = "gzip")]
            b"zlib" => Ok(Some(Self::Zlib)),
            #[cfg(not(feature = "gzip"))]
            b"zlib" => Err(ErrorKind::UnknownFormat(
                "this trace.dat is compressed with zlib, and tracenom was built without its `gzip` feature",
            )),
            #[cfg(feature = "zstd")]
            b"zstd" => Ok(Some(Self::Zstd)),
            #[cfg(not(feature = "zstd"))]
            b"zstd" => Err(ErrorKind::UnknownFormat(
                "this trace.dat is compressed with zstd, and tracenom was built without its `zstd` feature",
            )),
            _ => Err(ErrorKind::syntax(
                "the compression `none`, `zlib` or `zstd`",
                format_args!("`{}`", Escaped(&name[..name.len().min(16)])),
            )),
        }
    }
}

/// What stands before compressed bytes.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub(super) packed: usize,
    pub(super) plain: usize,
}

impl Sizes {
    pub(super) const BYTES: usize = 8;

    pub(super) fn parse(input: &[u8], order: Order) -> Parsed<'_, Self> {
        let (input, packed) = order.number::<u32>(input)?;
        let (rest, plain) = order.number::<u32>(input)?;
        Ok((rest, Self { packed: packed as usize, plain: plain as usize }))
    }
}

/// The state of the decompressors, which all CPUs share.
#[derive(Default)]
pub(super) struct Unpacker {
    #[cfg(feature = "gzip")]
    zlib: Option<flate2::Decompress>,
    #[cfg(feature = "zstd")]
    zstd: Option<zstd::zstd_safe::DCtx<'static>>,
}

impl Unpacker {
    /// Replaces `out` with what `packed` holds, which must be `len` bytes.
    #[cfg_attr(not(any(feature = "gzip", feature = "zstd")), expect(unused))]
    pub(super) fn unpack(
        &mut self,
        algorithm: Algorithm,
        packed: &[u8],
        len: usize,
        out: &mut Vec<u8>,
    ) -> Result<(), ErrorKind> {
        out.clear();
        out.reserve_exact(len);
        let is_whole: bool = match algorithm {
            #[cfg(feature = "gzip")]
            Algorithm::Zlib => {
                let zlib = self.zlib.get_or_insert_with(|| flate2::Decompress::new(true));
                zlib.reset(true);
                let status = zlib.decompress_vec(packed, out, flate2::FlushDecompress::Finish);
                matches!(status, Ok(flate2::Status::StreamEnd))
            }
            #[cfg(feature = "zstd")]
            Algorithm::Zstd => self.zstd.get_or_insert_default().decompress(out, packed).is_ok(),
        };
        if is_whole && out.len() == len {
            return Ok(());
        }
        out.clear();
        Err(ErrorKind::syntax(format!("compressed data that holds {len} bytes"), "damaged data"))
    }
}

/// Bytes that lie within the file and have not been read.
#[derive(Clone, Default)]
pub(super) struct Stored {
    pub(super) place: Range<u64>,
    pub(super) packing: Option<Packing>,
    /// How many of the first plain bytes are only the length of the rest.
    pub(super) prefix: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Packing {
    pub(super) algorithm: Algorithm,
    pub(super) plain_len: usize,
}

/// Bytes that have been read, as the file stores them.
pub(super) struct Fetched {
    bytes: Vec<u8>,
    stored: Stored,
}

impl Stored {
    pub(super) fn plain(place: Range<u64>) -> Self {
        Self { place, ..Self::default() }
    }

    pub(super) fn fetch(&self, input: &mut Bytes<'_>) -> Result<Fetched> {
        let len = self.place.end - self.place.start;
        let plain_len = self.packing.map_or(0, |packing| packing.plain_len);
        if len.max(plain_len as u64) > MAX_SECTION_BYTES as u64 {
            let kind = ErrorKind::limit(MAX_SECTION_BYTES, "bytes for one section");
            return Err(input.error_at(self.place.start, kind));
        }
        let mut bytes = vec![0; len as usize];
        if input.read_at(self.place.start, &mut bytes)? < bytes.len() {
            return Err(input.ended_early(ErrorKind::Truncated("a section")));
        }
        Ok(Fetched { bytes, stored: self.clone() })
    }

    /// The plain bytes.
    pub(super) fn read(&self, input: &mut Bytes<'_>) -> Result<Vec<u8>> {
        self.fetch(input)?.unpack().map_err(|kind| input.error_at(self.place.start, kind))
    }
}

impl Fetched {
    pub(super) fn unpack(self) -> Result<Vec<u8>, ErrorKind> {
        let Self { mut bytes, stored } = self;
        if let Some(Packing { algorithm, plain_len }) = stored.packing {
            let packed = std::mem::take(&mut bytes);
            Unpacker::default().unpack(algorithm, &packed, plain_len, &mut bytes)?;
        }
        bytes.drain(..stored.prefix.min(bytes.len()));
        Ok(bytes)
    }
}
