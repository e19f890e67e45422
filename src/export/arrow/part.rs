//! One Parquet file: how it is encoded, and how it is known again.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, Encoding};
use parquet::errors::ParquetError;
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::column::{BATCH_ROWS, Column};
use super::dictionary::{Names, constant};
use super::source::Source;
use super::table::{Table, VERSION_KEY};
use crate::error::{Error, Result};
use crate::export::destination::{Destination, Output};

const SOURCE_KEY: &str = "tracenom.source";

/// How the footer's `created_by` starts. A tool that rewrites a part keeps its keys, but not this.
const CREATOR: &str = "tracenom version ";

/// A row group is written once it takes this much memory.
const ROW_GROUP_BYTES: usize = 8 << 20;

/// The footer stays in memory until its part ends, so a part has only this many row groups.
const MAX_ROW_GROUPS: usize = 64;

/// The columns by which an engine can skip row groups, since they grow through a file. Only they
/// have statistics: other values are spread over every row group.
const FILTER_COLUMNS: [&str; 8] =
    ["line", "offset", "time_ns", "ticks", "time", "start", "end", "sent"];

const NOT_OURS: &str = "this is not a part of an earlier conversion, so it is kept";
const READ_ONLY: &str = "this part is read-only, so it is kept";

/// Whether `file` is a Parquet part that any version of this crate wrote.
///
/// ```
/// assert!(!tracenom::export::arrow::is_export(&std::fs::File::open("Cargo.toml")?)?);
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
///
/// If the file cannot be read.
pub fn is_export(file: &File) -> io::Result<bool> {
    let footer = match ParquetMetaDataReader::new().parse_and_finish(file).map_err(io_error) {
        Ok(footer) => footer,
        Err(error) if error.raw_os_error().is_some() => return Err(error),
        Err(_) => return Ok(false),
    };
    let footer = footer.file_metadata();
    let mut keys = footer.key_value_metadata().into_iter().flatten();
    Ok(footer.created_by().is_some_and(|it| it.starts_with(CREATOR))
        && keys.any(|it| it.key == VERSION_KEY))
}

/// What lies where a part would.
pub(super) enum Occupant {
    Nothing,
    EarlierPart,
    /// Something that must be kept, for this reason.
    Kept(&'static str),
}

impl Occupant {
    /// It is stricter than a [`Destination`], since the caller never chose this path: an empty file,
    /// a link and a FIFO are all someone else's.
    pub(super) fn at(path: &Path) -> Result<Self> {
        let look = || match fs::symlink_metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::Nothing),
            Err(error) => Err(error),
            Ok(it) if !it.is_file() || !is_export(&File::open(path)?)? => Ok(Self::Kept(NOT_OURS)),
            Ok(it) if it.permissions().readonly() => Ok(Self::Kept(READ_ONLY)),
            Ok(_) => Ok(Self::EarlierPart),
        };
        look().map_err(|error| locate(error, path))
    }

    pub(super) fn refusal(reason: &'static str, path: &Path) -> Error {
        locate(io::Error::new(io::ErrorKind::AlreadyExists, reason), path)
    }
}

/// A part that is being written, under a hidden name.
pub(super) struct Part {
    path: PathBuf,
    source: String,
    schema: SchemaRef,
    writer: ArrowWriter<Output>,
    rows: u64,
}

/// A whole part that is still under its hidden name. Dropping it removes it.
pub(super) struct Draft {
    pub(super) path: PathBuf,
    pub(super) rows: u64,
    pub(super) output: Output,
}

impl Part {
    pub(super) fn create(path: PathBuf, table: Table, source: &Source) -> Result<Self> {
        if let Occupant::Kept(reason) = Occupant::at(&path)? {
            return Err(Occupant::refusal(reason, &path));
        }
        let output = Destination::new(&path, is_export).open()?;
        let mut fields = table.fields();
        fields.insert(0, Field::new("source", Names::data_type(), true));
        let (schema, source) = (Arc::new(Schema::new(fields)), source.name());
        // Without Arrow's own schema in the file, every engine reads a dictionary as plain text.
        let options = ArrowWriterOptions::new()
            .with_properties(properties(table, &schema, &source))
            .with_skip_arrow_metadata(true);
        let writer = ArrowWriter::try_new_with_options(output, schema.clone(), options)
            .map_err(|error| locate(io_error(error), &path))?;
        Ok(Self { path, source, schema, writer, rows: 0 })
    }

    /// Writes a batch that has every column but `source`.
    pub(super) fn write(&mut self, mut columns: Vec<ArrayRef>, rows: usize) -> Result<()> {
        columns.insert(0, constant(&self.source, rows));
        self.rows += rows as u64;
        let write = || {
            self.writer.write(&RecordBatch::try_new(self.schema.clone(), columns)?)?;
            if self.writer.memory_size() >= ROW_GROUP_BYTES { self.writer.flush() } else { Ok(()) }
        };
        write().map_err(|error| locate(io_error(error), &self.path))
    }

    pub(super) fn is_full(&self, most_rows: u64) -> bool {
        self.rows >= most_rows || self.writer.flushed_row_groups().len() >= MAX_ROW_GROUPS
    }

    pub(super) fn close(self) -> Result<Draft> {
        let Self { path, rows, writer, .. } = self;
        let output = writer.into_inner().map_err(|error| locate(io_error(error), &path))?;
        Ok(Draft { path, rows, output })
    }
}

fn properties(table: Table, schema: &Schema, source: &str) -> WriterProperties {
    let keys = table.metadata().into_iter().chain([(SOURCE_KEY, source.to_owned())]);
    let keys = keys.map(|(key, value)| KeyValue::new(key.to_owned(), value));
    let mut properties = WriterProperties::builder()
        .set_created_by(format!("{CREATOR}{} (build parquet-rs)", env!("CARGO_PKG_VERSION")))
        .set_key_value_metadata(Some(keys.collect()))
        .set_compression(Compression::SNAPPY)
        .set_write_batch_size(BATCH_ROWS)
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true);
    for field in schema.fields() {
        let column = field.name().as_str().into();
        properties = match field.data_type() {
            DataType::Dictionary(..) => properties.set_column_dictionary_enabled(column, true),
            // This is quicker than a dictionary, and both quicker and smaller than plain numbers.
            DataType::Int32 | DataType::Int64 => {
                properties.set_column_encoding(column, Encoding::DELTA_BINARY_PACKED)
            }
            _ => properties,
        };
        if FILTER_COLUMNS.contains(&field.name().as_str()) {
            let column = field.name().as_str().into();
            properties = properties.set_column_statistics_enabled(column, EnabledStatistics::Chunk);
        }
    }
    properties.build()
}

/// The I/O error within `error`, if it has one.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |it| *it),
        other => io::Error::other(other),
    }
}

pub(super) fn locate(error: io::Error, path: &Path) -> Error {
    Error::from(error).in_file(Some(&path.into()))
}
