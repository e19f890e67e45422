//! The division of records, as a file stores them, into sorted stretches and what lies between.

use byteorder::{BigEndian, ByteOrder, LittleEndian};

use super::attributes::Attributes;
use super::description::Description;
use super::records::{HEADER_BYTES, Header, Record, kind};
use crate::sched::binary::order::Order;

/// What some bytes start with.
pub(super) enum Piece<'a> {
    Sorted(Stretch<'a>),
    /// A record of the recorder's own.
    Note(Record<'a>),
    /// The start of a record, which needs this many bytes in all.
    Part(usize),
    /// A header that no recorder writes.
    Damage(Header),
}

/// Whole records of the kernel's, whose times do not go back.
#[derive(Clone, Copy)]
pub(super) struct Stretch<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) first: u64,
    pub(super) last: u64,
    /// The CPUs of its first and last records.
    pub(super) first_cpu: Option<u32>,
    pub(super) last_cpu: Option<u32>,
}

/// How far a search for a sound sample has come.
pub(super) struct Search {
    /// The bytes that hold none.
    pub(super) skipped: usize,
    /// How many bytes after those it takes to go on, or `None` if one starts there.
    pub(super) needed: Option<usize>,
}

pub(super) fn first<'a>(bytes: &'a [u8], description: &Description) -> Piece<'a> {
    match description.order {
        Order::Little => first_in::<LittleEndian>(bytes, &description.attributes),
        Order::Big => first_in::<BigEndian>(bytes, &description.attributes),
    }
}

fn first_in<'a, O: ByteOrder>(bytes: &'a [u8], attributes: &Attributes) -> Piece<'a> {
    let Ok((_, header)) = Header::parse::<O>(bytes) else { return Piece::Part(HEADER_BYTES) };
    let record = match Record::first::<O>(bytes) {
        _ if !header.is_plausible() => return Piece::Damage(header),
        None => return Piece::Part(header.len()),
        Some(record) if !header.is_from_kernel() => return Piece::Note(record),
        Some(record) => record,
    };
    let first = attributes.time_of::<O>(record);
    if header.kind == kind::SAMPLE && attributes.is_misdated::<O>(record.body) {
        return Piece::Damage(header);
    }
    let (mut rest, mut last, mut last_start) = (&bytes[header.len()..], first, bytes);
    while let Some(record) = Record::first::<O>(rest).filter(|it| it.header.is_from_kernel()) {
        let time = attributes.time_of::<O>(record);
        // Records with no time make stretches of their own.
        if time < last || (last == 0 && time != 0) {
            break;
        }
        (last_start, rest, last) = (rest, &rest[record.header.len()..], time);
    }
    let cpu = |bytes| attributes.cpu_of::<O>(Record::first::<O>(bytes)?);
    let (first_cpu, last_cpu) = (cpu(bytes), cpu(last_start));
    let bytes = &bytes[..bytes.len() - rest.len()];
    Piece::Sorted(Stretch { bytes, first, last, first_cpu, last_cpu })
}

/// Looks for the next sample that has a known id and fits its layout. Records have no mark to find
/// them by, so this is how reading goes on after a damaged header.
pub(super) fn search(bytes: &[u8], description: &Description) -> Search {
    match description.order {
        Order::Little => search_in::<LittleEndian>(bytes, &description.attributes),
        Order::Big => search_in::<BigEndian>(bytes, &description.attributes),
    }
}

fn search_in<O: ByteOrder>(bytes: &[u8], attributes: &Attributes) -> Search {
    let is_sound = |Record { body, .. }: Record<'_>| {
        attributes.of_sample::<O>(body).is_some_and(|it| it.layout.sample::<O>(body).is_ok())
    };
    let mut skipped = 0;
    while let Ok((_, header)) = Header::parse::<O>(&bytes[skipped..]) {
        if header.kind == kind::SAMPLE && header.is_plausible() {
            match Record::first::<O>(&bytes[skipped..]) {
                None => return Search { skipped, needed: Some(header.len()) },
                Some(record) if is_sound(record) => return Search { skipped, needed: None },
                Some(_) => {}
            }
        }
        skipped += 1;
    }
    Search { skipped, needed: Some(HEADER_BYTES) }
}
