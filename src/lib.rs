//! Fast, exact, streaming readers for performance traces.
//!
//! | input | reader | streams |
//! |---|---|---|
//! | perf.data, trace.dat, Perfetto traces, and scheduler text from perf, ftrace, trace-cmd or Android | [`SchedReader`] | `events`, `switches` |
//! | MPE's CLOG-1 and CLOG-2 | [`ClogReader`] | `records` |
//! | SLOG-1 profile lines | [`ProfileReader`] | `entries` |
//! | SLOG-1 | [`SlogReader`] | `records` |
//! | SLOG-2 | [`Slog2Reader`] | `drawables`, `shadows` |
//! | any of these | [`AnyReader`] | |
//!
//! ```
//! let switch = tracenom::parse_sched_switch("sched:sched_switch: perf_4.9:3005 [49] S ==> swapper/2:0 [120]")?;
//! assert_eq!(switch.prev_comm, "perf_4.9");
//! assert_eq!(switch.prev_pid, 3005);
//!
//! for record in tracenom::ClogReader::open("tests/data/clog/tiny.clog2")?.records() {
//!     println!("{}", record?);
//! }
//! # Ok::<(), tracenom::Error>(())
//! ```
//!
//! Every reader has `open(path)` and `new(source)`, and finds dialect, version and byte order from
//! the input. Every stream is an `Iterator<Item = Result<T>>` of owned items, with an `into_` twin
//! that owns the reader.
//!
//! Nothing is lost in silence: a line or record becomes an item or an [`Error`], unless it is a
//! comment, a banner, blank or another known non-event. After a damaged record the stream goes on.
//! After a cut or an I/O error it ends, except that text and CLOG go on after `WouldBlock`.
//! [`Error::is_fatal`] tells which is which. Memory is bounded, however long the trace is.
//!
//! The module `analysis` turns the streams into waits for a CPU, CPU loads, marker slices, MPI profiles and
//! blame. `export` writes folded stacks, Perfetto traces, and Arrow or Parquet tables.
//!
//! # Features
//!
//! - `analysis` (default): the modules `analysis` and `export`.
//! - `perf-data`, `trace-dat` and `perfetto-input` (default): reading those formats, and `sched::KernelSymbols`.
//! - `gzip` (default): a scheduler trace in gzip or zip, `atrace -z`, and the zlib of trace.dat and Perfetto.
//! - `zstd` (default): `perf record -z`, trace-cmd's usual compression and the zstd of Perfetto. It needs
//!   a C compiler.
//! - `utf16` (default): text in UTF-16, as PowerShell saves it.
//! - `serde`: `Serialize` for every item. Names become lossy UTF-8 strings.
//! - `rayon`: `par_events`, `par_switches` and `par_records`, which read scheduler text or CLOG on all cores.
//! - `perfetto`: export to Perfetto's trace format. It turns on `analysis`.
//! - `arrow`: tables as Arrow batches and Parquet files. It turns on `analysis`.
//!
//! A file that needs a feature that is off gets an error that names the feature.

#![forbid(unsafe_code)]
#![warn(missing_docs)]
#![cfg_attr(
    not(all(
        feature = "analysis",
        feature = "perf-data",
        feature = "perfetto-input",
        feature = "trace-dat"
    )),
    allow(dead_code, unused_imports, reason = "some private items serve only one feature")
)]

#[cfg(feature = "analysis")]
pub mod analysis;
pub mod clog;
#[cfg(feature = "analysis")]
pub mod export;
pub mod sched;
pub mod slog;
pub mod slog2;

mod any;
mod detect;
mod error;
mod format;
mod input;
mod name;
#[cfg(feature = "rayon")]
mod parallel;
mod parse;
mod signs;
mod split;
mod stream;
mod values;

pub use any::AnyReader;
/// Borrowed text from a trace: bytes that display lossily and compare with `&str`.
#[doc(no_inline)]
pub use bstr::BStr;
pub use clog::{ClogReader, RecRaw};
pub use error::{Error, ErrorKind, Position, Result};
pub use format::Format;
pub use input::Progress;
pub use name::{Escaped, Name};
/// What `par_events`, `par_switches` and `par_records` return. Import it to call its methods.
#[cfg(feature = "rayon")]
#[doc(no_inline)]
pub use rayon::iter::ParallelIterator;
pub use sched::{SchedReader, SchedSwitch, parse_sched_switch};
pub use slog::{ProfileEntry, ProfileReader, SlogReader, parse_profile_entry};
pub use slog2::Slog2Reader;
pub use split::Split;
pub use values::{Value, Values};

/// Makes the samples in the README and the manual run as tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[cfg_attr(feature = "analysis", doc = include_str!("../docs/analysis.md"))]
#[cfg_attr(feature = "arrow", doc = include_str!("../docs/tables.md"))]
#[doc = include_str!("../docs/errors.md")]
#[doc = include_str!("../docs/slog1.md")]
struct Manual;
