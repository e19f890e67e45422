//! What a switch, a wake-up or a migration does to one thread.

use std::mem::take;

use super::backlog::Backlog;
use super::budget::Budget;
use super::claim::{Doing, Proof};
use super::coverage::Coverage;
use super::interval::{Doubt, reason_bytes};
use super::live::{Live, Moment, Open, Pending, Trail, WakeSource};
use super::proof::Evidence;
use super::states::Leaving;
use super::step::{Migration, Phase};
use crate::sched::{BlockedReason, Stack, StateKind};

/// The events of one wake-up are at most this many nanoseconds apart, unless the trace is whole and
/// so proves that they belong together.
const MAX_WAKE_UP: u64 = 2_000_000;

/// The most memory for the stacks, the reasons and the past queues of the threads that are alive.
pub(super) const MAX_KEPT_BYTES: usize = 64 << 20;

/// The present moment of a recording, and where the changes to its threads are noted.
pub(super) struct Ledger {
    /// That of the latest step. Its time never goes back within a recording.
    pub(super) now: Moment,
    pub(super) evidence: Evidence,
    pub(super) backlog: Backlog,
    pub(super) coverage: Coverage,
    /// For [`Live::kept_bytes`], over all threads.
    pub(super) kept: Budget,
}

impl Ledger {
    pub(super) fn new() -> Self {
        let (now, evidence, coverage) = Default::default();
        Self { now, evidence, backlog: Backlog::new(), coverage, kept: Budget::new(MAX_KEPT_BYTES) }
    }

    /// The thread leaves `cpu`. An idle task does not wait for its CPU, so nothing begins for it.
    #[inline(always)]
    pub(super) fn switch_out(
        &mut self,
        live: &mut Live,
        cpu: Option<u32>,
        state: Leaving,
        stack: &mut Stack,
    ) {
        let now = self.now.time;
        match live.doing() {
            Some(Doing::Running) if live.cpu() == cpu => {
                live.close(now, Proof::OwnCpu, &mut self.backlog)
            }
            None => {}
            Some(_) => self.leave_unexpectedly(live, cpu),
        }
        let doing = match state {
            _ if live.thread.tid == 0 => return,
            Leaving::Exited => return,
            Leaving::Runnable { in_kernel } => {
                if live.pending.is_some() {
                    live.forget_wake_up();
                }
                Doing::Preempted { in_kernel }
            }
            Leaving::Blocked(state) => Doing::Blocked(state),
            Leaving::PreemptedOrIdle => Doing::Blocked(StateKind::Unknown),
        };
        // A wake-up can begin just before its thread sleeps. An older one found the thread awake.
        if live.pending.as_ref().is_some_and(|it| now - it.at.time > MAX_WAKE_UP) {
            live.forget_wake_up();
        }
        live.queue.join(cpu, now, &mut self.evidence.cpus);
        (live.slept_on, live.seen_there) = (cpu, None);
        live.may_be_preempted = state == Leaving::PreemptedOrIdle;
        let open = live.open.insert(Open::new(doing, self.now));
        if !stack.is_empty() && !doing.is_waiting() {
            self.kept.take(stack.bytes());
            open.extras.get_or_insert_default().stack = take(stack);
        }
    }

    /// The thread leaves a CPU that it was never seen to take.
    #[cold]
    fn leave_unexpectedly(&mut self, live: &mut Live, cpu: Option<u32>) {
        let is_first_switch = cpu.is_some_and(|cpu| self.evidence.cpus.named(cpu).link.is_none());
        match live.doing() {
            // A thread that has run since before the recording began can be woken as if it slept.
            Some(Doing::Woken(_))
                if is_first_switch
                    && live.slept_on.is_none()
                    && self.evidence.cpus.reported.end() == 0 =>
            {
                live.open = None;
            }
            Some(Doing::Running) => self.miss_a_run(live, live.cpu()),
            _ => {
                self.evidence.scope.breaks += u64::from(cpu.is_none());
                self.miss_a_run(live, None);
            }
        }
    }

    /// The thread has run, or stopped running, and the trace does not show it. That was on `cpu`.
    #[cold]
    fn miss_a_run(&mut self, live: &mut Live, cpu: Option<u32>) {
        let since = live.pending.as_ref().map_or(live.since(self.now.time), |it| it.at.time);
        let since = since.max(live.since(0));
        self.evidence.cpus.miss_a_run(cpu, since..self.now.time);
        live.abandon(self.now.time, Doubt::MissingEnd, &mut self.backlog);
    }

