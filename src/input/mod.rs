//! From a `Read` to buffered bytes and lines. Nothing here knows a grammar.
//!
//! Text passes through layers, each with a buffer that is only used to look ahead:
//! [`Raw`], then [`Unpacked`], then [`Decoded`], then [`Lines`]. The work of each layer is done by
//! functions that take a `dyn Read`, so it is compiled here and not in the caller's crate.

mod binary;
mod buffered;
mod decode;
mod filter;
#[cfg(feature = "gzip")]
mod inflate;
mod lines;
mod origin;
mod packing;
mod raw;
#[cfg(any(feature = "_binary", feature = "gzip"))]
mod spool;
mod unpack;
#[cfg(feature = "utf16")]
mod utf16;
mod window;
#[cfg(feature = "gzip")]
mod zip;

pub(crate) use self::binary::{Fence, MAX_ITEM_BYTES};
pub(crate) use self::buffered::Input;
pub(crate) use self::decode::Decoded;
pub(crate) use self::filter::{Filter, Filtered, Pending};
pub(crate) use self::lines::{Lines, MAX_RECORD_BYTES, More};
pub(crate) use self::origin::Origin;
pub use self::origin::Progress;
pub(crate) use self::packing::Packed;
pub(crate) use self::raw::{Raw, Seekable};
#[cfg(feature = "_binary")]
pub(crate) use self::spool::{MAX_COPY_BYTES, Spool, copy_failure};
pub(crate) use self::unpack::Unpacked;
