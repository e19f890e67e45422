use std::path::Path;

use serde_json::{Value, json};
use tracenom::slog::Location;
use tracenom::{ProfileEntry, ProfileReader, SlogReader};

use crate::json::{self, latin1, without};

pub fn profile_text(path: &Path) {
    let entries: Vec<_> =
        ProfileReader::open(path).unwrap().entries().map(Result::unwrap).collect();
    assert_profile(&entries, &path.with_extension("jsonl"));
}

fn assert_profile(entries: &[ProfileEntry], path: &Path) {
    // Java takes stale bytes for text: `stale_bytes_after_a_nul_are_never_text` names the difference.
    let text =
        std::fs::read_to_string(path).unwrap().replace("y\\u0000!", "y").replace(" onger", " ");
    let text = text.replace("\"onger\"", "\"\"");
    let expected: Vec<Value> = text.lines().map(|line| line.parse().unwrap()).collect();
    let fields = entries.iter().zip(&expected).map(|(it, expected)| {
        // Java reads bytes as Latin-1, and we escape those that are not UTF-8.
        let shown = it.to_string().replace("\\xe9", "\u{e9}");
        json!({
            "intvltype": it.intvltype, "bebits": it.bebits.map(|bebits| bebits as u8),
            "classtype": latin1(&it.classtype), "label": latin1(&it.label), "color": latin1(&it.color),
            "arg_labels": it.arg_labels.as_ref().map(|all| all.iter().map(latin1).collect::<Value>()),
            "to_string": expected["to_string"].as_str().map(|_| shown),
        })
    });
    json::assert_same(&fields.collect::<Vec<_>>(), &expected);
    assert_eq!(entries.len(), expected.len());
}

pub fn check(path: &Path) {
    let mut reader = SlogReader::open(path).unwrap();
    assert_profile(reader.profile(), &path.with_extension("profile.jsonl"));

    let place = |it: Location| json!([it.node, it.cpu, it.thread]);
    let got = reader.records().map(Result::unwrap).map(|it| {
        let fields = json!({
            "rectype": it.rectype, "intvltype": it.intvltype, "bebits": it.bebits as u8,
            "start": it.start, "duration": it.duration, "orig": place(it.orig), "dest": it.dest.map(place),
            "iaddr": it.iaddr, "assocs": it.assocs(), "args": it.args().collect::<Value>(),
        });
        without(fields, &[])
    });
    let expected = json::values(path.with_extension("records.jsonl.gz"))
        .into_iter()
        .filter(|record| record["sector"] == "cur" || record["sector"] == "out")
        .map(|record| without(record, &["frame", "sector", "size"]));
    json::assert_same(&got.collect::<Vec<_>>(), &expected.collect::<Vec<_>>());

    let (statistics, preview) = (reader.statistics().unwrap(), reader.preview().unwrap());
    let sets = statistics.sets.iter().map(|it| {
        json!({"rectype": it.rectype, "intvltype": it.intvltype, "label": latin1(&it.label), "bins": it.bins})
    });
    let threads = reader.threads().iter();
    let threads =
        threads.map(|it| json!([it.node, it.thread, it.os_process, it.os_thread, it.app_id]));
    let definitions = reader.definitions().iter();
    let definitions =
        definitions.map(|it| json!([it.intvltype, it.bebits as u8, it.assoc_count, it.arg_count]));
    let it = reader.header();
    let got = json!({
        "version": it.version, "frame_bytes": it.frame_size, "frame_reserved": it.frame_reserve,
        "max_frames": it.directory_slots, "increasing_start": u8::from(it.is_increasing_start),
        "increasing_end": u8::from(it.is_increasing_end), "reserve_used": u8::from(it.reserves_by_record),
        "offsets": {
            "statistics": it.statistics_offset, "preview": it.preview_offset, "profile": it.profile_offset,
            "threads": it.threads_offset, "recdefs": it.definitions_offset, "directory": it.directory_offset,
        },
        "preview": latin1(preview), "threads": threads.collect::<Value>(), "recdefs": definitions.collect::<Value>(),
        "statistics": {
            "start": statistics.start, "end": statistics.end, "nbin": statistics.bin_count,
            "sets": sets.collect::<Value>(),
        },
    });
    let meta = json::values(path.with_extension("meta.json")).remove(0);
    json::assert_same(&[got], &[without(meta, &["prev_dir", "next_dir", "frames"])]);
}
