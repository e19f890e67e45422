//! An event with its header, and a switch with its time and CPU.

use bstr::BStr;

use super::fields::Fields;
use super::flags::Flags;
use super::kind::EventKind;
use super::payload::SchedSwitch;
use super::recording::Recording;
use super::stack::Stack;
use super::time::Timestamp;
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

impl Event {
    /// An event for the grammar to fill in.
    #[inline(always)]
    pub(crate) fn blank(line: u64) -> Self {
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
    pub(crate) fn take(&mut self) -> Self {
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
    pub(crate) fn clear(&mut self) {
        (self.instance, self.extra, self.stack) = Default::default();
    }

    /// The event's name, with no subsystem: `sched_switch`, `cpu_idle`. Notices of lost events are
    /// `lost`, and stack records `stack`.
    pub fn name(&self) -> &BStr {
        self.kind.name()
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

/// A switch with its time and CPU: the item of [`SchedReader::switches`](crate::SchedReader::switches).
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
    /// The trace-cmd instance that recorded it. Empty for the top buffer.
    pub instance: Name,
    /// Who left the CPU and who took it.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub switch: SchedSwitch,
}

const _: () = assert!(size_of::<Event>() <= 312 && size_of::<SwitchEvent>() <= 152);
