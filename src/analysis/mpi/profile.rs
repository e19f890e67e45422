//! Adding up time by state and lane, and traffic between ranks.

use std::collections::{BTreeMap, BTreeSet};

use super::imbalance::{Worlds, worst};
use super::item::{Item, Lane, Message, State, Unmatched, UnmatchedKind};
use super::legend::{KindId, Legend};
use super::owner::Owner;
use super::report::{
    LaneTimes, Report, StateTimes, Times, Traffic, UnmatchedStates, UnpairedSends,
};
use super::window::Window;
use crate::analysis::table::Table;
use crate::clog::WorldRank;
use crate::name::Name;
use crate::slog::Bebits;

/// Adds up the [`Item`]s of a trace.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// By lane and kind.
    states: Table<u128, Visits>,
    /// By the two lanes.
    routes: Table<(u128, u128), Route>,
    /// What all other items add to each lane's span.
    others: Table<u128, (Lane, Span)>,
    /// The states that have only a start or only an end.
    halves: BTreeMap<(Lane, KindId), Halves>,
    /// By sender and receiver.
    unpaired_sends: BTreeMap<(WorldRank, Option<WorldRank>), Volume>,
    unmatched: u64,
    unmatched_receives: u64,
}

/// The states of one kind on one lane.
#[derive(Clone, Copy, Debug)]
struct Visits {
    lane: Lane,
    kind: KindId,
    times: Times,
    span: Span,
}

/// The messages from one lane to another.
#[derive(Clone, Copy, Debug)]
struct Route {
    from: Lane,
    to: Lane,
    volume: Volume,
    sent: Span,
    received: Span,
}

