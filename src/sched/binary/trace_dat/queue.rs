//! The entries of all cursors in order of time, merged a batch at a time.
//!
//! A loop that only merges has no branch that depends on the trace. What the decoding then gets
//! wrong about the kind of the next event does not hold the merge up.

use super::cursor::{Cursor, Shared};
use super::page::Entry;
use crate::error::Result;
use crate::sched::binary::decode::Bytes;
use crate::sched::binary::merge::Merge;

/// The entries of one batch. A set of them is the bits of a `u64`.
const BATCH: usize = u64::BITS as usize;

/// An entry, and the number of its cursor.
#[derive(Clone, Copy)]
pub(super) struct Item {
    pub(super) entry: Entry,
    pub(super) cursor: usize,
}

pub(super) struct Queue {
    pub(super) cursors: Vec<Cursor>,
    /// For each cursor, how many of its entries have been merged.
    merged: Vec<usize>,
    merge: Merge,
    /// The cursors that are to be refilled, once the batch that points into their pages is used up.
    spent: std::ops::Range<usize>,
    items: [Item; BATCH],
    next: usize,
    len: usize,
}

impl Queue {
    pub(super) fn new(cursors: Vec<Cursor>) -> Self {
        let item = Item { entry: Entry { time: 0, start: 0, len: 0, is_notice: false }, cursor: 0 };
        let (merged, spent) = (vec![0; cursors.len()], 0..cursors.len());
        Self { cursors, merged, merge: Merge::new(), spent, items: [item; BATCH], next: 0, len: 0 }
    }

    /// The items of the batch that have not been taken.
    #[inline]
    pub(super) fn waiting(&self) -> &[Item] {
        &self.items[self.next..self.len]
    }

    #[inline]
    pub(super) fn skip(&mut self, count: usize) {
        self.next += count;
    }

    /// The next item of the batch.
    #[inline]
    pub(super) fn pop(&mut self) -> Option<Item> {
        let item = (self.next < self.len).then(|| self.items[self.next % BATCH])?;
        self.next += 1;
        Some(item)
    }

    /// Makes the next batch. False at the end.
    pub(super) fn refill(&mut self, input: &mut Bytes<'_>, shared: &mut Shared) -> Result<bool> {
        for slot in &mut self.spent {
            self.cursors[slot].refill(input, shared)?;
            self.merged[slot] = 0;
            match self.cursors[slot].entries.first() {
                Some(first) => self.merge.set(slot, first.time, 0),
                None => self.merge.clear(slot),
            }
        }
        let mut len = 0;
        while len < BATCH
            && let Some(slot) = self.merge.first()
        {
            let (entries, merged) = (&self.cursors[slot].entries, &mut self.merged[slot]);
            self.items[len] = Item { entry: entries[*merged], cursor: slot };
            (len, *merged) = (len + 1, *merged + 1);
            let Some(next) = entries.get(*merged) else {
                self.spent = slot..slot + 1;
                break;
            };
            self.merge.set(slot, next.time, 0);
        }
        (self.next, self.len) = (0, len);
        Ok(len > 0)
    }
}
