//! From the merged entries to events.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::clock::Clock;
use super::cursor::{Cursor, Notice, Shared};
use super::outline::Outline;
use super::pages::{CPU_DATA, Pages, Scratch};
use super::queue::{Item, Queue};
use super::tables::Tables;
use super::{cmdlines, page};
use crate::error::{Error, ErrorKind, Result};
use crate::sched::binary::decode::{Bytes, Decode, Setup};
use crate::sched::binary::names::TaskNames;
use crate::sched::binary::tracepoint::{Role, Tracepoints};
use crate::sched::event::{Event, EventKind, Recording, Wanted};

/// The bytes of pages that all CPUs hold together, unless one page for each is more.
const HELD_BYTES: usize = 4 << 20;

/// The most bytes of pages that one CPU holds. More would push the others' out of the cache.
const MAX_SHARE: usize = 64 << 10;

pub(super) struct Reader {
    queue: Queue,
    shared: Shared,
    tracepoints: Tracepoints,
    names: TaskNames,
    tables: Tables,
    /// By id, the length from which a record is sound and no switch. It is known once one is decoded.
    passable_from: Vec<u32>,
    /// The waiting items that a stream of switches must decode, as bits from the lowest. It is 0 if
    /// they have not been worked out.
    stops: u64,
    /// The ordinal of the last item.
    line: u64,
    recording: Option<Recording>,
    /// The errors that come before the events.
    warnings: VecDeque<Error>,
    /// The error that comes after them.
    flaw: Option<Error>,
}

impl Reader {
    pub(super) fn new(input: &mut Bytes<'_>, outline: Outline, setup: &Setup) -> Result<Self> {
        outline.check().map_err(|kind| input.origin.error(kind))?;
        let (queue, layout) = (Queue::new(cursors(&outline)), outline.layout());
        #[cfg(feature = "rayon")]
        let queue = if setup.unpacks_in_parallel { queue.unpacking_in_parallel() } else { queue };
        let Outline { order, page, tracepoints, kallsyms, printk, options, flaw, .. } = outline;
        let mut warnings = VecDeque::new();
        for text in &outline.texts {
            let found = format!("the buffer `{}` as text, which is left out", text.name.escaped());
            let kind = ErrorKind::syntax("pages in a file of several buffers", found);
            warnings.push_back(input.error_at(text.place.start, kind));
        }
        let cmdlines = outline.cmdlines.read(input).map_err(|error| warnings.push_back(error));
        let mut counts = options.stats.0.iter().flat_map(|buffer| buffer.cpus.values());
        let recording = Recording {
            cpus: options.cpus.and_then(|cpus| cpus.try_into().ok()),
            is_lossless: counts.all(|counts| counts.refused == 0),
            is_merged: false,
        };
        let tables = Tables {
            order,
            page,
            kallsyms,
            printk,
            symbols: setup.kernel_symbols.clone(),
            strings: None,
            message_ids: ["bprint", "bputs"].map(|name| tracepoints.find("ftrace", name)),
            messages: HashMap::default(),
        };
        let walk = page::walker(order);
        Ok(Self {
            queue,
            shared: Shared { layout, walk, scratch: Scratch::default(), is_cut: false },
            tracepoints,
            names: cmdlines::names(&cmdlines.unwrap_or_default()),
            tables,
            passable_from: vec![],
            stops: 0,
            line: 0,
            recording: Some(recording),
            warnings,
            flaw,
        })
    }

    /// Reads the next item. A usual one takes only this function.
    #[inline]
    fn read_event(&mut self, input: &mut Bytes<'_>, event: &mut Event) -> Result<bool> {
        if !self.queue.is_used_up() {
            let item = self.queue.first();
            self.locate(item, event);
            let (record, names) = (self.queue.record(item), &mut self.names);
            if self
                .tracepoints
                .get(item.entry.id)
                .is_some_and(|it| it.decode_usual(record, names, event))
            {
                self.take_first();
                self.number(event);
                return Ok(true);
            }
        }
        self.read_any(input, Wanted::All, event)
    }

