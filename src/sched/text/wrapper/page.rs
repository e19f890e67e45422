//! The trace inside a systrace page or a JSON file.

use std::io::{self, Read};

use bstr::ByteSlice;
use memchr::memmem;

use crate::error::ErrorKind;
use crate::format::Format;
use crate::input::{Input, MAX_RECORD_BYTES};
use crate::sched::text::header::dialect;

/// What opens a block of data in a page. The viewer's script has the same words, but never at the
/// start of a line.
const DATA_BLOCK: &str = "<script class=\"trace-data\"";
const OLD_STRING: &str = "var linuxPerfData = \"";
const END_OF_BLOCK: &str = "</script>";
const JSON_KEY: &str = "\"systemTraceEvents\"";

/// Text, less whatever is wrapped round its trace. A page keeps its line numbers, because each line
/// that is left out becomes a blank one.
pub(in crate::sched) struct Page<S> {
    place: Place,
    /// Whether the wrapper has held a trace so far.
    found: bool,
    /// Whether the input stands within a line that is too long to hold.
    mid_line: bool,
    /// Trace text that has been taken out, and how much of it has been read.
    out: Vec<u8>,
    given: usize,
    input: Input<S>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Start,
    Plain,
    /// In a page, outside any trace.
    Html,
    /// In a block of data, before its first line has shown what it holds.
    BlockStart,
    Block,
    /// In the JavaScript string of an old page.
    OldString,
    /// In JSON, before the trace.
    Json,
    JsonString,
    End,
}

impl Place {
    fn of(head: &[u8]) -> Result<Self, ErrorKind> {
        let text = head.trim_ascii_start();
        let starts = |tag: &str| {
            text.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag.as_bytes()))
        };
        let is_json =
            matches!(text, [b'{', rest @ ..] if rest.trim_ascii_start().starts_with(b"\""));
        match Format::of(head)? {
            Format::Sched if starts("<!DOCTYPE") || starts("<html") => Ok(Self::Html),
            Format::Sched
                if is_json && (text.contains_str(JSON_KEY) || dialect(head).is_none()) =>
            {
                Ok(Self::Json)
            }
            Format::Sched => Ok(Self::Plain),
            other => Err(ErrorKind::WrongReader(other)),
        }
    }
}

/// Whether a file that starts with `head` is scheduler text with no wrapper.
pub(in crate::sched) fn is_plain(head: &[u8]) -> bool {
    matches!(Place::of(head), Ok(Place::Plain))
}

impl<S: Read> Page<S> {
    pub(in crate::sched) fn new(input: Input<S>) -> Self {
        Self { place: Place::Start, found: false, mid_line: false, out: vec![], given: 0, input }
    }

    /// For text that is known to have no wrapper.
    pub(in crate::sched) fn plain(input: Input<S>) -> Self {
        Self { place: Place::Plain, ..Self::new(input) }
    }

    /// Takes what it can from the buffered input. False if it needs more first.
    fn step(&mut self, at_end: bool) -> bool {
        let text = self.input.held();
        let taken = match self.place {
            Place::Json => {
                let key = memmem::find(text, JSON_KEY.as_bytes());
                let after_key = key.map(|key| key + JSON_KEY.len());
                match after_key.and_then(|from| Some(from + text[from..].find_byte(b'"')?)) {
                    Some(quote) => {
                        (self.place, self.found) = (Place::JsonString, true);
                        quote + 1
                    }
                    None if text.len() >= MAX_RECORD_BYTES => text.len(),
                    None => key.unwrap_or(text.len().saturating_sub(JSON_KEY.len())),
                }
            }
            Place::JsonString => {
                let (taken, closed) = super::unescape::json(text, &mut self.out);
                self.place = if closed { Place::End } else { self.place };
                taken
            }
            _ => return self.html_lines(at_end),
        };
        self.input.consume(taken);
        taken > 0
    }

