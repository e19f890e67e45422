//! The intervals that have ended, held back until the trace has had time to speak against them.

use std::collections::VecDeque;

use super::coverage::Coverage;
use super::interval::{Activity, Doubt, Interval};
use super::proof::{Claim, Evidence, Verdict};

/// This many intervals are always held. A filter, or a CPU that is not recorded, shows within them.
const LEAST_HELD: usize = 4096;

/// Up to this many are held while the verdict on the first is open. A batch of steps adds a few more.
const MOST_HELD: usize = 60_000;

/// Fewer are held if their stacks take more bytes than this.
const MOST_STACK_BYTES: usize = 4 << 20;

/// The most waits that are set aside until the end of their recording.
const MOST_SET_ASIDE: usize = 16_384;

pub(super) struct Backlog {
    held: VecDeque<Claim>,
    stack_bytes: usize,
    set_aside: VecDeque<Claim>,
    least_held: usize,
    most_held: usize,
    most_set_aside: usize,
}

impl Backlog {
    pub(super) fn new() -> Self {
        Self {
            held: VecDeque::new(),
            stack_bytes: 0,
            set_aside: VecDeque::new(),
            least_held: LEAST_HELD,
            most_held: MOST_HELD,
            most_set_aside: MOST_SET_ASIDE,
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, claim: Claim) {
        self.stack_bytes += stack_bytes(&claim.interval);
        self.held.push_back(claim);
    }

    /// Casts doubt on every interval so far that depends on the state in a switch.
    pub(super) fn distrust_states(&mut self) {
        for Claim { interval, .. } in self.held.iter_mut().chain(&mut self.set_aside) {
            if !matches!(interval.activity, Activity::Running { .. }) {
                (interval.is_complete, interval.doubt) = (false, Some(Doubt::UnknownState));
            }
        }
    }

    /// The next interval, unless it is too early to judge it.
    #[inline]
    pub(super) fn pop(&mut self, evidence: &Evidence, coverage: &mut Coverage) -> Option<Interval> {
        while self.held.len() > self.least_held || self.stack_bytes > MOST_STACK_BYTES {
            let first = self.held.front()?;
            if evidence.is_plainly_true(first) {
                return self.take_first().map(|claim| claim.interval);
            }
            let is_full = self.held.len() > self.most_held || self.stack_bytes > MOST_STACK_BYTES;
            let verdict = evidence.judge(first);
            if matches!(verdict, Verdict::SoFar(_)) {
                if !is_full {
                    return None;
                } else if evidence.must_wait(first) && self.set_aside.len() < self.most_set_aside {
                    let claim = self.take_first()?;
                    self.set_aside.push_back(claim);
                    continue;
                }
            }
            return self.take_first().map(|claim| settle(claim, verdict, coverage));
        }
        None
    }

    /// The next interval of a recording that has ended.
    pub(super) fn drain(
        &mut self,
        evidence: &Evidence,
        coverage: &mut Coverage,
    ) -> Option<Interval> {
        let claim = self.set_aside.pop_front().or_else(|| self.take_first())?;
        let verdict = evidence.judge(&claim);
        Some(settle(claim, verdict, coverage))
    }

    #[inline(always)]
    fn take_first(&mut self) -> Option<Claim> {
        let claim = self.held.pop_front()?;
        self.stack_bytes -= stack_bytes(&claim.interval);
        Some(claim)
    }
}

fn settle(
    Claim { mut interval, .. }: Claim,
    verdict: Verdict,
    coverage: &mut Coverage,
) -> Interval {
    let (Verdict::Final(doubt) | Verdict::SoFar(doubt)) = verdict;
    interval.doubt = doubt.or(interval.doubt);
    interval.is_complete = interval.doubt.is_none();
    if let Some(doubt) = interval.doubt {
        *coverage.incomplete.entry(doubt).or_default() += 1;
    }
    interval
}

#[inline]
fn stack_bytes(interval: &Interval) -> usize {
    match &interval.activity {
        Activity::Blocked { stack, .. } => stack.text().len(),
        _ => 0,
    }
}
