//! The lines of a trace, and what is known of it so far.

use std::io::Read;

use super::header::columns::Dialect;
use super::record::Refusal;
use super::sequel::{Progress, Role, Sequel};
use crate::error::Result;
use crate::input::{Lines, MAX_RECORD_BYTES, More};
use crate::parse::text::first_line;
use crate::sched::event::{Event, Recording};

/// What the lines so far say about those to come.
pub(super) struct Context {
    /// The dialect of the last record.
    pub(super) dialect: Dialect,
    /// What a header has said since the last item.
    pub(super) recording: Option<Recording>,
    /// What may follow the last record that could have lines under it.
    pub(super) sequel: Sequel,
    /// Why the last line that was no record in that dialect was none.
    pub(super) refusal: Refusal,
    /// The next lines are the rest of a stack that was refused for its size.
    pub(super) refused: Option<Sequel>,
}

/// The length of a record at the front of the text.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) bytes: usize,
    pub(super) lines: u64,
}

impl Context {
    pub(super) fn new() -> Self {
        Self {
            dialect: Dialect::Ftrace,
            recording: None,
            sequel: Sequel::Arrows,
            refusal: Refusal::Header,
            refused: None,
        }
    }

    /// Consumes a record and the lines of its `sequel`, which go to `event` if there is one.
    #[inline(never)]
    pub(super) fn take_with_sequel(
        &mut self,
        lines: &mut Lines<dyn Read + '_>,
        record: Extent,
        sequel: Sequel,
        event: Option<&mut Event>,
    ) -> Result<()> {
        // `taken` includes the blank lines after the last line of the sequel.
        let (mut taken, mut sequel_end) = (record, record.bytes);
        loop {
            let rest = &lines.text()[taken.bytes..];
            if rest.is_empty() {
                match lines.more()? {
                    More::Lines => continue,
                    More::Full if sequel_end > record.bytes.max(MAX_RECORD_BYTES / 2) => {
                        let error = lines.too_long();
                        lines.advance(taken.lines, 0);
                        self.refused = Some(sequel);
                        return Err(error);
                    }
                    More::Full | More::End => break,
                }
            }
            let progress =
                if taken.bytes == record.bytes { Progress::NoLine } else { Progress::SomeLines };
            let role = sequel.role(rest, progress);
            if role == Role::Foreign {
                break;
            }
            taken.bytes += rest.len().min(first_line(rest).len() + 1);
            taken.lines += 1;
            if role == Role::Part {
                sequel_end = taken.bytes;
            }
        }
        let text = lines.text();
        if let Some(event) = event {
            sequel.add_to(event, &text[record.bytes..sequel_end]);
        }
        lines.advance(taken.lines, text.len() - taken.bytes);
        Ok(())
    }
}
