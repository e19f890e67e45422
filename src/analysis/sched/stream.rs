//! The iterator from events to intervals.

use std::fmt;

use super::coverage::Coverage;
use super::interval::Interval;
use super::steps::Steps;
use super::timeline::Timeline;
use crate::error::Result;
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
    let analysis = Analysis { steps: Steps::new(), timeline: Timeline::new() };
    Intervals { events: Some(events.into_iter()), analysis, has_failed: false }
}

/// The iterator of [`intervals`].
#[must_use = "iterators are lazy and do nothing unless consumed"]
pub struct Intervals<I> {
    events: Option<I>,
    analysis: Analysis,
    /// Whether the trace has turned out to be unfit. The intervals that are still held are not given.
    has_failed: bool,
}

/// The part of [`Intervals`] that does not depend on its source, and so is compiled only once.
struct Analysis {
    steps: Steps,
    timeline: Timeline,
}

impl Analysis {
    /// Applies the steps that are ready, up to the end of a recording. False if there was none.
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
}

impl<I> Intervals<I> {
    /// What the trace covers and what it lacks. It is whole once the stream has ended.
    pub fn coverage(&self) -> &Coverage {
        &self.analysis.timeline.coverage
    }
}

impl<I: Iterator<Item = Result<Event>>> Intervals<I> {
    /// Reads on until an interval has its verdict, or there is no more to read.
    #[inline(never)]
    fn refill(&mut self) -> Result<()> {
        while !self.analysis.timeline.backlog.has_settled() && !self.has_failed {
            if self.analysis.advance().inspect_err(|_| self.has_failed = true)? {
                continue;
            }
            let (Some(events), steps) = (&mut self.events, &mut self.analysis.steps) else { break };
            for _ in 0..BATCH {
                match events.next() {
                    Some(Ok(ref mut event)) => {
                        steps.push(event).inspect_err(|_| self.has_failed = true)?
                    }
                    Some(Err(error)) => {
                        steps.push_error(&error);
                        return Err(error);
                    }
                    None => {
                        steps.finish();
                        self.events = None;
                        break;
                    }
                }
            }
        }
        Ok(())
    }
}

impl<I: Iterator<Item = Result<Event>>> Iterator for Intervals<I> {
    type Item = Result<Interval>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if !self.analysis.timeline.backlog.has_settled()
            && let Err(error) = self.refill()
        {
            return Some(Err(error));
        }
        self.analysis.timeline.backlog.pop().map(Ok)
    }
}

impl<I: Iterator<Item = Result<Event>>> std::iter::FusedIterator for Intervals<I> {}

impl<I> fmt::Debug for Intervals<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Intervals").finish_non_exhaustive()
    }
}
