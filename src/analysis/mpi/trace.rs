//! One stream over the four MPI formats.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::item::Item;
use super::items::Items;
use super::legend::Legend;
use super::log::LogReader;
use super::window::Window;
use crate::AnyReader;
use crate::error::Result;
use crate::input::Progress;
use crate::stream::opaque_debug;

/// The states, messages and solo events of an MPI trace, on world ranks and threads.
///
/// A CLOG file is read twice, first for its definitions, so its source must seek. An end closes the
/// innermost open state of its kind. Messages pair by communicator, ranks and tag, the oldest first.
///
/// Errors of the reader are passed on. The stream ends with a [`Limit`](crate::ErrorKind::Limit) if more than
/// 524,288 states are open, as many messages are unmatched, or another table is full. Once it has ended,
/// [`Legend::coverage`] says whether anything was lost.
#[must_use = "iterators are lazy and do nothing unless consumed"]
pub struct MpiTrace<R> {
    reader: LogReader<R>,
    items: Items,
    progress: Progress,
}

opaque_debug!(MpiTrace<R>, MpiTrace);

impl MpiTrace<File> {
    /// Opens a CLOG or SLOG file of any version.
    ///
    /// # Errors
    ///
    /// Those of [`AnyReader::open`] and [`new`](Self::new).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(AnyReader::open(path)?)
    }
}

impl<R: Read> MpiTrace<R> {
    /// Reads the trace from its start, wherever `reader` stands.
    ///
    /// # Errors
    ///
    /// If `reader` is not for CLOG or SLOG, or its source cannot seek.
    pub fn new(reader: AnyReader<R>) -> Result<Self> {
        let progress = reader.progress();
        let mut reader = LogReader::new(reader)?;
        Ok(Self { items: Items::new(&mut reader.log())?, reader, progress })
    }

    /// Counts only the time within `window` as a state's inclusive and exclusive time. Call it
    /// before the first item is read.
    ///
    /// Every item still comes, with its own start and end, since a wait within the window can have
    /// its cause outside. [`Profile::add_within`](super::Profile::add_within) leaves out the rest.
    pub fn with_window(mut self, window: Window) -> Self {
        self.items.set_window(window);
        self
    }

    /// The names and formats of the items' kinds, and how much of the job the items cover.
    pub fn legend(&self) -> &Legend {
        &self.items.legend
    }

    /// A handle on how far the reader has come.
    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }
}

impl<R: Read> Iterator for MpiTrace<R> {
    type Item = Result<Item>;

    #[inline]
    fn next(&mut self) -> Option<Result<Item>> {
        if self.items.is_drained() {
            self.items.refill(&mut self.reader.log());
        }
        self.items.take()
    }
}

impl<R: Read> std::iter::FusedIterator for MpiTrace<R> {}
