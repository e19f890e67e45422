//! The state of the thread that leaves a CPU, as Perfetto is told it.

use super::fields::{packet, system};
use super::sink::Sink;
use super::wire::Wire;
use crate::analysis::sched::states::Leaving as Left;
use crate::analysis::sched::step::Task;
use crate::error::Result;
use crate::sched::StateKind;

/// The thread that leaves the CPU in a switch.
#[derive(Clone, Copy)]
pub(super) struct Leaving<'a> {
    pub(super) task: &'a Task,
    pub(super) state: StateKind,
    in_kernel: bool,
    pub(super) origin: Origin,
}

/// Where a switch comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Recorded,
    /// The export adds it, to mend a chain. Its empty names stand for names that are not known.
    Added,
}

impl<'a> Leaving<'a> {
    /// The thread that leaves in a switch which the export adds.
    pub(super) fn added(task: &'a Task, state: StateKind) -> Self {
        Self { task, state, in_kernel: false, origin: Origin::Added }
    }

    pub(super) fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    pub(super) fn new(task: &'a Task, left: Left) -> Self {
        let state = match left {
            Left::Runnable { .. } => StateKind::Runnable,
            Left::Blocked(state) => state,
            Left::Exited => StateKind::Exited,
            Left::PreemptedOrIdle => StateKind::Unknown,
        };
        Self {
            task,
            state,
            in_kernel: left == Left::Runnable { in_kernel: true },
            origin: Origin::Recorded,
        }
    }
}

/// Names the kernel whose numbers [`state_bits`] gives, so that a reader need not guess them.
pub(super) fn declare_kernel(sink: &mut Sink<'_>) -> Result<()> {
    sink.packet(|it| {
        it.nested(packet::SYSTEM_INFO, |info| {
            info.nested(system::UTSNAME, |name| {
                name.bytes(system::SYSNAME, b"Linux");
                name.bytes(system::RELEASE, b"4.4.0-tracenom");
            });
        });
    })
}

/// The state as Linux 4.4 has it, which is what Perfetto assumes of a trace that names no kernel.
#[inline]
pub(super) fn state_bits(Leaving { state, in_kernel, .. }: Leaving<'_>) -> i64 {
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
