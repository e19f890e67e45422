//! A step: an event cut down to what changes a thread's state or tells of a gap in the trace.

use std::num::NonZeroI32;

use super::states::Leaving;
use crate::name::Name;
use crate::sched::{BlockedReason, Context, Recording, Stack};

/// The most CPUs that an analysis follows. Linux allows 8192.
pub(super) const MAX_CPUS: usize = 1 << 14;

pub(crate) struct Step {
    pub(crate) time: u64,
    pub(crate) line: u64,
    pub(crate) cpu: Option<u32>,
    /// One bit for each instance that recorded the event.
    pub(super) instances: u32,
    pub(crate) what: What,
}

// A larger step would be moved by a call of `memcpy`, which costs the analyses 3%.
const _: () = assert!(size_of::<Step>() <= 128);

#[repr(u8)] // A plain tag is cheaper to match on than one hidden in a field.
pub(crate) enum What {
    Switch(Switch),
    /// A switch to this task, of which the trace does not tell who left the CPU.
    SwitchIn(Task),
    Wake(Wake),
    Migrate(Migration),
    BlockedReason(BlockedReason),
    /// A marker that begins or ends a slice. It is a step only for those who ask.
    Mark(Mark),
    /// A thread of a per-process perf recording takes a CPU. The record does not say from whom.
    OwnSwitchIn {
        tid: i32,
        comm: Name,
    },
    /// A thread of a per-process perf recording leaves a CPU.
    OwnSwitchOut {
        tid: i32,
        comm: Name,
        state: Leaving,
    },
    Fork {
        child: i32,
    },
    /// A thread takes over the id of its process.
    Exec {
        tid: i32,
        old_tid: i32,
    },
    /// The CPU's first event in this recording, of whatever kind.
    FirstEvent {
        has_flags: bool,
        /// The bit of the instance that recorded it.
        instance: u32,
    },
    /// Events of the step's CPU are missing, or of any CPU if it has none.
    Loss(Loss),
    /// The states of the steps before this one were misread: the kernel shifts them.
    StatesAreShifted,
    /// The header of the recording that starts here.
    Header(Recording),
    /// The recording ends, at the time of its last event. Another may follow.
    End,
}

pub(crate) struct Task {
    pub(crate) tid: i32,
    pub(crate) prio: i32,
    pub(crate) comm: Name,
}

pub(crate) struct Switch {
    pub(crate) prev: Task,
    /// The process of `prev`.
    pub(crate) tgid: Option<NonZeroI32>,
    pub(crate) state: Leaving,
    /// What `state` becomes if the kernel turns out to shift its states.
    pub(super) state_if_shifted: Leaving,
    pub(crate) next: Task,
    pub(crate) stack: Stack,
}

pub(crate) struct Wake {
    pub(crate) phase: Phase,
    pub(crate) task: Task,
    /// At `sched_waking` this is the CPU that the thread last ran on, and later the one it is given.
    pub(crate) target: Option<u32>,
    pub(crate) context: Context,
    /// The thread that was running where the wake-up happened.
    pub(crate) by: Option<i32>,
    pub(crate) by_comm: Name,
}

pub(crate) struct Mark {
    pub(super) tid: i32,
    pub(super) comm: Name,
    /// The process by the event's header, and by the marker's own text.
    pub(super) tgid: Option<NonZeroI32>,
    pub(super) named_process: Option<NonZeroI32>,
    pub(super) edge: Edge,
    /// The name of the slice that it begins.
    pub(super) name: Name<32>,
}

/// Which end of a slice a marker is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Edge {
    Begin,
    End,
}

/// Which event of a wake-up a step is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Phase {
    Waking,
    Wakeup,
    New,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Migration {
    pub(crate) tid: i32,
    pub(crate) from: u32,
    pub(crate) to: u32,
}

/// How a loss came to be known.
#[derive(Clone, Copy)]
pub(crate) enum Loss {
    /// The recorder reported it, perhaps with the number of events, in the instance with this bit.
    Notice { count: Option<u64>, instance: u32 },
    /// A line could not be read.
    Damage,
    /// An event came too late in the file to be put in its place.
    Misplaced,
}

impl What {
    /// Whether both could be the same call of a tracepoint.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Switch(a), Self::Switch(b)) => {
                a.prev.tid == b.prev.tid && a.next.tid == b.next.tid
            }
            (Self::SwitchIn(a), Self::SwitchIn(b) | Self::Switch(Switch { next: b, .. }))
            | (Self::Switch(Switch { next: a, .. }), Self::SwitchIn(b)) => a.tid == b.tid,
            (Self::Wake(a), Self::Wake(b)) => a.phase == b.phase && a.task.tid == b.task.tid,
            (Self::BlockedReason(a), Self::BlockedReason(b)) => a.pid == b.pid,
            (Self::Mark(a), Self::Mark(b)) => {
                a.tid == b.tid && a.edge == b.edge && a.name == b.name
            }
            (Self::Migrate(a), Self::Migrate(b)) => a == b,
            (Self::Fork { child: a }, Self::Fork { child: b })
            | (Self::Exec { old_tid: a, .. }, Self::Exec { old_tid: b, .. }) => a == b,
            _ => false,
        }
    }
}
