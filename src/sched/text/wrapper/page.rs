//! The trace inside a systrace page. Each line that is left out becomes a blank one, so events have
//! the line numbers of the page.

use bstr::ByteSlice;

use super::extract::{Extract, Piece};
use super::json;
use super::script_string::{self, After};
use crate::error::ErrorKind;
use crate::sched::text::header::dialect;
use crate::signs::{is_trace_title, resembles_a_header, without_byte_order_mark};

/// What opens a block of data. The viewer's script has the same words, but never at a line's start.
const BLOCK_START: &[u8] = b"<script class=\"trace-data\"";
const BLOCK_END: &[u8] = b"</script>";

/// The most bytes that are held back until a later line shows whether they are part of a trace.
const MAX_UNDECIDED_BYTES: usize = 64 << 10;

/// A walk through the lines of a page.
#[derive(Default)]
pub(super) struct Page {
    place: Place,
    has_trace: bool,
    /// Whether the next bytes are the rest of a line, and so cannot open anything.
    is_mid_line: bool,
    /// Text that may or may not be part of a trace.
    undecided: Vec<u8>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Markup,
    /// In a block of data that has shown no trace so far. Some hold a process list or a power log.
    UnknownBlock,
    TraceBlock,
    /// After a line of a trace that holds [`BLOCK_END`], which may be the text of a marker.
    PossibleEnd,
    /// In the JavaScript string of an old page.
    ScriptString,
    /// After `</html>`.
    AfterPage,
    /// At a trace that was joined to the end of the page.
    Closed,
}

impl Extract for Page {
    fn extract(&mut self, piece: Piece<'_>, out: &mut Vec<u8>) -> usize {
        let lines = piece.whole_lines();
        let mut rest = lines;
        while !rest.is_empty() && self.place != Place::Closed {
            let line = rest.lines_with_terminator().next().unwrap_or(rest);
            let taken = match self.place {
                Place::TraceBlock => self.trace_block(rest, out),
                Place::UnknownBlock => self.unknown_block(line, out),
                Place::PossibleEnd => self.possible_end(line, out),
                Place::ScriptString => self.script_string(line, out),
                Place::Markup | Place::AfterPage | Place::Closed => self.markup(line, out),
            };
            rest = &rest[taken..];
        }
        let taken = &lines[..lines.len() - rest.len()];
        self.is_mid_line = taken.last().map_or(self.is_mid_line, |&last| last != b'\n');
        taken.len()
    }

    fn is_closed(&self) -> bool {
        self.place == Place::Closed
    }

    fn finish(&self) -> Result<(), ErrorKind> {
        match self.place {
            Place::TraceBlock | Place::ScriptString => {
                Err(ErrorKind::Truncated("the trace of a systrace page"))
            }
            _ if self.has_trace => Ok(()),
            _ => Err(ErrorKind::UnknownFormat("this HTML page holds no systrace data")),
        }
    }
}

// Each method deals with one place. It gives the number of bytes that it took, which is 0 if it
// has only moved to another place.
impl Page {
    fn markup(&mut self, line: &[u8], out: &mut Vec<u8>) -> usize {
        let words = if std::mem::take(&mut self.is_mid_line) { &[][..] } else { line.trim_ascii() };
        self.place = match self.place {
            place if words.is_empty() => place,
            Place::AfterPage
                if starts_a_trace(words) || json::opens(without_byte_order_mark(words)) =>
            {
                self.place = Place::Closed;
                return 0;
            }
            _ if words.starts_with(BLOCK_START) && !words.ends_with(BLOCK_END) => {
                Place::UnknownBlock
            }
            _ if words == script_string::OPENER => {
                self.has_trace = true;
                Place::ScriptString
            }
            _ if self.has_trace && words.ends_with(b"</html>") => Place::AfterPage,
            _ => Place::Markup,
        };
        blank(line, out)
    }

