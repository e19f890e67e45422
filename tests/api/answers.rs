//! The small traces in `tests/data/cases/answers`, each of which once got a false answer.

use tracenom::SchedReader;
use tracenom::analysis::sched::{
    Activity, Coverage, Doubt, Interval, Summary, ThreadSummary, Wait, Window, WorstWaits,
    intervals,
};
use tracenom::export::FoldedStacks;

use crate::harness::{assert_one_error, data, shown};

const MS: u64 = 1_000_000;

struct Answer {
    intervals: Vec<Interval>,
    summary: Summary,
    worst: Vec<Wait>,
    coverage: Coverage,
}

impl Answer {
    fn of(case: &str) -> Self {
        Self::of_text(&data(&format!("cases/answers/{case}")))
    }

    fn of_text(text: &[u8]) -> Self {
        let mut stream = intervals(SchedReader::new(text).into_events());
        let intervals: Vec<_> = stream.by_ref().map(Result::unwrap).collect();
        let (mut summary, mut worst) = (Summary::new(), WorstWaits::new(10));
        for interval in &intervals {
            summary.add(interval);
            worst.add(interval);
        }
        Self { intervals, summary, worst: worst.into_waits(), coverage: stream.coverage().clone() }
    }

    fn row(&self, comm: &str) -> &ThreadSummary {
        self.summary.threads().find(|row| row.thread.comm == comm).unwrap()
    }

    /// The lengths of the thread's waits that have this `doubt`.
    fn waits(&self, comm: &str, doubt: Option<Doubt>) -> Vec<u64> {
        let is_wait = |it: &&Interval| matches!(it.activity, Activity::Runnable { .. });
        let own = self.intervals.iter().filter(|it| it.thread.comm == comm && it.doubt == doubt);
        own.filter(is_wait).map(Interval::duration).collect()
    }

    fn worst_holders(&self) -> Vec<String> {
        self.worst[0]
            .holders
            .iter()
            .map(|it| format!("{} on {} for {}", it.thread, it.cpu, it.time))
            .collect()
    }

    fn folded(&self) -> String {
        let (mut stacks, mut text) = (FoldedStacks::new(), vec![]);
        self.intervals.iter().for_each(|interval| stacks.add(interval));
        stacks.write(&mut text).unwrap();
        String::from_utf8(text).unwrap()
    }
}

fn assert_refused(text: &[u8], cause: &str) {
    assert_one_error(&shown(intervals(SchedReader::new(text).into_events())), cause);
}

#[test]
fn shifted_states_are_shifted_back() {
    let answer = Answer::of("shifted-states.txt");
    assert!(answer.coverage.has_shifted_states);
    assert_eq!(answer.waits("kworker/0:1", None), [10_000]);
    assert_eq!(answer.row("kworker/0:1").blocked_time, 4998 * MS);
    // `app` leaves as `S`, which on this kernel is runnable, and comes back with no wake-up.
    assert_eq!(answer.waits("app", None), [MS]);
}

#[test]
fn states_that_were_given_out_before_the_shift_showed_are_in_doubt() {
    let switch = |at: u32, from, state, to| {
        format!(
            "a-1 [000] 1.{at:06}: sched_switch: t{from}:{from} [120] {state} ==> t{to}:{to} [120]\n"
        )
    };
    let busy = (0..500).map(|it| switch(2 * it, 1, "S", 2) + &switch(2 * it + 1, 2, "S", 1));
    let text = busy.collect::<String>() + &switch(1000, 1, "D", 0) + &switch(1001, 0, "S", 1);
    let answer = Answer::of_text(text.as_bytes());
    assert_eq!((answer.row("t1").blocked_time, answer.row("t2").blocked_time), (1000, 0));
}

#[test]
fn a_preemption_is_a_wait_however_it_is_printed() {
    for (case, comm, wait) in [
        ("raw-preempt-state.txt", "enc", 40),
        ("tracecmd-raw-preempted.txt", "hog", 50),
        ("traceconv-letters.txt", "app", 20),
    ] {
        let answer = Answer::of(case);
        assert_eq!(
            (answer.waits(comm, None), answer.row(comm).blocked_time),
            (vec![wait * MS], 0),
            "{case}"
        );
    }
}

#[test]
fn a_state_of_unknown_meaning_is_not_blocked_time() {
    let text = String::from_utf8(data("cases/answers/raw-preempt-state.txt")).unwrap();
    let answer = Answer::of_text(text.replace("4096", "512").as_bytes());
    assert_eq!((answer.row("enc").blocked_time, answer.row("enc").waits.count()), (0, 0));
    assert_eq!(answer.coverage.incomplete[&Doubt::UnknownState], 1);
    assert!(!answer.folded().contains("enc"));
}

#[test]
fn a_wait_across_an_overwritten_or_unrecorded_cpu_is_incomplete() {
    let answer = Answer::of("overwritten-header-only.txt");
    assert_eq!(answer.waits("app", Some(Doubt::LostEvents)), [7999 * MS]);
    assert_eq!((answer.coverage.lost_events, answer.worst.len()), (90_000, 0));
    assert_eq!(
        Answer::of("unrecorded-cpu.txt").waits("cons", Some(Doubt::UncoveredCpu)),
        [900 * MS]
    );
}

