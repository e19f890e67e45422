//! The tables of a scheduler trace's records. `docs/tables.md` explains each column.

use super::column::{Boolean, Cell, Cursor, Displayed, Int32, Int64, Text, given};
use super::dictionary::{FlagLetters, Names, Stacks, Words};
use super::rows::{columns, pick};
use super::words;
use crate::name::Name;
use crate::sched::EventKind::{
    self, BlockedReason, Lost, MigrateTask, Other, ProcessExec, ProcessExit, ProcessFork,
    StatRuntime, Switch, SwitchIn, TaskRename, Wakeup, WakeupNew, Waking,
};
use crate::sched::{Event, Timestamp};

/// Declares a table that starts with the columns that place an event.
macro_rules! event_columns {
    ($table:ident $name:literal ($event:ident) $bindings:tt { $($columns:tt)* }) => {
        columns! {
            $table $name ($event: Event) $bindings {
                line: Int64 = $event.line,
                time_ns: Int64 = $event.time.and_then(Timestamp::nanos),
                ticks: Int64 = pick!($event.time, Some(Timestamp::Ticks(it)) => Some(it)),
                cpu: Int32 = $event.cpu,
                instance: Names = given(&$event.instance),
                $($columns)*
            }
        }
    };
}

event_columns! {
    Switches "switches" (event) {
        let Some(next) = next_task(&event.kind);
        let switch = pick!(&event.kind, Switch(it) => Some(it));
    } {
        prev_comm: Names = switch.map(|it| &it.prev_comm),
        prev_pid: Int32 = switch.map(|it| it.prev_pid),
        prev_prio: Int32 = switch.map(|it| it.prev_prio),
        prev_state: Names = switch.map(|it| it.prev_state.as_bytes()),
        prev_state_kind: Words = switch.and_then(|it| words::state(it.prev_state.kind())),
        next_comm: Names = next.comm,
        next_pid: Int32 = next.pid,
        next_prio: Int32 = next.prio,
    }
}

event_columns! {
    Wakeups "wakeups" (event) {
        let Waking(wakeup) | Wakeup(wakeup) | WakeupNew(wakeup) = &event.kind;
    } {
        event: Names = &**event.name(),
        task: Names = given(&event.comm),
        tid: Int32 = event.tid,
        tgid: Int32 = event.tgid,
        flags: FlagLetters = event.flags,
        comm: Names = &wakeup.comm,
        pid: Int32 = wakeup.pid,
        prio: Int32 = wakeup.prio,
        success: Boolean = wakeup.success,
        target_cpu: Int32 = wakeup.target_cpu,
    }
}

event_columns! {
    Losses "losses" (event) {
        let Lost(lost) = &event.kind;
    } {
        count: Int64 = lost.count,
    }
}

event_columns! {
    Events "events" (event) {
        let kind = &event.kind;
        let switch = pick!(kind, Switch(it) => Some(it));
        let next = next_task(kind);
        let wakeup = pick!(kind, Waking(it) | Wakeup(it) | WakeupNew(it) => Some(it));
        let migration = pick!(kind, MigrateTask(it) => Some(it));
        let charge = pick!(kind, StatRuntime(it) => Some(it));
    } {
        event: Names = &**event.name(),
        subsystem: Names = pick!(kind, Other(it) => it.subsystem().map(|it| &**it)),
        task: Names = given(&event.comm),
        tid: Int32 = event.tid,
        tgid: Int32 = event.tgid,
        flags: FlagLetters = event.flags,
        period: Int64 = event.period,
        comm: Names = pick!(kind,
            Waking(it) | Wakeup(it) | WakeupNew(it) => Some(&it.comm),
            StatRuntime(it) => Some(&it.comm),
            MigrateTask(it) => Some(&it.comm),
            ProcessFork(it) => Some(&it.child_comm),
            ProcessExit(it) => Some(&it.comm),
            TaskRename(it) => Some(&it.newcomm),
        ),
        pid: Int32 = pick!(kind,
            Waking(it) | Wakeup(it) | WakeupNew(it) => Some(it.pid),
            StatRuntime(it) => Some(it.pid),
            MigrateTask(it) => Some(it.pid),
            ProcessFork(it) => Some(it.child_pid),
            ProcessExec(it) => Some(it.pid),
            ProcessExit(it) => Some(it.pid),
            BlockedReason(it) => Some(it.pid),
            TaskRename(it) => it.pid,
        ),
        prio: Int32 = pick!(kind,
            Waking(it) | Wakeup(it) | WakeupNew(it) => Some(it.prio),
            MigrateTask(it) => Some(it.prio),
            ProcessExit(it) => Some(it.prio),
        ),
        success: Boolean = wakeup.and_then(|it| it.success),
        target_cpu: Int32 = wakeup.and_then(|it| it.target_cpu),
        orig_cpu: Int32 = migration.map(|it| it.orig_cpu),
        dest_cpu: Int32 = migration.map(|it| it.dest_cpu),
        runtime: Int64 = charge.map(|it| it.runtime),
        // This is no time. The kernel starts it below zero, and compares it as a signed number.
        vruntime: Int64 = charge.and_then(|it| it.vruntime).map(u64::cast_signed),
        prev_comm: Names = switch.map(|it| &it.prev_comm),
        prev_pid: Int32 = switch.map(|it| it.prev_pid),
        prev_prio: Int32 = switch.map(|it| it.prev_prio),
        prev_state: Names = switch.map(|it| it.prev_state.as_bytes()),
        next_comm: Names = next.map(|it| it.comm),
        next_pid: Int32 = next.map(|it| it.pid),
        next_prio: Int32 = next.map(|it| it.prio),
        payload: Text = Payload(kind),
        extra: Text = given(&event.extra),
        stack: Stacks = &event.stack,
    }
}

/// The task that takes the CPU in a switch.
#[derive(Clone, Copy)]
struct NextTask<'a> {
    comm: &'a Name,
    pid: i32,
    prio: i32,
}

#[inline]
fn next_task(kind: &EventKind) -> Option<NextTask<'_>> {
    pick!(kind,
        Switch(it) => Some(NextTask { comm: &it.next_comm, pid: it.next_pid, prio: it.next_prio }),
        SwitchIn(it) => Some(NextTask { comm: &it.next_comm, pid: it.next_pid, prio: it.next_prio }),
    )
}

/// The text of an event whose fields do not all have columns.
struct Payload<'a>(&'a EventKind);

impl Cell<Text> for Payload<'_> {
    #[inline]
    fn put(self, column: &mut Text, cursor: &mut Cursor) {
        let typed: &dyn std::fmt::Display = match self.0 {
            Switch(_) | SwitchIn(_) | Waking(_) | Wakeup(_) | WakeupNew(_) => return,
            StatRuntime(_) | MigrateTask(_) | EventKind::Stack => return,
            Other(other) => return (&**other.payload()).put(column, cursor),
            ProcessFork(it) => it,
            ProcessExec(it) => it,
            ProcessExit(it) => it,
            BlockedReason(it) => it,
            TaskRename(it) => it,
            Lost(it) => it,
        };
        Displayed(typed).put(column, cursor);
    }
}
