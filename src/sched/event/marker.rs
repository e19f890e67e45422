//! The markers that programs write into a trace, in the forms of Android's atrace and of HarmonyOS.

use bstr::{BStr, ByteSlice};
use nom::Parser;
use nom::combinator::opt;

use crate::parse::text::{field, literal, unsigned};
use crate::parse::{Parsed, Rule, expected};

/// What a program or a driver wrote into the trace. It is part of a [`Detail`](super::Detail).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Marker<'a> {
    /// The process that the marker names. The thread that wrote it is the event's `tid`.
    pub pid: Option<i32>,
    /// What it marks.
    pub kind: MarkerKind<'a>,
}

/// What a [`Marker`] marks.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum MarkerKind<'a> {
    /// `B|pid|name`: a slice of the writing thread begins, inside any that is open.
    Begin {
        /// The slice's name.
        name: &'a BStr,
    },
    /// `E` or `E|pid`: the thread's innermost slice ends.
    End,
    /// `S|pid|name|cookie` or `G|pid|track|name|cookie`: a slice begins that any thread may end.
    AsyncBegin {
        /// The slice's name.
        name: &'a BStr,
        /// The track that it is drawn on, if that is not its name.
        track: Option<&'a BStr>,
        /// What tells it from other slices of the same track.
        cookie: i64,
    },
    /// `F|pid|name|cookie` or `H|pid|track|cookie`: such a slice ends.
    AsyncEnd {
        /// The slice's track, or its name if it has none.
        track: &'a BStr,
        /// The cookie that it began with.
        cookie: i64,
    },
    /// `I|pid|name` or `N|pid|track|name`: a moment.
    Instant {
        /// The moment's name.
        name: &'a BStr,
        /// The track that it is drawn on, if that is not the thread's.
        track: Option<&'a BStr>,
    },
    /// `C|pid|name|value`: a counter of the process changes.
    Counter {
        /// The counter's name.
        name: &'a BStr,
        /// Its new value. Whole numbers are exact up to 2^53.
        value: f64,
    },
    /// Any other text.
    Text(&'a BStr),
}

impl<'a> Marker<'a> {
    /// The marker whose text is `text`.
    pub(super) fn parse(text: &'a [u8]) -> Self {
        let text = text.trim_ascii_end();
        let plain = Self { pid: None, kind: MarkerKind::Text(text.as_bstr()) };
        marker(text).map_or(plain, |(_, marker)| marker)
    }
}

/// `B|990|Choreographer#doFrame`
fn marker(text: &[u8]) -> Parsed<'_, Marker<'_>> {
    let (letter, input) = match text {
        [b'E'] | [b'E', b'|'] => return Ok((&[], Marker { pid: None, kind: MarkerKind::End })),
        [letter, input @ ..] => (*letter, input),
        [] => return expected("a marker", text),
    };
    let (input, pid) = field("|", opt(unsigned())).run(input)?;
    let kind = match (letter, literal("|").run(input)) {
        (b'E', Ok(_)) => Some(MarkerKind::End),
        (b'E', Err(_)) if input.is_empty() => Some(MarkerKind::End),
        (_, Ok((rest, ()))) => match opt(literal("H:")).parse(rest)? {
            (rest, Some(())) => harmony_kind(letter, rest),
            (rest, None) => android_kind(letter, rest),
        },
        _ => None,
    };
    kind.map_or(expected("a marker", text), |kind| Ok((&[], Marker { pid, kind })))
}

/// What follows the process. A name may hold `|`, and Chrome adds more fields after a number.
fn android_kind(letter: u8, text: &[u8]) -> Option<MarkerKind<'_>> {
    Some(match letter {
        b'B' => MarkerKind::Begin { name: text.as_bstr() },
        b'I' => MarkerKind::Instant { name: text.as_bstr(), track: None },
        b'N' => {
            let (track, name) = split_once(text, b'|')?;
            MarkerKind::Instant { name: name.as_bstr(), track: Some(track.as_bstr()) }
        }
        b'C' => {
            let Numbered { name, number } = Numbered::<f64>::find(text, b'|')?;
            number.is_finite().then_some(MarkerKind::Counter { name, value: number })?
        }
        b'S' => {
            let Numbered { name, number } = Numbered::find(text, b'|')?;
            MarkerKind::AsyncBegin { name, track: None, cookie: number }
        }
        b'G' => {
            let (track, text) = split_once(text, b'|')?;
            let Numbered { name, number } = Numbered::find(text, b'|')?;
            MarkerKind::AsyncBegin { name, track: Some(track.as_bstr()), cookie: number }
        }
        b'F' | b'H' => {
            let Numbered { name, number } = Numbered::find(text, b'|')?;
            // Android 13 repeats the slice's name after the track.
            let track = split_once(name, b'|').filter(|_| letter == b'H');
            MarkerKind::AsyncEnd { track: track.map_or(name, |it| it.0.as_bstr()), cookie: number }
        }
        _ => return None,
    })
}

