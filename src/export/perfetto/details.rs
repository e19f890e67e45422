//! Markers, interrupts, idle states and frequencies as Perfetto's ftrace events.

use std::io::Write;

use bstr::ByteSlice;

use super::bundles::MAX_CPUS;
use super::fields::ftrace;
use super::wire::Wire;
use crate::sched::{Detail, Event, EventKind, Marker, MarkerKind};

/// Perfetto knows this text, and shows nothing for it.
const CLOCK_SYNC: &[u8] = b"trace_event_clock_sync:";

/// How much of a detail Perfetto can show.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    Whole,
    /// It is a counter, whose value had to become a 64-bit integer.
    Rounded,
}

/// Appends the field of an `FtraceEvent` that holds the detail of `event`, if Perfetto can take it.
pub(super) fn encode(detail: Detail<'_>, event: &Event, out: &mut Vec<u8>) -> Option<Fit> {
    let mut of_cpu = |field, cpu: u32, state: u32| {
        ((cpu as usize) < MAX_CPUS).then(|| {
            out.nested(field, |it| {
                it.unsigned(1, state);
                it.unsigned(2, cpu);
            });
        })
    };
    match detail {
        Detail::CpuIdle { cpu, state } => of_cpu(ftrace::CPU_IDLE, cpu, state.unwrap_or(u32::MAX))?,
        Detail::CpuFrequency { cpu, kilohertz } => of_cpu(ftrace::CPU_FREQUENCY, cpu, kilohertz)?,
        Detail::IrqEntry { irq, name } => out.nested(ftrace::IRQ_HANDLER_ENTRY, |it| {
            it.signed(1, irq);
            it.bytes(2, name);
        }),
        Detail::IrqExit { irq, is_handled } => out.nested(ftrace::IRQ_HANDLER_EXIT, |it| {
            it.signed(1, irq);
            it.unsigned(2, is_handled);
        }),
        Detail::SoftIrqRaise { vector } => soft_irq(ftrace::SOFTIRQ_RAISE, vector, out),
        Detail::SoftIrqEntry { vector } => soft_irq(ftrace::SOFTIRQ_ENTRY, vector, out),
        Detail::SoftIrqExit { vector } => soft_irq(ftrace::SOFTIRQ_EXIT, vector, out),
        Detail::Marker(marker) => {
            out.nested(ftrace::PRINT, |it| it.nested(2, |text| atrace(marker, event, text)));
            if let MarkerKind::Counter { value, .. } = marker.kind
                && whole(value) as f64 != value
            {
                return Some(Fit::Rounded);
            }
        }
    }
    Some(Fit::Whole)
}

fn soft_irq(field: u32, vector: u32, out: &mut Vec<u8>) {
    out.nested(field, |it| it.unsigned(1, vector));
}

/// The nearest 64-bit integer. The cast saturates.
fn whole(value: f64) -> i64 {
    value.round() as i64
}

/// Whether the end of an asynchronous slice was written with `H`. Perfetto pairs that only with `G`,
/// and `F` only with `S`.
fn ends_on_a_track(event: &Event) -> bool {
    let EventKind::Other(other) = &event.kind else { return false };
    other.payload().split_once_str("|").is_some_and(|(start, _)| start.ends_with(b"H"))
}

/// Writes a marker in the form of Android's atrace, which is the only one that Perfetto reads.
fn atrace(marker: Marker<'_>, event: &Event, out: &mut Vec<u8>) {
    // Perfetto moves the writer of a slice to the process that it names, which for a driver or a
    // container is not the writer's own. It takes 0 to mean no process.
    let known = |pid: Option<i32>| pid.filter(|pid| *pid > 0);
    let own = known(event.tgid).or(known(marker.pid)).filter(|_| event.tid != Some(0));
    let named = known(marker.pid).or(own);
    let mut line = |letter: char, pid: Option<i32>, names: &[&[u8]], number: Option<i64>| {
        let _ = write!(out, "{letter}|{}", pid.unwrap_or(0));
        for name in names {
            out.push(b'|');
            match name {
                // A slice's name is the rest of the line. Any other ends at a bar, and must be there.
                _ if letter == 'B' => out.extend_from_slice(name),
                [] => out.extend_from_slice(b"[empty]"),
                _ => name.replace_into("|", "\u{a6}", out),
            }
        }
        if let Some(number) = number {
            let _ = write!(out, "|{number}");
        }
    };
    match marker.kind {
        MarkerKind::Begin { name } => line('B', own, &[name], None),
        MarkerKind::End => line('E', own, &[], None),
        MarkerKind::AsyncBegin { name, track: None, cookie } => {
            line('S', named, &[name], Some(cookie));
        }
        MarkerKind::AsyncBegin { name, track: Some(track), cookie } => {
            line('G', named, &[track, name], Some(cookie));
        }
        MarkerKind::AsyncEnd { track, cookie } => {
            line(if ends_on_a_track(event) { 'H' } else { 'F' }, named, &[track], Some(cookie))
        }
        MarkerKind::Instant { name, track: Some(track) } => line('N', named, &[track, name], None),
        MarkerKind::Counter { name, value } => line('C', named, &[name], Some(whole(value))),
        MarkerKind::Text(text) if text.starts_with(CLOCK_SYNC) => out.extend_from_slice(text),
        // Perfetto counts plain text as an error, and would not draw it.
        MarkerKind::Instant { name, track: None } | MarkerKind::Text(name) => {
            line('I', own, &[name], None);
        }
    }
    out.push(b'\n');
}
