//! The part of a SLOG-1 reader that does not depend on the type of its source, and is compiled once.

use super::frames::Frames;
use super::grammar;
use super::profile::entry::ProfileEntry;
use super::profile::grammar::{NEW_CELL, OLD_CELL, stored};
use super::record::Record;
use super::tables::{Header, RecordDef, Statistics, Thread};
use crate::error::{ErrorKind, Result};
use crate::format::Format;
use crate::input::{Input, Seekable};
use crate::parse::Rule;
use crate::parse::binary::list;

/// A file's tables, and the reader's place in its frames.
pub(crate) struct Contents {
    pub(super) header: Header,
    pub(crate) profile: Vec<ProfileEntry>,
    pub(crate) threads: Vec<Thread>,
    pub(super) definitions: Vec<RecordDef>,
    frames: Frames,
}

impl Contents {
    /// Reads the header and the tables.
    pub(super) fn read(input: &mut Input<dyn Seekable + '_>) -> Result<Self> {
        input.expect(&[Format::Slog1])?;
        input.require_seek("a SLOG-1 file")?;
        let header = input.parse("the header", u64::MAX, grammar::header)?;
        let cell = match header.version {
            (0, 7) => OLD_CELL,
            (0, 9) => NEW_CELL,
            (major, minor) => {
                let version = format!("SLOG {major}.{minor}");
                return Err(input.error_at(0, ErrorKind::UnknownVersion(version)));
            }
        };
        if header.directory_offset == 0 {
            let why = "the file was never finished: it has no directory of frames";
            return Err(input.error_at(0, ErrorKind::Unfinished(why)));
        }
        let threads = input.section("the thread table", header.threads_offset, grammar::threads)?;
        let profile = input.section("the profile", header.profile_offset, |bytes| {
            list::<u32, _>(stored(cell)).run(bytes)
        })?;
        let definitions =
            input.section("the definitions", header.definitions_offset, grammar::definitions)?;
        let count =
            input.section("the directory", header.directory_offset, grammar::directory_head)?;
        if count > header.directory_slots {
            let kind = ErrorKind::syntax("no more frames than the directory has slots", count);
            return Err(input.error_at(header.directory_offset, kind));
        }
        let frames = Frames::new(header, &definitions, count);
        Ok(Self { header, profile, threads, definitions, frames })
    }

    #[inline]
    pub(crate) fn next(&mut self, input: &mut Input<dyn Seekable + '_>) -> Option<Result<Record>> {
        self.frames.next(input)
    }

    pub(super) fn statistics(
        &mut self,
        input: &mut Input<dyn Seekable + '_>,
    ) -> Result<Statistics> {
        self.frames.lose_buffer();
        input.aside("the statistics", self.header.statistics_offset, grammar::statistics)
    }

    pub(super) fn preview(&mut self, input: &mut Input<dyn Seekable + '_>) -> Result<Vec<u8>> {
        self.frames.lose_buffer();
        input.aside("the preview", self.header.preview_offset, grammar::preview)
    }

    /// Goes back to the first record.
    pub(crate) fn rewind(&mut self) {
        self.frames = Frames::new(self.header, &self.definitions, self.frames.count());
    }

    /// The start of the current frame. No record that is still to come should start before it.
    pub(crate) fn frame_start(&self) -> f64 {
        self.frames.frame_start
    }
}
