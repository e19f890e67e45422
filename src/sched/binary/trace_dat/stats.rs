//! The kernel's counts for each CPU of each buffer, from the time when recording stopped.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use nom::bytes::complete::take_until;

use crate::name::Name;
use crate::parse::text::{field, unsigned};
use crate::parse::{Parsed, Rule};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Counts {
    /// The events that the buffer held or had handed to the recorder.
    pub(super) kept: u64,
    /// The events that were overwritten. The next page that is read tells of them too.
    pub(super) overwritten: u64,
    /// The events that found no room. No page tells of them.
    pub(super) refused: u64,
}

/// The counts of one buffer.
#[derive(Default)]
pub(super) struct BufferStats {
    pub(super) name: Name,
    pub(super) cpus: BTreeMap<u32, Counts>,
}

/// The counts of all buffers in the order of the file, in which the top one is the first.
pub(super) struct Stats(pub(super) Vec<BufferStats>);

impl Default for Stats {
    fn default() -> Self {
        Self(vec![BufferStats::default()])
    }
}

impl Stats {
    /// Takes in the text of one option. A line `Buffer: NAME` comes before the CPUs of an instance.
    pub(super) fn add(&mut self, text: &[u8]) {
        let mut cpu = None;
        for line in text.lines() {
            if let Some(name) = line.strip_prefix(b"Buffer: ") {
                self.0.push(BufferStats { name: name.into(), ..BufferStats::default() });
            }
            let (Ok((_, (key, number))), Some(buffer)) = (count(line), self.0.last_mut()) else {
                continue;
            };
            if key == b"CPU" {
                cpu = u16::try_from(number).ok();
            }
            let Some(counts) = cpu.map(|cpu| buffer.cpus.entry(cpu.into()).or_default()) else {
                continue;
            };
            let total = match key {
                b"entries" | b"read events" => &mut counts.kept,
                b"overrun" => &mut counts.overwritten,
                b"commit overrun" | b"dropped events" => &mut counts.refused,
                _ => continue,
            };
            *total = total.saturating_add(number);
        }
    }
}

/// `commit overrun: 0`
fn count(line: &[u8]) -> Parsed<'_, (&[u8], u64)> {
    (take_until(": "), field(": ", unsigned())).run(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_belong_to_the_buffer_that_was_named_last() {
        let mut stats = Stats::default();
        stats.add(b"CPU: 0\nentries: 9\noverrun: 2\nnow ts:    72.444555\nread events: 1\n");
        stats.add(b"\nBuffer: sw\n\n");
        stats.add(b"CPU: 3\ncommit overrun: 1\ndropped events: 4\n");
        assert_eq!(stats.0[0].cpus[&0], Counts { kept: 10, overwritten: 2, refused: 0 });
        assert_eq!((stats.0[1].cpus[&3].refused, &stats.0[1].name), (5, &"sw".into()));
    }
}
