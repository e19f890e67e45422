//! The words that stand for enums. They are stored, so they do not follow any `Display`.

use crate::analysis::mpi::{Owner, UnmatchedKind};
use crate::analysis::sched::{Activity, Cause, Doubt, Waker};
use crate::sched::{Context, StateKind};
use crate::slog::Bebits;

pub(super) fn state(kind: StateKind) -> Option<&'static str> {
    Some(match kind {
        StateKind::Runnable => "runnable",
        StateKind::Sleeping => "sleeping",
        StateKind::Uninterruptible => "uninterruptible",
        StateKind::Idle => "idle",
        StateKind::Stopped => "stopped",
        StateKind::Exited => "exited",
        StateKind::Unknown => return None,
    })
}

pub(super) fn activity(activity: &Activity) -> &'static str {
    match activity {
        Activity::Running { .. } => "running",
        Activity::Runnable { .. } => "runnable",
        Activity::Blocked { .. } => "blocked",
    }
}

pub(super) fn cause(cause: &Cause) -> &'static str {
    match cause {
        Cause::Woken(_) => "woken",
        Cause::Preempted { .. } => "preempted",
    }
}

pub(super) fn waker_context(waker: &Waker) -> Option<&'static str> {
    Some(match waker {
        Waker::Thread(_) | Waker::Interrupt(Context::Task) => "task",
        Waker::Interrupt(Context::SoftIrq) => "soft_irq",
        Waker::Interrupt(Context::HardIrq) => "hard_irq",
        Waker::Interrupt(Context::Nmi) => "nmi",
        Waker::Interrupt(Context::Unknown) | Waker::UnknownContext(_) => return None,
    })
}

pub(super) fn doubt(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::OpenAtEnd => "open_at_end",
        Doubt::LostEvents => "lost_events",
        Doubt::MissingEnd => "missing_end",
        Doubt::UncoveredCpu => "uncovered_cpu",
        Doubt::FilteredThread => "filtered_thread",
        Doubt::UnknownState => "unknown_state",
    }
}

pub(super) fn piece(piece: Bebits) -> &'static str {
    match piece {
        Bebits::Middle => "middle",
        Bebits::Begin => "begin",
        Bebits::Final => "final",
        Bebits::Whole => "whole",
    }
}

pub(super) fn owner(owner: Owner) -> &'static str {
    match owner {
        Owner::Program => "program",
        Owner::Mpi => "mpi",
        Owner::Logger => "logger",
    }
}

pub(super) fn half(half: UnmatchedKind) -> &'static str {
    match half {
        UnmatchedKind::Start(_) => "start",
        UnmatchedKind::End(_) => "end",
        UnmatchedKind::Send { .. } => "send",
        UnmatchedKind::Receive { .. } => "receive",
    }
}
