//! A run: records that follow each other in a file and are in order of time.

use super::pieces::Stretch;
use super::spill::{Spill, Spilled};
use crate::error::{ErrorKind, Result};
use crate::input::copy_failure;
use crate::sched::binary::decode::Bytes;

/// Where records came from, and so whether they can be read again.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Storage {
    File,
    Stream,
    /// A compressed record. Its offset stands for all the records in it.
    #[default]
    Inflated,
}

/// The records of a run that are not yet delivered. The first are in memory, and the rest in a file.
#[derive(Default)]
pub(super) struct Run {
    pub(super) buffer: Vec<u8>,
    /// How much of the buffer has been delivered.
    pub(super) used: usize,
    /// Whether the next record is whole in the buffer, and the merge has its time.
    pub(super) is_ready: bool,
    /// Its place among the runs in the order of the file, which settles equal times.
    pub(super) rank: u32,
    /// The index of its file.
    pub(super) member: usize,
    pub(super) storage: Storage,
    /// The offset of the buffer's first byte.
    pub(super) base: u64,
    /// How many bytes after the buffer are still in the file, or among the spilled ones.
    pub(super) unread: u64,
    /// Its copy in the temporary file, if it has one.
    pub(super) spilled: Option<Spilled>,
    /// The time of its last record.
    pub(super) last: u64,
    /// What it stands for, if it holds no records.
    pub(super) gap: Option<Gap>,
}

/// A place among the records of one CPU at which damage may have cost some.
#[derive(Clone, Copy, Default)]
pub(super) struct Gap {
    pub(super) time: u64,
    pub(super) cpu: Option<u32>,
}

impl Run {
    #[inline]
    pub(super) fn held(&self) -> &[u8] {
        &self.buffer[self.used..]
    }

    /// The offset to report for the record that starts `back` bytes before the next one.
    pub(super) fn offset(&self, back: usize) -> u64 {
        match self.storage {
            Storage::Inflated => self.base,
            Storage::File | Storage::Stream => self.base + (self.used - back) as u64,
        }
    }

    /// Whether `stretch`, which is at `offset` in the same file, continues the run.
    pub(super) fn leads_to(&self, stretch: Stretch<'_>, offset: u64) -> bool {
        let end = self.base + self.buffer.len() as u64 + self.unread;
        self.storage != Storage::Inflated && end == offset && self.last <= stretch.first
    }

    /// Reads up to `len` bytes from the start of the next record. It must be more than are held.
    pub(super) fn refill(
        &mut self,
        input: &mut Bytes<'_>,
        spill: Option<&mut Spill>,
        len: usize,
    ) -> Result<()> {
        let held = self.held().len();
        let more = self.unread.min((len - held) as u64) as usize;
        self.buffer.copy_within(self.used.., 0);
        (self.base, self.used) = (self.offset(0), 0);
        self.buffer.reserve_exact((held + more).saturating_sub(self.buffer.len()));
        self.buffer.resize(held + more, 0);
        self.buffer.shrink_to(len);
        let left = self.unread as usize;
        self.unread -= more as u64;
        if let Some((spill, spilled)) = spill.zip(self.spilled.as_ref()) {
            let read = spill.read(spilled, left, &mut self.buffer[held..]);
            return read.map_err(|error| input.origin.error(copy_failure(error)));
        }
        if input.read_at(self.base + held as u64, &mut self.buffer[held..])? < more {
            return Err(input.ended_early(ErrorKind::Truncated("a record that was there before")));
        }
        Ok(())
    }

    pub(super) fn can_be_read_again(&self) -> bool {
        self.storage == Storage::File || self.spilled.is_some()
    }

    /// Gives up the buffer of a run that can be read again.
    pub(super) fn unload(&mut self) -> Vec<u8> {
        self.unread += self.held().len() as u64;
        (self.base, self.used, self.is_ready) = (self.offset(0), 0, false);
        std::mem::take(&mut self.buffer)
    }
}
