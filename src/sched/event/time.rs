//! The time of a text event.

use std::fmt;

pub(crate) const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// When an event happened, by the trace's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Timestamp {
    /// Nanoseconds. Most tools print microseconds, which are then the limit of precision.
    #[cfg_attr(feature = "serde", serde(rename = "time_ns"))]
    Nanos(u64),
    /// The bare count that ftrace prints for a clock with no unit, such as `counter` or `x86-tsc`.
    #[cfg_attr(feature = "serde", serde(rename = "ticks"))]
    Ticks(u64),
}

impl Timestamp {
    /// The nanoseconds, if the clock tells time.
    #[inline]
    pub fn nanos(self) -> Option<u64> {
        match self {
            Self::Nanos(nanos) => Some(nanos),
            Self::Ticks(_) => None,
        }
    }
}

impl fmt::Display for Timestamp {
    /// Writes seconds with nine decimals, or the bare count.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Nanos(n) => format!("{}.{:09}", n / NANOS_PER_SECOND, n % NANOS_PER_SECOND),
            Self::Ticks(ticks) => ticks.to_string(),
        })
    }
}
