//! The lines of a call stack.

use super::header::{Dialect, dialect};
use crate::parse::scan::Word;
use crate::sched::EventKind;

/// How the frames under a record are marked.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::sched) enum FrameStyle {
    /// perf's start with a tab.
    Tab,
    /// ftrace's start with `=>`.
    Arrow,
}

impl FrameStyle {
    /// The style of the frames that may follow a record, if any may.
    #[inline(always)]
    pub(in crate::sched) fn after(dialect: Dialect, kind: Option<&EventKind>) -> Option<Self> {
        match (dialect, kind) {
            (Dialect::Perf | Dialect::SparsePerf, _) => Some(Self::Tab),
            (_, Some(EventKind::Stack)) => Some(Self::Arrow),
            _ => None,
        }
    }

    /// Whether the text after a record shows at once that it has no stack. perf pads a name only then.
    #[inline(always)]
    pub(in crate::sched) fn is_absent(self, input: &[u8]) -> bool {
        self == Self::Tab && input.starts_with(b" ")
    }

    /// Whether the first line is a frame. A task's name can start as one does.
    #[inline(always)]
    pub(in crate::sched) fn starts(self, input: &[u8]) -> bool {
        match (self, input) {
            (Self::Tab, [b'\t', rest @ ..]) => has_address(rest) || dialect(input).is_none(),
            (Self::Arrow, [b' ', b'=', b'>', ..] | [b'=', b'>', ..]) => dialect(input).is_none(),
            _ => false,
        }
    }
}

/// Whether `input` starts with an address, right-aligned in 16, and a space. No header does.
#[inline(always)]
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
