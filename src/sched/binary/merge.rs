//! The merge of sorted streams by time.

use std::hint::select_unpredictable;

/// What an empty slot holds, which comes after any stream.
const VACANT: u128 = u128::MAX;

/// The rank and the slot of a key.
const LOW_HALF: u128 = u64::MAX as u128;

/// Tells which of several streams has the earliest next event. Each stream has a numbered slot.
///
/// It is a tournament tree, so an update costs one comparison for each level and no branch.
pub(super) struct Merge {
    /// Node 1 is the root, and node `n` has the children `2n` and `2n + 1`. The second half are the
    /// slots. A key is a time, a rank and a slot, from the highest bits to the lowest.
    tree: Vec<u128>,
}

impl Merge {
    pub(super) fn new() -> Self {
        Self { tree: vec![VACANT; 2] }
    }

    /// The slot whose event comes next, or `None` if all are empty.
    #[inline]
    pub(super) fn first(&self) -> Option<usize> {
        let root = self.tree[1];
        (root != VACANT).then_some(root as u32 as usize)
    }

    /// The time of the event that comes next.
    #[inline]
    pub(super) fn first_time(&self) -> Option<u64> {
        let root = self.tree[1];
        (root != VACANT).then_some((root >> 64) as u64)
    }

    /// The slot whose event comes next, if that is before the time `until`.
    #[inline]
    pub(super) fn first_before(&self, until: u64) -> Option<usize> {
        let root = self.tree[1];
        (((root >> 64) as u64) < until).then_some(root as u32 as usize)
    }

    /// Says that the next event in `slot` is at `time`. Of equal times the lowest `rank` comes
    /// first, and of equal ranks the lowest slot. Memory follows the highest slot that is used.
    #[inline]
    pub(super) fn set(&mut self, slot: usize, time: u64, rank: u32) {
        if slot >= self.tree.len() / 2 {
            self.grow(slot);
        }
        replay(
            &mut self.tree,
            slot,
            u128::from(time) << 64 | u128::from(rank) << 32 | slot as u128,
        );
    }

    /// Says that `slot` has no next event.
    #[inline]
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
        if root == VACANT {
            return;
        }
        while let Some(time) = step(root as u32 as usize) {
            root = replay(tree, root as u32 as usize, u128::from(time) << 64 | root & LOW_HALF);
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
fn replay(tree: &mut [u128], slot: usize, mut key: u128) -> u128 {
    // The length is a power of two, so the mask changes no index. It only spares their checks.
    let Some(mask) = tree.len().checked_sub(1) else { return key };
    let (tree, mut node) = (&mut tree[..=mask], mask / 2 + 1 + slot);
    while node > 1 {
        tree[node & mask] = key;
        let rival = tree[(node ^ 1) & mask];
        // A choice between whole keys is compiled to a branch, and one between halves is not.
        let half = |shift: u32| {
            u128::from(select_unpredictable(
                rival < key,
                (rival >> shift) as u64,
                (key >> shift) as u64,
            ))
        };
        key = half(64) << 64 | half(0);
        node /= 2;
    }
    tree[1 & mask] = key;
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
