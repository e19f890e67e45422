//! The list of tables, and the version of their schemas.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use arrow_schema::{Field, Schema, SchemaRef};

use super::dictionary::plain_type;
use super::rows::Columns;
use super::{event_columns, mpi_columns, record_columns, thread_columns};
use crate::error::{Error, ErrorKind};
use crate::name::Escaped;

/// The version of the schemas. Within one, no column goes or changes its name, type or meaning.
pub const SCHEMA_VERSION: u32 = 1;

pub(super) const VERSION_KEY: &str = "tracenom.schema_version";
pub(super) const TABLE_KEY: &str = "tracenom.table";

/// Columns that are one of the [`Table`]s.
pub(super) trait Listed: Columns {
    const TABLE: Table;
}

macro_rules! tables {
    ($($(#[$doc:meta])* $module:ident::$table:ident,)*) => {
        /// One of the tables. It displays and parses as its name, such as `mpi_states`.
        ///
        /// ```
        /// let table: tracenom::export::arrow::Table = "switches".parse()?;
        /// assert!(table.schema().column_with_name("next_pid").is_some());
        /// # Ok::<(), tracenom::Error>(())
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Table {
            $($(#[$doc])* $table,)*
        }

        impl Table {
            /// Every table.
            pub const ALL: &[Self] = &[$(Self::$table),*];

            /// Its name. No name starts with another, so `NAME*` finds the parts of just one table.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$table => $module::$table::NAME,)*
                }
            }

            /// The columns as they are built, with dictionaries.
            pub(super) fn fields(self) -> Vec<Field> {
                match self {
                    $(Self::$table => $module::$table::fields(),)*
                }
            }
        }

        $(impl Listed for $module::$table {
            const TABLE: Table = Table::$table;
        })*
    };
}

tables! {
    /// Each `sched_switch`, even one that does not say who left.
    event_columns::Switches,
    /// Each `sched_waking`, `sched_wakeup` and `sched_wakeup_new`.
    event_columns::Wakeups,
    /// Every item of a scheduler trace.
    event_columns::Events,
    /// Each notice of lost events.
    event_columns::Losses,
    /// Each run, wait and block of a thread.
    thread_columns::Intervals,
    /// Each stretch between two markers.
    thread_columns::Slices,
    /// Every record of a CLOG file.
    record_columns::ClogRecords,
    /// The entries of profile text, or of a SLOG-1 file's profile.
    record_columns::ProfileEntries,
    /// Each MPI call, and each state that the program marked.
    mpi_columns::MpiStates,
    /// Each message that has both its ends.
    mpi_columns::MpiMessages,
    /// Each event of an MPI log that stands alone.
    mpi_columns::MpiSolos,
    /// Each half of a state or message whose other half is missing.
    mpi_columns::MpiUnmatched,
}

impl Table {
    /// The schema of its batches. A Parquet part has the column `source` ahead of these.
    pub fn schema(self) -> SchemaRef {
        let plain = |field: Field| Field::new(field.name(), plain_type(field.data_type()), true);
        let fields: Vec<_> = self.fields().into_iter().map(plain).collect();
        let metadata = self.metadata().map(|(key, value)| (key.to_owned(), value));
        Arc::new(Schema::new_with_metadata(fields, std::collections::HashMap::from(metadata)))
    }

    /// The keys and values that say which schema this is.
    pub(super) fn metadata(self) -> [(&'static str, String); 2] {
        [(VERSION_KEY, SCHEMA_VERSION.to_string()), (TABLE_KEY, self.name().to_owned())]
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Table {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::ALL.iter().copied().find(|table| table.name() == text).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|table| table.name()).collect();
            let found = format!("`{}`", Escaped(text.as_bytes()));
            ErrorKind::syntax(format!("one of the tables {}", names.join(", ")), found).into()
        })
    }
}
