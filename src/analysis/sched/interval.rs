//! What a thread was doing, and from when to when.

use std::fmt;
use std::sync::Arc;

use crate::name::Name;
use crate::sched::{Context, Stack, StateKind};

/// A stretch of one thread's life. Times are nanoseconds of the trace's clock.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Interval {
    /// The thread, with the name that it had at the end.
    pub thread: Arc<Thread>,
    /// Its priority.
    pub prio: i32,
    /// When the interval began.
    pub start: u64,
    /// When it ended. It is never before `start`.
    pub end: u64,
    /// The line of the event that began it.
    pub line: u64,
    /// What the thread was doing.
    pub activity: Activity,
    /// False if events are missing within it. Then `end` is only when that came to light, and the
    /// thread may have done anything meanwhile.
    pub is_complete: bool,
}

impl Interval {
    /// The length in nanoseconds.
    #[inline]
    pub fn duration(&self) -> u64 {
        self.end - self.start
    }
}

/// A thread. It displays as `Web Content[320]`, escaped for a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Thread {
    /// A number that is the thread's alone within one stream. It survives a change of name, and
    /// differs for a tid that is used again and for the idle task of each CPU.
    pub id: u64,
    /// The kernel's thread id. 0 is an idle task.
    pub tid: i32,
    /// The name.
    pub comm: Name,
}

impl fmt::Display for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}[{}]", self.comm.escaped(), self.tid))
    }
}

/// What a thread was doing in an [`Interval`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum Activity {
    /// On a CPU.
    Running {
        /// Which, if the trace says.
        cpu: Option<u32>,
    },
    /// Waiting for a CPU.
    Runnable {
        /// How the wait began.
        cause: Cause,
        /// The CPU that it got in the end.
        cpu: Option<u32>,
    },
    /// Waiting for something else. With no wake-up in the trace, this lasts until the thread runs.
    Blocked {
        /// In which state.
        state: StateKind,
        /// Where, if stacks were recorded.
        stack: Stack,
    },
}

/// How a thread came to wait for a CPU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Cause {
    /// It was woken, or is new.
    Woken(Waker),
    /// It lost the CPU, or gave it up, while still runnable.
    Preempted {
        /// Whether the state was `R+`. The compact form prints that as `R`.
        in_kernel: bool,
    },
}

/// Who woke a thread. It comes from `sched_waking` if the trace has that.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Waker {
    /// Another thread.
    Thread(Arc<Thread>),
    /// An interrupt. The thread that it interrupted had no part in it.
    Interrupt(Context),
    /// The trace has no flags, so it was this thread or an interrupt while this thread ran.
    UnknownContext(Option<Arc<Thread>>),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Preempted { .. } => f.write_str("preempted"),
            Self::Woken(Waker::Thread(thread)) => write!(f, "woken by {thread}"),
            Self::Woken(Waker::Interrupt(Context::SoftIrq)) => {
                f.write_str("woken by a soft interrupt")
            }
            Self::Woken(Waker::Interrupt(_)) => f.write_str("woken by an interrupt"),
            Self::Woken(Waker::UnknownContext(None)) => f.write_str("woken in an unknown context"),
            Self::Woken(Waker::UnknownContext(Some(thread))) => {
                write!(f, "woken in an unknown context while {thread} ran")
            }
        }
    }
}
