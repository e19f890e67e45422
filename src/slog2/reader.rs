//! The reader of SLOG-2 files.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use super::drawable::{Drawable, Shadow};
use super::grammar::{self, Pointer, Pointers};
use super::tables::{Category, Header, LineMap};
use super::walk::{Item, Purpose, Walk};
use crate::error::{ErrorKind, Result};
use crate::format::Format;
use crate::input::{Input, Origin, Progress, Raw};
use crate::name::Name;
use crate::parse::Parsed;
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
    header: Header,
    pointers: Pointers,
    categories: Vec<Category>,
    line_maps: Vec<LineMap>,
    drawables: Walk,
    shadows: Walk,
    /// Whether the input stands where the shadows left it, and where the other stream left it.
    in_shadows: bool,
    parked: u64,
    input: Input<Raw<R>>,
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
        input.expect(&[Format::Slog2])?;
        input.require_seek("a SLOG-2 file")?;
        let version: Name = input.parse("the header", u64::MAX, grammar::string)?;
        let Some(&[digit @ b'0'..=b'6']) = version.strip_prefix(b"SLOG 2.0.") else {
            return Err(input.error_at(0, ErrorKind::UnknownVersion(version.escaped().to_string())));
        };
        let minor = digit - b'0';
        let (header, pointers) =
            input.parse("the header", u64::MAX, |it| grammar::header(minor, it))?;
        if pointers.root.offset == 0 {
            let why = "the conversion to SLOG-2 never finished: the file has no tree of drawables";
            return Err(input.origin.error(ErrorKind::Unfinished(why)));
        }
        let mut categories =
            table(&mut input, "the categories", [pointers.categories, pointers.directory], |it| {
                grammar::categories(minor, it)
            })?;
        categories.sort_by_key(|category| category.index);
        let line_maps = table(
            &mut input,
            "the line maps",
            [pointers.line_maps, pointers.directory],
            grammar::line_maps,
        )?;
        let [drawables, shadows] = [Purpose::Drawables, Purpose::Shadows]
            .map(|purpose| Walk::new(purpose, minor, pointers));
        let (in_shadows, parked) = (false, 0);
        Ok(Self {
            header,
            pointers,
            categories,
            line_maps,
            drawables,
            shadows,
            in_shadows,
            parked,
            input,
        })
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

    /// Starts the drawables again, with each node ahead of its children. A file that has lost its
    /// tables may have lost its root, so that is read in order.
    pub(crate) fn restart(&mut self) {
        let purpose =
            if self.categories.is_empty() { Purpose::Drawables } else { Purpose::FromRoot };
        self.drawables = Walk::new(purpose, self.header.version.2, self.pointers);
    }

    #[inline(always)]
    fn turn_to(&mut self, shadows: bool) {
        if self.in_shadows != shadows {
            let resume = std::mem::replace(&mut self.parked, self.input.offset());
            self.input.seek(resume);
            self.in_shadows = shadows;
            self.drawables.lose_buffer();
        }
    }

    #[inline(always)]
    fn next_drawable(&mut self) -> Option<Result<Drawable>> {
        self.turn_to(false);
        self.drawables.next_drawable(&mut self.input)
    }

    fn next_shadow(&mut self) -> Option<Result<Shadow>> {
        self.turn_to(true);
        self.shadows
            .find(&mut self.input, |item| if let Item::Shadow(it) = item { Some(it) } else { None })
    }
}

impl<R> Slog2Reader<R> {
    /// The header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The legend, by increasing index.
    pub fn categories(&self) -> &[Category] {
        &self.categories
    }

    /// The category that has this index.
    pub fn category(&self, index: i32) -> Option<&Category> {
        self.categories.get(self.categories.binary_search_by_key(&index, |it| it.index).ok()?)
    }

    /// The views of the line ids. The last is always `Identity Map`, which lists those in use.
    pub fn line_maps(&self) -> &[LineMap] {
        &self.line_maps
    }

    /// A handle on how far the reader has come.
    pub fn progress(&self) -> Progress {
        self.input.origin.progress.clone()
    }

    /// Whether the header points to line maps that the file no longer has.
    pub(crate) fn lacks_line_maps(&self) -> bool {
        self.pointers.line_maps.offset != 0 && self.line_maps.is_empty()
    }

    /// The start of the current node. From the root, no drawable to come should start before it.
    pub(crate) fn node_start(&self) -> f64 {
        self.drawables.node.start
    }
}

/// Reads a table. One that is cut off is empty: the directory lies after it, so the streams notice.
fn table<R: Read, T>(
    input: &mut Input<Raw<R>>,
    what: &'static str,
    [pointer, directory]: [Pointer; 2],
    parser: impl FnMut(&[u8]) -> Parsed<'_, Vec<T>>,
) -> Result<Vec<T>> {
    if pointer.offset == 0 {
        return Ok(vec![]);
    }
    input.seek(pointer.offset);
    match input.parse(what, pointer.end(), parser) {
        Err(error)
            if matches!(error.kind(), ErrorKind::Truncated(_))
                && pointer.end() <= directory.offset =>
        {
            Ok(vec![])
        }
        table => table,
    }
}

streams!(Slog2Reader::drawables -> Drawables, into_drawables -> IntoDrawables, Drawable, next_drawable);
streams!(Slog2Reader::shadows -> Shadows, into_shadows -> IntoShadows, Shadow, next_shadow);
