//! `FtraceEventBundle`: a stretch of one CPU's events.
//!
//! It has three lists, each in order of time. Two are the compact form of `sched_switch` and
//! `sched_waking`, with one packed array for each field. The third has a message for each event.

use std::ops::Range;

use super::limits::MAX_BUNDLE_EVENTS;
use crate::parse::protobuf::Value::{self, Bytes, Number};
use crate::parse::protobuf::{Field, Malformed, any_varint, each_field, field, varint};

/// The bound on a CPU's number, as wide as a varint.
pub(super) const MAX_CPUS: u64 = crate::sched::binary::decode::MAX_CPUS as u64;

const CPU: u32 = 1;
const EVENT: u32 = 2;
const LOST_EVENTS: u32 = 3;
const COMPACT_SCHED: u32 = 4;
const ERROR: u32 = 8;
const PREVIOUS_END: u32 = 10;
const DESCRIPTOR: u32 = 11;

// The fields of an `FtraceEvent`. Any other message in it is the event itself.
const TIMESTAMP: u32 = 1;
const PID: u32 = 2;
const COMMON_FLAGS: u32 = 5;

// The fields of a `CompactSched`.
const SWITCH_TIMESTAMP: u32 = 1;
const SWITCH_PREV_STATE: u32 = 2;
const SWITCH_NEXT_PID: u32 = 3;
const SWITCH_NEXT_PRIO: u32 = 4;
const INTERN_TABLE: u32 = 5;
const SWITCH_NEXT_COMM: u32 = 6;
const WAKING_TIMESTAMP: u32 = 7;
const WAKING_PID: u32 = 8;
const WAKING_TARGET_CPU: u32 = 9;
const WAKING_PRIO: u32 = 10;
const WAKING_COMM: u32 = 11;
const WAKING_FLAGS: u32 = 12;

/// What the index needs to know of a bundle.
#[derive(Default)]
pub(super) struct Summary {
    pub(super) cpu: u32,
    /// The time of its earliest event, if it has any.
    pub(super) start: Option<u64>,
    /// Whether the kernel overwrote events just before it, or gave a page that made no sense.
    pub(super) follows_a_loss: bool,
    /// The time of the last event before it on its CPU, or 0 if there was none. Old writers omit it.
    pub(super) previous_end: Option<u64>,
    pub(super) has_compact_switches: bool,
}

