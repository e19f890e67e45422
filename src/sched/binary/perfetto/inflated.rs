//! Compressed packets, and the copy of their bundles that spares inflating them twice.

use std::io::{self, Read, Seek, SeekFrom, Write};

use tempfile::SpooledTempFile;

use crate::error::ErrorKind;
use crate::input::{MAX_COPY_BYTES, MAX_ITEM_BYTES, copy_failure};

/// The most bytes of the copy that stay in memory. A longer one goes to a temporary file.
const IN_MEMORY_BYTES: usize = 2 << 20;

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Zlib,
    Zstd,
}

impl Compression {
    /// The packets that `packed` holds.
    pub(super) fn inflate(self, packed: &[u8]) -> Result<Vec<u8>, ErrorKind> {
        let mut plain = vec![];
        match self.decoder(packed)?.take(MAX_ITEM_BYTES as u64 + 1).read_to_end(&mut plain) {
            Ok(..=MAX_ITEM_BYTES) => Ok(plain),
            Ok(_) => Err(ErrorKind::limit(MAX_ITEM_BYTES, "bytes for one inflated packet")),
            Err(_) => Err(ErrorKind::syntax("compressed packets", "damaged data")),
        }
    }

    #[cfg_attr(not(any(feature = "gzip", feature = "zstd")), expect(unused))]
    fn decoder(self, packed: &[u8]) -> Result<Box<dyn Read + '_>, ErrorKind> {
        match self {
            #[cfg(feature = "gzip")]
            Self::Zlib => Ok(Box::new(flate2::bufread::ZlibDecoder::new(packed))),
            #[cfg(not(feature = "gzip"))]
            Self::Zlib => Err(ErrorKind::UnknownFormat(
                "this Perfetto trace is compressed with zlib, and tracenom was built without its `gzip` feature",
            )),
            #[cfg(feature = "zstd")]
            Self::Zstd => Ok(Box::new(zstd::Decoder::with_buffer(packed).map_err(ErrorKind::Io)?)),
            #[cfg(not(feature = "zstd"))]
            Self::Zstd => Err(ErrorKind::UnknownFormat(
                "this Perfetto trace is compressed with zstd, and tracenom was built without its `zstd` feature",
            )),
        }
    }
}

/// The bundles that came out of compressed packets, one after another.
pub(super) struct Inflated {
    file: SpooledTempFile,
    len: u64,
}

impl Inflated {
    pub(super) fn new() -> Self {
        Self { file: SpooledTempFile::new(IN_MEMORY_BYTES), len: 0 }
    }

    /// Adds a bundle, and gives its offset. Every bundle is added before any is read.
    pub(super) fn add(&mut self, bundle: &[u8]) -> Result<u64, ErrorKind> {
        let offset = self.len;
        self.len += bundle.len() as u64;
        if self.len > MAX_COPY_BYTES {
            return Err(ErrorKind::Limit {
                limit: MAX_COPY_BYTES,
                unit: "bytes of inflated events",
            });
        }
        self.file.write_all(bundle).map_err(|error| ErrorKind::Io(copy_failure(error)))?;
        Ok(offset)
    }

    pub(super) fn read_at(&mut self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.read_exact(out)
    }
}
