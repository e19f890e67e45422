//! What the reader does with a line that is not a record in the dialect of the last one.

use std::io::Read;

use super::header::columns::Dialect;
use super::header::{self, dialect};
use super::join::{self, Search, Unpadded};
use super::notice;
use super::preamble::{Statement, statement};
use super::reading::{Context, Extent};
use super::record::{Record, Refusal, record_in};
use super::sequel::{Progress, Role, Sequel};
use crate::error::Result;
use crate::input::{Lines, More};
use crate::parse::scan::{first_line, position};
use crate::parse::{Mismatch, expected};
use crate::sched::event::{Event, EventKind, Lost};
use crate::signs::resembles_an_event;

pub(super) const NO_EVENTS: &str = "this is not a scheduler trace: no line of it is an event";

/// What came of a line.
pub(super) enum Recovered {
    /// The event holds an item.
    Item,
    /// The line was no item, or is to be read again with what has been learnt from it.
    Nothing,
    End,
}

pub(super) struct Recovery<'a, 'r> {
    pub(super) lines: &'a mut Lines<dyn Read + 'r>,
    pub(super) context: &'a mut Context,
    pub(super) event: &'a mut Event,
}

impl Recovery<'_, '_> {
    /// Deals with the first line, by the first of the steps below that applies to it.
    #[inline(never)]
    pub(super) fn next(&mut self) -> Result<Recovered> {
        self.event.clear();
        let text = self.lines.text();
        if text.is_empty() {
            return match self.lines.require_line(NO_EVENTS) {
                Ok(()) => Ok(Recovered::Nothing),
                Err(None) => Ok(Recovered::End),
                Err(Some(error)) => Err(error),
            };
        }
        self.context.refused.take_if(|sequel| sequel.role(text, Progress::SomeLines) != Role::Part);
        if self.context.refused.is_some() {
            return self.skip_line();
        }
        if let blanks @ 1.. = position(text, |word| word.is_not(b'\n')) {
            self.lines.advance(blanks as u64, text.len() - blanks);
            return Ok(Recovered::Nothing);
        }
        if let Ok((rest, ())) = notice::task_box(text) {
            self.lines.advance(4, rest.len());
            return Ok(Recovered::Nothing);
        }
        let found = match (self.context.dialect, self.context.refusal) {
            (Dialect::Ftrace, Refusal::Body(_)) => header::dialect_after_ftrace(text),
            _ => dialect(text),
        };
        match found {
            Some(dialect) if dialect != self.context.dialect => self.change_dialect(dialect),
            Some(dialect) => self.damaged_record(dialect),
            None => self.line_with_no_header(),
        }
    }

    /// Deals with a line that has a header in the dialect of the last record.
    fn damaged_record(&mut self, dialect: Dialect) -> Result<Recovered> {
        let len = self.lines.text().len();
        match (self.broken_record(Some(dialect))?, self.context.refusal) {
            (Some(recovered), _) => Ok(recovered),
            // A mismatch counts from the end of the text, which moves when more is read.
            (None, Refusal::Body(mismatch)) if self.lines.text().len() == len => {
                Err(self.lines.refuse_line(mismatch))
            }
            (None, _) => self.refuse(Some(dialect)),
        }
    }

    fn change_dialect(&mut self, dialect: Dialect) -> Result<Recovered> {
        if self.lines.number() == 1 && self.has_lost_its_start(dialect)? {
            let cut = expected::<()>(
                "a whole first line, with the columns of the next",
                self.lines.text(),
            );
            return Err(self.lines.refuse_line(Mismatch::of(cut.unwrap_err())));
        }
        self.context.dialect = dialect;
        Ok(Recovered::Nothing)
    }

