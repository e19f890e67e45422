//! What every grammar is built from: a small nom error and leaf parsers tuned for speed.

pub(crate) mod binary;
pub(crate) mod pace;
pub(crate) mod scan;
pub(crate) mod text;

use std::borrow::Cow;

use nom::error::ParseError;
use nom::{Err, IResult, Mode, OutputMode, PResult, Parser};

use crate::error::ErrorKind;
use crate::name::Escaped;

/// The most bytes of input that an error quotes.
const EXCERPT_BYTES: usize = 48;

pub(crate) type Parsed<'a, T> = IResult<&'a [u8], T, Mismatch>;

/// A nom parser over bytes.
pub(crate) trait Rule<'a, T>: Parser<&'a [u8], Output = T, Error = Mismatch> {
    /// `Parser::parse`, always inlined.
    #[inline(always)]
    fn run(&mut self, input: &'a [u8]) -> Parsed<'a, T> {
        self.process::<nom::OutputM<nom::Emit, nom::Emit, nom::Streaming>>(input)
    }
}

impl<'a, T, P: Parser<&'a [u8], Output = T, Error = Mismatch>> Rule<'a, T> for P {}

/// Makes a function a parser that is always inlined.
///
/// nom takes plain functions too, but leaves their inlining to chance, and a call for each leaf
/// costs more than the leaf.
#[inline(always)]
pub(crate) fn rule<'a, T>(function: impl FnMut(&'a [u8]) -> Parsed<'a, T>) -> impl Rule<'a, T> {
    struct Inlined<F>(F);

    impl<'a, T, F: FnMut(&'a [u8]) -> Parsed<'a, T>> Parser<&'a [u8]> for Inlined<F> {
        type Output = T;
        type Error = Mismatch;

        #[inline(always)]
        fn process<M: OutputMode>(&mut self, input: &'a [u8]) -> PResult<M, &'a [u8], T, Mismatch> {
            match (self.0)(input) {
                Ok((rest, output)) => Ok((rest, M::Output::bind(|| output))),
                Err(Err::Error(mismatch)) => Err(Err::Error(M::Error::bind(|| mismatch))),
                Err(Err::Failure(mismatch)) => Err(Err::Failure(mismatch)),
                Err(Err::Incomplete(needed)) => Err(Err::Incomplete(needed)),
            }
        }
    }

    Inlined(function)
}

/// `inlined!(|input| ...)` is a [`rule`] whose closure is always inlined as well.
macro_rules! inlined {
    (|$input:ident| $body:expr) => {
        $crate::parse::rule(
            #[inline(always)]
            move |$input| $body,
        )
    };
}
pub(crate) use inlined;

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
#[inline(always)]
pub(crate) fn expected<'a, T>(what: &'static str, input: &[u8]) -> Parsed<'a, T> {
    Err(Err::Error(Mismatch { left: input.len(), expected: what, verbatim: false }))
}

impl Mismatch {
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
        let found = match text::first_line(&input[self.offset(input)..]).trim_ascii_end() {
            [] => "the end of the line".to_owned(),
            line if line.len() <= EXCERPT_BYTES => format!("`{}`", Escaped(line)),
            line => format!("`{}`...", Escaped(&line[..EXCERPT_BYTES])),
        };
        ErrorKind::syntax(self.wanted(), found)
    }

    /// The error for a mismatch in binary data.
    pub(crate) fn in_binary(self, input: &[u8]) -> ErrorKind {
        let rest = &input[self.offset(input)..];
        ErrorKind::syntax(self.wanted(), format_args!("bytes {:02x?}", &rest[..rest.len().min(8)]))
    }

    fn wanted(self) -> Cow<'static, str> {
        match (self.verbatim, self.expected.trim()) {
            (false, _) => self.expected.into(),
            (true, "") => format!("`{}`", Escaped(self.expected.as_bytes())).into(),
            (true, text) => format!("`{}`", Escaped(text.as_bytes())).into(),
        }
    }
}

impl ParseError<&[u8]> for Mismatch {
    #[inline(always)]
    fn from_error_kind(input: &[u8], _: nom::error::ErrorKind) -> Self {
        Self { left: input.len(), expected: "a valid field", verbatim: false }
    }

    #[inline(always)]
    fn append(_: &[u8], _: nom::error::ErrorKind, other: Self) -> Self {
        other
    }

    /// Of two readings that failed, the one that got further is the better explanation.
    #[inline(always)]
    fn or(self, other: Self) -> Self {
        if other.left < self.left { other } else { self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expected_control_character_is_escaped_in_text_and_in_binary() {
        let mismatch = Mismatch::of(text::literal("\n").run(b"1").unwrap_err());
        assert_eq!(mismatch.in_text(b"1").to_string(), r"expected `\n`, found `1`");
        assert_eq!(mismatch.in_binary(b"1").to_string(), r"expected `\n`, found bytes [31]");
    }
}