    #[inline(always)]
    pub(super) fn switch_in(&mut self, live: &mut Live, cpu: Option<u32>) {
        let now = self.now.time;
        if live.pending.is_some() {
            self.begin_wait_at_pending(live, cpu);
        }
        match live.doing() {
            Some(Doing::Woken(_) | Doing::Preempted { .. }) => {
                let proof = self.proof_of_wait(live, cpu);
                live.close(now, proof, &mut self.backlog);
            }
            Some(Doing::Blocked(_)) => self.run_without_wake_up(live, cpu),
            Some(Doing::Running) => self.miss_a_run(live, live.cpu()),
            None => {}
        }
        live.open = Some(Open::run(cpu, self.now));
    }

    /// What it takes to prove a wait that ends as its thread gets `cpu`.
    #[inline(always)]
    fn proof_of_wait(&mut self, live: &mut Live, cpu: Option<u32>) -> Proof {
        let Self { evidence: Evidence { cpus, recorded, .. }, kept, .. } = self;
        let queue = &mut live.queue;
        match cpu {
            None => {
                queue.join(None, self.now.time, cpus);
                return Proof::AllCpus;
            }
            Some(cpu) if queue.cpu != Some(cpu) => {
                if recorded.migrations && queue.cpu.is_some() {
                    queue.weaken(Trail::Suspect);
                }
                queue.move_to(cpu, self.now.time, true, cpus, kept);
            }
            Some(_) if queue.went_idle(cpus).is_some() => queue.weaken(Trail::Suspect),
            Some(_) => {}
        }
        match (live.queue.trail, live.doing()) {
            (Trail::Suspect, _) => Proof::Suspect,
            (Trail::Broken, _) => Proof::AllCpus,
            (_, Some(Doing::Woken(_))) => Proof::Queues,
            (Trail::Followed, _) => Proof::QueuesAndMigrations,
        }
    }

    /// Starts the wait of a thread that gets `cpu` after a `sched_waking` alone, or after a wake-up
    /// that came before it had left its CPU.
    fn begin_wait_at_pending(&mut self, live: &mut Live, cpu: Option<u32>) {
        let Some(Pending { waker, mut at, .. }) = live.pending.take() else { return };
        let recorded = self.evidence.recorded;
        // Where the trace has `sched_wakeup`, one is missing here, and the wait began at that.
        let mut is_exact = !recorded.wakeups;
        match &live.open {
            None => {}
            Some(Open { doing: Doing::Blocked(_), since, .. }) => {
                if since.time > at.time {
                    (at, is_exact) = (*since, false);
                }
                let proof = self.proof_of_sleep(live, live.queue.cpu, at.time);
                self.end_sleep(live, at.time, if is_exact { proof } else { Proof::AllCpus });
            }
            Some(_) => return,
        }
        // `sched_waking` names the CPU that the thread last ran on. It may be given another at once.
        if live.queue.cpu != cpu && !recorded.migrations {
            live.queue.join(cpu, at.time, &mut self.evidence.cpus);
            is_exact = false;
        }
        if !is_exact {
            live.queue.weaken(Trail::Broken);
        }
        live.open = Some(Open::woken(waker, at));
    }

    fn run_without_wake_up(&mut self, live: &mut Live, cpu: Option<u32>) {
        let mut proof = Proof::AllCpus;
        if live.may_be_preempted
            && self.evidence.recorded.any_wake_up()
            && let Some(open) = &mut live.open
        {
            *open = Open::new(Doing::Preempted { in_kernel: true }, open.since);
            live.queue.weaken(Trail::Broken);
            proof = self.proof_of_wait(live, cpu);
        } else {
            self.coverage.sleeps_without_wakeup += 1;
        }
        live.close(self.now.time, proof, &mut self.backlog);
    }

    /// What it takes to prove a sleep that ends at `end`, with a wake-up onto `target`.
    #[inline(always)]
    fn proof_of_sleep(&self, live: &Live, target: Option<u32>, end: u64) -> Proof {
        let is_one_wake_up = |seen: u64| end.saturating_sub(seen) <= MAX_WAKE_UP;
        let is_followed = live.queue.cpu == target || !self.evidence.recorded.migrations;
        match live.slept_on {
            Some(cpu) if is_followed && live.seen_there.is_some_and(is_one_wake_up) => {
                Proof::LastCpu(cpu as u16)
            }
            _ => Proof::NoDarkHole,
        }
    }

