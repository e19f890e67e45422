//! The layout of SLOG-1: big-endian, unsigned and unaligned.

use nom::Parser;
use smallvec::SmallVec;

use super::profile::entry::Bebits;
use super::record::{INLINE_WORDS, Location, Record, has_destination, has_lists};
use super::tables::{Header, RecordDef, StatisticSet, Statistics, Thread};
use crate::parse::binary::{be, c_string, count, list, repeat, sized, take};
use crate::parse::pace::Pace;
use crate::parse::{Parsed, Rule, expected, inlined};

type Words = SmallVec<[u32; INLINE_WORDS]>;

/// How many words the records of each type have, by the key of their type and bebits. That has 18
/// bits, so it can index a table.
pub(super) struct Definitions(Vec<Option<Counts>>);

#[derive(Clone, Copy)]
struct Counts {
    assoc_count: u16,
    arg_count: u16,
}

impl Definitions {
    /// Of two definitions for one key, the last holds.
    pub(super) fn new(all: &[RecordDef]) -> Self {
        let mut table = vec![];
        for &RecordDef { intvltype, bebits, assoc_count, arg_count, .. } in all {
            let key = bebits.key(intvltype) as usize;
            table.resize(table.len().max(key + 1), None);
            table[key] = Some(Counts { assoc_count, arg_count });
        }
        Self(table)
    }

    #[inline]
    fn get(&self, intvltype: u16, bebits: Bebits) -> Option<Counts> {
        *self.0.get(bebits.key(intvltype) as usize)?
    }
}

pub(super) fn header(input: &[u8]) -> Parsed<'_, Header> {
    let flag = || be::<u16>().map(|flag| flag != 0);
    let (input, (version, frame_size, frame_reserve, directory_slots)) =
        ((be(), be()), be(), be(), be()).run(input)?;
    let (input, (is_increasing_start, is_increasing_end, reserves_by_record)) =
        (flag(), flag(), flag()).run(input)?;
    let (input, offsets) = (be(), be(), be(), be(), be(), be()).run(input)?;
    let header = Header {
        version,
        frame_size,
        frame_reserve,
        directory_slots,
        is_increasing_start,
        is_increasing_end,
        reserves_by_record,
        statistics_offset: offsets.0,
        preview_offset: offsets.1,
        profile_offset: offsets.2,
        threads_offset: offsets.3,
        definitions_offset: offsets.4,
        directory_offset: offsets.5,
    };
    Ok((input, header))
}

/// A length, then opaque bytes.
pub(super) fn preview(input: &[u8]) -> Parsed<'_, Vec<u8>> {
    count::<u32>().flat_map(take).map(<[u8]>::to_vec).run(input)
}

pub(super) fn threads(input: &[u8]) -> Parsed<'_, Vec<Thread>> {
    let thread =
        (be(), be(), be(), be(), be()).map(|(node, thread, os_process, os_thread, app_id)| {
            Thread { node, thread, os_process, os_thread, app_id }
        });
    list::<u32, _>(thread).run(input)
}

pub(super) fn definitions(input: &[u8]) -> Parsed<'_, Vec<RecordDef>> {
    let definition =
        (be(), bebits(), be(), be()).map(|(intvltype, bebits, assoc_count, arg_count)| RecordDef {
            intvltype,
            bebits,
            assoc_count,
            arg_count,
        });
    list::<u32, _>(definition).run(input)
}

pub(super) fn statistics(input: &[u8]) -> Parsed<'_, Statistics> {
    let (input, (sets, bin_count)) = (count::<u32>(), be()).run(input)?;
    // A writer that failed while closing leaves two zeros and nothing else.
    if (sets, bin_count) == (0, 0) {
        return Ok((input, Statistics::default()));
    }
    let (input, (start, end)) = (be(), be()).run(input)?;
    let (input, sets) = repeat(input, sets, |input| {
        (be(), be(), count::<u16>().flat_map(c_string), list::<u32, _>(be()))
            .map(|(rectype, intvltype, label, bins)| StatisticSet {
                rectype,
                intvltype,
                label,
                bins,
            })
            .run(input)
    })?;
    Ok((input, Statistics { bin_count, start, end, sets }))
}

pub(super) const DIRECTORY_HEAD_BYTES: u64 = 20;
pub(super) const SLOT_BYTES: u64 = 24;

/// The number of frames. The links to other directories are always 0: no writer can make a second.
pub(super) fn directory_head(input: &[u8]) -> Parsed<'_, u32> {
    match (be::<u64>(), be::<u64>(), be()).run(input)? {
        (rest, (0, 0, frames)) => Ok((rest, frames)),
        _ => expected("a single directory, with no links that could loop", input),
    }
}

/// A frame's offset, and the start of its time range.
pub(super) fn slot(input: &[u8]) -> Parsed<'_, (u64, f64)> {
    sized(SLOT_BYTES as usize, (be(), be())).run(input)
}

