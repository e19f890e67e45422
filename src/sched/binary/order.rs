//! A byte order that is known only when a file is read.

use byteorder::{BigEndian, ByteOrder, LittleEndian};

use crate::parse::binary::{Number, number, take};
use crate::parse::{Parsed, Rule};

/// A byte order as a value. Headers use it, so that their grammars are compiled only once. The
/// grammars of events take the order as a type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Order {
    Little,
    Big,
}

impl Order {
    /// The byte order `O` as a value, which is a constant once compiled.
    #[inline]
    pub(super) fn of<O: ByteOrder>() -> Self {
        if O::read_u16(&[1, 0]) == 1 { Self::Little } else { Self::Big }
    }

    pub(super) fn number<T: Number>(self, input: &[u8]) -> Parsed<'_, T> {
        match self {
            Self::Little => number::<LittleEndian, T>().run(input),
            Self::Big => number::<BigEndian, T>().run(input),
        }
    }

    /// A length of type `L`, then that many bytes.
    pub(super) fn blob<L: Number + Into<u64>>(self, input: &[u8]) -> Parsed<'_, &[u8]> {
        let (input, len) = self.number::<L>(input)?;
        take(usize::try_from(len.into()).unwrap_or(usize::MAX)).run(input)
    }

    /// The unsigned number that fills `bytes`, of which at most eight count.
    pub(super) fn unsigned(self, bytes: &[u8]) -> u64 {
        let append = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        match self {
            Self::Little => bytes.iter().rev().fold(0, append),
            Self::Big => bytes.iter().fold(0, append),
        }
    }
}

/// Text and the NUL that ends it.
pub(super) fn terminated(input: &[u8]) -> Parsed<'_, &[u8]> {
    let len = memchr::memchr(0, input).unwrap_or(input.len());
    let (rest, text) = take(len + 1).run(input)?;
    Ok((rest, &text[..len]))
}
