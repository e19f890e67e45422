//! The leaf parsers that scan text, at two paces.
//!
//! A grammar that takes a [`Pace`] is written once and compiled twice. At the quick pace each leaf
//! gives up where it would need a loop or a call, which leaves straight code with no bounds checks.
//! The caller then tries again at the thorough pace. Whatever parses quickly parses the same way
//! thoroughly.

use nom::Err;

use super::scan::{WORD, Word, position, window};
use super::text::Span;
use super::{Mismatch, Parsed, Rule, expected, inlined};
use crate::name::Name;

/// How hard a leaf tries.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pace {
    Quick,
    /// As quick, for text whose numbers are all printed as `0xec (236)`.
    QuickHex,
    Thorough,
}

/// The result of a step that takes no input.
pub(crate) type Tried<T> = Result<T, Err<Mismatch>>;

impl Pace {
    /// Fails at the quick pace. What follows it is compiled only for the thorough one.
    #[inline(always)]
    pub(crate) fn slow_down(self) -> Tried<()> {
        match self {
            Self::Quick | Self::QuickHex => expected("", &[]).map(|(_, ())| ()),
            Self::Thorough => Ok(()),
        }
    }

    /// The first `N` bytes. The end of the input reads as line feeds.
    #[inline(always)]
    pub(crate) fn window<const N: usize>(self, input: &[u8]) -> Tried<[u8; N]> {
        match input.first_chunk() {
            Some(bytes) => Ok(*bytes),
            None => self.slow_down().map(|()| window(input)),
        }
    }

    /// The word that starts `offset` bytes into `input`.
    #[inline(always)]
    pub(crate) fn word(self, input: &[u8], offset: usize) -> Tried<Word> {
        Ok(Word::first(&self.window::<WORD>(input.get(offset..).unwrap_or_default())?))
    }

    /// The index of the first byte that `stops` picks, or the length of `input`.
    #[inline(always)]
    pub(crate) fn position(self, input: &[u8], stops: impl Fn(Word) -> u32) -> Tried<usize> {
        if self == Self::Thorough {
            return Ok(position(input, stops));
        }
        for offset in [0, WORD] {
            if let mask @ 1.. = stops(self.word(input, offset)?) as u16 {
                return Ok(offset + mask.trailing_zeros() as usize);
            }
        }
        self.slow_down().map(|()| 0)
    }

    /// Any number of spaces and tabs. At the quick pace a tab is left for the next leaf to fail on.
    #[inline(always)]
    pub(crate) fn blanks<'a>(self) -> impl Rule<'a, ()> {
        inlined!(|input| {
            let tabs = |word: Word| if self == Self::Thorough { word.is(b'\t') } else { 0 };
            Ok((&input[self.position(input, |word| word.is_not(b' ') & !tabs(word))?..], ()))
        })
    }

    /// Everything up to a blank or a control character. It may be empty.
    #[inline(always)]
    pub(crate) fn token<'a>(self) -> impl Rule<'a, Span<'a>> {
        inlined!(|input| {
            let len = self.position(input, |word| word.within(0, b' '))?;
            Ok((&input[len..], Span { from: input, len }))
        })
    }

    /// Hexadecimal digits, as the kernel prints them. There may be none.
    #[inline(always)]
    pub(crate) fn hex_digits<'a>(self) -> impl Rule<'a, Span<'a>> {
        inlined!(|input| {
            let is_other =
                |word: Word| !(word.within(b'0', b'9') | word.within(b'a', b'f')) & 0xffff;
            let len = self.position(input, is_other)?;
            Ok((&input[len..], Span { from: input, len }))
        })
    }

    /// Decimal digits: their value, and how many there were.
    #[inline(always)]
    pub(crate) fn digits<'a>(self) -> impl Rule<'a, (u64, usize)> {
        inlined!(|input| {
            let first = Digits::new(self.window(input)?);
            if let Some(len) = first.len() {
                return first.take(input, len);
            }
            let second = Digits::new(self.window(&input[8..])?);
            match second.len() {
                Some(len) => {
                    let low = if len == 0 { 0 } else { second.value(len) };
                    Ok((&input[8 + len..], (first.value(8) * POWERS_OF_TEN[len] + low, 8 + len)))
                }
                None => self.slow_down().and_then(|()| many_digits(input)),
            }
        })
    }

    /// A decimal number with no sign.
    #[inline(always)]
    pub(crate) fn unsigned<'a, T: TryFrom<u64>>(self) -> impl Rule<'a, T> {
        inlined!(|input| {
            let first = Digits::new(self.window(input)?);
            let (rest, (value, _)) = match first.len() {
                Some(len) => first.take(input, len)?,
                // Few numbers in a field of 32 bits have eight digits.
                None if size_of::<T>() < 8 => self.slow_down().and_then(|()| many_digits(input))?,
                None => self.digits().run(input)?,
            };
            match T::try_from(value) {
                Ok(value) => Ok((rest, value)),
                Err(_) => expected("a number that fits its field", input),
            }
        })
    }

    /// The `text` that was found at this pace, which if quick is within one word.
    #[inline(always)]
    pub(crate) fn name(self, text: Span<'_>) -> Name {
        match self {
            Self::Quick | Self::QuickHex => {
                Name::within(*text.from.first_chunk().unwrap_or(&[0; WORD]), text.len)
            }
            Self::Thorough => text.name(),
        }
    }

    /// A number that as a rule has `N` digits, such as a padded one. When it has, the processor
    /// can go on to the next field without waiting for this one.
    #[inline(always)]
    pub(crate) fn usually<'a, const N: usize, T>(
        self,
        convert: impl Fn(u64) -> T,
        mut otherwise: impl Rule<'a, T>,
    ) -> impl Rule<'a, T> {
        inlined!(|input| {
            let digits = Digits::new(self.window(input)?);
            if digits.others << (56 - 8 * N) == 1 << 63 {
                return Ok((
                    &input[N..],
                    convert(if N <= 4 { digits.short_value(N) } else { digits.value(N) }),
                ));
            }
            otherwise.run(input)
        })
    }
}

