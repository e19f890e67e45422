//! From the records of a log to items. Nothing here depends on the type of the source.

use super::clog::{Pairing, Records};
use super::coverage::Extent;
use super::earliest::Earliest;
use super::item::{Item, Unmatched};
use super::legend::Legend;
use super::log::Log;
use super::slog::Slog1;
use super::slog2::Slog2;
use super::sweep::Sweep;
use super::window::Window;
use crate::error::{Error, ErrorKind, Result};

/// The state of an [`MpiTrace`](super::MpiTrace). Every call must be given the same log.
pub(crate) struct Items {
    stage: Stage,
    sweep: Sweep,
    pub(crate) legend: Legend,
    /// What the extent will be if the rest of the log is read with no error.
    extent: Extent,
}

enum Stage {
    Clog(Box<Pairing>),
    Slog1(Box<Slog1>),
    Slog2(Box<Slog2>),
    /// The file has been read, and this is what never found its other half.
    Ended(std::vec::IntoIter<Unmatched>),
}

impl Items {
    /// Starts at the first record of `log`, wherever that stands.
    pub(crate) fn new(log: &mut Log<'_>) -> Result<Self> {
        Self::noting(log, &mut Earliest::default())
    }

    /// As [`new`](Self::new). CLOG is scanned first, and then `earliest` is told of its times.
    pub(crate) fn noting(log: &mut Log<'_>, earliest: &mut Earliest) -> Result<Self> {
        let mut legend = Legend::default();
        let stage = match log {
            Log::Clog(records) => Stage::Clog(Pairing::new(records, &mut legend, earliest)?.into()),
            Log::Slog1(file, _) => Stage::Slog1(Slog1::new(file).into()),
            Log::Slog2(file, _) => Stage::Slog2(Slog2::new(file, &mut legend).into()),
        };
        Ok(Self { stage, sweep: Sweep::new(), legend, extent: Extent::Whole })
    }

    pub(super) fn set_window(&mut self, window: Window) {
        (self.legend.window, self.sweep.open.window) = (window, window);
        if let Stage::Clog(pairing) = &mut self.stage {
            pairing.open.window = window;
        }
    }

    /// The next item of a batch that is not drained.
    #[inline]
    pub(crate) fn take(&mut self) -> Option<Result<Item>> {
        self.sweep.done.take()
    }

    /// Whether [`refill`](Self::refill) must be called before the next item is taken.
    #[inline]
    pub(crate) fn is_drained(&self) -> bool {
        self.sweep.done.is_drained()
    }

    /// Makes the next batch. At the end of the stream, that holds only `None`.
    pub(crate) fn refill(&mut self, log: &mut Log<'_>) {
        self.sweep.done.restart();
        let outcome = match log {
            Log::Clog(records) => self.refill_clog(records),
            _ => self.refill_slog(log),
        };
        if let Err(error) = outcome {
            return self.fail(error);
        }
        let Stage::Ended(unmatched) = &mut self.stage else { return };
        while self.sweep.done.wants_more()
            && let Some(half) = unmatched.next()
        {
            self.sweep.done.push(|| Item::Unmatched(half));
        }
        if self.sweep.done.is_drained() {
            // A report needs the room.
            (*unmatched, self.sweep) = (Default::default(), Sweep::new());
            self.legend.coverage.extent = self.extent;
            self.sweep.done.push_end();
        }
    }

    /// Reads on in a CLOG file until there are some items.
    #[inline(never)]
    fn refill_clog(&mut self, records: &mut Records<'_>) -> Result<()> {
        let Stage::Clog(pairing) = &mut self.stage else { return Ok(()) };
        let done = &mut self.sweep.done;
        while done.wants_more() {
            if pairing.step(records, done, &mut self.legend).transpose()?.is_none() {
                self.stage = Stage::Ended(pairing.unmatched(records).into_iter());
                break;
            }
        }
        Ok(())
    }

    /// Reads on in a SLOG file until there are some items.
    #[inline(never)]
    fn refill_slog(&mut self, log: &mut Log<'_>) -> Result<()> {
        let (sweep, legend) = (&mut self.sweep, &mut self.legend);
        while sweep.done.wants_more() {
            let step = match (&mut self.stage, &mut *log) {
                (Stage::Slog1(it), Log::Slog1(file, input)) => it.step(file, input, sweep, legend),
                (Stage::Slog2(it), Log::Slog2(file, input)) => it.step(file, input, sweep, legend),
                _ => break,
            };
            if step.transpose()?.is_none() {
                self.stage = Stage::Ended(vec![].into_iter());
                sweep.finish()?;
            }
        }
        Ok(())
    }

    #[cold]
    fn fail(&mut self, error: Error) {
        if matches!(error.kind(), ErrorKind::Limit { .. }) && error.position().is_none() {
            (self.stage, self.extent) = (Stage::Ended(vec![].into_iter()), Extent::Stopped);
        } else {
            self.extent = match self.stage {
                Stage::Clog(_) if self.extent != Extent::Damaged => Extent::of_clog_after(&error),
                _ => Extent::Damaged,
            };
        }
        self.sweep.done.push_error(error);
    }
}
