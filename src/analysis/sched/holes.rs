//! A set of stretches of time, in bounded memory.

use std::collections::VecDeque;
use std::ops::Range;

/// Past this many, the oldest two become one. That can only make an old interval doubtful.
const MAX_HOLES: usize = 256;

/// Stretches that do not overlap, in order. Each new one must end no earlier than those before it.
#[derive(Default)]
pub(super) struct Holes {
    ranges: VecDeque<Range<u64>>,
    total: u64,
    end: u64,
}

impl Holes {
    pub(super) fn add(&mut self, mut hole: Range<u64>) {
        if hole.is_empty() {
            return;
        }
        while let Some(last) = self.ranges.back().filter(|last| last.end >= hole.start) {
            hole = hole.start.min(last.start)..hole.end.max(last.end);
            self.total = self.total.saturating_sub(last.end - last.start);
            self.ranges.pop_back();
        }
        self.total = self.total.saturating_add(hole.end - hole.start);
        self.end = hole.end;
        self.ranges.push_back(hole);
        if self.ranges.len() > MAX_HOLES
            && let Some(oldest) = self.ranges.pop_front()
        {
            self.ranges[0].start = oldest.start;
        }
    }

    #[inline]
    pub(super) fn overlaps(&self, span: &Range<u64>) -> bool {
        span.start < self.end && self.search(span)
    }

    fn search(&self, span: &Range<u64>) -> bool {
        let first = self.ranges.partition_point(|hole| hole.end <= span.start);
        self.ranges.get(first).is_some_and(|hole| hole.start < span.end)
    }

    /// When the last one ended.
    pub(super) fn end(&self) -> u64 {
        self.end
    }

    /// Their length in all.
    pub(super) fn total(&self) -> u64 {
        self.total
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_hole_swallows_those_within_it() {
        let mut holes = Holes::default();
        [2..3, 10..12, 14..15, 11..20].into_iter().for_each(|hole| holes.add(hole));
        assert_eq!((holes.total(), holes.end()), (11, 20));
        assert_eq!(
            [3..10, 0..3, 13..13, 20..30].map(|it| holes.overlaps(&it)),
            [false, true, true, false]
        );
    }

    #[test]
    fn old_holes_are_never_forgotten() {
        let mut holes = Holes::default();
        (0..1000).for_each(|it| holes.add(10 * it..10 * it + 1));
        assert!(holes.overlaps(&(0..1)) && !holes.overlaps(&(9981..9990)));
        assert_eq!(holes.total(), 1000);
    }
}
