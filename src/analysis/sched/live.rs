//! A thread that is alive: what it is doing, and which CPU the kernel has it on.

use std::sync::Arc;

use super::backlog::Backlog;
use super::budget::Budget;
use super::claim::{Claim, Doing, Extras, Proof};
use super::cpus::Cpus;
use super::interval::{Doubt, Stay, Thread, reason_bytes};
use super::step::Phase;
use crate::sched::{BlockedReason, Context, StateKind};

/// Of a wait that moves more often than this, the first queues are forgotten.
const MAX_STAYS: usize = 32;
const USUAL_STAYS: usize = 4;

/// The priority of a thread until an event gives it one. It is that of nice 0.
const DEFAULT_PRIO: i32 = 120;

/// When something happened.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub(super) time: u64,
    pub(super) line: u64,
}

/// An interval that has begun.
pub(super) struct Open {
    pub(super) doing: Doing,
    pub(super) since: Moment,
    /// The CPU of a run.
    pub(super) cpu: Option<u32>,
    /// For a wait after a wake-up, the thread that was running where that happened.
    waker: Option<Arc<Thread>>,
    pub(super) extras: Option<Box<Extras>>,
}

impl Open {
    #[inline]
    pub(super) fn new(doing: Doing, since: Moment) -> Self {
        Self { doing, since, cpu: None, waker: None, extras: None }
    }

    #[inline]
    pub(super) fn run(cpu: Option<u32>, since: Moment) -> Self {
        Self { doing: Doing::Running, since, cpu, waker: None, extras: None }
    }

    #[inline]
    pub(super) fn woken(WakeSource { context, thread }: WakeSource, since: Moment) -> Self {
        Self { doing: Doing::Woken(context), since, cpu: None, waker: thread, extras: None }
    }
}

/// Where a wake-up came from.
pub(super) struct WakeSource {
    pub(super) context: Context,
    /// The thread that was running there, unless it is known to have had no part in it.
    pub(super) thread: Option<Arc<Thread>>,
}

/// A wake-up that has not yet made its thread runnable.
pub(super) struct Pending {
    pub(super) phase: Phase,
    pub(super) waker: WakeSource,
    pub(super) at: Moment,
}

/// How well a thread has been followed from CPU to CPU since its interval began.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(super) enum Trail {
    #[default]
    Followed,
    /// A move is missing, or the trace cannot say where the thread was.
    Broken,
    /// A CPU went idle with the thread in its queue. It was throttled, or it was not there.
    Suspect,
}

/// The run queue that a thread is in or, while it sleeps, was last in.
#[derive(Default)]
pub(super) struct Queue {
    pub(super) cpu: Option<u32>,
    since: u64,
    /// How often the CPU had gone idle when the thread joined.
    idle_count: u32,
    pub(super) trail: Trail,
    earlier: Vec<Stay>,
}

impl Queue {
    /// Starts anew on `cpu`.
    #[inline]
    pub(super) fn join(&mut self, cpu: Option<u32>, now: u64, cpus: &mut Cpus) {
        self.enter(cpu, now, cpus);
        self.trail = if cpu.is_some() { Trail::Followed } else { Trail::Broken };
        self.forget_earlier();
    }

    /// Only a little room is kept, since every thread of a long trace may move often at some time.
    #[inline]
    fn forget_earlier(&mut self) {
        self.earlier.clear();
        self.earlier.shrink_to(USUAL_STAYS);
    }

    #[inline]
    fn enter(&mut self, cpu: Option<u32>, now: u64, cpus: &mut Cpus) {
        (self.cpu, self.since) = (cpu, now);
        self.idle_count = cpu.map_or(0, |cpu| cpus.named(cpu).idle_count);
    }

    /// When its CPU last went idle, if it has since the thread joined.
    #[inline]
    pub(super) fn went_idle(&self, cpus: &Cpus) -> Option<u64> {
        let cpu = cpus.get(self.cpu?)?;
        (cpu.idle_count != self.idle_count).then_some(cpu.went_idle)
    }

    #[inline]
    pub(super) fn weaken(&mut self, trail: Trail) {
        if trail > self.trail {
            self.trail = trail;
        }
    }

    /// Moves on to the queue of `to`, at a migration or, with `is_estimate`, for lack of one.
    pub(super) fn move_to(
        &mut self,
        to: u32,
        now: u64,
        is_estimate: bool,
        cpus: &mut Cpus,
        kept: &mut Budget,
    ) {
        let went_idle = self.went_idle(cpus);
        let end = went_idle.filter(|_| is_estimate).unwrap_or(now).max(self.since);
        if went_idle.is_some() {
            self.weaken(Trail::Suspect);
        }
        if is_estimate || self.earlier.len() == MAX_STAYS {
            self.weaken(Trail::Broken);
        }
        if self.earlier.len() == MAX_STAYS {
            self.earlier.remove(0);
        }
        let before = self.bytes();
        self.earlier.extend(self.cpu.map(|cpu| Stay { cpu, start: self.since, end, is_estimate }));
        kept.take(self.bytes() - before);
        self.enter(Some(to), end, cpus);
    }

    fn bytes(&self) -> usize {
        self.earlier.capacity() * size_of::<Stay>()
    }
}

