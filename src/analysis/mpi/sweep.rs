//! Nesting for the SLOG formats, whose states come whole and only roughly in order.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, VecDeque};

use super::open::{OpenStates, Opened, Pair};
use super::{Item, KindId, Lane, MAX_OPEN};
use crate::error::Result;
use crate::name::Name;

struct Whole {
    start: f64,
    end: f64,
    pair: Pair,
    kind: KindId,
    data: Name<32>,
}

/// The end of an open state. The greatest is the next to come: the earliest, and then the innermost.
#[derive(PartialEq)]
struct End {
    time: f64,
    order: u64,
    opened: Opened,
}

impl Eq for End {}

impl Ord for End {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.time.total_cmp(&self.time).then(self.order.cmp(&other.order))
    }
}

impl PartialOrd for End {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Sorts states by their starts, then opens and closes them as if they came from an event log.
pub(super) struct Sweep {
    waiting: Vec<Whole>,
    /// How many were left waiting by the last sort.
    carried: usize,
    open: OpenStates,
    ends: Vec<BinaryHeap<End>>,
    opened: u64,
    pub(super) done: VecDeque<Item>,
}

impl Sweep {
    pub(super) fn new() -> Self {
        Self {
            waiting: vec![],
            carried: 0,
            open: OpenStates::new(),
            ends: vec![],
            opened: 0,
            done: VecDeque::new(),
        }
    }

    #[inline(always)]
    pub(super) fn add(
        &mut self,
        lane: Lane,
        kind: KindId,
        [a, b]: [f64; 2],
        data: Name<32>,
    ) -> Result<()> {
        let pair = self.open.pair(lane, kind.0 as i32)?;
        let (start, end) = if a <= b { (a, b) } else { (b, a) };
        self.waiting.push(Whole { start, end, pair, kind, data });
        if self.waiting.len() == MAX_OPEN / 4 {
            // One frame or node this large is all that there is to sort by.
            self.carried = 0;
            self.advance(f64::INFINITY)?;
        }
        Ok(())
    }

    /// Deals with the states that start before `horizon`, since no more of those will come.
    pub(super) fn advance(&mut self, horizon: f64) -> Result<()> {
        // Waiting for as many new states as old keeps the sorting linear in all.
        if self.waiting.len() < 2 * self.carried {
            return Ok(());
        }
        self.waiting.sort_by(|a, b| a.start.total_cmp(&b.start).then(b.end.total_cmp(&a.end)));
        let ready = self.waiting.partition_point(|state| state.start < horizon);
        self.carried = self.waiting.len() - ready;
        for Whole { start, end, pair, kind, data } in self.waiting.drain(..ready) {
            let lane = self.open.lane_index(pair);
            if lane >= self.ends.len() {
                self.ends.resize_with(lane + 1, BinaryHeap::new);
            }
            close_until(start, &mut self.ends[lane], &mut self.open, &mut self.done);
            let opened = self.open.open(pair, kind, start, data)?;
            self.opened += 1;
            self.ends[lane].push(End { time: end, order: self.opened, opened });
        }
        Ok(())
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.carried = 0;
        self.advance(f64::INFINITY)?;
        for ends in &mut self.ends {
            close_until(f64::INFINITY, ends, &mut self.open, &mut self.done);
        }
        Ok(())
    }
}

#[inline(always)]
fn close_until(
    time: f64,
    ends: &mut BinaryHeap<End>,
    open: &mut OpenStates,
    done: &mut VecDeque<Item>,
) {
    while ends.peek().is_some_and(|end| end.time <= time)
        && let Some(end) = ends.pop()
    {
        done.push_back(Item::State(open.close(end.opened, end.time)));
    }
}
