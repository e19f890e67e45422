use std::path::Path;

use serde_json::{Value, json};
use tracenom::ClogReader;
use tracenom::clog::{CommunicatorKind, Record, RecordKind, Uuid};

use crate::beside;
use crate::json::{self, hex, latin1, without};

pub fn check(path: &Path) {
    let mut reader = ClogReader::open(path).unwrap();
    let version = reader.preamble().map_or((1, 0), |preamble| preamble.version);
    let is_per_rank = reader.preamble().is_some_and(|it| it.is_finalized == Some(false));
    let got: Vec<_> = reader.records().map(|record| fields(&record.unwrap(), version)).collect();
    let expected: Vec<_> = json::values(beside(path, "records.jsonl.gz"))
        .into_iter()
        .filter(|record| record["type"] != "endblock" && record["type"] != "endlog")
        .map(|mut record| {
            // The C reader's corrections are right in a per-rank file, and a fault in a merged one.
            if is_per_rank {
                let patched = record["c_patched"].take();
                merge(&mut record, patched);
            }
            without(record, &["length", "c_patched"])
        })
        .collect();
    json::assert_same(&got, &expected);

    let meta = json::values(beside(path, "meta.json")).remove(0);
    let mut meta = without(meta, &["counts", "drawable_counts", "unmatched"]);
    // Two files say -10, which their expected values have as an unsigned number.
    if let Some(start) = meta.get_mut("known_solo_eventID_start") {
        *start = (start.as_i64().unwrap() as i32).into();
    }
    json::assert_same(&[without(header(&reader), &[])], &[meta]);
}

fn merge(object: &mut Value, more: Value) {
    if let Value::Object(more) = more {
        object.as_object_mut().unwrap().extend(more);
    }
}

fn uuid(uuid: &Uuid) -> Value {
    json!({"uuid_random": uuid.random, "uuid_time": uuid.time, "uuid_host": latin1(&uuid.host)})
}

fn fields(record: &Record, version: (u8, u8)) -> Value {
    let (is_clog2, is_new) = (version >= (2, 0), version >= (2, 30));
    let clog2 = |text: &[u8]| is_clog2.then(|| latin1(text));
    let mut fields = match &record.kind {
        RecordKind::Raw(it) => json!({
            "etype": it.etype, "data": it.data, "srcloc": it.srcloc, "string": latin1(&it.string),
            "msg_tag": it.msg_tag(), "msg_size": it.msg_size(),
        }),
        RecordKind::Bare { etype } => json!({"etype": etype}),
        RecordKind::Cargo(it) => json!({"etype": it.etype, "bytes": hex(&it.bytes)}),
        RecordKind::Msg(it) => json!({
            "etype": it.etype, "tag": it.tag, "size": it.size, "comm": it.comm, "srcloc": it.srcloc,
            if is_new { "remote_rank" } else { "partner" }: it.remote_rank,
            "remote_icomm": is_new.then_some(it.remote_icomm),
        }),
        RecordKind::Coll(it) => json!({
            "etype": it.etype, "root": it.root, "size": it.size, "comm": it.comm, "srcloc": it.srcloc,
        }),
        RecordKind::Comm(it) => {
            let mut fields = json!({
                "etype": it.etype, if is_new { "new_icomm" } else { "newcomm" }: it.new_icomm,
                "parent": it.parent, "new_rank": it.new_rank, "world_rank": it.world_rank, "srcloc": it.srcloc,
            });
            merge(&mut fields, it.uuid.as_ref().map(uuid).into());
            fields
        }
        RecordKind::StateDef(it) => json!({
            "state_id": it.state_id, "start_etype": it.start_etype, "final_etype": it.final_etype,
            "color": latin1(&it.color), "name": latin1(&it.name), "format": clog2(&it.format),
        }),
        RecordKind::EventDef(it) => json!({
            "etype": it.etype, "name": latin1(&it.name), "color": clog2(&it.color), "format": clog2(&it.format),
        }),
        RecordKind::ConstDef(it) => {
            json!({"etype": it.etype, "value": it.value, "name": latin1(&it.name)})
        }
        RecordKind::SrcLoc(it) => {
            json!({"srcloc": it.srcloc, "lineno": it.lineno, "filename": latin1(&it.filename)})
        }
        RecordKind::TimeShift { shift } => json!({"shift": shift}),
        other => panic!("{other:?}"),
    };
    let head = json!({
        "offset": record.offset, "type": record.kind.record_type().name(), "time": record.time,
        "rank": record.rank, "icomm": is_new.then_some(record.icomm), "thread": is_new.then_some(record.thread),
    });
    merge(&mut fields, head);
    without(fields, &[])
}

fn header<R>(reader: &ClogReader<R>) -> Value {
    let Some(it) = reader.preamble() else { return json!({"block_size": reader.block_size()}) };
    let table = reader.communicators().iter().map(|entry| {
        use CommunicatorKind::*;
        let kind = [Inter, Intra, Local, Remote].iter().position(|&kind| kind == entry.kind);
        let mut fields =
            json!({"local_id": entry.local_id, "kind": kind.map_or(-1, |it| it as i32)});
        merge(&mut fields, uuid(&entry.uuid));
        fields
    });
    json!({
        "version": format!("CLOG-{:02}.{}", it.version.0, it.version.1),
        "is_big_endian": it.is_big_endian, "is_finalized": it.is_finalized,
        "block_size": it.block_size, "num_buffered_blocks": it.num_buffered_blocks,
        if it.version >= (2, 43) { "max_comm_world_size" } else { "comm_world_size" }: it.comm_world_size,
        "max_thread_count": it.max_thread_count,
        "known_eventID_start": it.known_event_id_start, "user_eventID_start": it.user_event_id_start,
        "known_solo_eventID_start": it.known_solo_event_id_start,
        "user_solo_eventID_start": it.user_solo_event_id_start,
        "known_stateID_count": it.known_state_id_count, "user_stateID_count": it.user_state_id_count,
        "known_solo_eventID_count": it.known_solo_event_id_count,
        "user_solo_eventID_count": it.user_solo_event_id_count,
        "commtable_fptr": it.commtable_fptr, "comm_table": it.commtable_fptr.map(|_| table.collect::<Value>()),
    })
}