#[test]
#[cfg(feature = "gzip")]
fn a_notice_counts_however_late_it_comes() {
    assert_eq!(
        Answer::of("overwritten-late-notice.txt.gz").waits("app", Some(Doubt::LostEvents)),
        [7999 * MS]
    );
}

#[test]
fn a_wait_on_an_idle_cpu_stands_or_falls_with_a_notice_that_comes_after_all_held_intervals() {
    let switch = |micros: u64, cpu, from, state, to| {
        let (seconds, micros) = (1 + micros / 1_000_000, micros % 1_000_000);
        format!(
            "t-{from} [{cpu}] d..2. {seconds}.{micros:06}: sched_switch: t{from}:{from} [120] {state} ==> t{to}:{to} [120]\n"
        )
    };
    let mut text =
        switch(0, 0, 7, "R", 0) + &switch(50_000, 0, 0, "R", 7) + &switch(50_001, 0, 7, "S", 0);
    for turn in 30_000..70_000 {
        text += &(switch(2 * turn, 0, 0, "R", 8) + &switch(2 * turn + 1, 0, 8, "S", 0));
    }
    assert_eq!(Answer::of_text(text.as_bytes()).waits("t7", None), [50 * MS]);
    text += &format!("##### CPU 1 buffer started ####\n{}", switch(200_000, 1, 0, "R", 7));
    assert_eq!(Answer::of_text(text.as_bytes()).waits("t7", Some(Doubt::LostEvents)), [50 * MS]);
}

#[test]
fn a_file_in_cpu_order_or_of_two_machines_is_refused() {
    assert_eq!(Answer::of("per-cpu-sorted.txt").worst[0].interval.duration(), 100_000);
    let by_cpu = String::from_utf8(data("cases/answers/per-cpu-cat.txt")).unwrap();
    assert_refused(by_cpu.as_bytes(), "sort its lines");
    let (first, second) =
        by_cpu.split_at(by_cpu[..by_cpu.find("[001]").unwrap()].rfind('\n').unwrap());
    assert_refused(
        format!("# tracer: nop\n{first}\n# tracer: nop{second}").as_bytes(),
        "sort its lines",
    );
    assert_refused(&data("cases/answers/tracecmd-two-inputs.txt"), "report each file alone");
}

#[test]
fn a_second_header_starts_another_recording() {
    let answer = Answer::of("two-recordings-forward.txt");
    assert_eq!((answer.coverage.recordings, answer.coverage.span), (2, 3 * MS));
    assert!(answer.intervals.iter().all(|it| it.duration() <= MS));
}

#[test]
fn a_recording_that_is_joined_to_itself_gives_its_intervals_twice() {
    for name in
        ["sched/perf-tiny-kv.txt", "sched/perf-ordinary-kv-ns.txt", "sched/tracefs-tiny.txt"]
    {
        let spans = |text: &[u8]| {
            let intervals = Answer::of_text(text).intervals.into_iter();
            intervals.map(|it| (it.thread.tid, it.start..it.end, it.doubt)).collect::<Vec<_>>()
        };
        let once = spans(&data(name));
        assert_eq!(spans(&data(name).repeat(2)), [&once[..], &once].concat(), "{name}");
    }
}

#[test]
fn an_event_that_two_instances_record_counts_once() {
    let text = String::from_utf8(data("sched/tracecmd-tiny.txt")).unwrap();
    let copies = |line: &str| match line {
        "cpus=4" => format!("{line}\n"),
        _ => format!("     {line}\n  a: {line}\n  b: {line}\n"),
    };
    let [once, thrice] = [text.clone(), text.lines().map(copies).collect()].map(|text| {
        let intervals = Answer::of_text(text.as_bytes()).intervals.into_iter();
        intervals.map(|it| (it.thread.tid, it.start..it.end, it.doubt)).collect::<Vec<_>>()
    });
    assert!(once.len() > 30);
    assert_eq!(thrice, once);
}

#[test]
fn the_threads_of_a_filtered_recording_are_whole() {
    let answer = Answer::of("pid-filter.txt");
    let audio = answer.row("audio");
    assert_eq!((audio.switches, audio.run_time, audio.blocked_time), (3, 3 * MS, 190 * MS));
    assert_eq!(answer.waits("audio", None), [8 * MS, 3 * MS]);
    assert!(answer.coverage.is_filtered);
    assert!(answer.intervals.iter().all(|it| it.thread.comm == "audio" || !it.is_proven()));
    assert_eq!(Answer::of("switch-events.txt").folded(), "app;wait_job;__schedule 297000\n");
}

#[test]
fn the_report_says_what_was_not_measured() {
    let coverage = Answer::of("no-wakeups.txt").coverage;
    assert!(!coverage.has_wakeups);
    assert!(coverage.to_string().contains("not measured: waits after a wake-up"));
    assert!(!Answer::of("pid-filter.txt").coverage.to_string().contains("not measured"));
}

