//! What the header says of a file, whatever its version.

use std::ops::Range;

use super::compression::{Algorithm, Stored};
use super::options::Options;
use super::page::Layout;
use crate::error::{Error, ErrorKind};
use crate::name::Name;
use crate::parse::{Parsed, expected};
use crate::sched::binary::order::Order;
use crate::sched::binary::tracepoint::Tracepoints;
use crate::sched::binary::tracepoint::header::PageLayout;

/// The most CPUs of one buffer, and of all buffers together. Linux allows 8,192 on one machine.
pub(super) const MAX_REGIONS: usize = 1 << 16;

/// The most bytes that one page of each CPU of each buffer may take together.
const MAX_PAGE_BYTES: usize = 64 << 20;

/// The sizes that a page may have. Those of real kernels are from 4 KiB to a few hundred.
const PAGE_SIZES: Range<usize> = 256..(16 << 20) + 1;

pub(super) struct Outline {
    pub(super) order: Order,
    pub(super) page: PageLayout,
    pub(super) tracepoints: Tracepoints,
    pub(super) kallsyms: Stored,
    pub(super) printk: Stored,
    pub(super) cmdlines: Stored,
    pub(super) options: Options,
    pub(super) buffers: Vec<Buffer>,
    pub(super) texts: Vec<Text>,
    /// What kept the rest of the header from being read. It is given after the events.
    pub(super) flaw: Option<Error>,
}

/// The top buffer, or an instance.
#[derive(Default)]
pub(super) struct Buffer {
    /// Empty for the top buffer.
    pub(super) name: Name,
    /// Empty if the file names none.
    pub(super) clock: Name,
    pub(super) page_size: usize,
    /// With an algorithm, each region is a list of chunks.
    pub(super) algorithm: Option<Algorithm>,
    pub(super) regions: Vec<Region>,
}

/// The data of one CPU.
#[derive(Clone)]
pub(super) struct Region {
    pub(super) cpu: u32,
    /// Where it lies, or `None` if that was in a part of the file that is missing.
    pub(super) place: Option<Range<u64>>,
}

/// A buffer that was saved as tracefs's text.
pub(super) struct Text {
    pub(super) name: Name,
    pub(super) place: Range<u64>,
    pub(super) algorithm: Option<Algorithm>,
}

impl Outline {
    pub(super) fn layout(&self) -> Layout {
        Layout { page: self.page, id_offset: self.tracepoints.id_offset() }
    }

    /// The text, if the file holds nothing else.
    pub(super) fn lone_text(&self) -> Option<&Text> {
        let has_pages = self.buffers.iter().any(|buffer| !buffer.regions.is_empty());
        self.texts.first().filter(|_| self.texts.len() == 1 && !has_pages && self.flaw.is_none())
    }

    /// Refuses buffers that no recorder writes, and that would cost much time or memory.
    pub(super) fn check(&self) -> Result<(), ErrorKind> {
        let (mut places, mut page_bytes) = (vec![], 0_usize);
        for Buffer { page_size, regions, .. } in &self.buffers {
            if !regions.is_empty() {
                check_page_size(*page_size)?;
            }
            page_bytes = page_bytes.saturating_add(page_size.saturating_mul(regions.len()));
            places.extend(regions.iter().filter_map(|region| region.place.as_ref()));
        }
        if page_bytes > MAX_PAGE_BYTES {
            return Err(ErrorKind::limit(MAX_PAGE_BYTES, "bytes for one page of every CPU"));
        }
        places.sort_unstable_by_key(|place| place.start);
        match places.windows(2).find(|pair| pair[0].end > pair[1].start) {
            Some(pair) => Err(ErrorKind::syntax(
                "a place of its own for the data of each CPU",
                format_args!("two that share byte {}", pair[1].start),
            )),
            None => Ok(()),
        }
    }
}

pub(super) fn check_page_size(size: usize) -> Result<(), ErrorKind> {
    match PAGE_SIZES.contains(&size) && size.is_power_of_two() {
        true => Ok(()),
        false => Err(ErrorKind::syntax("a page size that is a power of two, up to 16 MiB", size)),
    }
}

/// The error for a file with more than [`MAX_REGIONS`].
pub(super) fn too_many_regions() -> ErrorKind {
    ErrorKind::limit(MAX_REGIONS, "CPUs in all buffers")
}

impl Buffer {
    /// A buffer of which the file has lost everything, on a machine with `cpus` CPUs.
    pub(super) fn missing(name: Name, page_size: usize, cpus: u32) -> Self {
        let regions = (0..cpus).map(|cpu| Region { cpu, place: None }).collect();
        Self { name, page_size, regions, ..Self::default() }
    }
}

impl Region {
    /// An offset and a size, of 8 bytes each. A CPU that recorded nothing has no region.
    pub(super) fn parse(input: &[u8], order: Order, cpu: u32) -> Parsed<'_, Option<Self>> {
        let (rest, offset) = order.number::<u64>(input)?;
        let (rest, size) = order.number::<u64>(rest)?;
        match offset.checked_add(size).filter(|&end| i64::try_from(end).is_ok()) {
            Some(end) => Ok((rest, (size > 0).then_some(Self { cpu, place: Some(offset..end) }))),
            None => expected("an offset and a size that a file can have", input),
        }
    }
}

/// A count of CPUs, or the number of one.
pub(super) fn cpu_number(input: &[u8], order: Order) -> Parsed<'_, u32> {
    match order.number::<u32>(input)? {
        (rest, number) if (number as usize) < MAX_REGIONS => Ok((rest, number)),
        _ => expected("fewer than 65,536 CPUs", input),
    }
}
