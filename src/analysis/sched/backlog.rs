//! The intervals that have ended, held back until the trace has had time to speak against them.

use std::collections::VecDeque;
use std::mem::{replace, take};

use super::claim::{Claim, Doing, Proof};
use super::coverage::Coverage;
use super::interval::Doubt;
use super::proof::{Evidence, Verdict};

/// This many intervals are always held. A filter, or a CPU that is not recorded, shows within them.
const LEAST_HELD: usize = 4096;

/// Up to this many are held while the verdict on the first is open. A batch of steps adds a few more.
const MOST_HELD: usize = 60_000;

/// Fewer are held if their stacks take more bytes than this.
const MOST_STACK_BYTES: usize = 4 << 20;

/// The most waits that are set aside until the end of their recording.
const MOST_SET_ASIDE: usize = 16_384;

/// There is room for this many intervals at first.
const FIRST_ROOM: usize = 32;

/// How many intervals back the block is looked for that a late `sched_blocked_reason` explains.
const RECENT: usize = 256;

pub(super) struct Backlog {
    held: VecDeque<Claim>,
    /// How many at the front have their verdict, and the size of the stacks of the others.
    settled: usize,
    stack_bytes: usize,
    set_aside: Vec<Claim>,
    /// At the end of a recording, its last claims. They wait here, with their verdicts, while those
    /// that were set aside are given.
    rest: VecDeque<Claim>,
    least_held: usize,
    most_held: usize,
    most_set_aside: usize,
    /// Whether a wait that would be set aside is doubted instead.
    pub(super) keeps_order: bool,
}

impl Backlog {
    pub(super) fn new() -> Self {
        Self {
            held: VecDeque::new(),
            stack_bytes: 0,
            set_aside: vec![],
            rest: VecDeque::new(),
            settled: 0,
            least_held: LEAST_HELD,
            most_held: MOST_HELD,
            most_set_aside: MOST_SET_ASIDE,
            keeps_order: false,
        }
    }

    /// Holds no more than `most` intervals, and sets none aside.
    pub(super) fn hold_at_most(&mut self, most: usize) {
        self.least_held = self.least_held.min(most);
        self.most_held = self.most_held.min(most);
        self.most_set_aside = 0;
    }

    /// `claim` is called once room is certain, since only then is its result built in place.
    #[inline(always)]
    pub(super) fn push(&mut self, stack_bytes: usize, claim: impl FnOnce() -> Claim) {
        self.stack_bytes += stack_bytes;
        if self.held.len() == self.held.capacity() {
            self.grow_and_push(claim());
        } else {
            self.held.push_back(claim());
        }
    }

    /// The queue goes round all its room, so room to spare would take memory and crowd the cache.
    #[cold]
    #[inline(never)]
    fn grow_and_push(&mut self, claim: Claim) {
        let len = self.held.len();
        self.held.reserve_exact(if len < LEAST_HELD { len.max(FIRST_ROOM) } else { len / 8 });
        self.held.push_back(claim);
    }

    pub(super) fn len(&self) -> usize {
        self.held.len()
    }

    pub(super) fn last(&self) -> Option<&Claim> {
        self.held.back()
    }

    /// The waits that have ended and have yet to be given.
    pub(super) fn waits(&self) -> impl Iterator<Item = &Claim> {
        self.held.iter().chain(&self.set_aside).filter(|it| it.doing.is_waiting())
    }

    /// The last block of the thread `id`, if it ended lately and at `since` or later.
    pub(super) fn recent_block(&mut self, id: u64, since: u64) -> Option<&mut Claim> {
        let mut recent = self.held.iter_mut().rev().take(RECENT);
        recent
            .find(|it| matches!(it.doing, Doing::Blocked(_)) && it.thread.id == id)
            .filter(|it| it.end >= since)
    }

