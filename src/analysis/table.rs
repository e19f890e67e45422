//! A map for the analyses' inner loops, where nearly every look-up finds its key.

use std::hash::Hash;
use std::ops::{Index, IndexMut};

use foldhash::HashMap;

/// Values in the order in which their keys were first seen. Nothing is ever removed, so an index
/// stays good.
#[derive(Clone, Debug)]
pub(crate) struct Table<K, V> {
    indexes: HashMap<K, u32>,
    values: Vec<V>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { indexes: HashMap::default(), values: vec![] }
    }
}

impl<K: Copy + Eq + Hash, V> Table<K, V> {
    #[inline(always)]
    pub(crate) fn find(&self, key: K) -> Option<u32> {
        self.indexes.get(&key).copied()
    }

    /// The index of `key`, whose value comes from `make` if it is new. `HashMap::entry` costs three
    /// times as much for a key that is there.
    #[inline(always)]
    pub(crate) fn place(&mut self, key: K, make: impl FnOnce() -> V) -> u32 {
        match self.find(key) {
            Some(index) => index,
            None => self.insert(key, make()),
        }
    }

    #[inline(always)]
    pub(crate) fn entry(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        let index = self.place(key, make);
        &mut self[index]
    }

    #[cold]
    pub(crate) fn insert(&mut self, key: K, value: V) -> u32 {
        let index = self.values.len() as u32;
        self.values.push(value);
        self.indexes.insert(key, index);
        index
    }

    pub(crate) fn values(&self) -> &[V] {
        &self.values
    }
}

impl<K, V> Index<u32> for Table<K, V> {
    type Output = V;

    #[inline(always)]
    fn index(&self, index: u32) -> &V {
        &self.values[index as usize]
    }
}

impl<K, V> IndexMut<u32> for Table<K, V> {
    #[inline(always)]
    fn index_mut(&mut self, index: u32) -> &mut V {
        &mut self.values[index as usize]
    }
}

/// Four numbers as one key, which hashes and compares in one step.
#[inline(always)]
pub(crate) fn key([a, b, c, d]: [i32; 4]) -> u128 {
    let half = |high: i32, low: i32| u64::from(high as u32) << 32 | u64::from(low as u32);
    u128::from(half(d, c)) << 64 | u128::from(half(b, a))
}