/// The bytes and the records of the sectors `cur`, `inc`, `pas` and `out`.
pub(super) fn frame_head(input: &[u8]) -> Parsed<'_, [(u32, u32); 4]> {
    let sector = || (be(), be());
    (sector(), sector(), sector(), sector()).map(Into::into).run(input)
}

#[inline]
fn bebits<'a>() -> impl Rule<'a, Bebits> {
    inlined!(|input| {
        let (rest, bits) = be::<u8>().run(input)?;
        match Bebits::from_bits(bits.into()) {
            Some(bebits) => Ok((rest, bebits)),
            None => expected("bebits from 0 to 3", input),
        }
    })
}

#[inline]
fn location<'a>() -> impl Rule<'a, Location> {
    inlined!(|input| {
        let (input, (node, cpu, thread)) = (be(), be(), be()).run(input)?;
        Ok((input, Location { node, cpu, thread }))
    })
}

/// The part that every record has.
const FIXED_BYTES: usize = 30;

/// A whole record, by its size alone.
pub(super) fn skip_record(input: &[u8]) -> Parsed<'_, ()> {
    match count::<u16>().run(input)? {
        (_, size @ FIXED_BYTES..) => take(size).map(drop).run(input),
        _ => expected("the size of a record", input),
    }
}

/// The most that a quick record takes.
pub(super) const QUICK_BYTES: usize = FIXED_BYTES + 11 + 4 * INLINE_WORDS;

/// `size rectype intvltype bebits start duration origin [destination] [address] words...`
///
/// At the quick pace, only one that needs no allocation and whose times are finite.
#[inline]
pub(super) fn record<'a>(
    pace: impl Pace,
    has_iaddr: bool,
    definitions: &Definitions,
    input: &'a [u8],
) -> Parsed<'a, Record> {
    const SIZE: &str = "a record whose size fits its definition";
    let mut fixed =
        sized(FIXED_BYTES, (count::<u16>(), be(), be(), bebits(), be(), be(), location()));
    let (mut body, (size, rectype, intvltype, bebits, start, duration, orig)) = fixed.run(input)?;
    let (rest, _) = take(size).run(input)?;
    if !f64::is_finite(start + duration) {
        pace.slow_down()?;
    }
    let Some(Counts { assoc_count, arg_count }) = definitions.get(intvltype, bebits) else {
        return expected("an interval type that has a definition", &input[4..]);
    };
    let (mut dest, mut iaddr) = (None, None);
    if has_destination(rectype) {
        (body, dest) = location().map(Some).run(body)?;
    }
    if has_iaddr {
        (body, iaddr) = be().map(Some).run(body)?;
    }
    let Some(len) = body.len().checked_sub(rest.len()) else { return expected(SIZE, input) };
    let fixed_words =
        usize::from(assoc_count) + if has_lists(rectype) { 0 } else { arg_count.into() };
    let words = match len.checked_sub(4 * fixed_words) {
        Some(0) => words(pace, body, fixed_words),
        Some(_) if has_lists(rectype) && pace.is_thorough() => {
            with_lists(&body[..len], fixed_words)
        }
        _ => None,
    };
    let Some(words) = words else { return expected(SIZE, input) };
    let record = Record {
        rectype,
        intvltype,
        bebits,
        start,
        duration,
        orig,
        dest,
        iaddr,
        assoc_count,
        words,
    };
    Ok((rest, record))
}

/// The first `count` words. Decoding a fixed number of them is cheaper than a loop that ends early.
#[inline]
fn words(pace: impl Pace, input: &[u8], count: usize) -> Option<Words> {
    let words = input.as_chunks().0;
    match words.first_chunk::<INLINE_WORDS>() {
        Some(words) if count <= INLINE_WORDS => Some(Words::from_buf_and_len(
            std::array::from_fn(|i| u32::from_be_bytes(words[i])),
            count,
        )),
        _ => pace.is_thorough().then(|| many_words(&words[..count])),
    }
}

#[inline(never)]
fn many_words(words: &[[u8; 4]]) -> Words {
    words.iter().copied().map(u32::from_be_bytes).collect()
}

/// `assoc_count` words, then lists that each have a length of 16 bits, up to the end of `input`.
#[inline(never)]
fn with_lists(input: &[u8], assoc_count: usize) -> Option<Words> {
    let (assocs, mut input) = input.split_at(4 * assoc_count);
    let mut words = Words::with_capacity((assocs.len() + input.len()).div_ceil(4));
    words.extend(assocs.as_chunks().0.iter().copied().map(u32::from_be_bytes));
    while !input.is_empty() {
        let (list, len) = be::<u16>().run(input).ok()?;
        let (rest, list) = take(4 * usize::from(len)).run(list).ok()?;
        words.push(len.into());
        words.extend(list.as_chunks().0.iter().copied().map(u32::from_be_bytes));
        input = rest;
    }
    Some(words)
}
