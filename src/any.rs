//! One way in for a file of any format.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use crate::error::{ErrorKind, Result};
use crate::format::Format;
use crate::input::{Input, Origin, Progress, Raw};
use crate::stream::opaque_debug;
use crate::{ClogReader, ProfileReader, SchedReader, Slog2Reader, SlogReader};

/// The right reader for a file, chosen by its content and not by its name.
///
/// ```
/// use tracenom::{AnyReader, Format};
///
/// let reader = AnyReader::open("tests/data/clog/tiny.clog2")?;
/// assert_eq!(reader.format(), Format::Clog2);
/// if let AnyReader::Clog(mut clog) = reader {
///     assert_eq!(clog.records().count(), 10);
/// }
/// # Ok::<(), tracenom::Error>(())
/// ```
#[non_exhaustive]
pub enum AnyReader<R> {
    /// Scheduler text. Any text that is not a profile lands here, and its stream says if it is no trace.
    Sched(SchedReader<R>),
    /// CLOG-1 or CLOG-2.
    Clog(ClogReader<R>),
    /// SLOG-1 profile lines.
    Profile(ProfileReader<R>),
    /// SLOG-1.
    Slog(SlogReader<R>),
    /// SLOG-2.
    Slog2(Slog2Reader<R>),
}

opaque_debug!(AnyReader<R>, AnyReader);

impl AnyReader<File> {
    /// Opens a file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is empty, is in no format that this crate reads, or has a bad header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_input(Input::open(path.as_ref())?)
    }
}

impl<R: Read> AnyReader<R> {
    /// Reads from a source that cannot seek.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open), and [`ErrorKind::NeedsSeek`] for a SLOG or per-rank CLOG file.
    pub fn new(source: R) -> Result<Self> {
        Self::from_input(Input::stream(source, Origin::default()))
    }

    /// Reads from a source that can seek.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn new_seekable(source: R) -> Result<Self>
    where
        R: Seek,
    {
        Self::from_input(Input::seekable(source, Origin::default()))
    }

    fn from_input(mut input: Input<Raw<R>>) -> Result<Self> {
        match Format::of_binary(input.text_head()) {
            Some(Format::Slog1) => return SlogReader::from_input(input).map(Self::Slog),
            Some(Format::Slog2) => return Slog2Reader::from_input(input).map(Self::Slog2),
            Some(_) => return ClogReader::from_input(input).map(Self::Clog),
            None => {}
        }
        let mut text = input.into_text();
        let kind = match (text.text_head().is_empty(), Format::of(text.text_head())) {
            (true, _) => ErrorKind::UnknownFormat("the input is empty"),
            (_, Ok(Format::Sched)) => return Ok(Self::Sched(SchedReader::from_text(text))),
            (_, Ok(Format::Profile)) => return Ok(Self::Profile(ProfileReader::from_text(text))),
            (_, Ok(_)) => {
                ErrorKind::UnknownFormat("this is a compressed CLOG or SLOG file: unpack it")
            }
            (_, Err(kind)) => kind,
        };
        Err(text.take_failure().unwrap_or_else(|| text.origin.error(kind)))
    }

    /// The file's format.
    pub fn format(&self) -> Format {
        match self {
            Self::Sched(_) => Format::Sched,
            Self::Clog(reader) if reader.preamble().is_none() => Format::Clog1,
            Self::Clog(_) => Format::Clog2,
            Self::Profile(_) => Format::Profile,
            Self::Slog(_) => Format::Slog1,
            Self::Slog2(_) => Format::Slog2,
        }
    }

    /// A handle on how far the reader has come.
    pub fn progress(&self) -> Progress {
        match self {
            Self::Sched(reader) => reader.progress(),
            Self::Clog(reader) => reader.progress(),
            Self::Profile(reader) => reader.progress(),
            Self::Slog(reader) => reader.progress(),
            Self::Slog2(reader) => reader.progress(),
        }
    }
}
