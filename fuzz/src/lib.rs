//! What the fuzz targets check, beyond the absence of panics, hangs and large allocations.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;
use std::ops::Range;

use serde::Serialize;
use tracenom::analysis::sched::{Window, intervals, loads, slices};
use tracenom::sched::{Event, SwitchEvent};
use tracenom::{Result, SchedReader};

/// Shows a value, whose text must hold no control character.
pub fn show(value: impl Display) {
    let text = value.to_string();
    assert!(!text.contains(char::is_control), "{text:?}");
}

/// Runs a stream to its end, with every item serialized and given to `inspect`, and every error shown.
pub fn drain<T: Serialize>(items: impl Iterator<Item = Result<T>>, mut inspect: impl FnMut(&T)) {
    for item in items {
        match item {
            Ok(item) => {
                serde_json::to_writer(io::sink(), &item).expect("an item serializes");
                inspect(&item);
            }
            Err(error) => show(error),
        }
    }
}

/// The reader, or `None` with the error shown.
pub fn opened<T>(result: Result<T>) -> Option<T> {
    result.map_err(show).ok()
}

/// A source that gives a few bytes at a time.
pub struct Trickle<'a>(pub &'a [u8]);

impl io::Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = buffer.len().min(1 + self.0.len() % 97);
        self.0.read(&mut buffer[..size])
    }
}

/// Reads a binary scheduler trace in every way. The targets differ only in their seeds.
pub fn recording(bytes: &[u8]) {
    let reader = || SchedReader::new_seekable(io::Cursor::new(bytes));
    let mut switches = vec![];
    for event in reader().events() {
        match event {
            Ok(event) => {
                let _ = (event.fields().count(), event.stack.frames().count(), event.detail());
                switches.extend(SwitchEvent::try_from(event));
            }
            Err(error) => show(error),
        }
    }
    assert_eq!(reader().switches().flatten().collect::<Vec<_>>(), switches);
}

/// Checks what must hold of the analyses of any events.
pub fn analyse(events: &[Event]) {
    let stream = || events.iter().cloned().map(Ok);
    let mut by_thread = BTreeMap::<u64, Vec<Range<u64>>>::new();
    drain(intervals(stream()), |interval| {
        assert!(interval.start <= interval.end);
        assert_eq!(interval.is_complete, interval.doubt.is_none());
        // An interval whose end is missing lasts until that shows, so the next may begin within it.
        if interval.is_proven() {
            by_thread.entry(interval.thread.id).or_default().push(interval.start..interval.end);
        }
    });
    for mut spans in by_thread.into_values() {
        spans.sort_by_key(|span| (span.start, span.end));
        assert!(spans.windows(2).all(|pair| pair[0].end <= pair[1].start), "{spans:?}");
    }
    drain(slices(stream()), |slice| {
        assert_eq!(slice.times.iter().map(|(_, time)| time).sum::<u64>(), slice.duration())
    });
    drain(loads(stream(), Window::ALL), |load| {
        for cpu in &load.cpus {
            assert_eq!(cpu.busy_time + cpu.idle_time + cpu.unknown_time, load.end - load.start);
        }
    });
}
