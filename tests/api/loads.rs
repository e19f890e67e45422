//! The load of each CPU, and the totals of each process.

use std::collections::{BTreeMap, HashMap};

use tracenom::SchedReader;
use tracenom::analysis::sched::{CpuLoad, Load, Summary, Window, intervals, loads};
use tracenom::sched::EventKind;

use crate::generate::machine::recording;
use crate::harness::events;
use crate::timelines::trace;

fn of(text: &str, window: Window) -> Vec<Load> {
    loads(SchedReader::new(text.as_bytes()).into_events(), window).map(Result::unwrap).collect()
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Figures {
    busy: u64,
    idle: u64,
    switches: u64,
    waited: u64,
    max: u32,
}

fn figures(cpu: &CpuLoad) -> Figures {
    let (waited, max) = cpu.queue.map_or((0, 0), |queue| (queue.wait_time, queue.max));
    Figures { busy: cpu.busy_time, idle: cpu.idle_time, switches: cpu.switches, waited, max }
}

/// Replays the events of a whole recording, and counts each queue between any two of them.
fn brute_force(text: &str, window: Window) -> Vec<Figures> {
    let (mut all, mut last) = (BTreeMap::<u32, Figures>::new(), 0);
    let (mut running, mut queued) = (HashMap::<u32, i32>::new(), HashMap::<i32, u32>::new());
    for event in events(text) {
        let Some(now) = event.time.and_then(|time| time.nanos()) else { continue };
        let time = now.min(window.to).saturating_sub(last.max(window.from));
        last = now;
        for (cpu, &tid) in running.iter().filter(|_| time > 0) {
            let it = all.entry(*cpu).or_default();
            *(if tid == 0 { &mut it.idle } else { &mut it.busy }) += time;
            let length = queued.values().filter(|&queue| queue == cpu).count() as u32;
            (it.waited, it.max) = (it.waited + time * u64::from(length), it.max.max(length));
        }
        match &event.kind {
            EventKind::Switch(it) => {
                let cpu = event.cpu.unwrap();
                all.entry(cpu).or_default().switches +=
                    u64::from((window.from..=window.to).contains(&now));
                running.insert(cpu, it.next_pid);
                queued.remove(&it.next_pid);
                if it.prev_pid != 0 && it.prev_state.to_string().starts_with('R') {
                    queued.insert(it.prev_pid, cpu);
                }
            }
            EventKind::Wakeup(it) => drop(queued.insert(it.pid, it.target_cpu.unwrap())),
            EventKind::MigrateTask(it) => {
                queued.entry(it.pid).and_modify(|cpu| *cpu = it.dest_cpu);
            }
            _ => {}
        }
    }
    all.into_values().collect()
}

#[test]
fn generated_recordings_match_a_replay() {
    for (seed, count) in [(1, 2000), (2, 2000), (3, 120_000)] {
        let text = recording(seed, count);
        let Load { start, end, .. } = of(&text, Window::ALL)[0];
        let third = (end - start) / 3;
        for window in [Window::ALL, Window { from: start + third, to: end - third }] {
            let cpus = &of(&text, window)[0].cpus;
            assert_eq!(cpus.iter().map(figures).collect::<Vec<_>>(), brute_force(&text, window));
            assert!(cpus.iter().all(|cpu| !cpu.queue.unwrap().is_lower_bound));
        }
    }
}

#[test]
fn a_wait_that_ends_long_after_the_peak_counts_in_it() {
    let mut script = "1 0 - 0 R ==> 1; 2 0 - 1 wakeup 9; 3 0 - 1 wakeup 2; 4 0 - 1 wakeup 3; \
        5 0 - 1 R ==> 3; 6 0 - 3 S ==> 1"
        .to_owned();
    for time in (10..60_000).step_by(2) {
        script += &format!("; {time} 0 - 1 R ==> 2; {} 0 - 2 R ==> 1", time + 1);
    }
    let text = trace(&script);
    let got = figures(&of(&text, Window::ALL)[0].cpus[0]);
    assert_eq!((got.max, &got), (3, &brute_force(&text, Window::ALL)[0]));
}

#[test]
fn what_is_not_known_is_never_idle() {
    let text = trace("0 1 - 5 wakeup 7; 10 0 - 0 R ==> 7; 30 0 - 7 S ==> 0; 100 1 - 5 print: x");
    let cpus = &of(&text, Window::ALL)[0].cpus;
    let times =
        |cpu: &CpuLoad| [cpu.busy_time, cpu.idle_time, cpu.unknown_time].map(|it| it / 1000);
    assert_eq!(cpus.iter().map(times).collect::<Vec<_>>(), [[20, 70, 10], [0, 0, 100]]);
    assert_eq!(cpus[1].queue, None);
}

#[test]
fn a_partial_recording_gives_lower_bounds() {
    let whole = recording(4, 4000);
    let truth = &of(&whole, Window::ALL)[0].cpus;
    let cuts: [fn(usize, &str) -> bool; 4] = [
        |_, line| line.contains("[002]"),
        |at, line| line.contains("[001]") && (1000..2000).contains(&at),
        |_, line| line.contains("sched_wak"),
        |_, line| line.contains("sched_migrate"),
    ];
    for is_cut in cuts {
        let kept = whole.lines().enumerate().filter(|(at, line)| !is_cut(*at, line));
        let text: String = kept.flat_map(|(_, line)| [line, "\n"]).collect();
        for (cpu, truth) in of(&text, Window::ALL)[0].cpus.iter().zip(truth) {
            assert!(cpu.queue.is_none_or(|queue| queue.is_lower_bound));
            let (got, truth) = (figures(cpu), figures(truth));
            assert!(got.busy <= truth.busy && got.idle <= truth.idle, "{got:?} {truth:?}");
            assert!(got.max <= truth.max && got.waited <= truth.waited, "{got:?} {truth:?}");
        }
    }
}

#[test]
fn joined_recordings_stay_apart() {
    let parts = [recording(5, 600), recording(6, 600)];
    let all = of(&parts.concat(), Window::ALL);
    assert_eq!(all.iter().map(|load| load.recording).collect::<Vec<_>>(), [0, 1]);
    for (load, text) in all.iter().zip(&parts) {
        assert_eq!(
            load.cpus.iter().map(figures).collect::<Vec<_>>(),
            brute_force(text, Window::ALL)
        );
    }
}

#[test]
fn a_process_has_the_waits_of_all_its_threads() {
    for count in [2000, 80_000] {
        let text = recording(7, count);
        let (mut summary, mut as_one) = (Summary::new(), Summary::new());
        for interval in intervals(SchedReader::new(text.as_bytes()).into_events()) {
            let mut interval = interval.unwrap();
            let is_member = interval.thread.tid % 2 == 1;
            std::sync::Arc::make_mut(&mut interval.thread).tgid = is_member.then_some(1);
            summary.add(&interval);
            if is_member {
                std::sync::Arc::make_mut(&mut interval.thread).id = 0;
                as_one.add(&interval);
            }
        }
        let (known, unknown): (Vec<_>, Vec<_>) =
            summary.processes().into_iter().partition(|it| it.tgid.is_some());
        assert!(known.len() == 1 && unknown.len() > 1 && unknown.iter().all(|it| it.threads == 1));
        let [got, expected] = [&known[0].total, as_one.threads().next().unwrap()].map(|row| {
            let percentiles = [50.0, 99.0, 100.0].map(|it| row.waits.percentile(it));
            (row.run_time, row.blocked_time, row.waits.count(), row.waits.mean(), percentiles)
        });
        assert_eq!(got, expected);
    }
}
