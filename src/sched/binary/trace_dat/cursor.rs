//! The events of one CPU in one buffer, and the notices that belong among them.

use std::collections::VecDeque;

use super::clock::Clock;
use super::page::{Entry, Flaw, Layout, Walk, Walked};
use super::pages::{Pages, Scratch};
use super::stats::Counts;
use crate::error::{Error, ErrorKind, Result};
use crate::name::Name;
use crate::sched::binary::decode::Bytes;

use crate::sched::event::Lost;

/// Pages are listed until they have given this many entries.
const BATCH_ENTRIES: usize = 256;

/// What all cursors share.
pub(super) struct Shared {
    pub(super) layout: Layout,
    pub(super) walk: Walk,
    pub(super) scratch: Scratch,
    /// Whether the file has turned out to end inside the data of some CPU.
    pub(super) is_cut: bool,
}

/// What a cursor has to say that is no event.
pub(super) enum Notice {
    Lost(Lost),
    /// A loss on a CPU that has had no event to tell the time by.
    UntimedLost(Lost),
    Damage(Error),
}

pub(super) struct Cursor {
    pub(super) cpu: u32,
    pub(super) instance: Name,
    /// Whether that is not empty, which is quicker to ask for each event.
    pub(super) has_instance: bool,
    pub(super) clock: Clock,
    pub(super) pages: Pages,
    /// The entries that are being listed, with corrected times.
    entries: Vec<Entry>,
    /// One for each of the listed entries that is a notice.
    pub(super) notices: VecDeque<Notice>,
    /// Where the first page that has not been listed starts, among the pages at hand.
    next_page: usize,
    last_time: Option<u64>,
    /// The losses that the kernel counted and that no page has told of.
    untold: Counts,
    has_ended: bool,
}

impl Cursor {
    pub(super) fn new(
        cpu: u32,
        instance: Name,
        clock: Clock,
        pages: Pages,
        counts: Counts,
    ) -> Self {
        let (entries, notices) = Default::default();
        Self {
            cpu,
            has_instance: !instance.is_empty(),
            instance,
            clock,
            pages,
            entries,
            notices,
            next_page: 0,
            last_time: None,
            untold: counts,
            has_ended: false,
        }
    }

    /// The next few entries, which are none only at the end. They take the memory of `spent`. Any
    /// error is fatal.
    pub(super) fn list(
        &mut self,
        input: &mut Bytes<'_>,
        shared: &mut Shared,
        spent: Vec<Entry>,
    ) -> Result<Vec<Entry>> {
        self.entries = spent;
        self.entries.clear();
        while self.entries.is_empty() && !self.has_ended {
            if self.next_page >= self.pages.bytes.len() {
                self.fetch(input, shared)?;
            }
            while self.next_page < self.pages.bytes.len() && self.entries.len() < BATCH_ENTRIES {
                self.list_page(input, shared);
            }
        }
        Ok(std::mem::take(&mut self.entries))
    }

    fn fetch(&mut self, input: &mut Bytes<'_>, shared: &mut Shared) -> Result<()> {
        self.next_page = 0;
        match self.pages.fetch(input, &mut shared.scratch) {
            Ok(true) => {}
            Ok(false) => {
                self.has_ended = true;
                let count = self.untold.refused.saturating_add(self.untold.overwritten);
                if count > 0 {
                    self.lose(Some(count));
                }
            }
            Err(error) if matches!(error.kind(), ErrorKind::Truncated(_)) => {
                (self.has_ended, shared.is_cut) = (true, true);
                self.lose(None);
            }
            Err(error) if error.is_fatal() => return Err(error),
            Err(error) => self.report(error),
        }
        Ok(())
    }

    fn list_page(&mut self, input: &Bytes<'_>, shared: &Shared) {
        let (first, place) =
            (self.entries.len(), self.next_page..self.next_page + self.pages.page_size);
        self.next_page = place.end;
        let Walked { time, lost, flaw } =
            (shared.walk)(&self.pages.bytes, place, shared.layout, &mut self.entries);
        if let Some(lost) = lost {
            let time = self.entries.get(first).map_or(time, |entry| entry.time);
            self.entries.insert(first, Entry::notice(time));
            self.notices.push_back(Notice::Lost(lost));
            self.untold.overwritten = 0;
        }
        if self.clock.corrects() {
            for entry in &mut self.entries[first..] {
                entry.time = self.clock.correct(entry.time);
            }
        }
        self.last_time = self.entries[first..].last().map(|entry| entry.time).or(self.last_time);
        let Some(Flaw { at, mismatch }) = flaw else { return };
        let kind = match mismatch {
            Some(mut mismatch) => {
                let bytes = &self.pages.bytes[at..];
                mismatch.left = bytes.len();
                mismatch.in_binary(bytes)
            }
            // The cut is reported once, at the end.
            None if self.pages.is_cut && self.next_page > self.pages.bytes.len() => return,
            None => ErrorKind::syntax("a whole entry", "the end of its page"),
        };
        self.report(input.error_at(self.pages.offset_of(at), kind));
    }

    /// Adds an error, and a loss for the events that the damage hides.
    fn report(&mut self, damage: Error) {
        self.add(Notice::Damage(damage));
        self.lose(None);
    }

    /// Adds a loss right after the last event, so that an analysis trusts nothing beyond that.
    fn lose(&mut self, count: Option<u64>) {
        let lost = Lost::new(count);
        self.add(if self.last_time.is_some() {
            Notice::Lost(lost)
        } else {
            Notice::UntimedLost(lost)
        });
    }

    fn add(&mut self, notice: Notice) {
        self.entries.push(Entry::notice(self.last_time.unwrap_or(0)));
        self.notices.push_back(notice);
    }
}
