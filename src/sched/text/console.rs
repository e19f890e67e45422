//! The prefixes that the kernel's log puts ahead of each line of a trace that is dumped to it.

use bstr::ByteSlice;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::take_while_m_n;
use nom::combinator::opt;

use crate::parse::text::{between, blanks, digits, field, first_line, literal};
use crate::parse::{Parsed, Rule, expected};

/// The longest date and host name that a system logger puts ahead of `kernel: `.
const MAX_LOGGER_BYTES: usize = 120;

/// The text after the first line's prefix, if it has one.
pub(super) fn message(line: &[u8]) -> Option<&[u8]> {
    let origin = alt((between("<", digits, ">"), kmsg_fields, decoded_level, logger));
    let (rest, _) = (opt(origin), opt(printk_time)).run(line).ok()?;
    (rest.len() < line.len()).then_some(rest)
}

/// `[    9.100200][  T123] `, or `[Mon Jan  4 12:00:00 2027] ` from `dmesg -T`.
fn printk_time(input: &[u8]) -> Parsed<'_, ()> {
    let seconds = (blanks(), digits, field(".", digits)).map(drop);
    let date =
        take_while_m_n(20, 32, |byte: u8| byte.is_ascii_alphanumeric() || b" :".contains(&byte));
    let caller = between("[", (blanks(), alt((literal("T"), literal("C"))), digits), "]");
    (between("[", alt((seconds, date.map(drop))), "]"), opt(caller), opt(literal(" ")))
        .map(drop)
        .run(input)
}

/// `0,4711,9100200,-;`, as `/dev/kmsg` has it.
fn kmsg_fields(input: &[u8]) -> Parsed<'_, ()> {
    let flags = take_while_m_n(1, 32, |byte| byte != b';' && byte > b' ');
    (digits, field(",", digits), field(",", digits), between(",", flags, ";")).map(drop).run(input)
}

/// `kern  :emerg : `, from `dmesg -x`.
fn decoded_level(input: &[u8]) -> Parsed<'_, ()> {
    let level = take_while_m_n(6, 6, |byte: u8| byte.is_ascii_lowercase() || byte == b' ');
    between("kern  :", level, ": ").map(drop).run(input)
}

/// `Jan  4 12:00:00 host kernel: `, from syslog or the journal, with a date in any form.
fn logger(input: &[u8]) -> Parsed<'_, ()> {
    const SOURCE: &str = " kernel: ";
    let line = first_line(&input[..input.len().min(MAX_LOGGER_BYTES)]);
    let has_a_clock = |text: &[u8]| {
        text.windows(5).any(|it| matches!(it, [b':', b'0'..=b'9', b'0'..=b'9', b':', b'0'..=b'9']))
    };
    match line.find(SOURCE) {
        Some(at) if has_a_clock(&line[..at]) => Ok((&input[at + SOURCE.len()..], ())),
        _ => expected("a system logger's prefix", input),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_way_of_reading_the_log_has_its_prefix() {
        for prefix in [
            "[    9.100200] ",
            "<0>[    9.100200][  T123] ",
            "<4>",
            "[Mon Jan  4 12:00:00 2027] ",
            "kern  :emerg : [    9.100200] ",
            "0,4711,9100200,-,caller=T1;",
            "Jan  4 12:00:00 host kernel: [    9.100200] ",
            "2027-01-04T12:00:00.000000+00:00 host kernel: ",
        ] {
            assert_eq!(
                super::message(format!("{prefix}  a-1").as_bytes()),
                Some(&b"  a-1"[..]),
                "{prefix}"
            );
        }
        assert_eq!(super::message(b"[003] 5.000100: x:y: kernel: z"), None);
    }
}
