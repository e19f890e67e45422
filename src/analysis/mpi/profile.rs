//! Time by state and lane, and traffic between ranks.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Item, KindId, Lane, Legend};
use crate::clog::WorldRank;
use crate::name::Name;

/// Adds up the [`Item`]s of a trace.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// Each kind's totals on each lane, and their span. Messages and solo events have no kind here.
    cells: HashMap<(Lane, Option<KindId>), Cell>,
    traffic: HashMap<[WorldRank; 2], (u64, u64)>,
    unmatched: u64,
}

#[derive(Clone, Debug)]
struct Cell {
    times: Times,
    first: f64,
    last: f64,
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
        match item {
            Item::State(it) => {
                let times = Times { count: 1, inclusive: it.inclusive, exclusive: it.exclusive };
                self.cell(it.lane, Some(it.kind), it.start, it.end).times.add(times);
            }
            Item::Message(it) => {
                self.cell(it.from, None, it.sent, it.sent);
                self.cell(it.to, None, it.received, it.received);
                let (messages, bytes) =
                    self.traffic.entry([it.from.process, it.to.process]).or_default();
                *messages += 1;
                *bytes += it.size.map_or(0, |size| size.max(0) as u64);
            }
            Item::Solo(it) => _ = self.cell(it.lane, None, it.time, it.time),
            Item::Unmatched(it) => {
                self.cell(it.lane, None, it.time, it.time);
                self.unmatched += 1;
            }
        }
    }

    #[inline(always)]
    fn cell(&mut self, lane: Lane, kind: Option<KindId>, first: f64, last: f64) -> &mut Cell {
        let cell =
            self.cells.entry((lane, kind)).or_insert(Cell { times: Times::default(), first, last });
        (cell.first, cell.last) = (cell.first.min(first), cell.last.max(last));
        cell
    }

    /// The totals so far. `legend` is that of the trace that the items came from.
    pub fn report(&self, legend: &Legend) -> Report {
        let mut lanes = BTreeMap::new();
        let mut states = BTreeMap::<&Name<32>, BTreeMap<Lane, Times>>::new();
        for (&(lane, kind), cell) in self.cells.iter().collect::<BTreeMap<_, _>>() {
            let (start, end) = (cell.first, cell.last);
            let it = lanes.entry(lane).or_insert(LaneTimes {
                lane,
                start,
                end,
                in_mpi: 0.0,
                outside_mpi: 0.0,
            });
            (it.start, it.end) = (it.start.min(start), it.end.max(end));
            if let Some(kind) = kind.and_then(|kind| legend.get(kind)) {
                it.in_mpi += if kind.is_mpi() { cell.times.exclusive } else { 0.0 };
                states.entry(&kind.name).or_default().entry(lane).or_default().add(cell.times);
            }
            it.outside_mpi = (it.end - it.start - it.in_mpi).max(0.0);
        }
        let state = |(name, on): (&Name<32>, BTreeMap<Lane, Times>)| {
            let mut total = Times::default();
            on.values().for_each(|&times| total.add(times));
            let imbalance = imbalance(on.values().map(|times| times.inclusive), lanes.len());
            StateTimes { name: name.clone(), total, imbalance, lanes: on.into_iter().collect() }
        };
        let mut states: Vec<_> = states.into_iter().map(state).collect();
        states.sort_by(|a, b| b.total.exclusive.total_cmp(&a.total.exclusive));
        let traffic = self.traffic.iter().map(|(&[from, to], &(messages, bytes))| Traffic {
            from,
            to,
            messages,
            bytes,
        });
        let mut traffic: Vec<_> = traffic.collect();
        traffic.sort_by_key(|it| (it.from, it.to));
        let imbalance = imbalance(lanes.values().map(|lane| lane.outside_mpi), lanes.len());
        Report {
            lanes: lanes.into_values().collect(),
            imbalance,
            states,
            traffic,
            unmatched: self.unmatched,
        }
    }
}

/// The maximum over the mean of `count` times, of which those not given are 0.
fn imbalance(times: impl Iterator<Item = f64>, count: usize) -> f64 {
    let (max, sum) = times.fold((0.0, 0.0), |(max, sum), time| (time.max(max), sum + time));
    if sum > 0.0 { max * count as f64 / sum } else { 1.0 }
}