    #[inline(always)]
    fn take_first(&mut self) {
        self.queue.skip(1);
        self.stops = 0;
    }

    #[inline(always)]
    fn number(&mut self, event: &mut Event) {
        self.line += 1;
        (event.line, event.tgid, event.period) = (self.line, None, None);
        event.announce(&mut self.recording);
    }

    /// Reads the next item, whatever it is. For a stream of switches it does no more than check it.
    #[inline(never)]
    fn read_any(
        &mut self,
        input: &mut Bytes<'_>,
        wanted: Wanted,
        event: &mut Event,
    ) -> Result<bool> {
        if self.queue.is_used_up() && !self.refill(input)? {
            return Ok(false);
        }
        let item = self.queue.first();
        self.take_first();
        self.locate(item, event);
        if item.entry.is_notice() {
            self.notice(item.cursor, event)?;
        } else {
            self.record(input, item, wanted, event)?;
        }
        self.number(event);
        Ok(true)
    }

    /// Reads the next switch, and of `event` sets only what a `SwitchEvent` holds.
    #[inline(never)]
    fn read_switch(&mut self, input: &mut Bytes<'_>, event: &mut Event) -> Result<bool> {
        self.recording = None;
        if !self.find_stop(input)? {
            return Ok(false);
        }
        let item = self.queue.first();
        let tracepoint = self.tracepoints.get(item.entry.id);
        if !tracepoint.is_some_and(|it| it.decode_usual_switch(self.queue.record(item), event)) {
            return self.read_switch_slowly(input, event);
        }
        self.queue.skip(1);
        self.line += 1;
        event.line = self.line;
        self.locate(item, event);
        Ok(true)
    }

    /// As `read_switch`, from an item that may be anything.
    #[inline(never)]
    fn read_switch_slowly(&mut self, input: &mut Bytes<'_>, event: &mut Event) -> Result<bool> {
        loop {
            let stops = self.stops;
            self.read_any(input, Wanted::Switches, event)?;
            self.stops = stops;
            if matches!(event.kind, EventKind::Switch(_)) {
                return Ok(true);
            }
            event.clear();
            if !self.find_stop(input)? {
                return Ok(false);
            }
        }
    }

    /// Sets the fields of `event` that its cursor gives.
    #[inline(always)]
    fn locate(&self, item: Item, event: &mut Event) {
        let cursor = &self.queue.cursors[item.cursor];
        (event.time, event.cpu) = (Some(cursor.clock.stamp(item.entry.time)), Some(cursor.cpu));
        if cursor.has_instance {
            event.instance = cursor.instance.clone();
        }
    }

    /// Merges the next batch. False at the end.
    #[inline(never)]
    fn refill(&mut self, input: &mut Bytes<'_>) -> Result<bool> {
        if let Some(warning) = self.warnings.pop_front() {
            return Err(warning);
        } else if self.queue.refill(input, &mut self.shared)? {
            return Ok(true);
        }
        match self.flaw.take() {
            Some(flaw) => Err(flaw.fatal()),
            None if self.shared.is_cut => {
                let end = input.measure()?;
                Err(input.error_at(end, ErrorKind::Truncated(CPU_DATA)))
            }
            None => Ok(false),
        }
    }

    /// Passes over the items before the next that may be a switch or an error. False at the end.
    #[inline]
    fn find_stop(&mut self, input: &mut Bytes<'_>) -> Result<bool> {
        if self.stops == 0 && !self.find_stops(input)? {
            return Ok(false);
        }
        let count = self.stops.trailing_zeros();
        self.queue.skip(count as usize);
        self.line += u64::from(count);
        self.stops = self.stops >> count >> 1;
        Ok(true)
    }

