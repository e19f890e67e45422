//! What the scheduler analyses keep has a limit, and reaching it gives no false answer.

use std::iter::once;

use tracenom::analysis::sched::{Doubt, Summary, Window, intervals, loads, slices};
use tracenom::sched::{Event, EventKind, Stack, Timestamp};
use tracenom::{ErrorKind, Result, SchedReader};

const IDLE: i32 = 0;
const STACK_BYTES: usize = 64 << 10;

fn event(payload: &str) -> Event {
    format!("t-1 [000] 1.000000: {payload}").parse().unwrap()
}

/// A switch on CPU 0 from a thread that leaves in `state`.
fn switch(prev: i32, state: &str, next: i32) -> Event {
    let mut event = event(&format!("sched_switch: t:{prev} [120] {state} ==> t:{next} [120]"));
    (event.tid, event.tgid) = (Some(prev), Some(prev));
    event
}

fn deep_stack() -> Stack {
    let text = format!("t 1 [000] 1.000000: cycles:\n\t1000 {} (app)\n", "f".repeat(STACK_BYTES));
    SchedReader::new(text.as_bytes()).events().next().unwrap().unwrap().stack
}

/// The thread `tid` takes the idle CPU, and then sleeps with `stack`.
fn sleep(tid: i32, stack: &Stack) -> [Event; 2] {
    let mut out = switch(tid, "S", IDLE);
    out.stack = stack.clone();
    [switch(IDLE, "R", tid), out]
}

/// The events as one recording, a millisecond apart.
fn timed(events: impl Iterator<Item = Event>) -> impl Iterator<Item = Result<Event>> {
    events.zip(1..).map(|(mut event, line)| {
        (event.line, event.time) = (line, Some(Timestamp::Nanos(line * 1_000_000)));
        Ok(event)
    })
}

/// The message of the limit that ends `items`.
fn limit_of<T>(mut items: impl Iterator<Item = Result<T>>) -> String {
    let error = items.find_map(Result::err).unwrap();
    assert!(matches!(error.kind(), ErrorKind::Limit { .. }) && items.next().is_none(), "{error}");
    error.to_string()
}

const KEPT: &str =
    "over the limit of 67108864 bytes of stacks and queues for threads that sleep or wait";

#[test]
fn too_many_threads_asleep_with_deep_stacks_end_the_analysis() {
    let stack = deep_stack();
    let most = allocation_counter::measure(|| {
        let events = (1..5000).flat_map(|tid| sleep(tid, &stack));
        assert_eq!(limit_of(intervals(timed(events))), KEPT);
    });
    assert!(most.bytes_max < 80 << 20, "{most:?}");
}

#[test]
fn the_stacks_of_sleeps_that_are_over_do_not_count() {
    let stack = deep_stack();
    let events = (0..3000).flat_map(|turn| sleep(1 + turn % 1000, &stack));
    let sleeps = intervals(timed(events)).map(Result::unwrap).filter(|it| it.thread.tid != IDLE);
    // Each turn gives a run and a sleep, but the last sleep has no length.
    assert_eq!(sleeps.count(), 2 * 3000 - 1);
}

#[test]
fn the_name_of_a_blocked_function_is_cut() {
    let reason =
        event(&format!("sched_blocked_reason: pid=1 iowait=1 caller={}", "f".repeat(5000)));
    let events = [switch(1, "D", IDLE), reason, switch(IDLE, "R", 1)];
    let block = intervals(timed(events.into_iter())).flatten().find(|it| it.reason.is_some());
    assert_eq!(block.unwrap().blocked_function().unwrap().len(), 1024);
}

#[test]
fn open_slices_whose_delays_take_too_much_room_come_as_not_closed() {
    let stack = deep_stack();
    let most = allocation_counter::measure(|| {
        let events = (0..2000).flat_map(|turn| {
            let (tid, mut begin) = (1 + turn % 10, event("tracing_mark_write: B|1|work"));
            begin.tid = Some(tid);
            let [on, off] = sleep(tid, &stack);
            [on, begin, off]
        });
        let doubts: Vec<_> = slices(timed(events)).map(|it| it.unwrap().doubt).collect();
        assert_eq!((doubts.len(), doubts[0]), (2000, Some(Doubt::MissingEnd)));
    });
    assert!(most.bytes_max < 50 << 20, "{most:?}");
}

#[test]
fn threads_alive_at_the_ends_of_many_recordings_come_to_share_a_row() {
    let (stack, mut summary) = (deep_stack(), Summary::new());
    let recording = || timed((1..=500).flat_map(|tid| sleep(tid, &stack)));
    intervals((0..4).flat_map(|_| recording())).for_each(|it| summary.add(&it.unwrap()));
    let last = summary.threads().last().unwrap();
    // The first two recordings have rows, each with one for its idle task.
    assert_eq!((summary.threads().len(), last.thread.tid), (2 * 501 + 1, -1));
    assert_eq!(last.switches, 2 * (500 + 499));
}

/// Threads from 1 to `count`, each a process that runs once and exits.
fn processes(count: i32) -> impl Iterator<Item = Result<Event>> {
    let exit = switch(1, "X", 2);
    let exits = (1..=count).map(move |tid| {
        let mut event = exit.clone();
        (event.tid, event.tgid) = (Some(tid), Some(tid));
        if let EventKind::Switch(switch) = &mut event.kind {
            (switch.prev_pid, switch.next_pid) = (tid, tid + 1);
        }
        event
    });
    timed(once(switch(IDLE, "R", 1)).chain(exits))
}

#[test]
fn processes_past_the_limit_share_a_row() {
    let mut summary = Summary::new();
    intervals(processes((1 << 17) + 5)).for_each(|it| summary.add(&it.unwrap()));
    let rows = summary.processes();
    let last = rows.last().unwrap();
    assert_eq!((rows.len(), last.threads, last.total.switches), ((1 << 17) + 1, 5, 5));
    assert!(last.tgid.is_none() && last.total.thread.comm == "(other threads)");
}

#[test]
fn too_many_threads_end_the_count_of_cpu_load() {
    let message = limit_of(loads(processes((1 << 20) + 1000), Window::ALL));
    assert_eq!(message, "over the limit of 1048576 threads in one recording");
}
