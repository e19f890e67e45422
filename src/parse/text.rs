//! Leaf parsers for text.
//!
//! Their input runs on past the end of the line, so that they can load whole words. None of them
//! steps over a line feed unless it says so.

use nom::Err;

use super::scan::{position, window};
use super::{Mismatch, Parsed, Rule, expected, inlined};
use crate::name::Name;

/// Some text, with the input after it still in reach so that it can be copied as whole words.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span<'a> {
    pub(crate) from: &'a [u8],
    pub(crate) len: usize,
}

impl<'a> Span<'a> {
    #[inline(always)]
    pub(crate) fn bytes(self) -> &'a [u8] {
        &self.from[..self.len]
    }

    #[inline(always)]
    pub(crate) fn name<const N: usize>(self) -> Name<N> {
        Name::prefix(self.from, self.len)
    }
}

/// Exactly `text`.
#[inline(always)]
pub(crate) fn literal<'a>(text: &'static str) -> impl Rule<'a, ()> {
    inlined!(|input| match input.strip_prefix(text.as_bytes()) {
        Some(rest) => Ok((rest, ())),
        None => Err(Err::Error(Mismatch { left: input.len(), expected: text, verbatim: true })),
    })
}

/// `key`, then a value.
#[inline(always)]
pub(crate) fn field<'a, T>(key: &'static str, mut value: impl Rule<'a, T>) -> impl Rule<'a, T> {
    inlined!(|input| value.run(literal(key).run(input)?.0))
}

/// A value between two literals.
#[inline(always)]
pub(crate) fn between<'a, T>(
    open: &'static str,
    value: impl Rule<'a, T>,
    close: &'static str,
) -> impl Rule<'a, T> {
    let mut parts = (literal(open), value, literal(close));
    inlined!(|input| {
        let (rest, ((), value, ())) = parts.run(input)?;
        Ok((rest, value))
    })
}

/// `key` and a value, if `key` is there. A bad value is an error, not an absence.
#[inline(always)]
pub(crate) fn optional<'a, T>(
    key: &'static str,
    mut value: impl Rule<'a, T>,
) -> impl Rule<'a, Option<T>> {
    inlined!(|input| match input.strip_prefix(key.as_bytes()) {
        Some(rest) => {
            let (rest, value) = value.run(rest)?;
            Ok((rest, Some(value)))
        }
        None => Ok((input, None)),
    })
}

/// `input` without its leading spaces and tabs.
#[inline(always)]
pub(crate) fn skip_blanks(input: &[u8]) -> &[u8] {
    &input[position(input, |word| word.is_not(b' ') & word.is_not(b'\t'))..]
}

/// Any number of spaces and tabs.
#[inline(always)]
pub(crate) fn blanks<'a>() -> impl Rule<'a, ()> {
    inlined!(|input| Ok((skip_blanks(input), ())))
}

/// Everything up to a blank or a control character. It may be empty.
#[inline(always)]
pub(crate) fn token<'a>() -> impl Rule<'a, Span<'a>> {
    inlined!(|input| {
        let len = position(input, |word| word.within(0, b' '));
        Ok((&input[len..], Span { from: input, len }))
    })
}

/// `input` up to its first line feed.
#[inline(always)]
pub(crate) fn first_line(input: &[u8]) -> &[u8] {
    &input[..position(input, |word| word.is(b'\n'))]
}

/// The rest of the line without trailing white space. Steps over the line feed.
#[inline(always)]
pub(crate) fn rest_of_line<'a>() -> impl Rule<'a, Span<'a>> {
    inlined!(|input| {
        let line = first_line(input);
        let rest = input.get(line.len() + 1..).unwrap_or_default();
        Ok((rest, Span { from: input, len: line.trim_ascii_end().len() }))
    })
}

/// Nothing but white space up to the end of the line. Steps over the line feed.
pub(crate) fn end_of_line(input: &[u8]) -> Parsed<'_, ()> {
    match rest_of_line().run(input)? {
        (rest, Span { len: 0, .. }) => Ok((rest, ())),
        _ => expected("the end of the line", input),
    }
}

/// Decimal digits: their value, and how many there were.
#[inline(always)]
pub(crate) fn digits<'a>() -> impl Rule<'a, (u64, usize)> {
    const BYTES: u64 = 0x0101_0101_0101_0101;
    inlined!(|input| {
        // Up to seven digits are read as one word, with no branch on their number.
        let word = u64::from_le_bytes(window(input)) ^ (BYTES * b'0' as u64);
        let others = (word.wrapping_add(BYTES * 0x76) | word) & (BYTES * 0x80);
        if others == 0 {
            return long_digits(input, eight_digits(word));
        }
        let len = others.trailing_zeros() as usize / 8;
        if len == 0 {
            return expected("a number", input);
        }
        Ok((&input[len..], (eight_digits(word << (64 - 8 * len)), len)))
    })
}

/// The number whose digits are the bytes of `word`, the lowest byte first.
#[inline(always)]
fn eight_digits(word: u64) -> u64 {
    let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// Goes on from the `value` of the first eight digits.
#[inline(always)]
fn long_digits(input: &[u8], mut value: u64) -> Parsed<'_, (u64, usize)> {
    let mut len = 8;
    while let Some(digit @ b'0'..=b'9') = input.get(len) {
        match value.checked_mul(10).and_then(|tens| tens.checked_add(u64::from(digit - b'0'))) {
            Some(more) => value = more,
            None => return expected("a number that fits in 64 bits", input),
        }
        len += 1;
    }
    Ok((&input[len..], (value, len)))
}

/// A decimal number with no sign.
#[inline(always)]
pub(crate) fn unsigned<'a, T: TryFrom<u64>>() -> impl Rule<'a, T> {
    inlined!(|input| {
        let (rest, (value, _)) = digits().run(input)?;
        match T::try_from(value) {
            Ok(value) => Ok((rest, value)),
            Err(_) => expected("a number that fits its field", input),
        }
    })
}

/// Hexadecimal digits with no prefix.
#[inline]
pub(crate) fn hex(input: &[u8]) -> Parsed<'_, u64> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16).map(u64::from);
    let (mut value, mut len) = (0, 0);
    while let Some(digit) = input.get(len).and_then(digit) {
        value = value << 4 | digit;
        len += 1;
    }
    match len {
        1..=16 => Ok((&input[len..], value)),
        _ => expected("a hexadecimal number of at most 64 bits", input),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_are_exact_and_stop_at_any_other_byte() {
        for len in 1..=20 {
            let text = &"18446744073709551615"[..len];
            for stop in (0..=u8::MAX).filter(|byte| !byte.is_ascii_digit()) {
                let input = [text.as_bytes(), &[stop], b"99999999"].concat();
                assert_eq!(digits().run(&input).unwrap().1, (text.parse().unwrap(), len));
            }
        }
    }

    #[test]
    fn overflow_is_an_error() {
        assert!(digits().run(b"18446744073709551616").is_err());
        assert!(unsigned::<i32>().run(b"2147483648").is_err());
        assert!(hex(b"10000000000000000").is_err());
    }
}
