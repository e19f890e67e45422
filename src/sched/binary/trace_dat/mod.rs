//! trace.dat, which trace-cmd writes: the pages of the kernel's ring buffers, CPU by CPU.
//!
//! The header of either version becomes an [`Outline`](outline::Outline). Each CPU of each buffer
//! then gets a cursor, which lists the entries of a few pages at a time, and a queue merges the lists.

#[cfg(feature = "rayon")]
mod ahead;
mod chunks;
mod clock;
mod cmdlines;
mod compression;
mod cursor;
mod messages;
mod options;
mod outline;
mod page;
mod pages;
mod printf;
mod queue;
mod reader;
mod salvage;
mod section;
mod stats;
mod tables;
mod text;
mod time_shift;
mod v6;
mod v7;

use self::reader::Reader;
use super::decode::{Bytes, Contents, Setup};
use super::tracepoint::header::Start;
use crate::error::{ErrorKind, Result};

pub(super) fn open(input: &mut Bytes<'_>, setup: &Setup) -> Result<Contents> {
    let start = Start::read(input)?;
    let outline = match start.version.as_bytes() {
        b"6" => v6::read(input, &start)?,
        b"7" => v7::read(input, &start)?,
        _ => {
            let version = format!("{} of trace.dat", start.version.escaped());
            return Err(input.origin.error(ErrorKind::UnknownVersion(version)));
        }
    };
    if let Some(text) = outline.lone_text() {
        return text::copy(input, text, start.order).map(Contents::Text);
    }
    Ok(Contents::Events(Box::new(Reader::new(input, outline, setup)?)))
}
