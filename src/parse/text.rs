//! Leaf parsers for text.
//!
//! Their input runs on past the end of the line, so that they can load whole words. None of them
//! steps over a line feed unless it says so.

use nom::Err;

use super::mismatch::{Mismatch, Parsed, expected};
use super::pace::{Pace, Thorough};
use super::rule::{Rule, inlined};
pub(crate) use super::scan::first_line;
use super::scan::position;
pub(crate) use super::span::Span;

/// Exactly `text`.
#[inline]
pub(crate) fn literal<'a>(text: &'static str) -> impl Rule<'a, ()> {
    inlined!(|input| match input.strip_prefix(text.as_bytes()) {
        Some(rest) => Ok((rest, ())),
        None => Err(Err::Error(Mismatch::of_literal(text, input))),
    })
}

/// `key`, then a value.
#[inline]
pub(crate) fn field<'a, T>(key: &'static str, mut value: impl Rule<'a, T>) -> impl Rule<'a, T> {
    inlined!(|input| value.run(literal(key).run(input)?.0))
}

/// A value between two literals.
#[inline]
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
#[inline]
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
#[inline]
pub(crate) fn skip_blanks(input: &[u8]) -> &[u8] {
    &input[position(input, |word| word.is_not(b' ') & word.is_not(b'\t'))..]
}

/// Any number of spaces and tabs.
#[inline]
pub(crate) fn blanks<'a>() -> impl Rule<'a, ()> {
    Thorough.blanks()
}

/// Everything up to a blank or a control character. It may be empty.
#[inline]
pub(crate) fn token<'a>() -> impl Rule<'a, Span<'a>> {
    Thorough.token()
}

/// The rest of the line without trailing white space. Steps over the line feed.
#[inline]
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

/// A decimal number with no sign.
#[inline]
pub(crate) fn unsigned<'a, T: TryFrom<u64>>() -> impl Rule<'a, T> {
    Thorough.unsigned()
}

/// A number whose value is not wanted.
pub(crate) fn digits(input: &[u8]) -> Parsed<'_, ()> {
    Thorough.digits().run(input).map(|(rest, _)| (rest, ()))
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
