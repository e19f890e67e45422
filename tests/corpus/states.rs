//! State and slice totals against those of Perfetto's trace processor, in `NAME.states.json`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tracenom::SchedReader;
use tracenom::analysis::sched::{Activity, Interval, Slice, intervals, slices};
use tracenom::sched::{Event, EventKind, StateKind, Timestamp};

const ENDING: &str = ".states.json";

/// The traces whose states the processor gets wrong. The folders' READMEs say how.
const WRONG_STATES: [&str; 2] = ["duplicate", "systing-server"];

/// The trace that the processor moves to another clock, whose rate differs by less than this many
/// nanoseconds over the recording.
const OTHER_CLOCK: (&str, u64) = ("mono-raw", 131_000);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Group {
    Running,
    Waiting,
    Sleeping,
    Uninterruptible,
    /// All but running, in a trace whose waits the processor starts at another event.
    OffCpu,
}

/// What the comparison must know of a trace.
#[derive(Default)]
struct Facts {
    /// The time by which every CPU has switched. The processor drops events before it.
    settled: u64,
    has_wakeups: bool,
    has_losses: bool,
}

impl Facts {
    fn of(events: &[Event]) -> Self {
        let (mut facts, mut firsts) = (Self::default(), HashMap::new());
        for event in events {
            match (&event.kind, event.time) {
                (EventKind::Switch(_) | EventKind::SwitchIn(_), Some(Timestamp::Nanos(time))) => {
                    facts.settled = facts.settled.max(*firsts.entry(event.cpu).or_insert(time));
                }
                (EventKind::Wakeup(_), _) => facts.has_wakeups = true,
                (EventKind::Lost(_), _) => facts.has_losses = true,
                _ => {}
            }
        }
        facts
    }

    fn merged(&self, group: Group) -> Group {
        if self.has_wakeups && group != Group::Running { Group::OffCpu } else { group }
    }
}

pub fn check(path: &Path) {
    let stem = path.to_str().unwrap().strip_suffix(ENDING).unwrap();
    let name = Path::new(stem).file_name().unwrap().to_str().unwrap();
    let traces = [".pftrace", ".pftrace.gz", ".pftrace.zip"].map(|it| format!("{stem}{it}"));
    let trace = traces.into_iter().map(PathBuf::from).find(|it| it.exists()).unwrap();
    let rows: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let items = SchedReader::open(trace).unwrap().into_events();
    if rows.is_empty() {
        return assert_eq!(intervals(items).flatten().count(), 0);
    }
    let events: Vec<_> = items.map(Result::unwrap).collect();
    let (facts, stream) = (Facts::of(&events), || events.iter().cloned().map(Ok));
    let intervals: Vec<_> = intervals(stream()).map(Result::unwrap).collect();
    let slices: Vec<_> = slices(stream()).map(Result::unwrap).collect();
    let drift = if name == OTHER_CLOCK.0 { OTHER_CLOCK.1 } else { 0 };
    let mut faults = vec![];
    for row in &rows {
        let is_own = |tid: i32| row["tid"] == tid;
        if !WRONG_STATES.contains(&name) {
            let own: Vec<_> = intervals.iter().filter(|it| is_own(it.thread.tid)).collect();
            faults.extend(compare_states(row, &own, &facts, drift));
        }
        let own: Vec<_> = slices.iter().filter(|it| is_own(it.thread.tid)).collect();
        faults.extend(compare_slices(row, &own, &facts, drift));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The processor's total is at least what we prove, and exceeds it by no more than what we doubt.
fn compare_states(row: &Value, own: &[&Interval], facts: &Facts, drift: u64) -> Vec<String> {
    let (mut ours, mut theirs) = (HashMap::<_, u64>::new(), HashMap::<_, u64>::new());
    let mut doubted = drift;
    let mut reached = own.first().map_or(0, |it| it.start);
    for interval in own {
        doubted += interval.start.saturating_sub(reached);
        reached = interval.end;
        let group = match interval.activity {
            Activity::Running { .. } => Group::Running,
            Activity::Runnable { .. } => Group::Waiting,
            Activity::Blocked { state: StateKind::Uninterruptible, .. } => Group::Uninterruptible,
            Activity::Blocked { .. } => Group::Sleeping,
        };
        if interval.is_complete && interval.start > facts.settled {
            *ours.entry(facts.merged(group)).or_default() += interval.duration();
        } else if !interval.is_lower_bound() {
            doubted += interval.duration();
        }
    }
    for (state, nanos) in row["state_ns"].as_object().unwrap() {
        let group = match state.as_str() {
            "Running" => Group::Running,
            "R" | "R+" => Group::Waiting,
            "D" | "DK" => Group::Uninterruptible,
            "X" | "Z" | "x" => continue,
            _ => Group::Sleeping,
        };
        *theirs.entry(facts.merged(group)).or_default() += nanos.as_u64().unwrap();
    }
    let groups =
        [Group::Running, Group::Waiting, Group::Sleeping, Group::Uninterruptible, Group::OffCpu];
    let fault = |group| {
        let [ours, theirs] = [&ours, &theirs].map(|it| it.get(&group).copied().unwrap_or(0));
        let tid = &row["tid"];
        (!(ours.saturating_sub(drift)..=ours + doubted).contains(&theirs))
            .then(|| format!("{tid} {group:?}: {ours} and {doubted} in doubt, against {theirs}"))
    };
    groups.into_iter().filter_map(fault).collect()
}

/// The totals are equal, unless we give slices up at a loss that the processor pairs across.
fn compare_slices(row: &Value, own: &[&Slice], facts: &Facts, drift: u64) -> Option<String> {
    let expected = |key: &str| row[key].as_u64().unwrap();
    for slice in own {
        assert_eq!(slice.times.iter().map(|it| it.1).sum::<u64>(), slice.duration(), "{slice}");
    }
    let closed = || own.iter().filter(|it| it.is_closed);
    let (count, nanos) = (closed().count() as u64, closed().map(|it| it.duration()).sum::<u64>());
    let has_every_begin = own.len() as u64 == expected("slices") + expected("unfinished_slices");
    let is_equal = count == expected("slices") && nanos.abs_diff(expected("slice_ns")) <= drift;
    let is_less = count < expected("slices") && nanos <= expected("slice_ns");
    (!(has_every_begin && (is_equal || (facts.has_losses && is_less)))).then(|| {
        format!("{count} of {} slices are closed, for {nanos} ns, against {row}", own.len())
    })
}
