//! The items that have been made and not yet given out.

use super::item::Item;
use crate::error::{Error, Result};

/// Records are read until this many items are ready, so that the loop over them stays tight.
const BATCH: usize = 64;

/// A batch of items and errors, which is filled and then drained.
///
/// Items are large. So each is built in its slot, and the slots have the type that the stream
/// gives, which lets an item reach its user in one copy.
#[derive(Default)]
pub(super) struct Ready {
    /// All are `None` but those from `given` up to `made`.
    slots: Vec<Option<Result<Item>>>,
    given: usize,
    made: usize,
}

impl Ready {
    #[inline]
    pub(super) fn is_drained(&self) -> bool {
        self.given >= self.made
    }

    /// Starts a new batch, once the last is drained.
    pub(super) fn restart(&mut self) {
        (self.given, self.made) = (0, 0);
    }

    /// Whether it is worth reading on before the items are given out.
    #[inline]
    pub(super) fn wants_more(&self) -> bool {
        self.made < BATCH
    }

    /// Adds the item that `make` gives.
    #[inline(always)]
    pub(super) fn push(&mut self, make: impl FnOnce() -> Item) {
        let slot = self.next_slot();
        // The slot holds `None`, so there is nothing to drop.
        std::mem::forget(slot.replace(Ok(make())));
    }

    pub(super) fn push_error(&mut self, error: Error) {
        *self.next_slot() = Some(Err(error));
    }

    /// Adds the end of the stream.
    pub(super) fn push_end(&mut self) {
        *self.next_slot() = None;
    }

    #[inline(always)]
    fn next_slot(&mut self) -> &mut Option<Result<Item>> {
        let index = self.made;
        if index >= self.slots.len() {
            self.grow();
        }
        self.made = index + 1;
        &mut self.slots[index]
    }

    #[cold]
    fn grow(&mut self) {
        self.slots.push(None);
    }

    /// The next item of a batch that is not drained.
    #[inline]
    pub(super) fn take(&mut self) -> Option<Result<Item>> {
        self.given += 1;
        self.slots[self.given - 1].take()
    }
}
