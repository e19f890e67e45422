//! Text with the colour codes of `grep --color=always` and its like.

use bstr::ByteSlice;

use super::extract::{Extract, Piece};
use crate::signs::resembles_a_header;

const ESCAPE: u8 = 0x1b;

/// Drops the codes that set a colour or erase the rest of a line.
pub(super) struct Coloured;

impl Extract for Coloured {
    fn extract(&mut self, piece: Piece<'_>, out: &mut Vec<u8>) -> usize {
        let lines = piece.whole_lines();
        strip(lines, out);
        lines.len()
    }
}

/// Whether a tool has coloured the trace that starts with `head`. A coloured prompt does not
/// count, nor does a code that a program put in a marker or its own name, which is part of the trace.
pub(super) fn shows_in(head: &[u8]) -> bool {
    /// grep follows each change of colour by erasing the rest of the line.
    const GREP_RESET: &str = "\x1b[m\x1b[K";
    /// Other tools show only by a code that ends right before an event's name.
    const COLOURED_NAMES: [&str; 2] = ["msched_", "msched:"];
    head.lines().filter(|line| line.contains(&ESCAPE)).any(|line| {
        let mut plain = vec![];
        strip(line, &mut plain);
        let has_coloured_name =
            COLOURED_NAMES.iter().any(|it| line.contains_str(it) && !plain.contains_str(it));
        line.contains_str(GREP_RESET) || (has_coloured_name && resembles_a_header(&plain))
    })
}

fn strip(mut text: &[u8], out: &mut Vec<u8>) {
    while let Some(escape) = text.find_byte(ESCAPE) {
        let (kept, skipped) = match code_len(&text[escape..]) {
            Some(len) => (escape, len),
            None => (escape + 1, 0),
        };
        out.extend_from_slice(&text[..kept]);
        text = &text[kept + skipped..];
    }
    out.extend_from_slice(text);
}

/// The length of `ESC[01;31m` or `ESC[K` at the start of `text`.
fn code_len(text: &[u8]) -> Option<usize> {
    let rest = text.strip_prefix(b"\x1b[")?;
    let numbers = rest.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b';')).count();
    matches!(rest.get(numbers)?, b'm' | b'K').then_some(text.len() - rest.len() + numbers + 1)
}
