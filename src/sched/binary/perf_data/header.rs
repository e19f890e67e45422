//! The grammar of the header.

use std::ops::Range;

use nom::Parser;
use nom::branch::alt;
use nom::bytes::streaming::tag;
use nom::combinator::value;

use crate::parse::binary::take;
use crate::parse::{Parsed, Rule, expected};
use crate::sched::binary::order::Order;

pub(super) const A_HEADER: &str = "the header of a perf.data file";

/// The bytes of an offset and a size.
pub(super) const SECTION_BYTES: usize = 16;

const PIPE_HEADER_BYTES: u64 = 16;
const FILE_HEADER_BYTES: u64 = 104;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mode {
    /// The header points to the attributes, the records and the features.
    File,
    /// There are only records, and the first ones describe the others.
    Pipe,
}

/// What both modes start with.
pub(super) struct Start {
    pub(super) order: Order,
    pub(super) mode: Mode,
}

/// The rest of the header in file mode.
pub(super) struct FileHeader {
    /// The bytes of one entry in `attributes`.
    pub(super) entry_bytes: u64,
    pub(super) attributes: Range<u64>,
    pub(super) data: Range<u64>,
    /// The numbers of the features that the table after the data lists.
    pub(super) features: Vec<u64>,
}

/// `PERFILE2`, as a number in the file's byte order, and the size of the header.
pub(super) fn start(input: &[u8]) -> Parsed<'_, Start> {
    let (input, order) =
        alt((value(Order::Little, tag("PERFILE2")), value(Order::Big, tag("2ELIFREP"))))
            .run(input)?;
    match order.number(input)? {
        (rest, PIPE_HEADER_BYTES) => Ok((rest, Start { order, mode: Mode::Pipe })),
        (rest, FILE_HEADER_BYTES) => Ok((rest, Start { order, mode: Mode::File })),
        _ => expected("a header of 16 or 104 bytes", input),
    }
}

pub(super) fn file_header(input: &[u8], order: Order) -> Parsed<'_, FileHeader> {
    let section = |input| section(input, order);
    (|input| order.number(input), section, section, take(SECTION_BYTES), take(32))
        .map(|(entry_bytes, attributes, data, _, bits)| FileHeader {
            entry_bytes,
            attributes,
            data,
            features: features(bits, order),
        })
        .run(input)
}

/// An offset and a size.
pub(super) fn section(input: &[u8], order: Order) -> Parsed<'_, Range<u64>> {
    let word = |input| order.number::<u64>(input);
    (word, word).map(|(offset, size)| offset..offset.saturating_add(size)).run(input)
}

/// The bits that are set. They are stored in the recorder's `long`s, whose size the file does not
/// state. perf always writes the host's name, so that bit shows it.
fn features(bits: &[u8], order: Order) -> Vec<u64> {
    const HOST_NAME: u64 = 3;
    let in_words_of = |width: u64| -> Vec<u64> {
        let words = bits.chunks(width as usize / 8).map(|word| order.unsigned(word));
        let flags = words.flat_map(|word| (0..width).map(move |bit| word >> bit & 1 == 1));
        (0..).zip(flags).filter_map(|(number, is_set)| is_set.then_some(number)).collect()
    };
    let (wide, narrow) = (in_words_of(64), in_words_of(32));
    if !wide.contains(&HOST_NAME) && narrow.contains(&HOST_NAME) { narrow } else { wide }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn big_endian_features_are_found_in_words_of_either_size() {
        let (mut wide, mut narrow) = ([0; 32], [0; 32]);
        (wide[7], narrow[3]) = (0b1010, 0b1010);
        assert_eq!(features(&wide, Order::Big), [1, 3]);
        assert_eq!(features(&narrow, Order::Big), [1, 3]);
    }
}
