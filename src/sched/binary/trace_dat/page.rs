//! The grammar of a page of the kernel's ring buffer.

use std::ops::Range;

use byteorder::{BigEndian, ByteOrder, LittleEndian};

use crate::parse::binary::{number, take};
use crate::parse::{Mismatch, Parsed, Rule, expected};
use crate::sched::binary::order::Order;
use crate::sched::binary::tracepoint::header::PageLayout;
use crate::sched::event::Lost;

// The parts of a page's `commit`.
const LENGTH: u64 = (1 << 27) - 1;
const LOST_EVENTS: u64 = 1 << 31;
const LOST_COUNT_IS_STORED: u64 = 1 << 30;

// The types of entries. Those between the first two are events of that many words.
const LONG_EVENT: u32 = 0;
const PADDING: u32 = 29;
const TIME_EXTEND: u32 = 30;
const TIME_STAMP: u32 = 31;

const TYPE_BITS: u32 = 5;
const DELTA_BITS: u32 = 27;

/// The bits of a time that an absolute stamp has no room for.
const HIGH_TIME_BITS: u64 = u64::MAX << (32 + DELTA_BITS);

/// A longer step within one page is damage. It would hold back all the later events of its CPU.
const MAX_SILENCE: u64 = 1 << 55;

/// An event, or a notice that takes a place among the events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Entry {
    pub(super) time: u64,
    /// Where the record starts in the bytes that were walked.
    pub(super) start: u32,
    pub(super) len: u16,
    /// The number of its tracepoint.
    pub(super) id: u16,
}

impl Entry {
    pub(super) fn notice(time: u64) -> Self {
        Self { time, start: 0, len: 0, id: 0 }
    }

    /// No record starts where a page does.
    #[inline]
    pub(super) fn is_notice(&self) -> bool {
        self.start == 0
    }
}

/// Where things are in a page and in its records.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub(super) page: PageLayout,
    /// Where a record has the number of its tracepoint.
    pub(super) id_offset: usize,
}

/// What a page says besides its events.
#[derive(Default)]
pub(super) struct Walked {
    pub(super) time: u64,
    /// The events that were lost before its first.
    pub(super) lost: Option<Lost>,
    pub(super) flaw: Option<Flaw>,
}

/// Why the rest of a page cannot be read.
pub(super) struct Flaw {
    /// Its place in the bytes that were walked.
    pub(super) at: usize,
    pub(super) mismatch: Option<Mismatch>,
}

/// [`walk`] for one byte order.
pub(super) type Walk = fn(&[u8], Range<usize>, Layout, &mut Vec<Entry>) -> Walked;

pub(super) fn walker(order: Order) -> Walk {
    match order {
        Order::Little => walk::<LittleEndian>,
        Order::Big => walk::<BigEndian>,
    }
}

/// The start of a page.
struct Head {
    time: u64,
    len: usize,
    lost: Option<Lost>,
}

/// Adds to `entries` the events of the page at `place` in `bytes`, which may end before it does.
fn walk<O: ByteOrder>(
    bytes: &[u8],
    place: Range<usize>,
    Layout { page: layout, id_offset }: Layout,
    entries: &mut Vec<Entry>,
) -> Walked {
    let flaw = |at, error| {
        let mismatch = (!matches!(error, nom::Err::Incomplete(_))).then(|| Mismatch::of(error));
        Some(Flaw { at, mismatch })
    };
    let page = &bytes[place.start..place.end.min(bytes.len())];
    let (rest, Head { time: first_time, len, lost }) = match head::<O>(page, layout, place.len()) {
        Ok(parsed) => parsed,
        Err(error) => return Walked { flaw: flaw(place.start, error), ..Walked::default() },
    };
    let mut walked = Walked { time: first_time, lost, flaw: None };
    let (mut input, mut time) = (&rest[..len.min(rest.len())], first_time);
    let end = place.start + layout.entries + input.len();
    while !input.is_empty() {
        match entry::<O>(input, &mut time) {
            Ok((rest, None)) => input = rest,
            Ok((rest, Some(record))) => {
                let start = (end - rest.len() - record.len()) as u32;
                let id = record.get(id_offset..id_offset + 2).map_or(0, O::read_u16);
                entries.push(Entry { time, start, len: record.len() as u16, id });
                input = rest;
            }
            Err(error) => {
                // Damage that shows here has most likely begun in the event before, whose time
                // could hold back all the later ones of its CPU.
                let is_cut = len > rest.len();
                entries.pop_if(|last| !is_cut && last.start as usize > place.start);
                return Walked { flaw: flaw(end - input.len(), error), ..walked };
            }
        }
    }
    if len > rest.len() {
        walked.flaw = Some(Flaw { at: end, mismatch: None });
    }
    walked
}

