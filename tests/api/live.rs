//! The analyses on a source that is still being written, and on switches alone.

use std::cell::Cell;
use std::io;

use tracenom::analysis::sched::{Activity, Interval, intervals};
use tracenom::sched::Event;
use tracenom::{ErrorKind, Result, SchedReader};

const TRACE: &str = "tests/data/sched/perf-ordinary-kv-ns.txt";

fn events() -> impl Iterator<Item = Result<Event>> {
    SchedReader::open(TRACE).unwrap().into_events()
}

/// The same events, each after a `WouldBlock`.
fn halting_events() -> impl Iterator<Item = Result<Event>> {
    events().flat_map(|event| [Err(io::Error::from(io::ErrorKind::WouldBlock).into()), event])
}

/// The thread and the ends of each run.
fn runs(intervals: impl Iterator<Item = Result<Interval>>) -> Vec<(i32, u64, u64)> {
    let is_run =
        |it: &Interval| matches!(it.activity, Activity::Running { .. }) && !it.is_lower_bound();
    intervals
        .map(Result::unwrap)
        .filter(is_run)
        .map(|it| (it.thread.tid, it.start, it.end))
        .collect()
}

#[test]
fn switches_give_the_runs_that_events_give() {
    let expected = runs(intervals(events()));
    assert!(expected.len() > 100);
    assert_eq!(runs(intervals(SchedReader::open(TRACE).unwrap().switches())), expected);
    assert_eq!(runs(intervals(SchedReader::open(TRACE).unwrap().into_switches())), expected);
}

#[test]
fn the_type_of_the_events_is_inferred() {
    assert_eq!(intervals("".lines().map(str::parse)).count(), 0);
    assert_eq!(intervals(std::iter::empty()).count(), 0);
    assert_eq!(intervals([]).count(), 0);
}

#[test]
fn an_interval_comes_within_the_events_that_may_be_held() {
    for most in [0, 8] {
        let read = Cell::new(0_usize);
        let endless = std::iter::repeat_with(|| {
            let step = read.replace(read.get() + 1);
            let (prev, next) = (1 + step % 2, 2 - step % 2);
            format!("t-{prev} [000] 1.{step:06}: sched_switch: t:{prev} [120] R ==> t:{next} [120]")
                .parse()
        });
        for interval in intervals(endless).hold_back(most).take(500) {
            let last_needed = (interval.unwrap().end as usize - 1_000_000_000) / 1000;
            assert!(read.get() <= last_needed + 1 + 2 * most);
        }
    }
}

#[test]
fn holding_little_back_finds_the_same_runs() {
    assert_eq!(runs(intervals(events()).hold_back(0)), runs(intervals(events())));
}

#[test]
fn would_block_is_passed_on_and_is_no_damage() {
    let (mut halting, mut steady) = (intervals(halting_events()), intervals(events()));
    let (found, errors): (Vec<_>, Vec<_>) = halting.by_ref().partition(Result::is_ok);
    assert_eq!(errors.len(), events().count());
    assert!(errors.into_iter().all(|it| matches!(it.unwrap_err().kind(), ErrorKind::Io(_))));
    assert!(found.into_iter().flatten().eq(steady.by_ref().flatten()));
    assert_eq!(halting.coverage(), steady.coverage());
}

#[cfg(feature = "perfetto")]
#[test]
fn would_block_leaves_an_export_as_it_was() {
    use tracenom::export::perfetto::write_events;
    let (mut halting, mut steady, mut errors) = (vec![], vec![], 0);
    write_events(halting_events(), &mut halting, |_| errors += 1).unwrap();
    write_events(events(), &mut steady, |error| panic!("{error}")).unwrap();
    assert_eq!(errors, events().count());
    assert!(halting == steady);
}
