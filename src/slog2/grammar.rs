//! The layout of SLOG-2: big-endian, signed and unaligned. `minor` is the N of version 2.0.N.

use nom::Parser;
use nom::combinator::cond;

use super::drawable::{Drawable, Shadow, Shape, Vertex, Weight};
use super::tables::{Category, Header, LineMap, Summary, Topology};
use crate::name::Name;
use crate::parse::binary::{be, count, list, repeat, sized, take};
use crate::parse::pace::{Pace, Thorough};
use crate::parse::scan::WORD;
use crate::parse::text::Span;
use crate::parse::{Parsed, Rule, expected, inlined};

pub(super) const HEADER_BYTES: u64 = 108;

/// A run of the file's bytes. It is all zeros if absent.
#[derive(Clone, Copy, Default, PartialEq, Hash)]
pub(super) struct Pointer {
    pub(super) offset: u64,
    pub(super) size: u32,
}

impl Pointer {
    pub(super) fn end(self) -> u64 {
        self.offset.saturating_add(self.size.into())
    }
}

/// The parts of the file that are ever present.
#[derive(Clone, Copy)]
pub(super) struct Pointers {
    pub(super) categories: Pointer,
    pub(super) line_maps: Pointer,
    pub(super) root: Pointer,
    pub(super) directory: Pointer,
}

/// What a node, its parent and the directory all say about the node.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) start: f64,
    pub(super) depth: i16,
    pub(super) position: i32,
    pub(super) block: Pointer,
}

impl Node {
    /// All but its span, which can lie.
    pub(super) fn identity(self) -> (i16, i32, Pointer) {
        (self.depth, self.position, self.block)
    }
}

fn pointer(input: &[u8]) -> Parsed<'_, Pointer> {
    (be(), be()).map(|(offset, size)| Pointer { offset, size }).run(input)
}

/// A length of 16 bits, then bytes.
#[inline]
fn bytes<'a>() -> impl Rule<'a, Span<'a>> {
    inlined!(|input| {
        let (from, len) = count::<i16>().run(input)?;
        Ok((take(len).run(from)?.0, Span { from, len }))
    })
}

pub(super) fn string<const N: usize>(input: &[u8]) -> Parsed<'_, Name<N>> {
    bytes().map(Span::name).run(input)
}

/// The header after its version string.
pub(super) fn header(minor: u8, input: &[u8]) -> Parsed<'_, (Header, Pointers)> {
    let (input, (children_per_node, leaf_size, root_depth, max_block_size)) =
        (be(), be(), be(), be()).run(input)?;
    // Method definitions, annotations and the postamble were never written.
    let (input, (categories, _, line_maps, root, directory, _, _)) =
        (pointer, pointer, pointer, pointer, pointer, pointer, pointer).run(input)?;
    let version = (2, 0, minor);
    let header = Header { version, children_per_node, leaf_size, root_depth, max_block_size };
    Ok((input, (header, Pointers { categories, line_maps, root, directory })))
}

pub(super) fn categories(minor: u8, input: &[u8]) -> Parsed<'_, Vec<Category>> {
    list::<i32, _>(|input| {
        let topology = be().map(|code| match code {
            0 => Topology::Event,
            1 => Topology::State,
            2 => Topology::Arrow,
            other => Topology::Other(other),
        });
        let color =
            (be(), be(), be(), be()).map(|(alpha, red, green, blue)| [red, green, blue, alpha]);
        let (input, (index, name, topology, rgba, is_modifiable, width)) =
            (be(), string, topology, color, be::<u8>().map(|flag| flag != 0), be()).run(input)?;
        let summary = (be(), be(), be()).map(|(inclusive, exclusive, count)| Summary {
            inclusive,
            exclusive,
            count,
        });
        let (input, (info_keys, info_types, methods, summary)) =
            (list::<i16, _>(string), string, list::<i16, _>(be()), cond(minor >= 6, summary))
                .run(input)?;
        let category = Category {
            index,
            name,
            topology,
            rgba,
            is_modifiable,
            width,
            info_keys,
            info_types,
            methods,
            summary,
        };
        Ok((input, category))
    })
    .run(input)
}

