//! What a profile found. Times are seconds.

use super::coverage::Coverage;
use super::item::Lane;
use super::limits::too_large;
use super::owner::Owner;
use crate::clog::WorldRank;
use crate::error::Result;
use crate::name::Name;

/// What a [`Profile`](super::Profile) found. Times are seconds.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Report {
    /// How much of the job the figures cover. Unless it is whole, none of them is the job's total.
    pub coverage: Coverage,
    /// Every lane, in order.
    pub lanes: Vec<LaneTimes>,
    /// The greatest ratio in `imbalance_by_world`, or `None` if there is none.
    pub imbalance: Option<f64>,
    /// The imbalance of the time outside MPI on each rank's main thread, which is its lowest-numbered.
    /// A world is left out if that time is not known for all its ranks.
    pub imbalance_by_world: Vec<Imbalance>,
    /// Every state, by name, the greatest exclusive time first.
    pub states: Vec<StateTimes>,
    /// Every pair of ranks that had messages with both their ends in the log, in order.
    pub traffic: Vec<Traffic>,
    /// The sends that could not be paired with a receive, in order.
    pub unpaired_sends: Vec<UnpairedSends>,
    /// The number of [`Item::Unmatched`](super::Item::Unmatched), which count in neither `states`
    /// nor `traffic`.
    pub unmatched: u64,
    /// How many of those are sends.
    pub unmatched_sends: u64,
    /// How many of those are receives.
    pub unmatched_receives: u64,
    /// The rest of them, in order of name.
    pub unmatched_states: Vec<UnmatchedStates>,
}

impl Report {
    /// Checks that every figure is a number. A log can have times whose sums overflow.
    ///
    /// # Errors
    ///
    /// If any figure is infinite or NaN.
    pub fn check_finite(&self) -> Result<()> {
        let lanes = self.lanes.iter().flat_map(|it| {
            [it.end - it.start, it.in_mpi, it.logging, it.unfinished, it.outside_mpi]
        });
        let states = self.states.iter().flat_map(|it| [it.total.inclusive, it.total.exclusive]);
        let worlds = self.states.iter().flat_map(|it| &it.imbalance_by_world);
        let ratios = worlds.chain(&self.imbalance_by_world).map(|it| it.ratio);
        if lanes.chain(states).chain(ratios).all(f64::is_finite) {
            Ok(())
        } else {
            Err(too_large())
        }
    }
}

/// The states of one name that lack a half.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct UnmatchedStates {
    /// The state's name.
    pub name: Name<32>,
    /// How many start and never end.
    pub starts: u64,
    /// How many end and never started.
    pub ends: u64,
}

/// How one lane spent its time. The four parts add up to its span.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct LaneTimes {
    /// The lane.
    pub lane: Lane,
    /// The time of its first record.
    pub start: f64,
    /// The time of its last record, but for the definitions that MPE adds while it closes the log.
    pub end: f64,
    /// Whether the log has any MPI state in this lane's world. If not, the job was linked without
    /// the wrappers that log them: `in_mpi` is 0, and `outside_mpi` has the time in MPI too.
    pub is_mpi_measured: bool,
    /// The exclusive time of its [MPI states](Owner::Mpi).
    pub in_mpi: f64,
    /// The time that [MPE spent writing its buffer](Owner::Logger).
    pub logging: f64,
    /// The time after the start of an MPI call or a buffer write whose end is not in the log.
    pub unfinished: f64,
    /// The rest of its span.
    pub outside_mpi: f64,
}

/// How unevenly the ranks of one world share some time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Imbalance {
    /// The world, as in [`WorldRank`].
    pub world: i32,
    /// The greatest time of any rank over the mean of all the world's ranks. 1 is an even load.
    pub ratio: f64,
}

/// The time in one state.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct StateTimes {
    /// The state's name.
    pub name: Name<32>,
    /// Whose time it is.
    pub owner: Owner,
    /// The sum over all lanes.
    pub total: Times,
    /// The greatest ratio in `imbalance_by_world`, or `None` if there is none.
    pub imbalance: Option<f64>,
    /// The imbalance of inclusive time in each world that has the state. A rank's time is the sum
    /// over its threads. It is empty unless the [`Coverage`] is whole.
    pub imbalance_by_world: Vec<Imbalance>,
    /// The lanes that were in it, in order.
    pub lanes: Vec<(Lane, Times)>,
}

/// Totals of [`State`](super::State)s.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Times {
    /// How many there were. A call that SLOG-1 stores in pieces counts once.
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
    /// The sum of the sizes that the log has. It is a lower bound unless `without_size` is 0.
    pub bytes: u64,
    /// How many of the messages have no size in the log.
    pub without_size: u64,
}

/// The sends of one rank to one peer for which no receive was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct UnpairedSends {
    /// The sender.
    pub from: WorldRank,
    /// The receiver, if the log shows who that is.
    pub to: Option<WorldRank>,
    /// How many there were.
    pub messages: u64,
    /// The sum of the sizes that the log has. It is a lower bound unless `without_size` is 0.
    pub bytes: u64,
    /// How many of the sends have no size in the log.
    pub without_size: u64,
}

impl Times {
    #[inline]
    pub(super) fn add(&mut self, other: Self) {
        self.count += other.count;
        self.inclusive += other.inclusive;
        self.exclusive += other.exclusive;
    }
}
