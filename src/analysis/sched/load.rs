//! What each CPU did in one recording.

use std::sync::Arc;

use super::interval::Thread;

/// The CPUs of one recording, from [`loads`](super::loads). Times are nanoseconds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Load {
    /// Which of the recordings in the file this is, from 0.
    pub recording: u32,
    /// The time of its first event, or the start of the window if that is later.
    pub start: u64,
    /// The time of its last event, or the end of the window if that is earlier.
    pub end: u64,
    /// Every CPU that the machine is known to have, by number. There is at least one.
    pub cpus: Vec<CpuLoad>,
}

/// One CPU of a [`Load`]. Its three times add up to the time from `start` to `end`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct CpuLoad {
    /// The CPU's number.
    pub cpu: u32,
    /// The proven runs of all threads but the idle task, the one that was open at the end included.
    pub busy_time: u64,
    /// The same for the idle task. An interrupt counts with the task that it interrupted.
    pub idle_time: u64,
    /// The time before the CPU's first switch, and in runs that the trace does not prove.
    pub unknown_time: u64,
    /// How many times the trace shows a thread or the idle task taking the CPU.
    pub switches: u64,
    /// The threads that make up `busy_time`, the one that ran longest first.
    pub threads: Vec<Runner>,
    /// Its run queue. It is `None` if the trace proves no run on this CPU.
    pub queue: Option<RunQueue>,
}

impl CpuLoad {
    /// The time for which the trace proves what the CPU ran: busy and idle time together.
    pub fn covered_time(&self) -> u64 {
        self.busy_time.saturating_add(self.idle_time)
    }
}

/// A thread's share of one CPU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Runner {
    /// The thread, by the name that it had at the end of its last run there.
    pub thread: Arc<Thread>,
    /// For how many nanoseconds it ran there.
    pub time: u64,
}

/// How many threads waited for a CPU. The thread that runs is not counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct RunQueue {
    /// The nanoseconds over which it is measured: from the CPU's first switch to the end, within
    /// the window. On a whole recording that is the [covered time](CpuLoad::covered_time).
    pub span: u64,
    /// The nanoseconds that threads spent in the queue, added up.
    pub wait_time: u64,
    /// The most threads that were in it at once.
    pub max: u32,
    /// Whether the trace shows a sign of waits that it does not prove or cannot place, so that the
    /// queue may have been longer.
    pub is_lower_bound: bool,
}

impl RunQueue {
    /// The mean length over time.
    pub fn mean(&self) -> f64 {
        self.wait_time as f64 / self.span.max(1) as f64
    }
}
