//! Scheduler traces in binary formats, and what those formats share.

mod comm;
pub(super) mod decode;
mod merge;
mod names;
mod order;
mod payloads;
#[cfg(feature = "perf-data")]
mod perf_data;
#[cfg(feature = "perfetto-input")]
mod perfetto;
mod states;
pub(super) mod symbols;
#[cfg(feature = "trace-dat")]
mod trace_dat;
#[cfg(any(feature = "perf-data", feature = "trace-dat"))]
mod tracepoint;

use self::decode::{Bytes, Contents, Setup};
use crate::error::{ErrorKind, Result};
use crate::format::Format;

/// Whether a file in `format` that starts with `head` can be read without seeking.
pub(super) fn streams(format: Format, head: &[u8]) -> bool {
    match format {
        #[cfg(feature = "perf-data")]
        Format::PerfData => perf_data::streams(head),
        _ => {
            let _ = head;
            false
        }
    }
}

/// Reads the header of a file in `format`, from the start of `input`.
pub(super) fn open(format: Format, input: &mut Bytes<'_>, setup: &Setup) -> Result<Contents> {
    #[cfg(not(any(feature = "perf-data", feature = "trace-dat")))]
    let _ = setup;
    match format {
        #[cfg(feature = "perf-data")]
        Format::PerfData => perf_data::open(input, setup).map(Contents::Events),
        #[cfg(feature = "trace-dat")]
        Format::TraceDat => trace_dat::open(input, setup),
        #[cfg(feature = "perfetto-input")]
        Format::Perfetto => perfetto::open(input).map(Contents::Events),
        other => Err(input.origin.error(ErrorKind::WrongReader(other))),
    }
}
