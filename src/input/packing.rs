//! Telling from its first bytes whether input is compressed.

use bstr::ByteSlice;

/// A way to compress.
#[derive(Clone, Copy)]
pub(super) enum Packing {
    Gzip,
    Zlib,
    /// With no header, as in a zip archive.
    #[cfg(feature = "gzip")]
    Deflate,
}

/// A compressed stream near the start of some input.
#[cfg_attr(not(feature = "gzip"), allow(dead_code, reason = "it is found only to be refused"))]
pub(crate) struct Packed {
    pub(super) packing: Packing,
    /// The length of the banner ahead of the stream.
    pub(super) start: usize,
}

impl Packed {
    /// The compressed stream of input that starts with `head`, if it has one.
    pub(crate) fn find(head: &[u8]) -> Option<Self> {
        if head.starts_with(b"\x1f\x8b") {
            return Some(Self { packing: Packing::Gzip, start: 0 });
        }
        // `atrace -z` prints its progress and `TRACE:` as text, and the rest as a zlib stream.
        let banner = head.find("TRACE:")? + "TRACE:".len();
        let start =
            banner + head[banner..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        let is_zlib = matches!(head[start..], [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..]);
        is_zlib.then_some(Self { packing: Packing::Zlib, start })
    }
}
