//! Binary scheduler traces, against their expected values and the text that their tool printed.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::{Cursor, Read};
use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tracenom::analysis::sched::{Activity, Cause, Interval, intervals};
use tracenom::sched::{Event, EventKind, KernelSymbols, SwitchEvent};
use tracenom::{AnyReader, Format, SchedReader};

use crate::{json, unpacked};

/// The expected counts and switches, by path and from a pipe.
pub fn check(path: &Path) {
    let reader = || SchedReader::open(path).unwrap();
    if path.ends_with("perf-killed.data") {
        let items: Vec<_> = reader().events().collect();
        assert!(matches!(&items[..], [Err(it)] if it.to_string().contains("killed")), "{items:?}");
        return;
    }
    check_against(path, path);
}

/// As [`check`], for a Perfetto trace that may be wrapped or have no events.
pub fn check_perfetto(path: &Path) {
    assert_eq!(AnyReader::open(path).unwrap().format(), Format::Perfetto);
    let is_wrapped = path.extension().is_some_and(|it| it != "pftrace");
    let plain = if is_wrapped { path.with_extension("") } else { path.into() };
    // A trace with no events has an empty table of counts, or none.
    let counts = plain.with_extension("counts.json");
    if !counts.exists() || json::values(counts)[0] == json!({}) {
        let items: Vec<_> = SchedReader::open(path).unwrap().events().collect();
        assert!(
            matches!(&items[..], [Err(it)] if it.to_string().contains("no ftrace")),
            "{items:?}"
        );
    } else {
        check_against(path, &plain);
    }
}

/// Checks the trace at `path` against the expected values that lie beside `plain`.
fn check_against(path: &Path, plain: &Path) {
    let reader = || SchedReader::open(path).unwrap();
    assert!(AnyReader::open(path).unwrap().format().is_sched());
    let events = all(reader());
    assert_eq!(counts(&events), json::values(plain.with_extension("counts.json"))[0]);
    assert!(events.iter().zip(1..).all(|(event, ordinal)| event.line == ordinal));

    let switches: Vec<_> = reader().switches().map(Result::unwrap).collect();
    let (halves, mut expected): (Vec<_>, Vec<_>) =
        json::values(plain.with_extension("switches.jsonl.gz"))
            .into_iter()
            .partition(|row| row["prev_pid"].is_null());
    for row in expected.iter_mut().filter(|row| row["prev_state"].is_null()) {
        row["prev_state"] = row["prev_state_raw"].to_string().into();
    }
    let half = |event: &Event| match &event.kind {
        EventKind::SwitchIn(it) => {
            let nanos = event.time?.nanos()?;
            let time = format!("{}.{:09}", nanos / 1_000_000_000, nanos % 1_000_000_000);
            Some(json!([time, event.cpu, it.next_comm.to_string(), it.next_pid, it.next_prio]))
        }
        _ => None,
    };
    let columns =
        |row: &Value| json!(["ts", "cpu", "next_comm", "next_pid", "next_prio"].map(|it| &row[it]));
    assert_eq!(
        events.iter().filter_map(half).collect::<Vec<_>>(),
        halves.iter().map(columns).collect::<Vec<_>>()
    );
    switches.iter().zip(&expected).for_each(|(got, expected)| json::assert_switch(got, expected));
    assert_eq!(switches.len(), expected.len());
    let among_events = events.iter().cloned().filter_map(|it| SwitchEvent::try_from(it).ok());
    assert!(among_events.eq(switches), "`events` has other switches than `switches`");

    if path.is_file() {
        let bytes = std::fs::read(path).unwrap();
        assert!(all(SchedReader::new(&bytes[..])) == events, "a pipe gives other events");
    }
}

/// The same events, frames and intervals as the tool's text.
pub fn check_twin(path: &Path) {
    let mut reader = SchedReader::open(path).unwrap();
    let kallsyms = path.with_extension("kallsyms.xz");
    if kallsyms.exists() {
        reader = reader.with_kernel_symbols(KernelSymbols::read(&unpacked(&kallsyms)[..]).unwrap());
    }
    let lacks_symbols = !kallsyms.exists() && path.extension().is_some_and(|it| it == "data");
    let ours = all(reader);
    let theirs = all(SchedReader::open(path.with_extension("txt.gz")).unwrap());
    assert_eq!(ours.len(), theirs.len());
    let mut stale_frames = 0;
    for (ours, theirs) in ours.iter().zip(&theirs) {
        let place = format!("line {}", theirs.line);
        assert_eq!((ours.cpu, &ours.instance), (theirs.cpu, &theirs.instance), "{place}");
        // trace-cmd prints no time for a loss.
        assert_eq!(ours.time, theirs.time.or(ours.time), "{place}");
        match &ours.kind {
            // perf's text keeps the terms of `cpu-clock/freq=499/`.
            EventKind::Other(_) => {
                let name = theirs.name().split(|&byte| byte == b'/').next().unwrap();
                assert_eq!(ours.name(), name, "{place}");
            }
            kind => assert_eq!(*kind, theirs.kind, "{place}"),
        }
        if let (Some(ours), Some(theirs)) = (ours.flags, theirs.flags) {
            let parts =
                |it: tracenom::sched::Flags| (it.context(), it.irqs_off(), it.preempt_depth());
            assert_eq!(parts(ours), parts(theirs), "{place}");
        }
        if lacks_symbols {
            let innermost = |event: &Event| event.stack.frames().next().map(|it| it.address);
            assert_eq!(innermost(ours), innermost(theirs).or(innermost(ours)), "{place}");
        } else if !theirs.stack.is_empty() {
            let (mut ours, mut theirs) = (frames(ours), frames(theirs));
            // `trace-cmd report -N` prints only the eight frames that the format declares.
            if path.extension().is_some_and(|it| it == "dat") {
                ours.truncate(8);
            }
            // perf keeps a process's mappings past an exec, so it may name a file of the old program.
            if let (Some(""), Some(file)) = (ours.last().map(String::as_str), theirs.last_mut())
                && file.starts_with(['/', '['])
            {
                file.clear();
                stale_frames += 1;
            }
            assert_eq!(ours, theirs, "{place}");
        }
    }
    assert!(stale_frames <= ours.len() / 50, "{stale_frames} frames lack their files");
    json::assert_same(&timeline(ours), &timeline(theirs));
}

