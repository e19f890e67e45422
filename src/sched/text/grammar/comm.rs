//! Task names, which are printed with no quoting.
//!
//! A name ends where the rest of its record parses. Of several such places the last within 15 bytes
//! is right: a whole header or run of fields is too long to hide in a name, and one that a payload
//! quotes is too far away.

use nom::Err;
use nom::error::ParseError;

use crate::name::Name;
use crate::parse::pace::{Pace, Tried};
use crate::parse::scan::{WORD, Word, position};
use crate::parse::text::{Span, field};
use crate::parse::{Mismatch, Parsed, Rule, inlined};

/// The longest name that the kernel stores.
pub(in crate::sched) const COMM_BYTES: usize = 15;

/// The longest name that a converted trace may have.
const LONG_COMM_BYTES: usize = 255;

/// The length of a name that raw output prints as 16 bytes in hexadecimal.
const ARRAY_BYTES: usize = 69;

/// What the text after a name starts with.
#[derive(Clone, Copy)]
pub(super) enum Marker {
    Text(&'static str),
    /// A run of blanks, or anything at all after an empty name.
    Blanks,
}

impl Marker {
    #[inline(always)]
    pub(super) fn first_byte(self) -> u8 {
        match self {
            Self::Text(text) => text.as_bytes()[0],
            Self::Blanks => b' ',
        }
    }

    /// The likeliest length of the name at the start of `input`.
    #[inline(always)]
    pub(super) fn guess(self, pace: Pace, input: &[u8]) -> Tried<usize> {
        let word = pace.word(input, 0)?;
        let ends = match self {
            Self::Text("-") => word.is(b'-') & pace.word(input, 1)?.within(b'0', b'9'),
            Self::Text(text) => {
                let last = text.len() - 1;
                word.is(text.as_bytes()[0]) & pace.word(input, last)?.is(text.as_bytes()[last])
            }
            // The blanks ahead of `[002]` follow the thread id, not the name.
            Self::Blanks => {
                let (blanks, brackets) = (word.is(b' '), pace.word(input, 1)?.is(b'['));
                blanks & !(blanks << 1) & before_first(brackets) & !brackets
            }
        };
        Ok(((ends & before_first(word.is(b'\n'))) as u16 | 1).ilog2() as usize)
    }

    #[inline(always)]
    fn is_at(self, line: &[u8], index: usize) -> bool {
        let is_blank = |index| matches!(line.get(index), Some(b' ' | b'\t'));
        match self {
            Self::Text(text) => {
                line.get(index) == text.as_bytes().first()
                    && line[index..].starts_with(text.as_bytes())
            }
            Self::Blanks => index == 0 || (is_blank(index) && !is_blank(index - 1)),
        }
    }

    /// The length to try after `tried`: the kernel's lengths from the longest, then the greater
    /// ones from the shortest.
    #[inline(never)]
    fn next(self, input: &[u8], tried: Option<usize>) -> Option<usize> {
        let line_len = (Word::first(input).is(b'\n') | 1 << WORD).trailing_zeros() as usize;
        let checked = match tried.unwrap_or(COMM_BYTES + 1) {
            long if long > COMM_BYTES && tried.is_some() => long,
            short => match (0..short.min(line_len)).rfind(|&len| self.is_at(input, len)) {
                None => 0,
                found => return found,
            },
        };
        (checked + 1..=LONG_COMM_BYTES.min(input.len()))
            .find(|&len| {
                !can_be_in_a_long_name(&input[len - 1..])
                    || (len > COMM_BYTES && self.is_at(input, len))
            })
            .filter(|&len| can_be_in_a_long_name(&input[len - 1..]))
    }
}

/// A long name may not look like a header or a payload, or a damaged line could pass for one.
#[inline(always)]
fn can_be_in_a_long_name(text: &[u8]) -> bool {
    !matches!(
        text,
        [b'\n' | b'\t' | b'=', ..]
            | [b' ', b' ' | b'|', ..]
            | [b' ', b'[', b'0'..=b'9', ..]
            | [b'0'..=b'9', b':', b' ', ..]
    )
}

/// The bits up to the lowest one of `mask`, or all bits if it has none.
#[inline(always)]
fn before_first(mask: u32) -> u32 {
    mask ^ mask.wrapping_sub(1)
}

/// A name, then `rest`, which starts with `marker`. The length `guess` is tried first.
#[inline(always)]
pub(super) fn search<'a, T>(
    pace: Pace,
    input: &'a [u8],
    guess: usize,
    marker: Marker,
    mut rest: impl Rule<'a, T>,
) -> Parsed<'a, (Span<'a>, T)> {
    let (mut len, mut tried, mut furthest) = (guess, None, None::<Mismatch>);
    loop {
        let mismatch = match rest.run(input.get(len..).unwrap_or_default()) {
            Ok((after, value)) => return Ok((after, (Span { from: input, len }, value))),
            Err(error) => Mismatch::of(error),
        };
        pace.slow_down()?;
        let mismatch = *furthest.insert(furthest.map_or(mismatch, |other| other.or(mismatch)));
        tried = marker.next(input, tried);
        len = tried.ok_or(Err::Error(mismatch))?;
    }
}

