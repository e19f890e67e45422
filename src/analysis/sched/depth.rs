//! The greatest number of stretches of time that overlap, when they come in any order.

use std::ops::Range;

/// How the length of a queue changes over time.
///
/// A stretch that is still to come adds one to everything between its ends. So the changes between
/// two neighbouring times at which such a stretch can begin or end are all raised alike, and can be
/// folded into one without losing their peak.
#[derive(Default)]
pub(super) struct Depth {
    changes: Vec<Change>,
}

/// One change, or several in a row that were folded.
#[derive(Clone, Copy)]
struct Change {
    time: u64,
    /// The length afterwards and the greatest meanwhile, both less the length before.
    net: i32,
    peak: i32,
}

impl Change {
    fn append(&mut self, later: Self) {
        self.peak = self.peak.max(self.net.saturating_add(later.peak));
        self.net = self.net.saturating_add(later.net);
    }
}

impl Depth {
    pub(super) fn add(&mut self, stretch: Range<u64>) {
        self.changes.push(Change { time: stretch.start, net: 1, peak: 1 });
        self.changes.push(Change { time: stretch.end, net: -1, peak: -1 });
    }

    pub(super) fn len(&self) -> usize {
        self.changes.len()
    }

    /// Folds what it can. Every stretch to come must begin and end at one of the sorted times
    /// `pins`, or after all changes so far.
    pub(super) fn fold(&mut self, pins: &[u64]) {
        self.changes.sort_by_key(|change| change.time);
        // One thread may leave just as another joins, and the two are never there together.
        self.changes.dedup_by(|later, first| {
            let is_same_time = later.time == first.time;
            if is_same_time {
                first.net = first.net.saturating_add(later.net);
                first.peak = first.net;
            }
            is_same_time
        });
        self.changes.dedup_by(|later, first| {
            let next_pin = pins.get(pins.partition_point(|&pin| pin < first.time));
            let can_fold = next_pin.is_none_or(|&pin| pin > later.time);
            if can_fold {
                first.append(*later);
            }
            can_fold
        });
        self.changes.shrink_to(2 * self.changes.len());
    }

    pub(super) fn into_greatest(mut self) -> u32 {
        self.fold(&[]);
        self.changes.first().map_or(0, |all| all.peak.max(0).unsigned_abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_stretch_raises_only_the_peaks_within_it() {
        for (late, greatest) in [(5..50, 3), (20..50, 2), (5..10, 2), (10..13, 3)] {
            let mut depth = Depth::default();
            [10..20, 12..14, 30..31, 31..32, 40..41].into_iter().for_each(|it| depth.add(it));
            depth.fold(&[late.start, late.end]);
            assert!(depth.len() <= 4);
            depth.add(late);
            assert_eq!(depth.into_greatest(), greatest);
        }
    }
}
