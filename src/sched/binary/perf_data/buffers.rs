//! The memory of the runs: how much of each is held, and where the rest waits.

use std::io;

use super::run::{Run, Storage};
use super::spill::Spill;
use crate::error::{ErrorKind, Result};
use crate::sched::binary::decode::Bytes;

/// While less than this is held, a file's records are kept too, so small rounds are read only once.
const KEPT_BYTES: usize = 1 << 20;

/// Past this much, records that cannot be read again wait in a temporary file.
const SPILL_FROM_BYTES: usize = 6 << 20;

/// The most that is held of such records if that file cannot be written.
const MAX_HELD_BYTES: usize = 128 << 20;

/// What the buffers of the runs in files share, and the least and most that one gets.
const SHARED_BYTES: usize = 4 << 20;
const MIN_BUFFER_BYTES: usize = 256;
const MAX_BUFFER_BYTES: usize = 64 << 10;

/// How many buffers are kept for later runs. Freed memory goes back to the system, and is slow to
/// get again.
const SPARE_BUFFERS: usize = 16;

#[derive(Default)]
pub(super) struct Buffers {
    /// The capacity of the buffers of all runs.
    held: usize,
    spare: Vec<Vec<u8>>,
    /// The temporary file, once it is needed.
    spill: Option<Spill>,
    spill_has_failed: bool,
}

/// Whether the buffer of `run` may take `len` more bytes.
pub(super) fn has_room(run: &Run, len: usize) -> bool {
    run.buffer.len() + len <= MAX_BUFFER_BYTES
}

/// How many bytes a run reads at a time, when it is one of `runs`.
pub(super) fn share(runs: usize) -> usize {
    (SHARED_BYTES / runs).clamp(MIN_BUFFER_BYTES, MAX_BUFFER_BYTES)
}

impl Buffers {
    /// The buffer of a new run.
    pub(super) fn take(&mut self) -> Vec<u8> {
        self.spare.pop().inspect(|buffer| self.held += buffer.capacity()).unwrap_or_default()
    }

    /// Adds `bytes` to the end of `run`, in memory or else as a count of what is still in its file.
    pub(super) fn append(&mut self, run: &mut Run, bytes: &[u8]) {
        let len = bytes.len();
        let is_worth_keeping =
            run.unread == 0 && has_room(run, len) && self.held + len <= KEPT_BYTES;
        if run.storage != Storage::File || is_worth_keeping {
            self.held -= run.buffer.capacity();
            run.buffer.extend_from_slice(bytes);
            self.held += run.buffer.capacity();
        } else {
            run.unread += len as u64;
        }
    }

    /// Moves `run`, which will get no longer, to the temporary file if too much is held.
    pub(super) fn set_aside(&mut self, run: &mut Run) {
        let is_only_here = !run.can_be_read_again() && !run.held().is_empty();
        if is_only_here && self.held > SPILL_FROM_BYTES && !self.spill_has_failed {
            self.spill_has_failed = self.spill(run).is_err();
        }
    }

    fn spill(&mut self, run: &mut Run) -> io::Result<()> {
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(Spill::new()?),
        };
        run.spilled = Some(spill.write(run.held())?);
        self.give_back(run.unload());
        Ok(())
    }

    /// Reads up to `len` bytes of `run`, from the start of its next record. `input` is its file.
    pub(super) fn refill(
        &mut self,
        run: &mut Run,
        input: &mut Bytes<'_>,
        len: usize,
    ) -> Result<()> {
        self.held -= run.buffer.capacity();
        let refilled = run.refill(input, self.spill.as_mut(), len);
        self.held += run.buffer.capacity();
        refilled
    }

    /// Takes the buffer from a run that must wait, if it has outgrown its `share` and too much is
    /// held. That happens with many runs of long records.
    pub(super) fn trim(&mut self, run: &mut Run, share: usize) {
        if run.can_be_read_again() && self.held > 2 * SHARED_BYTES && run.buffer.capacity() > share
        {
            self.give_back(run.unload());
        }
    }

    /// Takes back all that a run had, once it has ended.
    pub(super) fn release(&mut self, Run { buffer, spilled, .. }: Run) {
        self.give_back(buffer);
        if let Some((spill, spilled)) = self.spill.as_mut().zip(spilled) {
            spill.release(spilled);
        }
    }

    fn give_back(&mut self, mut buffer: Vec<u8>) {
        self.held -= buffer.capacity();
        let is_useful = (1..=2 * MAX_BUFFER_BYTES).contains(&buffer.capacity());
        if is_useful && self.spare.len() < SPARE_BUFFERS {
            buffer.clear();
            self.spare.push(buffer);
        }
    }

    pub(super) fn limit_reached(&self) -> Option<ErrorKind> {
        let unit = "bytes waiting to be sorted, with no temporary file: some events come late";
        (self.held >= MAX_HELD_BYTES).then(|| ErrorKind::limit(MAX_HELD_BYTES, unit))
    }
}
