//! What a thread was doing, and from when to when.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bstr::{BStr, ByteSlice};

use crate::name::{Escaped, Name};
use crate::sched::{BlockedReason, Context, Stack, StateKind, Timestamp};

/// A stretch of one thread's life. Times are nanoseconds of the trace's clock.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
    /// For a wait, the run queues that the thread was in before the last one, in order.
    pub earlier_queues: Box<[Stay]>,
    /// For a block, its `sched_blocked_reason`, which Android's kernels and HarmonyOS record.
    pub reason: Option<Box<BlockedReason>>,
    /// Whether the trace proves that the thread did this from `start` to `end`, and no longer.
    pub is_complete: bool,
    /// Why it is not complete. It is `None` just when `is_complete` is true.
    pub doubt: Option<Doubt>,
}

impl Interval {
    /// The length in nanoseconds.
    #[inline]
    pub fn duration(&self) -> u64 {
        self.end - self.start
    }

    /// Whether it was still going on when the recording ended, and is proven up to there.
    #[inline]
    pub fn is_lower_bound(&self) -> bool {
        self.doubt == Some(Doubt::OpenAtEnd)
    }

    /// Whether it lasted for at least its [`duration`](Self::duration): it is complete, or a lower
    /// bound.
    #[inline]
    pub fn is_proven(&self) -> bool {
        matches!(self.doubt, None | Some(Doubt::OpenAtEnd))
    }

    /// The kernel function that the thread was blocked in, with no offset, if the trace names it.
    #[inline]
    pub fn blocked_function(&self) -> Option<&BStr> {
        let function = self.reason.as_ref()?.caller.split_str("+0x").next()?;
        (!function.is_empty()).then(|| function.as_bstr())
    }

    /// About how much memory it takes, with its stack, its reason and its queues.
    pub(super) fn bytes(&self) -> usize {
        let stack = match &self.activity {
            Activity::Blocked { stack, .. } => stack.bytes(),
            _ => 0,
        };
        let reason = self.reason.as_deref().map_or(0, reason_bytes);
        size_of::<Self>() + stack + reason + size_of_val(&*self.earlier_queues)
    }

    /// For a wait, each run queue that the thread was in, as far as the trace names them.
    pub fn queues(&self) -> impl Iterator<Item = Stay> {
        let last = match self.activity {
            Activity::Runnable { cpu, .. } => cpu,
            _ => None,
        };
        stays(self.start..self.end, &self.earlier_queues, last)
    }
}

/// About how much memory a reason takes.
pub(super) fn reason_bytes(reason: &BlockedReason) -> usize {
    size_of::<BlockedReason>() + reason.caller.len()
}

/// The stays of a wait over `span`: the `earlier` ones, and then the rest of it on the CPU `last`.
#[inline]
pub(super) fn stays(
    span: Range<u64>,
    earlier: &[Stay],
    last: Option<u32>,
) -> impl Iterator<Item = Stay> {
    let start = earlier.last().map_or(span.start, |stay| stay.end);
    let last = last.map(|cpu| Stay { cpu, start, end: span.end, is_estimate: false });
    earlier.iter().copied().chain(last)
}

/// Why an [`Interval`] is not complete.
///
/// With any doubt but the first, the thread may have done anything between the interval's ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Doubt {
    /// The recording ended first. The interval is a lower bound.
    OpenAtEnd,
    /// The trace says that events were lost meanwhile, or has a damaged or misplaced line there.
    LostEvents,
    /// The event that ended it is not in the trace, and a later one showed that.
    MissingEnd,
    /// A CPU was not recorded meanwhile, and the thread may have run on it.
    UncoveredCpu,
    /// The recording follows only some threads, and this is not one of them.
    FilteredThread,
    /// The thread left its CPU in a state that may or may not be a sleep.
    UnknownState,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::OpenAtEnd => "open at the end",
            Self::LostEvents => "across lost events",
            Self::MissingEnd => "with no recorded end",
            Self::UncoveredCpu => "while a CPU was not covered",
            Self::FilteredThread => "of threads that were filtered out",
            Self::UnknownState => "in a state of unknown meaning",
        })
    }
}

/// The part of a wait that a thread spent in the run queue of one CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Stay {
    /// The CPU.
    pub cpu: u32,
    /// When the thread joined the queue.
    pub start: u64,
    /// When it left.
    pub end: u64,
    /// Whether the trace lacks the migration, so that `end` is only the latest that it can be.
    pub is_estimate: bool,
}

/// A thread. It displays as `Web Content[320]`, escaped for a terminal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Thread {
    /// A number that is the thread's alone within one stream. It survives a change of name, and
    /// differs for a tid that is used again and for the idle task of each CPU.
    pub id: u64,
    /// The kernel's thread id. 0 is an idle task.
    pub tid: i32,
    /// Its process, once the trace has told it.
    pub tgid: Option<i32>,
    /// The name.
    pub comm: Name,
    /// Which of the recordings in the file it belongs to, from 0. Their times cannot be compared.
    pub recording: u32,
}

impl fmt::Display for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}[{}]", self.comm.escaped(), self.tid))
    }
}

/// What a thread was doing in an [`Interval`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
        /// The CPU that it got in the end, or else the last one that it was queued on.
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
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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

impl fmt::Display for Waker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Thread(thread) => thread.fmt(f),
            Self::Interrupt(Context::SoftIrq) => f.pad("a soft interrupt"),
            Self::Interrupt(_) => f.pad("an interrupt"),
            Self::UnknownContext(None) => f.pad("an unknown context"),
            Self::UnknownContext(Some(thread)) => write!(f, "{thread} or an interrupt"),
        }
    }
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Running { cpu: Some(cpu) } => write!(f, "running on CPU {cpu}"),
            Self::Running { cpu: None } => f.write_str("running"),
            Self::Runnable { cause, cpu: Some(cpu) } => {
                write!(f, "waiting for CPU {cpu} ({cause})")
            }
            Self::Runnable { cause, cpu: None } => write!(f, "waiting for a CPU ({cause})"),
            Self::Blocked { state, .. } => write!(f, "blocked ({state})"),
        }
    }
}

impl fmt::Display for Interval {
    /// Writes one line: `1.000000000 cat[884] running on CPU 2 for 5000 ns`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { thread, activity, .. } = self;
        write!(
            f,
            "{} {thread} {activity} for {} ns",
            Timestamp::Nanos(self.start),
            self.duration()
        )?;
        if let Some(function) = self.blocked_function() {
            write!(f, " in {}", Escaped(function))?;
        }
        self.doubt.map_or(Ok(()), |doubt| write!(f, ", not complete: {doubt}"))
    }
}

impl fmt::Display for Stay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limit = if self.is_estimate { "at most " } else { "" };
        write!(
            f,
            "queued on CPU {} for {limit}{} ns",
            self.cpu,
            self.end.saturating_sub(self.start)
        )
    }
}
