//! Compressed data of any length: a count of chunks, and each with its sizes.

use std::ops::Range;

use super::compression::{Algorithm, Sizes, Unpacker};
use crate::error::{ErrorKind, Result};
use crate::input::MAX_ITEM_BYTES;
use crate::parse::Parsed;
use crate::sched::binary::decode::Bytes;
use crate::sched::binary::order::Order;

const A_CHUNK: &str = "a chunk of compressed data";

/// trace-cmd 3.1 leaves the bytes of the count out of the size that it gives the list.
const COUNT_BYTES: u64 = 4;

/// A walk through one list of chunks.
#[derive(Clone)]
pub(super) struct Chunks {
    /// The part of the list that is still to be walked.
    pub(super) rest: Range<u64>,
    /// How many chunks that has, once the count has been read.
    left: Option<u32>,
    order: Order,
}

/// One chunk, of which only the sizes have been read.
#[derive(Clone, Copy)]
pub(super) struct Chunk {
    pub(super) offset: u64,
    pub(super) sizes: Sizes,
}

/// What unpacks chunks, for all CPUs.
#[derive(Default)]
pub(super) struct ChunkReader {
    unpacker: Unpacker,
    packed: Vec<u8>,
}

impl Chunks {
    pub(super) fn new(place: Range<u64>, order: Order) -> Self {
        Self { rest: place, left: None, order }
    }

    /// The next chunk. An error ends the walk, since nothing tells where another would start.
    pub(super) fn next(&mut self, input: &mut Bytes<'_>) -> Result<Option<Chunk>> {
        let chunk = self.step(input);
        if chunk.is_err() {
            (self.left, self.rest.start) = (Some(0), self.rest.end);
        }
        chunk
    }

    /// Whether the chunks that the count promised have all been given.
    pub(super) fn is_counted_out(&self) -> bool {
        self.left == Some(0)
    }

    fn step(&mut self, input: &mut Bytes<'_>) -> Result<Option<Chunk>> {
        let left = match self.left {
            Some(left) => left,
            None => {
                self.read::<{ COUNT_BYTES as usize }, _>(input, |it, order| order.number(it))?
            }
        };
        let offset = self.rest.start;
        let found = match (left, self.rest.is_empty()) {
            (0, true) => {
                self.left = Some(0);
                return Ok(None);
            }
            (0, false) => "more data than its count of chunks",
            (_, true) => "less data than its count of chunks",
            (_, false) => {
                let sizes = self.read::<{ Sizes::BYTES }, _>(input, Sizes::parse)?;
                self.rest.start += sizes.packed as u64;
                self.left = Some(left - 1);
                if self.rest.start > self.rest.end + COUNT_BYTES {
                    "a chunk that runs past the end of its list"
                } else if sizes.packed == 0 {
                    "an empty chunk"
                } else {
                    return Ok(Some(Chunk { offset, sizes }));
                }
            }
        };
        Err(input.error_at(offset, ErrorKind::syntax("a sound list of chunks", found)))
    }

    fn read<const N: usize, T>(
        &mut self,
        input: &mut Bytes<'_>,
        parser: fn(&[u8], Order) -> Parsed<'_, T>,
    ) -> Result<T> {
        let mut bytes = [0; N];
        let len = input.read_at(self.rest.start, &mut bytes)?;
        self.rest.start += N as u64;
        let parsed = parser(&bytes[..len], self.order).map(|(_, value)| value);
        parsed.map_err(|_| input.ended_early(ErrorKind::Truncated(A_CHUNK)))
    }
}

impl Chunk {
    /// Replaces `out` with the bytes of the chunk, as they are stored.
    pub(super) fn read_packed(self, input: &mut Bytes<'_>, out: &mut Vec<u8>) -> Result<()> {
        out.resize(self.sizes.packed, 0);
        if input.read_at(self.offset + Sizes::BYTES as u64, out)? < out.len() {
            return Err(input.ended_early(ErrorKind::Truncated(A_CHUNK)));
        }
        Ok(())
    }
}

impl ChunkReader {
    /// Replaces `out` with the plain bytes of `chunk`.
    pub(super) fn read(
        &mut self,
        input: &mut Bytes<'_>,
        algorithm: Algorithm,
        chunk @ Chunk { offset, sizes }: Chunk,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        if sizes.packed.max(sizes.plain) > MAX_ITEM_BYTES {
            let kind = ErrorKind::limit(MAX_ITEM_BYTES, "bytes for one chunk");
            return Err(input.error_at(offset, kind));
        }
        chunk.read_packed(input, &mut self.packed)?;
        let unpacked = self.unpacker.unpack(algorithm, &self.packed, sizes.plain, out);
        unpacked.map_err(|kind| input.error_at(offset, kind))
    }
}
