//! The hard cases of thread timelines.

use tracenom::SchedReader;
use tracenom::analysis::sched::{Activity, Interval, Summary, WorstWaits, intervals};
use tracenom::export::FoldedStacks;

use crate::harness::{assert_one_error, shown};

/// Expands lines of `MICROS CPU FLAGS TID EVENT ...`, in which thread N is called `tN`.
pub fn trace(script: &str) -> String {
    let expand = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [time, cpu, flags, tid, ref event @ ..] if time.parse::<u32>().is_ok() => {
            let body = match *event {
                [state, "==>", next] => {
                    format!("sched_switch: t{tid}:{tid} [120] {state} ==> t{next}:{next} [110]")
                }
                [name, woken] if name.starts_with("wak") => {
                    format!("sched_{name}: t{woken}:{woken} [110] CPU:000")
                }
                _ => event.join(" "),
            };
            format!("t{tid}-{tid} [{cpu}] {} 1.{time:0>6}: {body}\n", flags.trim_matches('-'))
        }
        _ => format!("{}\n", line.trim()),
    };
    script.split(';').map(expand).collect()
}

fn of(script: &str) -> Vec<Interval> {
    intervals(SchedReader::new(trace(script).as_bytes()).into_events()).flatten().collect()
}

/// The intervals of one thread, each as `START-END what`, with a `?` if it is incomplete.
#[track_caller]
fn assert_timeline(script: &str, tid: i32, expected: &str) {
    let show = |it: &Interval| {
        let what = match &it.activity {
            Activity::Running { cpu } => format!("on {}", cpu.unwrap()),
            Activity::Runnable { cause, .. } => cause.to_string(),
            Activity::Blocked { state, .. } => format!("{state:?}"),
        };
        let [start, end] = [it.start, it.end].map(|nanos| nanos / 1000 - 1_000_000);
        format!("{start}-{end}{} {what}", if it.is_complete { "" } else { "?" })
    };
    let shown: Vec<_> = of(script).iter().filter(|it| it.thread.tid == tid).map(show).collect();
    assert_eq!(shown.join("; "), expected);
}

#[test]
fn the_waker_comes_from_waking_and_the_wait_starts_at_wakeup() {
    let script = "1 0 d..2 7 S ==> 0; 2 1 d..2 9 waking 7; 3 0 d.h2 0 wakeup 7; 5 0 d..2 0 R ==> 7";
    assert_timeline(script, 7, "1-3 Sleeping; 3-5 woken by t9[9]");
    assert_timeline(
        &script.replace("3 0 d.h2 0 wakeup 7;", ""),
        7,
        "1-2 Sleeping; 2-5 woken by t9[9]",
    );
    assert_timeline(
        &script.replace("2 1 d..2 9 waking 7;", ""),
        7,
        "1-3 Sleeping; 3-5 woken by an interrupt",
    );
    assert_timeline(
        &script.replace("1 d..2 9", "1 - 9"),
        7,
        "1-3 Sleeping; 3-5 woken in an unknown context while t9[9] ran",
    );
}

#[test]
fn a_wake_up_may_come_before_the_switch_out() {
    let script = "1 0 d..2 0 R ==> 7; 2 1 d..2 9 waking 7; 3 0 d..2 7 D ==> 0; 4 0 d.h2 0 wakeup 7; 6 0 d..2 0 R ==> 7";
    assert_timeline(script, 7, "1-3 on 0; 3-4 Uninterruptible; 4-6 woken by t9[9]");
    assert_timeline(
        &script.replace("4 0 d.h2 0 wakeup 7;", ""),
        7,
        "1-3 on 0; 3-3 Uninterruptible; 3-6 woken by t9[9]",
    );
}

#[test]
fn a_thread_that_ran_before_the_trace_began_did_not_wait() {
    assert_timeline(
        "1 1 d..2 9 wakeup 7; 2 0 d..2 7 R+ ==> 8; 4 0 d..2 8 S ==> 7",
        7,
        "2-4 preempted",
    );
}

#[test]
fn an_event_that_is_printed_late_is_put_in_its_place() {
    assert_timeline(
        "1 0 d..2 7 S ==> 0; 5 0 d..2 0 R ==> 7; 3 1 d..2 9 wakeup 7",
        7,
        "1-3 Sleeping; 3-5 woken by t9[9]",
    );
}

#[test]
fn idle_tasks_and_reused_ids_are_different_threads_and_a_renamed_one_is_not() {
    let script = "1 0 - 7 S ==> 0; 2 1 - 8 S ==> 0; 3 0 - 0 R ==> 7; 4 1 - 0 R ==> 8;
        5 0 - 7 sched_switch: new:7 [120] X ==> t0:0 [120]; 6 1 - 8 wakeup_new 7; 7 0 - 0 R ==> 7; 9 0 - 7 S ==> 0";
    let mut summary = Summary::new();
    of(script).iter().for_each(|interval| summary.add(interval));
    let mut rows: Vec<_> =
        summary.threads().map(|row| format!("{} {}", row.thread, row.run_time / 1000)).collect();
    rows.sort();
    assert_eq!(rows, ["new[7] 2", "t0[0] 2", "t0[0] 4", "t7[7] 2", "t8[8] 0"]);
}

