//! The items of a scheduler trace.

use std::fmt;

use bstr::{BStr, ByteSlice};

use super::payload::{
    BlockedReason, Lost, MigrateTask, ProcessExec, ProcessExit, ProcessFork, SchedSwitch,
    StatRuntime, TaskRename, Wakeup,
};
use super::{Fields, Flags, Recording, Stack, Timestamp};
use crate::name::Name;

/// One record of a text trace. Whatever its header does not say is `None` or empty.
///
/// The header's task is the one that the tool believed was on the CPU. Its name may be a stale one
/// or a placeholder such as `<...>`, so take names from [`kind`](Self::kind) where it has them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Event {
    /// The record's first line, from 1.
    pub line: u64,
    /// When it happened.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub time: Option<Timestamp>,
    /// The CPU that it happened on.
    pub cpu: Option<u32>,
    /// The name of the header's task. It is serialized as `task`, since payloads have a `comm` too.
    #[cfg_attr(feature = "serde", serde(rename = "task"))]
    pub comm: Name,
    /// The thread id of the header's task.
    pub tid: Option<i32>,
    /// The process id of the header's task.
    pub tgid: Option<i32>,
    /// The state of the CPU.
    pub flags: Option<Flags>,
    /// The period of a perf sample.
    pub period: Option<u64>,
    /// The trace-cmd instance that recorded it. Empty for the top buffer.
    pub instance: Name,
    /// What happened.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub kind: EventKind,
    /// The text after a typed payload's last known field: a vendor's fields, or perf's `ip` and `sym`.
    pub extra: Name<32>,
    /// The call stack that perf printed under the event, or that an [`EventKind::Stack`] holds.
    pub stack: Stack,
    /// What the file's header says, if this is the first item after one. A new recording starts here.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub recording: Option<Recording>,
}

/// What an [`Event`] says.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(tag = "event"))]
#[non_exhaustive]
pub enum EventKind {
    /// `sched_switch`.
    #[cfg_attr(feature = "serde", serde(rename = "sched_switch"))]
    Switch(SchedSwitch),
    /// `sched_waking`: a wake-up begins, in the context of the waker.
    #[cfg_attr(feature = "serde", serde(rename = "sched_waking"))]
    Waking(Wakeup),
    /// `sched_wakeup`: the task is runnable. This often runs on the task's CPU, not the waker's.
    #[cfg_attr(feature = "serde", serde(rename = "sched_wakeup"))]
    Wakeup(Wakeup),
    /// `sched_wakeup_new`: a new task is runnable for the first time.
    #[cfg_attr(feature = "serde", serde(rename = "sched_wakeup_new"))]
    WakeupNew(Wakeup),
    /// `sched_migrate_task`.
    #[cfg_attr(feature = "serde", serde(rename = "sched_migrate_task"))]
    MigrateTask(MigrateTask),
    /// `sched_process_fork`.
    #[cfg_attr(feature = "serde", serde(rename = "sched_process_fork"))]
    ProcessFork(ProcessFork),
    /// `sched_process_exec`.
    #[cfg_attr(feature = "serde", serde(rename = "sched_process_exec"))]
    ProcessExec(ProcessExec),
    /// `sched_process_exit`.
    #[cfg_attr(feature = "serde", serde(rename = "sched_process_exit"))]
    ProcessExit(ProcessExit),
    /// `sched_stat_runtime`.
    #[cfg_attr(feature = "serde", serde(rename = "sched_stat_runtime"))]
    StatRuntime(StatRuntime),
    /// `sched_blocked_reason`.
    #[cfg_attr(feature = "serde", serde(rename = "sched_blocked_reason"))]
    BlockedReason(BlockedReason),
    /// `task_rename`.
    #[cfg_attr(feature = "serde", serde(rename = "task_rename"))]
    TaskRename(TaskRename),
    /// A notice of lost events.
    #[cfg_attr(feature = "serde", serde(rename = "lost"))]
    Lost(Lost),
    /// A stack that tracefs or trace-cmd printed as a record of its own, for the CPU's previous
    /// event. The frames are in [`Event::stack`].
    #[cfg_attr(feature = "serde", serde(rename = "stack"))]
    Stack,
    /// Any other event.
    #[cfg_attr(feature = "serde", serde(untagged))]
    Other(OtherEvent),
}

impl Event {
    /// An event for the grammar to fill in.
    #[inline(always)]
    pub(super) fn blank(line: u64) -> Self {
        Self {
            line,
            time: None,
            cpu: None,
            comm: Name::default(),
            tid: None,
            tgid: None,
            flags: None,
            period: None,
            instance: Name::default(),
            kind: EventKind::Stack,
            extra: Name::default(),
            stack: Stack::default(),
            recording: None,
        }
    }

