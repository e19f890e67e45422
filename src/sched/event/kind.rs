//! The table of typed events. Their variants, names, serde tags and labels all come from it.

use bstr::BStr;

use super::other::OtherEvent;
use super::payload::{self, Lost};

/// Calls the macro `$then` with one row for each typed event:
///
/// `Variant(payload type) "subsystem" "name" parser frequency [fields that hold a name];`
///
/// The parser is a function in `text::payload`. A `common` event gets a copy of it that is compiled
/// for speed, and a `rare` one does not. Labels are tried in the order of the rows.
/// `docs/architecture.md` has an example.
macro_rules! typed_events {
    ($then:ident) => {
        $then! {
            /// `sched_switch`.
            Switch(SchedSwitch) "sched" "sched_switch" switch common [prev_comm next_comm];
            /// `sched_stat_runtime`.
            StatRuntime(StatRuntime) "sched" "sched_stat_runtime" stat_runtime common [comm];
            /// `sched_waking`: a wake-up begins, in the context of the waker.
            Waking(Wakeup) "sched" "sched_waking" wakeup common [comm];
            /// `sched_wakeup`: the task is runnable. This often runs on the task's CPU, not the waker's.
            Wakeup(Wakeup) "sched" "sched_wakeup" wakeup common [comm];
            /// `sched_migrate_task`.
            MigrateTask(MigrateTask) "sched" "sched_migrate_task" migrate_task common [comm];
            /// `sched_wakeup_new`: a new task is runnable for the first time.
            WakeupNew(Wakeup) "sched" "sched_wakeup_new" wakeup rare [comm];
            /// `sched_process_fork`.
            ProcessFork(ProcessFork) "sched" "sched_process_fork" process_fork rare [parent_comm child_comm];
            /// `sched_process_exec`.
            ProcessExec(ProcessExec) "sched" "sched_process_exec" process_exec rare [filename];
            /// `sched_process_exit`.
            ProcessExit(ProcessExit) "sched" "sched_process_exit" process_exit rare [comm];
            /// `sched_blocked_reason`.
            BlockedReason(BlockedReason) "sched" "sched_blocked_reason" blocked_reason rare [];
            /// `task_rename`.
            TaskRename(TaskRename) "task" "task_rename" task_rename rare [oldcomm newcomm];
        }
    };
}
pub(crate) use typed_events;

macro_rules! define_event_kind {
    ($(
        $(#[$doc:meta])*
        $variant:ident($payload:ident) $subsystem:literal $name:literal $parser:ident $frequency:ident $names:tt;
    )*) => {
        /// What an [`Event`](super::Event) says.
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize), serde(tag = "event"))]
        #[non_exhaustive]
        pub enum EventKind {
            $(
                $(#[$doc])*
                #[cfg_attr(feature = "serde", serde(rename = $name))]
                $variant(payload::$payload),
            )*
            /// A `sched_switch` of which the trace does not tell who left the CPU. Perfetto's compact
            /// form has one at the start of each CPU, and after each loss.
            #[cfg_attr(feature = "serde", serde(rename = "sched_switch"))]
            SwitchIn(payload::SwitchIn),
            /// A notice of lost events.
            #[cfg_attr(feature = "serde", serde(rename = "lost"))]
            Lost(Lost),
            /// A stack that tracefs or trace-cmd printed as a record of its own, for the CPU's
            /// previous event. The frames are in [`Event::stack`](super::Event::stack).
            #[cfg_attr(feature = "serde", serde(rename = "stack"))]
            Stack,
            /// Any other event.
            #[cfg_attr(feature = "serde", serde(untagged))]
            Other(OtherEvent),
        }

        impl EventKind {
            /// The event's name, with no subsystem: `sched_switch`, `cpu_idle`. Notices of lost
            /// events are `lost`, and stack records `stack`.
            pub fn name(&self) -> &BStr {
                BStr::new(match self {
                    $(Self::$variant(_) => $name,)*
                    Self::SwitchIn(_) => "sched_switch",
                    Self::Lost(_) => "lost",
                    Self::Stack => "stack",
                    Self::Other(other) => return other.name(),
                })
            }
        }
    };
}
typed_events!(define_event_kind);

impl EventKind {
    /// Becomes what `make` gives. If that is `None`, so is the result.
    ///
    /// An assignment would drop the old kind after the new one is made, and so build that aside and
    /// copy it. With the old one replaced first by a kind that owns nothing, it is built in place.
    #[inline(always)]
    pub(crate) fn set_with(&mut self, make: impl FnOnce() -> Option<Self>) -> Option<()> {
        if !matches!(self, Self::Stack) {
            *self = Self::Stack;
        }
        let kind = make()?;
        std::mem::forget(std::mem::replace(self, kind));
        Some(())
    }
}
