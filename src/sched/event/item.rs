//! An event with its header, and a switch with its time and CPU.

use bstr::BStr;

use super::detail::Detail;
use super::fields::Fields;
use super::flags::Flags;
use super::kind::EventKind;
use super::payload::SchedSwitch;
use super::recording::Recording;
use super::stack::Stack;
use super::time::Timestamp;
use crate::name::Name;

/// One record of a trace. Whatever its header does not say is `None` or empty.
///
/// The header's task is the one that the tool believed was on the CPU. Its name may be a stale one
/// or a placeholder such as `<...>`, so take names from [`kind`](Self::kind) where it has them.
///
/// # As text
///
/// An event displays as a trace line, with no line end, that parses back to an equal event. Three
/// fields are not part of the line: `line`, `stack` and `recording`.
///
/// ```
/// use tracenom::sched::Event;
///
/// let event: Event = "cat-884 [002] 333.875303: sched_wakeup: sh:7 [120] CPU:001".parse()?;
/// let line = event.to_string();
/// assert!(line.ends_with("333.875303000: sched_wakeup: comm=sh pid=7 prio=120 target_cpu=001"));
/// assert_eq!(line.parse::<Event>()?, event);
/// # Ok::<(), tracenom::Error>(())
/// ```
///
/// The line cannot act on a terminal: of the control characters in a name, only tabs and line feeds
/// are written as they are. A name that has any other parses back only from `{:#}`, which escapes
/// nothing. One that is not UTF-8 is written lossily.
///
/// A notice of lost events that has no CPU displays as the line of a tracefs header that counts
/// them. An event that you build parses back only if some tool prints its set of columns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Event {
    /// The record's first line, from 1. In a binary trace it is the item's place in the stream.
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
    /// The trace-cmd instance or Perfetto source that recorded it, or perf's guest machine. Empty for the top buffer.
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

impl Default for Event {
    /// An empty [`EventKind::Stack`] with no header, to fill in or to pass to
    /// [`read_event`](crate::SchedReader::read_event).
    #[inline]
    fn default() -> Self {
        Self::blank(0)
    }
}

impl Event {
    /// An event at `time` on `cpu`, whose other fields are empty.
    ///
    /// ```
    /// use tracenom::sched::{Event, EventKind, Timestamp, Wakeup};
    ///
    /// let woken = Wakeup::new("sh", 7, 120, 1);
    /// let mut event = Event::new(Timestamp::Nanos(5_000), 2, EventKind::Waking(woken));
    /// (event.comm, event.tid) = ("cat".into(), Some(884));
    /// assert_eq!(event.name(), "sched_waking");
    /// ```
    pub fn new(time: Timestamp, cpu: u32, kind: EventKind) -> Self {
        Self { time: Some(time), cpu: Some(cpu), kind, ..Self::default() }
    }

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

    /// Moves the event out. The compiler can leave out the copy of a field that the caller never
    /// reads, but only if each is moved on its own.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> Self {
        use std::mem::{replace, take};
        Self {
            comm: take(&mut self.comm),
            instance: take(&mut self.instance),
            kind: replace(&mut self.kind, EventKind::Stack),
            extra: take(&mut self.extra),
            stack: take(&mut self.stack),
            recording: self.recording.take(),
            ..*self
        }
    }

    /// Gives the event a `recording` that is waiting for an item, if there is one.
    #[inline(always)]
    pub(crate) fn announce(&mut self, recording: &mut Option<Recording>) {
        if recording.is_some() {
            self.recording = recording.take();
        }
    }

    /// Empties the fields that the grammar sets only if the record has them.
    #[inline(always)]
    pub(crate) fn clear(&mut self) {
        (self.instance, self.extra, self.stack, self.recording) = Default::default();
    }

    /// The event's name, with no subsystem: `sched_switch`, `cpu_idle`. Notices of lost events are
    /// `lost`, and stack records `stack`.
    pub fn name(&self) -> &BStr {
        self.kind.name()
    }

    /// What an untyped event says, if it is a marker, a change of a CPU's idle state or frequency, or
    /// an interrupt. It is parsed at each call, and costs nothing otherwise.
    ///
    /// ```
    /// use tracenom::sched::{Detail, Event, MarkerKind};
    ///
    /// let event: Event = "app-7 [002] 5.000100: tracing_mark_write: B|7|inflate".parse()?;
    /// let Some(Detail::Marker(marker)) = event.detail() else { panic!("no marker") };
    /// assert_eq!(marker.kind, MarkerKind::Begin { name: "inflate".into() });
    /// # Ok::<(), tracenom::Error>(())
    /// ```
    #[inline]
    pub fn detail(&self) -> Option<Detail<'_>> {
        match &self.kind {
            EventKind::Other(other) => Detail::of(other),
            _ => None,
        }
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
            EventKind::Other(other) => other.fields(),
            _ => Fields::new(&self.extra),
        }
    }
}

/// A switch with its time and CPU: the item of [`SchedReader::switches`](crate::SchedReader::switches).
///
/// It converts to and from an [`Event`], and displays as that event does.
///
/// ```
/// use tracenom::sched::{Event, SwitchEvent, Timestamp};
///
/// let switch = SwitchEvent::new(Timestamp::Nanos(5_000), 2, "a:1 [120] S ==> b:2 [120]".parse()?);
/// let event = Event::from(switch.clone());
/// assert_eq!(event.name(), "sched_switch");
/// assert_eq!(SwitchEvent::try_from(event), Ok(switch));
/// # Ok::<(), tracenom::Error>(())
/// ```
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
    /// The trace-cmd instance or Perfetto source that recorded it, or perf's guest machine. Empty for the top buffer.
    pub instance: Name,
    /// Who left the CPU and who took it.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub switch: SchedSwitch,
}

impl SwitchEvent {
    /// A switch at `time` on `cpu`, in the top buffer. Its line is 0.
    pub fn new(time: Timestamp, cpu: u32, switch: SchedSwitch) -> Self {
        Self { line: 0, time: Some(time), cpu: Some(cpu), instance: Name::default(), switch }
    }
}

impl From<SwitchEvent> for Event {
    /// The fields that a `SwitchEvent` lacks, such as the header's task, are `None` or empty.
    #[inline]
    fn from(SwitchEvent { line, time, cpu, instance, switch }: SwitchEvent) -> Self {
        Self { time, cpu, instance, kind: EventKind::Switch(switch), ..Self::blank(line) }
    }
}

impl TryFrom<Event> for SwitchEvent {
    /// An event that is no switch is given back.
    type Error = Event;

    #[inline]
    fn try_from(event: Event) -> Result<Self, Event> {
        match event {
            Event { line, time, cpu, instance, kind: EventKind::Switch(switch), .. } => {
                Ok(Self { line, time, cpu, instance, switch })
            }
            other => Err(other),
        }
    }
}

/// Which events a stream is after. The others are still checked, so that the errors are the same.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    All,
    /// The switches, with only what a [`SwitchEvent`] holds.
    Switches,
}

impl Wanted {
    #[inline]
    pub(crate) fn includes(self, kind: &EventKind) -> bool {
        self == Self::All || matches!(kind, EventKind::Switch(_))
    }
}

const _: () = assert!(size_of::<Event>() <= 312 && size_of::<SwitchEvent>() <= 152);
