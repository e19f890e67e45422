//! A folder of Parquet parts.

use std::io::Read;
use std::path::PathBuf;

use super::job::{Job, Settings};
use super::part::locate;
use super::source::Source;
use super::table::Table;
use super::written::Written;
use super::{logs, sched};
use crate::AnyReader;
use crate::error::{Error, Result};

/// A folder in which the tables of any number of traces lie side by side, as Parquet files.
///
/// An engine reads `switches*.parquet` as one table. Threads and processes may write different
/// traces into one folder at the same time.
///
/// ```
/// use tracenom::export::arrow::{Folder, Source, Table};
///
/// # let out = tempfile::tempdir()?;
/// let path = "tests/data/sched/tracefs-tiny.txt";
/// let reader = tracenom::AnyReader::open(path)?;
/// let written = Folder::create(out.path())?.write(&Source::file(path), reader, |it| eprintln!("{it}"))?;
/// let events = written.parts.iter().find(|part| part.table == Table::Events).unwrap();
/// assert_eq!(events.rows, 48);
/// # Ok::<(), tracenom::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Folder(Settings);

impl Folder {
    /// The folder at `path`, which is created if it does not exist.
    ///
    /// # Errors
    ///
    /// If it cannot be created.
    pub fn create(path: impl Into<PathBuf>) -> Result<Self> {
        let folder = path.into();
        std::fs::create_dir_all(&folder).map_err(|error| locate(error, &folder))?;
        Ok(Self(Settings { folder, tables: Table::ALL.into(), rows_per_part: u64::MAX }))
    }

    /// Writes only these tables.
    #[must_use]
    pub fn only(mut self, tables: &[Table]) -> Self {
        self.0.tables = tables.into();
        self
    }

    /// Starts another part once one has `rows`, at the end of a batch of up to 4,096. In any case a
    /// part ends after 64 row groups, each of up to 1,048,576 rows.
    #[must_use]
    pub fn rows_per_part(mut self, rows: u64) -> Self {
        self.0.rows_per_part = rows.max(1);
        self
    }

    /// Writes each table that the format of `reader` has, on this thread.
    ///
    /// The parts appear once all are whole, and take the place of every earlier part of `source`.
    /// Damage and a cut go to `on_error`, and the tables hold the rest. So does a `WouldBlock`: the
    /// source is read again when `on_error` returns. A table that an analysis cannot give is in
    /// [`Written::refusals`], and the others are still written.
    ///
    /// # Errors
    ///
    /// If reading or writing fails, if no record can be read, if the format has none of the wanted
    /// tables, or if something that this crate did not write has the name of a part.
    /// No half-written part is left.
    pub fn write<R: Read>(
        &self,
        source: &Source,
        reader: AnyReader<R>,
        mut on_error: impl FnMut(Error),
    ) -> Result<Written> {
        let mut job = Job::new(&self.0, source, &mut on_error);
        let done = match reader {
            AnyReader::Sched(mut reader) => sched::write(&mut |it| reader.read_event(it), &mut job),
            reader => logs::write(reader, &mut job),
        };
        done.and_then(|()| job.finish()).map_err(|error| source.locate(error))
    }
}
