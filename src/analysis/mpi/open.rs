//! The states that are open on each lane, and the time that each has had to itself.

use super::item::{Lane, State, Unmatched, UnmatchedKind};
use super::lanes::Lanes;
use super::legend::KindId;
use super::limits::{Limit, MAX_OPEN};
use super::pieces::Interruption;
use super::window::Window;
use crate::analysis::table::Table;
use crate::error::{ErrorKind, Result};
use crate::name::Name;

/// The index of an open state. 0 is a stand-in for none, which takes the time when a lane is empty.
pub(super) type Opened = u32;

/// The states of one kind on one lane.
#[derive(Clone, Copy)]
pub(super) struct Pair(u32);

struct Stack {
    lane: Lane,
    /// The state that was opened last.
    top: Opened,
    /// The time up to which `top` has been credited.
    clock: f64,
}

struct PairState {
    stack: u32,
    latest: Opened,
    /// The inclusive time of those that have ended, and the last end.
    counted: f64,
    last_end: f64,
}

/// An open state, in a list with the others of its lane. Any of them can end first.
#[derive(Clone, Copy)]
struct Node {
    pair: Pair,
    kind: KindId,
    below: Opened,
    above: Opened,
    /// The one that was `latest` in its pair before it.
    outer: Opened,
    start: f64,
    exclusive: f64,
    counted_before: f64,
}

pub(super) struct OpenStates {
    stacks: Lanes<Stack>,
    pairs: Table<u128, PairState>,
    nodes: Vec<Node>,
    /// The values of each node, which few have.
    data: Vec<Name<32>>,
    free: Vec<Opened>,
    /// Only the time within this counts as inclusive or exclusive.
    pub(super) window: Window,
}

impl OpenStates {
    pub(super) fn new() -> Self {
        let (stacks, pairs, free, window) = Default::default();
        let (pair, kind) = (Pair(0), KindId(0));
        let none = Node {
            pair,
            kind,
            below: 0,
            above: 0,
            outer: 0,
            start: 0.0,
            exclusive: 0.0,
            counted_before: 0.0,
        };
        Self { stacks, pairs, nodes: vec![none], data: vec![Name::default()], free, window }
    }

    /// The pair for the states on `lane` that go by the number `state`.
    #[inline]
    pub(super) fn pair(&mut self, lane: Lane, state: i32) -> Result<Pair> {
        match self.pairs.find(lane.key(state)) {
            Some(index) => Ok(Pair(index)),
            None => self.new_pair(lane, state),
        }
    }

    #[cold]
    fn new_pair(&mut self, lane: Lane, state: i32) -> Result<Pair> {
        Limit::Pairs.check(self.pairs.values().len())?;
        let stack = self.stacks.place(lane, || Stack { lane, top: 0, clock: self.window.from })?;
        let pair = PairState { stack, latest: 0, counted: 0.0, last_end: f64::NEG_INFINITY };
        Ok(Pair(self.pairs.insert(lane.key(state), pair)))
    }

    /// Makes room for one more open state.
    #[cold]
    fn grow(&mut self) -> Result<Opened> {
        if self.nodes.len() > MAX_OPEN {
            return Err(ErrorKind::limit(MAX_OPEN, "open states").into());
        }
        if self.nodes.len() == MAX_OPEN {
            // The stand-in makes one more than a power of two, which must not double the room.
            self.nodes.reserve_exact(1);
            self.data.reserve_exact(1);
        }
        self.nodes.push(self.nodes[0]);
        self.data.push(Name::default());
        Ok(self.nodes.len() as Opened - 1)
    }

    /// The values of an open state, which start out empty.
    #[inline]
    pub(super) fn data(&mut self, opened: Opened) -> &mut Name<32> {
        &mut self.data[opened as usize]
    }

    /// A small number for the pair's lane.
    #[inline]
    pub(super) fn lane_index(&self, pair: Pair) -> usize {
        self.pairs[pair.0].stack as usize
    }

