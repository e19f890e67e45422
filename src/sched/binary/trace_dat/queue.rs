//! The entries of all cursors in order of time, merged a batch at a time.
//!
//! The processor often guesses wrongly what kind of event comes next. In a loop of its own, the merge
//! does not wait for those guesses, and a stream of switches can pass over many entries at once.

use std::mem::take;
use std::ops::Range;

use super::cursor::{Cursor, Shared};
use super::page::Entry;
use crate::error::Result;
use crate::sched::binary::decode::Bytes;
use crate::sched::binary::merge::Merge;
use crate::sched::binary::tracepoint::Raw;

/// The entries of one batch. A set of them is the bits of a `u64`.
const BATCH: usize = u64::BITS as usize;

/// An entry, and the number of its cursor.
#[derive(Clone, Copy)]
pub(super) struct Item {
    pub(super) entry: Entry,
    pub(super) cursor: usize,
}

/// The entries that one cursor has listed.
#[derive(Default)]
struct Lane {
    entries: Vec<Entry>,
    /// How many of them have been merged.
    merged: usize,
}

pub(super) struct Queue {
    pub(super) cursors: Vec<Cursor>,
    lanes: Vec<Lane>,
    merge: Merge,
    /// The cursors that must take their place in the merge anew. They are refilled only once the
    /// batch that points into their pages is used up.
    unplaced: Range<usize>,
    entries: [Entry; BATCH],
    /// The cursor of each entry.
    owners: [u32; BATCH],
    next: usize,
    len: usize,
}

impl Queue {
    pub(super) fn new(cursors: Vec<Cursor>) -> Self {
        Self {
            lanes: cursors.iter().map(|_| Lane::default()).collect(),
            unplaced: 0..cursors.len(),
            cursors,
            merge: Merge::new(),
            entries: [Entry::notice(0); BATCH],
            owners: [0; BATCH],
            next: 0,
            len: 0,
        }
    }

    /// The same queue, with other threads to unpack the chunks of its cursors.
    #[cfg(feature = "rayon")]
    pub(super) fn unpacking_in_parallel(mut self) -> Self {
        let cpus = self.cursors.len();
        self.cursors.iter_mut().for_each(|cursor| cursor.pages.unpack_in_parallel(cpus));
        self
    }

    /// The entries of the batch that have not been taken.
    #[inline]
    pub(super) fn waiting(&self) -> &[Entry] {
        &self.entries[self.next..self.len]
    }

    #[inline]
    pub(super) fn is_used_up(&self) -> bool {
        self.next == self.len
    }

    /// Takes `count` of the waiting items.
    #[inline]
    pub(super) fn skip(&mut self, count: usize) {
        self.next += count;
    }

    /// The first of the waiting items, of which there must be one.
    #[inline]
    pub(super) fn first(&self) -> Item {
        let index = self.next % BATCH;
        Item { entry: self.entries[index], cursor: self.owners[index] as usize }
    }

    /// The record of an item of this batch. That of a notice is empty.
    #[inline]
    pub(super) fn record(&self, Item { entry, cursor }: Item) -> Raw<'_> {
        Raw {
            from: &self.cursors[cursor].pages.bytes[entry.start as usize..],
            len: entry.len.into(),
        }
    }

    /// Makes the next batch. False at the end.
    pub(super) fn refill(&mut self, input: &mut Bytes<'_>, shared: &mut Shared) -> Result<bool> {
        for slot in &mut self.unplaced {
            let (lane, cursor) = (&mut self.lanes[slot], &mut self.cursors[slot]);
            if lane.merged == lane.entries.len() {
                *lane = Lane {
                    entries: cursor.list(input, shared, take(&mut lane.entries))?,
                    merged: 0,
                };
            }
            match lane.entries.get(lane.merged) {
                Some(entry) => self.merge.set(slot, entry.time, 0),
                None => self.merge.clear(slot),
            }
        }
        let len =
            merge_batch(&mut self.merge, &mut self.lanes, &mut self.entries, &mut self.owners);
        if let Some(&last) = self.owners[..len].last() {
            self.unplaced = last as usize..last as usize + 1;
        }
        (self.next, self.len) = (0, len);
        Ok(len > 0)
    }
}

/// Merges until the batch is full or a lane is used up, and gives the length of the batch.
#[inline(never)]
fn merge_batch(
    merge: &mut Merge,
    lanes: &mut [Lane],
    entries: &mut [Entry; BATCH],
    owners: &mut [u32; BATCH],
) -> usize {
    let mut len = 0;
    merge.run(|slot| {
        let lane = &mut lanes[slot];
        let index = lane.merged;
        (entries[len % BATCH], owners[len % BATCH]) = (lane.entries[index], slot as u32);
        (len, lane.merged) = (len + 1, index + 1);
        lane.entries.get(index + 1).filter(|_| len < BATCH).map(|next| next.time)
    });
    len
}
