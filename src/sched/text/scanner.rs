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
use crate::sched::event::{Event, EventKind, Wanted};

/// The scanner of a source's text, once that is unpacked, decoded and out of its wrapper.
pub(in crate::sched) type TextScanner<R> = Scanner<Unwrapped<R>>;

/// The scanner of a whole text.
pub(in crate::sched) fn scanner<R>(text: Input<Decoded<R>>) -> TextScanner<R> {
    Scanner::new(Lines::new(text.through(Unwrapper::new())))
}

/// Reads the events of a text trace.
///
/// The source comes last and may be unsized. All the work is done on `Scanner<dyn Read>`, so that the
/// grammar is compiled once, in this crate, and not again for each source in its users' crates.
pub(in crate::sched) struct Scanner<S: ?Sized> {
    context: Context,
    memo: Memo,
    /// Records that start at this offset or later belong to the next split.
    pub(in crate::sched) end: u64,
    pub(in crate::sched) lines: Lines<S>,
}

impl<S> Scanner<S> {
    pub(in crate::sched) fn new(lines: Lines<S>) -> Self {
        Self { context: Context::new(), memo: Memo::new(), end: u64::MAX, lines }
    }
}

impl<S: Read> Scanner<S> {
    #[inline]
    pub(in crate::sched) fn read(&mut self, wanted: Wanted, event: &mut Event) -> Result<bool> {
        match wanted {
            Wanted::All => self.erased().read_event(event),
            Wanted::Switches => self.erased().read_switch(event),
        }
    }

    #[inline]
    pub(in crate::sched) fn erased(&mut self) -> &mut Scanner<dyn Read + '_> {
        self
    }
}

impl Scanner<dyn Read + '_> {
    /// Fills in a blank `event` with the next one. False at the end.
    #[inline(never)]
    pub(in crate::sched) fn read_event(&mut self, event: &mut Event) -> Result<bool> {
        self.read_wanted(Wanted::All, event)
    }

    /// As `read_event`, for the next switch. Its stack is left out.
    #[inline(never)]
    pub(in crate::sched) fn read_switch(&mut self, event: &mut Event) -> Result<bool> {
        self.read_wanted(Wanted::Switches, event)
    }

    #[inline(always)]
    fn read_wanted(&mut self, wanted: Wanted, event: &mut Event) -> Result<bool> {
        while self.lines.input.offset() < self.end {
            // An event that was passed over may have left its instance behind.
            if wanted == Wanted::Switches && !event.instance.is_empty() {
                event.clear();
            }
            let (text, dialect) = (self.lines.text(), self.context.dialect);
            event.line = self.lines.number();
            let outcome = match record(text, dialect, wanted, &mut self.memo, event) {
                Some((rest, outcome)) => {
                    let kind = (outcome == Outcome::Stored).then_some(&event.kind);
                    match Sequel::after(dialect, kind) {
                        Some(sequel) if !sequel.is_absent(rest) => {
                            let extent = Extent { bytes: text.len() - rest.len(), lines: 1 };
                            let keeper = (wanted == Wanted::All).then_some(&mut *event);
                            let taken = self.context.take_with_sequel(
                                &mut self.lines,
                                extent,
                                sequel,
                                keeper,
                            );
                            taken.inspect_err(|_| event.clear())?;
                        }
                        _ => self.lines.advance(1, rest.len()),
                    }
                    self.lines.end_banner();
                    outcome
                }
                None => {
                    let Self { lines, context, .. } = self;
                    match (Recovery { lines, context, event }).next()? {
                        Recovered::Item => Outcome::Stored,
                        Recovered::Nothing => continue,
                        Recovered::End => break,
                    }
                }
            };
            let is_wanted = wanted == Wanted::All || matches!(event.kind, EventKind::Switch(_));
            if outcome == Outcome::Stored && is_wanted {
                event.recording = self.context.recording.take();
                return Ok(true);
            }
        }
        Ok(false)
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