impl Summary {
    /// Sums up `bundle`, and hands each description of an event in it to `describe`.
    pub(super) fn parse(
        bundle: &[u8],
        mut describe: impl FnMut(&[u8]) -> Result<(), Malformed>,
    ) -> Result<Self, Malformed> {
        let mut it = Self::default();
        each_field(bundle, |number, value| {
            match (number, value) {
                (EVENT, Bytes(event)) => it.include(time_of(event)?),
                (CPU, Number(cpu @ ..MAX_CPUS)) => it.cpu = cpu as u32,
                (CPU | EVENT, _) => return Err(Malformed),
                (LOST_EVENTS, Number(1..)) | (ERROR, _) => it.follows_a_loss = true,
                (PREVIOUS_END, Number(time)) => it.previous_end = Some(time),
                (DESCRIPTOR, Bytes(descriptor)) => describe(descriptor)?,
                (COMPACT_SCHED, Bytes(compact)) => it.include_compact(compact)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(it)
    }

    fn include(&mut self, time: u64) {
        self.start = Some(self.start.map_or(time, |start| start.min(time)));
    }

    fn include_compact(&mut self, compact: &[u8]) -> Result<(), Malformed> {
        each_field(compact, |number, value| {
            match (number, value) {
                (SWITCH_TIMESTAMP | WAKING_TIMESTAMP, Bytes(times @ [_, ..])) => {
                    self.include(varint(times).map_err(|_| Malformed)?.1);
                    self.has_compact_switches |= number == SWITCH_TIMESTAMP;
                }
                (SWITCH_TIMESTAMP | WAKING_TIMESTAMP, Number(_)) => return Err(Malformed),
                _ => {}
            }
            Ok(())
        })
    }
}

/// The time of an `FtraceEvent`, which most writers put first.
#[inline]
fn time_of(mut event: &[u8]) -> Result<u64, Malformed> {
    loop {
        match field(event).map_err(|_| Malformed)? {
            (_, Field { number: TIMESTAMP, value: Number(time) }) => return Ok(time),
            (rest, _) => event = rest,
        }
    }
}

/// Where some bytes lie in their bundle.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    start: u32,
    len: u32,
}

impl Span {
    /// The place of `part`, which was cut out of `whole`.
    pub(super) fn of(part: &[u8], whole: &[u8]) -> Self {
        Self {
            start: (part.as_ptr().addr() - whole.as_ptr().addr()) as u32,
            len: part.len() as u32,
        }
    }

    #[inline]
    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// An event that has a message of its own.
#[derive(Clone, Copy, Default)]
pub(super) struct Plain {
    pub(super) time: u64,
    pub(super) tid: Option<i32>,
    /// The number of the field that holds `body`, which tells what event it is. It is 0 if none does.
    pub(super) number: u32,
    pub(super) body: Span,
    pub(super) flags: Option<u8>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Switch {
    pub(super) time: u64,
    pub(super) prev_state: u64,
    pub(super) next: Task,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Waking {
    pub(super) time: u64,
    pub(super) woken: Task,
    pub(super) target_cpu: u32,
    pub(super) flags: Option<u8>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Task {
    pub(super) pid: i32,
    pub(super) prio: i32,
    pub(super) comm: Span,
}

/// The events of one bundle.
#[derive(Default)]
pub(super) struct Lists {
    pub(super) plain: Vec<Plain>,
    pub(super) wakings: Vec<Waking>,
    pub(super) switches: Vec<Switch>,
    /// The table of names that the compact events refer to.
    names: Vec<Span>,
}

/// Why a bundle gives no events.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unread {
    Malformed,
    /// One of its lists is longer than [`MAX_BUNDLE_EVENTS`].
    TooLong,
}

/// Adds `item` to one of a bundle's lists. A list that is full makes the parsing stop.
#[inline]
fn push<T>(list: &mut Vec<T>, item: T) -> Result<(), Malformed> {
    (list.len() < MAX_BUNDLE_EVENTS).then(|| list.push(item)).ok_or(Malformed)
}

impl Lists {
    /// Replaces the lists with those of `bundle`.
    pub(super) fn parse(&mut self, bundle: &[u8]) -> Result<(), Unread> {
        self.plain.clear();
        self.wakings.clear();
        self.switches.clear();
        self.names.clear();
        self.fill(bundle).map_err(|Malformed| {
            let lens =
                [self.plain.len(), self.wakings.len(), self.switches.len(), self.names.len()];
            if lens.contains(&MAX_BUNDLE_EVENTS) { Unread::TooLong } else { Unread::Malformed }
        })
    }

    fn fill(&mut self, bundle: &[u8]) -> Result<(), Malformed> {
        let mut compact = None;
        each_field(bundle, |number, value| {
            match (number, value) {
                (EVENT, Bytes(event)) => push(&mut self.plain, plain(event, bundle)?)?,
                (COMPACT_SCHED, Bytes(_)) if compact.is_some() => return Err(Malformed),
                (COMPACT_SCHED, Bytes(message)) => compact = Some(message),
                _ => {}
            }
            Ok(())
        })?;
        if !self.plain.is_sorted_by_key(|it| it.time) {
            self.plain.sort_by_key(|it| it.time);
        }
        let columns = Columns::parse(compact.unwrap_or_default(), bundle, &mut self.names)?;
        columns.switches(&mut self.switches)?;
        columns.wakings(&mut self.wakings)
    }

    /// The time of the last event.
    pub(super) fn end(&self) -> Option<u64> {
        let compact =
            self.switches.last().map(|it| it.time).max(self.wakings.last().map(|it| it.time));
        compact.max(self.plain.last().map(|it| it.time))
    }

    /// The memory that the lists take.
    pub(super) fn bytes(&self) -> usize {
        self.plain.capacity() * size_of::<Plain>()
            + self.wakings.capacity() * size_of::<Waking>()
            + self.switches.capacity() * size_of::<Switch>()
            + self.names.capacity() * size_of::<Span>()
    }
}

/// An `FtraceEvent`.
#[inline]
fn plain(event: &[u8], bundle: &[u8]) -> Result<Plain, Malformed> {
    let mut it = Plain::default();
    each_field(event, |number, value| {
        match (number, value) {
            (TIMESTAMP, Number(time)) => it.time = time,
            (PID, Number(tid)) => it.tid = Some(tid as i32),
            (COMMON_FLAGS, Number(flags)) => it.flags = Some(flags as u8),
            (_, Bytes(body)) => (it.number, it.body) = (number, Span::of(body, bundle)),
            _ => {}
        }
        Ok(())
    })?;
    Ok(it)
}

/// The arrays of a `CompactSched`, by the numbers of their fields, and its table of names.
struct Columns<'a> {
    arrays: [&'a [u8]; WAKING_FLAGS as usize + 1],
    names: &'a [Span],
}

impl<'a> Columns<'a> {
    fn parse(
        compact: &'a [u8],
        bundle: &[u8],
        names: &'a mut Vec<Span>,
    ) -> Result<Self, Malformed> {
        let mut it = Self { arrays: Default::default(), names: &[] };
        each_field(compact, |number, value: Value<'a>| {
            match (it.arrays.get_mut(number as usize), value) {
                (_, Bytes(name)) if number == INTERN_TABLE => push(names, Span::of(name, bundle))?,
                (Some(array @ []), Bytes(packed)) => *array = packed,
                (Some(_), _) => return Err(Malformed),
                (None, _) => {}
            }
            Ok(())
        })?;
        Ok(Self { names, ..it })
    }

    fn switches(&self, rows: &mut Vec<Switch>) -> Result<(), Malformed> {
        self.times(SWITCH_TIMESTAMP, rows, |time| Switch { time, ..Switch::default() })?;
        self.fill(SWITCH_PREV_STATE, rows, |row, state| row.prev_state = state)?;
        self.fill(SWITCH_NEXT_PID, rows, |row, pid| row.next.pid = pid as i32)?;
        self.fill(SWITCH_NEXT_PRIO, rows, |row, prio| row.next.prio = prio as i32)?;
        self.comms(SWITCH_NEXT_COMM, rows, |row| &mut row.next)
    }

    fn wakings(&self, rows: &mut Vec<Waking>) -> Result<(), Malformed> {
        self.times(WAKING_TIMESTAMP, rows, |time| Waking { time, ..Waking::default() })?;
        self.fill(WAKING_PID, rows, |row, pid| row.woken.pid = pid as i32)?;
        self.fill(WAKING_TARGET_CPU, rows, |row, cpu| row.target_cpu = cpu as u32)?;
        self.fill(WAKING_PRIO, rows, |row, prio| row.woken.prio = prio as i32)?;
        // Old writers have no flags.
        if !self.arrays[WAKING_FLAGS as usize].is_empty() {
            self.fill(WAKING_FLAGS, rows, |row, flags| row.flags = Some(flags as u8))?;
        }
        self.comms(WAKING_COMM, rows, |row| &mut row.woken)
    }

    /// Starts a row for each time. The first is absolute, and each other is added to the one before.
    fn times<T>(
        &self,
        number: u32,
        rows: &mut Vec<T>,
        row: impl Fn(u64) -> T,
    ) -> Result<(), Malformed> {
        let (mut packed, mut time) = (self.arrays[number as usize], 0u64);
        while !packed.is_empty() {
            let (rest, delta) = any_varint(packed).map_err(|_| Malformed)?;
            // A clock that steps back gives a delta that has wrapped around.
            (packed, time) = (rest, time.wrapping_add(delta));
            push(rows, row(time))?;
        }
        Ok(())
    }

    /// Hands each row its value from an array, which must have as many values as there are rows.
    fn fill<T>(
        &self,
        number: u32,
        rows: &mut [T],
        mut set: impl FnMut(&mut T, u64),
    ) -> Result<(), Malformed> {
        let mut packed = self.arrays[number as usize];
        if packed.len() == rows.len() && packed.is_ascii() {
            rows.iter_mut().zip(packed).for_each(|(row, &byte)| set(row, byte.into()));
            return Ok(());
        }
        for row in rows {
            let (rest, value) = varint(packed).map_err(|_| Malformed)?;
            set(row, value);
            packed = rest;
        }
        if packed.is_empty() { Ok(()) } else { Err(Malformed) }
    }

    fn comms<T>(
        &self,
        number: u32,
        rows: &mut [T],
        task: impl Fn(&mut T) -> &mut Task,
    ) -> Result<(), Malformed> {
        let mut outcome = Ok(());
        self.fill(number, rows, |row, index| match self.names.get(index as usize) {
            Some(&name) => task(row).comm = name,
            None => outcome = Err(Malformed),
        })?;
        outcome
    }
}
