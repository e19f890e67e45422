//! The part of `sched_switch`'s `print fmt` that says what its states mean:
//!
//! ```text
//! REC->prev_state & (1024-1) ? __print_flags(REC->prev_state & (1024-1), "|", { 1, "S"} , { 2, "D" }) : "R",
//! REC->prev_state & 1024 ? "+" : ""
//! ```

use bstr::ByteSlice;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{take_while, take_while_m_n};
use nom::combinator::{opt, value};
use nom::multi::many_m_n;

use crate::parse::text::{between, blanks, field, hex, literal, unsigned};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::binary::states::{Letter, Meaning};

/// The deepest that brackets may nest. The kernel's go six deep.
const MAX_DEPTH: usize = 32;

/// The operators of constant expressions, from the one that binds least.
const LEVELS: [&[&str]; 3] = [&["|"], &["<<"], &["+", "-"]];

/// What `print_format` says of `prev_state`, if it has the usual shape.
pub(super) fn states(print_format: &[u8]) -> Option<Meaning> {
    let (_, call) = print_format.split_once_str("__print_flags(")?;
    let (rest, (mask, letters)) = (masked_state, letters).run(call).ok()?;
    // Kernels before 3.2 mark no preemption.
    let preempted = match rest.find("REC->prev_state") {
        Some(start) => masked_state(&rest[start..]).ok()?.1,
        None => 0,
    };
    Some(Meaning { mask, letters, preempted })
}

/// `REC->prev_state & (1024-1)`, which gives the mask. With none, every bit counts.
fn masked_state(input: &[u8]) -> Parsed<'_, u64> {
    let mask = (symbol("&"), |input| expression(input, 0, 0)).map(|((), mask)| mask);
    let (rest, ((), mask)) = (symbol("REC->prev_state"), opt(mask)).run(input)?;
    Ok((rest, mask.unwrap_or(u64::MAX)))
}

/// `, "|", { 1, "S"} , { 2, "D" })`
fn letters(input: &[u8]) -> Parsed<'_, Vec<Letter>> {
    let (rest, (.., letters, ())) =
        (symbol(","), symbol("\"|\""), many_m_n(1, 64, letter), symbol(")")).run(input)?;
    Ok((rest, letters))
}

/// `, { 1, "S" }`
fn letter(input: &[u8]) -> Parsed<'_, Letter> {
    let (input, _) = (symbol(","), symbol("{")).run(input)?;
    let (input, bits) = expression(input, 0, 0)?;
    let text = between("\"", take_while_m_n(1, 8, |byte: u8| byte.is_ascii_alphabetic()), "\"");
    let (rest, (.., text, ())) = (symbol(","), blanks(), text, symbol("}")).run(input)?;
    Ok((rest, Letter { bits, text: text.into() }))
}

/// A constant expression whose operators bind at least as tightly as those of `LEVELS[level]`.
fn expression(input: &[u8], level: usize, depth: usize) -> Parsed<'_, u64> {
    let Some(operators) = LEVELS.get(level) else { return operand(input, depth) };
    let (mut input, mut left) = expression(input, level + 1, depth)?;
    while let Ok((rest, operator)) = operator(input, operators) {
        let (rest, right) = expression(rest, level + 1, depth)?;
        input = rest;
        left = match operator {
            "|" => left | right,
            "<<" => left.wrapping_shl(right as u32),
            "+" => left.wrapping_add(right),
            _ => left.wrapping_sub(right),
        };
    }
    Ok((input, left))
}

fn operator<'a>(input: &'a [u8], operators: &[&'static str]) -> Parsed<'a, &'static str> {
    let found = operators.iter().find_map(|&it| value(it, symbol(it)).run(input).ok());
    found.map_or(expected("an operator", input), Ok)
}

/// `1024`, `0x0040UL`, or an expression in brackets.
fn operand(input: &[u8], depth: usize) -> Parsed<'_, u64> {
    match symbol("(").run(input) {
        Ok(_) if depth == MAX_DEPTH => expected("fewer brackets", input),
        Ok((inside, ())) => {
            let (rest, number) = expression(inside, 0, depth + 1)?;
            Ok((symbol(")").run(rest)?.0, number))
        }
        Err(_) => {
            let suffix = take_while(|byte| b"uUlL".contains(&byte));
            let number = (blanks(), alt((field("0x", hex), unsigned())), suffix);
            number.map(|((), number, _)| number).run(input)
        }
    }
}

/// `text`, after any blanks.
fn symbol<'a>(text: &'static str) -> impl Rule<'a, ()> {
    move |input| after_blanks(text, input)
}

fn after_blanks<'a>(text: &'static str, input: &'a [u8]) -> Parsed<'a, ()> {
    literal(text).run(blanks().run(input)?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_masks_are_evaluated() {
        let all = "(((0x0000 | 0x0001 | 0x0040) + 1) << 1)";
        let text = format!(
            r#"(REC->prev_state & ({all} - 1)) ? __print_flags(REC->prev_state & ({all} - 1), "|",
            {{ 1, "S"}} , {{ 0x0002, "D" }}) : "R", REC->prev_state & {all} ? "+" : """#
        );
        let Meaning { mask, letters, preempted } =
            states(text.replace('\n', "").as_bytes()).unwrap();
        assert_eq!((mask, preempted, letters.len()), (131, 132, 2));
        assert_eq!(letters[1], Letter { bits: 2, text: "D".into() });
    }

    #[test]
    fn another_shape_has_no_meaning() {
        let deep = format!("__print_flags(REC->prev_state & {}", "(".repeat(100_000));
        assert_eq!((states(deep.as_bytes()), states(b"\"prev_state=%ld\"")), (None, None));
    }
}