#[test]
fn what_is_open_at_the_end_is_a_lower_bound() {
    let answer = Answer::of("open-at-end.txt");
    let starved = &answer.worst[0].interval;
    assert_eq!(
        (starved.thread.tid, starved.duration(), starved.is_complete),
        (60, 6_000_020_000, false)
    );
    assert_eq!(answer.worst_holders()[0], "spin[61] on 0 for 6000000000");

    let answer = Answer::of("running-at-end.txt");
    let spinning = answer.row("hog").open_at_end.as_ref().unwrap();
    assert_eq!(
        (&spinning.activity, spinning.duration()),
        (&Activity::Running { cpu: Some(1) }, 5001 * MS)
    );
    assert!(Answer::of("no-wakeups.txt").folded().contains("crunch 1000\n"));
}

#[test]
fn holders_follow_the_queue() {
    let holders = Answer::of("holder-after-migration.txt").worst_holders();
    assert_eq!(holders, ["hog[2] on 0 for 49990000", "swapper/1[0] on 1 for 10000"]);
}

#[test]
fn a_wait_starts_at_wakeup_and_a_converter_knows_no_context() {
    assert_eq!(Answer::of("waking-vs-wakeup.txt").waits("a", None), [100_000]);
    let answer = Answer::of("traceconv-flags.txt");
    let Activity::Runnable { cause, .. } = &answer.worst[0].interval.activity else { panic!() };
    assert_eq!(cause.to_string(), "woken in an unknown context while hog[80] ran");
}

#[test]
#[cfg(feature = "gzip")]
fn percentiles_use_the_nearest_rank() {
    let answer = Answer::of("percentile-999.txt.gz");
    let waits = &answer.row("a").waits;
    assert_eq!([0.0, 99.9, 99.91].map(|it| waits.percentile(it)), [100_000, 100_000, 500 * MS]);
}

/// Each wait of a herd is longer than the last. To find the holders of each would take minutes.
#[test]
fn a_herd_gets_its_worst_waits_and_their_holders() {
    const HERD: u64 = 100_000;
    let at = |micros: u64| format!("w-0 [000] d..2. 1.{micros:06}");
    let woken = (1..=HERD).map(|tid| format!("{}: sched_wakeup: w:{tid} [120] CPU:000\n", at(0)));
    let run = (1..=HERD)
        .map(|tid| format!("{}: sched_switch: w:{} [120] X ==> w:{tid} [120]\n", at(tid), tid - 1));
    let answer = Answer::of_text(woken.chain(run).collect::<String>().as_bytes());
    let worst = &answer.worst[0];
    assert_eq!((worst.interval.thread.tid, worst.interval.duration()), (HERD as i32, HERD * 1000));
    assert!(worst.holders.len() >= 8192 && worst.holders.iter().all(|it| it.time == 1000));
}

#[test]
fn a_headers_overrun_is_a_loss_with_a_count() {
    let events = crate::harness::events(data("cases/reading/header-overrun.txt"));
    let tracenom::sched::EventKind::Lost(lost) = &events[0].kind else { panic!() };
    assert_eq!((lost.count, events[0].cpu, events.len()), (Some(5000), None, 3));
}

#[test]
#[cfg(feature = "serde")]
fn json_has_both_the_waker_and_the_woken() {
    let events = crate::harness::events(data("cases/reading/json-duplicate-comm.txt"));
    let json = serde_json::to_string(&events[0]).unwrap();
    assert_eq!(json.matches(r#""comm":"#).count(), 1);
    assert!(json.contains(r#""task":"sender""#) && json.contains(r#""comm":"receiver""#));
}

#[test]
fn a_switch_leaves_no_instance_behind_for_the_next_event() {
    let text = "sw:                a-1 [000] 1.0: sched_switch: a:1 [120] S ==> b:2 [120]\n\
                b-2 [000] 2.0: sched_switch: b:2 [120] S ==> a:1 [120]\n";
    assert_eq!(crate::harness::events(text)[0].instance, "sw");
    let mut reader = SchedReader::new(text.as_bytes());
    reader.switches().next();
    assert_eq!(reader.events().next().unwrap().unwrap().instance, "");
}

#[test]
fn a_window_is_exact_and_keeps_what_overlaps_it() {
    let answer = Answer::of("epoch-times.txt");
    let within = |from: &str, to: &str| {
        let [from, to] = [from, to].map(|nanos| format!("1799000000.00000{nanos}"));
        let window = Window::in_seconds(Some(&from), Some(&to)).unwrap();
        let kept =
            answer.intervals.iter().filter(|it| window.overlaps(it)).map(|it| window.clip(it));
        kept.map(|it| format!("{} {}", it.thread.comm, it.duration())).collect::<Vec<_>>()
    };
    assert_eq!(within("0001", "0100"), ["a 99"]);
    assert_eq!(within("0102", "0103"), ["b 1", "a 1000"]);
    for bad in ["", ".", "-1", "1e3", "nan", "0.0000000001", "99999999999999999999"] {
        assert!(Window::in_seconds(Some(bad), None).is_err(), "{bad}");
    }
}