#[test]
fn what_spans_a_loss_or_a_break_is_incomplete() {
    let script = "1 0 - 0 R ==> 7; 1 1 - 0 R ==> 9; 2 0 - 7 S ==> 8; 3 0 - 8 R ==> 7; GAP; 5 0 - 7 S ==> 8; 6 0 - 8 R ==> 7; 6 1 - 0 R ==> 5";
    let lossy = script.replace("GAP", "CPU:1 [LOST 9 EVENTS]; 4 1 - 5 S ==> 0");
    // The first sleep had ended before the notice, but within the time that CPU 1 has lost.
    assert_timeline(&lossy, 7, "1-2 on 0; 2-3? Sleeping; 3-5 on 0; 5-6 Sleeping");
    assert_timeline(&lossy, 9, "1-3? on 1");
    for gap in [
        "CPU:1 [LOST 9 EVENTS]; 4 1 - 5 S ==> 0",
        "4 1 - 5 S ==> 0",
        "damaged pid=1; 4 1 - 9 S ==> 0",
    ] {
        assert_timeline(&script.replace("GAP", gap), 8, "2-3 on 0; 3-5? preempted; 5-6 on 0");
    }
    assert_timeline(
        &script.replace("GAP", "4 1 - 9 S ==> 0"),
        8,
        "2-3 on 0; 3-5 preempted; 5-6 on 0",
    );
    let mut summary = Summary::new();
    of(&lossy).iter().for_each(|interval| summary.add(interval));
    let waits = summary.threads().map(|row| row.waits.count()).sum::<u64>();
    assert_eq!((summary.incomplete(), waits), (3, 0));
}

#[test]
fn a_trace_that_cannot_answer_says_why() {
    let per_process = trace("1 0 - 7 S ==> 0; 2 0 - 7 S ==> 0; 3 0 - 7 S ==> 0");
    for (text, cause) in
        [(&per_process, "per-process"), (&per_process.replace("1.00000", ""), "only counts")]
    {
        assert_one_error(&shown(intervals(SchedReader::new(text.as_bytes()).into_events())), cause);
    }
}

#[test]
fn the_worst_waits_name_who_held_the_cpu() {
    let script = "1 0 - 0 R ==> 8; 2 0 - 8 wakeup 7; 5 0 - 8 R ==> 9; 6 0 - 9 S ==> 8; 8 0 - 8 S ==> 7; 9 0 - 7 S ==> 0";
    let mut worst = WorstWaits::new(1);
    of(script).iter().for_each(|interval| worst.add(interval));
    let [wait] = &worst.into_waits()[..] else { panic!() };
    assert_eq!(
        (
            wait.interval.thread.tid,
            wait.interval.line,
            wait.interval.duration(),
            wait.unaccounted()
        ),
        (7, 2, 6000, 0)
    );
    let holders: Vec<_> = wait.holders.iter().map(|it| (it.thread.tid, it.prio, it.time)).collect();
    assert_eq!(holders, [(8, 120, 5000), (9, 120, 1000)]);
}

#[test]
fn percentiles_are_within_one_percent() {
    let step = |it: u32| format!("{0} 0 - 7 R ==> 8; {1} 0 - 8 S ==> 7;", it * it, it * it + it);
    let mut summary = Summary::new();
    of(&(1..=900).map(step).collect::<String>()).iter().for_each(|interval| summary.add(interval));
    let waits = &summary.threads().find(|row| row.thread.tid == 7).unwrap().waits;
    assert_eq!(
        (waits.count(), waits.mean(), waits.max(), waits.percentile(100.0)),
        (900, 450_500, 900_000, 900_000)
    );
    assert!((450_000..454_500).contains(&waits.percentile(50.0)));
}

#[test]
fn a_stack_record_goes_to_the_switch_before_it_on_its_cpu() {
    let script = "1 0 - 7 D ==> 0; 1 1 - 9 wakeup 5; 1 1 - 9 <stack trace>; => other; 1 0 - 7 <stack trace>; => inner; => outer;
        1 0 - 7 <user stack trace>; => main; 8 1 - 9 wakeup 7";
    let (mut stacks, mut text) = (FoldedStacks::new(), vec![]);
    of(script).iter().for_each(|interval| stacks.add(interval));
    stacks.write(&mut text).unwrap();
    assert_eq!(str::from_utf8(&text), Ok("t7;main;outer;inner 7\n"));
}
