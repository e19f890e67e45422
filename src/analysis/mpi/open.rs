//! The states that are open on each lane, and the time that each has had to itself.

use std::mem::{replace, take};

use super::hinted::Hinted;
use super::item::{Lane, State, Unmatched, UnmatchedKind};
use super::lanes::Lanes;
use super::legend::KindId;
use super::limits::{Limit, MAX_OPEN};
use super::pieces::Interruption;
use super::window::Window;
use crate::clog::WorldRank;
use crate::error::{ErrorKind, Result};
use crate::name::Name;

/// The index of an open state. 0 is a stand-in for none, which takes the time when a lane is empty.
pub(super) type Opened = u32;

/// The states of one kind on one lane.
#[derive(Clone, Copy, Default)]
pub(super) struct Pair {
    index: u32,
    /// The index of the lane's stack. With both at hand, neither look-up waits for the other.
    stack: u32,
}

impl Pair {
    /// A small number for the lane.
    #[inline]
    pub(super) fn lane_index(self) -> usize {
        self.stack as usize
    }
}

struct Stack {
    lane: Lane,
    /// The state that was opened last.
    top: Opened,
    /// The time up to which `top` has been credited.
    clock: f64,
}

struct PairState {
    id: Pair,
    latest: Opened,
    /// The inclusive time of those that have ended, and the last end.
    counted: f64,
    last_end: f64,
}

/// An open state, in a list with the others of its lane. Any of them can end first.
#[derive(Default)]
struct Node {
    pair: Pair,
    kind: u32,
    below: Opened,
    /// It means nothing while this is the top of its lane.
    above: Opened,
    /// The one that was `latest` in its pair before it.
    outer: Opened,
    start: f64,
    exclusive: f64,
    counted_before: f64,
    /// The values, which are empty in a node that is not in use.
    data: Name<32>,
}

pub(super) struct OpenStates {
    stacks: Lanes<Stack>,
    /// By lane and the number of the state.
    pairs: Hinted<PairState>,
    nodes: Vec<Node>,
    /// The first node that is not in use. The others are each `below` the one before.
    free: Opened,
    /// Only the time within this counts as inclusive or exclusive.
    pub(super) window: Window,
}

impl OpenStates {
    pub(super) fn new() -> Self {
        let (stacks, pairs, window) = Default::default();
        Self { stacks, pairs, nodes: vec![Node::default()], free: 0, window }
    }

    /// The pair for the states on `lane` that go by the number `state`.
    #[inline]
    pub(super) fn pair(&mut self, lane: Lane, state: i32) -> Result<Pair> {
        match self.pairs.guess(lane.key(state)) {
            Some(pair) => Ok(pair.id),
            None => self.find_pair(lane.process, lane.thread, state),
        }
    }

    /// Finds or adds a pair. It takes the lane in two parts, which fit in registers.
    #[inline(never)]
    fn find_pair(&mut self, process: WorldRank, thread: i32, state: i32) -> Result<Pair> {
        let lane = Lane { process, thread };
        if let Some(index) = self.pairs.search(lane.key(state)) {
            return Ok(self.pairs[index].id);
        }
        Limit::Pairs.check(self.pairs.len())?;
        let stack = self.stacks.place(lane, || Stack { lane, top: 0, clock: self.window.from })?;
        let id = Pair { index: self.pairs.len() as u32, stack };
        let pair = PairState { id, latest: 0, counted: 0.0, last_end: f64::NEG_INFINITY };
        self.pairs.insert(lane.key(state), pair);
        Ok(id)
    }

    /// Adds a node that is not in use.
    #[cold]
    fn grow(&mut self) -> Result<()> {
        if self.nodes.len() > MAX_OPEN {
            return Err(ErrorKind::limit(MAX_OPEN, "open states").into());
        }
        if self.nodes.len() == MAX_OPEN {
            // The stand-in makes one more than a power of two, which must not double the room.
            self.nodes.reserve_exact(1);
        }
        self.free = self.nodes.len() as Opened;
        self.nodes.push(Node::default());
        Ok(())
    }

    /// The values of an open state, which start out empty.
    #[inline]
    pub(super) fn data(&mut self, opened: Opened) -> &mut Name<32> {
        &mut self.nodes[opened as usize].data
    }

    pub(super) fn lane(&self, pair: Pair) -> Lane {
        self.stacks[pair.stack].lane
    }

    /// The innermost open state of the pair, provided that its states have always ended in that order.
    #[inline]
    pub(super) fn innermost(&self, pair: Pair) -> Option<Opened> {
        Some(self.pairs[pair.index].latest).filter(|&opened| opened != 0)
    }

    #[inline(always)]
    pub(super) fn open(&mut self, id: Pair, kind: KindId, start: f64) -> Result<Opened> {
        if self.free == 0 {
            self.grow()?;
        }
        let (opened, nodes, pair) = (self.free, &mut self.nodes[..], &mut self.pairs[id.index]);
        let stack = &mut self.stacks[id.stack];
        let under = &mut nodes[stack.top as usize];
        under.exclusive += stack.advance(smaller(start, self.window.to));
        under.above = opened;
        let node = &mut nodes[opened as usize];
        self.free = replace(&mut node.below, replace(&mut stack.top, opened));
        (node.pair, node.kind, node.outer) = (id, kind.0, replace(&mut pair.latest, opened));
        (node.start, node.exclusive, node.counted_before) = (start, 0.0, pair.counted);
        Ok(opened)
    }

    #[inline(always)]
    pub(super) fn close(&mut self, opened: Opened, end: f64, icomm: Option<i32>) -> State {
        let nodes = &mut self.nodes[..];
        let Node { pair, below, above, .. } = nodes[opened as usize];
        let (stack, pair) = (&mut self.stacks[pair.stack], &mut self.pairs[pair.index]);
        let to = smaller(end, self.window.to);
        nodes[stack.top as usize].exclusive += stack.advance(to);
        if stack.top == opened {
            stack.top = below;
        } else {
            (nodes[below as usize].above, nodes[above as usize].below) = (above, below);
        }
        let node = &mut nodes[opened as usize];
        node.below = replace(&mut self.free, opened);

        // Whatever ended while this was open is counted. What lies after the last such end is not.
        let from = larger(node.start, self.window.from);
        let uncounted = larger(to - from, 0.0) - (pair.counted - node.counted_before);
        let inclusive = larger(larger(uncounted, to - larger(pair.last_end, from)), 0.0);
        (pair.latest, pair.counted, pair.last_end) = (node.outer, pair.counted + inclusive, to);
        State {
            kind: KindId(node.kind),
            lane: stack.lane,
            icomm,
            start: node.start,
            end,
            inclusive,
            exclusive: node.exclusive,
            data: take(&mut node.data),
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
            let stack = self.nodes[index].pair.stack;
            let Stack { lane, clock, ref mut top } = self.stacks[stack];
            let (mut opened, mut innermost_since) = (take(top), Some(clock));
            while opened != 0 {
                let Node { pair, kind, below, start, exclusive, .. } = self.nodes[opened as usize];
                starts.push(Unmatched {
                    exclusive,
                    innermost_since: innermost_since.take(),
                    ..Unmatched::new(UnmatchedKind::Start(KindId(kind)), lane, start)
                });
                (self.pairs[pair.index].latest, opened) = (0, below);
            }
        }
        self.nodes.truncate(1);
        self.free = 0;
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
