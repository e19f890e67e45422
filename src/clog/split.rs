//! Reading a byte range of a CLOG file. A split has the blocks that start in it, counted from the
//! first block.

use std::fs::File;
use std::path::Path;

use super::reader::ClogReader;
use crate::error::Result;
use crate::input::Origin;
use crate::split::Split;

impl ClogReader<File> {
    /// Cuts a file into splits of `size` bytes, for [`open_split`](Self::open_split).
    ///
    /// A per-rank file comes back as one split, since its times depend on its earlier records.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn splits(path: impl AsRef<Path>, size: u64) -> Result<Vec<Split>> {
        let path = path.as_ref();
        let size = if Self::open(path)?.walker().is_per_rank() { u64::MAX } else { size };
        let metadata = path.metadata().map_err(|error| Origin::of(path).error(error))?;
        Ok(Split::covering(metadata.len(), size).collect())
    }

    /// Opens one [`Split`] of a file. Its [`world_rank`](Self::world_rank) knows only the
    /// communicators that are made within the split, and the world.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn open_split(path: impl AsRef<Path>, split: &Split) -> Result<Self> {
        let (mut reader, range) = (Self::open(path)?, &split.range);
        let walker = reader.walker();
        let (blocks, is_whole) = (walker.blocks, walker.is_per_rank());
        let first = range.start.div_ceil(blocks.size).saturating_mul(blocks.size);
        let start = blocks.start.saturating_add(first);
        if !is_whole {
            walker.end = blocks.start.saturating_add(range.end);
        }
        walker.start_at(start);
        // The split that has the last block reports on the end of the file.
        let is_past_the_end =
            blocks.table.is_some_and(|table| start >= table) || walker.input.peek(1).is_empty();
        if first >= range.end || (first > 0 && (is_whole || is_past_the_end)) {
            walker.stop();
        }
        Ok(reader)
    }
}
