//! An event as a line of a trace.
//!
//! No one tool prints every set of columns, so the layout depends on which of them the event has.

use std::fmt::{self, Write};

use super::item::{Event, SwitchEvent};
use super::kind::{EventKind, typed_events};
use super::payload::Lost;
use super::time::Timestamp;
use crate::name::{Inert, Name};

/// The bytes that ftrace and perf pad a task's name to.
const COMM_WIDTH: usize = 16;

/// The most bytes of a task's name that function_graph prints.
const GRAPH_COMM_BYTES: usize = 7;

macro_rules! print_kinds {
    ($($(#[$doc:meta])* $variant:ident($payload:ident) $subsystem:literal $name:literal
        $parser:ident $frequency:ident $names:tt;)*) => {
        /// The subsystem of a typed event, which perf prints ahead of its name.
        fn subsystem(kind: &EventKind) -> Option<&'static str> {
            match kind {
                $(EventKind::$variant(_) => Some($subsystem),)*
                EventKind::SwitchIn(_) => Some("sched"),
                _ => None,
            }
        }

        impl fmt::Display for EventKind {
            /// Writes the name and the payload as the kernel does, unescaped.
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant(payload) => write!(f, "{}: {payload}", $name),)*
                    Self::SwitchIn(payload) => write!(f, "sched_switch: {payload}"),
                    Self::Lost(lost) => lost.fmt(f),
                    Self::Stack => f.write_str("<stack trace>"),
                    Self::Other(other) => other.fmt(f),
                }
            }
        }
    };
}
typed_events!(print_kinds);

impl fmt::Display for Event {
    /// Writes a line that parses back. See [As text](Event#as-text).
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() { line(f, self) } else { line(&mut Inert(f), self) }
    }
}

impl fmt::Display for SwitchEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Event::from(self.clone()).fmt(f)
    }
}

fn line(out: &mut dyn Write, event: &Event) -> fmt::Result {
    match *event {
        Event { kind: EventKind::Lost(ref lost), time, .. } if time.and(lost.count).is_none() => {
            notice(out, event, lost)
        }
        Event { tid: Some(tid), cpu: Some(cpu), time: Some(time), period: None, .. } => {
            ftrace(out, event, tid, cpu, time)
        }
        // ftrace prints an instance, but always a thread too. A switch names the one that ran.
        Event { kind: EventKind::Switch(ref it), cpu: Some(cpu), time: Some(time), .. }
            if !event.instance.is_empty() =>
        {
            ftrace(
                out,
                &Event { comm: it.prev_comm.clone(), ..event.clone() },
                it.prev_pid,
                cpu,
                time,
            )
        }
        Event { cpu: Some(cpu), .. } if suits_only_graph(event) => graph(out, event, cpu),
        _ => perf(out, event),
    }
}

/// Whether the event has only function_graph's columns, and perf could not have printed it.
fn suits_only_graph(event: &Event) -> bool {
    let has_subsystem = match &event.kind {
        EventKind::Other(other) => other.subsystem().is_some(),
        kind => subsystem(kind).is_some(),
    };
    let suits_perf = match event.time {
        Some(Timestamp::Nanos(_)) => event.flags.is_none(),
        Some(Timestamp::Ticks(_)) => false,
        None => event.flags.is_none() && has_subsystem,
    };
    let most = if event.tid.is_some() { GRAPH_COMM_BYTES } else { 0 };
    !suits_perf && event.comm.len() <= most && event.tgid.is_none() && event.period.is_none()
}

/// `CPU:1 [LOST 310 EVENTS]`
fn notice(out: &mut dyn Write, event: &Event, lost: &Lost) -> fmt::Result {
    instance(out, event)?;
    match (event.cpu, lost.count) {
        (Some(cpu), _) => write!(out, "CPU:{cpu} {lost}"),
        (None, Some(count)) => write!(out, "# entries-in-buffer/entries-written: 0/{count}"),
        (None, None) => write!(out, "{lost}"),
    }
}

/// `     Web Content-236     (    235) [002] d..2. 16.094314000: sched_waking: ...`
fn ftrace(out: &mut dyn Write, event: &Event, tid: i32, cpu: u32, time: Timestamp) -> fmt::Result {
    instance(out, event)?;
    padded(out, &event.comm)?;
    write!(out, "-{tid:<7} ")?;
    event.tgid.map_or(Ok(()), |tgid| write!(out, "({tgid:7}) "))?;
    write!(out, "[{cpu:03}] ")?;
    event.flags.map_or(Ok(()), |flags| write!(out, "{flags} "))?;
    write!(out, "{time}: ")?;
    body(out, event)
}

/// `     Web Content 319/320 [002] 23.929687000: 1 sched:sched_waking: ...`
fn perf(out: &mut dyn Write, event: &Event) -> fmt::Result {
    if event.tid.or(event.tgid).is_some() || !event.comm.is_empty() {
        padded(out, &event.comm)?;
        // perf prints -1 for a thread that it does not know.
        let tid = event.tid.unwrap_or(-1);
        match event.tgid {
            Some(tgid) => write!(out, " {tgid:7}/{tid:<7} ")?,
            None => write!(out, " {tid:7} ")?,
        }
    }
    event.cpu.map_or(Ok(()), |cpu| write!(out, "[{cpu:03}] "))?;
    event.time.map_or(Ok(()), |time| write!(out, "{time}: "))?;
    event.period.map_or(Ok(()), |period| write!(out, "{period:10} "))?;
    subsystem(&event.kind).map_or(Ok(()), |subsystem| write!(out, "{subsystem}:"))?;
    body(out, event)
}

/// `44.223155000 |  3) Web Con-440    | d..2. | | /* sched_waking: ... */`
fn graph(out: &mut dyn Write, event: &Event, cpu: u32) -> fmt::Result {
    event.time.map_or(Ok(()), |time| write!(out, "{time} | "))?;
    write!(out, "{cpu:2}) ")?;
    match event.tid {
        Some(tid) => write!(out, "{}-{tid:<6} | ", event.comm)?,
        // The blanks keep the text that follows out of the task's column.
        None => write!(out, "{:COMM_WIDTH$}", "")?,
    }
    event.flags.map_or(Ok(()), |flags| write!(out, "{flags} | "))?;
    match &event.kind {
        // The payload of a call is the rest of its line, from the duration on.
        EventKind::Other(call) if call.label().starts_with(b"funcgraph_") => {
            write!(out, "{}", call.payload())
        }
        _ => {
            out.write_str("| /* ")?;
            body(out, event)?;
            out.write_str(" */")
        }
    }
}

fn instance(out: &mut dyn Write, event: &Event) -> fmt::Result {
    if event.instance.is_empty() { Ok(()) } else { write!(out, "{}: ", event.instance) }
}

/// The tools pad by bytes, where `format!` would count characters.
fn padded(out: &mut dyn Write, comm: &Name) -> fmt::Result {
    write!(out, "{:1$}{comm}", "", COMM_WIDTH.saturating_sub(comm.len()))
}

/// Everything after the header.
fn body(out: &mut dyn Write, event: &Event) -> fmt::Result {
    match &event.kind {
        EventKind::Lost(Lost { count: Some(count) }) => {
            write!(out, "PERF_RECORD_LOST lost {count}")
        }
        kind if event.extra.is_empty() => write!(out, "{kind}"),
        kind => write!(out, "{kind} {}", event.extra),
    }
}
