//! The iterator from events to intervals.

use std::fmt;

use super::coverage::Coverage;
use super::interval::Interval;
use super::source::EventSource;
use super::steps::Steps;
use super::timeline::Timeline;
use crate::error::Result;
use crate::sched::Event;

/// Events are read this many at a time, so that the loop over them and the caller's loop stay tight.
const BATCH: usize = 256;

/// A batch ends early once its stacks take this much.
const BATCH_STACK_BYTES: usize = 1 << 20;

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
/// merges several files, or lists one CPU after another. It ends with a
/// [`Limit`](crate::ErrorKind::Limit) if more than 250,000 threads are alive at once, or the stacks of
/// those that sleep take much more than 64 MiB.
///
/// An I/O error of kind `WouldBlock` is no sign of damage: call `next` again when the source has
/// more. For a live source, see [`Intervals::hold_back`].
///
/// `events` is any iterator of events, or a reader's switches. See [`EventSource`].
pub fn intervals<I: EventSource>(events: I) -> Intervals<I::Events> {
    let analysis = Analysis { steps: Steps::new(), timeline: Timeline::new() };
    Intervals {
        events: Some(events.into_event_stream()),
        analysis,
        batch: BATCH,
        has_failed: false,
    }
}

/// The iterator of [`intervals`].
#[must_use = "iterators are lazy and do nothing unless consumed"]
pub struct Intervals<I> {
    events: Option<I>,
    analysis: Analysis,
    /// How many events are read before the analysis looks at them.
    batch: usize,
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
        self.timeline.prepare();
        let has_advanced = self.steps.give_due(
            #[inline(always)]
            |step| {
                self.timeline.apply(step);
                Ok(())
            },
        )?;
        if has_advanced {
            self.timeline.review()?;
        }
        Ok(has_advanced)
    }
}

impl<I> Intervals<I> {
    /// Holds little back, for a live source. Events are read one at a time, and at most `most` of
    /// them and `most` intervals are held. With 0, an interval comes as soon as its last event does.
    ///
    /// What is not held cannot be corrected. An interval is judged by the events so far, and a later
    /// notice of lost events may speak against one that was given as complete. An event that is more
    /// than `most` places out of order counts as lost. A stack record, or another instance's copy of
    /// an event, is matched only with an event that is still held. A `most` of 8 is a fair choice for
    /// `trace_pipe`.
    ///
    /// ```
    /// let text = "a-1 [000] 1.000000: sched_switch: a:1 [120] S ==> b:2 [120]\n\
    ///             b-2 [000] 1.000005: sched_switch: b:2 [120] S ==> c:3 [120]\n";
    /// let events = text.lines().map(str::parse);
    /// let endless = events.chain(std::iter::from_fn(|| unreachable!("this would block")));
    /// let run = tracenom::analysis::sched::intervals(endless).hold_back(0).next().unwrap()?;
    /// assert_eq!((run.thread.tid, run.duration()), (2, 5_000));
    /// # Ok::<(), tracenom::Error>(())
    /// ```
    pub fn hold_back(mut self, most: usize) -> Self {
        self.batch = 1;
        self.analysis.steps.hold_at_most(most);
        self.analysis.timeline.ledger.backlog.hold_at_most(most);
        self
    }

    /// Follows markers too, and keeps every interval in its place among them.
    pub(super) fn with_marks(mut self) -> Self {
        self.analysis.steps.wants_marks = true;
        self.analysis.timeline.ledger.backlog.keeps_order = true;
        self
    }

    pub(super) fn timeline(&mut self) -> &mut Timeline {
        &mut self.analysis.timeline
    }

    /// What the trace covers and what it lacks. It is whole once the stream has ended.
    pub fn coverage(&self) -> &Coverage {
        &self.analysis.timeline.ledger.coverage
    }
}

impl<I: Iterator<Item = Result<Event>>> Intervals<I> {
    /// Reads on until an interval has its verdict, or there is no more to read.
    #[inline(never)]
    fn refill(&mut self) -> Result<()> {
        while !self.analysis.timeline.ledger.backlog.has_settled() && self.proceed()? {}
        Ok(())
    }

    /// Applies the steps that are ready, or else reads a batch of events. False at the end.
    pub(super) fn proceed(&mut self) -> Result<bool> {
        if self.has_failed {
            return Ok(false);
        }
        if self.analysis.advance().inspect_err(|_| self.has_failed = true)? {
            return Ok(true);
        }
        let Some(events) = &mut self.events else { return Ok(false) };
        let steps = &mut self.analysis.steps;
        let mut stack_bytes = 0;
        for _ in 0..self.batch {
            match events.next() {
                Some(Ok(ref mut event)) => {
                    stack_bytes += event.stack.bytes();
                    steps.push(event).inspect_err(|_| self.has_failed = true)?;
                    if stack_bytes > BATCH_STACK_BYTES {
                        break;
                    }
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
        Ok(true)
    }
}

impl<I: Iterator<Item = Result<Event>>> Iterator for Intervals<I> {
    type Item = Result<Interval>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if !self.analysis.timeline.ledger.backlog.has_settled()
            && let Err(error) = self.refill()
        {
            return Some(Err(error));
        }
        Some(Ok(self.analysis.timeline.ledger.backlog.pop()?.into_interval()))
    }
}

impl<I: Iterator<Item = Result<Event>>> std::iter::FusedIterator for Intervals<I> {}

impl<I> fmt::Debug for Intervals<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Intervals").finish_non_exhaustive()
    }
}
