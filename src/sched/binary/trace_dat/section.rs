//! The sections of version 7.

use std::io::Cursor;
use std::ops::Range;

use super::compression::{Algorithm, Packing, Sizes, Stored};
use crate::error::{ErrorKind, Result};
use crate::input::Input;
use crate::parse::binary::take;
use crate::parse::{Parsed, Rule, expected};
use crate::sched::binary::decode::Bytes;
use crate::sched::binary::order::Order;

const A_SECTION: &str = "a section";

/// The flag of a section that is compressed.
const COMPRESSED: u16 = 1;

/// What the sections of one file have in common.
#[derive(Clone, Copy)]
pub(super) struct Sections {
    pub(super) order: Order,
    pub(super) algorithm: Option<Algorithm>,
    pub(super) file_len: u64,
}

/// What the first 16 bytes of a section say.
pub(super) struct Section {
    /// The file's algorithm, if this section uses it.
    pub(super) algorithm: Option<Algorithm>,
    /// Where the rest of it lies. That may be past the end of the file.
    pub(super) place: Range<u64>,
}

impl Sections {
    /// Reads the start of the section at `offset`, which must have the id `id` if that is given.
    pub(super) fn at(self, input: &mut Bytes<'_>, offset: u64, id: Option<u16>) -> Result<Section> {
        if offset >= self.file_len {
            return Err(self.cut(input));
        }
        input.seek(offset);
        input.parse(A_SECTION, u64::MAX, |it| self.parse(it, offset + 16, id))
    }

    /// An id, flags, the id of a description, and a size.
    fn parse(self, input: &[u8], start: u64, wanted: Option<u16>) -> Parsed<'_, Section> {
        let short = |input| self.order.number::<u16>(input);
        let (rest, (id, flags, _, size)) =
            (short, short, take(4), |input| self.order.number(input)).run(input)?;
        let is_compressed = flags & COMPRESSED != 0;
        if wanted.is_some_and(|wanted| wanted != id) {
            return expected("the kind of section that the offset was given for", input);
        } else if is_compressed && self.algorithm.is_none() {
            return expected("a plain section, since the file names no compression", input);
        }
        let place = start..start.saturating_add(size).min(i64::MAX as u64);
        Ok((rest, Section { algorithm: self.algorithm.filter(|_| is_compressed), place }))
    }

    /// Checks that the file holds all of `section`.
    pub(super) fn whole(self, input: &Bytes<'_>, section: Section) -> Result<Section> {
        if section.place.end > self.file_len { Err(self.cut(input)) } else { Ok(section) }
    }

    fn cut(self, input: &Bytes<'_>) -> crate::Error {
        input.error_at(self.file_len, ErrorKind::Truncated(A_SECTION))
    }

    /// Where the content of the section `id` at `offset` is.
    pub(super) fn stored(self, input: &mut Bytes<'_>, offset: u64, id: u16) -> Result<Stored> {
        let section = self.at(input, offset, Some(id))?;
        let Section { algorithm, place, .. } = self.whole(input, section)?;
        let Some(algorithm) = algorithm else { return Ok(Stored::plain(place)) };
        let sizes = input.parse(A_SECTION, place.end, |it| Sizes::parse(it, self.order))?;
        let place = input.offset()..place.end.min(input.offset() + sizes.packed as u64);
        let packing = Some(Packing { algorithm, plain_len: sizes.plain });
        Ok(Stored { place, packing, prefix: 0 })
    }

    /// Hands the content of the section `id` at `offset` to `read`, as an input of its own.
    pub(super) fn read<T>(
        self,
        input: &mut Bytes<'_>,
        offset: u64,
        id: u16,
        read: impl FnOnce(&mut Bytes<'_>) -> Result<T>,
    ) -> Result<T> {
        let bytes = self.stored(input, offset, id)?.read(input)?;
        read(&mut Input::seekable(Cursor::new(bytes), input.origin.of_copy())).map_err(|error| {
            let kind = match error.into_kind() {
                ErrorKind::Truncated(what) => ErrorKind::syntax(what, "the end of its section"),
                kind => kind,
            };
            input.error_at(offset, kind)
        })
    }
}
