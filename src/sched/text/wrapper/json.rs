//! The trace in the `systemTraceEvents` string of a JSON file, which may be too long to hold.

use super::extract::{Extract, Piece};
use super::unescape;
use crate::error::ErrorKind;
use crate::signs::BYTE_ORDER_MARK;

pub(super) const KEY: &[u8] = b"\"systemTraceEvents\"";

/// Whether `text` starts like an object that has a key.
pub(super) fn opens(text: &[u8]) -> bool {
    matches!(text, [b'{', rest @ ..] if rest.trim_ascii_start().starts_with(b"\""))
}

/// A walk through one or more JSON objects. It follows only their strings and their braces.
#[derive(Default)]
pub(super) struct Json {
    place: Place,
    /// The number of objects that are open.
    depth: u64,
    has_trace: bool,
    /// Whether the trace so far ends within a line.
    is_mid_line: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    /// Before an outermost object, or after one.
    #[default]
    Outside,
    /// In an object, outside any string.
    Structure,
    OtherString,
    /// Between [`KEY`] and its value.
    AfterKey,
    Trace,
    /// At something that follows the last object and is not JSON.
    Closed,
}

impl Extract for Json {
    fn extract(&mut self, piece: Piece<'_>, out: &mut Vec<u8>) -> usize {
        let mut taken = 0;
        while taken < piece.text.len()
            && let Some(len) = self.step(Piece { text: &piece.text[taken..], ..piece }, out)
        {
            taken += len;
        }
        taken
    }

    fn is_closed(&self) -> bool {
        self.place == Place::Closed
    }

    fn finish(&self) -> Result<(), ErrorKind> {
        match self.place {
            _ if !self.has_trace => {
                Err(ErrorKind::UnknownFormat("this JSON has no `systemTraceEvents`"))
            }
            Place::Outside | Place::Closed => Ok(()),
            Place::Trace => Err(ErrorKind::Truncated("a JSON string")),
            _ => Err(ErrorKind::Truncated("a JSON object")),
        }
    }
}

impl Json {
    /// Takes some bytes, moves to another place, or both. `None` if it needs more text to do either.
    fn step(&mut self, piece: Piece<'_>, out: &mut Vec<u8>) -> Option<usize> {
        let text = piece.text;
        let may_become = |word: &[u8]| !piece.is_last && word.starts_with(text);
        let (place, taken) = match (self.place, text) {
            (Place::Closed, _) => return None,
            (Place::Outside | Place::Structure, [b'{', ..]) => {
                self.depth += 1;
                (Place::Structure, 1)
            }
            (Place::Outside, _) if text[0].is_ascii_whitespace() => (Place::Outside, 1),
            (Place::Outside, _) if text.starts_with(BYTE_ORDER_MARK) => {
                (Place::Outside, BYTE_ORDER_MARK.len())
            }
            (Place::Outside, _) if may_become(BYTE_ORDER_MARK) => return None,
            (Place::Outside, _) => (Place::Closed, 0),
            (Place::Structure, [b'}', ..]) => {
                self.depth -= 1;
                (if self.depth == 0 { Place::Outside } else { Place::Structure }, 1)
            }
            (Place::Structure, _) if text.starts_with(KEY) => (Place::AfterKey, KEY.len()),
            (Place::Structure, _) if may_become(KEY) => return None,
            (Place::Structure, [b'"', ..]) => (Place::OtherString, 1),
            (Place::Structure, _) => {
                (Place::Structure, memchr::memchr3(b'{', b'}', b'"', text).unwrap_or(text.len()))
            }
            (Place::OtherString, [b'"', ..]) => (Place::Structure, 1),
            (Place::OtherString, [b'\\']) => return None,
            (Place::OtherString, [b'\\', ..]) => (Place::OtherString, 2),
            (Place::OtherString, _) => {
                (Place::OtherString, memchr::memchr2(b'\\', b'"', text).unwrap_or(text.len()))
            }
            (Place::AfterKey, [b':' | b' ' | b'\t' | b'\r' | b'\n', ..]) => (Place::AfterKey, 1),
            (Place::AfterKey, [b'"', ..]) => {
                self.has_trace = true;
                (Place::Trace, 1)
            }
            (Place::AfterKey, _) => (Place::Structure, 0),
            (Place::Trace, _) => return self.trace(text, out),
        };
        self.place = place;
        Some(taken)
    }

    fn trace(&mut self, text: &[u8], out: &mut Vec<u8>) -> Option<usize> {
        let unescaped = unescape::json(text, out);
        self.is_mid_line = out.last().map_or(self.is_mid_line, |&last| last != b'\n');
        if unescaped.is_closed {
            // The next trace must start on a line of its own.
            out.extend(self.is_mid_line.then_some(b'\n'));
            (self.place, self.is_mid_line) = (Place::Structure, false);
        }
        (unescaped.taken > 0).then_some(unescaped.taken)
    }
}
