//! The frame of a record, and the types of record.

use byteorder::ByteOrder;

use crate::parse::binary::{number, sized};
use crate::parse::{Parsed, Rule};

pub(super) const HEADER_BYTES: usize = 8;

/// The types of record, under perf's names.
pub(super) mod kind {
    pub(crate) const MMAP: u32 = 1;
    pub(crate) const LOST: u32 = 2;
    pub(crate) const COMM: u32 = 3;
    pub(crate) const EXIT: u32 = 4;
    pub(crate) const FORK: u32 = 7;
    pub(crate) const SAMPLE: u32 = 9;
    pub(crate) const MMAP2: u32 = 10;
    pub(crate) const LOST_SAMPLES: u32 = 13;
    pub(crate) const SWITCH: u32 = 14;
    pub(crate) const CALLCHAIN_DEFERRED: u32 = 22;
    /// The first of the types that the recorder writes, and not the kernel.
    pub(crate) const ATTR: u32 = 64;
    pub(crate) const TRACING_DATA: u32 = 66;
    pub(crate) const FINISHED_ROUND: u32 = 68;
    pub(crate) const AUXTRACE: u32 = 71;
    pub(crate) const EVENT_UPDATE: u32 = 78;
    pub(crate) const FEATURE: u32 = 80;
    pub(crate) const COMPRESSED: u32 = 81;
    pub(crate) const COMPRESSED2: u32 = 83;
    pub(crate) const SIMPLEPERF_FIRST: u32 = 0x8000;
    pub(crate) const SIMPLEPERF_EVENT_ID: u32 = 0x8006;
    pub(crate) const SIMPLEPERF_TRACING_DATA: u32 = 0x8009;
}

/// The first bytes of every record.
#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub(super) kind: u32,
    /// The mode of the CPU, and flags whose meaning depends on the type.
    pub(super) misc: u16,
    /// The bytes of the record, with these.
    pub(super) size: u16,
}

/// Whose code an address is in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Domain {
    Kernel,
    User,
    /// A guest's or a hypervisor's.
    Other,
}

/// A whole record.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub(super) header: Header,
    pub(super) body: &'a [u8],
    /// The body, and whatever follows it in its buffer.
    pub(super) from: &'a [u8],
}

impl Header {
    #[inline]
    pub(super) fn parse<O: ByteOrder>(input: &[u8]) -> Parsed<'_, Self> {
        let fields = (number::<O, _>(), number::<O, _>(), number::<O, _>());
        let (rest, (kind, misc, size)) = sized(HEADER_BYTES, fields).run(input)?;
        Ok((rest, Self { kind, misc, size }))
    }

    #[inline]
    pub(super) fn len(self) -> usize {
        self.size.into()
    }

    /// Whether it is of a type that comes from the kernel's buffers, and so has a place in time.
    #[inline]
    pub(super) fn is_from_kernel(self) -> bool {
        (kind::MMAP..kind::ATTR).contains(&self.kind)
    }

    /// Whether a recorder could have written it. Each range leaves room for types to come.
    pub(super) fn is_plausible(self) -> bool {
        const ROOM: u32 = 128;
        let is_simpleperfs = self.kind.wrapping_sub(kind::SIMPLEPERF_FIRST) < ROOM;
        // The kernel pads each record to a whole number of words.
        let is_padded = !self.is_from_kernel() || self.len().is_multiple_of(8);
        self.len() >= HEADER_BYTES
            && is_padded
            && ((kind::MMAP..ROOM).contains(&self.kind) || is_simpleperfs)
    }

    pub(super) fn domain(self) -> Domain {
        match self.misc & 7 {
            1 => Domain::Kernel,
            2 => Domain::User,
            _ => Domain::Other,
        }
    }
}

impl<'a> Record<'a> {
    /// The record that `input` starts with, if it is all there.
    #[inline]
    pub(super) fn first<O: ByteOrder>(input: &'a [u8]) -> Option<Self> {
        let (from, header) = Header::parse::<O>(input).ok()?;
        Some(Self { header, body: from.get(..header.len().checked_sub(HEADER_BYTES)?)?, from })
    }
}
