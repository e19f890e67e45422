//! perf.data and trace.dat files, against their expected values and the text that their tool printed.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::{Cursor, Read};
use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tracenom::analysis::sched::{Activity, Cause, Interval, intervals};
use tracenom::sched::{Event, EventKind, KernelSymbols, SwitchEvent};
use tracenom::{AnyReader, SchedReader};

use crate::{json, unpacked};

/// The expected counts and switches, by path and from a pipe.
pub fn check(path: &Path) {
    let reader = || SchedReader::open(path).unwrap();
    if path.ends_with("perf-killed.data") {
        let items: Vec<_> = reader().events().collect();
        assert!(matches!(&items[..], [Err(it)] if it.to_string().contains("killed")), "{items:?}");
        return;
    }
    assert!(AnyReader::open(path).unwrap().format().is_sched());
    let events = all(reader());
    assert_eq!(counts(&events), json::values(path.with_extension("counts.json"))[0]);
    assert!(events.iter().zip(1..).all(|(event, ordinal)| event.line == ordinal));

    let switches: Vec<_> = reader().switches().map(Result::unwrap).collect();
    let expected = json::values(path.with_extension("switches.jsonl.gz"));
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

/// The counts of a large file, and the digest of its switches that its folder's README gives.
pub fn check_large(path: &Path) {
    let name = path.file_name().unwrap().to_str().unwrap();
    let bytes = if name.ends_with(".xz") { unpacked(path) } else { std::fs::read(path).unwrap() };
    let stem = name.split('.').next().unwrap().trim_end_matches("-zstd");
    let reader = || SchedReader::new_seekable(Cursor::new(&bytes));
    let expected = json::values(path.with_file_name(format!("{stem}.counts.json")));
    assert_eq!(counts(reader().events().map(Result::unwrap)), expected[0]);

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