/// The switches and wakings of the kernel's own text of the same run, which covers a shorter time.
pub fn check_perfetto_twin(path: &Path) {
    let by_cpu = |path: &Path| {
        let mut by_cpu = BTreeMap::<_, Vec<_>>::new();
        for event in all(SchedReader::open(path).unwrap()) {
            let line = match event.kind {
                EventKind::Switch(it) => {
                    format!(
                        "{:?} {} {} {:?} {}",
                        it.prev_comm, it.prev_pid, it.prev_state, it.next_comm, it.next_pid
                    )
                }
                EventKind::Waking(it) => format!("{:?} wakes {:?} {}", event.tid, it.comm, it.pid),
                _ => continue,
            };
            by_cpu.entry(event.cpu).or_default().push(line);
        }
        by_cpu
    };
    let (ours, theirs) = (by_cpu(path), by_cpu(&path.with_extension("tracefs.txt")));
    assert!(!theirs.is_empty());
    for (cpu, theirs) in theirs {
        assert!(ours[&cpu].windows(theirs.len()).any(|run| run == theirs), "CPU {cpu:?}");
    }
}

/// The counts of a large file.
pub fn check_large_counts(path: &Path) {
    counted_bytes(path);
}

fn stem(path: &Path) -> &str {
    let name = path.file_name().unwrap().to_str().unwrap();
    name.split('.').next().unwrap().trim_end_matches("-zstd")
}

/// The bytes of a large file, once its counts have been checked.
fn counted_bytes(path: &Path) -> Vec<u8> {
    let is_packed = path.extension().is_some_and(|it| it == "xz");
    let bytes = if is_packed { unpacked(path) } else { std::fs::read(path).unwrap() };
    let expected = json::values(path.with_file_name(format!("{}.counts.json", stem(path))));
    let events = SchedReader::new_seekable(Cursor::new(&bytes)).into_events();
    assert_eq!(counts(events.map(Result::unwrap)), expected[0]);
    bytes
}

/// The counts of a large file, and the digest of its switches that its folder's README gives.
pub fn check_large(path: &Path) {
    let (bytes, stem) = (counted_bytes(path), stem(path));
    let reader = || SchedReader::new_seekable(Cursor::new(&bytes));
    let readme = std::fs::read_to_string(path.with_file_name("README.md")).unwrap();
    let row = readme.lines().find(|row| row.starts_with(&format!("| {stem}."))).unwrap();
    let expected = row.split('`').nth(1).unwrap();
    assert_eq!(digest(reader()), expected);
    assert_eq!(digest(SchedReader::new(&bytes[..])), expected);
}

fn digest(mut reader: SchedReader<impl Read>) -> String {
    let mut text = String::new();
    for SwitchEvent { time, cpu, switch, .. } in reader.switches().map(Result::unwrap) {
        let (time, cpu) = (time.unwrap().nanos().unwrap(), cpu.unwrap());
        writeln!(text, "{time} {cpu} {} {}", switch.prev_pid, switch.next_pid).unwrap();
    }
    json::hex(&Sha256::digest(text))
}

fn all(reader: SchedReader<impl Read>) -> Vec<Event> {
    reader.into_events().map(Result::unwrap).collect()
}

fn counts<E: std::borrow::Borrow<Event>>(events: impl IntoIterator<Item = E>) -> Value {
    let mut counts = BTreeMap::<String, u64>::new();
    for name in events.into_iter().flat_map(|event| crate::sched::recorded_names(event.borrow())) {
        *counts.entry(name).or_default() += 1;
    }
    json!(counts)
}

/// The function of each frame in the kernel, and the file of each other one.
fn frames(event: &Event) -> Vec<String> {
    let name = |frame: tracenom::sched::Frame<'_>| match frame.module {
        // perf renames the kernel's `[vdso]` in a 32-bit process.
        Some(file) if file.starts_with(b"[vdso") => Some("[vdso]".to_owned()),
        Some(file) if file.starts_with(b"/") && !file.ends_with(b".ko") => Some(file.to_string()),
        _ => frame.symbol.map(|symbol| symbol.to_string()),
    };
    event.stack.frames().map(|frame| name(frame).unwrap_or_default()).collect()
}

/// The intervals, less the context of each wake-up, which perf's text does not show.
fn timeline(events: Vec<Event>) -> Vec<Value> {
    let plain = |it: Interval| {
        let activity = match it.activity {
            Activity::Runnable { cause: Cause::Woken(_), cpu } => format!("woken {cpu:?}"),
            Activity::Blocked { state, .. } => format!("{state:?}"),
            other => format!("{other:?}"),
        };
        json!([
            it.start,
            it.thread.to_string(),
            it.prio,
            it.end,
            it.doubt.map(|it| it.to_string()),
            activity
        ])
    };
    let mut timeline: Vec<_> = intervals(events.into_iter().map(Ok)).flatten().map(plain).collect();
    timeline.sort_by_cached_key(Value::to_string);
    timeline
}