/// HarmonyOS puts `H:` ahead of a name. Old versions put a space ahead of the number, and new ones
/// add a level and arguments as more fields.
fn harmony_kind(letter: u8, text: &[u8]) -> Option<MarkerKind<'_>> {
    match letter {
        b'B' => Some(MarkerKind::Begin { name: text.split(|&it| it == b'|').next()?.as_bstr() }),
        _ if text.contains(&b'|') => android_kind(letter, text),
        b'C' => {
            let Numbered { name, number } = Numbered::<f64>::last(text)?;
            number.is_finite().then_some(MarkerKind::Counter { name, value: number })
        }
        b'S' => Numbered::last(text).map(|it| MarkerKind::AsyncBegin {
            name: it.name,
            track: None,
            cookie: it.number,
        }),
        b'F' => Numbered::last(text)
            .map(|it| MarkerKind::AsyncEnd { track: it.name, cookie: it.number }),
        _ => None,
    }
}

/// What is before and after the first `separator`. A search for a string takes longer to set up
/// than a marker takes to parse.
pub(super) fn split_once(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = text.find_byte(separator)?;
    Some((&text[..at], &text[at + 1..]))
}

/// A name and the number after it.
struct Numbered<'a, T> {
    name: &'a BStr,
    number: T,
}

impl<'a, T: std::str::FromStr> Numbered<'a, T> {
    /// The first field after the name that is a number.
    fn find(text: &'a [u8], separator: u8) -> Option<Self> {
        let mut ends = memchr::memchr_iter(separator, text);
        ends.find_map(|end| {
            Self::at(text, end, text[end + 1..].split(|&it| it == separator).next()?)
        })
    }

    /// The last word.
    fn last(text: &'a [u8]) -> Option<Self> {
        let end = text.rfind_byte(b' ')?;
        Self::at(text, end, &text[end + 1..])
    }

    fn at(text: &'a [u8], end: usize, number: &[u8]) -> Option<Self> {
        Some(Self { name: text[..end].as_bstr(), number: number.to_str().ok()?.parse().ok()? })
    }
}

#[cfg(test)]
mod tests {
    use super::MarkerKind::*;
    use super::*;

    #[test]
    fn each_form_is_taken_apart() {
        let text = BStr::new::<str>;
        for (marker, kind) in [
            ("B|7|draw|row 3\n", Begin { name: text("draw|row 3") }),
            ("B|7|H:draw|M62|a=1", Begin { name: text("draw") }),
            ("E|7", End),
            ("E|7|draw", End),
            ("C|7|a|b|-2.5|toplevel", Counter { name: text("a|b"), value: -2.5 }),
            ("C|7|H:queue depth 3", Counter { name: text("queue depth"), value: 3.0 }),
            ("S|7|load|6", AsyncBegin { name: text("load"), track: None, cookie: 6 }),
            (
                "G|7|io|load|-6",
                AsyncBegin { name: text("load"), track: Some(text("io")), cookie: -6 },
            ),
            ("F|7|H:load 6", AsyncEnd { track: text("load"), cookie: 6 }),
            ("H|7|io|load|6", AsyncEnd { track: text("io"), cookie: 6 }),
            ("N|7|io|tick", Instant { name: text("tick"), track: Some(text("io")) }),
        ] {
            assert_eq!(Marker::parse(marker.as_bytes()), Marker { pid: Some(7), kind }, "{marker}");
        }
    }

    #[test]
    fn other_text_stays_text() {
        assert_eq!(Marker::parse(b"E"), Marker { pid: None, kind: End });
        for text in ["", "Entering", "B|x|y", "E|7x", "C|7|a|NaN", "S|7|a", "Q|7|a"] {
            assert_eq!(Marker::parse(text.as_bytes()).kind, Text(text.into()));
        }
    }
}
