//! Flat tables for data frames and SQL engines, as Arrow batches or Parquet files.
//!
//! Each function here turns a stream into a [`RecordBatchReader`] of one [`Table`], in bounded
//! memory. [`Folder`] writes all the tables of a trace as Parquet. `docs/tables.md` lists the columns.
//!
//! ```
//! use tracenom::export::arrow;
//!
//! let reader = tracenom::SchedReader::open("tests/data/sched/tracefs-tiny.txt")?;
//! let mut rows = 0;
//! for batch in arrow::events(reader.into_events(), |error| eprintln!("{error}")) {
//!     rows += batch?.num_rows();
//! }
//! assert_eq!(rows, 48);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Errors
//!
//! Most consumers of batches stop at the first `Err`. So an error that the stream survives goes to
//! `on_error`, and the table goes on. That includes a number that is too large for its signed
//! column, where the row is kept with a null. After `WouldBlock` the source is read again when
//! `on_error` returns.
//!
//! A [fatal](crate::Error::is_fatal) error comes last, after every row, as an
//! [`ArrowError::ExternalError`] that holds the [`Error`](crate::Error).

mod batches;
mod column;
mod dictionary;
mod event_columns;
mod folder;
mod job;
mod logs;
mod mpi_columns;
mod part;
mod record_columns;
mod rows;
mod sched;
mod source;
mod table;
mod thread_columns;
mod words;
mod written;

#[doc(no_inline)]
pub use arrow_array::{self, RecordBatch, RecordBatchReader};
#[doc(no_inline)]
pub use arrow_schema::{self, ArrowError, SchemaRef};
pub use batches::{
    clog_records, events, intervals, losses, mpi_messages, mpi_solos, mpi_states, mpi_unmatched,
    profile_entries, slices, switches, wakeups,
};
pub use folder::Folder;
pub use part::is_export;
pub use source::Source;
pub use table::{SCHEMA_VERSION, Table};
pub use written::{Refusal, Written, WrittenPart};
