//! Whether the trace proves an interval whose two ends it has.

use std::ops::Range;

use super::claim::{Claim, Proof};
use super::coverage::Coverage;
use super::cpus::{Cpus, Horizon};
use super::interval::{Doubt, Stay};
use super::scope::Scope;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Final(Option<Doubt>),
    /// Later events may change it.
    SoFar(Option<Doubt>),
}

/// Which kinds of event a recording has shown.
#[derive(Clone, Copy, Default)]
pub(super) struct Recorded {
    pub(super) wakings: bool,
    pub(super) wakeups: bool,
    pub(super) migrations: bool,
}

impl Recorded {
    pub(super) fn any_wake_up(self) -> bool {
        self.wakings || self.wakeups
    }
}

/// All that is known of a recording so far.
#[derive(Default)]
pub(super) struct Evidence {
    pub(super) cpus: Cpus,
    pub(super) scope: Scope,
    pub(super) recorded: Recorded,
    /// Whether the events have ftrace's flags. Only ftrace loses a CPU's first events and says so later.
    pub(super) has_flags: bool,
    horizon: Horizon,
    is_filtered: bool,
}

impl Evidence {
    /// Takes stock after a batch of steps. Verdicts go by the last call of this.
    pub(super) fn review(&mut self) {
        (self.horizon, self.is_filtered) = (self.cpus.horizon(), self.scope.is_filtered());
    }

    /// Whether any CPU is known to be uncovered at present, or was at some time after `since`.
    pub(super) fn is_partial_since(&self, since: u64) -> bool {
        self.horizon.clean_from > since || self.cpus.dark.end() > since
    }

    /// Whether `claim` is complete for the plainest of reasons, as nearly all are.
    #[inline]
    pub(super) fn is_plainly_true(&self, claim: &Claim) -> bool {
        claim.start >= self.horizon.clean_from
            && claim.end <= self.horizon.confirmed
            && claim.doubt.is_none()
            && claim.proof != Proof::Suspect
            && !self.is_filtered
    }

    pub(super) fn judge(&self, claim: &Claim) -> Verdict {
        let (span, proof) = (claim.span(), claim.proof);
        if self.is_filtered && !self.scope.is_chosen(claim.thread.tid) {
            return Verdict::Final(Some(Doubt::FilteredThread));
        }
        if claim.doubt.is_some_and(|doubt| doubt != Doubt::OpenAtEnd) {
            return Verdict::Final(claim.doubt);
        }
        if let (Proof::Presumed, Some(cpu)) = (proof, claim.cpu()) {
            let stay = Stay { cpu, start: span.start, end: span.end, is_estimate: false };
            match self.judge_stays([stay]) {
                Some(Verdict::SoFar(_)) => return Verdict::SoFar(Some(Doubt::UncoveredCpu)),
                None if self.is_filtered => return Verdict::Final(Some(Doubt::UncoveredCpu)),
                verdict => return verdict.unwrap_or_else(|| self.judge_by_all_cpus(proof, &span)),
            }
        }
        if self.is_filtered {
            // A thread that is recorded whole needs no CPU to vouch for it.
            let is_lost = self.has_reported_loss(&span) && proof != Proof::OwnCpu;
            return Verdict::Final(is_lost.then_some(Doubt::LostEvents));
        }
        self.judge_by_own_cpus(claim).unwrap_or_else(|| self.judge_by_all_cpus(proof, &span))
    }

    /// `None` if the CPUs that the thread was on do not prove it.
    fn judge_by_own_cpus(&self, claim: &Claim) -> Option<Verdict> {
        let whole = |cpu| Stay { cpu, start: claim.start, end: claim.end, is_estimate: false };
        match claim.proof {
            Proof::OwnCpu => self.judge_stays([whole(claim.cpu()?)]),
            Proof::LastCpu(cpu) => self.judge_stays([whole(cpu.into())]),
            Proof::Queues => self.judge_stays(claim.queues()),
            Proof::QueuesAndMigrations if self.recorded.migrations => {
                self.judge_stays(claim.queues())
            }
            _ => None,
        }
    }

