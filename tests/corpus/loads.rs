//! The times of each CPU against the recording's span, and against its switches.

use std::collections::BTreeMap;
use std::path::Path;

use tracenom::SchedReader;
use tracenom::analysis::sched::{Window, loads};
use tracenom::sched::EventKind;

pub fn check(path: &Path) {
    let mut stream = loads(SchedReader::open(path).unwrap().into_events(), Window::ALL);
    let all: Vec<_> = stream.by_ref().flatten().collect();
    for load in &all {
        for cpu in &load.cpus {
            assert_eq!(cpu.covered_time() + cpu.unknown_time, load.end - load.start);
            assert_eq!(cpu.threads.iter().map(|it| it.time).sum::<u64>(), cpu.busy_time);
            let Some(queue) = cpu.queue else { continue };
            assert!(queue.mean() <= queue.max.into() && cpu.covered_time() <= queue.span);
            assert!(queue.is_lower_bound || cpu.covered_time() == queue.span);
        }
    }
    let coverage = stream.coverage();
    let [load] = &all[..] else { return };
    if coverage.whole < coverage.span || coverage.is_filtered || coverage.recordings > 1 {
        return;
    }
    let mut first_switches = BTreeMap::new();
    for event in SchedReader::open(path).unwrap().into_events().flatten() {
        if matches!(event.kind, EventKind::Switch(_) | EventKind::SwitchIn(_)) {
            first_switches.entry(event.cpu).or_insert(event.time.and_then(|time| time.nanos()));
        }
    }
    for cpu in &load.cpus {
        let since = first_switches.get(&Some(cpu.cpu)).copied().flatten().unwrap_or(load.end);
        assert_eq!(cpu.covered_time(), load.end - since, "CPU {}", cpu.cpu);
    }
}
