//! The lines under a record that belong to it: the frames of a stack, or the rest of a message.

use super::body::is_message;
use super::console;
use super::header::columns::Dialect;
use super::header::dialect;
use super::notice;
use crate::name::Name;
use crate::parse::scan::{Word, first_line};
use crate::sched::event::{Event, EventKind, OtherEvent, Stack};
use crate::signs::resembles_a_header;

/// What may follow a record.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sequel {
    /// perf's frames, which start with a tab. Each may have a source line under it.
    PerfFrames,
    /// ftrace's frames, which start with `=>`.
    Arrows,
    /// More of a message that had a line feed in it.
    Message,
}

/// What one line is to the record above it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Part,
    /// It ends a stack unless more frames follow: some programs double every line end.
    Blank,
    Foreign,
}

/// How much of a sequel has been seen.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Progress {
    NoLine,
    SomeLines,
}

impl Sequel {
    /// What may follow a record, whose `kind` is `None` if it was only checked.
    #[inline(always)]
    pub(super) fn after(dialect: Dialect, kind: Option<&EventKind>) -> Option<Self> {
        match kind {
            _ if dialect.is_perf() => Some(Self::PerfFrames),
            Some(EventKind::Stack) => Some(Self::Arrows),
            Some(EventKind::Other(it)) if dialect != Dialect::Graph && is_message(it.label()) => {
                Some(Self::Message)
            }
            _ => None,
        }
    }

    /// Whether the text after a record shows at once that it has no stack. perf pads a name only then.
    #[inline]
    pub(super) fn is_absent(self, input: &[u8]) -> bool {
        self == Self::PerfFrames && input.starts_with(b" ")
    }

    /// The role of the first line of `input`, which is not empty. A task's name can start as a frame does.
    #[inline(always)]
    pub(super) fn role(self, input: &[u8], progress: Progress) -> Role {
        let is_part = match (self, input) {
            (Self::PerfFrames, [b'\t', rest @ ..]) => has_address(rest) || dialect(input).is_none(),
            (Self::PerfFrames, [b' ', ..]) if progress == Progress::NoLine => return Role::Foreign,
            (Self::PerfFrames, [b' ', ..]) => notice::is_source_line(input),
            (Self::PerfFrames, [b'\n', ..]) => return Role::Blank,
            (Self::PerfFrames, _) => false,
            (Self::Arrows, _) => is_arrow(input) && dialect(input).is_none(),
            (Self::Message, _) => {
                return if continues_a_message(input) { Role::Part } else { Role::Foreign };
            }
        };
        if is_part {
            Role::Part
        } else if input[0].is_ascii_whitespace() && first_line(input).trim_ascii().is_empty() {
            Role::Blank
        } else {
            Role::Foreign
        }
    }

    /// Adds the `lines` of the sequel to `event`.
    pub(super) fn add_to(self, event: &mut Event, lines: &[u8]) {
        let each_line = || lines.split_inclusive(|&byte| byte == b'\n');
        match (self, &mut event.kind) {
            _ if lines.is_empty() => {}
            (Self::Message, EventKind::Other(message)) => {
                let mut text = message.payload().to_vec();
                for line in each_line() {
                    text.push(b'\n');
                    text.extend(line.trim_ascii_end());
                }
                *message = OtherEvent::new(Name::from(&**message.label()), &text[..]);
            }
            (Self::Arrows, _) if !event.stack.is_empty() || console::message(lines).is_some() => {
                let mut text = [event.stack.text(), b"\n"].concat();
                each_line().for_each(|line| text.extend(console::message(line).unwrap_or(line)));
                event.stack = Stack::new(text);
            }
            _ => event.stack = Stack::new(lines),
        }
    }
}

/// Whether `input` starts with an address, right-aligned in 16, and a space. No header does.
#[inline]
fn has_address(input: &[u8]) -> bool {
    let word = Word::first(input);
    let digits = word.within(b'0', b'9') | word.within(b'a', b'f');
    let padding = word.is(b' ');
    let is_aligned = padding & (padding + 1) == 0 && digits | padding == 0xffff && digits != 0;
    // An empty name leaves only blanks ahead of the thread id, but then a CPU or a time follows.
    is_aligned
        && match input.get(16..) {
            Some([b' ', b' ' | b'0'..=b'9', ..] | [b' ', b'[', b'0'..=b'9', ..]) => false,
            rest => matches!(rest, Some([b' ', ..])),
        }
}

fn is_arrow(input: &[u8]) -> bool {
    let starts = |line: &[u8]| matches!(line, [b' ' | b'\t', b'=', b'>', ..] | [b'=', b'>', ..]);
    starts(input) || (!input.starts_with(b" ") && console::message(input).is_some_and(starts))
}

/// An indented line that is nothing else.
fn continues_a_message(input: &[u8]) -> bool {
    matches!(input, [b' ' | b'\t', ..])
        && dialect(input).is_none()
        && notice::lost(input, 0).is_err()
        && !notice::is_non_event(input)
        && !resembles_a_header(first_line(input))
}
