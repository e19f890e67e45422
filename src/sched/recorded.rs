//! A binary trace: its bytes, and the decoder of its format.

use std::fs::File;
use std::io::Read;

use super::binary;
use super::binary::decode::{Bytes, Contents, Decode, Setup};
use super::event::{Event, Wanted};
use super::text::{self, TextScanner};
use crate::error::{Error, Result};
use crate::format::Format;
use crate::input::{Input, Raw, Spool, Unpacked};

/// A binary trace, from its first bytes on.
pub(super) struct Recorded<R> {
    pub(super) format: Format,
    stage: Stage,
    /// What ended the copying of the source early. It is given after the events that were copied.
    cut: Option<Error>,
    store: Store<R>,
}

/// Where the bytes are read from.
enum Store<R> {
    /// The source itself, which can seek.
    Source(Input<Raw<R>>),
    /// The source, unpacked, which cannot seek.
    Stream(Input<Unpacked<R>>),
    /// A temporary copy of such a source.
    Copy(Input<Raw<File>>),
}

enum Stage {
    /// The format must seek and the source cannot.
    Copying(Spool, Setup),
    Unopened(Setup),
    Events(Box<dyn Decode>),
    Text(Box<TextScanner<File>>),
    Ended,
}

impl<R: Read> Recorded<R> {
    /// A trace in `format`, of which `input` has only peeked at the head.
    pub(super) fn new(format: Format, input: Input<Unpacked<R>>, setup: Setup) -> Self {
        let streams = binary::streams(format, input.held());
        let (stage, store) = match input.into_seekable() {
            Ok(source) => (Stage::Unopened(setup), Store::Source(source)),
            Err(input) if streams => (Stage::Unopened(setup), Store::Stream(input)),
            Err(input) => (Stage::Copying(Spool::default(), setup), Store::Stream(input)),
        };
        Self { format, stage, cut: None, store }
    }

    /// Fills in a blank `event` with the next one. False at the end.
    #[inline]
    pub(super) fn read(&mut self, wanted: Wanted, event: &mut Event) -> Result<bool> {
        let Stage::Events(decoder) = &mut self.stage else { return self.read_first(wanted, event) };
        match decoder.read(self.store.bytes(), wanted, event) {
            Ok(true) => Ok(true),
            other => self.stage.interrupt(other.err(), &mut self.cut, event),
        }
    }

    #[cold]
    fn read_first(&mut self, wanted: Wanted, event: &mut Event) -> Result<bool> {
        if let Stage::Copying(spool, setup) = &mut self.stage {
            match spool.fill(self.store.bytes()) {
                Ok(copy) => {
                    (self.store, self.cut) = (Store::Copy(copy.input), copy.cut);
                    self.stage = Stage::Unopened(setup.clone());
                }
                Err(error) => return self.stage.interrupt(Some(error), &mut None, event),
            }
        }
        if let Err(error) = self.stage.open(self.format, self.store.bytes()) {
            return self.stage.interrupt(Some(error), &mut self.cut, event);
        }
        match &mut self.stage {
            Stage::Events(_) => self.read(wanted, event),
            Stage::Text(scanner) => match scanner.read(wanted, event) {
                Ok(true) => Ok(true),
                other => self.stage.interrupt(other.err(), &mut self.cut, event),
            },
            _ => Ok(false),
        }
    }

    /// The caller's settings, unless the header has been read.
    pub(super) fn setup(&mut self) -> Option<&mut Setup> {
        match &mut self.stage {
            Stage::Copying(_, setup) | Stage::Unopened(setup) => Some(setup),
            _ => None,
        }
    }
}

impl<R: Read> Store<R> {
    #[inline]
    fn bytes(&mut self) -> &mut Bytes<'_> {
        match self {
            Self::Source(input) => input,
            Self::Stream(input) => input,
            Self::Copy(input) => input,
        }
    }
}

impl Stage {
    /// Reads the header, if that is still to do. Any error in it is fatal.
    fn open(&mut self, format: Format, input: &mut Bytes<'_>) -> Result<()> {
        let Self::Unopened(setup) = self else { return Ok(()) };
        *self = match binary::open(format, input, setup).map_err(Error::fatal)? {
            Contents::Events(decoder) => Self::Events(decoder),
            Contents::Text(file) => {
                let text = Input::stream(file, input.origin.of_copy()).plain_text();
                Self::Text(text::scanner(text).into())
            }
        };
        Ok(())
    }

    /// Deals with an error, or else with the end. If the source was `cut`, that is the cause of either.
    #[cold]
    fn interrupt(
        &mut self,
        error: Option<Error>,
        cut: &mut Option<Error>,
        event: &mut Event,
    ) -> Result<bool> {
        event.clear();
        match error {
            Some(error) if !error.is_fatal() => Err(error),
            error => {
                *self = Self::Ended;
                cut.take().or(error).map_or(Ok(false), Err)
            }
        }
    }
}
