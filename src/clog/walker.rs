//! The walk through a CLOG file's blocks.
//!
//! What happens in a block depends on no other block, so a split can start at any of them.

use byteorder::{BigEndian, ByteOrder, LittleEndian};

use super::blocks::Blocks;
use super::grammar::{self, EVENTS, Head, Layout, Slot, WORD_BYTES};
use super::local::Corrections;
use super::preamble::{Communicator, Preamble};
use super::quick::{self, LONGEST_EVENT, specialized};
use super::ranks::{Ranks, WorldRank};
use super::record::{Record, RecordKind, RecordType};
use crate::error::{Error, ErrorKind, Result};
use crate::input::{Fence, Input, MAX_ITEM_BYTES, Seekable};
use crate::parse::Rule;
use crate::parse::binary::{sized, take};

const NEVER_FINISHED: &str = "the log was never finished: the job ended before MPE closed it";

/// No record is longer: a head takes at most 32 bytes, and the size of a body fits in one byte.
const LONGEST_RECORD: u64 = 32 + u8::MAX as u64;

/// The state of a [`ClogReader`](crate::ClogReader). The source comes last and may be unsized, so
/// that the walk is compiled once, for `dyn Seekable`.
pub(crate) struct Walker<S: ?Sized> {
    pub(crate) preamble: Option<Preamble>,
    pub(super) blocks: Blocks,
    /// Where records may lie up to. It is 0 between blocks and at the end.
    block_end: u64,
    /// How far the quick path in `next` may read. It is at 0 while records are to be skipped.
    fence: Fence,
    /// The item that `find` leaves for `next` to return.
    found: Option<Result<Record>>,
    next_block: u64,
    /// Whether the last block read said that another follows.
    expects_more: bool,
    has_ended: bool,
    /// Blocks that start at this offset or later belong to the next split.
    pub(super) end: u64,
    /// A bit for each [`RecordType`] that is to be skipped.
    unwanted: u16,
    /// A record whose time is before this is not skipped, whatever its type.
    keeps_before: f64,
    corrections: Option<Corrections>,
    ranks: Ranks,
    pub(super) table: Vec<Communicator>,
    pub(crate) input: Input<S>,
}

impl<S> Walker<S> {
    pub(super) fn new(input: Input<S>, blocks: Blocks, preamble: Option<Preamble>) -> Self {
        Self {
            preamble,
            blocks,
            block_end: 0,
            fence: Fence::default(),
            found: None,
            next_block: blocks.start,
            expects_more: true,
            has_ended: false,
            end: u64::MAX,
            unwanted: 0,
            keeps_before: f64::NEG_INFINITY,
            corrections: None,
            ranks: Ranks::default(),
            table: vec![],
            input,
        }
    }
}

impl<S: ?Sized> Walker<S> {
    /// Whether this is one rank's own file, from before the merge.
    pub(crate) fn is_per_rank(&self) -> bool {
        self.preamble.as_ref().is_some_and(|preamble| preamble.is_finalized == Some(false))
    }

    /// The process that has `rank` in `icomm`, as far as the records read so far say.
    #[inline]
    pub(crate) fn world_rank(&self, icomm: i32, rank: i32) -> Option<WorldRank> {
        self.ranks.get(icomm, rank)
    }
}