    fn judge_stays(&self, stays: impl IntoIterator<Item = Stay>) -> Option<Verdict> {
        let mut verdict = Verdict::Final(None);
        for Stay { cpu, start, end, .. } in stays {
            let cpu = self.cpus.get(cpu).filter(|cpu| !cpu.has_hole(&(start..end)))?;
            if !cpu.has_confirmed(end) {
                verdict = Verdict::SoFar(None);
            }
        }
        Some(verdict)
    }

    fn judge_by_all_cpus(&self, proof: Proof, span: &Range<u64>) -> Verdict {
        let Horizon { confirmed, dark_since, has_silent, has_busy_silent, .. } = self.horizon;
        let minds_quiet = !matches!(proof, Proof::NoDarkHole | Proof::LastCpu(_));
        if self.has_reported_loss(span) {
            return Verdict::Final(Some(Doubt::LostEvents));
        }
        let uncovered = Some(Doubt::UncoveredCpu);
        if dark_since < span.end
            || self.cpus.dark.overlaps(span)
            || (minds_quiet && self.cpus.uncovered.overlaps(span))
        {
            return Verdict::Final(uncovered);
        }
        if has_busy_silent || (has_silent && minds_quiet) {
            // In a lossless recording, a CPU that turns up later was covered all along.
            let may_turn_up = self.cpus.header.is_lossless;
            return if may_turn_up { Verdict::SoFar(uncovered) } else { Verdict::Final(uncovered) };
        }
        let may_have_more_cpus = proof == Proof::Suspect && self.cpus.header.cpus.is_none();
        if span.end > confirmed || may_have_more_cpus {
            Verdict::SoFar(None)
        } else {
            Verdict::Final(None)
        }
    }

    /// Whether a verdict on `claim` that is not final should wait for the end of the recording,
    /// even at the cost of giving the interval out of order.
    pub(super) fn must_wait(&self, claim: &Claim) -> bool {
        let notice_may_come = self.cpus.header.cpus.is_none() && self.has_flags;
        claim.proof == Proof::Suspect && (notice_may_come || claim.end > self.horizon.confirmed)
    }

    /// Adds the recording, which ended at `end`, to `coverage`.
    pub(super) fn report(&self, end: u64, coverage: &mut Coverage) {
        let span = end - self.cpus.start.unwrap_or(end);
        let has_silent = self.cpus.horizon().has_silent;
        let whole = if has_silent { 0 } else { span.saturating_sub(self.cpus.uncovered.total()) };
        coverage.recordings = coverage.recordings.saturating_add(1);
        coverage.span = coverage.span.saturating_add(span);
        coverage.whole = coverage.whole.saturating_add(whole);
        for (cpu, uncovered) in self.cpus.uncovered_times() {
            let covered = coverage.covered.entry(cpu).or_default();
            *covered = covered.saturating_add(span.saturating_sub(uncovered));
        }
        if !coverage.covered.is_empty() {
            coverage.cpus = coverage.cpus.max(self.cpus.count().max(coverage.covered.len()) as u32);
        }
        coverage.breaks += self.scope.breaks;
        coverage.is_filtered |= self.scope.is_filtered();
        coverage.has_wakeups |= self.recorded.any_wake_up();
        coverage.has_migrations |= self.recorded.migrations;
    }

    /// Whether events may be missing within `span`, on a CPU that was at work.
    pub(super) fn may_lack_events(&self, span: &Range<u64>) -> bool {
        // Without every switch, a thread that turns up unannounced is no sign of a loss.
        if self.is_filtered || self.scope.switches == 0 {
            return self.has_reported_loss(span);
        }
        self.horizon.dark_since < span.end
            || self.cpus.dark.overlaps(span)
            || self.horizon.has_busy_silent
    }

    /// Whether a thread may have joined a queue within `span` with no event to show it.
    pub(super) fn may_lack_waits(&self, span: &Range<u64>) -> bool {
        self.is_filtered
            || !self.recorded.any_wake_up()
            || self.horizon.has_silent
            || self.cpus.uncovered.overlaps(span)
    }

    pub(super) fn has_reported_loss(&self, span: &Range<u64>) -> bool {
        self.horizon.reported_since < span.end || self.cpus.reported.overlaps(span)
    }
}
