//! The wire format of protocol buffers.

use nom::number::complete::{le_u32, le_u64};
use nom::{Err, Needed, Parser};

use super::{Mismatch, Parsed, expected};

/// The most bytes of a varint, which a negative number always takes.
pub(crate) const MAX_VARINT_BYTES: usize = 10;

// The wire types, which are the low three bits of a tag.
const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

/// One field of a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Field<'a> {
    pub(crate) number: u32,
    pub(crate) value: Value<'a>,
}

/// What a field holds, as far as the wire format tells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value<'a> {
    Number(u64),
    /// Text, a message or a packed array.
    Bytes(&'a [u8]),
}

/// `e0 80 80 00`: seven bits in each byte, the lowest first. Writers may pad it, as here.
#[inline(always)]
pub(crate) fn varint(input: &[u8]) -> Parsed<'_, u64> {
    match *input {
        [low @ ..0x80, ref rest @ ..] => Ok((rest, low.into())),
        [low, high @ ..0x80, ref rest @ ..] => {
            Ok((rest, u64::from(low & 0x7f) | u64::from(high) << 7))
        }
        _ => any_varint(input),
    }
}

/// As [`varint`], for numbers whose lengths vary at random. Up to eight bytes take no branch.
#[inline(always)]
pub(crate) fn any_varint(input: &[u8]) -> Parsed<'_, u64> {
    const LAST_BYTE: u64 = 0x8080_8080_8080_8080;
    let word = input.first_chunk().map_or(LAST_BYTE, |&bytes| u64::from_le_bytes(bytes));
    let ends = !word & LAST_BYTE;
    if ends == 0 {
        return long_varint(input);
    }
    // The groups of seven bits close up in pairs, then in fours, and then all together.
    let bits = word & (ends ^ (ends - 1));
    let pairs = bits & 0x007f_007f_007f_007f | (bits & 0x7f00_7f00_7f00_7f00) >> 1;
    let fours = pairs & 0x0000_3fff_0000_3fff | (pairs & 0x3fff_0000_3fff_0000) >> 2;
    let value = fours & 0x0fff_ffff | (fours >> 32) << 28;
    Ok((&input[ends.trailing_zeros() as usize / 8 + 1..], value))
}

#[inline(never)]
fn long_varint(input: &[u8]) -> Parsed<'_, u64> {
    let mut value = 0;
    for index in 0..MAX_VARINT_BYTES {
        let Some(&byte) = input.get(index) else { return Err(Err::Incomplete(Needed::Unknown)) };
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return Ok((&input[index + 1..], value));
        }
    }
    expected("a varint of at most ten bytes", input)
}

/// A tag and its value. It is incomplete if the value runs past the end of `input`.
#[inline(always)]
pub(crate) fn field(input: &[u8]) -> Parsed<'_, Field<'_>> {
    let cut = |_: Err<Mismatch>| Err::Incomplete(Needed::Unknown);
    let (rest, tag) = varint(input)?;
    let Ok(number @ 1..) = u32::try_from(tag >> 3) else { return expected("a field's tag", input) };
    let (rest, value) = match tag & 7 {
        VARINT => varint.map(Value::Number).parse(rest)?,
        DELIMITED => {
            let (rest, len) = varint(rest)?;
            let len = usize::try_from(len).unwrap_or(usize::MAX);
            let (bytes, rest) =
                rest.split_at_checked(len).ok_or(Err::Incomplete(Needed::Unknown))?;
            (rest, Value::Bytes(bytes))
        }
        FIXED_64 => le_u64.map(Value::Number).parse(rest).map_err(cut)?,
        FIXED_32 => le_u32.map(|it| Value::Number(it.into())).parse(rest).map_err(cut)?,
        _ => return expected("a field's tag", input),
    };
    Ok((rest, Field { number, value }))
}

/// Hands each field of a whole `message` to `found`, until that fails.
#[inline(always)]
pub(crate) fn each_field<'a>(
    mut message: &'a [u8],
    mut found: impl FnMut(u32, Value<'a>) -> Result<(), Malformed>,
) -> Result<(), Malformed> {
    while !message.is_empty() {
        let (rest, Field { number, value }) = field(message).map_err(|_| Malformed)?;
        found(number, value)?;
        message = rest;
    }
    Ok(())
}

/// The bytes are not the message that they should be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Malformed;

/// The fields of `message` that are numbered from 1 to `N`. Of a repeated one it gives the last.
pub(crate) fn leading<const N: usize>(message: &[u8]) -> Result<[Option<Value<'_>>; N], Malformed> {
    let mut values = [None; N];
    each_field(message, |number, value| {
        if let Some(slot) = values.get_mut(number as usize - 1) {
            *slot = Some(value);
        }
        Ok(())
    })?;
    Ok(values)
}

impl<'a> Value<'a> {
    pub(crate) fn number(self) -> Option<u64> {
        match self {
            Self::Number(number) => Some(number),
            Self::Bytes(_) => None,
        }
    }

    pub(crate) fn bytes(self) -> Option<&'a [u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            Self::Number(_) => None,
        }
    }
}

impl Field<'_> {
    /// Appends the field to a message.
    pub(crate) fn write(self, out: &mut Vec<u8>) {
        let (wire_type, head, tail) = match self.value {
            Value::Number(number) => (VARINT, number, &[][..]),
            Value::Bytes(bytes) => (DELIMITED, bytes.len() as u64, bytes),
        };
        for mut number in [u64::from(self.number) << 3 | wire_type, head] {
            while number >= 0x80 {
                out.push(number as u8 | 0x80);
                number >>= 7;
            }
            out.push(number as u8);
        }
        out.extend(tail);
    }
}

/// `0a 57`: what stands before each packet of a Perfetto trace. It gives the packet's length.
pub(crate) fn packet_header(input: &[u8]) -> Parsed<'_, u64> {
    match input {
        [] => Err(Err::Incomplete(Needed::Unknown)),
        [b'\n', rest @ ..] => varint(rest),
        _ => expected("the start of a packet", input),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_varint_may_be_padded_or_negative_but_not_endless() {
        assert_eq!(varint(b"\xe0\x80\x80\x00!"), Ok((&b"!"[..], 96)));
        assert_eq!(varint(b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01").unwrap().1 as i32, -1);
        assert!(matches!(varint(&[0x80; 11]), Err(Err::Error(_))));
    }

    #[test]
    fn a_varint_of_any_length_is_the_same_with_and_without_bytes_after_it() {
        for value in (0..64).map(|shift| 0xfedc_ba98_7654_3211_u64 >> shift) {
            let mut bytes = vec![];
            Field { number: 1, value: Value::Number(value) }.write(&mut bytes);
            assert_eq!(any_varint(&bytes[1..]), Ok((&[][..], value)));
            bytes.extend([0xff; 9]);
            assert_eq!(any_varint(&bytes[1..]), Ok((&[0xff; 9][..], value)));
        }
    }

    #[test]
    fn a_written_field_parses_back_and_a_cut_one_is_incomplete() {
        for value in [Value::Number(300), Value::Bytes(b"text")] {
            let (written, mut bytes) = (Field { number: 65536, value }, vec![]);
            written.write(&mut bytes);
            assert_eq!(field(&bytes), Ok((&[][..], written)));
            assert!(matches!(field(&bytes[..bytes.len() - 1]), Err(Err::Incomplete(_))));
        }
    }
}