/// Counts, and the sums of the fields of the same names in [`Unmatched`]. A lane has one innermost state.
#[derive(Clone, Copy, Debug, Default)]
struct Halves {
    starts: u64,
    ends: u64,
    exclusive: f64,
    innermost_since: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Volume {
    messages: u64,
    bytes: u64,
    without_size: u64,
}

impl Volume {
    #[inline]
    fn count(&mut self, size: Option<i32>) {
        self.messages += 1;
        match size {
            Some(size @ 0..) => self.bytes += size as u64,
            _ => self.without_size += 1,
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Span {
    first: f64,
    last: f64,
}

impl Span {
    const EMPTY: Self = Self { first: f64::INFINITY, last: f64::NEG_INFINITY };

    #[inline]
    fn cover(&mut self, first: f64, last: f64) {
        self.first = if first < self.first { first } else { self.first };
        self.last = if last > self.last { last } else { self.last };
    }
}

/// The states of one name on one lane.
#[derive(Default)]
struct Calls {
    times: Times,
    /// How many there were of each piece, by [`Bebits`].
    pieces: [u64; 4],
}

impl Calls {
    /// A call that began before the log or ends after it lacks its first piece or its last.
    fn times(&self) -> Times {
        let of = |piece: Bebits| self.pieces[piece as usize];
        let interrupted = of(Bebits::Begin).max(of(Bebits::Final)).max(of(Bebits::Middle).min(1));
        Times { count: of(Bebits::Whole) + interrupted, ..self.times }
    }
}

impl Profile {
    /// An empty profile.
    pub fn new() -> Self {
        Self::default()
    }

    /// Counts one item.
    #[inline]
    pub fn add(&mut self, item: &Item) {
        let (lane, time) = match *item {
            Item::State(ref it) => {
                let Visits { times, span, .. } = self.visits(it.lane, it.kind);
                times.add(Times { count: 1, inclusive: it.inclusive, exclusive: it.exclusive });
                return span.cover(it.start, it.end);
            }
            Item::Message(ref it) => {
                let (from, to, volume) = (it.from, it.to, Volume::default());
                let new = || Route { from, to, volume, sent: Span::EMPTY, received: Span::EMPTY };
                let route = self.routes.entry((from.key(0), to.key(0)), new);
                route.volume.count(it.size);
                route.sent.cover(it.sent, it.sent);
                return route.received.cover(it.received, it.received);
            }
            Item::Solo(ref it) => (it.lane, it.time),
            Item::Bookkeeping(ref it) => (it.lane, it.time),
            Item::Unmatched(ref it) => {
                self.add_unmatched(it);
                (it.lane, it.time)
            }
        };
        self.cover(lane, time);
    }

    /// Counts the part of an item that lies in `window`, which the trace must have been
    /// [given](super::MpiTrace::with_window) too.
    ///
    /// A state counts if any of it is in the window, and a message if it is sent there.
    pub fn add_within(&mut self, item: &Item, window: Window) {
        let clamp = |time| window.clamp(time);
        match *item {
            Item::State(State { lane, kind, start, end, inclusive, exclusive, .. }) => {
                let Visits { times, span, .. } = self.visits(lane, kind);
                // A piece of a call has the time of the interruption before it.
                let count = u64::from(window.overlaps(start, end) || inclusive > 0.0);
                times.add(Times { count, inclusive, exclusive });
                span.cover(clamp(start), clamp(end));
            }
            Item::Message(it) if window.contains(it.sent) => {
                self.add(&Item::Message(Message { received: clamp(it.received), ..it }));
            }
            Item::Message(it) => {
                self.cover(it.from, clamp(it.sent));
                self.cover(it.to, clamp(it.received));
            }
            Item::Unmatched(ref it) => {
                let is_open = matches!(it.what, UnmatchedKind::Start(_));
                if window.overlaps(it.time, if is_open { f64::INFINITY } else { it.time }) {
                    self.add_unmatched(it);
                }
                self.cover(it.lane, clamp(it.time));
            }
            Item::Solo(ref it) => self.cover(it.lane, clamp(it.time)),
            Item::Bookkeeping(ref it) => self.cover(it.lane, clamp(it.time)),
        }
    }

    #[inline(always)]
    fn visits(&mut self, lane: Lane, kind: KindId) -> &mut Visits {
        let new = || Visits { lane, kind, times: Times::default(), span: Span::EMPTY };
        self.states.entry(lane.key(kind.0 as i32), new)
    }

    #[inline(always)]
    fn cover(&mut self, lane: Lane, time: f64) {
        self.others.entry(lane.key(0), || (lane, Span::EMPTY)).1.cover(time, time);
    }

    #[cold]
    fn add_unmatched(&mut self, it: &Unmatched) {
        self.unmatched += 1;
        match it.what {
            UnmatchedKind::Start(kind) | UnmatchedKind::End(kind) => {
                let halves = self.halves.entry((it.lane, kind)).or_default();
                match it.what {
                    UnmatchedKind::Start(_) => halves.starts += 1,
                    _ => halves.ends += 1,
                }
                halves.exclusive += it.exclusive;
                halves.innermost_since = halves.innermost_since.or(it.innermost_since);
            }
            UnmatchedKind::Send { peer, .. } => {
                self.unpaired_sends.entry((it.lane.process, peer)).or_default().count(it.size);
            }
            UnmatchedKind::Receive { .. } => self.unmatched_receives += 1,
        }
    }

    /// The totals so far. `legend` is that of the trace that the items came from.
    pub fn report(&self, legend: &Legend) -> Report {
        let (coverage, lanes) = (legend.coverage(), self.lanes(legend));
        // The ranks of a partial log are not shown for the same time, so they cannot be compared.
        let worlds = coverage.is_whole().then(|| Worlds::of(&lanes));
        let imbalance_by_world = worlds.as_ref().map_or(vec![], |it| it.outside_mpi(&lanes));
        let unpaired_sends = self.unpaired_sends.iter().map(|(&(from, to), &volume)| {
            let Volume { messages, bytes, without_size } = volume;
            UnpairedSends { from, to, messages, bytes, without_size }
        });
        Report {
            coverage,
            lanes,
            imbalance: worst(&imbalance_by_world),
            imbalance_by_world,
            states: self.states(legend, worlds.as_ref()),
            traffic: self.traffic(),
            unpaired_sends: unpaired_sends.collect(),
            unmatched: self.unmatched,
            unmatched_sends: self.unpaired_sends.values().map(|it| it.messages).sum(),
            unmatched_receives: self.unmatched_receives,
            unmatched_states: self.unmatched_states(legend),
        }
    }

    fn unmatched_states(&self, legend: &Legend) -> Vec<UnmatchedStates> {
        let mut by_name = BTreeMap::new();
        for (&(_, kind), halves) in &self.halves {
            let Some(name) = legend.get(kind).map(|it| &it.name) else { continue };
            let none = || UnmatchedStates { name: name.clone(), starts: 0, ends: 0 };
            let it = by_name.entry(name).or_insert_with(none);
            (it.starts, it.ends) = (it.starts + halves.starts, it.ends + halves.ends);
        }
        by_name.into_values().collect()
    }

    /// Every lane with its span, and with none of its time accounted for.
    fn spans(&self) -> BTreeMap<Lane, LaneTimes> {
        let states = self.states.values().iter().map(|it| (it.lane, it.span));
        let routes = self.routes.values().iter();
        let messages = routes.flat_map(|it| [(it.from, it.sent), (it.to, it.received)]);
        let mut lanes = BTreeMap::new();
        for (lane, span) in states.chain(messages).chain(self.others.values().iter().copied()) {
            let it = lanes.entry(lane).or_insert(LaneTimes {
                lane,
                start: span.first,
                end: span.last,
                is_mpi_measured: false,
                in_mpi: 0.0,
                logging: 0.0,
                unfinished: 0.0,
                outside_mpi: 0.0,
            });
            (it.start, it.end) = (it.start.min(span.first), it.end.max(span.last));
        }
        lanes
    }

    fn lanes(&self, legend: &Legend) -> Vec<LaneTimes> {
        let (mut lanes, mut measured_worlds) = (self.spans(), BTreeSet::new());
        let mut owner = |lane: Lane, kind| {
            let owner = legend.get(kind).map_or(Owner::Program, |it| it.owner);
            measured_worlds.extend((owner == Owner::Mpi).then_some(lane.process.world));
            owner
        };
        for &Visits { lane, kind, times, .. } in self.states.values() {
            lanes.entry(lane).and_modify(|it| match owner(lane, kind) {
                Owner::Mpi => it.in_mpi += times.exclusive,
                Owner::Logger => it.logging += times.exclusive,
                Owner::Program => {}
            });
        }
        for (&(lane, kind), halves) in &self.halves {
            if owner(lane, kind) != Owner::Program {
                lanes.entry(lane).and_modify(|it| {
                    let last = halves.innermost_since.map_or(0.0, |since| it.end - since);
                    it.unfinished += halves.exclusive + last.max(0.0);
                });
            }
        }
        let lanes = lanes.into_values().map(|it| LaneTimes {
            is_mpi_measured: measured_worlds.contains(&it.lane.process.world),
            outside_mpi: (it.end - it.start - it.in_mpi - it.logging - it.unfinished).max(0.0),
            ..it
        });
        lanes.collect()
    }

    fn states(&self, legend: &Legend, worlds: Option<&Worlds>) -> Vec<StateTimes> {
        let mut by_name = BTreeMap::<(&Name<32>, Owner), BTreeMap<Lane, Calls>>::new();
        for &Visits { lane, kind, times, .. } in self.states.values() {
            let Some(kind) = legend.get(kind).filter(|_| times.count > 0) else { continue };
            let lanes = by_name.entry((&kind.name, kind.owner)).or_default();
            let calls = lanes.entry(lane).or_default();
            calls.times.add(times);
            calls.pieces[kind.piece as usize] += times.count;
        }
        let states = by_name.into_iter().map(|((name, owner), lanes)| {
            let lanes: Vec<_> = lanes.iter().map(|(&lane, calls)| (lane, calls.times())).collect();
            let mut total = Times::default();
            lanes.iter().for_each(|&(_, times)| total.add(times));
            let inclusive = lanes.iter().map(|&(lane, times)| (lane, times.inclusive));
            let imbalance_by_world = worlds.map_or(vec![], |it| it.imbalance(inclusive));
            let imbalance = worst(&imbalance_by_world);
            StateTimes { name: name.clone(), owner, total, imbalance, imbalance_by_world, lanes }
        });
        let mut states: Vec<_> = states.collect();
        states.sort_by(|a, b| b.total.exclusive.total_cmp(&a.total.exclusive));
        states
    }

    fn traffic(&self) -> Vec<Traffic> {
        let mut traffic = BTreeMap::new();
        for Route { from, to, volume, .. } in self.routes.values() {
            let (from, to) = (from.process, to.process);
            let none = Traffic { from, to, messages: 0, bytes: 0, without_size: 0 };
            let total = traffic.entry((from, to)).or_insert(none);
            total.messages += volume.messages;
            total.bytes += volume.bytes;
            total.without_size += volume.without_size;
        }
        traffic.into_values().collect()
    }
}
