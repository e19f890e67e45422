use std::collections::BTreeMap;
use std::path::Path;

use tracenom::SchedReader;
use tracenom::sched::{Event, EventKind};

use crate::json;

pub fn check(path: &Path) {
    let counts = path.with_extension("counts.json");
    if !counts.exists() {
        return public(path);
    }
    let expected = json::values(path.with_extension("switches.jsonl.gz"));
    let switches: Vec<_> =
        SchedReader::open(path).unwrap().switches().map(Result::unwrap).collect();
    for (switch, expected) in switches.iter().zip(&expected) {
        json::assert_switch(switch, expected);
    }
    assert_eq!(switches.len(), expected.len());

    let mut got = BTreeMap::<String, u64>::new();
    for event in SchedReader::open(path).unwrap().events() {
        for name in recorded_names(&event.unwrap()) {
            *got.entry(name).or_default() += 1;
        }
    }
    assert_eq!(serde_json::json!(got), json::values(counts)[0]);
}

/// The names of the binary records that an event was printed from.
pub fn recorded_names(event: &Event) -> Vec<String> {
    let name = event.name().to_string();
    let payload =
        if let EventKind::Other(other) = &event.kind { other.payload() } else { "".into() };
    let names: &[&str] = match &*name {
        "lost" => &[],
        _ if name.starts_with("PERF_RECORD_") => &[],
        "stack" => &["kernel_stack"],
        "tracing_mark_write" => &["print"],
        "cpu-clock/freq=499/" => &["cpu-clock"],
        "sys_kill" if payload.starts_with(b"(") => &["sys_enter_kill"],
        "sys_kill" => &["sys_exit_kill"],
        "funcgraph_entry" if payload.ends_with(b";") => &["funcgraph_entry", "funcgraph_exit"],
        other => &[other],
    };
    names.iter().map(|name| name.to_string()).collect()
}

/// A public file has only a count of switch lines, in its folder's README.
fn public(path: &Path) {
    let name = path.file_name().unwrap().to_str().unwrap();
    let readme = std::fs::read_to_string(path.with_file_name("README.md")).unwrap();
    let row = readme.lines().find(|row| row.starts_with(&format!("| `{name}`"))).unwrap();
    let expected: usize = row.rsplit(" | ").nth(1).unwrap().parse().unwrap();

    let (switches, errors): (Vec<_>, Vec<_>) =
        SchedReader::open(path).unwrap().switches().partition(Result::is_ok);
    let errors: Vec<_> = errors.into_iter().map(|error| error.unwrap_err().to_string()).collect();
    // The last line of this file stops in the middle of a switch, which the README counts.
    let cut = usize::from(name == "trace-cmd-unsorted.txt");
    assert_eq!((switches.len() + cut, errors.len()), (expected, cut), "{errors:#?}");
    let events = SchedReader::open(path).unwrap().into_events();
    let is_switch = |event: &Event| matches!(event.kind, EventKind::Switch(_));
    assert_eq!(events.flatten().filter(is_switch).count(), switches.len());
}