    /// Moves on to a batch that has stops. False at the end.
    #[inline(never)]
    fn find_stops(&mut self, input: &mut Bytes<'_>) -> Result<bool> {
        loop {
            let waiting = self.queue.waiting();
            self.stops = waiting.iter().rev().fold(0, |stops, entry| {
                let least = self.passable_from.get(usize::from(entry.id)).unwrap_or(&u32::MAX);
                2 * stops + u64::from(u32::from(entry.len) < *least)
            });
            if self.stops != 0 {
                return Ok(true);
            }
            self.line += waiting.len() as u64;
            self.queue.skip(waiting.len());
            if !self.refill(input)? {
                return Ok(false);
            }
        }
    }

    /// Sets the fields of `event` that a notice gives, or else gives its error.
    #[cold]
    fn notice(&mut self, cursor: usize, event: &mut Event) -> Result<()> {
        (event.comm, event.tid, event.flags) = Default::default();
        match self.queue.cursors[cursor].notices.pop_front() {
            Some(Notice::Lost(lost)) => event.kind = EventKind::Lost(lost),
            Some(Notice::UntimedLost(lost)) => {
                (event.kind, event.time) = (EventKind::Lost(lost), None)
            }
            Some(Notice::Damage(error)) => return Err(error),
            None => unreachable!("a cursor adds each notice together with its entry"),
        }
        Ok(())
    }

    /// Sets the fields of `event` that its record gives.
    #[inline]
    fn record(
        &mut self,
        input: &mut Bytes<'_>,
        item: Item,
        wanted: Wanted,
        event: &mut Event,
    ) -> Result<()> {
        let (record, id) = (self.queue.record(item), item.entry.id);
        let offset = || self.queue.cursors[item.cursor].pages.offset_of(item.entry.start as usize);
        let Some(tracepoint) = self.tracepoints.get(id) else {
            return Err(input.error_at(offset(), self.tracepoints.unknown(id)));
        };
        if tracepoint.needs_symbols() && wanted == Wanted::All {
            self.tables.symbols(input)?;
        }
        if tracepoint.decode(record, self.tables.symbols.as_ref(), event).is_none() {
            return Err(input.error_at(offset(), tracepoint.damage(record.len)));
        }
        if wanted == Wanted::All {
            self.names.apply(event);
            if tracepoint.role == Role::Untyped && self.tables.message_ids.contains(&Some(id)) {
                event.kind = self.tables.message(input, id, &tracepoint.layout, record.bytes())?;
            }
        } else if !tracepoint.is_switch()
            && let Some(len) = tracepoint.sound_from()
        {
            let known = self.passable_from.len().max(usize::from(id) + 1);
            self.passable_from.resize(known, u32::MAX);
            // A notice has the length 0, and is never passed over.
            self.passable_from[usize::from(id)] = len.max(1) as u32;
        }
        Ok(())
    }
}

impl Decode for Reader {
    fn read(&mut self, input: &mut Bytes<'_>, wanted: Wanted, event: &mut Event) -> Result<bool> {
        match wanted {
            Wanted::All => self.read_event(input, event),
            Wanted::Switches => self.read_switch(input, event),
        }
    }
}

/// A cursor for each CPU of each buffer, in the order in which their events come at equal times.
fn cursors(outline: &Outline) -> Vec<Cursor> {
    let count: usize = outline.buffers.iter().map(|buffer| buffer.regions.len()).sum();
    let share = (HELD_BYTES / count.max(1)).min(MAX_SHARE);
    let stats: HashMap<_, _> =
        outline.options.stats.0.iter().map(|it| (&it.name, &it.cpus)).collect();
    let mut cursors = Vec::with_capacity(count);
    for buffer in &outline.buffers {
        let first = cursors.len();
        for region in &buffer.regions {
            let clock = Clock::new(&buffer.clock, region.cpu, &outline.options.corrections);
            let counts = stats.get(&buffer.name).and_then(|cpus| cpus.get(&region.cpu));
            let pages = Pages::new(buffer, region, outline.order, share);
            let counts = counts.copied().unwrap_or_default();
            cursors.push(Cursor::new(region.cpu, buffer.name.clone(), clock, pages, counts));
        }
        cursors[first..].sort_unstable_by_key(|cursor| cursor.cpu);
    }
    cursors
}