    /// Casts doubt on every interval so far that depends on the state in a switch.
    pub(super) fn distrust_states(&mut self) {
        for claim in self.held.range_mut(self.settled..).chain(&mut self.set_aside) {
            if claim.doing != Doing::Running {
                claim.doubt = Some(Doubt::UnknownState);
            }
        }
    }

    /// The next interval whose verdict is in.
    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<Claim> {
        if !self.has_settled() {
            return None;
        }
        self.settled -= 1;
        self.held.pop_front()
    }

    /// Whether there is an interval to give.
    #[inline]
    pub(super) fn has_settled(&mut self) -> bool {
        if self.settled == 0 && !self.rest.is_empty() {
            self.turn_to_the_rest();
        }
        self.settled > 0
    }

    #[cold]
    fn turn_to_the_rest(&mut self) {
        self.held = take(&mut self.rest);
        self.settled = self.held.len();
    }

    /// Passes a verdict on the first intervals, as far as it is not too early.
    pub(super) fn settle(&mut self, evidence: &Evidence, coverage: &mut Coverage) {
        loop {
            self.pass_the_plainly_true(evidence);
            let (unsettled, is_heavy) =
                (self.held.len() - self.settled, self.stack_bytes > MOST_STACK_BYTES);
            if unsettled <= self.least_held && !is_heavy {
                return;
            }
            let Some(claim) = self.held.get_mut(self.settled) else { return };
            let mut verdict = evidence.judge(claim);
            if matches!(verdict, Verdict::SoFar(_)) {
                if unsettled <= self.most_held && !is_heavy {
                    return;
                } else if self.keeps_order && evidence.must_wait(claim) {
                    verdict = Verdict::Final(Some(Doubt::UncoveredCpu));
                } else if evidence.must_wait(claim) && self.set_aside.len() < self.most_set_aside {
                    self.set_aside.extend(self.held.remove(self.settled));
                    continue;
                }
            }
            record(claim, verdict, coverage);
            self.stack_bytes -= claim.stack_bytes();
            self.settled += 1;
        }
    }

    /// Settles the next claims, as long as they are due and need no judging.
    #[inline]
    fn pass_the_plainly_true(&mut self, evidence: &Evidence) {
        let end = self.held.len().saturating_sub(self.least_held).max(self.settled);
        let due = self.held.range(self.settled..end);
        let count = due.clone().position(|it| !evidence.is_plainly_true(it)).unwrap_or(due.len());
        if self.stack_bytes > 0 {
            self.stack_bytes -= due.take(count).map(Claim::stack_bytes).sum::<usize>();
        }
        self.settled += count;
    }

    /// Passes a verdict on the first `count` intervals, early as it may be.
    pub(super) fn settle_first(
        &mut self,
        count: usize,
        evidence: &Evidence,
        coverage: &mut Coverage,
    ) {
        let (least, most) = (self.least_held, self.most_held);
        let rest = self.held.len().saturating_sub(count);
        (self.least_held, self.most_held) = (rest, rest);
        self.settle(evidence, coverage);
        (self.least_held, self.most_held) = (least, most);
    }

    /// Passes a verdict on every interval, since their recording has ended.
    pub(super) fn settle_all(&mut self, evidence: &Evidence, coverage: &mut Coverage) {
        for claim in self.held.range_mut(self.settled..).chain(&mut self.set_aside) {
            record(claim, evidence.judge(claim), coverage);
        }
        if !self.set_aside.is_empty() {
            self.rest = replace(&mut self.held, take(&mut self.set_aside).into());
        }
        (self.settled, self.stack_bytes) = (self.held.len(), 0);
    }
}

fn record(claim: &mut Claim, verdict: Verdict, coverage: &mut Coverage) {
    let (Verdict::Final(doubt) | Verdict::SoFar(doubt)) = verdict;
    claim.doubt = doubt.or(claim.doubt);
    if let Some(doubt) = claim.doubt
        && claim.proof != Proof::Presumed
    {
        *coverage.incomplete.entry(doubt).or_default() += 1;
    }
}
