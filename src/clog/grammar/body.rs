//! The bodies of records.

use byteorder::ByteOrder;
use nom::Parser;
use nom::combinator::cond;

use super::head::{BARE, CARGO, Head, Layout, MSG, RAW};
use super::raw::raw;
use crate::clog::body::{Cargo, Coll, Comm, ConstDef, EventDef, Msg, SrcLoc, StateDef, Uuid};
use crate::clog::record::{RecordKind, RecordType};
use crate::parse::binary::{c_string, number, sized, take};
use crate::parse::{Parsed, Rule, expected};

/// The body of an event or a message, which are nearly all of a file. Any other type is a mismatch.
///
/// It goes by the type's code, so that the caller needs no table to find the next record. Each type
/// has its own call of `then`, which is given the rest of the input. Once that is inlined, it need
/// not look at the type again.
#[inline(always)]
pub(in crate::clog) fn event_body<'a, O: ByteOrder, T>(
    layout: Layout,
    head: &Head,
    input: &'a [u8],
    then: impl FnOnce(&'a [u8], RecordKind) -> T,
) -> Parsed<'a, T> {
    let int = number::<O, i32>;
    match (layout, head.code) {
        (Layout::Clog1, code) if (code, head.words) == RAW => {
            let (input, raw) = raw(input)?;
            Ok((input, then(input, RecordKind::Raw(raw))))
        }
        (Layout::EarlyClog2 | Layout::Clog2, BARE) => {
            let (input, etype) = sized(8, int()).run(input)?;
            Ok((input, then(input, RecordKind::Bare { etype })))
        }
        (Layout::EarlyClog2 | Layout::Clog2, CARGO) => {
            let (input, (etype, _, cargo)) = sized(40, (int(), int(), take(32))).run(input)?;
            let bytes = cargo.try_into().unwrap_or_default();
            Ok((input, then(input, RecordKind::Cargo(Cargo { etype, bytes }))))
        }
        (Layout::EarlyClog2 | Layout::Clog2, MSG) => {
            let (input, msg) = msg::<O>(layout, input)?;
            Ok((input, then(input, RecordKind::Msg(msg))))
        }
        _ => expected("an event", input),
    }
}

/// The body of any record. Padding at its end is left.
pub(in crate::clog) fn body<'a, O: ByteOrder>(
    layout: Layout,
    head: &Head,
    record_type: RecordType,
    input: &'a [u8],
) -> Parsed<'a, RecordKind> {
    let int = number::<O, i32>;
    let is_clog1 = layout == Layout::Clog1;
    let srcloc = || cond(is_clog1, int());
    // CLOG-1's definitions have shorter names and no format, and its events have no colour.
    let name = || c_string(if is_clog1 { 16 } else { 32 });
    let format = || c_string(if is_clog1 { 0 } else { 40 });
    match record_type {
        RecordType::Raw | RecordType::Bare | RecordType::Cargo => {
            event_body::<O, _>(layout, head, input, |_, kind| kind)
        }
        RecordType::Msg => msg::<O>(layout, input).map(|(rest, msg)| (rest, RecordKind::Msg(msg))),
        RecordType::Coll => {
            (int(), int(), cond(!layout.has_communicators(), int()), int(), srcloc())
                .map(|(etype, root, comm, size, srcloc)| Coll { etype, root, size, comm, srcloc })
                .map(RecordKind::Coll)
                .run(input)
        }
        RecordType::Comm => {
            let is_new = layout.has_communicators();
            let ranks = (cond(is_new, int()), cond(is_new, int()), cond(is_new, uuid::<O>));
            (int(), cond(!is_new, int()), int(), ranks, srcloc())
                .map(|(etype, parent, new_icomm, (new_rank, world_rank, uuid), srcloc)| Comm {
                    etype,
                    new_icomm,
                    parent,
                    new_rank,
                    world_rank,
                    uuid,
                    srcloc,
                })
                .map(|comm| RecordKind::Comm(comm.into()))
                .run(input)
        }
        RecordType::StateDef => (int(), int(), int(), int(), c_string(24), name(), format())
            .map(|(state_id, start_etype, final_etype, _, color, name, format)| StateDef {
                state_id,
                start_etype,
                final_etype,
                color,
                name,
                format,
            })
            .map(|state| RecordKind::StateDef(state.into()))
            .run(input),
        RecordType::EventDef => {
            (int(), int(), c_string(if is_clog1 { 0 } else { 24 }), name(), format())
                .map(|(etype, _, color, name, format)| EventDef { etype, color, name, format })
                .map(|event| RecordKind::EventDef(event.into()))
                .run(input)
        }
        RecordType::ConstDef => (int(), int(), name())
            .map(|(etype, value, name)| {
                RecordKind::ConstDef(ConstDef { etype, value, name }.into())
            })
            .run(input),
        RecordType::SrcLoc => (int(), int(), c_string(40))
            .map(|(srcloc, lineno, filename)| SrcLoc { srcloc, lineno, filename })
            .map(|srcloc| RecordKind::SrcLoc(srcloc.into()))
            .run(input),
        RecordType::TimeShift => {
            number::<O, f64>().map(|shift| RecordKind::TimeShift { shift }).run(input)
        }
    }
}

#[inline(always)]
fn msg<O: ByteOrder>(layout: Layout, input: &[u8]) -> Parsed<'_, Msg> {
    let int = number::<O, i32>;
    let mut fields = sized(24, (int(), int(), int(), int(), int(), int()));
    Ok(if layout.has_communicators() {
        let (input, (etype, remote_icomm, remote_rank, tag, size, _)) = fields.run(input)?;
        (input, Msg { etype, remote_icomm, remote_rank, tag, size, comm: None, srcloc: None })
    } else {
        let (input, (etype, tag, remote_rank, comm, size, srcloc)) = fields.run(input)?;
        let (comm, srcloc) = (Some(comm), (layout == Layout::Clog1).then_some(srcloc));
        (input, Msg { etype, remote_icomm: 0, remote_rank, tag, size, comm, srcloc })
    })
}

/// `random time host[20]`. The host has no NUL if it fills its field.
pub(super) fn uuid<O: ByteOrder>(input: &[u8]) -> Parsed<'_, Uuid> {
    (number::<O, i32>(), number::<O, f64>(), c_string(20))
        .map(|(random, time, host)| Uuid { random, time, host })
        .run(input)
}
