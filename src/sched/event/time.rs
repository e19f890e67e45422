//! The time of a text event.

use std::fmt;
use std::ops::Sub;
use std::time::Duration;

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

impl Sub for Timestamp {
    type Output = Option<Duration>;

    /// The time since `earlier`. It is `None` if `earlier` is later, as in a trace that is out of
    /// order, or if either clock only counts.
    ///
    /// ```
    /// use std::time::Duration;
    /// use tracenom::sched::Timestamp::{Nanos, Ticks};
    ///
    /// assert_eq!(Nanos(5_000) - Nanos(2_000), Some(Duration::from_micros(3)));
    /// assert_eq!(Nanos(2_000) - Nanos(5_000), None);
    /// assert_eq!(Ticks(5) - Ticks(2), None);
    /// ```
    #[inline]
    fn sub(self, earlier: Self) -> Option<Duration> {
        self.nanos()?.checked_sub(earlier.nanos()?).map(Duration::from_nanos)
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
