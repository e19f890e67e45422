//! The part of a SLOG-2 reader that does not depend on the type of its source, and is compiled once.

use std::mem::ManuallyDrop;

use super::drawable::{Drawable, Shadow};
use super::grammar::{self, Pointer, Pointers};
use super::tables::{Category, Header, LineMap};
use super::walk::{Item, Purpose, Walk};
use crate::error::{ErrorKind, Result};
use crate::format::Format;
use crate::input::{Input, Seekable};
use crate::name::Name;
use crate::parse::Parsed;

/// A file's tables, and the reader's places in its tree.
pub(crate) struct Contents {
    pub(super) header: Header,
    pointers: Pointers,
    pub(super) categories: Vec<Category>,
    pub(crate) line_maps: Vec<LineMap>,
    drawables: Walk,
    shadows: Walk,
    /// Whether the shadows were the last to use the input.
    in_shadows: bool,
    /// The offset at which the other stream stopped.
    parked: u64,
}

impl Contents {
    /// Reads the header and the tables.
    pub(super) fn read(input: &mut Input<dyn Seekable + '_>) -> Result<Self> {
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
            table(input, "the categories", [pointers.categories, pointers.directory], |it| {
                grammar::categories(minor, it)
            })?;
        categories.sort_by_key(|category| category.index);
        let line_maps = table(
            input,
            "the line maps",
            [pointers.line_maps, pointers.directory],
            grammar::line_maps,
        )?;
        let [drawables, shadows] = [Purpose::Drawables, Purpose::Shadows]
            .map(|purpose| Walk::new(purpose, minor, pointers));
        let (in_shadows, parked) = (false, 0);
        Ok(Self { header, pointers, categories, line_maps, drawables, shadows, in_shadows, parked })
    }

    /// Starts the drawables again, with each node ahead of its children. A file that has lost its
    /// tables may have lost its root, so that is read in order.
    pub(crate) fn restart(&mut self) {
        let purpose =
            if self.categories.is_empty() { Purpose::Drawables } else { Purpose::FromRoot };
        self.drawables = Walk::new(purpose, self.header.version.2, self.pointers);
    }

    /// The drawables and the shadows share one input. This moves it to where the wanted ones stopped.
    #[inline]
    fn turn_to(&mut self, shadows: bool, input: &mut Input<dyn Seekable + '_>) {
        if self.in_shadows != shadows {
            let resume = std::mem::replace(&mut self.parked, input.offset());
            input.seek(resume);
            self.in_shadows = shadows;
            self.drawables.lose_buffer();
        }
    }

    #[inline(always)]
    pub(crate) fn next_drawable(
        &mut self,
        input: &mut Input<dyn Seekable + '_>,
    ) -> Option<Result<Drawable>> {
        self.turn_to(false, input);
        self.drawables.next_drawable(input)
    }

    /// The drawable after the one that `next_drawable` has given, if it is a common one of the same
    /// node. Such a drawable owns no memory.
    #[cfg(feature = "analysis")]
    #[inline(always)]
    pub(crate) fn quick_drawable(
        &mut self,
        input: &mut Input<dyn Seekable + '_>,
    ) -> Option<ManuallyDrop<Drawable>> {
        self.drawables.quick_drawable(input).map(ManuallyDrop::new)
    }

    pub(super) fn next_shadow(
        &mut self,
        input: &mut Input<dyn Seekable + '_>,
    ) -> Option<Result<Shadow>> {
        self.turn_to(true, input);
        self.shadows.find(input, |item| if let Item::Shadow(it) = item { Some(it) } else { None })
    }

    pub(crate) fn category(&self, index: i32) -> Option<&Category> {
        self.categories.get(self.categories.binary_search_by_key(&index, |it| it.index).ok()?)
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
fn table<T>(
    input: &mut Input<dyn Seekable + '_>,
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
