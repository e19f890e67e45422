//! The iterator from events to slices.

use std::collections::VecDeque;
use std::fmt;

use foldhash::HashMap;

use super::budget::Budget;
use super::coverage::Coverage;
use super::interval::{Doubt, Interval};
use super::marks::Placed;
use super::nests::Nest;
use super::slice::{Slice, Unpaired};
use super::source::EventSource;
use super::step::Edge;
use super::stream::{Intervals, intervals};
use super::thread_state::ThreadState;
use super::timeline::Timeline;
use super::worst::WorstWaits;
use crate::error::Result;
use crate::sched::Event;

/// The most open slices of one thread, and of all together.
const MAX_DEPTH: usize = 512;
const MAX_OPEN: usize = 8192;

/// The most memory for the worst delays of the open slices, with their stacks and holders.
const MAX_DELAY_BYTES: usize = 32 << 20;

/// Up to this many threads keep their room for slices while they have none open.
const MAX_IDLE_NESTS: usize = 256;

/// The slices that `B` and `E` markers make of each thread's time, each split by thread state.
///
/// A slice comes when it ends, so the inner ones come first. Time that the trace does not prove is
/// [unknown](ThreadState::Unknown), and the slice [says why](Slice::doubt). In a trace with no
/// switches that is all the time.
///
/// Where a thread may have written markers that were lost, its open slices are given as
/// [not closed](Slice::is_closed), so that no later `E` closes the wrong one. So are the slices that
/// are open at the end, the outermost of a thread with more than 512 open, and all open slices when
/// there are more than 8,192 or their worst delays take more than 32 MiB. [`Slices::unpaired`] counts
/// them.
///
/// Errors are as for [`intervals`].
///
/// ```
/// use tracenom::analysis::sched::{Delay, ThreadState, slices};
///
/// let text = "app-7 [000] 1.000000: tracing_mark_write: B|7|draw\n\
///             app-7 [000] 1.000002: sched_switch: app:7 [120] R ==> gc:8 [100]\n\
///              gc-8 [000] 1.000009: sched_switch: gc:8 [100] S ==> app:7 [120]\n\
///             app-7 [000] 1.000010: tracing_mark_write: E|7\n";
/// let draw = slices(text.lines().map(str::parse)).next().unwrap()?;
/// assert_eq!((draw.times[ThreadState::Running], draw.times[ThreadState::Waiting]), (3_000, 7_000));
/// let Some(Delay::Wait(wait)) = draw.worst.as_deref() else { panic!("it did not wait") };
/// assert_eq!(wait.holders[0].thread.comm, "gc");
/// # Ok::<(), tracenom::Error>(())
/// ```
pub fn slices<I: EventSource>(events: I) -> Slices<I::Events> {
    Slices { intervals: intervals(events).with_marks(), pairing: Pairing::new() }
}

/// The iterator of [`slices`].
#[must_use = "iterators are lazy and do nothing unless consumed"]
pub struct Slices<I> {
    intervals: Intervals<I>,
    pairing: Pairing,
}

impl<I> Slices<I> {
    /// What the trace covers and what it lacks. It is whole once the stream has ended. A run counts
    /// as one interval for each part that markers cut it into.
    pub fn coverage(&self) -> &Coverage {
        self.intervals.coverage()
    }

    /// The markers so far that have no other half.
    pub fn unpaired(&self) -> Unpaired {
        self.pairing.out.unpaired
    }
}

impl<I: Iterator<Item = Result<Event>>> Iterator for Slices<I> {
    type Item = Result<Slice>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(slice) = self.pairing.next(self.intervals.timeline()) {
                return Some(Ok(slice));
            }
            match self.intervals.proceed() {
                Ok(true) => {}
                Ok(false) => return None,
                Err(error) => return Some(Err(error)),
            }
        }
    }
}

impl<I: Iterator<Item = Result<Event>>> std::iter::FusedIterator for Slices<I> {}

impl<I> fmt::Debug for Slices<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Slices").finish_non_exhaustive()
    }
}

/// The part of [`Slices`] that does not depend on its source, and so is compiled only once.
struct Pairing {
    /// By the thread's `id`.
    nests: HashMap<u64, Nest>,
    /// It keeps no waits, only the runs that explain them.
    runs: WorstWaits,
    /// For [`Nest::delay_bytes`], over all nests.
    delays: Budget,
    out: Output,
}

#[derive(Default)]
struct Output {
    ready: VecDeque<Slice>,
    unpaired: Unpaired,
    /// How many slices have begun and are not yet ready.
    open: usize,
}

impl Pairing {
    fn new() -> Self {
        Self {
            nests: HashMap::default(),
            runs: WorstWaits::new(0),
            delays: Budget::new(MAX_DELAY_BYTES),
            out: Output::default(),
        }
    }

