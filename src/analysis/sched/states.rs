//! What the state in a switch means, given the kernel that the whole trace shows.
//!
//! Linux 4.14.64 to 4.14.101, and 4.15 to 4.19.8, report every state one bit too high: a runnable
//! task prints as `S`, and a sleeping one as `D`. The idle task gives them away, since it is always
//! runnable.

use crate::sched::{SchedSwitch, StateKind};

/// What becomes of a thread that leaves its CPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Leaving {
    Runnable {
        in_kernel: bool,
    },
    Blocked(StateKind),
    Exited,
    /// A kernel that shifts its states reports the same value for both. Only a wake-up, or the lack
    /// of one, tells them apart.
    PreemptedOrIdle,
}

impl Leaving {
    #[inline]
    pub(super) fn as_printed(switch: &SchedSwitch) -> Self {
        match switch.prev_state.kind() {
            StateKind::Runnable => Self::Runnable { in_kernel: switch.prev_state.is_preempted() },
            StateKind::Exited => Self::Exited,
            state => Self::Blocked(state),
        }
    }

    pub(super) fn as_shifted(switch: &SchedSwitch) -> Self {
        match switch.prev_state.reported_bits() {
            Some(1) => Self::Runnable { in_kernel: false },
            Some(2 | 128) => Self::Blocked(StateKind::Sleeping),
            Some(4) => Self::Blocked(StateKind::Uninterruptible),
            Some(8 | 16) => Self::Blocked(StateKind::Stopped),
            Some(32 | 64) => Self::Exited,
            // The idle task preempts nothing.
            Some(256) if switch.next_pid == 0 => Self::Blocked(StateKind::Idle),
            Some(256) => Self::PreemptedOrIdle,
            _ => Self::Blocked(StateKind::Unknown),
        }
    }
}

/// How the kernel of a recording reports states.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Reporting {
    #[default]
    NotYetKnown,
    Plain,
    Shifted,
}

impl Reporting {
    /// What one switch shows of its kernel.
    pub(super) fn shown_by(switch: &SchedSwitch) -> Self {
        match switch.prev_state.reported_bits() {
            Some(0) => Self::Plain,
            _ if switch.prev_pid != 0 => Self::NotYetKnown,
            Some(1) => Self::Shifted,
            _ if switch.prev_state == "R" => Self::Plain,
            _ => Self::NotYetKnown,
        }
    }
}
