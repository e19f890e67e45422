//! The maximum over the mean, among the ranks of each world.

use std::collections::BTreeMap;

use super::item::Lane;
use super::report::{Imbalance, LaneTimes};

/// The number of ranks in each world.
pub(super) struct Worlds(BTreeMap<i32, usize>);

impl Worlds {
    /// `lanes` has every lane of the log, in order.
    pub(super) fn of(lanes: &[LaneTimes]) -> Self {
        let mut sizes = BTreeMap::new();
        main_threads(lanes).for_each(|it| *sizes.entry(it.lane.process.world).or_default() += 1);
        Self(sizes)
    }

    /// The imbalance of the time outside MPI, in each world where it is known for every rank.
    pub(super) fn outside_mpi(&self, lanes: &[LaneTimes]) -> Vec<Imbalance> {
        let worlds = lanes.chunk_by(|a, b| a.lane.process.world == b.lane.process.world);
        let is_known = |it: &LaneTimes| it.is_mpi_measured && it.unfinished == 0.0;
        let known = worlds.filter(|world| main_threads(world).all(is_known));
        self.imbalance(known.flat_map(main_threads).map(|it| (it.lane, it.outside_mpi)))
    }

    /// The imbalance in each world that has any of `times`, which are in order of lane. The threads
    /// of a rank add up, and a rank that has no time counts as 0.
    pub(super) fn imbalance(&self, times: impl Iterator<Item = (Lane, f64)>) -> Vec<Imbalance> {
        let times: Vec<_> = times.map(|(lane, time)| (lane.process, time)).collect();
        let worlds = times.chunk_by(|(a, _), (b, _)| a.world == b.world).map(|times| {
            let (mut most, mut sum) = (0.0, 0.0);
            for threads in times.chunk_by(|(a, _), (b, _)| a == b) {
                let time: f64 = threads.iter().map(|(_, time)| time).sum();
                (most, sum) = (time.max(most), sum + time);
            }
            let world = times[0].0.world;
            let ratio = if sum > 0.0 { most * self.0[&world] as f64 / sum } else { 1.0 };
            Imbalance { world, ratio }
        });
        worlds.collect()
    }
}

/// The greatest of the ratios.
pub(super) fn worst(worlds: &[Imbalance]) -> Option<f64> {
    worlds.iter().map(|it| it.ratio).reduce(f64::max)
}

/// The first lane of each rank. Not every writer numbers a rank's threads from 0.
fn main_threads(lanes: &[LaneTimes]) -> impl Iterator<Item = &LaneTimes> {
    lanes.chunk_by(|a, b| a.lane.process == b.lane.process).map(|threads| &threads[0])
}
