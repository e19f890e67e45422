//! From lines to events: the loop over a trace, and what it does with a line that is no record.

use std::io::Read;
use std::ops::ControlFlow::{self, Break, Continue};

use super::grammar::{
    self, COMM_WIDTH, Dialect, FrameStyle, Memo, any_record, dialect, is_non_event,
};
use super::join;
use crate::error::Result;
use crate::input::{Lines, MAX_RECORD_BYTES, More};
use crate::parse::Mismatch;
use crate::parse::text::first_line;
use crate::sched::event::{Event, EventKind, Lost, Recording, Stack};

const NO_EVENTS: &str = "this is not a scheduler trace: no line of it is an event";

/// The state of a [`SchedReader`](crate::SchedReader).
///
/// The source comes last and may be unsized, so that the rare paths are compiled once, for `dyn Read`.
pub(in crate::sched) struct Scanner<S: ?Sized> {
    /// The dialect of the last record.
    dialect: Dialect,
    memo: Memo,
    /// Records that start at this offset or later belong to the next split.
    pub(in crate::sched) end: u64,
    /// The next lines are the rest of a stack that was refused.
    refused_frames: Option<FrameStyle>,
    /// What a header has said since the last item.
    recording: Option<Recording>,
    pub(in crate::sched) lines: Lines<S>,
}

impl<S> Scanner<S> {
    pub(in crate::sched) fn new(lines: Lines<S>) -> Self {
        Self {
            dialect: Dialect::Ftrace,
            memo: Memo::new(),
            end: u64::MAX,
            refused_frames: None,
            recording: None,
            lines,
        }
    }
}

impl<S: Read> Scanner<S> {
    /// Fills in a blank `event` with the next one. False at the end.
    ///
    /// Unless `ALL` is set it is the next switch, with only its line, time, CPU and payload.
    #[inline(always)]
    pub(in crate::sched) fn read<const ALL: bool>(&mut self, event: &mut Event) -> Result<bool> {
        while self.lines.input.offset() < self.end {
            let (text, dialect) = (self.lines.text(), self.dialect);
            event.line = self.lines.number();
            let is_built = match grammar::record::<ALL>(text, dialect, &mut self.memo, event) {
                Some((left, is_built)) => {
                    let len = text.len() - left;
                    match FrameStyle::after(dialect, is_built.then_some(&event.kind)) {
                        Some(style) if !style.is_absent(&text[len..]) => {
                            let stack = self.erased().stack(style, len, 1, ALL);
                            event.stack = stack.inspect_err(|_| event.clear())?;
                        }
                        _ => self.lines.advance(1, left),
                    }
                    self.lines.end_banner();
                    is_built
                }
                None => match self.erased().recover(event)? {
                    Some(is_built) => is_built,
                    None => break,
                },
            };
            if is_built && (ALL || matches!(event.kind, EventKind::Switch(_))) {
                event.recording = self.recording.take();
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline(always)]
    pub(in crate::sched) fn erased(&mut self) -> &mut Scanner<dyn Read + '_> {
        self
    }
}

impl Scanner<dyn Read + '_> {
    /// Deals with a line that is not a record in the last dialect. Says whether it made an event of
    /// it, or gives `None` at the end.
    #[inline(never)]
    fn recover(&mut self, event: &mut Event) -> Result<Option<bool>> {
        *event = Event::blank(0);
        match self.unusual_line() {
            Continue(()) => Ok(Some(false)),
            Break(None) => Ok(None),
            Break(Some(found)) => {
                *event = found?;
                Ok(Some(true))
            }
        }
    }

    /// Consumes a record of `len` bytes and `lines` lines, and the frames under it.
    #[inline(never)]
    fn stack(
        &mut self,
        style: FrameStyle,
        len: usize,
        mut lines: u64,
        keep: bool,
    ) -> Result<Stack> {
        // Blank lines end a stack, unless more frames follow: some programs double every line end.
        let (mut end, mut frames_end) = (len, len);
        loop {
            let rest = &self.lines.text()[end..];
            if rest.is_empty() {
                match self.lines.more()? {
                    More::Lines => continue,
                    More::Full if frames_end > MAX_RECORD_BYTES / 2 && frames_end > len => {
                        let error = self.lines.too_long();
                        self.lines.advance(lines, 0);
                        self.refused_frames = Some(style);
                        return Err(error);
                    }
                    More::Full | More::End => break,
                }
            }
            let is_frame = style.starts(rest);
            if !is_frame
                && (!rest[0].is_ascii_whitespace() || (end == len && style.is_absent(rest)))
            {
                break;
            }
            let line = first_line(rest);
            let is_blank =
                line.last().is_none_or(u8::is_ascii_whitespace) && line.trim_ascii().is_empty();
            if !is_frame && !is_blank {
                break;
            }
            end += rest.len().min(line.len() + 1);
            frames_end = if is_blank { frames_end } else { end };
            lines += 1;
        }
        let text = self.lines.text();
        let stack = if keep { Stack::new(&text[len..frames_end]) } else { Stack::default() };
        self.lines.advance(lines, text.len() - end);
        Ok(stack)
    }

