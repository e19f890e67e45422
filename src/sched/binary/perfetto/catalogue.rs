//! The layout of each kind of event in a trace: from Perfetto's table, or from the trace itself.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::layout::{Column, Kind, Layout};
use super::limits::MAX_INDEX_BYTES;
use crate::parse::protobuf::Value::{Bytes, Number};
use crate::parse::protobuf::{Malformed, leading};
use crate::sched::event::Shared;

/// The events that have a number. Its own first lines tell how to read it.
const TABLE: &str = include_str!("events.txt");

/// The number of `GenericFtraceEvent`, which carries the event's name.
const GENERIC: u32 = 327;

/// The layouts of Perfetto's own events, by number, once an event of any file has needed them.
static LISTED: [OnceLock<Box<Layout>>; 1024] = [const { OnceLock::new() }; _];

/// The most layouts that are kept for the events that nothing lists. Others are made for each event.
const MAX_KEPT: usize = 4096;
const MAX_KEPT_NAME_BYTES: usize = 256;

/// About how much more memory a layout takes than its descriptor.
const EXPANSION: usize = 16;

#[derive(Default)]
pub(super) struct Catalogue {
    described: HashMap<Key, Described>,
    named: HashMap<Box<[u8]>, Arc<Layout>>,
    /// The memory that the trace's own descriptions take.
    pub(super) bytes: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    sequence: u32,
    number: u32,
}

struct Described {
    descriptor: Box<[u8]>,
    layout: Arc<Layout>,
}

impl Catalogue {
    /// Learns from a `GenericEventDescriptor`. A sequence must keep to one meaning for each number.
    pub(super) fn describe(&mut self, sequence: u32, message: &[u8]) -> Result<(), Malformed> {
        let [Some(Number(number)), Some(Bytes(descriptor))] = leading(message)? else {
            return Err(Malformed);
        };
        let key = Key { sequence, number: number as u32 };
        if let Some(known) = self.described.get(&key) {
            return if *known.descriptor == *descriptor { Ok(()) } else { Err(Malformed) };
        }
        self.bytes += 2 * size_of::<Layout>() + EXPANSION * message.len();
        // Past the limit the file is refused, once this packet has been taken in.
        if self.bytes <= MAX_INDEX_BYTES {
            let layout = Arc::new(Layout::described(descriptor)?);
            self.described.insert(key, Described { descriptor: descriptor.into(), layout });
        }
        Ok(())
    }

    /// The layout of the event that field `number` holds in `body`.
    #[inline]
    pub(super) fn layout(
        &mut self,
        sequence: u32,
        number: u32,
        body: &[u8],
    ) -> Result<Shared<Layout>, Malformed> {
        match LISTED.get(number as usize) {
            Some(layout) if number != 0 && number != GENERIC => {
                let make = || listed(number).unwrap_or_else(|| unknown(number)).into();
                Ok(Shared::Forever(layout.get_or_init(make)))
            }
            _ => self.find(sequence, number, body).map(Shared::Counted),
        }
    }

    fn find(&mut self, sequence: u32, number: u32, body: &[u8]) -> Result<Arc<Layout>, Malformed> {
        match number {
            0 => Err(Malformed),
            GENERIC => match leading(body)? {
                [Some(Bytes(name))] => Ok(self.named(name)),
                _ => Err(Malformed),
            },
            _ => Ok(match self.described.get(&Key { sequence, number }) {
                Some(described) => described.layout.clone(),
                None => Arc::new(unknown(number)),
            }),
        }
    }

    fn named(&mut self, name: &[u8]) -> Arc<Layout> {
        if let Some(layout) = self.named.get(name) {
            return layout.clone();
        }
        let layout = Arc::new(Layout::named(name));
        if self.named.len() < MAX_KEPT && name.len() <= MAX_KEPT_NAME_BYTES {
            self.named.insert(name.into(), layout.clone());
        }
        layout
    }
}

/// An event from a later Perfetto, or one whose descriptor was lost.
fn unknown(number: u32) -> Layout {
    Layout::numbered(format!("event_{number}").as_bytes(), vec![])
}

/// `59 workqueue_queue_work work function@ 4=req_cpu- cpu- workqueue`
fn listed(number: u32) -> Option<Layout> {
    let start = format!("{number} ");
    let mut words = TABLE.lines().find_map(|line| line.strip_prefix(&start))?.split(' ');
    let (name, mut columns) = (words.next()?, Vec::<Column>::new());
    for word in words {
        let (number, word) = match word.split_once('=') {
            Some((number, word)) => (number.parse().ok()?, word),
            None => (columns.last().map_or(1, |last| last.number + 1), word),
        };
        let name = word.trim_end_matches(['-', '~', '@', '%', '*']);
        let kind = match &word[name.len()..] {
            "-" => Kind::Signed32,
            "~" => Kind::Signed64,
            "@" => Kind::Symbol,
            "%" => Kind::Blob,
            "*" => Kind::List,
            _ => Kind::Plain,
        };
        columns.push(Column::new(number, name.as_bytes(), kind));
    }
    Some(Layout::numbered(name.as_bytes(), columns))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_table_gives_a_layout() {
        let lines = TABLE.lines().filter(|line| !line.starts_with('#')).count();
        assert_eq!((0..1000).filter_map(listed).count(), lines);
        let work = listed(59).unwrap();
        assert!(work.has_symbols && work.column(3).is_none());
        assert_eq!(work.column(5).unwrap().name, "cpu");
    }
}
