//! The three readers of MPI logs as one, and a view of them that hides the type of their source.

use std::io::Read;

use crate::clog::walker::Walker;
use crate::error::{ErrorKind, Result};
use crate::input::{Input, Seekable};
use crate::{AnyReader, ClogReader, Slog2Reader, SlogReader, slog, slog2};

pub(crate) enum LogReader<R> {
    Clog(Box<ClogReader<R>>),
    Slog1(Box<SlogReader<R>>),
    Slog2(Box<Slog2Reader<R>>),
}

/// A borrowed [`LogReader`]. Code that takes this is compiled once, whatever the source.
pub(crate) enum Log<'a> {
    Clog(&'a mut Walker<dyn Seekable + 'a>),
    Slog1(&'a mut slog::contents::Contents, &'a mut Input<dyn Seekable + 'a>),
    Slog2(&'a mut slog2::contents::Contents, &'a mut Input<dyn Seekable + 'a>),
}

impl<R: Read> LogReader<R> {
    pub(crate) fn new(reader: AnyReader<R>) -> Result<Self> {
        match reader {
            AnyReader::Clog(reader) => Ok(Self::Clog(reader.into())),
            AnyReader::Slog(reader) => Ok(Self::Slog1(reader.into())),
            AnyReader::Slog2(reader) => Ok(Self::Slog2(reader.into())),
            AnyReader::Sched(_) | AnyReader::Profile(_) => {
                Err(ErrorKind::Unsuitable("this is text, not an MPI trace in CLOG or SLOG").into())
            }
        }
    }

    #[inline]
    pub(crate) fn log(&mut self) -> Log<'_> {
        match self {
            Self::Clog(reader) => Log::Clog(reader.walker()),
            Self::Slog1(reader) => Log::Slog1(&mut reader.contents, &mut reader.input),
            Self::Slog2(reader) => Log::Slog2(&mut reader.contents, &mut reader.input),
        }
    }
}
