//! The tables of CLOG, SLOG and profile text.

use std::io::Read;

use foldhash::HashSet;

use super::job::Job;
use super::mpi_columns::{MpiMessages, MpiSolos, MpiStates, MpiUnmatched, Named};
use super::record_columns::{ClogRecords, ProfileEntries};
use super::table::{Listed, Table};
use crate::AnyReader;
use crate::analysis::mpi::MpiTrace;
use crate::error::{ErrorKind, Result};

const MPI_TABLES: [Table; 4] =
    [Table::MpiStates, Table::MpiMessages, Table::MpiSolos, Table::MpiUnmatched];

/// CLOG is read twice. This many errors are remembered, so that each is reported once.
const MAX_REMEMBERED: usize = 16_384;

/// The texts of the errors that have been reported.
type Reported = HashSet<String>;

/// Writes the tables of any trace but a scheduler's.
pub(super) fn write<R: Read>(mut reader: AnyReader<R>, job: &mut Job<'_>) -> Result<()> {
    let reported = match &mut reader {
        AnyReader::Profile(text) => {
            return write_records::<ProfileEntries>(text.entries(), job).map(drop);
        }
        AnyReader::Clog(log) => write_records::<ClogRecords>(log.records(), job)?,
        AnyReader::Slog(log) => {
            write_records::<ProfileEntries>(log.profile().iter().cloned().map(Ok), job)?
        }
        AnyReader::Slog2(_) | AnyReader::Sched(_) => Reported::default(),
    };
    write_items(reader, &reported, job)
}

fn write_records<C: Listed>(
    records: impl Iterator<Item = Result<C::Item<'static>>>,
    job: &mut Job<'_>,
) -> Result<Reported> {
    let (mut sink, mut reported) = (job.sink::<C>()?, Reported::default());
    if !sink.is_wanted() {
        return Ok(reported);
    }
    for record in records {
        if let Err(error) = &record
            && reported.len() < MAX_REMEMBERED
        {
            reported.insert(error.to_string());
        }
        if let Some(record) = job.check(record)? {
            sink.push(&record, job)?;
        }
    }
    sink.close(job).map(|()| reported)
}

fn write_items<R: Read>(
    reader: AnyReader<R>,
    reported: &Reported,
    job: &mut Job<'_>,
) -> Result<()> {
    let mut states = job.sink::<MpiStates>()?;
    let mut messages = job.sink::<MpiMessages>()?;
    let mut solos = job.sink::<MpiSolos>()?;
    let mut unmatched = job.sink::<MpiUnmatched>()?;
    if !(states.is_wanted() || messages.is_wanted() || solos.is_wanted() || unmatched.is_wanted()) {
        return Ok(());
    }
    let mut trace = match MpiTrace::new(reader) {
        Ok(trace) => trace,
        Err(error) if matches!(error.kind(), ErrorKind::Io(_)) => return Err(error),
        Err(error) => {
            job.refuse(&MPI_TABLES, error);
            return Ok(());
        }
    };
    while let Some(item) = trace.next() {
        let item = match item {
            Err(error) if reported.contains(&error.to_string()) => continue,
            Err(error) if matches!(error.kind(), ErrorKind::Limit { .. }) && error.is_fatal() => {
                job.refuse(&MPI_TABLES, error);
                return Ok(());
            }
            item => job.check(item)?,
        };
        let Some(item) = &item else { continue };
        let named = Named { item, legend: trace.legend() };
        states.push(&named, job)?;
        messages.push(&named, job)?;
        solos.push(&named, job)?;
        unmatched.push(&named, job)?;
    }
    states.close(job)?;
    messages.close(job)?;
    solos.close(job)?;
    unmatched.close(job)
}
