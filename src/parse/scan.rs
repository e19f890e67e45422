//! Finding bytes sixteen at a time.
//!
//! The fields of a trace line are too short to pay for a call to `memchr`.

use wide::u8x16;

pub(crate) const WORD: usize = 16;

/// The first `N` bytes of `input`. Its end reads as line feeds.
#[inline]
pub(crate) fn window<const N: usize>(input: &[u8]) -> [u8; N] {
    #[cold]
    fn padded<const N: usize>(input: &[u8]) -> [u8; N] {
        let mut bytes = [b'\n'; N];
        bytes[..input.len()].copy_from_slice(input);
        bytes
    }
    match input.first_chunk() {
        Some(bytes) => *bytes,
        None => padded(input),
    }
}

/// Sixteen bytes. Each test gives a mask in which bit `i` stands for byte `i`.
#[derive(Clone, Copy)]
pub(crate) struct Word(u8x16);

impl Word {
    #[inline]
    pub(crate) fn first(input: &[u8]) -> Self {
        Self(u8x16::from_array(window(input)))
    }

    #[inline]
    pub(crate) fn is(self, byte: u8) -> u32 {
        self.0.simd_eq(u8x16::splat(byte)).to_bitmask()
    }

    #[inline]
    pub(crate) fn equals(self, other: Self) -> u32 {
        self.0.simd_eq(other.0).to_bitmask()
    }

    #[inline]
    pub(crate) fn is_not(self, byte: u8) -> u32 {
        self.is(byte) ^ 0xffff
    }

    #[inline]
    pub(crate) fn within(self, low: u8, high: u8) -> u32 {
        let above_low = self.0 - u8x16::splat(low);
        above_low.min(u8x16::splat(high - low)).simd_eq(above_low).to_bitmask()
    }
}

/// The index of the first byte that `stops` picks, or the length of `input`.
#[inline]
pub(crate) fn position(input: &[u8], stops: impl Fn(Word) -> u32) -> usize {
    let mut rest = input;
    while let Some((word, after)) = rest.split_first_chunk::<WORD>() {
        let mask = stops(Word::first(word));
        if mask != 0 {
            return input.len() - rest.len() + mask.trailing_zeros() as usize;
        }
        rest = after;
    }
    let mask = stops(Word::first(rest)) | 1 << rest.len();
    input.len() - rest.len() + mask.trailing_zeros() as usize
}

/// `input` up to its first line feed.
#[inline]
pub(crate) fn first_line(input: &[u8]) -> &[u8] {
    &input[..position(input, |word| word.is(b'\n'))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_is_found_at_every_distance_and_a_missing_one_at_the_end() {
        for len in 0..50 {
            let mut text = vec![b'a'; len];
            assert_eq!(position(&text, |word| word.is(0)), len);
            text.extend(b"\0bb\0");
            assert_eq!(position(&text, |word| word.is(0)), len);
        }
    }
}
