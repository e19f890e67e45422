//! Writing protobuf fields straight into a buffer, for the messages that are too common to be built.

use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint};

/// A buffer that takes the fields of a message, each by its number.
pub(super) trait Wire {
    fn unsigned(&mut self, field: u32, value: impl Into<u64>);

    /// An `int32` or an `int64`. Neither is zigzag.
    #[inline(always)]
    fn signed(&mut self, field: u32, value: impl Into<i64>) {
        self.unsigned(field, value.into().cast_unsigned());
    }

    /// A `fixed64`, or the bits of a `double`.
    fn fixed(&mut self, field: u32, value: u64);

    /// A string, or a message that is encoded already.
    fn bytes(&mut self, field: u32, value: &[u8]);

    /// A message whose fields `fill` writes.
    fn nested(&mut self, field: u32, fill: impl FnOnce(&mut Self));
}

impl Wire for Vec<u8> {
    #[inline(always)]
    fn unsigned(&mut self, field: u32, value: impl Into<u64>) {
        key(field, WireType::Varint, self);
        varint(value.into(), self);
    }

    #[inline(always)]
    fn fixed(&mut self, field: u32, value: u64) {
        key(field, WireType::SixtyFourBit, self);
        self.extend_from_slice(&value.to_le_bytes());
    }

    #[inline(always)]
    fn bytes(&mut self, field: u32, value: &[u8]) {
        key(field, WireType::LengthDelimited, self);
        varint(value.len() as u64, self);
        self.extend_from_slice(value);
    }

    #[inline(always)]
    fn nested(&mut self, field: u32, fill: impl FnOnce(&mut Self)) {
        key(field, WireType::LengthDelimited, self);
        // Nearly every length takes one byte, so that much is kept free.
        let place = self.len();
        self.push(0);
        fill(self);
        match self.len() - place - 1 {
            length @ ..ONE_BYTE => self[place] = length as u8,
            length => widen(self, place, length),
        }
    }
}

/// A varint below this is its own single byte.
const ONE_BYTE: usize = 0x80;

/// The field number is a constant wherever this is inlined, so only one arm is left.
#[inline(always)]
fn key(field: u32, wire_type: WireType, out: &mut Vec<u8>) {
    match field {
        ..16 => out.push((field << 3) as u8 | wire_type as u8),
        _ => encode_key(field, wire_type, out),
    }
}

/// Appends a number with no key, as in a packed array.
#[inline(always)]
pub(super) fn varint(value: u64, out: &mut Vec<u8>) {
    const TWO_BYTES: u64 = 1 << 14;
    match value {
        _ if value < ONE_BYTE as u64 => out.push(value as u8),
        ..TWO_BYTES => out.extend_from_slice(&[value as u8 | 0x80, (value >> 7) as u8]),
        _ => long_varint(value, out),
    }
}

/// prost checks for room at each byte, which is most of the cost of a time. So a number of up to
/// eight bytes is spread over one word, seven bits to a byte.
#[inline]
fn long_varint(value: u64, out: &mut Vec<u8>) {
    let length = encoded_len_varint(value);
    if length > size_of::<u64>() {
        return encode_varint(value, out);
    }
    let halves = value & 0x0fff_ffff | (value & !0x0fff_ffff) << 4;
    let quarters = halves & 0x0000_3fff_0000_3fff | (halves & 0x0fff_c000_0fff_c000) << 2;
    let bytes = quarters & 0x007f_007f_007f_007f | (quarters & 0x3f80_3f80_3f80_3f80) << 1;
    let more_follows = 0x0080_8080_8080_8080_u64 >> (8 * (size_of::<u64>() - length));
    let end = out.len() + length;
    out.extend_from_slice(&(bytes | more_follows).to_le_bytes());
    out.truncate(end);
}

/// Puts a length of several bytes in the one that was kept free at `place`.
#[cold]
fn widen(out: &mut Vec<u8>, place: usize, length: usize) {
    let mut bytes = vec![];
    varint(length as u64, &mut bytes);
    out.splice(place..=place, bytes);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_lengths_of_every_size_are_what_prost_writes() {
        let (mut ours, mut prosts) = (vec![], vec![]);
        for value in
            (0..64).flat_map(|bit| [1 << bit, u64::MAX >> bit, 0x9e37_79b9_7f4a_7c15 >> bit])
        {
            ours.unsigned(47, value);
            prost::encoding::uint64::encode(47, &value, &mut prosts);
        }
        for body in [0, 127, 128, 20_000].map(|length| vec![7; length]) {
            ours.nested(3, |it| it.extend(&body));
            prost::encoding::bytes::encode(3, &body, &mut prosts);
        }
        assert_eq!(ours, prosts);
    }
}