    /// Moves the event out, field by field, which unlike one large move the compiler can see through.
    #[inline(always)]
    pub(super) fn take(&mut self) -> Self {
        use std::mem::{replace, take};
        Self {
            comm: take(&mut self.comm),
            instance: take(&mut self.instance),
            kind: replace(&mut self.kind, EventKind::Stack),
            extra: take(&mut self.extra),
            stack: take(&mut self.stack),
            ..*self
        }
    }

    /// Empties the fields that the grammar sets only if the record has them.
    #[inline(always)]
    pub(super) fn clear(&mut self) {
        (self.instance, self.extra, self.stack) = Default::default();
    }

    /// The event's name, with no subsystem: `sched_switch`, `cpu_idle`. Notices of lost events are
    /// `lost`, and stack records `stack`.
    pub fn name(&self) -> &BStr {
        BStr::new(match &self.kind {
            EventKind::Switch(_) => "sched_switch",
            EventKind::Waking(_) => "sched_waking",
            EventKind::Wakeup(_) => "sched_wakeup",
            EventKind::WakeupNew(_) => "sched_wakeup_new",
            EventKind::MigrateTask(_) => "sched_migrate_task",
            EventKind::ProcessFork(_) => "sched_process_fork",
            EventKind::ProcessExec(_) => "sched_process_exec",
            EventKind::ProcessExit(_) => "sched_process_exit",
            EventKind::StatRuntime(_) => "sched_stat_runtime",
            EventKind::BlockedReason(_) => "sched_blocked_reason",
            EventKind::TaskRename(_) => "task_rename",
            EventKind::Lost(_) => "lost",
            EventKind::Stack => "stack",
            EventKind::Other(other) => return other.name(),
        })
    }

    /// The `key=value` pairs that have no typed field: all those of an [`EventKind::Other`], or the
    /// ones in [`extra`](Self::extra).
    ///
    /// ```
    /// let line = "<idle>-0 [002] 2084.021443: cpu_idle: state=1 cpu_id=2";
    /// let event: tracenom::sched::Event = line.parse()?;
    /// assert_eq!(event.fields().get("cpu_id").unwrap(), "2");
    /// # Ok::<(), tracenom::Error>(())
    /// ```
    pub fn fields(&self) -> Fields<'_> {
        match &self.kind {
            EventKind::Other(other) => Fields::new(other.payload()),
            _ => Fields::new(&self.extra),
        }
    }
}

/// An event that has no type of its own.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct OtherEvent {
    /// `[SUBSYSTEM:]NAME`.
    label: Name<32>,
    payload: Name<64>,
}

impl OtherEvent {
    #[inline(always)]
    pub(super) fn new(label: Name<32>, payload: Name<64>) -> Self {
        Self { label, payload }
    }

    /// The name as printed, with no subsystem: `block_rq_issue`, `cycles:ppp`, `sys_kill`.
    ///
    /// Lines that print no name get the kernel's: `function`, `funcgraph_entry`, `funcgraph_exit`
    /// and `print`.
    pub fn name(&self) -> &BStr {
        split_label(&self.label).1.as_bstr()
    }

    /// The name as printed, with any subsystem.
    #[inline]
    pub(crate) fn label(&self) -> &BStr {
        &self.label
    }

    /// The subsystem, which only perf prints: `block`.
    pub fn subsystem(&self) -> Option<&BStr> {
        split_label(&self.label).0.map(BStr::new)
    }

    /// The text after the name, trimmed.
    pub fn payload(&self) -> &BStr {
        &self.payload
    }
}

/// Splits `block:block_rq_issue`, but not `cycles:ppp`, whose second part is perf's modifiers.
pub(super) fn split_label(label: &[u8]) -> (Option<&[u8]>, &[u8]) {
    const MODIFIERS: &[u8] = b"ukhIGHpPSDWebR";
    match label.split_once_str(":") {
        Some((subsystem, name)) if !name.iter().all(|letter| MODIFIERS.contains(letter)) => {
            (Some(subsystem), name)
        }
        _ => (None, label),
    }
}

impl fmt::Debug for OtherEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut event = f.debug_struct("OtherEvent");
        event.field("subsystem", &self.subsystem()).field("name", &self.name());
        event.field("payload", &self.payload).finish()
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for OtherEvent {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut event = serializer.serialize_struct("OtherEvent", 3)?;
        event.serialize_field("event", &self.name().to_str_lossy())?;
        event.serialize_field("subsystem", &self.subsystem().map(|name| name.to_str_lossy()))?;
        event.serialize_field("payload", &self.payload)?;
        event.end()
    }
}

/// A switch with its time and CPU: the item of [`SchedReader::switches`](super::SchedReader::switches).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct SwitchEvent {
    /// The record's first line, from 1.
    pub line: u64,
    /// When it happened.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub time: Option<Timestamp>,
    /// The CPU that it happened on.
    pub cpu: Option<u32>,
    /// Who left the CPU and who took it.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub switch: SchedSwitch,
}

const _: () = assert!(size_of::<Event>() <= 312 && size_of::<SwitchEvent>() <= 128);
