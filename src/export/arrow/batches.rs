//! The adaptors from a stream to a `RecordBatchReader`.

use std::io::Read;

use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::ArrowError;

use super::dictionary::plain;
use super::mpi_columns::Named;
use super::rows::Rows;
use super::table::Listed;
use super::{event_columns, mpi_columns, record_columns, thread_columns};
use crate::analysis::mpi::MpiTrace;
use crate::analysis::sched::{EventSource, Interval, Slice};
use crate::clog::Record;
use crate::error::{Error, Result};
use crate::slog::ProfileEntry;

/// Batches of the rows that `step` adds. It takes one item of its stream, or gives `None` at the end.
fn batches<C: Listed>(
    mut step: impl FnMut(&mut Rows<C>) -> Option<Result<()>>,
    mut on_error: impl FnMut(Error),
) -> impl RecordBatchReader {
    let (mut rows, schema) = (Rows::<C>::default(), C::TABLE.schema());
    let (mut has_ended, mut fatal) = (false, None);
    let next = move || {
        while !has_ended && !rows.is_full() {
            match step(&mut rows) {
                Some(Ok(())) => {}
                Some(Err(error)) if !error.is_fatal() => on_error(error),
                // An analysis gives what it still holds after its source has failed.
                Some(Err(error)) if fatal.is_none() => fatal = Some(error),
                Some(Err(error)) => {
                    on_error(error);
                    has_ended = true;
                }
                None => has_ended = true,
            }
        }
        if rows.len() == 0 {
            return fatal.take().map(|error| Err(ArrowError::ExternalError(Box::new(error))));
        }
        Some(RecordBatch::try_new(schema.clone(), rows.finish().into_iter().map(plain).collect()))
    };
    RecordBatchIterator::new(std::iter::from_fn(next), C::TABLE.schema())
}

macro_rules! event_adaptors {
    ($($name:ident $table:ident,)*) => {$(
        #[doc = concat!("[`Table::", stringify!($table), "`](super::Table::", stringify!($table), "), from scheduler events.")]
        ///
        /// The [module's documentation](super) has an example, and says where errors go.
        pub fn $name(events: impl EventSource, on_error: impl FnMut(Error)) -> impl RecordBatchReader {
            let mut events = events.into_event_stream();
            batches::<event_columns::$table>(
                move |rows| Some(events.next()?.and_then(|event| rows.push(&event))),
                on_error,
            )
        }
    )*};
}

macro_rules! item_adaptors {
    ($($name:ident $module:ident::$table:ident $item:ident,)*) => {$(
        #[doc = concat!("[`Table::", stringify!($table), "`](super::Table::", stringify!($table), "), with a row for each [`", stringify!($item), "`].")]
        ///
        /// The [module's documentation](super) has an example, and says where errors go.
        pub fn $name(
            items: impl IntoIterator<Item = Result<$item>>,
            on_error: impl FnMut(Error),
        ) -> impl RecordBatchReader {
            let mut items = items.into_iter();
            batches::<$module::$table>(
                move |rows| Some(items.next()?.and_then(|item| rows.push(&item))),
                on_error,
            )
        }
    )*};
}

macro_rules! mpi_adaptors {
    ($($name:ident $table:ident,)*) => {$(
        #[doc = concat!("[`Table::", stringify!($table), "`](super::Table::", stringify!($table), "), from an MPI trace.")]
        ///
        /// The [module's documentation](super) has an example, and says where errors go.
        pub fn $name(
            mut trace: MpiTrace<impl Read>,
            on_error: impl FnMut(Error),
        ) -> impl RecordBatchReader {
            batches::<mpi_columns::$table>(
                move |rows| {
                    let item = trace.next()?;
                    Some(item.and_then(|item| rows.push(&Named { item: &item, legend: trace.legend() })))
                },
                on_error,
            )
        }
    )*};
}

event_adaptors! {
    switches Switches,
    wakeups Wakeups,
    events Events,
    losses Losses,
}

item_adaptors! {
    intervals thread_columns::Intervals Interval,
    slices thread_columns::Slices Slice,
    clog_records record_columns::ClogRecords Record,
    profile_entries record_columns::ProfileEntries ProfileEntry,
}

mpi_adaptors! {
    mpi_states MpiStates,
    mpi_messages MpiMessages,
    mpi_solos MpiSolos,
    mpi_unmatched MpiUnmatched,
}
