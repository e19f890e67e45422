//! Adding up what is charged and what cannot be.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::call::Call;
use super::report::{BlameReport, Cause, Charge, Delay, DelayKind, Doubt, Uncharged};
use crate::analysis::mpi::limits::MAX_PAIRS;
use crate::analysis::mpi::window::Window;
use crate::clog::WorldRank;

/// A finding that a call waited for `cause` up to some moment.
#[derive(Clone, Copy, Debug)]
pub(super) struct Claim {
    pub(super) cause: WorldRank,
    pub(super) kind: DelayKind,
    pub(super) until: f64,
    pub(super) is_inferred: bool,
}

/// The figures of a [`Charge`].
#[derive(Clone, Copy, Debug, Default)]
struct Total {
    count: u64,
    time: f64,
    inferred: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Ledger {
    pub(super) window: Window,
    pub(super) clock_error: f64,
    /// The number of calls examined, and their time.
    calls: u64,
    time: f64,
    charges: HashMap<(WorldRank, WorldRank, DelayKind), Total>,
    uncharged: BTreeMap<Doubt, Uncharged>,
    worst: Vec<Delay>,
    most_worst: usize,
    /// A wait must be longer than this to be among the worst.
    threshold: f64,
}

impl Ledger {
    pub(super) fn new(most_worst: usize) -> Self {
        Self { most_worst, ..Self::default() }
    }

    /// Enters a call, once. Each claim takes over where the one before it ends, so no time is
    /// charged twice. What is left of the call goes to `doubt`, if there is one.
    pub(super) fn settle(
        &mut self,
        call: &Call,
        claims: impl IntoIterator<Item = Claim>,
        mut doubt: Option<Doubt>,
    ) {
        if !self.window.overlaps(call.start, call.end) {
            return;
        }
        (self.calls, self.time) = (self.calls + 1, self.time + call.own);
        if call.encloses {
            return self.doubt(Doubt::Nested, 1, call.own);
        }
        let (mut start, mut left) = (self.window.clamp(call.start), call.own);
        for Claim { cause, kind, until, is_inferred } in claims {
            let until = self.window.clamp(until.min(call.end));
            let (waiter, time) = (call.lane, (until - start).min(left));
            if time <= 0.0 {
                continue;
            }
            if self.charges.len() == MAX_PAIRS
                && !self.charges.contains_key(&(cause, waiter.process, kind))
            {
                doubt = Some(Doubt::Limit);
                break;
            }
            self.charge(Delay { cause, waiter, kind, call: call.kind, start, time, is_inferred });
            (start, left) = (until, left - time);
        }
        if let Some(doubt) = doubt {
            self.doubt(doubt, 1, left);
        }
    }

    /// Enters a call for which nothing can be charged.
    pub(super) fn refuse(&mut self, call: &Call, doubt: Doubt) {
        self.settle(call, None, Some(doubt));
    }

    fn charge(&mut self, delay: Delay) {
        let (Delay { cause, kind, time, .. }, waiter) = (delay, delay.waiter.process);
        let charge = self.charges.entry((cause, waiter, kind)).or_default();
        charge.count += 1;
        charge.time += time;
        charge.inferred += if delay.is_inferred { time } else { 0.0 };
        if time > self.threshold {
            self.worst.push(delay);
            if self.worst.len() / 2 > self.most_worst {
                self.keep_worst();
                self.threshold = self.worst.last().map_or(f64::INFINITY, |it| it.time);
            }
        }
    }

    fn keep_worst(&mut self) {
        self.worst.sort_by(|a, b| b.time.total_cmp(&a.time));
        self.worst.truncate(self.most_worst);
    }

    fn doubt(&mut self, reason: Doubt, calls: u64, time: f64) {
        let it = self.uncharged.entry(reason).or_insert(Uncharged { reason, calls: 0, time: 0.0 });
        (it.calls, it.time) = (it.calls + calls, it.time + time);
    }

    /// Withdraws every finding, for a reason that touches the whole log.
    pub(super) fn void(&mut self, reason: Doubt) {
        let Self { calls, time, .. } = *self;
        *self = Self { calls, time, ..Self::default() };
        if calls > 0 {
            self.doubt(reason, calls, time);
        }
    }

    /// Every sum is a part of `time`, so none has overflowed unless that has.
    pub(super) fn is_finite(&self) -> bool {
        self.time.is_finite() && self.clock_error.is_finite()
    }

    pub(super) fn report(mut self) -> BlameReport {
        self.keep_worst();
        let charges = self.charges.into_iter().map(|((cause, waiter, kind), total)| {
            let Total { count, time, inferred } = total;
            Charge { cause, waiter, kind, count, time, inferred }
        });
        let mut charges: Vec<_> = charges.collect();
        charges.sort_unstable_by_key(|it| (it.cause, it.waiter, it.kind));
        let causes = charges.chunk_by(|a, b| a.cause == b.cause).map(|charges| Cause {
            rank: charges[0].cause,
            time: charges.iter().map(|it| it.time).sum(),
            inferred: charges.iter().map(|it| it.inferred).sum(),
        });
        let mut causes: Vec<_> = causes.collect();
        let mut uncharged: Vec<_> = self.uncharged.into_values().collect();
        causes.sort_by(|a, b| b.time.total_cmp(&a.time));
        charges.sort_by(|a, b| b.time.total_cmp(&a.time));
        uncharged.sort_by(|a, b| b.time.total_cmp(&a.time));
        let Self { calls, worst, clock_error, .. } = self;
        BlameReport { calls, causes, charges, worst, uncharged, clock_error }
    }
}
