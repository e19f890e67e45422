//! Choosing intervals by time.

use std::borrow::Cow;
use std::ops::Range;

use super::interval::{Activity, Interval};
use crate::error::{ErrorKind, Result};

/// A stretch of a trace's clock, with both ends included.
///
/// ```
/// use tracenom::analysis::sched::Window;
///
/// let window = Window::in_seconds(Some("1799000000.000000101"), None)?;
/// assert_eq!((window.from, window.to), (1_799_000_000_000_000_101, u64::MAX));
/// # Ok::<(), tracenom::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Window {
    /// The first nanosecond.
    pub from: u64,
    /// The last.
    pub to: u64,
}

impl Window {
    /// All of time.
    pub const ALL: Self = Self { from: 0, to: u64::MAX };

    /// From decimal numbers of seconds, exactly. An end that is `None` is open.
    ///
    /// # Errors
    ///
    /// If an end is no such number, or `from` is after `to`.
    pub fn in_seconds(from: Option<&str>, to: Option<&str>) -> Result<Self> {
        let window = Self { from: from.map_or(Ok(0), nanos)?, to: to.map_or(Ok(u64::MAX), nanos)? };
        if window.from > window.to {
            return Err(
                ErrorKind::syntax("a window that starts before it ends", "the reverse").into()
            );
        }
        Ok(window)
    }

    /// Whether any part of `interval` lies in the window.
    #[inline]
    pub fn overlaps(&self, interval: &Interval) -> bool {
        interval.start <= self.to && interval.end >= self.from
    }

    pub(super) fn contains(&self, time: u64) -> bool {
        (self.from..=self.to).contains(&time)
    }

    /// The part of `span` in the window. It ends before it starts if the two do not meet.
    pub(super) fn cut(&self, span: Range<u64>) -> Range<u64> {
        span.start.max(self.from)..span.end.min(self.to)
    }

    /// What counts of an interval that overlaps the window. A wait keeps its whole length, since
    /// that is what its thread suffered. Any other interval is cut to the window.
    #[inline]
    pub fn clip<'a>(&self, interval: &'a Interval) -> Cow<'a, Interval> {
        let is_within = self.from <= interval.start && interval.end <= self.to;
        if is_within || matches!(interval.activity, Activity::Runnable { .. }) {
            return Cow::Borrowed(interval);
        }
        let start = interval.start.max(self.from);
        Cow::Owned(Interval {
            start,
            end: interval.end.min(self.to).max(start),
            ..interval.clone()
        })
    }
}

/// A double could not hold every nanosecond of a date.
fn nanos(seconds: &str) -> Result<u64> {
    const DECIMALS: usize = 9;
    let (whole, fraction) = seconds.split_once('.').unwrap_or((seconds, ""));
    match format!("{whole}{fraction:0<DECIMALS$}").parse() {
        Ok(nanos) if fraction.len() <= DECIMALS && whole.len() + fraction.len() > 0 => Ok(nanos),
        _ => {
            let found = format!("`{}`", crate::name::Escaped(seconds.as_bytes()));
            Err(ErrorKind::syntax("a number of seconds with at most nine decimals", found).into())
        }
    }
}
