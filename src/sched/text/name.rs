//! Task names, which are printed with no quoting.
//!
//! A name ends where the rest of its record parses. Of several such places the last within 15 bytes
//! is right: a whole header or run of fields is too long to hide in a name, and one that a payload
//! quotes is too far away.

use bstr::ByteSlice;
use nom::Err;
use nom::error::ParseError;

use crate::name::Name;
use crate::parse::pace::{Pace, Tried};
use crate::parse::scan::{WORD, Word, position};
use crate::parse::text::{Span, field};
use crate::parse::{Mismatch, Parsed, Rule, inlined};

/// The longest name that the kernel stores.
pub(super) const COMM_BYTES: usize = 15;

/// The longest name that a converted trace may have.
const LONG_COMM_BYTES: usize = 255;

/// The length of a name that raw output prints as 16 bytes in hexadecimal.
const ARRAY_BYTES: usize = 69;

/// What the text after a name starts with.
#[derive(Clone, Copy)]
pub(super) enum Marker {
    /// A key such as ` pid=`, or the colon of the compact form.
    Text(&'static str),
    /// The dash ahead of the thread id in ftrace's header.
    Dash,
    /// The run of blanks in perf's header, or anything at all after an empty name.
    Blanks,
}

impl Marker {
    #[inline]
    pub(super) fn first_byte(self) -> u8 {
        match self {
            Self::Text(text) => text.as_bytes()[0],
            Self::Dash => b'-',
            Self::Blanks => b' ',
        }
    }

    /// The likeliest length of the name at the start of `input`: the last place on its line, within
    /// the kernel's limit, at which the marker seems to stand. It is 0 if there is none.
    #[inline(always)]
    pub(super) fn likeliest_len(self, pace: impl Pace, input: &[u8]) -> Tried<usize> {
        let on_this_line = through_first(pace.word(input, 0)?.is(b'\n'));
        let places = (self.places(pace, input)? & on_this_line) as u16;
        Ok((places | 1).ilog2() as usize)
    }

    /// A mask with bit `i` set if the marker seems to stand at byte `i`, going by two of its bytes.
    #[inline(always)]
    fn places(self, pace: impl Pace, input: &[u8]) -> Tried<u32> {
        let here = pace.word(input, 0)?;
        Ok(match self {
            Self::Text(text) => {
                let (first, last) = (text.as_bytes()[0], text.len() - 1);
                here.is(first) & pace.word(input, last)?.is(text.as_bytes()[last])
            }
            Self::Dash => here.is(b'-') & pace.word(input, 1)?.within(b'0', b'9'),
            Self::Blanks => {
                let starts_of_blanks = here.is(b' ') & !(here.is(b' ') << 1);
                // The blank ahead of `[002]` follows the thread id, and the name has ended by then.
                let ahead_of_cpu = pace.word(input, 1)?.is(b'[');
                starts_of_blanks & through_first(ahead_of_cpu) & !ahead_of_cpu
            }
        })
    }

