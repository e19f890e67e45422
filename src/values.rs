//! The packed values of CLOG-2's cargo and SLOG-2's info bytes, which share their type letters.

use std::fmt;

use bstr::{BStr, ByteSlice};
use nom::Parser;

use crate::error::{Error, ErrorKind, Result};
use crate::name::Escaped;
use crate::parse::binary::{be, take};
use crate::parse::{Parsed, Rule, expected};

/// One value of a record's cargo or a drawable's info.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// `%h`
    I16(i16),
    /// `%d`
    I32(i32),
    /// `%l`
    I64(i64),
    /// `%x`, shown in hexadecimal.
    Hex32(u32),
    /// `%X`, shown in hexadecimal.
    Hex64(u64),
    /// `%e`
    F32(f32),
    /// `%E`
    F64(f64),
    /// `%s`
    Text(&'a BStr),
}

impl Value<'_> {
    /// The value of any integer type. Those shown in hexadecimal keep their bits.
    pub fn as_i64(self) -> Option<i64> {
        match self {
            Self::I16(value) => Some(value.into()),
            Self::I32(value) => Some(value.into()),
            Self::I64(value) => Some(value),
            Self::Hex32(bits) => Some(bits.into()),
            Self::Hex64(bits) => Some(bits.cast_signed()),
            Self::F32(_) | Self::F64(_) | Self::Text(_) => None,
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::I16(value) => value.fmt(f),
            Self::I32(value) => value.fmt(f),
            Self::I64(value) => value.fmt(f),
            Self::Hex32(bits) => fmt::LowerHex::fmt(bits, f),
            Self::Hex64(bits) => fmt::LowerHex::fmt(bits, f),
            Self::F32(value) => value.fmt(f),
            Self::F64(value) => value.fmt(f),
            Self::Text(text) => Escaped(text).fmt(f),
        }
    }
}

/// Decodes packed values one by one. It ends after an error: an unknown type letter, or bytes that
/// run out.
#[derive(Clone, Debug)]
pub struct Values<'a> {
    types: &'a [u8],
    /// Whether `types` is a format, in which only the letters after a `%` count.
    is_format: bool,
    bytes: &'a [u8],
}

impl<'a> Values<'a> {
    #[inline]
    pub(crate) fn by_format(format: &'a [u8], bytes: &'a [u8]) -> Self {
        Self { types: format, is_format: true, bytes }
    }

    /// No bytes means that the writer gave no values, whatever the types.
    #[inline]
    pub(crate) fn by_letters(letters: &'a [u8], bytes: &'a [u8]) -> Self {
        Self { types: if bytes.is_empty() { &[] } else { letters }, is_format: false, bytes }
    }

    #[inline]
    fn next_letter(&mut self) -> Option<u8> {
        if self.is_format {
            Some(next_in_format(&mut self.types)?.1)
        } else {
            self.types.split_off_first().copied()
        }
    }

    /// The next value, or `None` where `next` would build an error.
    #[inline]
    pub(crate) fn next_that_fits(&mut self) -> Option<Value<'a>> {
        let (rest, value) = value(self.next_letter()?, self.bytes).ok()?;
        self.bytes = rest;
        Some(value)
    }

    #[cold]
    fn refuse(&mut self, letter: u8, error: nom::Err<crate::parse::Mismatch>) -> Error {
        self.types = &[];
        let letter = Escaped(&[letter]).to_string();
        Error::from(match error {
            nom::Err::Incomplete(_) => {
                ErrorKind::syntax(format!("a value of type `%{letter}`"), "too few bytes")
            }
            _ => ErrorKind::syntax(A_LETTER, format_args!("`{letter}`")),
        })
    }
}

impl<'a> Iterator for Values<'a> {
    type Item = Result<Value<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let letter = self.next_letter()?;
        Some(match value(letter, self.bytes) {
            Ok((rest, value)) => {
                self.bytes = rest;
                Ok(value)
            }
            Err(error) => Err(self.refuse(letter, error)),
        })
    }
}

/// Takes the next label and type letter off a format such as `tag=%d, size=%d`.
#[inline]
pub(crate) fn next_in_format<'a>(format: &mut &'a [u8]) -> Option<(&'a [u8], u8)> {
    let percent = format.iter().position(|&byte| byte == b'%')?;
    let (label, letter) = (&format[..percent], *format.get(percent + 1)?);
    *format = &format[percent + 2..];
    Some((label, letter))
}

const A_LETTER: &str = "a type letter: one of `hdlxXeEs`";

/// Values are big-endian and unaligned, even in a little-endian file.
#[inline]
fn value(letter: u8, input: &[u8]) -> Parsed<'_, Value<'_>> {
    match letter {
        b'h' => be().map(Value::I16).run(input),
        b'd' => be().map(Value::I32).run(input),
        b'l' => be().map(Value::I64).run(input),
        b'x' => be().map(Value::Hex32).run(input),
        b'X' => be().map(Value::Hex64).run(input),
        b'e' => be().map(Value::F32).run(input),
        b'E' => be().map(Value::F64).run(input),
        b's' => {
            let (input, len) = be::<i16>().run(input)?;
            take(len.max(0) as usize).map(|text| Value::Text(text.as_bstr())).run(input)
        }
        _ => expected(A_LETTER, input),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_negative_length_is_an_empty_string() {
        let values: Result<Vec<_>> = Values::by_format(b"a=%s b=%h", b"\xff\xff\0\x07").collect();
        assert_eq!(values.unwrap(), [Value::Text("".into()), Value::I16(7)]);
    }

    #[test]
    fn short_bytes_and_unknown_letters_are_one_error_where_the_original_exits() {
        for letters in [b"hdd", b"hqd"] {
            let values: Vec<_> = Values::by_letters(letters, b"\0\x07\0").map(|v| v.ok()).collect();
            assert_eq!(values, [Some(Value::I16(7)), None]);
        }
    }
}
