//! Totals for each thread.

use std::sync::Arc;

use hdrhistogram::Histogram;
use smallvec::SmallVec;

use super::interval::{Activity, Interval, Thread};

/// Run time and waits for each thread. It holds one row for every thread that it has seen, up to
/// 1,048,576. Any more share a row named `(other threads)`, whose `tid` is -1. So do the threads of
/// later recordings, once the threads that were alive at the ends of earlier ones take 48 MiB.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    rows: Vec<ThreadSummary>,
    /// By a thread's id, which a stream gives out in order: one more than its row, or 0.
    places: Vec<u32>,
    /// The row for the threads that have none of their own.
    others: Option<usize>,
    /// The memory of the rows that have an `open_at_end`.
    open_bytes: usize,
    /// The recording in which that passed its limit.
    full_since: Option<u32>,
}

/// The most rows, and the most threads of a stream that can get one.
const MAX_ROWS: usize = 1 << 20;
const MAX_IDS: u64 = 1 << 23;

/// Once the rows with an `open_at_end` take this much memory, no later recording gets rows.
const MAX_OPEN_BYTES: usize = 48 << 20;

/// About how much memory a row takes with its thread, and with the spare room of the table.
const ROW_BYTES: usize = 256;

/// The id of the row for all the threads past those limits.
const OTHERS: u64 = u64::MAX;

/// One row of a [`Summary`]. Times are nanoseconds, and only complete intervals count.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ThreadSummary {
    /// The thread, by its last name.
    pub thread: Arc<Thread>,
    /// Time on a CPU.
    pub run_time: u64,
    /// How many times it ran, from a switch in to a switch out.
    pub switches: u64,
    /// Time blocked.
    pub blocked_time: u64,
    /// Its waits for a CPU, after a wake-up or a preemption.
    pub waits: WaitTimes,
    /// How many of its intervals were left out for being incomplete.
    pub incomplete: u64,
    /// What it was doing when the recording ended, if the trace proves that. It is a lower bound,
    /// and is in none of the figures above but `incomplete`.
    pub open_at_end: Option<Box<Interval>>,
}

impl ThreadSummary {
    fn new(thread: Arc<Thread>) -> Self {
        let waits = WaitTimes::default();
        Self {
            thread,
            run_time: 0,
            switches: 0,
            blocked_time: 0,
            waits,
            incomplete: 0,
            open_at_end: None,
        }
    }

    /// An empty row for the threads that can have none of their own.
    pub(super) fn of_others(recording: u32) -> Self {
        let comm = "(other threads)".into();
        Self::new(Thread { id: OTHERS, tid: -1, tgid: None, comm, recording }.into())
    }

    /// Adds the figures of another thread.
    pub(super) fn merge(&mut self, other: &Self) {
        self.run_time = self.run_time.saturating_add(other.run_time);
        self.blocked_time = self.blocked_time.saturating_add(other.blocked_time);
        self.switches += other.switches;
        self.incomplete += other.incomplete;
        self.waits.merge(&other.waits);
        let rank = |row: &Self| {
            let open = row.open_at_end.as_deref()?;
            let kind = match open.activity {
                Activity::Blocked { .. } => 0,
                Activity::Running { .. } => 1,
                Activity::Runnable { .. } => 2,
            };
            Some((kind, open.duration()))
        };
        if rank(other) > rank(self) {
            self.open_at_end.clone_from(&other.open_at_end);
        }
    }
}

impl Summary {
    /// An empty summary.
    pub fn new() -> Self {
        Self::default()
    }

    /// Counts one interval.
    #[inline]
    pub fn add(&mut self, interval: &Interval) {
        let row = match self.places.get(interval.thread.id as usize) {
            Some(&place @ 1..) => &mut self.rows[place as usize - 1],
            _ => self.find_row(&interval.thread),
        };
        let duration = interval.duration();
        if !Arc::ptr_eq(&row.thread, &interval.thread) && row.thread.id != OTHERS {
            row.thread = interval.thread.clone();
        }
        match interval.activity {
            _ if !interval.is_complete => {
                row.incomplete += 1;
                if interval.is_lower_bound() {
                    row.open_at_end = Some(interval.clone().into());
                    self.count_open(interval);
                }
            }
            Activity::Running { .. } => {
                (row.run_time, row.switches) =
                    (row.run_time.saturating_add(duration), row.switches + 1);
            }
            Activity::Runnable { .. } => row.waits.add(duration),
            Activity::Blocked { .. } => {
                row.blocked_time = row.blocked_time.saturating_add(duration)
            }
        }
    }

    fn count_open(&mut self, interval: &Interval) {
        self.open_bytes = self.open_bytes.saturating_add(ROW_BYTES + interval.bytes());
        if self.open_bytes > MAX_OPEN_BYTES {
            self.full_since.get_or_insert(interval.thread.recording);
        }
    }

    #[inline(never)]
    fn find_row(&mut self, thread: &Arc<Thread>) -> &mut ThreadSummary {
        let mut row = self.rows.len();
        let is_too_late = self.full_since.is_some_and(|recording| thread.recording > recording);
        if row + 1 < MAX_ROWS && thread.id < MAX_IDS && !is_too_late {
            self.places.resize(self.places.len().max(thread.id as usize + 1), 0);
            self.places[thread.id as usize] = row as u32 + 1;
            self.rows.push(ThreadSummary::new(thread.clone()));
        } else if let Some(others) = self.others {
            row = others;
        } else {
            self.rows.push(ThreadSummary::of_others(thread.recording));
            self.others = Some(row);
        }
        &mut self.rows[row]
    }