pub(super) fn line_maps(input: &[u8]) -> Parsed<'_, Vec<LineMap>> {
    list::<i32, _>(|input| {
        let (input, (title, columns)) = (string, list::<i32, _>(string)).run(input)?;
        let values = |input| repeat(input, columns.len(), |input| be().run(input));
        let (input, (rows, methods)) =
            (list::<i32, _>((be(), values)), list::<i16, _>(be())).run(input)?;
        Ok((input, LineMap { title, columns, rows, methods }))
    })
    .run(input)
}

/// `span id pointer`, at the start of a node or of a child block.
pub(super) fn node(input: &[u8]) -> Parsed<'_, Node> {
    (be(), be::<f64>(), be(), be(), pointer)
        .map(|(start, _, depth, position, block)| Node { start, depth, position, block })
        .run(input)
}

/// `id span pointer`, in the directory.
pub(super) fn directory_entry(input: &[u8]) -> Parsed<'_, Node> {
    (be(), be(), be(), be::<f64>(), pointer)
        .map(|(depth, position, start, _, block)| Node { start, depth, position, block })
        .run(input)
}

/// The length of a list.
pub(super) fn length(input: &[u8]) -> Parsed<'_, usize> {
    count::<i32>().run(input)
}

/// The most that a quick drawable takes, with room to copy its info as one word.
pub(super) const QUICK_BYTES: usize = 64;

/// A tag, then a primitive or a composite. At the quick pace, only one that needs no allocation and
/// whose times are finite.
#[inline]
pub(super) fn drawable(pace: impl Pace, input: &[u8]) -> Parsed<'_, Drawable> {
    match be::<u8>().run(input)? {
        (input, 0) => primitive(pace, input),
        (input, 1) if pace.is_thorough() => composite(input),
        _ => expected("the tag of a drawable, 0 or 1", input),
    }
}

#[inline]
fn vertex<'a>(pace: impl Pace) -> impl Rule<'a, Vertex> {
    inlined!(|input| {
        let (input, (time, line)) = sized(12, (be::<f64>(), be())).run(input)?;
        if !time.is_finite() {
            pace.slow_down()?;
        }
        Ok((input, Vertex { time, line }))
    })
}

/// `category info count vertex...`
#[inline]
fn primitive(pace: impl Pace, input: &[u8]) -> Parsed<'_, Drawable> {
    let (input, (category, info, count)) = (be(), bytes(), be::<i16>()).run(input)?;
    if info.len > WORD {
        pace.slow_down()?;
    }
    let (input, shape) = match count {
        2 => {
            let (input, (from, to)) = (vertex(pace), vertex(pace)).run(input)?;
            (input, Shape::Two([from, to]))
        }
        1 => vertex(pace).run(input).map(|(input, only)| (input, Shape::One(only)))?,
        3.. if pace.is_thorough() => {
            polygon(input, count as usize).map(|(input, all)| (input, Shape::Many(all)))?
        }
        _ => return expected("the vertices of a primitive", input),
    };
    Ok((input, Drawable { category, info: pace.name(info), shape }))
}

#[inline(never)]
fn any_primitive(input: &[u8]) -> Parsed<'_, Drawable> {
    primitive(Thorough, input)
}

#[cold]
fn polygon(input: &[u8], count: usize) -> Parsed<'_, Box<[Vertex]>> {
    repeat(input, count, |input| vertex(Thorough).run(input))
        .map(|(input, all)| (input, all.into()))
}

/// `category info count primitive...`
#[inline(never)]
fn composite(input: &[u8]) -> Parsed<'_, Drawable> {
    let (input, (category, info, parts)) =
        (be(), bytes(), list::<i16, _>(any_primitive)).run(input)?;
    Ok((input, Drawable { category, info: info.name(), shape: Shape::Composite(parts.into()) }))
}

/// `primitive span count [weights]`
pub(super) fn shadow(minor: u8, input: &[u8]) -> Parsed<'_, Shadow> {
    let weight = (be(), be(), cond(minor >= 5, be()), cond(minor >= 6, be())).map(
        |(category, inclusive, exclusive, count)| Weight { category, inclusive, exclusive, count },
    );
    let (input, (drawable, start, end, count, weights)) =
        (any_primitive, be(), be(), be(), cond(minor >= 2, list::<i32, _>(weight))).run(input)?;
    Ok((input, Shadow { drawable, start, end, count, weights: weights.unwrap_or_default() }))
}
