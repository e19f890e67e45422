//! The loop that takes records in order of time until one is an item.

use byteorder::{BigEndian, ByteOrder, LittleEndian};

use super::description::Description;
use super::events::Events;
use super::order::Sorter;
use super::records::kind;
use crate::error::Result;
use crate::sched::binary::decode::{Bytes, Decode, Setup};
use crate::sched::binary::order::Order;
use crate::sched::event::{Event, EventKind, Recording, Wanted};

pub(super) struct Decoder {
    description: Description,
    sorter: Sorter,
    events: Events,
    /// How many items there have been, wanted or not.
    items: u64,
    has_given_any: bool,
}

impl Decode for Decoder {
    fn read(&mut self, input: &mut Bytes<'_>, wanted: Wanted, event: &mut Event) -> Result<bool> {
        match self.description.order {
            Order::Little => self.read_in::<LittleEndian>(input, wanted, event),
            Order::Big => self.read_in::<BigEndian>(input, wanted, event),
        }
    }
}

impl Decoder {
    pub(super) fn new(description: Description, sorter: Sorter, setup: &Setup) -> Self {
        Self { description, sorter, events: Events::new(setup), items: 0, has_given_any: false }
    }

    #[inline(never)]
    fn read_in<O: ByteOrder>(
        &mut self,
        input: &mut Bytes<'_>,
        wanted: Wanted,
        event: &mut Event,
    ) -> Result<bool> {
        loop {
            let (description, queue) = (&self.description, &mut self.sorter.queue);
            if let Some(slot) = queue.first_before(self.sorter.until)
                && let Some(record) = queue.take::<O>(slot, &description.attributes)
            {
                let len = record.header.len();
                let is_item = match record.header.kind {
                    kind::SAMPLE => {
                        self.events.sample::<O>(record, description, wanted, event).map(|()| true)
                    }
                    _ => self.events.side_band::<O>(record, description, event),
                };
                match is_item {
                    Ok(true) if self.count(wanted, event) => return Ok(true),
                    Ok(_) => event.clear(),
                    Err(kind) => return Err(self.sorter.error(input, slot, len, *kind)),
                }
            } else if let Some(gap) = self.sorter.take_gap() {
                self.events.gap(Some(gap.time), gap.cpu, event);
                if self.count(wanted, event) {
                    return Ok(true);
                }
            } else if !self.sorter.prepare::<O>(input, &mut self.description)? {
                return self.finish(wanted, event);
            }
        }
    }

    /// Numbers the item in `event`, and says whether it is wanted.
    #[inline]
    fn count(&mut self, wanted: Wanted, event: &mut Event) -> bool {
        self.items += 1;
        if wanted == Wanted::Switches && !matches!(event.kind, EventKind::Switch(_)) {
            return false;
        }
        event.line = self.items;
        if !self.has_given_any {
            // perf enables its events on one CPU after another, so `is_lossless` is never true.
            event.recording =
                Some(Recording { cpus: self.description.cpus, ..Recording::default() });
            self.has_given_any = true;
        }
        true
    }

    #[cold]
    fn finish(&mut self, wanted: Wanted, event: &mut Event) -> Result<bool> {
        if self.events.last_loss(event) && self.count(wanted, event) {
            return Ok(true);
        }
        while let Some(cpu) = self.sorter.take_cut_cpu() {
            self.events.gap(None, Some(cpu), event);
            if self.count(wanted, event) {
                return Ok(true);
            }
        }
        self.sorter.ending.take().map_or(Ok(false), Err)
    }
}
