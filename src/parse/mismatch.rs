//! The nom error of every grammar.

use std::borrow::Cow;
use std::fmt::Write;

use nom::error::ParseError;
use nom::{Err, IResult};

use super::scan::first_line;
use crate::error::ErrorKind;
use crate::name::Escaped;

/// The most bytes of input that an error quotes.
const EXCERPT_BYTES: usize = 48;

pub(crate) type Parsed<'a, T> = IResult<&'a [u8], T, Mismatch>;

/// Where a grammar failed and what it wanted. It is plain data, so a caller that only asks whether
/// a rule matched pays nothing for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Mismatch {
    /// The length of the input that was left.
    pub(crate) left: usize,
    expected: &'static str,
    /// Whether `expected` is the very text, rather than a description.
    verbatim: bool,
}

/// Fails at `input`.
#[inline]
pub(crate) fn expected<'a, T>(what: &'static str, input: &[u8]) -> Parsed<'a, T> {
    Err(Err::Error(Mismatch { left: input.len(), expected: what, verbatim: false }))
}

impl Mismatch {
    /// `input` does not start with `text`.
    #[inline]
    pub(super) fn of_literal(text: &'static str, input: &[u8]) -> Self {
        Self { left: input.len(), expected: text, verbatim: true }
    }

    /// The mismatch in a nom error. Input that ran out is a mismatch at its end.
    pub(crate) fn of(error: Err<Self>) -> Self {
        match error {
            Err::Error(mismatch) | Err::Failure(mismatch) => mismatch,
            Err::Incomplete(_) => Self { left: 0, expected: "more bytes", verbatim: false },
        }
    }

    /// How far into `input` the mismatch is.
    pub(crate) fn offset(self, input: &[u8]) -> usize {
        input.len().saturating_sub(self.left)
    }

    /// The error for a mismatch in text.
    pub(crate) fn in_text(self, input: &[u8]) -> ErrorKind {
        let found = match first_line(&input[self.offset(input)..]).trim_ascii_end() {
            [] => "the end of the line".to_owned(),
            line if line.len() <= EXCERPT_BYTES => quoted(line, ""),
            line => quoted(&line[..EXCERPT_BYTES], "..."),
        };
        ErrorKind::Syntax { expected: self.wanted(), found }
    }

    /// The error for a mismatch in binary data.
    pub(crate) fn in_binary(self, input: &[u8]) -> ErrorKind {
        let rest = &input[self.offset(input)..];
        ErrorKind::syntax(self.wanted(), format_args!("bytes {:02x?}", &rest[..rest.len().min(8)]))
    }

    fn wanted(self) -> Cow<'static, str> {
        match (self.verbatim, self.expected.trim()) {
            (false, _) => self.expected.into(),
            (true, "") => quoted(self.expected.as_bytes(), "").into(),
            (true, text) => quoted(text.as_bytes(), "").into(),
        }
    }
}

/// `text` in backticks and escaped, and then `tail`. It takes one allocation, unless much is escaped.
fn quoted(text: &[u8], tail: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2 + tail.len());
    // Writing to a string cannot fail.
    let _ = write!(out, "`{}`{tail}", Escaped(text));
    out
}

impl ParseError<&[u8]> for Mismatch {
    #[inline]
    fn from_error_kind(input: &[u8], _: nom::error::ErrorKind) -> Self {
        Self { left: input.len(), expected: "a valid field", verbatim: false }
    }

    #[inline]
    fn append(_: &[u8], _: nom::error::ErrorKind, other: Self) -> Self {
        other
    }

    /// Of two readings that failed, the one that got further is the better explanation.
    #[inline]
    fn or(self, other: Self) -> Self {
        if other.left < self.left { other } else { self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expected_control_character_is_escaped_in_text_and_in_binary() {
        let mismatch = Mismatch::of_literal("\n", b"1");
        assert_eq!(mismatch.in_text(b"1").to_string(), r"expected `\n`, found `1`");
        assert_eq!(mismatch.in_binary(b"1").to_string(), r"expected `\n`, found bytes [31]");
    }
}
