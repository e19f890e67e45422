//! Nesting for the SLOG formats, whose states come whole and only roughly in order.

use std::collections::VecDeque;

use super::item::{Item, Lane};
use super::legend::KindId;
use super::limits::MAX_OPEN;
use super::open::{OpenStates, Opened, Pair};
use super::pieces::{Interrupted, Piece};
use super::ready::Ready;
use crate::error::{ErrorKind, Result};
use crate::name::Name;

/// The most states that one lane can have open. Each that does not nest is put in place among them.
const MAX_DEPTH: usize = 1 << 16;

/// The most bytes of values that the waiting and the open states can have between them.
const MAX_VALUE_BYTES: usize = 64 << 20;

/// The states of one kind on one lane.
#[derive(Clone, Copy)]
pub(super) struct Series {
    pair: Pair,
    kind: KindId,
}

struct Whole {
    start: f64,
    end: f64,
    pair: Pair,
    kind: KindId,
    piece: Option<Piece>,
    data: Name<32>,
}

/// Sorts states by their starts, then opens and closes them as if they came from an event log.
pub(super) struct Sweep {
    waiting: Vec<Whole>,
    /// The starts of those that wait, as integers that sort alike, each with its index.
    order: Vec<(i64, u32)>,
    later: Vec<Whole>,
    /// How many were left waiting by the last sort.
    carried: usize,
    pub(super) open: OpenStates,
    /// The ends of each lane's open states. The first is the next to come.
    ends: Vec<VecDeque<(f64, Opened)>>,
    interrupted: Interrupted,
    /// The bytes of the values of the states that wait or are open.
    value_bytes: usize,
    pub(super) done: Ready,
}

impl Sweep {
    pub(super) fn new() -> Self {
        let (waiting, order, later, ends, interrupted, done) = Default::default();
        Self {
            waiting,
            order,
            later,
            carried: 0,
            open: OpenStates::new(),
            ends,
            interrupted,
            value_bytes: 0,
            done,
        }
    }

    /// What [`add`](Self::add) must be told of the states of this kind on this lane.
    #[inline]
    pub(super) fn series(&mut self, lane: Lane, kind: KindId) -> Result<Series> {
        Ok(Series { pair: self.open.pair(lane, kind.0.cast_signed())?, kind })
    }

    #[inline(always)]
    pub(super) fn add(
        &mut self,
        Series { pair, kind }: Series,
        piece: Option<Piece>,
        [a, b]: [f64; 2],
        data: Name<32>,
    ) -> Result<()> {
        let (start, end) = if a <= b { (a, b) } else { (b, a) };
        self.value_bytes += data.len();
        if self.value_bytes > MAX_VALUE_BYTES {
            return Err(ErrorKind::limit(MAX_VALUE_BYTES, "bytes of values in open states").into());
        }
        self.waiting.push(Whole { start, end, pair, kind, piece, data });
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
        self.sort();
        for &(_, index) in &self.order {
            let whole = &mut self.waiting[index as usize];
            let Whole { start, end, pair, kind, piece, .. } = *whole;
            if start >= horizon {
                self.later.push(Whole { data: std::mem::take(&mut whole.data), ..*whole });
                continue;
            }
            let lane = pair.lane_index();
            if lane >= self.ends.len() {
                self.ends.resize_with(lane + 1, VecDeque::new);
            }
            let ends = &mut self.ends[lane];
            let next_end =
                close_until(start, ends, &mut self.open, &mut self.done, &mut self.value_bytes);
            let opened = self.open.open(pair, kind, start)?;
            *self.open.data(opened) = std::mem::take(&mut whole.data);
            if (piece.is_some() || self.interrupted.is_following())
                && let Some(interruption) = self.interrupted.enter(
                    lane,
                    [start, end].map(|it| self.open.window.clamp(it)),
                    piece,
                )
            {
                self.open.credit(opened, interruption);
            }
            if ends.len() == MAX_DEPTH {
                return Err(ErrorKind::limit(MAX_DEPTH, "open states on one thread").into());
            } else if next_end < end {
                ends.insert(ends.partition_point(|it| it.0 < end), (end, opened));
            } else {
                ends.push_front((end, opened));
            }
        }
        self.waiting.clear();
        self.waiting.append(&mut self.later);
        self.carried = self.waiting.len();
        Ok(())
    }

    /// Of states that start together, the outer comes first.
    fn sort(&mut self) {
        let key = |time: f64| {
            let bits = (time + 0.0).to_bits().cast_signed();
            bits ^ (bits >> 63 & i64::MAX)
        };
        self.order.clear();
        self.order
            .extend(self.waiting.iter().zip(0..).map(|(whole, index)| (key(whole.start), index)));
        self.order.sort_by_key(|&(start, _)| start);
        // Ties are rare, and it is cheaper to rule them out than to group by start.
        if self.order.windows(2).all(|pair| pair[0].0 != pair[1].0) {
            return;
        }
        for equal in self.order.chunk_by_mut(|a, b| a.0 == b.0).filter(|equal| equal.len() > 1) {
            equal.sort_by_key(|&(_, index)| !key(self.waiting[index as usize].end));
        }
    }

    /// Closes every state, and frees all but the items.
    pub(super) fn finish(&mut self) -> Result<()> {
        self.carried = 0;
        self.advance(f64::INFINITY)?;
        for ends in &mut self.ends {
            close_until(
                f64::INFINITY,
                &mut std::mem::take(ends),
                &mut self.open,
                &mut self.done,
                &mut self.value_bytes,
            );
        }
        *self = Self { done: std::mem::take(&mut self.done), ..Self::new() };
        Ok(())
    }
}

/// Closes the states that have ended by `time`, and takes their values off `value_bytes`. Gives the
/// next end, or infinity if no state is left open.
#[inline(always)]
fn close_until(
    time: f64,
    ends: &mut VecDeque<(f64, Opened)>,
    open: &mut OpenStates,
    done: &mut Ready,
    value_bytes: &mut usize,
) -> f64 {
    while let Some(&(end, opened)) = ends.front() {
        if end > time {
            return end;
        }
        ends.pop_front();
        done.push(
            #[inline(always)]
            || {
                let state = open.close(opened, end, None);
                *value_bytes -= state.data.len();
                Item::State(state)
            },
        );
    }
    f64::INFINITY
}