    #[inline(always)]
    fn end_sleep(&mut self, live: &mut Live, end: u64, proof: Proof) {
        if live.may_be_preempted
            && let Some(Open { doing: Doing::Blocked(state), .. }) = &mut live.open
        {
            *state = StateKind::Idle;
        }
        live.close(end, proof, &mut self.backlog);
    }

    /// `sched_waking`, which says that the thread last ran on `last_cpu`.
    #[inline(always)]
    pub(super) fn begin_waking(
        &mut self,
        live: &mut Live,
        last_cpu: Option<u32>,
        waker: WakeSource,
    ) {
        let now = self.now.time;
        let is_elsewhere = differ(live.queue.cpu, last_cpu);
        let was_woken = live.pending.as_ref().is_some_and(|it| it.at.time > live.since(u64::MAX));
        match live.doing() {
            Some(Doing::Running) if differ(live.cpu(), last_cpu) => {
                self.miss_a_run(live, live.cpu())
            }
            Some(Doing::Running) => {}
            // A thread that is preempted on its way to sleep is woken in its queue.
            Some(Doing::Preempted { .. })
                if !(is_elsewhere && self.evidence.recorded.migrations) => {}
            // Only a thread that has run can be woken again.
            Some(Doing::Woken(_) | Doing::Preempted { .. }) => {
                self.miss_a_waking_run(live, last_cpu)
            }
            Some(Doing::Blocked(_)) if was_woken => self.miss_a_waking_run(live, last_cpu),
            Some(Doing::Blocked(_)) => live.seen_there = (live.slept_on == last_cpu).then_some(now),
            None => {}
        }
        if matches!(live.doing(), None | Some(Doing::Blocked(_))) {
            live.queue.join(last_cpu, now, &mut self.evidence.cpus);
        }
        if let Some(cpu) =
            last_cpu.filter(|&cpu| self.evidence.cpus.get(cpu).is_none_or(|it| it.link.is_none()))
        {
            self.evidence.cpus.give_work(cpu, now);
        }
        live.pending = Some(Pending { phase: Phase::Waking, waker, at: self.now });
    }

    /// As `miss_a_run`, unless the thread may have been running since before the recording began.
    #[cold]
    fn miss_a_waking_run(&mut self, live: &mut Live, cpu: Option<u32>) {
        let has_no_switch =
            |cpu| self.evidence.cpus.get(cpu).is_some_and(|it| it.is_seen() && it.link.is_none());
        if live.slept_on.is_none() && cpu.is_some_and(has_no_switch) {
            live.open = None;
        } else {
            self.miss_a_run(live, cpu);
        }
    }

    /// `sched_wakeup` or `sched_wakeup_new`. A wait starts here, and its waker is that of the
    /// `sched_waking` before it.
    #[inline(always)]
    pub(super) fn wake(
        &mut self,
        live: &mut Live,
        phase: Phase,
        target: Option<u32>,
        own_waker: WakeSource,
    ) {
        let now = self.now.time;
        let waking = live.pending.take().filter(|it| {
            it.phase == Phase::Waking
                && (now - it.at.time <= MAX_WAKE_UP || !self.evidence.is_partial_since(it.at.time))
        });
        let lacks_waking =
            waking.is_none() && phase == Phase::Wakeup && self.evidence.recorded.wakings;
        let waker = waking.map_or(own_waker, |it| it.waker);
        match live.doing() {
            Some(Doing::Running) => {
                live.pending = Some(Pending { phase, waker, at: self.now });
                return;
            }
            Some(Doing::Blocked(_)) => {
                let proof = self.proof_of_sleep(live, target, now);
                self.end_sleep(live, now, proof);
            }
            Some(Doing::Woken(_) | Doing::Preempted { .. }) => {
                let is_over = self.has_run_unseen(live, target, lacks_waking);
                if !is_over {
                    return;
                }
            }
            None => {}
        }
        live.queue.join(target, now, &mut self.evidence.cpus);
        if let Some(cpu) = target {
            self.evidence.cpus.give_work(cpu, now);
        }
        live.open = Some(Open::woken(waker, self.now));
    }

