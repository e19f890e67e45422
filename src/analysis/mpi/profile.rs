//! Adding up time by state and lane, and traffic between ranks.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::coverage::Extent;
use super::hinted::Hinted;
use super::imbalance::{Worlds, worst};
use super::item::{Item, Lane, Message, State, Unmatched, UnmatchedKind};
use super::lanes::Lanes;
use super::legend::{Kind, KindId, Legend};
use super::limits::Limit;
use super::owner::Owner;
use super::report::{
    LaneTimes, Report, StateTimes, Times, Traffic, UnmatchedStates, UnpairedSends,
};
use super::window::Window;
use crate::clog::WorldRank;
use crate::error::Result;
use crate::slog::Bebits;

/// Adds up the [`Item`]s of a trace.
///
/// It has room for 131,072 threads, 524,288 pairs of a thread and a kind of state, and 1,800,000
/// pairs of a sending and a receiving thread. An item that needs more is left out. The report's
/// extent is then [`Stopped`](Extent::Stopped), and [`check_limits`](Self::check_limits) says why.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    spans: Lanes<Span>,
    /// By lane and kind.
    states: Hinted<Visits>,
    /// By the indexes of the sender and the receiver.
    routes: HashMap<u64, Volume>,
    /// The first limit that left an item out.
    reached: Option<Limit>,
    /// The states that have only a start or only an end. The stream's limits bound this table and
    /// the next.
    halves: BTreeMap<(Lane, KindId), Halves>,
    /// By sender and receiver.
    unpaired_sends: BTreeMap<(WorldRank, Option<WorldRank>), Volume>,
    unmatched: u64,
    unmatched_receives: u64,
}

/// The states of one kind on one lane.
#[derive(Clone, Copy, Debug)]
struct Visits {
    /// The index of the lane.
    lane: u32,
    kind: KindId,
    // The count keeps the two times apart. Side by side they would be added as one vector, whose
    // load from an item that has just been moved stalls.
    inclusive: f64,
    count: u64,
    exclusive: f64,
}

impl Visits {
    fn times(&self) -> Times {
        Times { count: self.count, inclusive: self.inclusive, exclusive: self.exclusive }
    }
}

/// Two indexes as one key, which hashes and compares in one step.
#[inline]
fn key(high: u32, low: u32) -> u64 {
    u64::from(high) << u32::BITS | u64::from(low)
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

/// The first and the last time of a lane.
#[derive(Clone, Copy, Debug)]
struct Span {
    lane: Lane,
    first: f64,
    last: f64,
}

impl Span {
    #[inline]
    fn cover(&mut self, first: f64, last: f64) {
        // Nearly every item starts after its lane has.
        if first < self.first {
            self.first = first;
        }
        self.last = if last > self.last { last } else { self.last };
    }
}

/// [`Visits`] with their lane and kind looked up.
struct Row<'a> {
    kind: &'a Kind,
    lane: Lane,
    visits: &'a Visits,
}

impl Row<'_> {
    /// What the kinds of one state in a report have in common.
    fn state(&self) -> (&[u8], Owner) {
        (&self.kind.name, self.kind.owner)
    }
}

