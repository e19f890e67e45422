//! The few states that a thread's time is split by.

use std::fmt;
use std::ops::{AddAssign, Index};
use std::str::FromStr;

use super::interval::{Activity, Interval};
use crate::error::{Error, ErrorKind};
use crate::name::Escaped;
use crate::sched::StateKind;

/// What an [`Interval`] counts as. It displays and parses as its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum ThreadState {
    /// On a CPU.
    Running,
    /// Waiting for a CPU.
    Waiting,
    /// In a sleep that a signal can end, stopped, or idle as a kernel thread.
    Sleeping,
    /// In an uninterruptible sleep that is not known to be for I/O.
    Uninterruptible,
    /// Waiting for I/O, by its `sched_blocked_reason`.
    Io,
    /// The trace does not prove what the thread did.
    Unknown,
}

impl ThreadState {
    const ALL: [Self; 6] = [
        Self::Running,
        Self::Waiting,
        Self::Sleeping,
        Self::Uninterruptible,
        Self::Io,
        Self::Unknown,
    ];

    /// The state of the thread in `interval`.
    #[inline]
    pub fn of(interval: &Interval) -> Self {
        match interval.activity {
            _ if !interval.is_proven() => Self::Unknown,
            Activity::Running { .. } => Self::Running,
            Activity::Runnable { .. } => Self::Waiting,
            _ if interval.reason.as_ref().is_some_and(|reason| reason.iowait) => Self::Io,
            Activity::Blocked { state: StateKind::Uninterruptible, .. } => Self::Uninterruptible,
            Activity::Blocked { .. } => Self::Sleeping,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Sleeping => "sleeping",
            Self::Uninterruptible => "uninterruptible",
            Self::Io => "io",
            Self::Unknown => "unknown",
        }
    }
}

impl fmt::Display for ThreadState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for ThreadState {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|state| state.name() == text).ok_or_else(|| {
            let found = format!("`{}`", Escaped(text.as_bytes()));
            ErrorKind::syntax("a state such as `sleeping`, `uninterruptible` or `io`", found).into()
        })
    }
}

/// Nanoseconds in each [`ThreadState`], which is its index.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct StateTimes([u64; ThreadState::ALL.len()]);

impl StateTimes {
    /// Every state with its time.
    pub fn iter(&self) -> impl Iterator<Item = (ThreadState, u64)> + use<> {
        ThreadState::ALL.into_iter().zip(self.0)
    }

    #[inline]
    pub(super) fn add(&mut self, state: ThreadState, nanos: u64) {
        self.0[state as usize] = self.0[state as usize].saturating_add(nanos);
    }
}

impl Index<ThreadState> for StateTimes {
    type Output = u64;

    #[inline]
    fn index(&self, state: ThreadState) -> &u64 {
        &self.0[state as usize]
    }
}

impl AddAssign for StateTimes {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        other.iter().for_each(|(state, nanos)| self.add(state, nanos));
    }
}

impl fmt::Debug for StateTimes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for StateTimes {
    /// Writes a map from the name of each state to its time.
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
