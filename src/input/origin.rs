//! What is known about a source: its path, and how much of it has been read.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::Error;

/// How far a reader has come in its source.
///
/// Every reader's `progress()` gives one. It stays live after the reader has moved into a stream or
/// an analysis, and can be read from another thread.
///
/// ```
/// let reader = tracenom::SchedReader::open("tests/data/sched/tracefs-tiny.txt")?;
/// let progress = reader.progress();
/// assert_eq!(reader.into_events().count(), 48);
/// assert_eq!(progress.position(), 7959);
/// # Ok::<(), tracenom::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<AtomicU64>);

impl Progress {
    /// The offset of the next byte to be read from the source, before any unpacking. It moves a
    /// buffer at a time, and moves back when the reader seeks.
    pub fn position(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub(super) fn set(&self, position: u64) {
        self.0.store(position, Ordering::Relaxed);
    }
}

/// What every layer of input knows about the source beneath it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    path: Option<Arc<Path>>,
    /// The folder that the caller named, if the source is the main file in it.
    pub(crate) folder: Option<Arc<Path>>,
    pub(crate) progress: Progress,
}

impl Origin {
    pub(crate) fn of(path: &Path) -> Self {
        Self { path: Some(path.into()), ..Self::default() }
    }

    /// The origin of a copy of the source. Reading the copy is no progress in the source.
    pub(crate) fn of_copy(&self) -> Self {
        Self { progress: Progress::default(), ..self.clone() }
    }

    pub(crate) fn error(&self, cause: impl Into<Error>) -> Error {
        cause.into().in_file(self.path.as_ref())
    }
}
