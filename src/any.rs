//! One way in for a file of any format.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use crate::clog::ClogReader;
use crate::detect;
use crate::error::{ErrorKind, Result};
use crate::format::Format;
use crate::input::{Input, Origin, Progress, Raw, Unpacked};
use crate::sched::SchedReader;
use crate::slog::{ProfileReader, SlogReader};
use crate::slog2::Slog2Reader;
use crate::stream::opaque_debug;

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
#[allow(clippy::large_enum_variant, reason = "a program has one for each file")]
pub enum AnyReader<R> {
    /// A scheduler trace. Any text that is not a profile lands here, and its stream says if it is no trace.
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
    /// As [`open`](Self::open), and [`ErrorKind::NeedsSeek`] for a SLOG or per-rank CLOG file. The
    /// source must not say `WouldBlock` before its format shows. If one may, make its own reader and
    /// convert that with `into`.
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

    /// The one place that gives each format its reader.
    fn from_input(mut input: Input<Raw<R>>) -> Result<Self> {
        match binary_format(&mut input)? {
            Some(Format::Clog1 | Format::Clog2) => ClogReader::from_input(input).map(Self::Clog),
            Some(Format::Slog1) => SlogReader::from_input(input).map(Self::Slog),
            Some(Format::Slog2) => Slog2Reader::from_input(input).map(Self::Slog2),
            _ => Self::from_unpacked(input.unpacked()),
        }
    }

    /// The formats that may be compressed.
    fn from_unpacked(mut input: Input<Unpacked<R>>) -> Result<Self> {
        if binary_format(&mut input)?.is_some_and(Format::is_sched) {
            return SchedReader::from_binary(input).map(Self::Sched);
        }
        let mut text = input.decoded();
        match text_format(&mut text)? {
            Format::Sched => Ok(Self::Sched(SchedReader::from_text(text))),
            Format::Profile => Ok(Self::Profile(ProfileReader::from_text(text))),
            _ => Err(text.origin.error(ErrorKind::UnknownFormat(
                "this is a compressed CLOG or SLOG file: unpack it",
            ))),
        }
    }

    /// The file's format.
    pub fn format(&self) -> Format {
        match self {
            Self::Sched(reader) => reader.format().unwrap_or(Format::Sched),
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

macro_rules! from_readers {
    ($($variant:ident($reader:ident)),*) => {$(
        impl<R> From<$reader<R>> for AnyReader<R> {
            fn from(reader: $reader<R>) -> Self {
                Self::$variant(reader)
            }
        }
    )*};
}

from_readers!(
    Sched(SchedReader),
    Clog(ClogReader),
    Profile(ProfileReader),
    Slog(SlogReader),
    Slog2(Slog2Reader)
);

fn binary_format(input: &mut Input<dyn Read + '_>) -> Result<Option<Format>> {
    let format = input.format_head().map(detect::binary);
    format.map_err(|error| input.origin.error(error).fatal())
}

fn text_format(text: &mut Input<dyn Read + '_>) -> Result<Format> {
    let format = match text.format_head() {
        Ok([]) => Err(ErrorKind::UnknownFormat("the input is empty")),
        Ok(head) => detect::format(head),
        Err(error) => Err(ErrorKind::Io(error)),
    };
    format.map_err(|kind| text.take_failure().unwrap_or_else(|| text.origin.error(kind).fatal()))
}
