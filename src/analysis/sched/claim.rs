//! An interval in the form in which it awaits its verdict.
//!
//! Tens of thousands may be held, and each is written once and read twice. So a claim has only plain
//! fields, takes 64 bytes, and keeps what few intervals have in a box.

use std::ops::Range;
use std::sync::Arc;

use super::interval::{Activity, Cause, Doubt, Interval, Stay, Thread, Waker, stays};
use crate::sched::{BlockedReason, Context, Stack, StateKind};

/// An interval that has ended, and what it would take to prove it.
pub(super) struct Claim {
    pub(super) thread: Arc<Thread>,
    pub(super) prio: i32,
    pub(super) start: u64,
    pub(super) end: u64,
    pub(super) line: u64,
    pub(super) doing: Doing,
    /// The CPU of a run, or the last one of a wait.
    pub(super) cpu: Option<u16>,
    /// For a wait after a wake-up, the thread that was running where that happened.
    pub(super) waker: Option<Arc<Thread>>,
    pub(super) extras: Option<Box<Extras>>,
    pub(super) doubt: Option<Doubt>,
    pub(super) proof: Proof,
}

const _: () = assert!(size_of::<Option<Claim>>() <= 64);

/// An [`Activity`] without its CPU, its waker and its stack.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Doing {
    Running,
    /// Waiting for a CPU, after a wake-up in this context.
    Woken(Context),
    /// Waiting for a CPU, after it lost one.
    Preempted {
        in_kernel: bool,
    },
    Blocked(StateKind),
}

impl Doing {
    #[inline]
    pub(super) fn is_waiting(self) -> bool {
        matches!(self, Self::Woken(_) | Self::Preempted { .. })
    }
}

/// The parts of an [`Interval`] that are most often empty.
#[derive(Default)]
pub(super) struct Extras {
    pub(super) stack: Stack,
    pub(super) reason: Option<Box<BlockedReason>>,
    pub(super) earlier_queues: Box<[Stay]>,
}

/// Every interval is proven if all CPUs were covered throughout. This says what less will do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Proof {
    /// A run needs only its own CPU.
    OwnCpu,
    /// A run that only markers show. It needs its CPU's first switch to confirm it.
    Presumed,
    /// A wait needs only the CPUs of its queues: it was followed through them, and none went idle.
    Queues,
    /// The same for a wait after a preemption, provided that the trace records migrations. The load
    /// balancer often takes such a thread away and brings it back.
    QueuesAndMigrations,
    /// A sleep whose wake-up names the CPU on which it began needs only that CPU, since the thread
    /// cannot have run on another. Failing that, [`Self::NoDarkHole`] will do.
    LastCpu(u16),
    /// Any CPU that was not covered may have been idle.
    NoDarkHole,
    AllCpus,
    /// As [`Self::AllCpus`], for a wait that is as likely to be a run on a CPU that is yet to turn
    /// up: its own CPU went idle, or it got another one without a migration.
    Suspect,
}

impl Claim {
    #[inline]
    pub(super) fn span(&self) -> Range<u64> {
        self.start..self.end
    }

    #[inline]
    pub(super) fn cpu(&self) -> Option<u32> {
        self.cpu.map(u32::from)
    }

    #[inline]
    pub(super) fn earlier_queues(&self) -> &[Stay] {
        self.extras.as_ref().map_or(&[], |it| &it.earlier_queues)
    }

    /// As [`Interval::queues`], for a claim that is a wait.
    pub(super) fn queues(&self) -> impl Iterator<Item = Stay> {
        stays(self.span(), self.earlier_queues(), self.cpu())
    }

    #[inline]
    pub(super) fn stack_bytes(&self) -> usize {
        self.extras.as_ref().map_or(0, |it| it.stack.bytes())
    }

    #[inline(always)]
    pub(super) fn into_interval(self) -> Interval {
        let cpu = self.cpu();
        let Self { thread, prio, start, end, line, doing, waker, extras, doubt, .. } = self;
        let Extras { stack, reason, earlier_queues } =
            extras.map_or_else(Extras::default, |it| *it);
        let activity = match doing {
            Doing::Running => Activity::Running { cpu },
            Doing::Woken(context) => {
                let woken = |waker| Activity::Runnable { cause: Cause::Woken(waker), cpu };
                match (context, waker) {
                    (Context::Task, Some(thread)) => woken(Waker::Thread(thread)),
                    (Context::Task | Context::Unknown, thread) => {
                        woken(Waker::UnknownContext(thread))
                    }
                    (interrupt, _) => woken(Waker::Interrupt(interrupt)),
                }
            }
            Doing::Preempted { in_kernel } => {
                Activity::Runnable { cause: Cause::Preempted { in_kernel }, cpu }
            }
            Doing::Blocked(state) => Activity::Blocked { state, stack },
        };
        let is_complete = doubt.is_none();
        Interval {
            thread,
            prio,
            start,
            end,
            line,
            activity,
            earlier_queues,
            reason,
            is_complete,
            doubt,
        }
    }
}
