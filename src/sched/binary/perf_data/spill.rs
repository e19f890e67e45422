//! A temporary file for records that must wait and cannot be read again from their source.
//!
//! It is divided into blocks that are used again, so it grows with the records that wait at one
//! time and not with the length of the recording.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use smallvec::SmallVec;

const BLOCK_BYTES: usize = 64 << 10;

pub(super) struct Spill {
    file: File,
    /// How many blocks the file has.
    blocks: u32,
    free: Vec<u32>,
}

/// Some bytes that are in the file.
pub(super) struct Spilled {
    blocks: SmallVec<[u32; 4]>,
    len: usize,
}

impl Spill {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile()?, blocks: 0, free: vec![] })
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> io::Result<Spilled> {
        let mut spilled = Spilled { blocks: SmallVec::new(), len: bytes.len() };
        for part in bytes.chunks(BLOCK_BYTES) {
            let block = self.free.pop().unwrap_or(self.blocks);
            self.blocks = self.blocks.max(block + 1);
            self.seek(block, 0)?;
            self.file.write_all(part)?;
            spilled.blocks.push(block);
        }
        Ok(spilled)
    }

    /// Fills `out` from the place in `spilled` that is `left` bytes before its end.
    pub(super) fn read(
        &mut self,
        spilled: &Spilled,
        left: usize,
        mut out: &mut [u8],
    ) -> io::Result<()> {
        let mut start = spilled.len - left;
        while !out.is_empty() {
            let (part, rest) = out.split_at_mut(out.len().min(BLOCK_BYTES - start % BLOCK_BYTES));
            self.seek(spilled.blocks[start / BLOCK_BYTES], start % BLOCK_BYTES)?;
            self.file.read_exact(part)?;
            (start, out) = (start + part.len(), rest);
        }
        Ok(())
    }

    pub(super) fn release(&mut self, spilled: Spilled) {
        self.free.extend(spilled.blocks);
    }

    fn seek(&mut self, block: u32, within: usize) -> io::Result<u64> {
        self.file.seek(SeekFrom::Start(u64::from(block) * BLOCK_BYTES as u64 + within as u64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn released_blocks_are_used_again_and_a_read_may_span_them() {
        let bytes: Vec<u8> = (0..2 * BLOCK_BYTES + 9).map(|index| (index % 251) as u8).collect();
        let mut spill = Spill::new().unwrap();
        let first = spill.write(&[7; 3 * BLOCK_BYTES]).unwrap();
        spill.release(first);
        let (second, mut out) = (spill.write(&bytes).unwrap(), vec![0; bytes.len() - 5]);
        spill.read(&second, bytes.len() - 3, &mut out).unwrap();
        assert_eq!((&out[..], spill.blocks), (&bytes[3..bytes.len() - 2], 3));
    }
}
