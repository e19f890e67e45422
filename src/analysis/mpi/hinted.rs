//! A table for the keys that a log repeats, which finds most of them at the first guess.

use std::hash::{Hash, Hasher};
use std::ops::{Index, IndexMut};

use crate::analysis::table::Table;

/// With this many hints for each key, few keys have to share one.
const HINTS_PER_KEY: usize = 32;

/// The hints for more keys than this would crowd the cache, so a larger table keeps none.
pub(super) const MAX_HINTED_KEYS: usize = 1 << 12;

/// Values in the order in which their keys were first seen. An index stays good.
///
/// A cheap hash of the key picks a hint, which is the index that was found there last time. A wrong
/// hint costs only a search of the hash table, so that hash need not withstand a hostile file.
#[derive(Clone, Debug)]
pub(super) struct Hinted<V> {
    /// There are none, or a power of two.
    hints: Vec<u16>,
    /// The key of each value, for as long as there are hints.
    keys: Vec<Key>,
    table: Table<Key, V>,
}

/// A `u128` in halves. The alignment of a whole one would pad the hash table's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Key {
    low: u64,
    high: u64,
}

impl From<u128> for Key {
    #[inline]
    fn from(key: u128) -> Self {
        Self { low: key as u64, high: (key >> u64::BITS) as u64 }
    }
}

impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u128(u128::from(self.high) << u64::BITS | u128::from(self.low));
    }
}

impl<V> Default for Hinted<V> {
    fn default() -> Self {
        Self { hints: vec![], keys: vec![], table: Table::default() }
    }
}

impl<V> Hinted<V> {
    /// The key's value, if its hint is right. If not, the caller goes on to [`search`](Self::search).
    #[inline(always)]
    pub(super) fn guess(&mut self, key: u128) -> Option<&mut V> {
        let hint = *self.hints.get(self.slot(key.into()))?;
        (*self.keys.get(usize::from(hint))? == key.into()).then(|| &mut self.table[hint.into()])
    }

    /// The place of the key's hint.
    #[inline]
    fn slot(&self, Key { low, high }: Key) -> usize {
        const BITS: u32 = (MAX_HINTED_KEYS * HINTS_PER_KEY).ilog2();
        // Any large odd factors would do. The top bits of a product depend on all of the number.
        let hash =
            low.wrapping_mul(0x9e37_79b9_c13f_a9a9) ^ high.wrapping_mul(0xd1b5_4a32_91e1_0da5);
        (hash >> (u64::BITS - BITS)) as usize & self.hints.len().wrapping_sub(1)
    }

    /// The index of the key, which becomes its hint.
    #[inline]
    pub(super) fn search(&mut self, key: u128) -> Option<u32> {
        let (index, slot) = (self.table.find(key.into())?, self.slot(key.into()));
        if let Some(hint) = self.hints.get_mut(slot) {
            *hint = index as u16;
        }
        Some(index)
    }

    /// Gives a value to a key that has none, and returns its index.
    #[cold]
    pub(super) fn insert(&mut self, key: u128, value: V) -> u32 {
        if self.len() < MAX_HINTED_KEYS {
            self.keys.push(key.into());
            self.hints.resize(self.keys.len().next_power_of_two() * HINTS_PER_KEY, 0);
        } else {
            (self.hints, self.keys) = Default::default();
        }
        self.table.insert(key.into(), value)
    }

    pub(super) fn len(&self) -> usize {
        self.values().len()
    }

    pub(super) fn values(&self) -> &[V] {
        self.table.values()
    }
}

impl<V> Index<u32> for Hinted<V> {
    type Output = V;

    #[inline]
    fn index(&self, index: u32) -> &V {
        &self.table[index]
    }
}

impl<V> IndexMut<u32> for Hinted<V> {
    #[inline]
    fn index_mut(&mut self, index: u32) -> &mut V {
        &mut self.table[index]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_finds_its_own_value_with_hints_and_without() {
        let key = |number: u32| u128::from(number % 7) << 96 | u128::from(number / 7);
        let mut table = Hinted::default();
        for number in 0..2 * MAX_HINTED_KEYS as u32 {
            assert_eq!(table.guess(key(number)), None);
            assert_eq!(table.search(key(number)), None);
            assert_eq!(table.insert(key(number), number), number);
            for earlier in [0, number / 2, number] {
                assert!(table.guess(key(earlier)).is_none_or(|value| *value == earlier));
                assert_eq!(table.search(key(earlier)), Some(earlier));
                assert_eq!(table.guess(key(earlier)).is_some(), table.len() <= MAX_HINTED_KEYS);
            }
        }
    }
}
