//! `summary FILE`: the format, time span, counts by kind, losses and errors of any supported file.

mod common;

use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitCode;

use tracenom::sched::{EventKind, Timestamp};
use tracenom::{AnyReader, Escaped};

/// A damaged file can have any number of different names.
const MAX_KINDS: usize = 10_000;

#[derive(Default)]
struct Tally {
    counts: foldhash::HashMap<Vec<u8>, u64>,
    span: Option<(f64, f64)>,
    only_counts: bool,
    /// The notices of lost events, and the events that they count.
    losses: (u64, u64),
}

impl Tally {
    fn add(&mut self, kind: &[u8], span: Option<(f64, f64)>) {
        let is_full = self.counts.len() >= MAX_KINDS;
        match self.counts.get_mut(kind) {
            Some(count) => *count += 1,
            None => {
                *self.counts.entry(if is_full { b"(others)" } else { kind }.into()).or_default() +=
                    1
            }
        }
        if let Some((start, end)) = span {
            let (first, last) = self.span.get_or_insert((start, end));
            (*first, *last) = (first.min(start), last.max(end));
        }
    }

    fn add_event(&mut self, event: &tracenom::sched::Event) {
        if let EventKind::Lost(lost) = &event.kind {
            self.losses =
                (self.losses.0 + 1, self.losses.1.saturating_add(lost.count.unwrap_or(0)));
            return;
        }
        self.only_counts |= matches!(event.time, Some(Timestamp::Ticks(_)));
        let time = match event.time {
            // perf gives the records that it makes up for running threads the time 0.
            Some(Timestamp::Nanos(0)) if event.name().starts_with(b"PERF_RECORD_") => None,
            Some(Timestamp::Nanos(nanos)) => Some(nanos as f64 / 1e9),
            Some(Timestamp::Ticks(ticks)) => Some(ticks as f64),
            None => None,
        };
        self.add(event.name(), time.zip(time));
    }
}

fn main() -> ExitCode {
    common::run(|console| {
        let [path] = common::arguments("summary FILE")?;
        let (reader, mut tally) = (common::open(&path)?, Tally::default());
        let format = reader.format();
        match reader {
            AnyReader::Sched(mut reader) => {
                reader
                    .events()
                    .filter_map(|it| console.check(it))
                    .for_each(|it| tally.add_event(&it));
            }
            AnyReader::Clog(mut reader) => {
                for it in reader.records().filter_map(|it| console.check(it)) {
                    tally.add(it.kind.record_type().name().as_bytes(), Some((it.time, it.time)));
                }
            }
            AnyReader::Profile(mut reader) => {
                reader
                    .entries()
                    .filter_map(|it| console.check(it))
                    .for_each(|it| tally.add(&it.classtype, None));
            }
            AnyReader::Slog(mut reader) => {
                let labels: BTreeMap<_, _> =
                    reader.profile().iter().map(|it| (it.intvltype, it.label.clone())).collect();
                for it in reader.records().filter_map(|it| console.check(it)) {
                    let label = labels.get(&it.intvltype).map_or(&b"(no label)"[..], |label| label);
                    tally.add(label, Some((it.start, it.end())));
                }
            }
            AnyReader::Slog2(mut reader) => {
                let names: BTreeMap<_, _> =
                    reader.categories().iter().map(|it| (it.index, it.name.clone())).collect();
                for it in reader.drawables().filter_map(|it| console.check(it)) {
                    let name = names.get(&it.category).map_or(&b"(no category)"[..], |name| name);
                    tally.add(name, Some((it.start(), it.end())));
                }
            }
            _ => return Err(format!("no summary for {format}").into()),
        }
        if tally.counts.is_empty() && console.errors > 0 {
            return Ok(());
        }

        let out = &mut console.out;
        writeln!(out, "format  {format}")?;
        match tally.span {
            Some((first, last)) if tally.only_counts => {
                writeln!(out, "span    {first} to {last} ticks")?
            }
            Some((first, last)) => {
                writeln!(out, "span    {first:.6} to {last:.6} s ({:.6} s)", last - first)?
            }
            None => {}
        }
        writeln!(out, "items   {}", tally.counts.values().sum::<u64>())?;
        writeln!(out, "lost    {} events in {} notices", tally.losses.1, tally.losses.0)?;
        writeln!(out, "errors  {}\n", console.errors)?;
        let mut counts: Vec<_> =
            tally.counts.iter().map(|(kind, &count)| (std::cmp::Reverse(count), kind)).collect();
        counts.sort();
        for (count, kind) in counts {
            writeln!(out, "{:>10}  {}", count.0, Escaped(kind))?;
        }
        Ok(())
    })
}
