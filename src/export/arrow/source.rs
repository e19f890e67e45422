//! What a trace is called in its rows, and in the names of its parts.

use std::path::Path;
use std::sync::Arc;

use twox_hash::XxHash64;

use super::table::Table;
use crate::error::Error;

/// The most bytes of a trace's file name that are repeated in the name of a part.
const MAX_STEM: usize = 64;

/// The identity of a trace in a [`Folder`](super::Folder). Writing it again replaces its parts.
///
/// ```
/// use tracenom::export::arrow::Source;
///
/// assert_eq!(Source::file("./Cargo.toml"), Source::file("src/../Cargo.toml"));
/// assert_eq!(Source::named("node7").name(), "node7");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source(Arc<Path>);

impl Source {
    /// A file, by its absolute path with no symbolic links. A path that leads to none stays as it is.
    pub fn file(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        Self(path.canonicalize().as_deref().unwrap_or(path).into())
    }

    /// A trace with a name of the caller's choice.
    pub fn named(name: &str) -> Self {
        Self(Path::new(name).into())
    }

    /// What the column `source` holds.
    pub fn name(&self) -> String {
        self.0.to_string_lossy().into_owned()
    }

    /// `switches-trace_dat-9a3f0c6d1e2b4a57-00000.parquet`. Later runs find the part by this name.
    pub(super) fn part_name(&self, table: Table, number: usize) -> String {
        let stem = self.0.file_name().unwrap_or_default().as_encoded_bytes().iter().take(MAX_STEM);
        // Engines give a meaning to many marks in a path, such as `[`, `=` and `:`.
        let stem: String =
            stem.map(|&it| if it.is_ascii_alphanumeric() { it.into() } else { '_' }).collect();
        let hash = XxHash64::oneshot(0, self.0.as_os_str().as_encoded_bytes());
        format!("{table}-{stem}-{hash:016x}-{number:05}.parquet")
    }

    /// Makes `error` name this trace, unless it names a file already.
    pub(super) fn locate(&self, error: Error) -> Error {
        if error.path().is_some() { error } else { error.in_file(Some(&self.0)) }
    }
}
