//! The merge of sorted streams by time.

/// The next event of one stream.
#[derive(Clone, Copy)]
struct Key {
    time: u64,
    /// The rank in the high half, and the slot in the low.
    place: u64,
}

/// What an empty slot holds, which comes after any stream.
const VACANT: Key = Key { time: u64::MAX, place: u64::MAX };

impl Key {
    #[inline]
    fn slot(self) -> usize {
        self.place as u32 as usize
    }

    #[inline]
    fn is_vacant(self) -> bool {
        self.place == VACANT.place
    }

    /// The one that comes first.
    #[inline]
    fn or_earlier(self, rival: Self) -> Self {
        // The CPUs of a real trace take turns in patterns, so a branch is faster here than none.
        let whole = |key: Self| u128::from(key.time) << 64 | u128::from(key.place);
        if whole(rival) < whole(self) { rival } else { self }
    }
}

/// Tells which of several streams has the earliest next event. Each stream has a numbered slot.
///
/// It is a tournament tree, so an update costs one comparison for each level.
pub(super) struct Merge {
    /// Node 1 is the root, and node `n` has the children `2n` and `2n + 1`. The second half are the slots.
    tree: Vec<Key>,
}

impl Merge {
    pub(super) fn new() -> Self {
        Self { tree: vec![VACANT; 2] }
    }

    /// The slot whose event comes next, or `None` if all are empty.
    #[inline]
    pub(super) fn first(&self) -> Option<usize> {
        (!self.tree[1].is_vacant()).then(|| self.tree[1].slot())
    }

    /// The time of the event that comes next.
    #[inline]
    pub(super) fn first_time(&self) -> Option<u64> {
        (!self.tree[1].is_vacant()).then(|| self.tree[1].time)
    }

    /// The slot whose event comes next, if that is before the time `until`.
    #[inline]
    pub(super) fn first_before(&self, until: u64) -> Option<usize> {
        (self.tree[1].time < until).then(|| self.tree[1].slot())
    }

    /// Says that the next event in `slot` is at `time`. Of equal times the lowest `rank` comes
    /// first, and of equal ranks the lowest slot. Memory follows the highest slot that is used.
    pub(super) fn set(&mut self, slot: usize, time: u64, rank: u32) {
        if slot >= self.tree.len() / 2 {
            self.grow(slot);
        }
        replay(&mut self.tree, slot, Key { time, place: u64::from(rank) << 32 | slot as u64 });
    }

    /// Says that the slot which is first has its next event at `time`.
    #[inline]
    pub(super) fn advance_first(&mut self, time: u64) {
        let first = self.tree[1];
        replay(&mut self.tree, first.slot(), Key { time, ..first });
    }

    /// Says that `slot` has no next event.
    pub(super) fn clear(&mut self, slot: usize) {
        if slot < self.tree.len() / 2 {
            replay(&mut self.tree, slot, VACANT);
        }
    }

    /// Hands the slot whose event comes next to `step`, which gives the time of the event after
    /// that in the same slot. It goes on until `step` gives none, which leaves that slot as it was.
    #[inline]
    #[cfg_attr(not(feature = "trace-dat"), allow(dead_code, reason = "trace.dat uses it"))]
    pub(super) fn run(&mut self, mut step: impl FnMut(usize) -> Option<u64>) {
        let tree = &mut self.tree[..];
        let mut root = tree[1];
        if root.is_vacant() {
            return;
        }
        while let Some(time) = step(root.slot()) {
            root = replay(tree, root.slot(), Key { time, ..root });
        }
    }

    #[cold]
    fn grow(&mut self, slot: usize) {
        let old =
            std::mem::replace(&mut self.tree, vec![VACANT; (slot + 1).next_power_of_two() * 2]);
        for (slot, &key) in old[old.len() / 2..].iter().enumerate() {
            replay(&mut self.tree, slot, key);
        }
    }
}

/// Puts `key` in `slot`, and gives the new root.
#[inline]
fn replay(tree: &mut [Key], slot: usize, mut key: Key) -> Key {
    let mut node = tree.len() / 2 + slot;
    let pairs = tree.as_chunks_mut::<2>().0;
    while node > 1 {
        let pair = &mut pairs[node / 2];
        pair[node % 2] = key;
        key = key.or_earlier(pair[1 - node % 2]);
        node /= 2;
    }
    pairs[0][1] = key;
    key
}

#[cfg(test)]
mod tests {
    use super::Merge;

    #[test]
    fn slots_come_by_time_then_rank_then_number() {
        let mut merge = Merge::new();
        for (slot, time, rank) in [(0, 9, 0), (1, 5, 1), (6, 5, 0), (2, 5, 0), (3, u64::MAX, 7)] {
            merge.set(slot, time, rank);
        }
        assert_eq!(merge.first_time(), Some(5));
        let order = std::iter::from_fn(|| merge.first().inspect(|&slot| merge.clear(slot)));
        assert_eq!(order.collect::<Vec<_>>(), [2, 6, 1, 0, 3]);
    }
}
