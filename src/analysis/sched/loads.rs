//! The iterator from events to the load of each CPU.

use std::fmt;

use super::coverage::Coverage;
use super::load::Load;
use super::source::EventSource;
use super::stream::{Intervals, intervals};
use super::tally::Tally;
use super::timeline::Timeline;
use super::window::Window;
use crate::error::Result;
use crate::sched::Event;

/// What each CPU did within `window`: one [`Load`] for each recording in `events`.
///
/// A recording that names no CPU, or lies outside the window, gives none. Errors are those of
/// [`intervals`]. Memory grows with the number of threads, and not with the length of the trace. A
/// recording with more than 1,048,576 ends the stream with a [`Limit`](crate::ErrorKind::Limit).
///
/// ```
/// use tracenom::analysis::sched::{Window, loads};
///
/// let reader = tracenom::SchedReader::open("tests/data/sched/perf-ordinary-kv-ns.txt")?;
/// let load = loads(reader.into_events(), Window::ALL).next().unwrap()?;
/// for cpu in &load.cpus {
///     assert_eq!(cpu.busy_time + cpu.idle_time + cpu.unknown_time, load.end - load.start);
///     if let Some(queue) = cpu.queue {
///         println!("CPU {}: at least {} threads waited at once", cpu.cpu, queue.max);
///     }
/// }
/// # Ok::<(), tracenom::Error>(())
/// ```
pub fn loads<I: EventSource>(events: I, window: Window) -> Loads<I::Events> {
    let progress = Progress { window, tally: Tally::new(window), recordings: 0 };
    Loads { intervals: intervals(events), progress, has_ended: false }
}

/// The iterator of [`loads`].
#[must_use = "iterators are lazy and do nothing unless consumed"]
pub struct Loads<I> {
    intervals: Intervals<I>,
    progress: Progress,
    has_ended: bool,
}

/// The part of [`Loads`] that does not depend on its source, and so is compiled only once.
struct Progress {
    window: Window,
    tally: Tally,
    /// How many recordings with switches have ended.
    recordings: u32,
}

impl Progress {
    /// Counts the intervals that have their verdict, and gives the result if their recording is over.
    fn absorb(&mut self, timeline: &mut Timeline) -> Result<Option<Load>> {
        while let Some(claim) = timeline.ledger.backlog.pop() {
            self.tally.add(&claim.into_interval(), &timeline.ledger.evidence.cpus);
        }
        if !timeline.is_over {
            self.tally.check_limits(timeline)?;
            return self.tally.fold(timeline).map(|()| None);
        }
        let tally = std::mem::replace(&mut self.tally, Tally::new(self.window));
        let recording =
            std::mem::replace(&mut self.recordings, timeline.ledger.coverage.recordings);
        let has_switches = recording < self.recordings;
        Ok(has_switches.then(|| tally.finish(timeline, recording)).flatten())
    }
}

impl<I> Loads<I> {
    /// What the trace covers and what it lacks, whatever the window. It is whole once the stream
    /// has ended.
    pub fn coverage(&self) -> &Coverage {
        self.intervals.coverage()
    }
}

impl<I: Iterator<Item = Result<Event>>> Iterator for Loads<I> {
    type Item = Result<Load>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.has_ended {
            match self.intervals.proceed() {
                Err(error) => return Some(Err(error)),
                Ok(false) => self.has_ended = true,
                Ok(true) => {
                    let item = self.progress.absorb(self.intervals.timeline()).transpose();
                    if let Some(item) = item {
                        self.has_ended = item.is_err();
                        return Some(item);
                    }
                }
            }
        }
        None
    }
}

impl<I: Iterator<Item = Result<Event>>> std::iter::FusedIterator for Loads<I> {}

impl<I> fmt::Debug for Loads<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loads").finish_non_exhaustive()
    }
}
