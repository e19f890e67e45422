//! The tracing header, which starts a trace.dat file and is the whole of perf's tracing data.
//!
//! Version 7 of trace.dat has the same parts, each in a section of its own.

use std::ops::Range;

use nom::Parser;
use nom::branch::alt;
use nom::bytes::streaming::tag;
use nom::combinator::value;

use super::format;
use super::table::Tracepoints;
use crate::detect::TRACING_MAGIC;
use crate::error::{ErrorKind, Result};
use crate::name::Name;
use crate::parse::binary::{Number, take};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::binary::decode::Bytes;
use crate::sched::binary::order::{Order, terminated};

const A_HEADER: &str = "the tracing header";
const A_FORMAT: &str = "the format of an event";

/// What every version starts with.
pub(in crate::sched::binary) struct Start {
    /// `6` or `7` from trace-cmd, and `0.6` or `0.5` from perf.
    pub(in crate::sched::binary) version: Name,
    pub(in crate::sched::binary) order: Order,
    pub(in crate::sched::binary) page_size: u32,
}

/// The start of a page of the kernel's ring buffer: a time of 8 bytes, then the length of its entries.
#[derive(Clone, Copy)]
pub(in crate::sched::binary) struct PageLayout {
    /// The bytes of that length, which is a `long` of the kernel's: 4 or 8.
    pub(in crate::sched::binary) long: usize,
    /// Where the entries start.
    pub(in crate::sched::binary) entries: usize,
}

/// What follows the [`Start`] in every version but 7.
pub(in crate::sched::binary) struct Header {
    pub(in crate::sched::binary) page: PageLayout,
    pub(in crate::sched::binary) tracepoints: Tracepoints,
    /// Where the text of `/proc/kallsyms` lies in the input.
    pub(in crate::sched::binary) kallsyms: Range<u64>,
    /// Where the formats of `trace_printk` lie.
    pub(in crate::sched::binary) printk: Range<u64>,
    /// Where the saved command lines lie.
    pub(in crate::sched::binary) cmdlines: Range<u64>,
}

impl Start {
    pub(in crate::sched::binary) fn read(input: &mut Bytes<'_>) -> Result<Self> {
        input.parse(A_HEADER, u64::MAX, Self::parse)
    }

    fn parse(input: &[u8]) -> Parsed<'_, Self> {
        let order = alt((value(Order::Little, tag("\0")), value(Order::Big, tag("\x01"))));
        // The byte after the order is the size of the recording program's `long`, not the kernel's.
        let (input, (_, version, order, _)) =
            (tag(TRACING_MAGIC), terminated, order, take(1)).run(input)?;
        let (rest, page_size) = order.number(input)?;
        Ok((rest, Self { version: version.into(), order, page_size }))
    }
}

impl PageLayout {
    /// Reads `header_page` and `header_event`, of which the second is only prose.
    pub(in crate::sched::binary) fn read(input: &mut Bytes<'_>, order: Order) -> Result<Self> {
        input.parse(A_HEADER, u64::MAX, |input| Self::parse(input, order))
    }

    fn parse(input: &[u8], order: Order) -> Parsed<'_, Self> {
        let blob = |title| (tag(title), |input| order.blob::<u64>(input)).map(|(_, text)| text);
        let (rest, (page, _)) = (blob("header_page\0"), blob("header_event\0")).run(input)?;
        let fields = format::declarations(page).map(|(_, fields)| fields).unwrap_or_default();
        let find = |name: &str| fields.iter().find(|field| field.name == name);
        match (find("commit").map(|it| (it.offset, it.size)), find("data").map(|it| it.offset)) {
            (Some((8, long @ (4 | 8))), Some(entries)) if entries >= 8 + long => {
                Ok((rest, Self { long, entries }))
            }
            _ => expected("the layout of a page, with `commit` and `data`", input),
        }
    }
}

impl Header {
    /// Reads on from the end of `start`, to the end of the header.
    pub(in crate::sched::binary) fn read(input: &mut Bytes<'_>, start: &Start) -> Result<Self> {
        let order = start.order;
        let page = PageLayout::read(input, order)?;
        let mut tracepoints = Tracepoints::new(order, page.long);
        read_formats(input, order, b"ftrace", &mut tracepoints)?;
        read_systems(input, order, &mut tracepoints)?;
        let kallsyms = skip_blob::<u32>(input, order)?;
        let printk = skip_blob::<u32>(input, order)?;
        let cmdlines = if start.version == "0.5" { 0..0 } else { skip_blob::<u64>(input, order)? };
        Ok(Self { page, tracepoints, kallsyms, printk, cmdlines })
    }
}

/// Reads a count of systems, and then the name and the formats of each.
pub(in crate::sched::binary) fn read_systems(
    input: &mut Bytes<'_>,
    order: Order,
    tracepoints: &mut Tracepoints,
) -> Result<()> {
    for _ in 0..read_number::<u32>(input, order)? {
        let offset = input.offset();
        let system: Name<32> =
            input.parse(A_HEADER, u64::MAX, |input| terminated.map(Name::from).run(input))?;
        if system.is_empty() {
            return Err(input.error_at(offset, ErrorKind::syntax("the name of a system", "none")));
        }
        read_formats(input, order, &system, tracepoints)?;
    }
    Ok(())
}

/// Reads a count of formats, and then each, as events of `system`.
pub(in crate::sched::binary) fn read_formats(
    input: &mut Bytes<'_>,
    order: Order,
    system: &[u8],
    tracepoints: &mut Tracepoints,
) -> Result<()> {
    for _ in 0..read_number::<u32>(input, order)? {
        let offset = input.offset();
        let added = input.parse(A_FORMAT, u64::MAX, |input| {
            order.blob::<u64>(input).map(|(rest, text)| (rest, tracepoints.add(system, text)))
        });
        added?.map_err(|kind| input.error_at(offset, kind))?;
    }
    Ok(())
}

fn read_number<T: Number>(input: &mut Bytes<'_>, order: Order) -> Result<T> {
    input.parse(A_HEADER, u64::MAX, |input| order.number(input))
}

/// Steps over a length of type `L` and that many bytes, and says where those lie.
fn skip_blob<L: Number + Into<u64>>(input: &mut Bytes<'_>, order: Order) -> Result<Range<u64>> {
    let len: u64 = read_number::<L>(input, order)?.into();
    let place = input.offset()..input.offset().saturating_add(len);
    if input.move_on_to(place.end) {
        Ok(place)
    } else {
        Err(input.ended_early(ErrorKind::Truncated(A_HEADER)))
    }
}
