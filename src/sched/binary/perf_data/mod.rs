//! perf.data, in file mode and in pipe mode. `docs/perf-data.md` says what is read.
//!
//! Records take three steps. Each [`member`] file is scanned for runs that are in order of time,
//! the [`queue`] merges those runs as far as [`order`] allows, and [`events`] makes the items.

mod attributes;
mod buffers;
mod compression;
mod decoder;
mod description;
mod directory;
mod events;
mod features;
mod header;
mod mappings;
mod member;
mod order;
mod pieces;
mod queue;
mod records;
mod run;
mod sample;
mod side_band;
mod spill;
mod stacks;
mod tasks;

use self::decoder::Decoder;
use self::description::Description;
use self::header::Mode;
use self::member::Member;
use self::order::Sorter;
use super::decode::{Bytes, Decode, Setup};
use crate::error::Result;

/// Whether the file that starts with `head` is in pipe mode.
pub(super) fn streams(head: &[u8]) -> bool {
    header::start(head).is_ok_and(|(_, start)| start.mode == Mode::Pipe)
}

pub(super) fn open(input: &mut Bytes<'_>, setup: &Setup) -> Result<Box<dyn Decode>> {
    let start = input.parse(header::A_HEADER, u64::MAX, header::start)?;
    let mut description = Description::new(start.order);
    let sorter = match start.mode {
        Mode::Pipe => Sorter::new(vec![Member::of_pipe(input)], None),
        Mode::File => {
            let file = description.read_file(input)?;
            let mut members = vec![Member::of_section(file.data)];
            if description.is_directory {
                members.extend(directory::members(&input.origin)?);
            }
            Sorter::new(members, file.flaw)
        }
    };
    Ok(Box::new(Decoder::new(description, sorter, setup)))
}