/// A name in a payload, then `marker` and `rest`: `Web Content pid=236`.
#[inline(always)]
pub(super) fn comm<'a, T>(
    pace: Pace,
    marker: &'static str,
    rest: impl Rule<'a, T>,
) -> impl Rule<'a, (Comm<'a>, T)> {
    let mut rest = field(marker, rest);
    inlined!(|input| {
        let (marker, rest) = (Marker::Text(marker), &mut rest);
        let is_array = pace == Pace::Thorough
            && input.starts_with(b"ARRAY[")
            && position(input, |word| word.is(b']') | word.is(b'\n')) == ARRAY_BYTES - 1
            && input.get(ARRAY_BYTES - 1) == Some(&b']');
        let guess = if is_array { ARRAY_BYTES } else { marker.guess(pace, input)? };
        let (input, (name, value)) =
            search(pace, input, guess, marker, inlined!(|it| rest.run(it)))?;
        Ok((input, (Comm(name, pace), value)))
    })
}

/// The text of a name in a payload, and the pace that it was found at.
#[derive(Clone, Copy)]
pub(super) struct Comm<'a>(pub(super) Span<'a>, pub(super) Pace);

impl Comm<'_> {
    #[inline(always)]
    pub(super) fn name(self) -> Name {
        let Self(text, pace) = self;
        if pace != Pace::Thorough || text.len <= COMM_BYTES {
            pace.name(text)
        } else {
            long_name(text.bytes())
        }
    }
}

/// Raw output prints a name that is not plain ASCII as `ARRAY[63, 61, 66, c3, a9, 00, ...]`.
#[inline(never)]
fn long_name(text: &[u8]) -> Name {
    let decode = || {
        let cells = text.strip_prefix(b"ARRAY[")?.strip_suffix(b"]")?.chunks("00, ".len());
        let (mut bytes, digit) =
            ([0; COMM_BYTES + 1], |digit: &u8| char::from(*digit).to_digit(16));
        for (len, cell) in cells.take(bytes.len()).enumerate() {
            match digit(cell.first()?)? << 4 | digit(cell.get(1)?)? {
                0 => return Some(Name::within(bytes, len)),
                byte => bytes[len] = byte as u8,
            }
        }
        None
    };
    decode().unwrap_or_else(|| text.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::text::unsigned;

    fn name(text: &str) -> Option<String> {
        let (_, (name, _)) =
            comm(Pace::Thorough, " pid=", unsigned::<i32>()).run(text.as_bytes()).ok()?;
        Some(name.name().to_string())
    }

    #[test]
    fn the_longest_name_of_the_kernels_size_wins() {
        assert_eq!(name("r pid=1 pid=227 and more pid=3").unwrap(), "r pid=1");
        assert_eq!(name(" pid=7").unwrap(), "");
    }

    #[test]
    fn a_longer_name_is_a_fallback_unless_it_hides_a_header() {
        assert_eq!(name("com.google.android.youtube pid=7").unwrap(), "com.google.android.youtube");
        assert_eq!(name("ud init-1 [000] 3.000900: x: comm=a pid=7"), None);
    }

    #[test]
    fn a_name_never_crosses_a_line_feed() {
        assert_eq!(name("a\nb pid=7"), None);
    }

    #[test]
    fn an_array_is_decoded_up_to_its_nul() {
        assert_eq!(name("ARRAY[63, c3, a9, 00, 25, 03] pid=7").unwrap(), "cé");
    }
}
