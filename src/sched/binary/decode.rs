//! What the reader asks of a binary format.

use std::fs::File;

use super::symbols::KernelSymbols;
use crate::error::Result;
use crate::input::{Input, Seekable};
use crate::sched::event::{Event, Wanted};

/// The bytes of a binary trace, unpacked. A decoder borrows them for each call, so it is compiled
/// once and not for each type of source.
pub(in crate::sched) type Bytes<'a> = Input<dyn Seekable + 'a>;

/// Linux has no CPU with this number or a higher one.
pub(super) const MAX_CPUS: u32 = 8192;

/// A binary format. It gives events in order of time, however the file stores them.
pub(in crate::sched) trait Decode: Send + Sync {
    /// Stores the next wanted event in `event`. False at the end.
    ///
    /// The event's `instance`, `extra`, `stack` and `recording` come empty. Its other fields hold
    /// anything, so each must be set. After a fatal error this is not called again.
    fn read(&mut self, input: &mut Bytes<'_>, wanted: Wanted, event: &mut Event) -> Result<bool>;
}

/// What the caller has said before reading.
#[derive(Clone, Default)]
pub(in crate::sched) struct Setup {
    pub(in crate::sched) kernel_symbols: Option<KernelSymbols>,
    #[cfg(all(feature = "rayon", feature = "trace-dat"))]
    pub(in crate::sched) unpacks_in_parallel: bool,
}

/// What a file turns out to hold, once its header is read.
pub(in crate::sched) enum Contents {
    Events(Box<dyn Decode>),
    /// The recorder saved tracefs's text. It has been copied to this file, which stands at its start.
    #[cfg_attr(not(feature = "trace-dat"), expect(dead_code, reason = "only trace.dat holds text"))]
    Text(File),
}