    /// Whether the first line is the end of a record, as `tail -c` leaves one. What remains of perf's
    /// header can pass for one with fewer columns, and its first number may have lost digits.
    fn has_lost_its_start(&mut self, dialect: Dialect) -> Result<bool> {
        let is_nameless = |line: &[u8], dialect| {
            header::thorough(dialect, line).is_ok_and(|(_, header)| header.comm.len == 0)
        };
        let text = self.lines.text();
        if !dialect.is_perf() || !is_nameless(text, dialect) {
            return Ok(false);
        }
        let second = first_line(text).len() + 1;
        if second >= text.len() && self.lines.more()? != More::Lines {
            return Ok(false);
        }
        let next = &self.lines.text()[second..];
        Ok(header::dialect(next).is_some_and(|dialect| !is_nameless(next, dialect)))
    }

    fn line_with_no_header(&mut self) -> Result<Recovered> {
        let text = self.lines.text();
        if let Ok((rest, event)) = notice::lost(text, self.lines.number()) {
            self.lines.advance(1, rest.len());
            return Ok(self.item(event));
        }
        if let Some(statement) = statement(text) {
            return Ok(self.header_line(statement));
        }
        // After its padding, the start of a name can look like a comment or a blank line.
        let is_non_event = notice::is_non_event(text);
        if (!is_non_event || text[0] == b' ')
            && let Some(recovered) = self.broken_record(None)?
        {
            return Ok(recovered);
        }
        let text = self.lines.text();
        if is_non_event || (self.context.dialect.is_perf() && notice::is_source_line(text)) {
            self.skip_line()
        } else if notice::is_other_log_message(text)
            || (self.lines.is_in_banner() && !resembles_an_event(first_line(text)))
        {
            self.lines.skip_banner_line();
            Ok(Recovered::Nothing)
        } else {
            self.refuse(None)
        }
    }

    fn header_line(&mut self, statement: Statement) -> Recovered {
        // A title alone says only that a recording starts, which at the top of a file is no news.
        if statement != Statement::default() || !self.lines.is_in_banner() {
            statement.add_to(self.context.recording.get_or_insert_default());
        }
        let line = self.lines.number();
        self.lines.skip_line();
        let Some(count @ 1..) = statement.overwritten else { return Recovered::Nothing };
        let kind = EventKind::Lost(Lost { count: Some(count) });
        self.item(Event { kind, ..Event::blank(line) })
    }

    /// The record that starts on this line, if a line feed in a name has broken it. `dialect` is
    /// that of the line's header, if it has one.
    fn broken_record(&mut self, dialect: Option<Dialect>) -> Result<Option<Recovered>> {
        let is_explained = dialect.is_none()
            && (self.lines.is_in_banner() || notice::is_non_event(self.lines.text()));
        let unpadded = if is_explained { Unpadded::Unlikely } else { Unpadded::Possible };
        let broken = loop {
            match join::search(self.lines.text(), dialect, self.lines.number(), unpadded) {
                Search::Found(broken) => break broken,
                Search::NeedsAnotherLine if self.lines.more()? == More::Lines => {}
                _ => return Ok(None),
            }
        };
        let Record { dialect, mut event } = broken.record;
        let extent = Extent { bytes: broken.bytes, lines: broken.lines };
        match Sequel::after(dialect, Some(&event.kind)) {
            Some(sequel) => {
                self.context.take_with_sequel(self.lines, extent, sequel, Some(&mut event))?
            }
            None => self.lines.advance(extent.lines, self.lines.text().len() - extent.bytes),
        }
        self.lines.end_banner();
        Ok(Some(self.item(event)))
    }

    fn item(&mut self, event: Event) -> Recovered {
        *self.event = event;
        Recovered::Item
    }

    fn skip_line(&mut self) -> Result<Recovered> {
        self.lines.skip_line();
        Ok(Recovered::Nothing)
    }

    fn refuse(&mut self, dialect: Option<Dialect>) -> Result<Recovered> {
        match record_in(dialect, self.lines.text(), 0) {
            Ok(_) => Ok(Recovered::Nothing),
            Err(error) => Err(self.lines.refuse_line(Mismatch::of(error))),
        }
    }
}
