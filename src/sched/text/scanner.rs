//! The loop from lines to events.

use std::io::Read;

use super::body::Outcome;
use super::header::dialect;
use super::header::memo::Memo;
use super::reading::{Context, Extent};
use super::record::record;
use super::recovery::{NO_EVENTS, Recovered, Recovery};
use super::sequel::Sequel;
use super::wrapper::{Unwrapped, Unwrapper};
use crate::error::Result;
use crate::input::{Decoded, Input, Lines};
use crate::sched::event::{Event, Wanted};

/// The scanner of a source's text, once that is unpacked, decoded and out of its wrapper.
pub(in crate::sched) type TextScanner<R> = Scanner<Unwrapped<R>>;

/// The scanner of a whole text.
pub(in crate::sched) fn scanner<R>(text: Input<Decoded<R>>) -> TextScanner<R> {
    Scanner::new(Lines::new(text.through(Unwrapper::new())))
}

/// Reads the events of a text trace.
///
/// Only the small loop in [`read`](Self::read) is compiled for each type of source. The grammar works
/// on slices, and whatever must read on works on `Scanner<dyn Read>`.
pub(in crate::sched) struct Scanner<S: ?Sized> {
    grammar: Grammar,
    /// Records that start at this offset or later belong to the next split.
    pub(in crate::sched) end: u64,
    pub(in crate::sched) lines: Lines<S>,
}

/// What the grammar has learnt of a trace.
struct Grammar {
    context: Context,
    memo: Memo,
}

/// What the first line of some text is, and how many bytes of the text are left after it.
#[derive(Clone, Copy)]
struct Line {
    shape: Shape,
    left: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// A whole record, which is wanted and is in the event.
    Wanted,
    Unwanted,
    /// A record that is in the event, with lines under it that may belong to it.
    WantedAndMore,
    UnwantedAndMore,
    NoRecord,
}

impl<S> Scanner<S> {
    pub(in crate::sched) fn new(lines: Lines<S>) -> Self {
        let grammar = Grammar { context: Context::new(), memo: Memo::new() };
        Self { grammar, end: u64::MAX, lines }
    }
}

impl<S: Read> Scanner<S> {
    /// Fills in a blank `event` with the next one that is wanted. False at the end.
    #[inline(always)]
    pub(in crate::sched) fn read(&mut self, wanted: Wanted, event: &mut Event) -> Result<bool> {
        while self.lines.input.offset() < self.end {
            event.line = self.lines.number();
            let line = match wanted {
                Wanted::All => self.grammar.any_event(self.lines.text(), event),
                Wanted::Switches => self.pass_to_switch(event),
            };
            if let Shape::Wanted | Shape::Unwanted = line.shape {
                self.lines.advance(1, line.left);
                self.lines.end_banner();
                if line.shape == Shape::Unwanted {
                    continue;
                }
            } else {
                match self.erased().read_on(line, wanted, event)? {
                    Recovered::Item => {}
                    Recovered::Nothing => continue,
                    Recovered::End => break,
                }
            }
            event.announce(&mut self.grammar.context.recording);
            return Ok(true);
        }
        Ok(false)
    }

    /// Consumes the whole records ahead of the next switch, and tells what the line after them is.
    #[inline]
    fn pass_to_switch(&mut self, event: &mut Event) -> Line {
        let (first, room) = (event.line, self.end - self.lines.input.offset());
        let mut text = self.lines.text();
        let line = self.grammar.switch(&mut text, room, event);
        if event.line > first {
            self.lines.advance(event.line - first, text.len());
            self.lines.end_banner();
        }
        line
    }

    #[inline]
    pub(in crate::sched) fn erased(&mut self) -> &mut Scanner<dyn Read + '_> {
        self
    }
}

impl Grammar {
    #[inline(never)]
    fn any_event(&mut self, text: &[u8], event: &mut Event) -> Line {
        self.line(text, Wanted::All, event)
    }

    /// Moves `text` and `event.line` past unwanted records, to a line that starts within `room` bytes.
    #[inline(never)]
    fn switch(&mut self, text: &mut &[u8], room: u64, event: &mut Event) -> Line {
        let least_left = (text.len() as u64).saturating_sub(room) as usize;
        loop {
            let line = self.line(text, Wanted::Switches, event);
            if line.shape != Shape::Unwanted || line.left <= least_left {
                return line;
            }
            *text = &text[text.len() - line.left..];
            event.line += 1;
        }
    }

    #[inline(always)]
    fn line(&mut self, text: &[u8], wanted: Wanted, event: &mut Event) -> Line {
        let dialect = self.context.dialect;
        let (rest, outcome) = match record(text, dialect, wanted, &mut self.memo, event) {
            Ok(found) => found,
            Err(refusal) => {
                self.context.refusal = refusal;
                return Line { shape: Shape::NoRecord, left: text.len() };
            }
        };
        let kind = (outcome == Outcome::Stored).then_some(&event.kind);
        let is_wanted = kind.is_some_and(|kind| wanted.includes(kind));
        let shape = match Sequel::after(dialect, kind) {
            Some(sequel) if !sequel.is_absent(rest) => {
                self.context.sequel = sequel;
                if is_wanted { Shape::WantedAndMore } else { Shape::UnwantedAndMore }
            }
            _ if is_wanted => Shape::Wanted,
            _ => Shape::Unwanted,
        };
        Line { shape, left: rest.len() }
    }
}

impl Scanner<dyn Read + '_> {
    /// Deals with a `line` that is not a whole record.
    #[inline(never)]
    fn read_on(&mut self, line: Line, wanted: Wanted, event: &mut Event) -> Result<Recovered> {
        let Self { lines, grammar: Grammar { context, .. }, .. } = self;
        if line.shape == Shape::NoRecord {
            return match (Recovery { lines, context, event }).next()? {
                Recovered::Item if !wanted.includes(&event.kind) => Ok(Recovered::Nothing),
                recovered => Ok(recovered),
            };
        }
        let extent = Extent { bytes: lines.text().len() - line.left, lines: 1 };
        let keeper = (wanted == Wanted::All).then_some(&mut *event);
        let taken = context.take_with_sequel(lines, extent, context.sequel, keeper);
        taken.inspect_err(|_| event.clear())?;
        lines.end_banner();
        Ok(if line.shape == Shape::WantedAndMore { Recovered::Item } else { Recovered::Nothing })
    }

    /// Skips to the next line that has a header, and gives its offset unless that is past `end`.
    pub(in crate::sched) fn skip_to_header(&mut self, end: u64) -> Result<Option<u64>> {
        while self.lines.input.offset() <= end {
            match self.lines.require_line(NO_EVENTS) {
                Ok(()) if dialect(self.lines.text()).is_some() => {
                    return Ok(Some(self.lines.input.offset()).filter(|&offset| offset <= end));
                }
                Ok(()) => self.lines.skip_line(),
                Err(Some(error)) if error.ends_the_input() => return Err(error),
                Err(Some(_)) => {}
                Err(None) => break,
            }
        }
        Ok(None)
    }
}
