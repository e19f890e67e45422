//! The state of the thread that leaves a CPU, as Perfetto is told it.

use crate::analysis::sched::states::Leaving as Left;
use crate::analysis::sched::step::Task;
use crate::sched::StateKind;

/// The thread that leaves the CPU in a switch.
#[derive(Clone, Copy)]
pub(super) struct Leaving<'a> {
    pub(super) task: &'a Task,
    pub(super) state: StateKind,
    pub(super) in_kernel: bool,
}

impl<'a> Leaving<'a> {
    pub(super) fn runnable(task: &'a Task) -> Self {
        Self { task, state: StateKind::Runnable, in_kernel: false }
    }

    pub(super) fn new(task: &'a Task, left: Left) -> Self {
        let state = match left {
            Left::Runnable { .. } => StateKind::Runnable,
            Left::Blocked(state) => state,
            Left::Exited => StateKind::Exited,
            Left::PreemptedOrIdle => StateKind::Unknown,
        };
        Self { task, state, in_kernel: left == Left::Runnable { in_kernel: true } }
    }
}

/// The state as Linux 4.4 has it, which is what Perfetto assumes of a trace that names no kernel.
#[inline]
pub(super) fn state_bits(state: StateKind, in_kernel: bool) -> i64 {
    const RUNNABLE: i64 = 0;
    const SLEEPING: i64 = 1;
    const UNINTERRUPTIBLE: i64 = 2;
    const STOPPED: i64 = 4;
    const DEAD: i64 = 16;
    const NO_LOAD: i64 = 1024;
    const PREEMPTED: i64 = 2048;
    match state {
        StateKind::Runnable if in_kernel => PREEMPTED,
        StateKind::Runnable => RUNNABLE,
        StateKind::Sleeping => SLEEPING,
        StateKind::Uninterruptible => UNINTERRUPTIBLE,
        StateKind::Idle => UNINTERRUPTIBLE | NO_LOAD,
        StateKind::Stopped => STOPPED,
        StateKind::Exited => DEAD,
        // Perfetto has no unknown state. No kernel reports this bit alone, and it counts neither as
        // a sleep nor as a wait.
        StateKind::Unknown => NO_LOAD,
    }
}
