//! Reading decimal digits eight at a time.

use super::mismatch::{Parsed, expected};

pub(crate) const POWERS_OF_TEN: [u64; 10] =
    [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];

/// Eight bytes, read as digits with no branch on how many there are.
#[derive(Clone, Copy)]
pub(super) struct Digits {
    values: u64,
    /// The top bit of the first byte that is no digit. Later bytes are not to be trusted.
    others: u64,
}

impl Digits {
    const BYTES: u64 = 0x0101_0101_0101_0101;

    #[inline]
    pub(super) fn new(bytes: [u8; 8]) -> Self {
        let values = u64::from_le_bytes(bytes) ^ (Self::BYTES * u64::from(b'0'));
        let others =
            (values.wrapping_add(Self::BYTES * (0x80 - 10)) | values) & (Self::BYTES * 0x80);
        Self { values, others }
    }

    /// The number of leading digits, unless it is all eight.
    #[inline]
    pub(super) fn len(self) -> Option<usize> {
        (self.others != 0).then(|| self.others.trailing_zeros() as usize / 8)
    }

    /// Whether there are just `len` leading digits.
    #[inline]
    pub(super) fn has_len(self, len: usize) -> bool {
        self.others << (56 - 8 * len) == 1 << 63
    }

    /// The value of the first `len` digits, for a `len` from 1 to 8.
    #[inline]
    pub(super) fn value(self, len: usize) -> u64 {
        let word = self.values << (64 - 8 * len);
        let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        // The mask changes nothing, but shows the compiler that the value fits in any field.
        (fours.wrapping_mul(10_000 << 32 | 1) >> 32) & 0x7ff_ffff
    }

    /// As [`value`](Self::value), in half the steps, for a `len` up to 4.
    #[inline]
    pub(super) fn short_value(self, len: usize) -> u64 {
        let word = (self.values as u32) << (32 - 8 * len);
        let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff;
        (pairs.wrapping_mul(100 << 16 | 1) >> 16).into()
    }

    #[inline(always)]
    pub(super) fn take(self, input: &[u8], len: usize) -> Parsed<'_, (u64, usize)> {
        if len == 0 {
            expected("a number", input)
        } else {
            Ok((&input[len..], (self.value(len), len)))
        }
    }
}

#[inline(never)]
pub(super) fn many_digits(input: &[u8]) -> Parsed<'_, (u64, usize)> {
    let len = input.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let push = |value: u64, digit: &u8| value.checked_mul(10)?.checked_add(u64::from(digit - b'0'));
    match input[..len].iter().try_fold(0, push) {
        Some(value) => Ok((&input[len..], (value, len))),
        None => expected("a number that fits in 64 bits", input),
    }
}
