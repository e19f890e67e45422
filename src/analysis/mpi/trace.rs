//! One stream over the four MPI formats.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::clog::Pairing;
use super::coverage::Extent;
use super::item::{Item, Unmatched};
use super::legend::Legend;
use super::slog::Slog1;
use super::slog2::Slog2;
use super::sweep::Sweep;
use crate::AnyReader;
use crate::error::{Error, ErrorKind, Result};
use crate::input::Progress;
use crate::stream::opaque_debug;

/// The states, messages and solo events of an MPI trace, on world ranks and threads.
///
/// A CLOG file is read twice, first for its definitions, so its source must seek. An end closes the
/// innermost open state of its kind. Messages pair by communicator, ranks and tag, the oldest first.
///
/// Errors of the reader are passed on. The stream ends with an [`ErrorKind::Limit`] if more than
/// 524,288 states are open, or as many messages are unmatched. Once it has ended,
/// [`Legend::coverage`] says whether anything was lost.
#[must_use = "iterators are lazy and do nothing unless consumed"]
pub struct MpiTrace<R> {
    source: Source<R>,
    sweep: Sweep,
    legend: Legend,
    /// What the extent will be if the rest of the log is read with no error.
    extent: Extent,
    progress: Progress,
}

enum Source<R> {
    Clog(Box<Pairing<R>>),
    Slog1(Box<Slog1<R>>),
    Slog2(Box<Slog2<R>>),
    /// The file has been read, and this is what never found its other half.
    Ended(std::vec::IntoIter<Unmatched>),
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
        let (progress, mut legend) = (reader.progress(), Legend::default());
        let source = match reader {
            AnyReader::Clog(reader) => Source::Clog(Pairing::new(reader, &mut legend)?.into()),
            AnyReader::Slog(reader) => Source::Slog1(Slog1::new(reader).into()),
            AnyReader::Slog2(reader) => Source::Slog2(Slog2::new(reader, &mut legend).into()),
            AnyReader::Sched(_) | AnyReader::Profile(_) => {
                return Err(ErrorKind::Unsuitable(
                    "this is text, not an MPI trace in CLOG or SLOG",
                )
                .into());
            }
        };
        Ok(Self { source, sweep: Sweep::new(), legend, extent: Extent::Whole, progress })
    }

    /// The names and formats of the items' kinds, and how much of the job the items cover.
    pub fn legend(&self) -> &Legend {
        &self.legend
    }

    /// A handle on how far the reader has come.
    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }

    /// Reads on until there are some items.
    #[inline(never)]
    fn refill(&mut self) -> Result<()> {
        const BATCH: usize = 64;
        let (sweep, legend) = (&mut self.sweep, &mut self.legend);
        while sweep.done.len() < BATCH {
            let step = match &mut self.source {
                Source::Slog1(records) => records.step(sweep, legend),
                Source::Slog2(drawables) => drawables.step(sweep, legend),
                _ => break,
            };
            if step.transpose()?.is_none() {
                self.source = Source::Ended(vec![].into_iter());
                sweep.finish()?;
                legend.coverage.extent = self.extent;
            }
        }
        Ok(())
    }

    #[cold]
    fn fail(&mut self, error: Error) -> Error {
        if matches!(error.kind(), ErrorKind::Limit { .. }) && error.position().is_none() {
            self.source = Source::Ended(vec![].into_iter());
            self.sweep.done.clear();
        } else {
            self.extent = match self.source {
                Source::Clog(_) if self.extent != Extent::Damaged => Extent::of_clog_after(&error),
                _ => Extent::Damaged,
            };
        }
        error
    }
}

impl<R: Read> Iterator for MpiTrace<R> {
    type Item = Result<Item>;

    #[inline(always)]
    fn next(&mut self) -> Option<Result<Item>> {
        if let Source::Clog(pairing) = &mut self.source {
            match pairing.next(&mut self.legend) {
                Some(Ok(item)) => return Some(Ok(item)),
                Some(Err(error)) => return Some(Err(self.fail(error))),
                None => {
                    self.source = Source::Ended(pairing.unmatched().into_iter());
                    self.legend.coverage.extent = self.extent;
                }
            }
        }
        if self.sweep.done.is_empty()
            && let Err(error) = self.refill()
        {
            return Some(Err(self.fail(error)));
        }
        match (self.sweep.done.pop_front(), &mut self.source) {
            (None, Source::Ended(unmatched)) => unmatched.next().map(|it| Ok(Item::Unmatched(it))),
            (item, _) => item.map(Ok),
        }
    }
}

impl<R: Read> std::iter::FusedIterator for MpiTrace<R> {}
