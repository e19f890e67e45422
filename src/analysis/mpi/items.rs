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

/// Records are read until this many items are ready, so that the loop over them stays tight.
const BATCH: usize = 64;

/// The state of an [`MpiTrace`](super::MpiTrace). Every call must be given the same log.
pub(crate) struct Items {
    stage: Stage,
    sweep: Sweep,
    pub(crate) legend: Legend,
    /// What the extent will be if the rest of the log is read with no error.
    extent: Extent,
    /// An error that comes after the items that are ready.
    error: Option<Error>,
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
        Ok(Self { stage, sweep: Sweep::new(), legend, extent: Extent::Whole, error: None })
    }

    pub(super) fn set_window(&mut self, window: Window) {
        (self.legend.window, self.sweep.open.window) = (window, window);
        if let Stage::Clog(pairing) = &mut self.stage {
            pairing.open.window = window;
        }
    }

    /// An item that has been made already, which takes no log.
    #[inline]
    pub(crate) fn ready(&mut self) -> Option<Item> {
        self.sweep.done.pop_front()
    }

    /// The next item.
    pub(crate) fn next(&mut self, log: &mut Log<'_>) -> Option<Result<Item>> {
        if self.sweep.done.is_empty() && self.error.is_none() {
            let outcome = match log {
                Log::Clog(records) => self.refill_clog(records),
                _ => self.refill_slog(log),
            };
            self.error = outcome.err();
        }
        if let Some(item) = self.ready() {
            return Some(Ok(item));
        }
        if let Some(error) = self.error.take() {
            return Some(Err(self.fail(error)));
        }
        let Stage::Ended(unmatched) = &mut self.stage else { return None };
        let half = unmatched.next();
        if half.is_none() {
            // A report needs the room.
            (*unmatched, self.sweep) = (Default::default(), Sweep::new());
            self.legend.coverage.extent = self.extent;
        }
        half.map(|it| Ok(Item::Unmatched(it)))
    }

    /// Reads on in a CLOG file until there are some items.
    #[inline(never)]
    fn refill_clog(&mut self, records: &mut Records<'_>) -> Result<()> {
        let Stage::Clog(pairing) = &mut self.stage else { return Ok(()) };
        let done = &mut self.sweep.done;
        while done.len() < BATCH {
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
        while sweep.done.len() < BATCH {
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
    fn fail(&mut self, error: Error) -> Error {
        if matches!(error.kind(), ErrorKind::Limit { .. }) && error.position().is_none() {
            (self.stage, self.extent) = (Stage::Ended(vec![].into_iter()), Extent::Stopped);
        } else {
            self.extent = match self.stage {
                Stage::Clog(_) if self.extent != Extent::Damaged => Extent::of_clog_after(&error),
                _ => Extent::Damaged,
            };
        }
        error
    }
}