    fn html_lines(&mut self, at_end: bool) -> bool {
        let text = self.input.held();
        let whole = match memchr::memrchr(b'\n', text) {
            _ if at_end => text.len(),
            Some(feed) => feed + 1,
            None if text.len() >= MAX_RECORD_BYTES => text.len(),
            None => 0,
        };
        let (mut rest, out) = (&text[..whole], &mut self.out);
        while !rest.is_empty() {
            if self.place == Place::Block {
                let end = memmem::find(rest, END_OF_BLOCK.as_bytes());
                out.extend_from_slice(&rest[..end.unwrap_or(rest.len())]);
                rest = &rest[end.unwrap_or(rest.len())..];
                self.place = end.map_or(Place::Block, |_| Place::Html);
                continue;
            }
            let (line, after) =
                rest.split_at(rest.find_byte(b'\n').map_or(rest.len(), |end| end + 1));
            let words = if self.mid_line { &[][..] } else { line.trim_ascii() };
            self.place = match self.place {
                Place::BlockStart if words.is_empty() => Place::BlockStart,
                // The other blocks hold JSON, a process list, cgroups or a power log.
                Place::BlockStart if starts_a_trace(words) => {
                    (self.place, self.found) = (Place::Block, true);
                    continue;
                }
                Place::OldString => old_line(line, out),
                _ if words.starts_with(DATA_BLOCK.as_bytes()) => Place::BlockStart,
                _ if words.strip_suffix(b"\\").is_some_and(|it| it == OLD_STRING.as_bytes()) => {
                    self.found = true;
                    Place::OldString
                }
                _ => Place::Html,
            };
            self.mid_line = !line.ends_with(b"\n");
            out.extend((!self.mid_line).then_some(b'\n'));
            rest = after;
        }
        self.input.consume(whole);
        whole > 0
    }

    /// The input has ended, which is only right outside a trace and after one.
    fn finish(&mut self) -> io::Result<()> {
        let place = std::mem::replace(&mut self.place, Place::End);
        self.input.consume(self.input.held().len());
        self.input.read(&mut [0]).map(drop)?;
        Err(io::Error::other(match place {
            Place::Block | Place::OldString => ErrorKind::Truncated("the trace of a systrace page"),
            Place::JsonString => ErrorKind::Truncated("a JSON string"),
            _ if self.found => return Ok(()),
            Place::Json => ErrorKind::UnknownFormat("this JSON has no `systemTraceEvents`"),
            _ => ErrorKind::UnknownFormat("this HTML page holds no systrace data"),
        }))
    }
}

fn starts_a_trace(line: &[u8]) -> bool {
    let is_banner =
        ["# tracer", "# TRACE", "TRACE:"].iter().any(|it| line.starts_with(it.as_bytes()));
    is_banner || (!line.starts_with(b"{") && dialect(line).is_some())
}

/// Takes the text out of one line of an old page. Such a page escapes nothing but its line ends.
fn old_line(line: &[u8], out: &mut Vec<u8>) -> Place {
    let line = line.trim_ascii_end();
    let (text, place) = match line.strip_suffix(b"\";") {
        _ if line.ends_with(END_OF_BLOCK.as_bytes()) => return Place::Html,
        Some(last) => (last, Place::Html),
        None => (line.strip_suffix(b"\\").unwrap_or(line), Place::OldString),
    };
    // systrace closed the string with an event of its own invention, at time zero.
    if !(place == Place::Html && text.trim_ascii_start().starts_with(b"dummy-0000 ")) {
        out.extend_from_slice(text.strip_suffix(b"\\n").unwrap_or(text));
    }
    place
}

impl<S: Read> Read for Page<S> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.place == Place::Start {
            self.place = Place::End;
            self.place = Place::of(self.input.text_head()).map_err(io::Error::other)?;
        }
        if self.place == Place::Plain {
            return self.input.read(out);
        }
        if self.given == self.out.len() {
            self.out.clear();
            self.given = 0;
        }
        while self.out.is_empty() && self.place != Place::End {
            if !self.step(false)
                && !self.input.fill(MAX_RECORD_BYTES)
                && (self.input.has_failed() || !self.step(true))
            {
                self.finish()?;
            }
        }
        let read = (&self.out[self.given..]).read(out)?;
        self.given += read;
        Ok(read)
    }
}
