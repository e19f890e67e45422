//! The values in payloads, in every form that the tools print them.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{opt, value};

use crate::parse::text::{Span, between, digits, field, hex, literal, token};
use crate::parse::{Parsed, Rule, expected, inlined};

/// `236`, or `0xec (236)` as the tracefs option `fields` prints it.
#[inline(always)]
pub(super) fn number<'a, T: TryFrom<u64>>() -> impl Rule<'a, T> {
    inlined!(|input| {
        let (rest, value) = match digits().run(input)? {
            ([b'x', ..], _) => hex_and_decimal(input)?,
            (rest, (value, _)) => (rest, value),
        };
        match T::try_from(value) {
            Ok(value) => Ok((rest, value)),
            Err(_) => expected("a number that fits its field", input),
        }
    })
}

/// `0xec (236)`, `0xffffffff (-1)` or `0xec`.
#[inline(never)]
fn hex_and_decimal(input: &[u8]) -> Parsed<'_, u64> {
    let (input, value) = field("0x", hex).run(input)?;
    let Some(decimal) = input.strip_prefix(b" (") else { return Ok((input, value)) };
    let (input, _) = (opt(literal("-")), digits(), literal(")")).run(decimal)?;
    Ok((input, value))
}

/// `120` or `-1`. libtraceevent prints -1 as `4294967295`.
#[inline(always)]
pub(super) fn signed<'a>() -> impl Rule<'a, i32> {
    inlined!(|input| match input {
        [b'-', digits @ ..] => {
            let (rest, magnitude) = number::<u32>().run(digits)?;
            match i32::try_from(-i64::from(magnitude)) {
                Ok(value) => Ok((rest, value)),
                Err(_) => expected("a number that fits its field", input),
            }
        }
        _ => {
            let (rest, bits) = number::<u32>().run(input)?;
            Ok((rest, bits.cast_signed()))
        }
    })
}

/// `1`, `true`, or `(1)` as the option `fields` prints it.
#[inline]
pub(super) fn boolean(input: &[u8]) -> Parsed<'_, bool> {
    let nonzero = |number: u64| number != 0;
    alt((
        number().map(nonzero),
        value(true, literal("true")),
        value(false, literal("false")),
        between("(", number(), ")").map(nonzero),
    ))
    .run(input)
}

/// `S`, `R+`, `D|K`, `S|0x800`, `128` or `0x80 (128)`.
#[inline(always)]
pub(in crate::sched) fn state<'a>() -> impl Rule<'a, Span<'a>> {
    inlined!(|input| {
        let len = match input {
            [letter, after @ (b' ' | b'+'), ..] if letter.is_ascii_alphanumeric() => {
                1 + usize::from(*after == b'+')
            }
            _ => input.len() - state_items(input)?.0.len(),
        };
        Ok((&input[len..], Span { from: input, len }))
    })
}

#[inline(never)]
fn state_items(mut input: &[u8]) -> Parsed<'_, ()> {
    loop {
        input = match input {
            [b'0'..=b'9', ..] => number::<u64>().run(input)?.0,
            [letter, rest @ ..] if letter.is_ascii_alphabetic() || *letter == b'?' => rest,
            _ => return expected("a task state", input),
        };
        match input {
            [b'|', rest @ ..] => input = rest,
            [b'+', rest @ ..] | rest => return Ok((rest, ())),
        }
    }
}

/// A word that is not empty.
#[inline]
pub(super) fn word(input: &[u8]) -> Parsed<'_, Span<'_>> {
    match token().run(input)? {
        (_, Span { len: 0, .. }) => expected("a word", input),
        found => Ok(found),
    }
}
