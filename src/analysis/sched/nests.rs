//! The open slices of one thread.
//!
//! Time is charged to the innermost slice only, which hands its figures to the next as it closes. So
//! an interval costs the same at any depth.

use std::collections::VecDeque;
use std::sync::Arc;

use super::budget::Budget;
use super::interval::{Activity, Cause, Doubt, Interval, Thread};
use super::live::Moment;
use super::slice::{Delay, Slice};
use super::thread_state::{StateTimes, ThreadState};
use super::worst::WorstWaits;
use crate::name::Name;

const USUAL_DEPTH: usize = 4;

pub(super) struct Nest {
    /// The thread, by its latest name.
    thread: Arc<Thread>,
    /// From the outermost to the innermost.
    open: VecDeque<Open>,
    /// The time up to which they are charged.
    pub(super) reached: u64,
    /// The worst delay of the innermost slice, until the next interval has told the rest about it.
    unexplained: Option<Interval>,
}

struct Open {
    name: Name<32>,
    since: Moment,
    depth: u32,
    times: StateTimes,
    worst: Option<Arc<Delay>>,
    doubt: Option<Doubt>,
}

impl Open {
    fn is_worst(&self, delay: &Interval) -> bool {
        delay.duration() > self.worst.as_ref().map_or(0, |it| it.interval().duration())
    }
}

impl Nest {
    pub(super) fn new(thread: Arc<Thread>) -> Self {
        Self { thread, open: VecDeque::new(), reached: 0, unexplained: None }
    }

    pub(super) fn depth(&self) -> usize {
        self.open.len()
    }

    pub(super) fn rename(&mut self, thread: &Arc<Thread>) {
        if !Arc::ptr_eq(&self.thread, thread) {
            self.thread = thread.clone();
        }
    }

    pub(super) fn begin(&mut self, name: Name<32>, since: Moment) {
        let (depth, times) = (self.open.len() as u32, StateTimes::default());
        self.open.push_back(Open { name, since, depth, times, worst: None, doubt: None });
        self.reached = since.time;
    }

    /// Charges the time up to `end`, which is unknown if there is a `doubt`.
    pub(super) fn charge(&mut self, end: u64, state: ThreadState, doubt: Option<Doubt>) {
        if let Some(innermost) = self.open.back_mut().filter(|_| end > self.reached) {
            innermost.times.add(state, end - self.reached);
            innermost.doubt = innermost.doubt.or(doubt);
            self.reached = end;
        }
    }

    /// Keeps a wait or a block, if it is the worst of the innermost slice so far.
    pub(super) fn consider(&mut self, delay: Interval, budget: &mut Budget) {
        if self.open.back().is_some_and(|it| delay.start >= it.since.time && it.is_worst(&delay)) {
            budget.take(delay.bytes());
            self.unexplained = Some(delay);
        }
    }

    /// Adds the holders or the waker to the delay that was last kept. `next` is the interval after it.
    #[inline]
    pub(super) fn explain(
        &mut self,
        next: Option<&Interval>,
        runs: &WorstWaits,
        budget: &mut Budget,
    ) {
        if self.unexplained.is_none() {
            return;
        }
        let (Some(interval), Some(innermost)) = (self.unexplained.take(), self.open.back_mut())
        else {
            return;
        };
        let next = next.filter(|next| next.start == interval.end).map(|next| &next.activity);
        let delay = match (&interval.activity, next) {
            (Activity::Runnable { .. }, _) => Delay::Wait(runs.explain(interval)),
            (_, Some(Activity::Runnable { cause: Cause::Woken(waker), .. })) => {
                Delay::Block { interval, waker: Some(waker.clone()) }
            }
            _ => Delay::Block { interval, waker: None },
        };
        budget.take(delay.bytes());
        innermost.worst = Some(delay.into());
    }

    /// About how much memory the delays of its slices take.
    pub(super) fn delay_bytes(&self) -> usize {
        let explained = self.open.iter().filter_map(|it| it.worst.as_deref()).map(Delay::bytes);
        explained.chain(self.unexplained.as_ref().map(Interval::bytes)).sum()
    }

    /// Closes the innermost slice.
    pub(super) fn end(&mut self) -> Option<Slice> {
        let inner = self.open.pop_back()?;
        // Room for a depth that is past is given back, so that the limit on open slices bounds memory.
        if self.open.capacity() > 4 * self.open.len().max(USUAL_DEPTH) {
            self.open.shrink_to(2 * self.open.len().max(USUAL_DEPTH));
        }
        if let Some(outer) = self.open.back_mut() {
            outer.times += inner.times;
            outer.doubt = outer.doubt.or(inner.doubt);
            if inner.worst.as_ref().is_some_and(|delay| outer.is_worst(delay.interval())) {
                outer.worst.clone_from(&inner.worst);
            }
        }
        Some(self.slice(inner, self.reached))
    }

    /// Takes the outermost slice as far as the start of the next.
    pub(super) fn take_outermost(&mut self) -> Option<Slice> {
        let outer = self.open.pop_front()?;
        Some(self.slice(outer, self.open.front().map_or(self.reached, |next| next.since.time)))
    }

    fn slice(&self, Open { name, since, depth, times, worst, doubt }: Open, end: u64) -> Slice {
        let (thread, Moment { time: start, line }) = (self.thread.clone(), since);
        Slice { thread, name, start, end, line, depth, times, worst, is_closed: true, doubt }
    }
}
