//! The iterator from events to intervals.

use std::fmt;

use super::Interval;
use super::steps::Steps;
use super::timeline::Timeline;
use crate::error::{Error, ErrorKind, Result};
use crate::sched::Event;

/// A notice of lost events comes after them, so this many intervals are held back to be marked.
const HELD_INTERVALS: usize = 4096;

const MAX_LIVE_THREADS: usize = 1 << 19;

/// The intervals of every thread in `events`, in the order in which they end.
///
/// An interval is given only if the trace has both its ends. One that spans lost events, a damaged
/// line, or a break in a CPU's chain of switches is marked [incomplete](Interval::is_complete).
///
/// Errors from `events` are passed on. The stream ends with an [`ErrorKind::Unsuitable`] if the
/// trace tells no time or is a per-process recording.
pub fn intervals<I: IntoIterator<Item = Result<Event>>>(events: I) -> Intervals<I::IntoIter> {
    Intervals {
        steps: Some(Steps::new(events.into_iter())),
        timeline: Timeline::default(),
        last: None,
    }
}

/// The iterator of [`intervals`].
#[must_use = "iterators are lazy and do nothing unless consumed"]
pub struct Intervals<I> {
    steps: Option<Steps<I>>,
    timeline: Timeline,
    /// The error that ends the stream.
    last: Option<Error>,
}

impl<I: Iterator<Item = Result<Event>>> Intervals<I> {
    /// Reads on for a while, so that the loop over events and the caller's loop each stay tight.
    #[inline(never)]
    fn refill(&mut self) -> Result<()> {
        const BATCH: usize = 256;
        while let Some(steps) = &mut self.steps
            && self.timeline.done.len() < HELD_INTERVALS + BATCH
        {
            match steps.next() {
                Ok(Some(step)) => self.timeline.apply(step),
                Ok(None) => self.steps = None,
                Err(error) => {
                    if !steps.is_drained() {
                        return Err(error);
                    }
                    (self.steps, self.last) = (None, Some(error));
                }
            }
            if self.timeline.live_threads() > MAX_LIVE_THREADS {
                (self.steps, self.last) =
                    (None, Some(ErrorKind::limit(MAX_LIVE_THREADS, "live threads").into()));
            }
        }
        Ok(())
    }
}

impl<I: Iterator<Item = Result<Event>>> Iterator for Intervals<I> {
    type Item = Result<Interval>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.timeline.done.len() <= HELD_INTERVALS
            && let Err(error) = self.refill()
        {
            return Some(Err(error));
        }
        self.timeline.done.pop_front().map(Ok).or_else(|| self.last.take().map(Err))
    }
}

impl<I: Iterator<Item = Result<Event>>> std::iter::FusedIterator for Intervals<I> {}

impl<I> fmt::Debug for Intervals<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Intervals").finish_non_exhaustive()
    }
}
