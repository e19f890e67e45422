//! Time by state and lane, and traffic between ranks.

use std::collections::BTreeMap;

use super::{Item, KindId, Lane, Legend};
use crate::analysis::table::Table;
use crate::clog::WorldRank;
use crate::name::Name;

/// Adds up the [`Item`]s of a trace.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// By lane and kind.
    states: Table<u128, (Lane, KindId, Times, Span)>,
    /// By the two lanes.
    traffic: Table<(u128, u128), Route>,
    /// What solo events and unmatched halves add to each lane's span.
    others: Table<u128, (Lane, Span)>,
    unmatched: u64,
}

/// Two lanes, the messages between them, and the span of each end.
type Route = ([Lane; 2], Traffic, [Span; 2]);

/// The first time and the last.
#[derive(Clone, Copy, Debug)]
struct Span(f64, f64);

impl Span {
    const EMPTY: Self = Self(f64::INFINITY, f64::NEG_INFINITY);

    #[inline(always)]
    fn cover(&mut self, first: f64, last: f64) {
        self.0 = if first < self.0 { first } else { self.0 };
        self.1 = if last > self.1 { last } else { self.1 };
    }
}

/// What a [`Profile`] found. Times are seconds.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Report {
    /// Every lane, in order.
    pub lanes: Vec<LaneTimes>,
    /// The greatest time outside MPI on any lane over the mean. 1 is an even load.
    pub imbalance: f64,
    /// Every state, by name, the greatest exclusive time first.
    pub states: Vec<StateTimes>,
    /// Every pair of ranks that had messages, in order.
    pub traffic: Vec<Traffic>,
    /// The number of [`Item::Unmatched`], which count in no total.
    pub unmatched: u64,
}

/// How one lane spent its time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct LaneTimes {
    /// The lane.
    pub lane: Lane,
    /// Its first time.
    pub start: f64,
    /// Its last time.
    pub end: f64,
    /// The exclusive time of its [MPI states](super::Kind::is_mpi).
    pub in_mpi: f64,
    /// The rest of its span.
    pub outside_mpi: f64,
}

/// The time in one state.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct StateTimes {
    /// The state's name.
    pub name: Name<32>,
    /// The sum over all lanes.
    pub total: Times,
    /// The greatest inclusive time on any lane over the mean of all lanes.
    pub imbalance: f64,
    /// The lanes that were in it, in order.
    pub lanes: Vec<(Lane, Times)>,
}

/// Totals of [`State`](super::State)s.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Times {
    /// How many there were.
    pub count: u64,
    /// Time in them. Recursion counts once.
    pub inclusive: f64,
    /// Time in them but in no state within them.
    pub exclusive: f64,
}

/// The messages from one rank to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Traffic {
    /// The sender.
    pub from: WorldRank,
    /// The receiver.
    pub to: WorldRank,
    /// How many there were.
    pub messages: u64,
    /// The sum of the sizes that the log has.
    pub bytes: u64,
}

impl Times {
    #[inline]
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.inclusive += other.inclusive;
        self.exclusive += other.exclusive;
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
                let new = || (it.lane, it.kind, Times::default(), Span::EMPTY);
                let (_, _, times, span) = self.states.entry(it.lane.key(it.kind.0 as i32), new);
                times.add(Times { count: 1, inclusive: it.inclusive, exclusive: it.exclusive });
                return span.cover(it.start, it.end);
            }
            Item::Message(ref it) => {
                let none =
                    Traffic { from: it.from.process, to: it.to.process, messages: 0, bytes: 0 };
                let new = || ([it.from, it.to], none, [Span::EMPTY; 2]);
                let (_, traffic, spans) = self.traffic.entry((it.from.key(0), it.to.key(0)), new);
                traffic.messages += 1;
                traffic.bytes += it.size.map_or(0, |size| size.max(0) as u64);
                spans[0].cover(it.sent, it.sent);
                return spans[1].cover(it.received, it.received);
            }
            Item::Solo(ref it) => (it.lane, it.time),
            Item::Unmatched(it) => {
                self.unmatched += 1;
                (it.lane, it.time)
            }
        };
        self.others.entry(lane.key(0), || (lane, Span::EMPTY)).1.cover(time, time);
    }

    /// The totals so far. `legend` is that of the trace that the items came from.
    pub fn report(&self, legend: &Legend) -> Report {
        let mut lanes = BTreeMap::<Lane, (Span, f64)>::new();
        let mut add = |lane, Span(first, last), in_mpi| {
            let (span, total) = lanes.entry(lane).or_insert((Span::EMPTY, 0.0));
            span.cover(first, last);
            *total += in_mpi;
        };
        let mut states = BTreeMap::<&Name<32>, BTreeMap<Lane, Times>>::new();
        let mut is_mpi = BTreeMap::new();
        for &(lane, id, times, span) in self.states.values() {
            let Some(kind) = legend.get(id) else { continue };
            add(
                lane,
                span,
                if *is_mpi.entry(id).or_insert_with(|| kind.is_mpi()) {
                    times.exclusive
                } else {
                    0.0
                },
            );
            states.entry(&kind.name).or_default().entry(lane).or_default().add(times);
        }
        let mut traffic = BTreeMap::new();
        for &(ends, it, spans) in self.traffic.values() {
            ends.into_iter().zip(spans).for_each(|(lane, span)| add(lane, span, 0.0));
            let total =
                traffic.entry((it.from, it.to)).or_insert(Traffic { messages: 0, bytes: 0, ..it });
            (total.messages, total.bytes) = (total.messages + it.messages, total.bytes + it.bytes);
        }
        self.others.values().iter().for_each(|&(lane, span)| add(lane, span, 0.0));

        let lane = |(lane, (Span(start, end), in_mpi)): (_, (_, f64))| LaneTimes {
            lane,
            start,
            end,
            in_mpi,
            outside_mpi: (end - start - in_mpi).max(0.0),
        };
        let lanes: Vec<_> = lanes.into_iter().map(lane).collect();
        let state = |(name, on): (&Name<32>, BTreeMap<Lane, Times>)| {
            let mut total = Times::default();
            on.values().for_each(|&times| total.add(times));
            let imbalance = imbalance(on.values().map(|times| times.inclusive), lanes.len());
            StateTimes { name: name.clone(), total, imbalance, lanes: on.into_iter().collect() }
        };
        let mut states: Vec<_> = states.into_iter().map(state).collect();
        states.sort_by(|a, b| b.total.exclusive.total_cmp(&a.total.exclusive));
        let imbalance = imbalance(lanes.iter().map(|lane| lane.outside_mpi), lanes.len());
        Report {
            lanes,
            imbalance,
            states,
            traffic: traffic.into_values().collect(),
            unmatched: self.unmatched,
        }
    }
}

/// The maximum over the mean of `count` times, of which those not given are 0.
fn imbalance(times: impl Iterator<Item = f64>, count: usize) -> f64 {
    let (max, sum) = times.fold((0.0, 0.0), |(max, sum), time| (time.max(max), sum + time));
    if sum > 0.0 { max * count as f64 / sum } else { 1.0 }
}
