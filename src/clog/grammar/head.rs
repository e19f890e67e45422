//! The header of a record, and what its type code stands for in each generation of CLOG.

use byteorder::ByteOrder;

use crate::clog::record::RecordType;
use crate::parse::binary::{number, sized};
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
    pub(in crate::clog) code: i32,
    /// In CLOG-1, the size of the whole record in words of 8 bytes.
    pub(in crate::clog) words: i32,
}

pub(in crate::clog) const WORD_BYTES: usize = 8;

/// The type code and the length of CLOG-1's raw event.
pub(super) const RAW: (i32, i32) = (1, 7);

impl Layout {
    #[inline(always)]
    pub(in crate::clog) fn head_bytes(self) -> usize {
        if self == Self::EarlyClog2 { 16 } else { 24 }
    }

    #[inline(always)]
    pub(in crate::clog) fn has_communicators(self) -> bool {
        self == Self::Clog2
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
        let at = |table: &[Slot], index: i32| table.get(index as usize).copied().unwrap_or(Unknown);
        let has_length = |body: u8| head.words as usize == (24 + usize::from(body)) / WORD_BYTES;
        match self {
            // Nearly every record is raw, and a walk that can assume so need not wait for the table.
            Self::Clog1 if (head.code, head.words) == RAW => Body(Raw, 32),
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

/// The header that every record starts with.
#[inline(always)]
pub(in crate::clog) fn head<O: ByteOrder>(layout: Layout, input: &[u8]) -> Parsed<'_, Head> {
    let (time, int) = (number::<O, f64>(), number::<O, i32>);
    let size = layout.head_bytes();
    Ok(match layout {
        Layout::Clog1 => {
            let (input, (time, code, words, rank)) =
                sized(size, (time, int(), int(), int())).run(input)?;
            (input, Head { time, icomm: 0, rank, thread: 0, code, words })
        }
        Layout::EarlyClog2 => {
            let (input, (time, code, rank)) = sized(size, (time, int(), int())).run(input)?;
            (input, Head { time, icomm: 0, rank, thread: 0, code, words: 0 })
        }
        Layout::Clog2 => {
            let (input, (time, icomm, rank, thread, code)) =
                sized(size, (time, int(), int(), int(), int())).run(input)?;
            (input, Head { time, icomm, rank, thread, code, words: 0 })
        }
    })
}
