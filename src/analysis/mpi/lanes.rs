//! A value for each lane, up to the limit on lanes.

use std::ops::{Index, IndexMut};

use foldhash::HashMap;

use super::item::Lane;
use super::limits::{Limit, MAX_LANES};
use crate::clog::WorldRank;

/// Values in the order in which their lanes were first seen. An index stays good.
#[derive(Clone, Debug)]
pub(crate) struct Lanes<V> {
    /// By rank, the index of its thread 0 in world 0. Nearly every lane is one of these.
    by_rank: Vec<Option<u32>>,
    others: HashMap<Lane, u32>,
    values: Vec<V>,
}

impl<V> Default for Lanes<V> {
    fn default() -> Self {
        Self { by_rank: vec![], others: HashMap::default(), values: vec![] }
    }
}

/// The lane's place in `by_rank`, if it belongs there.
#[inline]
fn plain_rank(Lane { process, thread }: Lane) -> Option<usize> {
    let rank = process.rank.cast_unsigned() as usize;
    (process.world | thread == 0 && rank < MAX_LANES).then_some(rank)
}

impl<V> Lanes<V> {
    #[inline]
    pub(crate) fn find(&self, lane: Lane) -> Option<u32> {
        match plain_rank(lane) {
            Some(rank) => *self.by_rank.get(rank)?,
            None => self.find_other(lane.process, lane.thread),
        }
    }

    /// This is kept apart, so that the common look-up is small enough to be inlined. It takes the
    /// lane in two parts, which fit in registers.
    #[inline(never)]
    fn find_other(&self, process: WorldRank, thread: i32) -> Option<u32> {
        self.others.get(&Lane { process, thread }).copied()
    }

    /// The index of `lane`, whose value comes from `make` if it is new.
    #[inline]
    pub(crate) fn place(&mut self, lane: Lane, make: impl FnOnce() -> V) -> Result<u32, Limit> {
        match self.find(lane) {
            Some(index) => Ok(index),
            None => self.insert(lane, make),
        }
    }

    #[cold]
    fn insert(&mut self, lane: Lane, make: impl FnOnce() -> V) -> Result<u32, Limit> {
        Limit::Lanes.check(self.values.len())?;
        let index = self.values.len() as u32;
        self.values.push(make());
        match plain_rank(lane) {
            Some(rank) => {
                self.by_rank.resize(self.by_rank.len().max(rank + 1), None);
                self.by_rank[rank] = Some(index);
            }
            None => _ = self.others.insert(lane, index),
        }
        Ok(index)
    }

    pub(crate) fn values(&self) -> &[V] {
        &self.values
    }
}

impl<V> Index<u32> for Lanes<V> {
    type Output = V;

    #[inline]
    fn index(&self, index: u32) -> &V {
        &self.values[index as usize]
    }
}

impl<V> IndexMut<u32> for Lanes<V> {
    #[inline]
    fn index_mut(&mut self, index: u32) -> &mut V {
        &mut self.values[index as usize]
    }
}