    /// The rows, in the order in which their threads were first seen.
    pub fn threads(&self) -> impl ExactSizeIterator<Item = &ThreadSummary> {
        self.rows.iter()
    }

    /// How many intervals in all were left out for being incomplete.
    pub fn incomplete(&self) -> u64 {
        self.rows.iter().map(|row| row.incomplete).sum()
    }
}

/// The distribution of a thread's waits, in nanoseconds. With no waits, every figure is 0.
#[derive(Clone, Debug, Default)]
pub struct WaitTimes {
    count: u64,
    total: u64,
    max: u64,
    /// The waits that are not yet in the histogram. Most threads have too few to be worth one.
    recent: SmallVec<[u64; 2]>,
    histogram: Option<Box<Histogram<u32>>>,
}

impl WaitTimes {
    /// Fewer waits than this are all kept.
    const EXACT: usize = 1024;
    /// After that they go into the histogram this many at a time, which keeps it out of the cache.
    const BATCH: usize = 128;
    const SIGNIFICANT_DIGITS: u8 = 2;

    #[inline]
    fn add(&mut self, wait: u64) {
        (self.count, self.total, self.max) =
            (self.count + 1, self.total.saturating_add(wait), self.max.max(wait));
        self.recent.push(wait);
        if self.recent.len() >= if self.histogram.is_some() { Self::BATCH } else { Self::EXACT } {
            self.flush();
        }
    }

    fn flush(&mut self) {
        self.histogram = Self::record(self.histogram.take(), &self.recent);
        self.recent.clear();
        if self.recent.capacity() > Self::BATCH {
            self.recent.grow(Self::BATCH);
        }
    }

    fn merge(&mut self, other: &Self) {
        (self.count, self.total) =
            (self.count + other.count, self.total.saturating_add(other.total));
        self.max = self.max.max(other.max);
        self.recent.extend_from_slice(&other.recent);
        if self.recent.len() >= Self::EXACT || other.histogram.is_some() {
            self.flush();
        }
        if let (Some(ours), Some(theirs)) = (&mut self.histogram, &other.histogram) {
            // This cannot fail, since the histogram grows to fit.
            let _ = ours.add(&**theirs);
        }
    }

    fn record(
        histogram: Option<Box<Histogram<u32>>>,
        waits: &[u64],
    ) -> Option<Box<Histogram<u32>>> {
        let mut histogram =
            histogram.or_else(|| Histogram::new(Self::SIGNIFICANT_DIGITS).ok().map(Box::new))?;
        // It grows to fit any value that is not within a factor of two of overflow.
        waits.iter().try_for_each(|&wait| histogram.record(wait.min(u64::MAX >> 2))).ok()?;
        Some(histogram)
    }

    /// The number of waits.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their sum.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// Their mean, rounded down.
    pub fn mean(&self) -> u64 {
        self.total.checked_div(self.count).unwrap_or(0)
    }

    /// The longest.
    pub fn max(&self) -> u64 {
        self.max
    }

    /// The shortest wait that `percent` of all waits, from 0 to 100, are no longer than. It is exact
    /// for fewer than 1,024 waits, and otherwise at most 1% high.
    pub fn percentile(&self, percent: f64) -> u64 {
        // In floating point, 99.9% of 1,000 is a little over 999, which would round up to the last.
        const PARTS: u128 = 1_000_000_000;
        let parts = (percent.clamp(0.0, 100.0) * PARTS as f64).round() as u128;
        let rank = (parts * u128::from(self.count)).div_ceil(100 * PARTS).max(1) as u64;
        if self.histogram.is_none() {
            let mut waits = self.recent.clone();
            waits.sort_unstable();
            return waits.get(rank as usize - 1).copied().unwrap_or(0);
        }
        let Some(histogram) = Self::record(self.histogram.clone(), &self.recent) else { return 0 };
        let mut seen = 0;
        let bucket = histogram.iter_recorded().find(|bucket| {
            seen += u64::from(bucket.count_at_value());
            seen >= rank
        });
        bucket.map_or(self.max, |bucket| bucket.value_iterated_to().min(self.max))
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Summary {
    /// Writes the rows as `threads`, and the total of `incomplete`.
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut summary = serializer.serialize_struct("Summary", 2)?;
        summary.serialize_field("threads", &self.rows)?;
        summary.serialize_field("incomplete", &self.incomplete())?;
        summary.end()
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for WaitTimes {
    /// Writes `count`, `total`, `mean`, `max`, and the percentiles `p50`, `p90` and `p99`.
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut waits = serializer.serialize_struct("WaitTimes", 7)?;
        waits.serialize_field("count", &self.count)?;
        waits.serialize_field("total", &self.total)?;
        waits.serialize_field("mean", &self.mean())?;
        waits.serialize_field("max", &self.max)?;
        for (name, percent) in [("p50", 50.0), ("p90", 90.0), ("p99", 99.0)] {
            waits.serialize_field(name, &self.percentile(percent))?;
        }
        waits.end()
    }
}