/// The total of the states of one name on one lane. A call that began before the log or ends after
/// it lacks its first piece or its last.
fn calls(rows: &[Row<'_>]) -> Times {
    let (mut total, mut pieces) = (Times::default(), [0; 4]);
    for row in rows {
        total.add(row.visits.times());
        pieces[row.kind.piece as usize] += row.visits.count;
    }
    let of = |piece: Bebits| pieces[piece as usize];
    let interrupted = of(Bebits::Begin).max(of(Bebits::Final)).max(of(Bebits::Middle).min(1));
    Times { count: of(Bebits::Whole) + interrupted, ..total }
}

impl Profile {
    /// An empty profile.
    pub fn new() -> Self {
        Self::default()
    }

    /// Counts one item.
    #[inline]
    pub fn add(&mut self, item: &Item) {
        let outcome = match *item {
            Item::State(State { lane, kind, start, end, inclusive, exclusive, .. }) => {
                self.add_state(lane, kind, [start, end], Times { count: 1, inclusive, exclusive })
            }
            Item::Message(ref it) => self.add_message(it),
            Item::Solo(ref it) => self.touch(it.lane, it.time),
            Item::Bookkeeping(ref it) => self.touch(it.lane, it.time),
            Item::Unmatched(ref it) => {
                self.touch(it.lane, it.time).map(|()| self.add_unmatched(it))
            }
        };
        self.note(outcome);
    }

    /// Counts the part of an item that lies in `window`, which the trace must have been
    /// [given](super::MpiTrace::with_window) too.
    ///
    /// A state counts if any of it is in the window, and a message if it is sent there.
    pub fn add_within(&mut self, item: &Item, window: Window) {
        let clamp = |time| window.clamp(time);
        let outcome = match *item {
            Item::State(State { lane, kind, start, end, inclusive, exclusive, .. }) => {
                // A piece of a call has the time of the interruption before it.
                let count = u64::from(window.overlaps(start, end) || inclusive > 0.0);
                let times = Times { count, inclusive, exclusive };
                self.add_state(lane, kind, [start, end].map(clamp), times)
            }
            Item::Message(it) if window.contains(it.sent) => {
                self.add_message(&Message { received: clamp(it.received), ..it })
            }
            Item::Message(it) => {
                self.touch(it.from, clamp(it.sent)).and(self.touch(it.to, clamp(it.received)))
            }
            Item::Unmatched(ref it) => self.touch(it.lane, clamp(it.time)).map(|()| {
                let is_open = matches!(it.what, UnmatchedKind::Start(_));
                if window.overlaps(it.time, if is_open { f64::INFINITY } else { it.time }) {
                    self.add_unmatched(it);
                }
            }),
            Item::Solo(ref it) => self.touch(it.lane, clamp(it.time)),
            Item::Bookkeeping(ref it) => self.touch(it.lane, clamp(it.time)),
        };
        self.note(outcome);
    }

    /// Checks that there was room for every item so far.
    ///
    /// # Errors
    ///
    /// The first [`Limit`](crate::ErrorKind::Limit) that left an item out.
    pub fn check_limits(&self) -> Result<()> {
        self.reached.map_or(Ok(()), |limit| Err(limit.into()))
    }

    #[inline]
    fn note(&mut self, outcome: Result<(), Limit>) {
        if let Err(limit) = outcome {
            self.reached.get_or_insert(limit);
        }
    }

    #[inline]
    fn add_state(
        &mut self,
        lane: Lane,
        kind: KindId,
        [start, end]: [f64; 2],
        times: Times,
    ) -> Result<(), Limit> {
        let visits = match self.states.guess(lane.key(kind.0.cast_signed())) {
            Some(visits) => visits,
            None => self.visits(lane.process, lane.thread, kind, start, end)?,
        };
        visits.count += times.count;
        visits.inclusive += times.inclusive;
        visits.exclusive += times.exclusive;
        let index = visits.lane;
        self.spans[index].cover(start, end);
        Ok(())
    }

    /// Finds or adds the row for a state, which widens its lane's span even if there is no room.
    #[inline(never)]
    fn visits(
        &mut self,
        process: WorldRank,
        thread: i32,
        kind: KindId,
        start: f64,
        end: f64,
    ) -> Result<&mut Visits, Limit> {
        let lane = Lane { process, thread };
        let key = lane.key(kind.0.cast_signed());
        if let Some(index) = self.states.search(key) {
            return Ok(&mut self.states[index]);
        }
        let index = self.cover(lane, start, end)?;
        let visits = Visits { lane: index, kind, inclusive: 0.0, count: 0, exclusive: 0.0 };
        Limit::Pairs.check(self.states.len())?;
        let index = self.states.insert(key, visits);
        Ok(&mut self.states[index])
    }

    #[inline]
    fn add_message(&mut self, it: &Message) -> Result<(), Limit> {
        let from = self.cover(it.from, it.sent, it.sent)?;
        let route = key(from, self.cover(it.to, it.received, it.received)?);
        match self.routes.get_mut(&route) {
            Some(volume) => volume.count(it.size),
            None => self.new_route(route)?.count(it.size),
        }
        Ok(())
    }

    #[cold]
    fn new_route(&mut self, route: u64) -> Result<&mut Volume, Limit> {
        Limit::Routes.check(self.routes.len())?;
        Ok(self.routes.entry(route).or_default())
    }

    /// Widens the lane's span, and gives its index.
    #[inline(always)]
    fn cover(&mut self, lane: Lane, first: f64, last: f64) -> Result<u32, Limit> {
        let index = match self.spans.find(lane) {
            Some(index) => index,
            None => self.new_span(lane.process, lane.thread)?,
        };
        self.spans[index].cover(first, last);
        Ok(index)
    }

    /// Adds a span that covers no time yet. It takes the lane in two parts, which fit in registers.
    #[cold]
    fn new_span(&mut self, process: WorldRank, thread: i32) -> Result<u32, Limit> {
        let lane = Lane { process, thread };
        self.spans.place(lane, || Span { lane, first: f64::INFINITY, last: f64::NEG_INFINITY })
    }

    /// Takes note that the lane was running at `time`.
    #[inline]
    fn touch(&mut self, lane: Lane, time: f64) -> Result<(), Limit> {
        self.cover(lane, time, time).map(drop)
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
        let (mut coverage, lanes) = (legend.coverage(), self.lanes(legend));
        if self.reached.is_some() {
            coverage.extent = Extent::Stopped;
        }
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

    fn lanes(&self, legend: &Legend) -> Vec<LaneTimes> {
        let lanes = self.spans.values().iter().map(|&Span { lane, first, last }| LaneTimes {
            lane,
            start: first,
            end: last,
            is_mpi_measured: false,
            in_mpi: 0.0,
            logging: 0.0,
            unfinished: 0.0,
            outside_mpi: 0.0,
        });
        let (mut lanes, mut measured_worlds) = (lanes.collect::<Vec<_>>(), BTreeSet::new());
        let mut owner = |lane: Lane, kind| {
            let owner = legend.get(kind).map_or(Owner::Program, |it| it.owner);
            measured_worlds.extend((owner == Owner::Mpi).then_some(lane.process.world));
            owner
        };
        for &Visits { lane, kind, exclusive, .. } in self.states.values() {
            let it = &mut lanes[lane as usize];
            match owner(it.lane, kind) {
                Owner::Mpi => it.in_mpi += exclusive,
                Owner::Logger => it.logging += exclusive,
                Owner::Program => {}
            }
        }
        for (&(lane, kind), halves) in &self.halves {
            if owner(lane, kind) != Owner::Program
                && let Some(index) = self.spans.find(lane)
            {
                let it = &mut lanes[index as usize];
                let last = halves.innermost_since.map_or(0.0, |since| it.end - since);
                it.unfinished += halves.exclusive + last.max(0.0);
            }
        }
        for it in &mut lanes {
            it.is_mpi_measured = measured_worlds.contains(&it.lane.process.world);
            it.outside_mpi = (it.end - it.start - it.in_mpi - it.logging - it.unfinished).max(0.0);
        }
        lanes.sort_unstable_by_key(|it| it.lane);
        lanes
    }

    fn states(&self, legend: &Legend, worlds: Option<&Worlds>) -> Vec<StateTimes> {
        let rows = self.states.values().iter().filter(|it| it.count > 0).filter_map(|it| {
            Some(Row { kind: legend.get(it.kind)?, lane: self.spans[it.lane].lane, visits: it })
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by(|a, b| a.state().cmp(&b.state()).then(a.lane.cmp(&b.lane)));
        let states = rows.chunk_by(|a, b| a.state() == b.state()).map(|rows| {
            let Kind { ref name, owner, .. } = *rows[0].kind;
            let by_lane = rows.chunk_by(|a, b| a.lane == b.lane);
            let mut lanes: Vec<_> = by_lane.map(|rows| (rows[0].lane, calls(rows))).collect();
            lanes.shrink_to_fit();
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
        let process = |index: u64| self.spans[index as u32].lane.process;
        let traffic =
            self.routes.iter().map(|(&route, &Volume { messages, bytes, without_size })| {
                let (from, to) = (process(route >> u32::BITS), process(route));
                Traffic { from, to, messages, bytes, without_size }
            });
        let mut traffic: Vec<_> = traffic.collect();
        traffic.sort_unstable_by_key(|it| (it.from, it.to));
        // The threads of a rank add up.
        traffic.dedup_by(|next, total| {
            let is_same = (next.from, next.to) == (total.from, total.to);
            if is_same {
                total.messages += next.messages;
                total.bytes += next.bytes;
                total.without_size += next.without_size;
            }
            is_same
        });
        traffic
    }
}