impl Walker<dyn Seekable + '_> {
    /// Reads the table of communicators if the source can seek, and goes to the first record.
    pub(super) fn prepare(&mut self) -> Result<()> {
        if let Some(table) = self.blocks.table {
            let what = "a per-rank CLOG-2 file, whose ids are in a table at its end,";
            match self.input.require_seek(what) {
                // If the table is bad, the stream says so when it gets there.
                Ok(()) => {
                    self.input.seek(table);
                    self.table = self.blocks.read_table(&mut self.input).unwrap_or_default();
                }
                Err(error) if self.is_per_rank() => return Err(error),
                Err(_) => {}
            }
        }
        self.rewind();
        Ok(())
    }

    /// Goes back to the first record. If that takes a seek and there is none, the stream says so.
    pub(crate) fn rewind(&mut self) {
        self.corrections = self.is_per_rank().then(|| Corrections::new(&self.table));
        self.start_at(self.blocks.start);
    }

    /// Skips every record that is not of one of these types.
    pub(crate) fn keep_only(&mut self, types: &[RecordType]) {
        self.unwanted = !mask(types);
    }

    /// Keeps the records before `time` as well as those of the wanted types.
    #[cfg(feature = "analysis")]
    pub(crate) fn keep_before(&mut self, time: f64) {
        self.keeps_before = time;
    }

    /// Skips no more records.
    pub(crate) fn keep_all(&mut self) {
        (self.unwanted, self.keeps_before) = (0, f64::NEG_INFINITY);
    }

    pub(super) fn start_at(&mut self, block: u64) {
        self.input.seek(block);
        self.fence = Fence::default();
        (self.block_end, self.next_block, self.expects_more, self.has_ended) =
            (0, block, true, false);
    }

    pub(super) fn stop(&mut self) {
        (self.block_end, self.fence, self.has_ended) = (0, Fence::default(), true);
    }

    /// The next record. An event that lies whole in the buffer is parsed inline, in the caller's
    /// loop, and anything else goes through `find`.
    #[inline(always)]
    pub(crate) fn next(&mut self) -> Option<Result<Record>> {
        if let Some(window) = self.input.chunk::<LONGEST_EVENT>(self.fence) {
            let (offset, corrections) = (self.input.offset(), self.corrections.as_ref());
            let event = specialized!(self.blocks, |O, layout| {
                quick::event::<O, _>(layout, corrections, offset, window, |it, length| (it, length))
            });
            if let Some((record, length)) = event {
                self.input.consume(length);
                return Some(Ok(record));
            }
        }
        self.next_slowly()
    }

    /// The next record, with no parser inlined in the caller.
    #[inline(always)]
    pub(crate) fn next_slowly(&mut self) -> Option<Result<Record>> {
        self.find();
        self.found.take()
    }

    /// Gives `each` the events that come next in the buffer, for as long as it returns true. What is
    /// left, which may be anything, is for `next_slowly`. The two together are quicker than `next`.
    #[cfg(feature = "analysis")]
    #[inline(always)]
    pub(crate) fn each_event(&mut self, mut each: impl FnMut(&Self, &Record) -> bool) {
        let bytes = self.input.held_before(if self.unwanted == 0 { self.block_end } else { 0 });
        let (mut rest, corrections) = (bytes, self.corrections.as_ref());
        let end = self.input.offset() + bytes.len() as u64;
        specialized!(self.blocks, |O, layout| {
            while let Some(window) = rest.first_chunk()
                && let Some(true) = quick::event::<O, _>(
                    layout,
                    corrections,
                    end - rest.len() as u64,
                    window,
                    #[inline(always)]
                    |record, length| {
                        rest = &rest[length..];
                        // An event owns no memory, and a drop would keep it out of the registers.
                        each(self, &std::mem::ManuallyDrop::new(record))
                    },
                )
            {}
        });
        self.input.consume(bytes.len() - rest.len());
    }

    /// The slow path, for any record, block end or error. It leaves the item in `found`, because a
    /// returned one would make the compiler keep the quick path's records in memory too.
    #[inline(never)]
    fn find(&mut self) {
        while !self.has_ended && self.found.is_none() {
            let step = match self.block_end {
                0 => self.enter_block().map(|()| None),
                _ if self.blocks.is_big_endian => self.step::<BigEndian>(),
                _ => self.step::<LittleEndian>(),
            };
            self.found = step.transpose();
        }
        self.fence = self.input.fence(if self.unwanted == 0 { self.block_end } else { 0 });
    }

    fn is_early(&self, time: f64) -> bool {
        time < self.keeps_before
    }

    /// Steps over the unwanted records in the buffer, but for those that later ones depend on.
    fn skip_unwanted(&mut self) {
        if self.unwanted != 0 {
            specialized!(self.blocks, |O, layout| self.skip_in::<O>(layout));
        }
    }

    /// The loop of `skip_unwanted`, which is inlined so that the layout is a constant.
    #[inline(always)]
    fn skip_in<O: ByteOrder>(&mut self, layout: Layout) {
        let bytes = self.input.held_before(self.block_end);
        let (shift, mut rest) = (self.corrections.as_ref().map_or(0.0, Corrections::shift), bytes);
        let skipped = self.unwanted & !mask(&[RecordType::Comm, RecordType::TimeShift]);
        let skips_events = mask(&EVENTS) & !skipped == 0;
        while let Ok((body, head)) = grammar::head::<O>(layout, rest)
            && let Some(size) = match layout.event_size(&head) {
                Some(size) if skips_events => Some(size),
                _ => match layout.slot(&head) {
                    Slot::Body(it, size) if skipped & mask(&[it]) != 0 => Some(size),
                    _ => None,
                },
            }
            && !self.is_early(head.time + shift)
            && let Some(after) = body.get(size.into()..)
        {
            rest = after;
        }
        self.input.consume(bytes.len() - rest.len());
    }

    /// Reads one record or marker.
    fn step<O: ByteOrder>(&mut self) -> Result<Option<Record>> {
        self.skip_unwanted();
        // With the whole record at hand, a source that would block cannot stop the parse halfway.
        let room = self.block_end.saturating_sub(self.input.offset());
        self.input.wait_for(room.min(LONGEST_RECORD) as usize)?;
        let (layout, offset) = (self.blocks.layout, self.input.offset());
        let head = self.parse(|input| grammar::head::<O>(layout, input))?;
        let (record_type, size) = match layout.slot(&head) {
            Slot::Body(record_type, size) => (record_type, size.into()),
            // CLOG-2's type for the end of the log is 0, so zeros would pass for it.
            Slot::EndLog if layout != Layout::Clog1 && head.time.to_bits() == 0 => {
                return Err(self.leave_block(offset, ErrorKind::syntax("a record", "zeros")));
            }
            Slot::Unknown => return Err(self.skip_unknown(offset, &head)),
            marker => {
                (self.block_end, self.expects_more) = (0, marker == Slot::EndBlock);
                return Ok(None);
            }
        };
        let kind = self.parse(|input| {
            sized(size, |input| grammar::body::<O>(layout, &head, record_type, input)).run(input)
        })?;
        let shift = if let RecordKind::TimeShift { shift } = kind { shift } else { 0.0 };
        if let Some(time) = [head.time, shift].into_iter().find(|time| !time.is_finite()) {
            return Err(self.input.error_at(offset, ErrorKind::bad_time(time)));
        }
        let mut record = head.record(offset, kind);
        if let Some(corrections) = &mut self.corrections {
            corrections.learn(&mut record.kind);
            corrections.apply(&mut record);
            if !record.time.is_finite() {
                return Err(self.input.error_at(offset, ErrorKind::bad_time(record.time)));
            }
        }
        if let RecordKind::Comm(comm) = &record.kind {
            self.ranks.learn(&record, comm).map_err(|kind| self.input.error_at(offset, kind))?;
        }
        let is_wanted = self.unwanted & mask(&[record_type]) == 0 || self.is_early(record.time);
        Ok(is_wanted.then_some(record))
    }

    /// Parses within the block. A failure ends the block, or the stream if the input has ended.
    fn parse<T>(&mut self, parser: impl FnMut(&[u8]) -> crate::parse::Parsed<'_, T>) -> Result<T> {
        self.input.parse("a record", self.block_end, parser).inspect_err(|error| {
            (self.block_end, self.expects_more) = (0, false);
            self.has_ended = error.ends_the_input();
        })
    }

    /// CLOG-1's lengths show where the next record is. In CLOG-2 only the next block is safe.
    fn skip_unknown(&mut self, offset: u64, head: &Head) -> Error {
        /// The lengths of CLOG-1's records, but for the markers, after which nothing may be read.
        const LENGTHS: std::ops::RangeInclusive<i64> = 4..=10;
        let Head { code, words, .. } = *head;
        if self.blocks.layout != Layout::Clog1 {
            return self.leave_block(offset, ErrorKind::syntax("a known record type", code));
        }
        let found = format_args!("type {code} and length {words}");
        let kind = ErrorKind::syntax("a known record type with its length", found);
        let is_known = |words| Layout::Clog1.slot(&Head { words, ..*head }) != Slot::Unknown;
        let words = (3..=*LENGTHS.end()).find(|&words| is_known(words)).unwrap_or(words);
        if !LENGTHS.contains(&words) {
            return self.leave_block(offset, kind);
        }
        let size = words as usize * WORD_BYTES - Layout::Clog1.head_bytes();
        let skipped = self.parse(|input| take(size).run(input).map(|(rest, _)| (rest, ())));
        skipped.err().unwrap_or_else(|| self.input.error_at(offset, kind))
    }

    fn leave_block(&mut self, offset: u64, kind: ErrorKind) -> Error {
        (self.block_end, self.expects_more) = (0, false);
        self.input.error_at(offset, kind)
    }

    /// Moves on to the next block, or checks the end of the file. What is left of a block is stale.
    fn enter_block(&mut self) -> Result<()> {
        let start = self.next_block;
        let is_there = self.input.skip_to(start);
        let is_table = Some(start) == self.blocks.table;
        // A source that would block must not be taken to have ended. The table runs to the end.
        self.input.wait_for(if is_table { MAX_ITEM_BYTES } else { 1 })?;
        if is_there && !is_table && !self.input.peek(1).is_empty() {
            self.next_block = start + self.blocks.size;
            self.block_end = self.next_block;
            if start >= self.end {
                self.stop();
            }
            return Ok(());
        }
        self.stop();
        let has_died = self.corrections.is_some() && self.blocks.table.is_none();
        let kind = if !is_there {
            ErrorKind::Truncated("a block")
        } else if self.expects_more && has_died {
            ErrorKind::Unfinished(NEVER_FINISHED)
        } else if self.expects_more || (self.blocks.table.is_some() && !is_table) {
            ErrorKind::Truncated("the log, before the record that ends it")
        } else {
            return self.finish(is_table);
        };
        Err(self.input.ended_early(kind))
    }

    fn finish(&mut self, has_table: bool) -> Result<()> {
        if has_table {
            self.table = self.blocks.read_table(&mut self.input)?;
        }
        if !self.input.peek(1).is_empty() {
            let kind = ErrorKind::syntax("the end of the file", "more data after the log");
            return Err(self.input.error_at(self.input.offset(), kind));
        }
        self.input.take_failure().map_or(Ok(()), Err)
    }
}

/// A bit for each of `types`.
#[inline]
fn mask(types: &[RecordType]) -> u16 {
    types.iter().fold(0, |mask, &it| mask | 1 << it as u16)
}
