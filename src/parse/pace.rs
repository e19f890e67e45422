//! The leaf parsers that scan text, at each pace.
//!
//! A grammar that takes a [`Pace`] is written once and compiled for each pace that it is called at.
//! At a quick pace each leaf gives up where it would need a loop or a call, which leaves straight
//! code with no bounds checks. The caller then tries again at the thorough pace. Whatever parses
//! quickly parses the same way thoroughly.

use nom::Err;

use super::digits::{Digits, POWERS_OF_TEN, many_digits};
use super::mismatch::{Mismatch, Parsed, expected};
use super::rule::{Rule, inlined};
use super::scan::{WORD, Word, position, window};
use super::span::Span;
use crate::name::Name;

/// Gives up on anything unusual.
#[derive(Clone, Copy)]
pub(crate) struct Quick;

/// As [`Quick`], for text whose numbers are all printed as `0xec (236)`.
#[derive(Clone, Copy)]
pub(crate) struct QuickHex;

/// Loops and backtracks as far as it takes.
#[derive(Clone, Copy)]
pub(crate) struct Thorough;

impl Pace for Quick {}

impl Pace for QuickHex {
    const IS_HEX: bool = true;
}

impl Pace for Thorough {
    const IS_THOROUGH: bool = true;
}

/// The result of a step that takes no input.
pub(crate) type Tried<T> = Result<T, Err<Mismatch>>;

/// How hard a leaf tries. It is a type, so that the code for one pace holds nothing of the others.
pub(crate) trait Pace: Copy + 'static {
    const IS_THOROUGH: bool = false;
    const IS_HEX: bool = false;

    #[inline]
    fn is_thorough(self) -> bool {
        Self::IS_THOROUGH
    }

    #[inline]
    fn is_hex(self) -> bool {
        Self::IS_HEX
    }

    /// Fails at a quick pace. What follows it is compiled only for the thorough one.
    #[inline]
    fn slow_down(self) -> Tried<()> {
        if Self::IS_THOROUGH { Ok(()) } else { expected("", &[]).map(|(_, ())| ()) }
    }

    /// The first `N` bytes. The end of the input reads as line feeds.
    #[inline]
    fn window<const N: usize>(self, input: &[u8]) -> Tried<[u8; N]> {
        match input.first_chunk() {
            Some(bytes) => Ok(*bytes),
            None => self.slow_down().map(|()| window(input)),
        }
    }

    /// The word that starts `offset` bytes into `input`.
    #[inline]
    fn word(self, input: &[u8], offset: usize) -> Tried<Word> {
        Ok(Word::first(&self.window::<WORD>(input.get(offset..).unwrap_or_default())?))
    }

    /// The index of the first byte that `stops` picks, or the length of `input`.
    #[inline(always)]
    fn position(self, input: &[u8], stops: impl Fn(Word) -> u32) -> Tried<usize> {
        if Self::IS_THOROUGH {
            return Ok(position(input, stops));
        }
        for offset in [0, WORD] {
            if let mask @ 1.. = stops(self.word(input, offset)?) as u16 {
                return Ok(offset + mask.trailing_zeros() as usize);
            }
        }
        self.slow_down().map(|()| 0)
    }

    /// Any number of spaces and tabs. At a quick pace a tab is left for the next leaf to fail on.
    #[inline]
    fn blanks<'a>(self) -> impl Rule<'a, ()> {
        inlined!(|input| {
            let tabs = |word: Word| if Self::IS_THOROUGH { word.is(b'\t') } else { 0 };
            Ok((&input[self.position(input, |word| word.is_not(b' ') & !tabs(word))?..], ()))
        })
    }

    /// Everything up to a blank or a control character. It may be empty.
    #[inline]
    fn token<'a>(self) -> impl Rule<'a, Span<'a>> {
        inlined!(|input| {
            let len = self.position(input, |word| word.within(0, b' '))?;
            Ok((&input[len..], Span { from: input, len }))
        })
    }

    /// Hexadecimal digits, as the kernel prints them. There may be none.
    #[inline]
    fn hex_digits<'a>(self) -> impl Rule<'a, Span<'a>> {
        inlined!(|input| {
            let is_other =
                |word: Word| !(word.within(b'0', b'9') | word.within(b'a', b'f')) & 0xffff;
            let len = self.position(input, is_other)?;
            Ok((&input[len..], Span { from: input, len }))
        })
    }

    /// Decimal digits: their value, and how many there were.
    #[inline]
    fn digits<'a>(self) -> impl Rule<'a, (u64, usize)> {
        inlined!(|input| if Self::IS_THOROUGH {
            thorough_digits(input)
        } else {
            digits(self, input)
        })
    }

    /// A decimal number with no sign.
    #[inline]
    fn unsigned<'a, T: TryFrom<u64>>(self) -> impl Rule<'a, T> {
        inlined!(|input| {
            // Few numbers in a field of 32 bits have eight digits, so a quick pace leaves those out.
            let (rest, (value, _)) = if Self::IS_THOROUGH || size_of::<T>() == 8 {
                self.digits().run(input)?
            } else {
                let digits = Digits::new(self.window(input)?);
                digits.len().map_or(expected("", input), |len| digits.take(input, len))?
            };
            match T::try_from(value) {
                Ok(value) => Ok((rest, value)),
                Err(_) => expected("a number that fits its field", input),
            }
        })
    }

    /// The `text` that was found at this pace, which if quick is within one word.
    #[inline]
    fn name(self, text: Span<'_>) -> Name {
        if Self::IS_THOROUGH {
            return text.name();
        }
        Name::within(*text.from.first_chunk().unwrap_or(&[0; WORD]), text.len)
    }

    /// A number that as a rule has `N` digits, such as a padded one. When it has, the processor
    /// can go on to the next field without waiting for this one.
    #[inline]
    fn usually<'a, const N: usize, T>(
        self,
        convert: impl Fn(u64) -> T,
        mut otherwise: impl Rule<'a, T>,
    ) -> impl Rule<'a, T> {
        inlined!(|input| {
            if !Self::IS_THOROUGH {
                let digits = Digits::new(self.window(input)?);
                if digits.has_len(N) {
                    let value = if N <= 4 { digits.short_value(N) } else { digits.value(N) };
                    return Ok((&input[N..], convert(value)));
                }
            }
            otherwise.run(input)
        })
    }
}

#[inline(always)]
fn digits(pace: impl Pace, input: &[u8]) -> Parsed<'_, (u64, usize)> {
    let first = Digits::new(pace.window(input)?);
    if let Some(len) = first.len() {
        return first.take(input, len);
    }
    let second = Digits::new(pace.window(&input[8..])?);
    match second.len() {
        Some(len) => {
            let low = if len == 0 { 0 } else { second.value(len) };
            Ok((&input[8 + len..], (first.value(8) * POWERS_OF_TEN[len] + low, 8 + len)))
        }
        None => pace.slow_down().and_then(|()| many_digits(input)),
    }
}

fn thorough_digits(input: &[u8]) -> Parsed<'_, (u64, usize)> {
    digits(Thorough, input)
}

#[cfg(test)]
mod tests {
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
