//! The reader of SLOG-2 files.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use super::contents::Contents;
use super::drawable::{Drawable, Shadow};
use super::tables::{Category, Header, LineMap};
use crate::error::Result;
use crate::input::{Input, Origin, Progress, Raw};
use crate::stream::{opaque_debug, streams};

/// Reads a SLOG-2 file of any version from 2.0.0 to 2.0.6.
///
/// ```
/// let mut drawables = tracenom::Slog2Reader::open("tests/data/slog/v206-tiny.slog2")?.into_drawables();
/// let mut names = vec![];
/// while let Some(drawable) = drawables.next() {
///     names.push(drawables.reader().category(drawable?.category).unwrap().name.clone());
/// }
/// assert_eq!(names, ["message", "mark", "Compute"]);
/// # Ok::<(), tracenom::Error>(())
/// ```
pub struct Slog2Reader<R> {
    pub(crate) contents: Contents,
    pub(crate) input: Input<Raw<R>>,
}

opaque_debug!(Slog2Reader<R>, Slog2Reader);

impl Slog2Reader<File> {
    /// Opens a file and reads its header and tables.
    ///
    /// The tables end the file. If it is cut short they are empty, and its streams give what is
    /// whole and then an error.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is no SLOG-2 file, was never finished, or has an unknown version or a
    /// bad table.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_input(Input::open(path.as_ref())?)
    }
}

impl<R: Read> Slog2Reader<R> {
    /// Reads the header and the tables from a source. It needs no `BufReader`.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn new(source: R) -> Result<Self>
    where
        R: Seek,
    {
        Self::from_input(Input::seekable(source, Origin::default()))
    }

    pub(crate) fn from_input(mut input: Input<Raw<R>>) -> Result<Self> {
        Ok(Self { contents: Contents::read(&mut input)?, input })
    }

    /// Each real drawable once, from every depth of the tree, in the order of the file.
    ///
    /// That is only roughly the order of their ends. A composite is one item.
    pub fn drawables(&mut self) -> Drawables<'_, R> {
        Drawables(self)
    }

    /// The summaries that a viewer draws when it is zoomed out.
    pub fn shadows(&mut self) -> Shadows<'_, R> {
        Shadows(self)
    }

    #[inline(always)]
    fn next_drawable(&mut self) -> Option<Result<Drawable>> {
        self.contents.next_drawable(&mut self.input)
    }

    fn next_shadow(&mut self) -> Option<Result<Shadow>> {
        self.contents.next_shadow(&mut self.input)
    }
}

impl<R> Slog2Reader<R> {
    /// The header.
    pub fn header(&self) -> &Header {
        &self.contents.header
    }

    /// The legend, by increasing index.
    pub fn categories(&self) -> &[Category] {
        &self.contents.categories
    }

    /// The category that has this index.
    pub fn category(&self, index: i32) -> Option<&Category> {
        self.contents.category(index)
    }

    /// The views of the line ids. The last is always `Identity Map`, which lists those in use.
    pub fn line_maps(&self) -> &[LineMap] {
        &self.contents.line_maps
    }

    /// A handle on how far the reader has come.
    pub fn progress(&self) -> Progress {
        self.input.origin.progress.clone()
    }
}

streams!(Slog2Reader::drawables -> Drawables, into_drawables -> IntoDrawables, Drawable, next_drawable);
streams!(Slog2Reader::shadows -> Shadows, into_shadows -> IntoShadows, Shadow, next_shadow);
