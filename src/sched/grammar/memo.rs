//! A memory of the headers that the grammar has parsed.
//!
//! Up to its time, a header says only which task was on which CPU with which flags, and a trace
//! repeats the same few of these *stems* over and over. Comparing a stem with one that was parsed
//! before costs a quarter of parsing it again.

use super::header::{Columns, Dialect, Header};
use crate::parse::scan::{WORD, Word, window};
use crate::parse::text::Span;

const SLOTS: usize = 2048;

/// A table is not worth its setting up for fewer headers than this.
const HEADERS_BEFORE_TABLE: u32 = 512;

/// Four words that overlap to cover a stem of up to 64 bytes.
type Key = [[u8; WORD]; 4];

pub(in crate::sched) struct Memo {
    /// The dialect and the stem length of the last header. Columns have fixed widths, so the next
    /// one is likely to have the same.
    shape: (Dialect, u8),
    headers: u32,
    slots: Option<Box<[Slot; SLOTS]>>,
}

#[derive(Clone, Copy)]
struct Slot {
    key: Key,
    shape: (Dialect, u8),
    /// Where the names start in the stem, and their lengths.
    instance: [u8; 2],
    comm: [u8; 2],
    columns: Columns,
}

impl Memo {
    pub(in crate::sched) fn new() -> Self {
        Self { shape: (Dialect::Ftrace, 0), headers: 0, slots: None }
    }

    /// What the stem of `line` says, if it is known, and the text from its time on.
    #[inline(always)]
    pub(super) fn recall<'a, const N: usize>(
        &self,
        dialect: Dialect,
        line: &'a [u8; N],
    ) -> Option<(&'a [u8], Header<'a>)> {
        let (slots, len) = (self.slots.as_ref()?, self.shape.1);
        let key = key(line, len);
        let slot = &slots[index(&key)];
        let span = |[start, len]: [u8; 2]| Span {
            from: &line[usize::from(start & 63)..],
            len: len.into(),
        };
        let header = Header {
            instance: span(slot.instance),
            comm: span(slot.comm),
            columns: slot.columns,
            ..Header::default()
        };
        let is_same = (0..4)
            .fold(0xffff, |same, i| same & Word::first(&key[i]).equals(Word::first(&slot.key[i])));
        (is_same == 0xffff && slot.shape == (dialect, len))
            .then(|| (&line[usize::from(len & 127)..], header))
    }

    /// Notes the `header` that the grammar found at the start of `line`.
    pub(super) fn learn<const N: usize>(
        &mut self,
        dialect: Dialect,
        line: &[u8; N],
        header: &Header<'_>,
    ) {
        let (len, name) = (N - header.time.len(), N - header.comm.from.len());
        // A stem that would fit in a name may be one, depending on what follows it.
        if !(name + WORD..=size_of::<Key>()).contains(&len) {
            return;
        }
        let shape = (dialect, len as u8);
        if std::mem::replace(&mut self.shape, shape) != shape {
            return;
        }
        let place = |span: Span<'_>| [(N - span.from.len()) as u8, span.len as u8];
        let (instance, comm, columns) =
            (place(header.instance), place(header.comm), header.columns);
        let slot = Slot { key: key(line, shape.1), shape, instance, comm, columns };
        match &mut self.slots {
            Some(slots) => slots[index(&slot.key)] = slot,
            None if self.headers < HEADERS_BEFORE_TABLE => self.headers += 1,
            None => self.slots = vec![slot; SLOTS].try_into().ok(),
        }
    }
}

#[inline(always)]
fn key<const N: usize>(line: &[u8; N], len: u8) -> Key {
    let last = usize::from(len).wrapping_sub(WORD) & 63;
    let word = |start: usize| window(&line[start..]);
    [word(0), word(last.min(WORD)), word(last.min(2 * WORD)), word(last)]
}

/// The thread id, the CPU and the flags are in the second word and the last.
#[inline(always)]
fn index(key: &Key) -> usize {
    let [second, last] = [key[1], key[3]].map(u128::from_le_bytes);
    let mix = |word: u128, factor: u64| {
        (word as u64 ^ ((word >> 64) as u64).rotate_left(29)).wrapping_mul(factor)
    };
    let hash = mix(second, 0x9e37_79b9_7f4a_7c15).wrapping_add(mix(last, 0xc2b2_ae3d_27d4_eb4f));
    ((hash ^ hash >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2())) as usize
}
