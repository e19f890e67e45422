//! A memory of the headers that the grammar has parsed.
//!
//! Up to its time, a header says only which task was on which CPU with which flags, and a trace
//! repeats the same few of these *stems* over and over. Comparing a stem with one that was parsed
//! before costs a quarter of parsing it again.

use super::columns::{Columns, Dialect, Header};
use crate::parse::scan::{WORD, Word, window};
use crate::parse::text::Span;

const SLOTS: usize = 2048;

/// A table is not worth its setting up for fewer headers than this.
const HEADERS_BEFORE_TABLE: u32 = 512;

/// Four words that overlap to cover a stem of up to 64 bytes.
type Key = [[u8; WORD]; 4];

pub(in crate::sched::text) struct Memo {
    /// The dialect and the stem length of the last header. Columns have fixed widths, so the next
    /// one is likely to have the same.
    shape: Shape,
    /// Where the words of a key start, for that shape.
    starts: [u8; 3],
    /// How many headers have been parsed with no table.
    headers: u32,
    slots: Option<Box<[Slot; SLOTS]>>,
}

#[derive(Clone, Copy, PartialEq)]
struct Shape {
    dialect: Dialect,
    stem_len: u8,
}

/// Where a name lies in a stem.
#[derive(Clone, Copy)]
struct Place {
    start: u8,
    len: u8,
}

#[derive(Clone, Copy)]
struct Slot {
    key: Key,
    shape: Shape,
    instance: Place,
    comm: Place,
    columns: Columns,
}

impl Memo {
    pub(in crate::sched::text) fn new() -> Self {
        Self {
            shape: Shape { dialect: Dialect::Ftrace, stem_len: 0 },
            starts: [0; 3],
            headers: 0,
            slots: None,
        }
    }

    /// What the stem of `line` says, if it is known, and the text from its time on.
    #[inline(always)]
    pub(in crate::sched::text) fn recall<'a, const N: usize>(
        &self,
        dialect: Dialect,
        line: &'a [u8; N],
    ) -> Option<(&'a [u8], Header<'a>)> {
        let (slots, len) = (self.slots.as_ref()?, self.shape.stem_len);
        let key = key(line, self.starts);
        let slot = &slots[index(&key)];
        let span =
            |Place { start, len }| Span { from: &line[usize::from(start)..], len: len.into() };
        let header = Header {
            instance: span(slot.instance),
            comm: span(slot.comm),
            columns: slot.columns,
            ..Header::default()
        };
        let is_same = (0..4)
            .fold(0xffff, |same, i| same & Word::first(&key[i]).equals(Word::first(&slot.key[i])));
        (is_same == 0xffff && slot.shape == Shape { dialect, stem_len: len })
            .then(|| (&line[usize::from(len)..], header))
    }

    /// Notes the `header` that the grammar found at the start of `line`.
    pub(in crate::sched::text) fn learn<const N: usize>(
        &mut self,
        dialect: Dialect,
        line: &[u8; N],
        header: &Header<'_>,
    ) {
        let (len, name) = (N - header.from_time.len(), N - header.comm.from.len());
        // A stem that would fit in a name may be one, depending on what follows it.
        if !(name + WORD..=size_of::<Key>()).contains(&len) {
            return;
        }
        let shape = Shape { dialect, stem_len: len as u8 };
        if std::mem::replace(&mut self.shape, shape) != shape {
            self.starts = starts(shape.stem_len);
            return;
        }
        let place =
            |span: Span<'_>| Place { start: (N - span.from.len()) as u8, len: span.len as u8 };
        let (instance, comm, columns) =
            (place(header.instance), place(header.comm), header.columns);
        let slot = Slot { key: key(line, self.starts), shape, instance, comm, columns };
        match &mut self.slots {
            Some(slots) => slots[index(&slot.key)] = slot,
            None if self.headers < HEADERS_BEFORE_TABLE => self.headers += 1,
            None => self.slots = vec![slot; SLOTS].try_into().ok(),
        }
    }
}

/// Where the words of a key start, for a stem of `len` bytes.
fn starts(len: u8) -> [u8; 3] {
    let last = len - WORD as u8;
    [last.min(WORD as u8), last.min(2 * WORD as u8), last]
}

#[inline]
fn key<const N: usize>(line: &[u8; N], starts: [u8; 3]) -> Key {
    let word = |start: u8| window(&line[usize::from(start)..]);
    [word(0), word(starts[0]), word(starts[1]), word(starts[2])]
}

/// The thread id, the CPU and the flags are in the second word and the last.
#[inline]
fn index(key: &Key) -> usize {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let [second, last] = [key[1], key[3]].map(u128::from_le_bytes);
    let [low, high] =
        [0, 64].map(|shift| (second >> shift) as u64 ^ ((last >> shift) as u64).rotate_left(27));
    (low.wrapping_mul(ODD).wrapping_add(high).wrapping_mul(ODD) >> (64 - SLOTS.ilog2())) as usize
}
