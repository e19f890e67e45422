//! The grammar of a sample, and of the trailer that gives other records a time and a task.

use byteorder::ByteOrder;

use crate::parse::binary::{number, take};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::binary::order::Order;

pub(super) const WORD: usize = 8;

// The bits of an attribute's `sample_type`.
const IP: u64 = 0x1;
const TID: u64 = 0x2;
const TIME: u64 = 0x4;
const ADDR: u64 = 0x8;
const READ: u64 = 0x10;
const CALLCHAIN: u64 = 0x20;
const ID: u64 = 0x40;
const CPU: u64 = 0x80;
const PERIOD: u64 = 0x100;
const STREAM_ID: u64 = 0x200;
const RAW: u64 = 0x400;
const IDENTIFIER: u64 = 0x10000;

/// The fields of one word each that start a sample, in order.
const SAMPLE_WORDS: &[u64] = &[IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD];
const TRAILER_WORDS: &[u64] = &[TID, TIME, ID, STREAM_ID, CPU, IDENTIFIER];

// The bits of `read_format`.
const READ_TIMES: u64 = 0x1 | 0x2;
const READ_ID_AND_LOST: u64 = 0x4 | 0x10;
const READ_GROUP: u64 = 0x8;

/// Where a field of one word lies. An absent field lies past the end of any record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Place(u32);

/// Where the fields lie among the words that start a sample, or that end another record.
#[derive(Clone, Copy, Debug)]
pub(super) struct Words {
    pub(super) len: usize,
    pub(super) id: Place,
    pub(super) ip: Place,
    task: Place,
    pub(super) time: Place,
    cpu: Place,
    period: Place,
}

/// A process and a thread, as perf's own PID namespace numbers them. Either is -1 once it is gone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Task {
    pub(super) pid: i32,
    pub(super) tid: i32,
}

/// When and where a record was made.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Stamp {
    pub(super) task: Option<Task>,
    pub(super) time: Option<u64>,
    pub(super) cpu: Option<u32>,
}

/// What the samples of one attribute hold.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub(super) words: Words,
    sample_type: u64,
    read_format: u64,
}

/// A sample. The parts that it lacks are empty.
pub(super) struct Sample<'a> {
    pub(super) stamp: Stamp,
    pub(super) period: Option<u64>,
    pub(super) chain: &'a [u8],
    /// The record of a tracepoint.
    pub(super) raw: &'a [u8],
    /// Where `raw` starts in the sample.
    pub(super) raw_start: usize,
}

impl Place {
    pub(super) const ABSENT: Self = Self(u32::MAX / 2);

    const fn of(field: u64, fields: &[u64], sample_type: u64) -> Self {
        match sample_type & field {
            0 => Self::ABSENT,
            _ => Self(bytes_before(field, fields, sample_type) as u32),
        }
    }

    #[inline]
    fn bytes(self, words: &[u8]) -> Option<&[u8]> {
        words.get(self.0 as usize..self.0 as usize + WORD)
    }

    #[inline]
    pub(super) fn read<O: ByteOrder>(self, words: &[u8]) -> Option<u64> {
        self.bytes(words).map(O::read_u64)
    }
}

impl Words {
    const fn new(fields: &[u64], sample_type: u64) -> Self {
        let id = if sample_type & IDENTIFIER == 0 { ID } else { IDENTIFIER };
        Self {
            len: bytes_before(0, fields, sample_type),
            id: Place::of(id, fields, sample_type),
            ip: Place::of(IP, fields, sample_type),
            task: Place::of(TID, fields, sample_type),
            time: Place::of(TIME, fields, sample_type),
            cpu: Place::of(CPU, fields, sample_type),
            period: Place::of(PERIOD, fields, sample_type),
        }
    }

    pub(super) fn of_trailer(sample_type: u64) -> Self {
        Self::new(TRAILER_WORDS, sample_type)
    }

    /// These words at the end of `body`, or nothing if it is too short.
    pub(super) fn ending<'a>(&self, body: &'a [u8]) -> &'a [u8] {
        body.len().checked_sub(self.len).map_or(&[], |start| &body[start..])
    }

    #[inline]
    pub(super) fn stamp<O: ByteOrder>(&self, words: &[u8]) -> Stamp {
        let task = |word: &[u8]| Task { pid: O::read_i32(word), tid: O::read_i32(&word[4..]) };
        Stamp {
            task: self.task.bytes(words).map(task),
            time: self.time.read::<O>(words).filter(|&time| is_a_time(time)),
            cpu: self.cpu.bytes(words).map(O::read_u32).filter(|&cpu| cpu != u32::MAX),
        }
    }
}

