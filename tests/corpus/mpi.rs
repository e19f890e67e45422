//! States and messages against the drawables of Argonne's converter.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use tracenom::ClogReader;
use tracenom::analysis::mpi::{Item, Lane, MpiTrace, UnmatchedKind};

use crate::beside;
use crate::json::{self, hex, latin1};

pub fn check(drawables: &Path) {
    let path = Path::new(drawables.to_str().unwrap().strip_suffix(".drawables.jsonl.gz").unwrap());
    let mut reader = ClogReader::open(path).unwrap();
    assert!(reader.records().all(|record| record.is_ok()));
    let sizes = reader
        .preamble()
        .and_then(|it| Some((it.comm_world_size?, it.max_thread_count.unwrap_or(1))));
    let lane_of = |line: &Value| {
        let line = line.as_i64().unwrap() as i32;
        let (icomm, rank, thread) =
            sizes.map_or((0, line, 0), |(w, t)| (line / t / w, line / t % w, line % t));
        Lane { process: reader.world_rank(icomm, rank).unwrap(), thread }.to_string()
    };
    let version = reader.preamble().map(|it| it.version);
    let mut expected = vec![];
    for it in json::values(drawables) {
        let (from, to) = (lane_of(&it["start_line"]), lane_of(&it["end_line"]));
        let (kind, times) = (&it["kind"], json!([it["start"], it["end"]]));
        // With no communicator in the log, the converter takes a peer with one's own number for oneself.
        if kind == "arrow" && from == to && version < Some((2, 30)) {
            continue;
        }
        expected.push(if kind == "arrow" {
            json!({"kind": kind, "times": times, "lanes": [from, to], "values": it["values"]})
        } else {
            json!({
                "kind": kind, "times": times, "lanes": [from, to], "name": it["name"], "bytes": it["bytes"],
                "etypes": [it["start_etype"], it["final_etype"]], "values": it["values"],
            })
        });
    }

    let mut trace = MpiTrace::open(path).unwrap();
    let items: Vec<_> = trace.by_ref().map(Result::unwrap).collect();
    let is_clog1 = reader.preamble().is_none();
    let (mut got, mut unmatched) = (vec![], 0);
    let mut drawable = |kind: &str, id, lane: Lane, times: [f64; 2], data: &[u8]| {
        let it = &trace.legend()[id];
        let is_nameless =
            it.name.starts_with(format!("{kind} {}", it.etypes.unwrap()[0]).as_bytes());
        let values = it.arguments(data).filter(|_| !it.format.is_empty());
        got.push(json!({
            "kind": kind, "times": times, "lanes": [lane.to_string(), lane.to_string()], "etypes": it.etypes,
            "name": (!is_nameless).then(|| latin1(&it.name)), "bytes": (!data.is_empty() && !is_clog1).then(|| hex(data)),
            "values": values.map(|(_, value)| json::value(Ok(value))).collect::<Value>(),
        }));
    };
    let mut arrows = vec![];
    for item in &items {
        match item {
            Item::State(it) => drawable("state", it.kind, it.lane, [it.start, it.end], &it.data),
            // The converter has no solo events in CLOG-1.
            Item::Solo(it) if !is_clog1 => {
                drawable("event", it.kind, it.lane, [it.time; 2], &it.data)
            }
            Item::Message(it) => arrows.push(it),
            Item::Unmatched(it) => {
                unmatched += u64::from(!matches!(it.what, UnmatchedKind::End(_)))
            }
            _ => {}
        }
    }
    got.extend(arrows.iter().map(|it| {
        let lanes = [it.from.to_string(), it.to.to_string()];
        json!({"kind": "arrow", "times": [it.sent, it.received], "lanes": lanes, "values": [it.tag, it.size]})
    }));
    forgive_lost_sizes(&mut expected, &got);
    let records = json::values(beside(path, "records.jsonl.gz"));
    forget_cut_sizes(&mut expected, &records);
    if version == Some((2, 30)) {
        unswap_names(&mut expected, &records);
    }
    let events = records
        .iter()
        .filter(|it| ["raw", "bare", "cargo"].contains(&it["type"].as_str().unwrap()))
        .map(|it| {
            let [icomm, rank, thread] =
                ["icomm", "rank", "thread"].map(|key| it[key].as_i64().unwrap_or(0) as i32);
            let lane = Lane { process: reader.world_rank(icomm, rank).unwrap(), thread };
            (lane.to_string(), it["etype"].clone(), it["time"].as_f64().unwrap())
        });
    nest_recursion(&mut expected, events);
    json::assert_same_set(got, expected);
    // The converter does not count open states that have no definition.
    assert!(unmatched >= json::values(beside(path, "meta.json"))[0]["unmatched"].as_u64().unwrap());
}

/// The converter gives size 0 to a message whose receive was logged first.
fn forgive_lost_sizes(expected: &mut [Value], got: &[Value]) {
    let key = |it: &Value| format!("{}{}{}", it["times"], it["lanes"], it["values"][0]);
    let sizes: BTreeMap<_, _> = got
        .iter()
        .filter(|it| it["kind"] == "arrow")
        .map(|it| (key(it), &it["values"][1]))
        .collect();
    for it in expected {
        if it["kind"] == "arrow"
            && it["values"][1] == 0
            && it["times"][1].as_f64() <= it["times"][0].as_f64()
        {
            it["values"][1] = sizes[&key(it)].clone();
        }
    }
}

/// The converter believes a size that fills CLOG-1's string, although its last digits may be lost.
fn forget_cut_sizes(expected: &mut [Value], records: &[Value]) {
    let is_full = |it: &&Value| it["string"].as_str().is_some_and(|text| text.len() == 15);
    for send in records.iter().filter(|it| it["etype"] == -101).filter(is_full) {
        let is_its = |it: &&mut Value| it["kind"] == "arrow" && it["times"][0] == send["time"];
        expected.iter_mut().filter(is_its).for_each(|it| it["values"][1] = Value::Null);
    }
}

/// The converter shows the colour that the writer of 2.30 put in place of a name.
fn unswap_names(expected: &mut [Value], records: &[Value]) {
    for state in records.iter().filter(|it| it["type"] == "statedef" && it["format"] != "") {
        let is_its = |it: &&mut Value| it["etypes"][0] == state["start_etype"];
        expected.iter_mut().filter(is_its).for_each(|it| it["name"] = state["color"].clone());
    }
}

/// The converter ends the oldest open state of a kind. This gives each end the latest start instead.
///
/// `events` has the lane, the number and the time of each of the expected records.
fn nest_recursion(expected: &mut [Value], events: impl Iterator<Item = (String, Value, f64)>) {
    let mut starts = BTreeMap::<_, Vec<f64>>::new();
    events.for_each(|(lane, etype, time)| {
        starts.entry((lane, etype.as_i64())).or_default().push(time)
    });
    for it in expected.iter_mut().filter(|it| it["kind"] == "state") {
        let key = (it["lanes"][0].as_str().unwrap().to_owned(), it["etypes"][0].as_i64());
        let (starts, end) = (starts.get_mut(&key).unwrap(), it["times"][1].as_f64().unwrap());
        // Times can be equal, so the start that the converter took goes before a later equal one.
        let is_empty = it["times"][0] == end;
        let latest = starts.partition_point(|&start| start < end || (is_empty && start == end)) - 1;
        it["times"][0] = starts.remove(latest).into();
    }
}
