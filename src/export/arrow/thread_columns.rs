//! The tables of what threads did. `docs/tables.md` explains each column.

use super::column::{Boolean, Int32, Int64};
use super::dictionary::{Names, Stacks, Words};
use super::rows::{columns, pick};
use super::words;
use crate::analysis::sched::Activity::{Blocked, Runnable, Running};
use crate::analysis::sched::{Cause, Delay, Interval, Slice, Thread, ThreadState, Waker};

/// Declares a table of stretches of a thread's life.
macro_rules! stretch_columns {
    ($table:ident $name:literal ($item:ident: $type:ty) $bindings:tt { $($columns:tt)* }) => {
        columns! {
            $table $name ($item: $type) $bindings {
                line: Int64 = $item.line,
                start: Int64 = $item.start,
                end: Int64 = $item.end,
                duration_ns: Int64 = $item.end.checked_sub($item.start),
                recording: Int32 = $item.thread.recording,
                thread_id: Int64 = $item.thread.id,
                tid: Int32 = $item.thread.tid,
                tgid: Int32 = $item.thread.tgid,
                comm: Names = &$item.thread.comm,
                is_complete: Boolean = $item.doubt.is_none(),
                doubt: Words = $item.doubt.map(words::doubt),
                $($columns)*
            }
        }
    };
}

stretch_columns! {
    Intervals "intervals" (interval: Interval) {
        let activity = &interval.activity;
        let cause = pick!(activity, Runnable { cause, .. } => Some(cause));
        let waker = pick!(cause, Some(Cause::Woken(it)) => Some(it));
        let waker_thread = waker.and_then(thread_of);
    } {
        prio: Int32 = interval.prio,
        activity: Words = words::activity(activity),
        cpu: Int32 = pick!(activity, Running { cpu } | Runnable { cpu, .. } => *cpu),
        cause: Words = cause.map(words::cause),
        in_kernel: Boolean = pick!(cause, Some(Cause::Preempted { in_kernel }) => Some(*in_kernel)),
        waker_context: Words = waker.and_then(words::waker_context),
        waker_tid: Int32 = waker_thread.map(|it| it.tid),
        waker_comm: Names = waker_thread.map(|it| &it.comm),
        state: Words = pick!(activity, Blocked { state, .. } => words::state(*state)),
        iowait: Boolean = interval.reason.as_ref().map(|it| it.iowait),
        blocked_function: Names = interval.blocked_function().map(|it| &**it),
        stack: Stacks = pick!(activity, Blocked { stack, .. } => Some(stack)),
    }
}

stretch_columns! {
    Slices "slices" (slice: Slice) {
        let worst = slice.worst.as_deref().map(Delay::interval);
    } {
        name: Names = &slice.name,
        depth: Int32 = slice.depth,
        is_closed: Boolean = slice.is_closed,
        running_ns: Int64 = slice.times[ThreadState::Running],
        waiting_ns: Int64 = slice.times[ThreadState::Waiting],
        sleeping_ns: Int64 = slice.times[ThreadState::Sleeping],
        uninterruptible_ns: Int64 = slice.times[ThreadState::Uninterruptible],
        io_ns: Int64 = slice.times[ThreadState::Io],
        unknown_ns: Int64 = slice.times[ThreadState::Unknown],
        worst_activity: Words = worst.map(|it| words::activity(&it.activity)),
        worst_start: Int64 = worst.map(|it| it.start),
        worst_duration_ns: Int64 = worst.and_then(|it| it.end.checked_sub(it.start)),
    }
}

fn thread_of(waker: &Waker) -> Option<&Thread> {
    pick!(waker, Waker::Thread(it) | Waker::UnknownContext(Some(it)) => Some(&**it))
}
