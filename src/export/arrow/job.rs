//! The conversion of one trace: its tables on their way into a folder, and its errors.

use std::fs;
use std::path::PathBuf;

use super::part::{Draft, Occupant, Part, locate};
use super::rows::Rows;
use super::source::Source;
use super::table::{Listed, Table};
use super::written::{Refusal, Written, WrittenPart};
use crate::error::{Error, ErrorKind, Result};

const NOTHING_READ: &str = "no record of this trace could be read, so no table is written";
const NO_SUCH_TABLE: &str = "this trace's format has none of the tables that were asked for";

/// Where parts go, and which.
#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub(super) folder: PathBuf,
    pub(super) tables: Vec<Table>,
    pub(super) rows_per_part: u64,
}

pub(super) struct Job<'a> {
    settings: &'a Settings,
    source: &'a Source,
    on_error: &'a mut dyn FnMut(Error),
    /// The parts that are whole, those of each table in order.
    drafts: Vec<(Table, Draft)>,
    refusals: Vec<Refusal>,
    errors: u64,
    /// Whether the trace has given any item.
    has_items: bool,
}

impl<'a> Job<'a> {
    pub(super) fn new(
        settings: &'a Settings,
        source: &'a Source,
        on_error: &'a mut dyn FnMut(Error),
    ) -> Self {
        let (drafts, refusals) = Default::default();
        Self { settings, source, on_error, drafts, refusals, errors: 0, has_items: false }
    }

    /// Starts a table. If the caller does not want it, its sink does nothing.
    pub(super) fn sink<C: Listed>(&self) -> Result<Sink<C>> {
        if !self.settings.tables.contains(&C::TABLE) {
            return Ok(Sink(None));
        }
        let part = self.create(C::TABLE, 0)?;
        Ok(Sink(Some(OpenTable { rows: Rows::default(), part, drafts: vec![] })))
    }

    fn path(&self, table: Table, number: usize) -> PathBuf {
        self.settings.folder.join(self.source.part_name(table, number))
    }

    fn create(&self, table: Table, number: usize) -> Result<Part> {
        Part::create(self.path(table, number), table, self.source)
    }

    #[inline]
    pub(super) fn note_item(&mut self) {
        self.has_items = true;
    }

    /// The item of a stream, or `None` once its error has been dealt with.
    #[inline]
    pub(super) fn check<T>(&mut self, item: Result<T>) -> Result<Option<T>> {
        match item {
            Ok(item) => {
                self.note_item();
                Ok(Some(item))
            }
            Err(error) => self.report(error).map(|()| None),
        }
    }

    /// Gives an error to the caller. One that leaves nothing worth writing is given back instead:
    /// the source has failed, which says nothing of the trace, or it has ended before any item.
    #[cold]
    pub(super) fn report(&mut self, error: Error) -> Result<()> {
        let is_io = matches!(error.kind(), ErrorKind::Io(_));
        if error.is_fatal() && (!self.has_items || is_failure_of_the_system(&error)) {
            return Err(error);
        }
        // A source that only would block has lost nothing.
        self.errors += u64::from(error.is_fatal() || !is_io);
        (self.on_error)(self.source.locate(error));
        Ok(())
    }

    /// Notes that an analysis cannot give these tables.
    pub(super) fn refuse(&mut self, tables: &[Table], error: Error) {
        let error = self.source.locate(error);
        let tables = tables.iter().filter(|it| self.settings.tables.contains(it));
        match self.refusals.iter_mut().find(|it| it.error.to_string() == error.to_string()) {
            Some(earlier) => earlier.tables.extend(tables),
            None => self.refusals.push(Refusal { tables: tables.copied().collect(), error }),
        }
    }

    /// Gives every part its name, and removes those that an earlier run left of this trace.
    pub(super) fn finish(self) -> Result<Written> {
        if !self.has_items && self.errors > 0 {
            return Err(ErrorKind::Unsuitable(NOTHING_READ).into());
        }
        if self.drafts.is_empty() && self.refusals.is_empty() {
            return Err(ErrorKind::Unsuitable(NO_SUCH_TABLE).into());
        }
        let (stale, mut parts) = (self.stale_parts()?, vec![]);
        for (table, Draft { path, rows, output }) in self.drafts {
            output.finish()?;
            parts.push(WrittenPart { table, path, rows });
        }
        // The last goes first, so that a failure leaves no gap behind which a part could hide.
        for path in stale.iter().rev() {
            fs::remove_file(path).map_err(|error| locate(error, path))?;
        }
        Ok(Written { parts, refusals: self.refusals, errors: self.errors })
    }

    /// The earlier parts of this trace that no new one replaces. They are found by their numbers,
    /// since listing a folder of thousands of traces for each of them would take too long.
    fn stale_parts(&self) -> Result<Vec<PathBuf>> {
        let mut stale = vec![];
        for &table in Table::ALL {
            let count = self.drafts.iter().filter(|(it, _)| *it == table).count();
            for path in (count..).map(|number| self.path(table, number)) {
                match Occupant::at(&path)? {
                    Occupant::Nothing => break,
                    Occupant::EarlierPart => stale.push(path),
                    // An engine would read it as rows of this trace, so the caller must know.
                    Occupant::Kept(reason) => return Err(Occupant::refusal(reason, &path)),
                }
            }
        }
        Ok(stale)
    }
}

/// Whether the operating system failed, as opposed to a decoder that met damage.
fn is_failure_of_the_system(error: &Error) -> bool {
    use std::io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    let ErrorKind::Io(cause) = error.kind() else { return false };
    !matches!(cause.kind(), InvalidData | InvalidInput | UnexpectedEof)
}

/// Takes the rows of one table. Dropping it unclosed removes what it has written.
pub(super) struct Sink<C>(Option<OpenTable<C>>);

struct OpenTable<C> {
    rows: Rows<C>,
    part: Part,
    /// The parts before this one.
    drafts: Vec<Draft>,
}

impl<C: Listed> Sink<C> {
    #[inline]
    pub(super) fn is_wanted(&self) -> bool {
        self.0.is_some()
    }

    #[inline]
    pub(super) fn push(&mut self, item: &C::Item<'_>, job: &mut Job<'_>) -> Result<()> {
        let Some(table) = &mut self.0 else { return Ok(()) };
        if let Err(error) = table.rows.push(item) {
            job.report(error)?;
        }
        if table.rows.is_full() { table.write_batch(job) } else { Ok(()) }
    }

    /// Gives the table up, and removes what it has written.
    pub(super) fn abandon(&mut self) {
        self.0 = None;
    }

    /// Ends the table. One with no rows still has a part, so that an engine finds its columns.
    pub(super) fn close(self, job: &mut Job<'_>) -> Result<()> {
        let Some(mut table) = self.0 else { return Ok(()) };
        if table.rows.len() > 0 {
            table.write_batch(job)?;
        }
        table.drafts.push(table.part.close()?);
        job.drafts.extend(table.drafts.into_iter().map(|draft| (C::TABLE, draft)));
        Ok(())
    }
}

impl<C: Listed> OpenTable<C> {
    #[inline(never)]
    fn write_batch(&mut self, job: &Job<'_>) -> Result<()> {
        if self.part.is_full(job.settings.rows_per_part) {
            let next = job.create(C::TABLE, self.drafts.len() + 1)?;
            self.drafts.push(std::mem::replace(&mut self.part, next).close()?);
        }
        let rows = self.rows.len();
        self.part.write(self.rows.finish(), rows)
    }
}