    /// The innermost open state of the pair, provided that its states have always ended in that order.
    #[inline]
    pub(super) fn innermost(&self, pair: Pair) -> Option<Opened> {
        Some(self.pairs[pair.0].latest).filter(|&opened| opened != 0)
    }

    #[inline(always)]
    pub(super) fn open(&mut self, id: Pair, kind: KindId, start: f64) -> Result<Opened> {
        let opened = match self.free.pop() {
            Some(opened) => opened,
            None => self.grow()?,
        };
        let pair = &mut self.pairs[id.0];
        let stack = &mut self.stacks[pair.stack];
        let (below, outer, counted_before) = (stack.top, pair.latest, pair.counted);
        self.nodes[opened as usize] =
            Node { pair: id, kind, below, above: 0, outer, start, exclusive: 0.0, counted_before };
        let under = &mut self.nodes[below as usize];
        under.exclusive += stack.advance(smaller(start, self.window.to));
        (under.above, stack.top, pair.latest) = (opened, opened, opened);
        Ok(opened)
    }

    #[inline(always)]
    pub(super) fn close(&mut self, opened: Opened, end: f64, icomm: Option<i32>) -> State {
        let Node { pair, kind, below, above, outer, start, counted_before, .. } =
            self.nodes[opened as usize];
        let pair = &mut self.pairs[pair.0];
        let stack = &mut self.stacks[pair.stack];
        let (from, to) = (larger(start, self.window.from), smaller(end, self.window.to));
        self.nodes[stack.top as usize].exclusive += stack.advance(to);
        (self.nodes[below as usize].above, self.nodes[above as usize].below) = (above, below);
        stack.top = if above == 0 { below } else { stack.top };
        self.free.push(opened);

        // Whatever ended while this was open is counted. What lies after the last such end is not.
        let uncounted = larger(to - from, 0.0) - (pair.counted - counted_before);
        let inclusive = larger(larger(uncounted, to - larger(pair.last_end, from)), 0.0);
        (pair.latest, pair.counted, pair.last_end) = (outer, pair.counted + inclusive, to);
        let node = &self.nodes[opened as usize];
        State {
            kind,
            lane: stack.lane,
            icomm,
            start,
            end,
            inclusive,
            exclusive: node.exclusive,
            data: std::mem::take(&mut self.data[opened as usize]),
        }
    }

    /// Adds the time before a piece to its inclusive and exclusive time.
    pub(super) fn credit(&mut self, opened: Opened, interruption: Interruption) {
        let node = &mut self.nodes[opened as usize];
        node.counted_before += interruption.length;
        node.exclusive += interruption.uncovered;
    }

    /// Gives up every state that is still open, and returns their starts.
    pub(super) fn abandon(&mut self) -> Vec<Unmatched> {
        let mut starts = vec![];
        // Going by the nodes, which are then dropped, keeps repeated calls linear in all.
        for index in 1..self.nodes.len() {
            let stack = self.pairs[self.nodes[index].pair.0].stack;
            let Stack { lane, clock, ref mut top } = self.stacks[stack];
            let (mut opened, mut innermost_since) = (std::mem::take(top), Some(clock));
            while opened != 0 {
                let Node { pair, kind, below, start, exclusive, .. } = self.nodes[opened as usize];
                starts.push(Unmatched {
                    exclusive,
                    innermost_since: innermost_since.take(),
                    ..Unmatched::new(UnmatchedKind::Start(kind), lane, start)
                });
                (self.pairs[pair.0].latest, opened) = (0, below);
            }
        }
        self.nodes.truncate(1);
        self.data.truncate(1);
        self.free.clear();
        starts
    }
}

impl Stack {
    /// Moves the clock on, and gives the time that passed. A corrected clock can step back a little.
    #[inline]
    fn advance(&mut self, time: f64) -> f64 {
        let before = self.clock;
        self.clock = larger(time, before);
        self.clock - before
    }
}

/// `f64::min` in one instruction, for numbers that are not NaN.
#[inline]
fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// `f64::max` in one instruction, for numbers that are not NaN.
#[inline]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}
