//! A stretch of an MPI log's time.

use crate::error::{ErrorKind, Result};

/// A stretch of time in the log's own seconds, with both its ends. The default is all time.
///
/// ```
/// use tracenom::analysis::mpi::{MpiTrace, Profile, Window};
///
/// let window = Window::new(0.001, 0.002)?;
/// let mut trace = MpiTrace::open("tests/data/clog/comms.clog2")?.with_window(window);
/// let mut profile = Profile::new();
/// for item in &mut trace {
///     profile.add_within(&item?, window);
/// }
/// let report = profile.report(trace.legend());
/// assert!(report.lanes.iter().all(|it| it.start >= 0.001 && it.end <= 0.002));
/// # Ok::<(), tracenom::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub(super) from: f64,
    pub(super) to: f64,
}

impl Default for Window {
    fn default() -> Self {
        Self { from: f64::NEG_INFINITY, to: f64::INFINITY }
    }
}

impl Window {
    /// The time between two moments. `from` may be minus infinity, and `to` infinity.
    ///
    /// # Errors
    ///
    /// If an end is not a time, or `from` is after `to`.
    pub fn new(from: f64, to: f64) -> Result<Self> {
        if from <= to && from < f64::INFINITY && to > f64::NEG_INFINITY {
            return Ok(Self { from, to });
        }
        Err(ErrorKind::syntax("a window that starts before it ends", "none").into())
    }

    pub(super) fn overlaps(self, start: f64, end: f64) -> bool {
        start <= self.to && end >= self.from
    }

    pub(super) fn contains(self, time: f64) -> bool {
        self.overlaps(time, time)
    }

    /// The moment of the window that is nearest to `time`.
    pub(super) fn clamp(self, time: f64) -> f64 {
        time.max(self.from).min(self.to)
    }
}