pub(crate) const POWERS_OF_TEN: [u64; 10] =
    [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];

/// Eight bytes, read as digits with no branch on how many there are.
#[derive(Clone, Copy)]
struct Digits {
    values: u64,
    /// The top bit of the first byte that is no digit. Later bytes are not to be trusted.
    others: u64,
}

impl Digits {
    const BYTES: u64 = 0x0101_0101_0101_0101;

    #[inline(always)]
    fn new(bytes: [u8; 8]) -> Self {
        let values = u64::from_le_bytes(bytes) ^ (Self::BYTES * u64::from(b'0'));
        let others =
            (values.wrapping_add(Self::BYTES * (0x80 - 10)) | values) & (Self::BYTES * 0x80);
        Self { values, others }
    }

    /// The number of leading digits, unless it is all eight.
    #[inline(always)]
    fn len(self) -> Option<usize> {
        (self.others != 0).then(|| self.others.trailing_zeros() as usize / 8)
    }

    /// The value of the first `len` digits, for a `len` from 1 to 8.
    #[inline(always)]
    fn value(self, len: usize) -> u64 {
        let word = self.values << (64 - 8 * len);
        let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        // The mask changes nothing, but shows the compiler that the value fits in any field.
        (fours.wrapping_mul(10_000 << 32 | 1) >> 32) & 0x7ff_ffff
    }

    /// As [`value`](Self::value), in half the steps, for a `len` up to 4.
    #[inline(always)]
    fn short_value(self, len: usize) -> u64 {
        let word = (self.values as u32) << (32 - 8 * len);
        let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff;
        (pairs.wrapping_mul(100 << 16 | 1) >> 16).into()
    }

    #[inline(always)]
    fn take(self, input: &[u8], len: usize) -> Parsed<'_, (u64, usize)> {
        if len == 0 {
            expected("a number", input)
        } else {
            Ok((&input[len..], (self.value(len), len)))
        }
    }
}

#[inline(never)]
fn many_digits(input: &[u8]) -> Parsed<'_, (u64, usize)> {
    let len = input.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let push = |value: u64, digit: &u8| value.checked_mul(10)?.checked_add(u64::from(digit - b'0'));
    match input[..len].iter().try_fold(0, push) {
        Some(value) => Ok((&input[len..], (value, len))),
        None => expected("a number that fits in 64 bits", input),
    }
}

#[cfg(test)]
mod tests {
    use super::Pace::{Quick, Thorough};
    use super::*;

    #[test]
    fn numbers_of_every_length_are_exact_and_stop_at_any_other_byte() {
        for len in 1..=20 {
            let text = &"18446744073709551615"[..len];
            let value = text.parse().unwrap();
            for stop in (0..=u8::MAX).filter(|byte| !byte.is_ascii_digit()) {
                let input = [text.as_bytes(), &[stop], b"99999999"].concat();
                assert_eq!(Thorough.digits().run(&input).unwrap().1, (value, len));
                let quick = Quick.usually::<3, _>(|it| it, Quick.unsigned()).run(&input);
                assert_eq!(quick.ok().map(|(_, it)| it), (len < 16).then_some(value));
            }
        }
    }

    #[test]
    fn overflow_is_an_error() {
        assert!(Thorough.digits().run(b"18446744073709551616").is_err());
        assert!(Thorough.unsigned::<i32>().run(b"2147483648").is_err());
    }
}
