//! The tables of CLOG records and profile entries. `docs/tables.md` explains each column.

use super::column::{Binary, Float64, Int32, Int64, Text, given};
use super::dictionary::{Names, Words};
use super::rows::{columns, pick};
use super::words;
use crate::clog::Record;
use crate::clog::RecordKind::{
    Bare, Cargo, Coll, Comm, ConstDef, EventDef, Msg, Raw, SrcLoc, StateDef, TimeShift,
};
use crate::slog::ProfileEntry;

columns! {
    ClogRecords "clog_records" (record: Record) {
        let kind = &record.kind;
        let raw = pick!(kind, Raw(it) => Some(it));
        let message = pick!(kind, Msg(it) => Some(it));
        let comm = pick!(kind, Comm(it) => Some(it));
        let uuid = comm.and_then(|it| it.uuid.as_ref());
        let state = pick!(kind, StateDef(it) => Some(it));
        let place = pick!(kind, SrcLoc(it) => Some(it));
    } {
        offset: Int64 = record.offset,
        time: Float64 = record.time,
        icomm: Int32 = record.icomm,
        rank: Int32 = record.rank,
        thread: Int32 = record.thread,
        r#type: Words = kind.record_type().name(),
        etype: Int32 = pick!(kind,
            Raw(it) => Some(it.etype),
            Bare { etype } => Some(*etype),
            Cargo(it) => Some(it.etype),
            Msg(it) => Some(it.etype),
            Coll(it) => Some(it.etype),
            Comm(it) => Some(it.etype),
            EventDef(it) => Some(it.etype),
            ConstDef(it) => Some(it.etype),
        ),
        srcloc: Int32 = pick!(kind,
            Raw(it) => Some(it.srcloc),
            Msg(it) => it.srcloc,
            Coll(it) => it.srcloc,
            Comm(it) => it.srcloc,
            SrcLoc(it) => Some(it.srcloc),
        ),
        data: Int32 = raw.map(|it| it.data),
        string: Names = raw.map(|it| &it.string),
        msg_tag: Int32 = raw.and_then(|it| it.msg_tag()),
        msg_size: Int32 = raw.and_then(|it| it.msg_size()),
        bytes: Binary = pick!(kind, Cargo(it) => Some(&it.bytes[..])),
        remote_icomm: Int32 = message.map(|it| it.remote_icomm),
        remote_rank: Int32 = message.map(|it| it.remote_rank),
        tag: Int32 = message.map(|it| it.tag),
        size: Int32 = pick!(kind, Msg(it) => Some(it.size), Coll(it) => Some(it.size)),
        comm: Int32 = pick!(kind, Msg(it) => it.comm, Coll(it) => it.comm),
        root: Int32 = pick!(kind, Coll(it) => Some(it.root)),
        new_icomm: Int32 = comm.map(|it| it.new_icomm),
        parent: Int32 = comm.and_then(|it| it.parent),
        new_rank: Int32 = comm.and_then(|it| it.new_rank),
        world_rank: Int32 = comm.and_then(|it| it.world_rank),
        uuid_random: Int32 = uuid.map(|it| it.random),
        uuid_time: Float64 = uuid.map(|it| it.time),
        uuid_host: Names = uuid.map(|it| &it.host),
        state_id: Int32 = state.map(|it| it.state_id),
        start_etype: Int32 = state.map(|it| it.start_etype),
        final_etype: Int32 = state.map(|it| it.final_etype),
        name: Names = pick!(kind,
            StateDef(it) => Some(&it.name),
            EventDef(it) => Some(&it.name),
            ConstDef(it) => Some(&it.name),
        ),
        color: Names =
            pick!(kind, StateDef(it) => given(&it.color), EventDef(it) => given(&it.color)),
        format: Names =
            pick!(kind, StateDef(it) => given(&it.format), EventDef(it) => given(&it.format)),
        value: Int32 = pick!(kind, ConstDef(it) => Some(it.value)),
        lineno: Int32 = place.map(|it| it.lineno),
        filename: Names = place.map(|it| &it.filename),
        shift: Float64 = pick!(kind, TimeShift { shift } => Some(*shift)),
    }
}

columns! {
    ProfileEntries "profile_entries" (entry: ProfileEntry) {
        let labels = entry.arg_labels.as_ref().map(|it| bstr::join("\n", it));
    } {
        intvltype: Int32 = entry.intvltype,
        bebits: Words = entry.bebits.map(words::piece),
        classtype: Names = &entry.classtype,
        label: Names = &entry.label,
        color: Names = &entry.color,
        arg_labels: Text = labels.as_deref(),
    }
}
