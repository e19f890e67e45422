//! The JavaScript string that holds the trace of an old systrace page. Only its line ends are escaped.

use bstr::ByteSlice;

use super::extract::{Extract, Piece};

/// The line that opens the string.
pub(super) const OPENER: &[u8] = b"var linuxPerfData = \"\\";
const LINE_END: &[u8] = br"\n\";
const CLOSER: &[u8] = b"\";";

/// Whether the string goes on after a line.
#[derive(PartialEq)]
pub(super) enum After {
    Open,
    Closed,
}

/// Appends the text of one line of the string to `out`, without its line end.
pub(super) fn line(line: &[u8], out: &mut Vec<u8>) -> After {
    let line = line.trim_ascii_end();
    let (text, after) = match line.strip_suffix(CLOSER) {
        _ if line.ends_with(b"</script>") => return After::Closed,
        Some(last) => (last, After::Closed),
        None => (line.strip_suffix(b"\\").unwrap_or(line), After::Open),
    };
    // systrace closed the string with an event of its own invention, at time zero.
    if !(after == After::Closed && text.trim_ascii_start().starts_with(b"dummy-0000 ")) {
        out.extend_from_slice(text.strip_suffix(br"\n").unwrap_or(text));
    }
    after
}

/// Whether `head` starts text that was cut out of such a string.
pub(super) fn shows_in(head: &[u8]) -> bool {
    head.lines().any(|line| line.trim_ascii_end().ends_with(LINE_END))
}

/// Lines of the string with no page round them. Any line that is not the string's is kept as it is.
pub(super) struct BareString;

impl Extract for BareString {
    fn extract(&mut self, piece: Piece<'_>, out: &mut Vec<u8>) -> usize {
        let lines = piece.whole_lines();
        for text in lines.lines_with_terminator() {
            let words = text.trim_ascii();
            if words.ends_with(LINE_END) || words.ends_with(b"\\n\";") {
                line(text, out);
                out.push(b'\n');
            } else if [OPENER, CLOSER, b"</script>"].contains(&words) {
                out.push(b'\n');
            } else {
                out.extend_from_slice(text);
            }
        }
        lines.len()
    }
}