    fn is_at(self, line: &[u8], index: usize) -> bool {
        let is_blank = |index| matches!(line.get(index), Some(b' ' | b'\t'));
        match self {
            Self::Blanks => index == 0 || (is_blank(index) && !is_blank(index - 1)),
            _ if line.get(index) != Some(&self.first_byte()) => false,
            Self::Text(text) => line[index..].starts_with(text.as_bytes()),
            Self::Dash => true,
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
fn can_be_in_a_long_name(text: &[u8]) -> bool {
    !matches!(
        text,
        [b'\n' | b'\t' | b'=', ..]
            | [b' ', b' ' | b'|', ..]
            | [b' ', b'[', b'0'..=b'9', ..]
            | [b'0'..=b'9', b':', b' ', ..]
    )
}

/// The bits up to and including the lowest one of `mask`, or all bits if it has none.
#[inline]
fn through_first(mask: u32) -> u32 {
    mask ^ mask.wrapping_sub(1)
}

/// A name, then `rest`, which starts with `marker`. The length `guess` is tried first.
#[inline(always)]
pub(super) fn search<'a, T>(
    pace: impl Pace,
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
#[inline]
pub(super) fn comm<'a, T>(
    pace: impl Pace,
    marker: &'static str,
    rest: impl Rule<'a, T>,
) -> impl Rule<'a, (Comm<'a>, T)> {
    let mut rest = field(marker, rest);
    inlined!(|input| {
        let (marker, rest) = (Marker::Text(marker), &mut rest);
        let guess = if pace.is_thorough() && is_array(input) {
            ARRAY_BYTES
        } else {
            marker.likeliest_len(pace, input)?
        };
        let (after, (text, value)) =
            search(pace, input, guess, marker, inlined!(|it| rest.run(it)))?;
        if pace.is_hex() && text.bytes().ends_with(b")") {
            pace.slow_down()?;
        }
        Ok((after, (Comm { text }, value)))
    })
}

fn is_array(input: &[u8]) -> bool {
    input.starts_with(b"ARRAY[")
        && position(input, |word| word.is(b']') | word.is(b'\n')) == ARRAY_BYTES - 1
        && input.get(ARRAY_BYTES - 1) == Some(&b']')
}

/// The text of a name in a payload.
#[derive(Clone, Copy, Default)]
pub(super) struct Comm<'a> {
    text: Span<'a>,
}

impl<'a> Comm<'a> {
    pub(super) fn new(text: Span<'a>) -> Self {
        Self { text }
    }

    #[inline]
    pub(super) fn len(self) -> usize {
        self.text.len
    }

    /// The name, from text that was found at `pace`.
    #[inline]
    pub(super) fn name(self, pace: impl Pace) -> Name {
        if pace.is_thorough() { self.decoded() } else { pace.name(self.text) }
    }

    /// Two forms of output spell out a name that is not plain ASCII.
    #[inline(never)]
    fn decoded(self) -> Name {
        let (text, after) = self.text.from.split_at(self.text.len);
        let is_long = text.len() > COMM_BYTES;
        let has_hex_fields = || {
            after
                .iter()
                .position(|&byte| byte == b'=')
                .is_some_and(|at| after[at..].starts_with(b"=0x"))
        };
        let decoded = match text {
            [.., b']'] if is_long => decode_array(text),
            [.., b')'] if is_long || has_hex_fields() => decode_dotted(text),
            _ => None,
        };
        decoded.map_or_else(|| self.text.name(), |bytes| bytes[..].into())
    }
}

/// `ARRAY[63, 61, 66, c3, a9, 00, ...]`, from `trace-cmd report -R`.
fn decode_array(text: &[u8]) -> Option<Vec<u8>> {
    let cells = text.strip_prefix(b"ARRAY[")?.strip_suffix(b"]")?.chunks("00, ".len());
    let mut bytes: Vec<u8> = cells.take(COMM_BYTES + 1).map(hex_byte).collect::<Option<_>>()?;
    bytes.truncate(memchr::memchr(0, &bytes)?);
    Some(bytes)
}

/// `caf.. (63:61:66:c3:a9:00)`, from the tracefs option `fields`: the text with a dot for each byte
/// that cannot be printed, then all its bytes.
pub(super) fn decode_dotted(text: &[u8]) -> Option<Vec<u8>> {
    let (dotted, cells) = text.strip_suffix(b")")?.rsplit_once_str(" (")?;
    let mut bytes: Vec<u8> = cells.chunks("00:".len()).map(hex_byte).collect::<Option<_>>()?;
    bytes.pop_if(|last| *last == 0);
    let is_the_same = bytes.len() == dotted.len()
        && bytes.iter().zip(dotted).all(|(byte, shown)| byte == shown || *shown == b'.');
    (is_the_same && bytes != dotted).then_some(bytes)
}

fn hex_byte(cell: &[u8]) -> Option<u8> {
    u8::from_str_radix(str::from_utf8(cell.get(..2)?).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::pace::Thorough;
    use crate::parse::text::unsigned;

    fn name(text: &str) -> Option<String> {
        let (_, (name, _)) =
            comm(Thorough, " pid=", unsigned::<i32>()).run(text.as_bytes()).ok()?;
        Some(name.name(Thorough).to_string())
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
