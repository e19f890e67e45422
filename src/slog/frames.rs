//! The walk through a SLOG-1 file's frames.
//!
//! A record is stored in every frame that it touches. The sectors `cur` and `out` hold those that
//! begin in the frame, so reading only these gives each record once.

use std::collections::VecDeque;

use super::grammar::{self, DIRECTORY_HEAD_BYTES, Definitions, QUICK_BYTES, SLOT_BYTES};
use super::record::Record;
use super::tables::{Header, RecordDef};
use crate::error::{ErrorKind, Result};
use crate::input::{Fence, Input, Seekable};
use crate::parse::binary::repeat;
use crate::parse::pace::{Quick, Thorough};

/// How many slots of the directory are held at a time.
const SLOTS_HELD: u32 = 1024;

/// A run of records.
#[derive(Clone, Copy, Default)]
struct Sector {
    start: u64,
    end: u64,
    records: u32,
}

pub(super) struct Frames {
    header: Header,
    has_iaddr: bool,
    definitions: Definitions,
    count: u32,
    /// The number of slots read so far, and those not yet used.
    slots_read: u32,
    slots: VecDeque<(u64, f64)>,
    /// The next frame cannot start before this offset.
    floor: u64,
    /// No record of this frame or a later one starts before this time.
    pub(super) frame_start: f64,
    sector: Sector,
    fence: Fence,
    found: Option<Result<Record>>,
    out: Option<Sector>,
    has_ended: bool,
}

impl Frames {
    pub(super) fn new(header: Header, definitions: &[RecordDef], count: u32) -> Self {
        Self {
            header,
            has_iaddr: header.version >= (0, 9),
            definitions: Definitions::new(definitions),
            count,
            slots_read: 0,
            slots: VecDeque::new(),
            floor: 0,
            frame_start: f64::NEG_INFINITY,
            sector: Sector::default(),
            fence: Fence::default(),
            found: None,
            out: None,
            has_ended: false,
        }
    }

    pub(super) fn count(&self) -> u32 {
        self.count
    }

    /// The next record. One that lies whole in the buffer is parsed inline, in the caller's loop,
    /// and anything else goes through `find`.
    #[inline]
    pub(super) fn next(&mut self, input: &mut Input<dyn Seekable + '_>) -> Option<Result<Record>> {
        if self.sector.records > 0
            && let Some(window) = input.chunk::<QUICK_BYTES>(self.fence)
            && let Ok((rest, record)) =
                grammar::record(Quick, self.has_iaddr, &self.definitions, window)
        {
            self.sector.records -= 1;
            input.consume(QUICK_BYTES - rest.len());
            return Some(Ok(record));
        }
        self.find(input);
        self.found.take()
    }

    #[inline(never)]
    fn find(&mut self, input: &mut Input<dyn Seekable + '_>) {
        while !self.has_ended && self.found.is_none() {
            self.found = self.step(input).transpose();
        }
        if matches!(&self.found, Some(Err(error)) if error.ends_the_input()) {
            (self.has_ended, self.sector) = (true, Sector::default());
        }
        self.fence = input.fence(self.sector.end);
    }

    /// Says that something else has moved the input.
    pub(super) fn lose_buffer(&mut self) {
        self.fence = Fence::default();
    }

    fn step(&mut self, input: &mut Input<dyn Seekable + '_>) -> Result<Option<Record>> {
        if self.sector.records > 0 {
            return self.record(input).map(Some);
        }
        let end = std::mem::take(&mut self.sector).end;
        if input.offset() < end {
            let kind = ErrorKind::syntax("the end of a sector", "more records than its count");
            return Err(input.error_at(input.offset(), kind));
        }
        match self.out.take() {
            Some(out) if out.records > 0 || out.end > out.start => {
                input.seek(out.start);
                self.sector = out;
            }
            _ => self.enter_frame(input)?,
        }
        Ok(None)
    }

    fn record(&mut self, input: &mut Input<dyn Seekable + '_>) -> Result<Record> {
        let (offset, end, has_iaddr) = (input.offset(), self.sector.end, self.has_iaddr);
        self.sector.records -= 1;
        match input.parse("a record", end, |it| {
            grammar::record(Thorough, has_iaddr, &self.definitions, it)
        }) {
            Ok(record) if record.end().is_finite() => Ok(record),
            Ok(record) => Err(input.error_at(offset, ErrorKind::bad_time(record.end()))),
            Err(error) if error.ends_the_input() => Err(error),
            Err(error) => {
                if let Err(cut) = input.parse("a record", end, grammar::skip_record) {
                    self.sector = Sector::default();
                    return Err(if cut.ends_the_input() { cut } else { error });
                }
                Err(error)
            }
        }
    }

    fn enter_frame(&mut self, input: &mut Input<dyn Seekable + '_>) -> Result<()> {
        let Some((start, time)) = self.next_slot(input)? else {
            // The statistics end the file, so they show whether it is whole.
            self.has_ended = true;
            let offset = self.header.statistics_offset;
            return input.section("the statistics", offset, grammar::statistics).map(drop);
        };
        if start < self.floor {
            let kind = ErrorKind::syntax(
                "a frame after the one before",
                "an offset that loops or overlaps",
            );
            return Err(input.error_at(start, kind));
        }
        input.seek(start);
        let [cur, inc, pas, out] = input.parse("a frame", u64::MAX, grammar::frame_head)?;
        let mut end = input.offset();
        let [cur, _, _, out] = [cur, inc, pas, out].map(|(bytes, records)| {
            let start = end;
            end += u64::from(bytes);
            Sector { start, end, records }
        });
        self.floor = start + u64::from(self.header.frame_size);
        if end > self.floor {
            let kind = ErrorKind::syntax(
                "sectors that fit in their frame",
                format_args!("{} bytes", end - start),
            );
            return Err(input.error_at(start, kind));
        }
        (self.sector, self.out, self.frame_start) = (cur, Some(out), time);
        Ok(())
    }

    fn next_slot(&mut self, input: &mut Input<dyn Seekable + '_>) -> Result<Option<(u64, f64)>> {
        let wanted = SLOTS_HELD.min(self.count - self.slots_read);
        if self.slots.is_empty() && wanted > 0 {
            let first = self.header.directory_offset + DIRECTORY_HEAD_BYTES;
            input.seek(first + SLOT_BYTES * u64::from(self.slots_read));
            self.slots_read += wanted;
            let slots = input
                .parse("the directory", u64::MAX, |it| repeat(it, wanted as usize, grammar::slot));
            self.slots = slots?.into();
        }
        Ok(self.slots.pop_front())
    }
}
