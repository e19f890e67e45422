//! The layer that decompresses a source if its first bytes say so.

use std::io::{self, Read};

use super::buffered::Input;
#[cfg(feature = "gzip")]
use super::filter::Filter;
#[cfg(feature = "gzip")]
use super::inflate::Inflater;
use super::packing::Packed;
use super::raw::{Raw, Seekable};
#[cfg(feature = "gzip")]
use super::zip::Unzipper;
use crate::detect::ZIP_MAGIC;
use crate::error::ErrorKind;

/// A source, decompressed if it needs to be.
pub(crate) struct Unpacked<R> {
    state: State,
    input: Input<Raw<R>>,
}

impl<R> Input<Raw<R>> {
    /// The content of a whole file. Nothing is read yet.
    pub(crate) fn unpacked(self) -> Input<Unpacked<R>> {
        self.unpacking(State::Start)
    }

    /// The content of a part of a plain file, whose first bytes mean nothing special.
    pub(super) fn known_to_be_plain(self) -> Input<Unpacked<R>> {
        self.unpacking(State::Plain)
    }

    fn unpacking(self, state: State) -> Input<Unpacked<R>> {
        let origin = self.origin.clone();
        Input::new(Unpacked { state, input: self }, origin)
    }
}

impl<R: Read> Input<Unpacked<R>> {
    /// The source itself, at its start, if it is not compressed and can seek.
    #[allow(clippy::result_large_err, reason = "the input is given back, once for a file")]
    pub(crate) fn into_seekable(mut self) -> Result<Input<Raw<R>>, Self> {
        let is_plain = matches!(self.source.state, State::Plain);
        if !is_plain || self.source.input.source.zero().is_err() {
            return Err(self);
        }
        let mut input = self.source.input;
        input.rewind();
        Ok(input)
    }
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.state.read(&mut self.input, out)
    }
}

impl<R: Read> Seekable for Unpacked<R> {
    fn zero(&mut self) -> io::Result<u64> {
        Err(io::ErrorKind::NotSeekable.into())
    }

    fn move_to(&mut self, _: u64) -> io::Result<()> {
        self.zero().map(drop)
    }

    fn measure(&mut self) -> io::Result<u64> {
        self.zero()
    }
}

/// Streams are decompressed one after another, as in files that were joined with `cat`.
enum State {
    Start,
    Plain,
    #[cfg(feature = "gzip")]
    InStream(Inflater),
    #[cfg(feature = "gzip")]
    AfterStream,
    #[cfg(feature = "gzip")]
    InArchive(Box<Unzipper>),
}

impl State {
    fn read(&mut self, input: &mut Input<dyn Seekable + '_>, out: &mut [u8]) -> io::Result<usize> {
        loop {
            *self = match self {
                State::Start if input.format_head()?.starts_with(ZIP_MAGIC) => enter_archive()?,
                State::Start => match Packed::find(input.format_head()?) {
                    Some(packed) => enter(input, packed)?,
                    None => State::Plain,
                },
                State::Plain => return input.read(out),
                #[cfg(feature = "gzip")]
                State::InStream(inflater) => match inflater.read(input, out)? {
                    0 if !out.is_empty() => State::AfterStream,
                    read => return Ok(read),
                },
                #[cfg(feature = "gzip")]
                State::AfterStream => after_stream(input)?,
                #[cfg(feature = "gzip")]
                State::InArchive(unzipper) => return unzipper.read(input, out),
            };
        }
    }
}

#[cfg(feature = "gzip")]
fn enter(input: &mut Input<dyn Read + '_>, packed: Packed) -> io::Result<State> {
    input.consume(packed.start);
    Ok(State::InStream(Inflater::new(packed.packing)))
}

#[cfg(not(feature = "gzip"))]
fn enter(_: &mut Input<dyn Read + '_>, _: Packed) -> io::Result<State> {
    enter_archive()
}

#[cfg(feature = "gzip")]
fn enter_archive() -> io::Result<State> {
    Ok(State::InArchive(Box::default()))
}

#[cfg(not(feature = "gzip"))]
fn enter_archive() -> io::Result<State> {
    Err(io::Error::other(ErrorKind::UnknownFormat(
        "this input is compressed, and tracenom was built without its `gzip` feature",
    )))
}

/// Finds what follows a compressed stream: another one, a plain capture, or nothing.
#[cfg(feature = "gzip")]
fn after_stream(input: &mut Input<dyn Read + '_>) -> io::Result<State> {
    // Block devices and archivers pad a file with zeros, and a shell may add a line end.
    while let [0 | b'\r' | b'\n', ..] = input.try_peek(1)? {
        input.consume(1);
    }
    // A live source may be slow to send all of the head, and gzip shows in two bytes.
    if let Some(packed) = Packed::find(input.try_peek(2)?.get(..2).unwrap_or_default()) {
        return enter(input, packed);
    }
    let head = input.format_head()?;
    match Packed::find(head) {
        Some(packed) => enter(input, packed),
        None if head.trim_ascii().is_empty() || crate::detect::shows_events(head) => {
            Ok(State::Plain)
        }
        None => {
            input.pass_on_failure()?;
            Err(io::Error::other(ErrorKind::UnknownFormat(
                "the bytes left over after the compressed stream are not a trace",
            )))
        }
    }
}