    fn unknown_block(&mut self, line: &[u8], out: &mut Vec<u8>) -> usize {
        let words = line.trim_ascii();
        let is_first = self.undecided.trim_ascii().is_empty();
        let is_json = is_first && words.starts_with(b"{");
        // A line with no time can pass for perf's, which is only believed at the top of a block.
        if !is_json && (starts_a_trace(words) || (is_first && dialect(words).is_some())) {
            out.append(&mut self.undecided);
            (self.place, self.has_trace) = (Place::TraceBlock, true);
            return 0;
        }
        if let Some(tag) = line.find(BLOCK_END) {
            self.leave_block(out);
            return tag + BLOCK_END.len();
        }
        if is_json {
            self.leave_block(out);
            return 0;
        }
        if self.undecided.len() + line.len() > MAX_UNDECIDED_BYTES || (is_first && words.is_empty())
        {
            self.drop_undecided(out);
            return blank(line, out);
        }
        self.undecided.extend_from_slice(line);
        line.len()
    }

    /// Takes `lines` up to the first that holds [`BLOCK_END`], or else that line.
    fn trace_block(&mut self, lines: &[u8], out: &mut Vec<u8>) -> usize {
        let sure = match lines.find(BLOCK_END) {
            Some(tag) => lines[..tag].rfind_byte(b'\n').map_or(0, |feed| feed + 1),
            None => lines.len(),
        };
        if sure > 0 {
            out.extend_from_slice(&lines[..sure]);
            return sure;
        }
        let line = lines.lines_with_terminator().next().unwrap_or(lines);
        if is_end_tag(line) {
            self.leave_block(out);
            return line.len() - line.trim_ascii_start().len() + BLOCK_END.len();
        }
        let (text, tail) = line.split_at(line.rfind(BLOCK_END).unwrap_or(0));
        out.extend_from_slice(text);
        if tail[BLOCK_END.len()..].trim_ascii_start().starts_with(BLOCK_START) {
            self.leave_block(out);
            return text.len() + BLOCK_END.len();
        }
        self.undecided.extend_from_slice(tail);
        self.place = Place::PossibleEnd;
        line.len()
    }

    /// The tag ended the block if markup follows it. If the trace goes on, or another end tag
    /// follows, it was text.
    fn possible_end(&mut self, line: &[u8], out: &mut Vec<u8>) -> usize {
        let words = line.trim_ascii();
        if words.is_empty() && self.undecided.len() < MAX_UNDECIDED_BYTES {
            self.undecided.extend_from_slice(line);
            return line.len();
        }
        let is_markup = words.starts_with(b"<") && !resembles_a_header(words) && !is_end_tag(line);
        if is_markup {
            self.leave_block(out);
        } else {
            out.append(&mut self.undecided);
            self.place = Place::TraceBlock;
        }
        0
    }

    fn script_string(&mut self, line: &[u8], out: &mut Vec<u8>) -> usize {
        if script_string::line(line, out) == After::Closed {
            self.place = Place::Markup;
        }
        blank(line, out)
    }

    fn leave_block(&mut self, out: &mut Vec<u8>) {
        self.drop_undecided(out);
        (self.place, self.is_mid_line) = (Place::Markup, false);
    }

    fn drop_undecided(&mut self, out: &mut Vec<u8>) {
        out.extend(self.undecided.drain(..).filter(|&byte| byte == b'\n'));
    }
}

/// Leaves out all of `line` but its line feed, and gives its length.
fn blank(line: &[u8], out: &mut Vec<u8>) -> usize {
    out.extend(line.last().filter(|&&last| last == b'\n'));
    line.len()
}

/// Whether `line` starts with [`BLOCK_END`], and not with a task of that name.
fn is_end_tag(line: &[u8]) -> bool {
    line.trim_ascii_start().starts_with(BLOCK_END) && dialect(line).is_none()
}

/// Whether `line` is a trace's title, an event or a notice of lost events.
fn starts_a_trace(line: &[u8]) -> bool {
    let is_loss = line.starts_with(b"CPU:") && line.contains_str("EVENTS");
    is_trace_title(without_byte_order_mark(line))
        || is_loss
        || (resembles_a_header(line) && dialect(line).is_some())
}