    /// Deals with a wake-up of a thread that is already waiting. True if that wait is now over.
    #[cold]
    fn has_run_unseen(&mut self, live: &mut Live, target: Option<u32>, lacks_waking: bool) -> bool {
        let Evidence { cpus, recorded, .. } = &self.evidence;
        if let Some(Doing::Preempted { .. }) = live.doing() {
            let is_where_it_was = !differ(live.queue.cpu, target);
            let was_not_there = match is_where_it_was {
                true => live.queue.went_idle(cpus).is_some(),
                false => recorded.migrations,
            };
            let was_woken_unseen = lacks_waking && self.evidence.is_partial_since(live.since(0));
            if !was_not_there && !was_woken_unseen {
                // Only a `sched_waking` shows that it had not run elsewhere and come back.
                if !recorded.wakings || !is_where_it_was {
                    live.queue.weaken(Trail::Broken);
                }
                return false;
            }
        }
        let queue = live
            .queue
            .cpu
            .filter(|&cpu| cpus.is_free(cpu) || cpus.get(cpu).is_some_and(|it| it.link.is_none()));
        self.miss_a_waking_run(live, queue);
        true
    }

    /// `sched_blocked_reason`. By its version, a kernel records that as the block begins, within
    /// the wake-up, or just after it.
    pub(super) fn explain_block(&mut self, live: &mut Live, reason: &BlockedReason) {
        let place = match live.doing() {
            Some(Doing::Blocked(_)) => &mut live.reason,
            // The wake-up has overtaken the switch.
            Some(Doing::Running) if live.pending.is_some() => &mut live.reason,
            _ => {
                let since = self.now.time.saturating_sub(MAX_WAKE_UP);
                let Some(block) = self.backlog.recent_block(live.thread.id, since) else { return };
                if block.doing == Doing::Blocked(StateKind::Sleeping) {
                    return;
                }
                match &mut block.extras.get_or_insert_default().reason {
                    Some(_) => return,
                    place => place,
                }
            }
        };
        self.kept.take(reason_bytes(reason));
        *place = Some(reason.clone().into());
    }

    pub(super) fn migrate(&mut self, live: &mut Live, Migration { from, to, .. }: Migration) {
        let now = self.now.time;
        let is_expected = live.queue.cpu.is_none_or(|cpu| cpu == from);
        match live.doing() {
            // A thread cannot be moved while it runs.
            Some(Doing::Running) => self.miss_a_run(live, live.cpu()),
            Some(Doing::Woken(_) | Doing::Preempted { .. }) => {
                if !is_expected {
                    live.queue.weaken(Trail::Suspect);
                    live.queue.move_to(from, now, true, &mut self.evidence.cpus, &mut self.kept);
                }
                return live.queue.move_to(to, now, false, &mut self.evidence.cpus, &mut self.kept);
            }
            Some(Doing::Blocked(_)) if live.slept_on == Some(from) && is_expected => {
                live.seen_there = Some(now);
            }
            _ => live.seen_there = None,
        }
        // The first move after `sched_waking` is the wake-up's own choice of a CPU.
        let waking = live.pending.as_ref().map(|it| it.at.time);
        match waking {
            Some(at) if now - at > MAX_WAKE_UP => {
                live.queue.move_to(to, now, false, &mut self.evidence.cpus, &mut self.kept)
            }
            _ => live.queue.join(Some(to), waking.unwrap_or(now), &mut self.evidence.cpus),
        }
    }

    /// Ends the thread's last interval with the recording.
    pub(super) fn reach_the_end(&mut self, live: &mut Live) {
        // Where the trace has `sched_wakeup`, a thread that is being woken is not yet waiting.
        if !self.evidence.recorded.wakeups
            && live.pending.as_ref().is_some_and(|it| it.at.time >= live.since(0))
        {
            self.begin_wait_at_pending(live, live.queue.cpu);
        }
        if live.since(0) == self.now.time {
            return;
        }
        let is_suspect = live.queue.trail == Trail::Suspect
            || live.queue.went_idle(&self.evidence.cpus).is_some();
        // No later event confirms that the thread stayed where it was.
        let proof = match live.doing() {
            Some(Doing::Running) => Proof::OwnCpu,
            Some(Doing::Woken(_) | Doing::Preempted { .. }) if is_suspect => Proof::AllCpus,
            Some(Doing::Preempted { .. }) if !self.evidence.recorded.migrations => Proof::AllCpus,
            Some(Doing::Blocked(_)) if !self.evidence.recorded.any_wake_up() => Proof::AllCpus,
            _ => Proof::NoDarkHole,
        };
        live.close_with(self.now.time, proof, Some(Doubt::OpenAtEnd), &mut self.backlog);
    }
}

/// Whether both CPUs are known, and are not the same.
#[inline]
fn differ(one: Option<u32>, other: Option<u32>) -> bool {
    one.is_some() && other.is_some() && one != other
}
