//! The iterator from events to intervals.

use std::fmt;

use super::coverage::Coverage;
use super::interval::Interval;
use super::steps::Steps;
use super::timeline::Timeline;
use crate::error::{Error, Result};
use crate::sched::Event;

/// Events are read this many at a time, so that the loop over them and the caller's loop stay tight.
const BATCH: usize = 256;

/// The intervals of every thread in `events`, in the order in which they end.
///
/// An interval is [complete](Interval::is_complete) only if the trace proves it, and otherwise
/// [says why not](Interval::doubt). Those that are still open when a recording ends are given too,
/// as [lower bounds](Interval::is_lower_bound). Afterwards, [`Intervals::coverage`] says what the
/// trace could not tell.
///
/// One kind of interval can come late: a wait on an idle CPU, in a long trace that has yet to show
/// whether another CPU lost events at that time.
///
/// Errors from `events` are passed on. The stream ends with an
/// [`Unsuitable`](crate::ErrorKind::Unsuitable) if the trace tells no time, has only switch-outs,
/// merges several files, or lists one CPU after another.
pub fn intervals<I: IntoIterator<Item = Result<Event>>>(events: I) -> Intervals<I::IntoIter> {
    let analysis = Analysis { steps: Steps::new(), timeline: Timeline::new(), has_failed: false };
    Intervals { events: Some(events.into_iter()), analysis }
}

/// The iterator of [`intervals`].
#[must_use = "iterators are lazy and do nothing unless consumed"]
pub struct Intervals<I> {
    events: Option<I>,
    analysis: Analysis,
}

/// The part of [`Intervals`] that does not depend on its source, and so is compiled only once.
struct Analysis {
    steps: Steps,
    timeline: Timeline,
    has_failed: bool,
}

impl Analysis {
    /// The next interval, unless it takes more events.
    fn next(&mut self) -> Option<Result<Interval>> {
        while !self.has_failed {
            if let Some(interval) = self.timeline.pop() {
                return Some(Ok(interval));
            }
            match self.advance() {
                Ok(true) => {}
                Ok(false) => break,
                Err(error) => return Some(Err(self.fail(error))),
            }
        }
        None
    }

    /// Applies the steps that are ready, up to the end of a recording. False if there was none.
    #[inline(never)]
    fn advance(&mut self) -> Result<bool> {
        let mut has_advanced = false;
        while !self.timeline.has_ended
            && let Some(step) = self.steps.next()
        {
            self.timeline.apply(step);
            has_advanced = true;
        }
        if has_advanced {
            self.timeline.review()?;
        }
        Ok(has_advanced)
    }

    /// The intervals that are still held rest on a trace that has turned out to be unfit.
    #[cold]
    fn fail(&mut self, error: Error) -> Error {
        self.has_failed = true;
        error
    }
}

impl<I> Intervals<I> {
    /// What the trace covers and what it lacks. It is whole once the stream has ended.
    pub fn coverage(&self) -> &Coverage {
        &self.analysis.timeline.coverage
    }
}

impl<I: Iterator<Item = Result<Event>>> Intervals<I> {
    /// Reads a batch of events. False if there are no more.
    #[inline(never)]
    fn read(&mut self) -> Result<bool> {
        let Self { events: Some(events), analysis: analysis @ Analysis { has_failed: false, .. } } =
            self
        else {
            return Ok(false);
        };
        for _ in 0..BATCH {
            match events.next() {
                Some(Ok(ref mut event)) => {
                    analysis.steps.push(event).map_err(|it| analysis.fail(it))?
                }
                Some(Err(error)) => {
                    analysis.steps.push_error(&error);
                    return Err(error);
                }
                None => {
                    analysis.steps.finish();
                    self.events = None;
                    break;
                }
            }
        }
        Ok(true)
    }
}

impl<I: Iterator<Item = Result<Event>>> Iterator for Intervals<I> {
    type Item = Result<Interval>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let item @ Some(_) = self.analysis.next() {
                return item;
            }
            match self.read() {
                Ok(true) => {}
                Ok(false) => return None,
                Err(error) => return Some(Err(error)),
            }
        }
    }
}

impl<I: Iterator<Item = Result<Event>>> std::iter::FusedIterator for Intervals<I> {}

impl<I> fmt::Debug for Intervals<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Intervals").finish_non_exhaustive()
    }
}
