//! The pages of one CPU, fetched a few at a time.

use std::ops::Range;

#[cfg(feature = "rayon")]
use super::ahead::Ahead;
use super::chunks::{Chunk, ChunkReader, Chunks};
use super::compression::Algorithm;
use super::outline::{Buffer, Region};
use crate::error::{ErrorKind, Result};
use crate::sched::binary::decode::Bytes;
use crate::sched::binary::order::Order;

/// The most pages of one chunk. trace-cmd puts ten in each.
const MAX_CHUNK_PAGES: usize = 256;

/// What a cut is said to be in.
pub(super) const CPU_DATA: &str = "the data of a CPU";

/// What all CPUs use in turn.
#[derive(Default)]
pub(super) struct Scratch {
    reader: ChunkReader,
    plain: Vec<u8>,
}

pub(super) struct Pages {
    /// The pages at hand. The last one of a cut file may be short.
    pub(super) bytes: Vec<u8>,
    pub(super) page_size: usize,
    /// Whether the file ends before the pages that were asked for do.
    pub(super) is_cut: bool,
    /// The most bytes to hold, which are whole pages.
    share: usize,
    /// Where the pages at hand, or the chunk that they are from, start in the file.
    offset: u64,
    supply: Supply,
}

enum Supply {
    /// What is left of the region.
    Plain(Range<u64>),
    Packed(Packed),
}

struct Packed {
    algorithm: Algorithm,
    chunks: Chunks,
    /// A chunk that is larger than the share. It is unpacked again for each part, since holding one
    /// for each of many CPUs would take too much memory.
    unfinished: Option<Chunk>,
    /// The bytes of it that have been given.
    given: usize,
    /// The next chunks, if other threads are to unpack them.
    #[cfg(feature = "rayon")]
    ahead: Option<Box<Ahead>>,
}

impl Pages {
    /// The pages of `region`, of which about `share` bytes are held at a time.
    pub(super) fn new(buffer: &Buffer, region: &Region, order: Order, share: usize) -> Self {
        let supply = match (region.place.clone(), buffer.algorithm) {
            (Some(place), Some(algorithm)) => {
                let chunks = Chunks::new(place, order);
                Supply::Packed(Packed {
                    algorithm,
                    chunks,
                    unfinished: None,
                    given: 0,
                    #[cfg(feature = "rayon")]
                    ahead: None,
                })
            }
            (place, _) => Supply::Plain(place.unwrap_or_default()),
        };
        let (page_size, is_cut) = (buffer.page_size, region.place.is_none());
        let share = (share / page_size).max(1) * page_size;
        Self { bytes: vec![], page_size, is_cut, share, offset: 0, supply }
    }

    /// Has other threads unpack the chunks. This is one of `cpus` CPUs, and nothing has been fetched.
    #[cfg(feature = "rayon")]
    pub(super) fn unpack_in_parallel(&mut self, cpus: usize) {
        if let Supply::Packed(Packed { algorithm, chunks, ahead, .. }) = &mut self.supply {
            *ahead = Some(Ahead::new(*algorithm, chunks.clone(), cpus, self.share).into());
        }
    }

    /// Replaces the pages at hand with the next. False at the end. After an error there are none.
    pub(super) fn fetch(&mut self, input: &mut Bytes<'_>, scratch: &mut Scratch) -> Result<bool> {
        let fetched = self.try_fetch(input, scratch);
        if !matches!(fetched, Ok(true)) {
            self.bytes = vec![];
        }
        fetched
    }

    fn try_fetch(&mut self, input: &mut Bytes<'_>, scratch: &mut Scratch) -> Result<bool> {
        let packed = match &mut self.supply {
            Supply::Packed(packed) => packed,
            Supply::Plain(_) if self.is_cut => {
                return Err(input.origin.error(ErrorKind::Truncated(CPU_DATA)));
            }
            Supply::Plain(rest) => {
                let wanted = (rest.end - rest.start).min(self.share as u64) as usize;
                self.bytes.resize(wanted, 0);
                let len = input.read_at(rest.start, &mut self.bytes)?;
                self.bytes.truncate(len);
                (self.offset, self.is_cut) = (rest.start, len < wanted);
                rest.start += len as u64;
                return Ok(wanted > 0);
            }
        };
        let chunk = match packed.unfinished.take() {
            Some(chunk) => chunk,
            None => {
                packed.given = 0;
                let Some(chunk) = packed.chunks.next(input)? else { return Ok(false) };
                chunk
            }
        };
        self.offset = chunk.offset;
        let len = chunk.sizes.plain;
        #[cfg(feature = "rayon")]
        if packed.ahead.as_mut().is_some_and(|it| it.take(input, chunk, &mut self.bytes)) {
            return Ok(true);
        }
        if len <= self.share {
            scratch.reader.read(input, packed.algorithm, chunk, &mut self.bytes)?;
        } else if len.div_ceil(self.page_size) > MAX_CHUNK_PAGES {
            let kind = ErrorKind::limit(MAX_CHUNK_PAGES, "pages in one chunk");
            return Err(input.error_at(chunk.offset, kind));
        } else {
            scratch.reader.read(input, packed.algorithm, chunk, &mut scratch.plain)?;
            let part = packed.given..len.min(packed.given + self.share);
            (packed.given, packed.unfinished) = (part.end, (part.end < len).then_some(chunk));
            scratch.plain[part].clone_into(&mut self.bytes);
        }
        Ok(true)
    }

    /// The offset in the file of the byte at `index`, or else of the chunk that it is from.
    pub(super) fn offset_of(&self, index: usize) -> u64 {
        match self.supply {
            Supply::Plain(_) => self.offset + index as u64,
            Supply::Packed(_) => self.offset,
        }
    }
}
