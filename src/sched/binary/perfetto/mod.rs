//! The ftrace data of a Perfetto trace.
//!
//! A trace is a run of packets. Some hold a bundle, which is a stretch of one CPU's events from one
//! sequence, that is, one writer. Bundles are not in order of time, and what explains them often
//! comes later. So a first pass makes an index, and a second merges the bundles that overlap.

mod bundle;
mod catalogue;
mod index;
mod inflated;
mod layout;
mod limits;
mod loss;
mod machine;
mod open;
mod packet;
mod pass;
mod reader;
mod state;
mod symbols;
mod typed;

use self::index::Index;
use self::reader::Reader;
use super::decode::{Bytes, Decode};
use crate::error::Result;

/// Indexes the trace in `input`.
pub(super) fn open(input: &mut Bytes<'_>) -> Result<Box<dyn Decode>> {
    Ok(Box::new(Reader::new(Index::of(input)?)))
}