/// The bytes of those `fields` that `sample_type` has, up to `wanted` or else to the last.
const fn bytes_before(wanted: u64, fields: &[u64], sample_type: u64) -> usize {
    match fields {
        [field, rest @ ..] if *field != wanted => {
            bytes_before(wanted, rest, sample_type)
                + if sample_type & *field == 0 { 0 } else { WORD }
        }
        _ => 0,
    }
}

/// Whether `time` was read from a clock. The records that perf makes up have 0 or all ones.
#[inline]
pub(super) fn is_a_time(time: u64) -> bool {
    time != 0 && time != u64::MAX
}

impl Layout {
    /// What `perf record -a` asks of a tracepoint. As a constant, its places need no checks.
    pub(super) const USUAL: Self = Self::new(IDENTIFIER | IP | TID | TIME | CPU | PERIOD | RAW, 0);

    pub(super) const fn new(sample_type: u64, read_format: u64) -> Self {
        Self { words: Words::new(SAMPLE_WORDS, sample_type), sample_type, read_format }
    }

    #[inline]
    pub(super) fn is_usual(&self) -> bool {
        self.sample_type == Self::USUAL.sample_type
    }

    #[inline]
    pub(super) fn has_raw(&self) -> bool {
        self.sample_type & RAW != 0
    }

    pub(super) fn has_chain(&self) -> bool {
        self.sample_type & CALLCHAIN != 0
    }

    /// The body of a sample: its words, any counters, any call chain and any raw record.
    #[inline(always)]
    pub(super) fn sample<'a, O: ByteOrder>(&self, body: &'a [u8]) -> Parsed<'a, Sample<'a>> {
        const KNOWN: u64 = IDENTIFIER | (2 * RAW - 1);
        let (mut input, words) = take(self.words.len).run(body)?;
        let (stamp, period) = (self.words.stamp::<O>(words), self.words.period.read::<O>(words));
        let mut sample = Sample { stamp, period, chain: &[], raw: &[], raw_start: 0 };
        if self.sample_type & (READ | CALLCHAIN) != 0 {
            (input, sample.chain) = self.counters_and_chain(input, Order::of::<O>())?;
        }
        if self.has_raw() {
            let (rest, len) = number::<O, u32>().run(input)?;
            sample.raw_start = body.len() - rest.len();
            (input, sample.raw) = take(len as usize).run(rest)?;
        }
        // A size that is too large would hide the records that follow.
        if input.len() >= WORD && self.sample_type & !KNOWN == 0 {
            return expected("the end of the sample", input);
        }
        Ok((input, sample))
    }

    fn counters_and_chain<'a>(&self, mut input: &'a [u8], order: Order) -> Parsed<'a, &'a [u8]> {
        if self.sample_type & READ != 0 {
            let bytes = |bits: u64| (self.read_format & bits).count_ones() as usize * WORD;
            let is_group = self.read_format & READ_GROUP != 0;
            let (rest, count) = if is_group { order.number(input)? } else { (input, 1) };
            let entries = array(count, WORD + bytes(READ_ID_AND_LOST));
            (input, _) = (take(bytes(READ_TIMES)), entries).run(rest)?;
        }
        if self.has_chain() { words(input, order) } else { Ok((input, &[])) }
    }
}

/// A count, and that many words.
pub(super) fn words(input: &[u8], order: Order) -> Parsed<'_, &[u8]> {
    let (input, count) = order.number(input)?;
    array(count, WORD).run(input)
}

/// `count` items of `size` bytes each.
pub(super) fn array<'a>(count: u64, size: usize) -> impl Rule<'a, &'a [u8]> {
    take(usize::try_from(count).unwrap_or(usize::MAX).saturating_mul(size))
}

#[cfg(test)]
mod tests {
    use byteorder::BigEndian;

    use super::*;

    fn bytes(words: &[u64]) -> Vec<u8> {
        words.iter().flat_map(|word| word.to_be_bytes()).collect()
    }

    #[test]
    fn the_counters_of_a_group_are_stepped_over() {
        let layout = Layout::new(TIME | READ | CALLCHAIN | RAW, READ_GROUP | 0x1 | 0x4);
        let body = bytes(&[77, 2, 1000, 5, 50, 6, 60, 1, 0xabc, 4 << 32 | 0x0102_0304]);
        let (_, sample) = layout.sample::<BigEndian>(&body).unwrap();
        assert_eq!((sample.chain, sample.raw), (&bytes(&[0xabc])[..], &[1, 2, 3, 4][..]));
        assert_eq!(sample.stamp, Stamp { time: Some(77), ..Stamp::default() });
    }

    #[test]
    fn a_sample_must_fill_its_record_exactly() {
        let layout = Layout::new(CALLCHAIN, 0);
        let fits = |words: &[u64]| layout.sample::<BigEndian>(&bytes(words)).is_ok();
        assert_eq!([fits(&[1, 7]), fits(&[1, 7, 7]), fits(&[u64::MAX, 7])], [true, false, false]);
    }
}