    /// The next slice that the intervals with a verdict give.
    fn next(&mut self, timeline: &mut Timeline) -> Option<Slice> {
        while self.out.ready.is_empty() {
            if let Some(mark) = timeline.marks.pop() {
                self.add_mark(mark, timeline);
            } else if let Some(claim) = timeline.ledger.backlog.pop() {
                timeline.marks.intervals_taken += 1;
                self.add_interval(claim.into_interval(), timeline);
            } else {
                if timeline.is_over {
                    self.give_up_all(Doubt::OpenAtEnd);
                }
                break;
            }
            if self.delays.is_exceeded(|| self.nests.values().map(Nest::delay_bytes).sum()) {
                self.give_up_all(Doubt::MissingEnd);
            }
        }
        self.out.ready.pop_front()
    }

    #[inline]
    fn add_interval(&mut self, interval: Interval, timeline: &Timeline) {
        let state = ThreadState::of(&interval);
        if state == ThreadState::Running {
            self.runs.add(&interval);
        }
        if self.out.open == 0 {
            return;
        }
        let Some(nest) = self.nests.get_mut(&interval.thread.id) else { return };
        nest.explain(Some(&interval), &self.runs, &mut self.delays);
        nest.rename(&interval.thread);
        self.out.skip_to(interval.start, nest, timeline);
        let doubt = interval.doubt.filter(|_| state == ThreadState::Unknown);
        self.out.pass(Stretch { end: interval.end, state, doubt }, nest, timeline);
        if !matches!(state, ThreadState::Running | ThreadState::Unknown) {
            nest.consider(interval, &mut self.delays);
        }
    }

    fn add_mark(&mut self, Placed { thread, at, edge, name, .. }: Placed, timeline: &Timeline) {
        let nest = self.nests.entry(thread.id).or_insert_with(|| Nest::new(thread.clone()));
        nest.explain(None, &self.runs, &mut self.delays);
        nest.rename(&thread);
        self.out.skip_to(at.time, nest, timeline);
        match edge {
            Edge::Begin => {
                if nest.depth() == MAX_DEPTH
                    && let Some(outermost) = nest.take_outermost()
                {
                    self.out.give_unclosed(outermost, Doubt::MissingEnd);
                }
                nest.begin(name, at);
                self.out.open += 1;
            }
            Edge::End => match nest.end() {
                Some(slice) => self.out.give(slice),
                None => self.out.unpaired.ends += 1,
            },
        }
        if self.out.open > MAX_OPEN {
            self.give_up_all(Doubt::MissingEnd);
        } else if self.nests.len() > 2 * self.out.open + MAX_IDLE_NESTS {
            self.nests.retain(|_, nest| nest.depth() > 0);
            self.nests.shrink_to_fit();
        }
    }

    #[cold]
    fn give_up_all(&mut self, doubt: Doubt) {
        let mut nests: Vec<_> = self.nests.drain().collect();
        nests.sort_unstable_by_key(|&(id, _)| id);
        for (_, nest) in &mut nests {
            nest.explain(None, &self.runs, &mut self.delays);
            self.out.give_up(nest, doubt);
        }
    }
}

/// What a thread did up to some time.
struct Stretch {
    end: u64,
    state: ThreadState,
    doubt: Option<Doubt>,
}

impl Output {
    /// Passes the time up to `end`, of which no interval tells.
    #[inline]
    fn skip_to(&mut self, end: u64, nest: &mut Nest, timeline: &Timeline) {
        if end > nest.reached {
            let (state, doubt) = (ThreadState::Unknown, Some(Doubt::UncoveredCpu));
            self.pass(Stretch { end, state, doubt }, nest, timeline);
        }
    }

    /// Charges a stretch to the slices of `nest`, or gives them up if it may hide a marker.
    fn pass(
        &mut self,
        Stretch { end, state, doubt }: Stretch,
        nest: &mut Nest,
        timeline: &Timeline,
    ) {
        let (span, evidence) = (nest.reached..end, &timeline.ledger.evidence);
        if nest.depth() == 0 || span.is_empty() {
            return;
        }
        let is_unproven = doubt.is_some();
        if timeline.marks.lost.overlaps(&span) || (is_unproven && evidence.has_reported_loss(&span))
        {
            self.give_up(nest, Doubt::LostEvents);
        } else if is_unproven && evidence.may_lack_events(&span) {
            self.give_up(nest, Doubt::UncoveredCpu);
        } else {
            nest.charge(end, state, doubt);
        }
    }

    fn give_up(&mut self, nest: &mut Nest, doubt: Doubt) {
        while let Some(slice) = nest.end() {
            self.give_unclosed(slice, doubt);
        }
    }

    fn give_unclosed(&mut self, slice: Slice, doubt: Doubt) {
        self.unpaired.begins += 1;
        self.give(Slice { is_closed: false, doubt: Some(doubt), ..slice });
    }

    fn give(&mut self, slice: Slice) {
        self.open -= 1;
        self.ready.push_back(slice);
    }
}
