//! The header of a record, and what its type code stands for in each generation of CLOG.

use byteorder::ByteOrder;

use crate::clog::record::{Record, RecordKind, RecordType};
use crate::parse::binary::{number, take};
use crate::parse::{Parsed, Rule};

/// The three generations of record layout.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::clog) enum Layout {
    Clog1,
    /// 2.10 and 2.20, which have no communicator ids.
    EarlyClog2,
    Clog2,
}

/// What a type code stands for.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::clog) enum Slot {
    EndLog,
    EndBlock,
    /// A record, and the size of its body.
    Body(RecordType, u8),
    Unknown,
}

/// The header of a record.
#[derive(Clone, Copy)]
pub(in crate::clog) struct Head {
    pub(in crate::clog) time: f64,
    pub(in crate::clog) icomm: i32,
    pub(in crate::clog) rank: i32,
    pub(in crate::clog) thread: i32,
    /// The type. It is stored in 32 bits. Held in as few, it would share a register with its
    /// neighbour, and the walk to the next record would wait for the two to be parted.
    pub(in crate::clog) code: i64,
    /// In CLOG-1, the size of the whole record in words of 8 bytes.
    pub(in crate::clog) words: i64,
}

impl Head {
    /// The record at `offset` that has this header.
    #[inline(always)]
    pub(in crate::clog) fn record(self, offset: u64, kind: RecordKind) -> Record {
        let Self { time, icomm, rank, thread, .. } = self;
        Record { offset, time, icomm, rank, thread, kind }
    }
}

pub(in crate::clog) const WORD_BYTES: usize = 8;

/// The type code and the length of CLOG-1's raw event.
pub(super) const RAW: (i64, i64) = (1, 7);

/// The type codes of CLOG-2's events and messages.
pub(super) const BARE: i64 = 5;
pub(super) const CARGO: i64 = 6;
pub(super) const MSG: i64 = 7;

/// The types that make up nearly all of a file.
pub(in crate::clog) const EVENTS: [RecordType; 4] =
    [RecordType::Raw, RecordType::Bare, RecordType::Cargo, RecordType::Msg];

impl Layout {
    #[inline(always)]
    pub(in crate::clog) fn head_bytes(self) -> usize {
        if self == Self::EarlyClog2 { 16 } else { 24 }
    }

    #[inline(always)]
    pub(in crate::clog) fn has_communicators(self) -> bool {
        self == Self::Clog2
    }

    /// The size of the body, for the common kinds of [`EVENTS`]. It agrees with `slot`, but reads no
    /// table, for which a walk over the records would have to wait at each step.
    #[inline(always)]
    pub(in crate::clog) fn event_size(self, head: &Head) -> Option<u8> {
        /// A byte for each type from `BARE` to `MSG`.
        const SIZES: u32 = u32::from_le_bytes([8, 40, 24, 0]);
        match (self, head.code) {
            (Self::Clog1, code) => ((code, head.words) == RAW).then_some(32),
            (_, code @ BARE..=MSG) => Some((SIZES >> (8 * (code - BARE))) as u8),
            _ => None,
        }
    }

    /// What the header's type stands for. In CLOG-1 the length must agree.
    #[inline(always)]
    pub(in crate::clog) fn slot(self, head: &Head) -> Slot {
        use RecordType::*;
        use Slot::{Body, EndBlock, EndLog, Unknown};
        /// From code -2 up.
        #[rustfmt::skip]
        const CLOG1: [Slot; 11] = [
            EndLog, EndBlock, Unknown, Body(Raw, 32), Body(Msg, 24), Body(Coll, 24), Body(Comm, 16),
            Body(EventDef, 24), Body(StateDef, 56), Body(SrcLoc, 48), Body(TimeShift, 8),
        ];
        #[rustfmt::skip]
        const CLOG2: [Slot; 12] = [
            EndLog, EndBlock, Body(StateDef, 112), Body(EventDef, 104), Body(ConstDef, 40),
            Body(Bare, 8), Body(Cargo, 40), Body(Msg, 24), Body(Coll, 16), Body(Comm, 48),
            Body(SrcLoc, 48), Body(TimeShift, 8),
        ];
        let at = |table: &[Slot], index: i64| table.get(index as usize).copied().unwrap_or(Unknown);
        let has_length = |body: u8| head.words as usize == (24 + usize::from(body)) / WORD_BYTES;
        match self {
            Self::Clog1 => match at(&CLOG1, head.code.wrapping_add(2)) {
                Body(_, size) if !has_length(size) => Unknown,
                EndLog | EndBlock if !has_length(0) => Unknown,
                slot => slot,
            },
            Self::EarlyClog2 if matches!(at(&CLOG2, head.code), Body(Comm, _)) => Body(Comm, 16),
            Self::EarlyClog2 | Self::Clog2 => at(&CLOG2, head.code),
        }
    }
}

/// The header that every record starts with: `time code words rank` in CLOG-1, `time code rank` up
/// to 2.20, and then `time icomm rank thread code`.
#[inline(always)]
pub(in crate::clog) fn head<O: ByteOrder>(layout: Layout, input: &[u8]) -> Parsed<'_, Head> {
    let int = number::<O, i32>;
    let (rest, input) = take(layout.head_bytes()).run(input)?;
    let (input, time) = number::<O, f64>().run(input)?;
    let (input, first) = int().run(input)?;
    let (input, second) = int().run(input)?;
    let early = Head { time, icomm: 0, rank: second, thread: 0, code: first.into(), words: 0 };
    let head = match layout {
        Layout::Clog1 => Head { words: second.into(), rank: int().run(input)?.1, ..early },
        Layout::EarlyClog2 => early,
        Layout::Clog2 => {
            let (input, thread) = int().run(input)?;
            Head { icomm: first, thread, code: int().run(input)?.1.into(), ..early }
        }
    };
    Ok((rest, head))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_of_an_event_is_the_one_in_the_table() {
        for layout in [Layout::Clog1, Layout::EarlyClog2, Layout::Clog2] {
            let heads = (-3..14).flat_map(|code| {
                (0..12).map(move |words| Head {
                    time: 0.0,
                    icomm: 0,
                    rank: 0,
                    thread: 0,
                    code,
                    words,
                })
            });
            let sizes: Vec<_> =
                heads.filter_map(|it| Some((layout.event_size(&it)?, layout.slot(&it)))).collect();
            assert!(!sizes.is_empty());
            for (size, slot) in sizes {
                assert!(
                    matches!(slot, Slot::Body(it, body) if body == size && EVENTS.contains(&it))
                );
            }
        }
    }
}
