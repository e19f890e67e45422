//! A field's place in a record, in the form that is quickest to read.

use byteorder::ByteOrder;

use super::format::{Content, Declaration, Storage};
use crate::name::Name;
use crate::parse::scan::{WORD, Word};
use crate::sched::binary::comm::Comm;
use crate::sched::binary::order::Order;
use crate::sched::binary::payloads::Key;

/// How many bytes from a record's start are read with no check. A slot's offset fits in one byte,
/// and at most a word is loaded there. A record with fewer bytes after its start is copied first.
pub(in crate::sched::binary) const SLACK: usize = 256 + WORD;

/// One record of the kernel's.
#[derive(Clone, Copy)]
pub(in crate::sched::binary) struct Raw<'a> {
    /// The record, and whatever follows it in its buffer.
    pub(in crate::sched::binary) from: &'a [u8],
    pub(in crate::sched::binary) len: usize,
}

impl<'a> Raw<'a> {
    #[inline]
    pub(in crate::sched::binary) fn bytes(self) -> &'a [u8] {
        self.from.get(..self.len).unwrap_or(self.from)
    }
}

/// Where a field of a typed event is. The default stands for one that the event lacks.
#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    /// The bits of a number that count, once its sign has been extended.
    mask: u64,
    offset: u8,
    /// The bits of a 64-bit load that belong to later fields.
    unused_bits: u8,
    /// The length of text that is stored in the field itself, or else 0.
    inline_len: u16,
    /// What to add to the offset of text that is stored elsewhere.
    base: u16,
}

impl Slot {
    /// The slot of a field that is one number.
    pub(super) fn of_number(field: &Declaration) -> Option<Self> {
        matches!(field.content, Content::Number | Content::Address).then(|| Self::at(field))?
    }

    /// The slot of a field that is text.
    pub(super) fn of_text(field: &Declaration) -> Option<Self> {
        match field.storage {
            _ if field.content != Content::Text => None,
            Storage::Inline => {
                let inline_len = u16::try_from(field.size).ok().filter(|&len| len > 0)?;
                Some(Self { inline_len, ..Self::at(&Declaration { size: 1, ..field.clone() })? })
            }
            Storage::Located => Self::at(field),
            Storage::Relative => {
                Some(Self { base: (field.offset + field.size) as u16, ..Self::at(field)? })
            }
        }
    }

    fn at(field: &Declaration) -> Option<Self> {
        let unused_bits = matches!(field.size, 1 | 2 | 4 | 8).then(|| 64 - 8 * field.size as u8)?;
        let mask = if field.is_signed { u64::MAX } else { u64::MAX >> unused_bits };
        Some(Self { mask, offset: field.offset.try_into().ok()?, unused_bits, ..Self::default() })
    }

    #[inline]
    pub(super) fn is_present(&self) -> bool {
        self.mask != 0
    }

    #[inline]
    pub(super) fn number<O: ByteOrder>(&self, window: &[u8; SLACK]) -> i64 {
        let loaded = O::read_u64(&window[usize::from(self.offset)..]);
        let is_little_endian = Order::of::<O>() == Order::Little;
        let at_top = if is_little_endian { loaded << (self.unused_bits & 63) } else { loaded };
        (at_top.cast_signed() >> (self.unused_bits & 63)) & self.mask.cast_signed()
    }

    /// The number in a field of one byte.
    #[inline]
    pub(super) fn byte(&self, window: &[u8; SLACK]) -> u8 {
        window[usize::from(self.offset)]
    }

    /// Whether it is absent, a number of at least 32 bits, or 16 bytes of text in the field itself.
    pub(super) fn is_usual(&self, key: &Key) -> bool {
        if key.is_text { usize::from(self.inline_len) == WORD } else { self.unused_bits <= 32 }
    }

    /// Whether it is a number of `size` bytes at `offset`.
    pub(super) fn is_at(&self, offset: usize, size: u8) -> bool {
        usize::from(self.offset) == offset && self.unused_bits == 64 - 8 * size
    }

    /// The bytes from the start of the field.
    #[inline(always)]
    pub(super) fn word<'a>(&self, window: &'a [u8; SLACK]) -> &'a [u8; WORD] {
        window[usize::from(self.offset)..].first_chunk().unwrap_or(&[0; WORD])
    }

    /// The length of the text in a field of 16 bytes, which ends at its NUL if it has one.
    #[inline(always)]
    fn word_len(&self, window: &[u8; SLACK]) -> usize {
        (Word::first(self.word(window)).is(0) | 1 << WORD).trailing_zeros() as usize
    }

    /// The text in a field of 16 bytes.
    #[inline(always)]
    pub(super) fn name<const N: usize>(&self, window: &[u8; SLACK]) -> Name<N> {
        Name::prefix(&window[usize::from(self.offset)..], self.word_len(window))
    }

    /// As [`name`](Self::name), in the form in which a thread's name is kept.
    #[inline(always)]
    pub(super) fn comm(&self, window: &[u8; SLACK]) -> Comm {
        Comm::within(self.word(window), self.word_len(window))
    }

    /// The text up to its NUL, or `None` if it lies outside the record.
    #[inline(always)]
    pub(super) fn text<O: ByteOrder, const N: usize>(
        &self,
        window: &[u8; SLACK],
        record: Raw<'_>,
    ) -> Option<Name<N>> {
        if N == WORD && usize::from(self.inline_len) == WORD {
            return Some(self.name(window));
        }
        let (start, len) = if self.inline_len > 0 {
            (usize::from(self.offset), usize::from(self.inline_len))
        } else {
            let place = self.number::<O>(window);
            (usize::from(self.base) + usize::from(place as u16), usize::from((place >> 16) as u16))
        };
        if start + len > record.len {
            return None;
        }
        let from = record.from.get(start..)?;
        let len = match from.first_chunk::<WORD>() {
            Some(word) if len <= WORD => {
                (Word::first(word).is(0) | 1 << len).trailing_zeros() as usize
            }
            _ => memchr::memchr(0, from.get(..len)?).unwrap_or(len),
        };
        Some(Name::prefix(from, len))
    }
}