    /// `Break` has the next item.
    fn unusual_line(&mut self) -> ControlFlow<Option<Result<Event>>> {
        let (text, line) = (self.lines.text(), self.lines.number());
        if text.is_empty() {
            return match self.lines.require_line(NO_EVENTS) {
                Ok(()) => Continue(()),
                Err(error) => Break(error.map(Err)),
            };
        }
        if self.refused_frames.is_some_and(|style| style.starts(text)) {
            self.lines.skip_line();
            return Continue(());
        }
        self.refused_frames = None;
        if let Ok((rest, ())) = grammar::task_box(text) {
            self.lines.advance(4, rest.len());
            return Continue(());
        }
        let has_header = match dialect(text) {
            Some(dialect) if dialect != self.dialect => {
                self.dialect = dialect;
                return Continue(());
            }
            dialect => dialect.is_some(),
        };
        if let Ok((rest, event)) = grammar::lost(text, line) {
            self.lines.advance(1, rest.len());
            return Break(Some(Ok(event)));
        }
        if !has_header && let Some(statement) = grammar::statement(text) {
            // A title alone says only that a recording starts, which at the top of a file is no news.
            if statement != Default::default() || !self.lines.is_in_banner() {
                statement.add_to(self.recording.get_or_insert_default());
            }
            self.lines.skip_line();
            let Some(count @ 1..) = statement.overwritten else { return Continue(()) };
            let kind = EventKind::Lost(Lost { count: Some(count) });
            return Break(Some(Ok(Event { kind, ..Event::blank(line) })));
        }
        // After its padding, the start of a name can look like a comment or a blank line.
        let is_skipped = !has_header && is_non_event(text);
        if (!is_skipped || text[0] == b' ')
            && let Some(joined) = self.broken_record(has_header)
        {
            // After a source that would block, the same line is looked at again.
            if joined.is_ok() {
                self.lines.end_banner();
            }
            return Break(Some(joined));
        }
        if is_skipped {
            self.lines.skip_line();
            return Continue(());
        }
        let text = self.lines.text();
        if !has_header && self.lines.is_in_banner() && !grammar::resembles_a_record(text) {
            self.lines.skip_banner_line();
            return Continue(());
        }
        let Err(error) = any_record(text, line) else { return Continue(()) };
        Break(Some(Err(self.lines.refuse_line(Mismatch::of(error)))))
    }

    /// The record that starts on this line, if a line feed in a name has broken it.
    fn broken_record(&mut self, starts_with_header: bool) -> Option<Result<Event>> {
        let mut has_header = starts_with_header;
        let mut end = first_line(self.lines.text()).len() + 1;
        for lines in 2..=join::MAX_LINES {
            // Without a header so far, these lines can only be the start of a padded name.
            let most = if has_header { join::MAX_BYTES } else { 2 * COMM_WIDTH };
            if end > most {
                return None;
            }
            if end >= self.lines.text().len() {
                match self.lines.more() {
                    Ok(More::Lines) => {}
                    Ok(_) => return None,
                    Err(error) => return Some(Err(error)),
                }
            }
            let text = self.lines.text();
            let is_header = dialect(&text[end..]).is_some();
            if has_header && is_header {
                return None;
            }
            end = text.len().min(end + first_line(&text[end..]).len() + 1);
            has_header |= is_header;
            if !has_header || end > join::MAX_BYTES {
                continue;
            }
            // The record's own line end says what the file uses. At the end of a file it may have none.
            let is_crlf = text[..end].strip_suffix(b"\n").is_none_or(|text| text.ends_with(b"\r"));
            let Some((dialect, mut event)) =
                join::record(&text[..end], is_crlf, self.lines.number())
            else {
                continue;
            };
            // A short line of junk must not become part of the next name.
            let is_blank = |byte: &&u8| matches!(byte, b' ' | b'\t');
            let [padding, kept] =
                [text, &event.comm].map(|it| it.iter().take_while(is_blank).count());
            let width = padding + event.comm.len() - kept;
            let fits_its_column = match dialect {
                Dialect::Latency => width <= COMM_WIDTH / 2,
                // With stacks, perf pads no name.
                Dialect::Perf if !is_non_event(text) && !self.lines.is_in_banner() => true,
                _ => width == COMM_WIDTH,
            };
            if !starts_with_header && !fits_its_column {
                return None;
            }
            match FrameStyle::after(dialect, Some(&event.kind)) {
                Some(style) => match self.stack(style, end, lines, true) {
                    Ok(stack) => event.stack = stack,
                    Err(error) => return Some(Err(error)),
                },
                None => self.lines.advance(lines, text.len() - end),
            }
            return Some(Ok(event));
        }
        None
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
