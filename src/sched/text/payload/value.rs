//! The values in payloads, in every form that the tools print them.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{opt, value};

use crate::parse::pace::{Pace, Thorough};
use crate::parse::scan::WORD;
use crate::parse::text::{Span, between, field, hex, literal, token};
use crate::parse::{Parsed, Rule, expected, inlined};

/// `236`, or `0xec (236)` as the tracefs option `fields` prints it.
#[inline]
pub(super) fn number<'a, T: TryFrom<u64>>(pace: impl Pace) -> impl Rule<'a, T> {
    inlined!(|input| {
        match input {
            _ if pace.is_hex() => {
                let (input, _) = field("0x", pace.hex_digits()).run(input)?;
                between(" (", pace.unsigned(), ")").run(input)
            }
            [b'0', b'x', ..] if pace.is_thorough() => {
                let (rest, value) = hex_and_decimal(input)?;
                T::try_from(value)
                    .map_or(expected("a number that fits its field", input), |it| Ok((rest, it)))
            }
            // At the quick pace an `x` is left for the next leaf to fail on.
            _ => pace.unsigned().run(input),
        }
    })
}

/// `002`, or any other [`number`].
#[inline]
pub(super) fn padded_cpu<'a>(pace: impl Pace) -> impl Rule<'a, u32> {
    pace.usually::<3, _>(|cpu| cpu as u32, number(pace))
}

/// `0xec (236)`, `0xffffffff (-1)` or `0xec`.
#[inline(never)]
fn hex_and_decimal(input: &[u8]) -> Parsed<'_, u64> {
    let (rest, digits) = field("0x", Thorough.hex_digits()).run(input)?;
    if let Ok(found) = between(" (", Thorough.unsigned(), ")").run(rest) {
        return Ok(found);
    }
    let (rest, bits) = hex(digits.from)?;
    let (rest, _) = opt(between(" (-", Thorough.digits(), ")")).run(rest)?;
    Ok((rest, bits))
}

/// `120` or `-1`. libtraceevent prints -1 as `4294967295`.
#[inline]
pub(super) fn signed<'a>(pace: impl Pace) -> impl Rule<'a, i32> {
    let any = inlined!(|input| {
        let is_negative = input.first() == Some(&b'-');
        if let Some(rest @ [b']', ..]) = input.strip_prefix(b"4294967295") {
            return Ok((rest, -1));
        }
        match number::<u32>(pace).run(&input[is_negative.into()..])? {
            (rest, bits) if !is_negative => Ok((rest, bits.cast_signed())),
            (rest, magnitude @ ..=0x8000_0000) => {
                Ok((rest, magnitude.wrapping_neg().cast_signed()))
            }
            _ => expected("a number that fits its field", input),
        }
    });
    pace.usually::<3, _>(|prio| prio as i32, any)
}

/// `1`, `true`, or `(1)` as the option `fields` prints it.
#[inline]
pub(super) fn boolean(input: &[u8]) -> Parsed<'_, bool> {
    let nonzero = |number: u64| number != 0;
    alt((
        number(Thorough).map(nonzero),
        value(true, literal("true")),
        value(false, literal("false")),
        between("(", number(Thorough), ")").map(nonzero),
    ))
    .run(input)
}

/// `S`, `R+`, `D|K`, `S|0x800`, `128` or `0x80 (128)`.
#[inline]
pub(in crate::sched::text) fn state<'a>(pace: impl Pace) -> impl Rule<'a, Span<'a>> {
    inlined!(|input| {
        let len = match pace.window::<4>(input)? {
            [first, b' ' | b'+', ..] | [first, b'|', b'A'..=b'Z', b' ']
                if first.is_ascii_alphanumeric() =>
            {
                1 + usize::from(input[1] == b'+') + 2 * usize::from(input[1] == b'|')
            }
            [b'0'..=b'9', ..] if !pace.is_thorough() => {
                let len = input.len() - number::<u32>(pace).run(input)?.0.len();
                if len > WORD {
                    pace.slow_down()?;
                }
                len
            }
            _ => pace.slow_down().and_then(|()| Ok(input.len() - state_items(input)?.0.len()))?,
        };
        Ok((&input[len..], Span { from: input, len }))
    })
}

#[inline(never)]
fn state_items(mut input: &[u8]) -> Parsed<'_, ()> {
    loop {
        input = match input {
            [b'0'..=b'9', ..] => number::<u64>(Thorough).run(input)?.0,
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