pub(super) struct Live {
    pub(super) thread: Arc<Thread>,
    pub(super) prio: i32,
    /// What it is doing, once that is known.
    pub(super) open: Option<Open>,
    pub(super) pending: Option<Pending>,
    pub(super) queue: Queue,
    /// Why it is blocked, or is about to be.
    pub(super) reason: Option<Box<BlockedReason>>,
    /// While it sleeps: the CPU that it left, and the last time that an event placed it there.
    pub(super) slept_on: Option<u32>,
    pub(super) seen_there: Option<u64>,
    /// Whether it is asleep or was only preempted, by a state that could mean either.
    pub(super) may_be_preempted: bool,
    /// Whether it has ever been switched straight to or from an idle task.
    pub(super) has_met_idle: bool,
}

impl Live {
    pub(super) fn new(thread: Thread) -> Self {
        Self {
            thread: thread.into(),
            prio: DEFAULT_PRIO,
            open: None,
            pending: None,
            queue: Queue::default(),
            reason: None,
            slept_on: None,
            seen_there: None,
            may_be_preempted: false,
            has_met_idle: false,
        }
    }

    /// Drops a wake-up that found the thread awake, and any reason that came with it.
    #[cold]
    pub(super) fn forget_wake_up(&mut self) {
        (self.pending, self.reason) = (None, None);
    }

    #[inline]
    pub(super) fn set_process(&mut self, tgid: i32) {
        if self.thread.tgid != Some(tgid) && tgid > 0 {
            Arc::make_mut(&mut self.thread).tgid = Some(tgid);
        }
    }

    /// Ends the open interval at `end`, where the trace shows it to end.
    #[inline(always)]
    pub(super) fn close(&mut self, end: u64, proof: Proof, backlog: &mut Backlog) {
        self.close_with(end, proof, None, backlog);
    }

    /// Ends the open interval, whose true end is not in the trace.
    #[cold]
    pub(super) fn abandon(&mut self, now: u64, doubt: Doubt, backlog: &mut Backlog) {
        self.close_with(now, Proof::AllCpus, Some(doubt), backlog);
    }

    pub(super) fn close_with(
        &mut self,
        end: u64,
        proof: Proof,
        mut doubt: Option<Doubt>,
        backlog: &mut Backlog,
    ) {
        let Some(open) = &mut self.open else { return };
        let (mut cpu, mut stack_bytes) = (open.cpu, 0);
        match open.doing {
            Doing::Running => {}
            Doing::Blocked(state) => {
                // A reason that came ahead of its block is stale if the thread then slept lightly.
                if let Some(reason) = self.reason.take().filter(|_| state != StateKind::Sleeping) {
                    open.extras.get_or_insert_default().reason = Some(reason);
                }
                if let Some(extras) = &open.extras {
                    stack_bytes = extras.stack.bytes();
                }
                if state == StateKind::Unknown {
                    doubt = Some(Doubt::UnknownState);
                }
            }
            Doing::Woken(_) | Doing::Preempted { .. } => {
                cpu = self.queue.cpu;
                if !self.queue.earlier.is_empty() {
                    open.extras.get_or_insert_default().earlier_queues =
                        self.queue.earlier[..].into();
                    self.queue.forget_earlier();
                }
            }
        }
        let Some(Open { doing, since, waker, extras, .. }) = self.open.take() else { return };
        let thread = self.thread.clone();
        backlog.push(stack_bytes, || Claim {
            thread,
            prio: self.prio,
            start: since.time,
            end: end.max(since.time),
            line: since.line,
            doing,
            cpu: cpu.map(|cpu| cpu as u16),
            waker,
            extras,
            doubt,
            proof,
        });
    }

    #[inline]
    pub(super) fn doing(&self) -> Option<Doing> {
        self.open.as_ref().map(|open| open.doing)
    }

    /// The CPU that it is running on, if it is and the trace says which.
    #[inline]
    pub(super) fn cpu(&self) -> Option<u32> {
        self.open.as_ref()?.cpu
    }

    #[inline]
    pub(super) fn runs_on(&self, cpu: Option<u32>) -> bool {
        self.doing() == Some(Doing::Running) && self.cpu() == cpu
    }

    /// The memory that it holds until its present interval ends: a stack, a reason and past queues.
    pub(super) fn kept_bytes(&self) -> usize {
        let extras = self.open.as_ref().and_then(|open| open.extras.as_ref());
        extras.map_or(0, |it| it.stack.bytes())
            + self.reason.as_deref().map_or(0, reason_bytes)
            + self.queue.bytes()
    }

    /// Adds the past times at which a stay of its present or next wait can begin or end.
    pub(super) fn add_ends_of_stays(&self, times: &mut Vec<u64>) {
        let is_waiting = self.doing().is_some_and(Doing::is_waiting);
        if is_waiting || self.may_be_preempted || self.pending.is_some() {
            times.extend([self.since(0), self.queue.since]);
            times.extend(self.pending.as_ref().map(|it| it.at.time));
            times.extend(self.queue.earlier.iter().flat_map(|stay| [stay.start, stay.end]));
        }
    }

    /// When the open interval began, or `now` if there is none.
    pub(super) fn since(&self, now: u64) -> u64 {
        self.open.as_ref().map_or(now, |open| open.since.time)
    }
}