/// A time and a `commit`. A count of lost events, if there is one, follows the entries.
fn head<O: ByteOrder>(page: &[u8], layout: PageLayout, size: usize) -> Parsed<'_, Head> {
    let long = |input| take(layout.long).run(input).map(|(_, it)| O::read_uint(it, layout.long));
    let (input, time) = number::<O, u64>().run(page)?;
    let commit = long(input)?;
    let (rest, _) = take(layout.entries).run(page)?;
    let len = (commit & LENGTH) as usize;
    if layout.entries + len > size {
        return expected("a page whose entries fit in it", page);
    } else if time == 0 && commit == 0 {
        return expected("a page that the kernel has written", page);
    }
    let stored = rest.get(len..).filter(|_| commit & LOST_COUNT_IS_STORED != 0);
    let lost = (commit & LOST_EVENTS != 0).then(|| Lost::new(stored.and_then(|it| long(it).ok())));
    Ok((rest, Head { time, len, lost }))
}

/// One entry, which moves `time` on. It gives the record, if the entry is an event.
#[inline]
fn entry<'a, O: ByteOrder>(input: &'a [u8], time: &mut u64) -> Parsed<'a, Option<&'a [u8]>> {
    let (body, word) = number::<O, u32>().run(input)?;
    // The two are bit fields, which a big-endian compiler fills from the top.
    let (kind, delta) = match Order::of::<O>() {
        Order::Little => (word % (1 << TYPE_BITS), u64::from(word >> TYPE_BITS)),
        Order::Big => (word >> DELTA_BITS, u64::from(word % (1 << DELTA_BITS))),
    };
    if kind != LONG_EVENT && kind < PADDING {
        *time = time.wrapping_add(delta);
        let (rest, record) = take(4 * kind as usize).run(body)?;
        return Ok((rest, Some(record)));
    } else if kind == PADDING && delta == 0 {
        return Ok((&[], None));
    }
    let (body, argument) = number::<O, u32>().run(body)?;
    let long_delta = u64::from(argument) << DELTA_BITS | delta;
    match kind {
        TIME_EXTEND | TIME_STAMP => {
            let start = if kind == TIME_EXTEND { *time } else { *time & HIGH_TIME_BITS };
            let later = start.wrapping_add(long_delta);
            if later.saturating_sub(*time) > MAX_SILENCE {
                return expected("a time within a year of the last", input);
            }
            *time = later;
        }
        // The argument is a length that counts itself. Padding is an event that was discarded.
        _ => {
            let len = argument.checked_sub(4).and_then(|len| len.checked_next_multiple_of(4));
            let Some(len) = len.filter(|&len| kind == PADDING || len <= u16::MAX.into()) else {
                return expected("an entry of at least 4 bytes, and under 64 KiB", input);
            };
            *time = time.wrapping_add(delta);
            let (rest, record) = take(len as usize).run(body)?;
            return Ok((rest, (kind == LONG_EVENT).then_some(record)));
        }
    }
    Ok((body, None))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn walk_words(commit: u32, words: &[u32]) -> (Vec<Entry>, Walked) {
        let bytes: Vec<u8> =
            [100, 1 << 31, commit].iter().chain(words).flat_map(|it| it.to_le_bytes()).collect();
        let (mut entries, layout) =
            (vec![], Layout { page: PageLayout { long: 4, entries: 12 }, id_offset: 0 });
        let walked = walk::<LittleEndian>(&bytes, 0..256, layout, &mut entries);
        (entries, walked)
    }

    #[test]
    fn each_kind_of_entry_moves_the_time() {
        let words =
            [1 | 5 << 5, 0, 30, 64, 2 << 5, 8, 0, 29 | 1 << 5, 4, 31 | 7 << 5, 0, 1, 0, 29, 9];
        let (entries, walked) = walk_words(56 | 3 << 30, &words);
        let found: Vec<_> = entries.iter().map(|it| (it.time - (1 << 63), it.start)).collect();
        assert_eq!(found, [(105, 16), (107 + (1 << 33), 36), (7, 60)]);
        assert_eq!((walked.lost, walked.flaw.is_none()), (Some(Lost::new(Some(9))), true));
    }

    #[test]
    fn a_cut_costs_no_event_and_damage_only_the_one_before_it() {
        for (words, kept) in [(&[1, 0, 0, 0][..], 0), (&[1, 0, 5, 0], 0), (&[1, 0], 1)] {
            let (entries, walked) = walk_words(16, words);
            assert_eq!((entries.len(), walked.flaw.unwrap().at), (kept, 20));
        }
    }
}
