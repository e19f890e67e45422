//! Slices, blocked reasons and the typed views of events.

use tracenom::analysis::sched::ThreadState::{Io, Running, Sleeping, Unknown, Waiting};
use tracenom::analysis::sched::{
    Activity, Delay, Doubt, Interval, Slice, ThreadFilter, ThreadState, intervals, slices,
};
use tracenom::export::FoldedStacks;
use tracenom::sched::{Detail, Event, EventKind, Lost, MarkerKind, SwitchIn, Timestamp};

const US: u64 = 1000;

/// Events from lines of `MICROSECONDS CPU[@INSTANCE] TID WHAT`. `WHAT` is a marker, `STATE>NEXT` for
/// a switch, `?>NEXT` for one with no known past, `lost`, `wake TID`, or an event as it is printed.
fn script(text: &str) -> Vec<Event> {
    let event = |line: &str| {
        let [time, cpu, tid, what] = line.trim().splitn(4, ' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let (cpu, instance) = cpu.split_once('@').unwrap_or((cpu, ""));
        let payload = match (what.split_once('>'), what.strip_prefix("wake ")) {
            (Some(("?", _)), _) => "none: x".into(),
            (Some((state, next)), _) => {
                format!("sched_switch: t{tid}:{tid} [120] {state} ==> t{next}:{next} [120]")
            }
            (_, Some(tid)) => format!("sched_wakeup: t{tid}:{tid} [120] CPU:000"),
            _ if what.contains(": ") => what.into(),
            _ => format!("tracing_mark_write: {what}"),
        };
        let mut event: Event =
            format!("t{tid}-{tid} [{cpu:0>3}] d..2 1.000000: {payload}").parse().unwrap();
        if let Some(next) = what.strip_prefix("?>") {
            event.kind = EventKind::SwitchIn(SwitchIn::new("t", next.parse().unwrap(), 120));
        } else if what == "lost" {
            event.kind = EventKind::Lost(Lost::new(Some(5)));
        }
        event.time = Some(Timestamp::Nanos(time.parse::<u64>().unwrap() * US));
        event.instance = instance.into();
        event
    };
    text.split([';', '\n']).map(event).collect()
}

fn slices_of(text: &str) -> Vec<Slice> {
    let all: Vec<_> = slices(script(text).into_iter().map(Ok)).map(Result::unwrap).collect();
    for slice in &all {
        assert_eq!(slice.times.iter().map(|it| it.1).sum::<u64>(), slice.duration(), "{slice}");
    }
    all
}

fn intervals_of(text: &str) -> Vec<Interval> {
    intervals(script(text).into_iter().map(Ok)).map(Result::unwrap).collect()
}

/// The microseconds of each state that has any.
fn split(slice: &Slice) -> Vec<(ThreadState, u64)> {
    slice.times.iter().filter(|it| it.1 > 0).map(|(state, nanos)| (state, nanos / US)).collect()
}

#[test]
fn nested_slices_are_split_by_state() {
    let [inner, outer] = &slices_of(
        "0 0 0 R>1; 1 0 1 B|1|frame; 2 0 1 S>2; 5 0 2 wake 1; 9 0 2 R>1; 10 0 1 B|1|read
         11 0 1 D>2; 30 0 2 sched_blocked_reason: pid=1 iowait=1 caller=read_page+0x1/0x8
         31 0 2 wake 1; 32 0 2 R>1; 33 0 1 E|1; 35 0 1 E; 36 0 1 S>0",
    )[..] else {
        panic!("not two slices")
    };
    assert_eq!(split(inner), [(Running, 2), (Waiting, 1), (Io, 20)]);
    assert_eq!(split(outer), [(Running, 6), (Waiting, 5), (Sleeping, 3), (Io, 20)]);
    assert_eq!((inner.depth, outer.depth, outer.doubt, outer.thread.tgid), (1, 0, None, Some(1)));
    let Some(Delay::Block { interval, waker: Some(waker) }) = outer.worst.as_deref() else {
        panic!("{outer:?}")
    };
    assert_eq!(interval.blocked_function().unwrap(), "read_page");
    assert_eq!(waker.to_string(), "t2[2]");
}

#[test]
fn a_holder_that_outlasts_the_slice_is_named() {
    let all = slices_of(
        "0 0 0 R>1; 0 1 0 R>3; 1 0 1 B|1|a; 2 0 1 R>2
         9 1 3 sched_migrate_task: comm=t1 pid=1 prio=120 orig_cpu=0 dest_cpu=1
         10 1 3 S>1; 11 1 1 E; 12 1 1 S>0; 90 0 2 S>0",
    );
    let Some(Delay::Wait(wait)) = all[0].worst.as_deref() else { panic!("{all:?}") };
    let holders: Vec<_> = wait.holders.iter().map(|it| (it.thread.tid, it.time / US)).collect();
    assert_eq!(holders, [(2, 7), (3, 1)]);
}

#[test]
fn an_end_after_a_loss_closes_nothing_from_before_it() {
    for text in [
        "0 0 0 R>1; 1 0 1 B|1|a; 2 0 1 B|1|b; 9 0 1 lost; 9 0 1 E; 10 0 1 S>0",
        "1 0 1 B|1|a; 2 0 1 B|1|b; 9 0 1 lost; 9 0 1 E",
        // Only the instance of the markers loses events.
        "0 0 0 R>1; 1 0@m 1 B|1|a; 2 0@m 1 B|1|b; 3 0 1 wake 2; 9 0@m 1 lost; 9 0@m 1 E; 10 0 1 S>0",
        // The notice comes after the `E`, from a CPU that the thread has been on.
        "0 0 0 R>1; 0 1 0 R>5; 1 0 1 B|1|a; 2 0 1 B|1|b; 3 0 1 R>0; 7 0 0 R>1; 8 0 1 E; 9 1 5 lost
         9 1 5 S>0",
    ] {
        let mut stream = slices(script(text).into_iter().map(Ok));
        let all: Vec<_> = stream.by_ref().map(|it| it.map(|it| (it.is_closed, it.doubt))).collect();
        let all: Vec<_> = all.into_iter().map(Result::unwrap).collect();
        assert_eq!(all, [(false, Some(Doubt::LostEvents)); 2], "{text}");
        assert_eq!((stream.unpaired().begins, stream.unpaired().ends), (2, 1), "{text}");
    }
}

#[test]
fn a_loss_on_another_cpu_spares_a_thread_that_runs() {
    let all =
        slices_of("0 0 0 R>1; 0 1 0 R>5; 1 0 1 B|1|a; 5 1 5 lost; 5 1 5 S>0; 8 0 1 E; 9 0 1 S>0");
    assert_eq!((split(&all[0]), all[0].doubt), (vec![(Running, 7)], None));
}

#[test]
fn a_marker_that_two_instances_record_counts_once() {
    let all = slices_of("0 0 0 R>1; 1 0 1 B|1|a; 1 0@b 1 B|1|a; 4 0 1 E; 4 0@b 1 E; 5 0 1 S>0");
    assert_eq!(all.iter().map(split).collect::<Vec<_>>(), [[(Running, 3)]]);
}

#[test]
fn without_switches_all_time_is_unknown() {
    let all = slices_of("1 0 1 B|1|a; 2 0 2 B|1|b; 4 0 1 E; 8 0 2 E");
    assert_eq!(all.iter().map(split).collect::<Vec<_>>(), [[(Unknown, 3)], [(Unknown, 6)]]);
    assert!(all.iter().all(|it| it.is_closed && !it.is_complete() && it.thread.tgid == Some(1)));
}

#[test]
fn a_run_at_the_start_counts_only_if_the_first_switch_confirms_it() {
    for (switch, state) in
        [("0 1 S>0", Running), ("0 2 S>0", Unknown), ("0@s 1 S>0", Unknown), ("0 0 ?>0", Unknown)]
    {
        let all = slices_of(&format!("1 0 1 B|1|a; 4 0 1 E; 5 {switch}"));
        assert_eq!(split(&all[0]), [(state, 3)], "{switch}");
    }
}

#[test]
fn a_slice_that_is_open_at_the_end_is_a_lower_bound() {
    let all = slices_of("0 0 0 R>1; 1 0 1 B|9|a; 3 0 1 S>2; 9 0 2 wake 3");
    assert_eq!(split(&all[0]), [(Running, 2), (Sleeping, 6)]);
    assert_eq!((all[0].is_closed, all[0].doubt), (false, Some(Doubt::OpenAtEnd)));
    assert_eq!(all[0].thread.tgid, None, "9 may be an id within a container");
}

#[test]
fn markers_that_never_end_are_given_before_the_trace_does() {
    for threads in [1, 100_000] {
        let begin = script("1 0 1 B|1|a").remove(0);
        let endless = (0..).map(|count| {
            assert!(count < 200_000, "no slice has come");
            let mut event = begin.clone();
            (event.tid, event.time) =
                (Some(1 + count % threads), Some(Timestamp::Nanos(count as u64)));
            Ok(event)
        });
        let first = slices(endless).next().unwrap().unwrap();
        assert_eq!(
            (first.start, first.is_closed, first.doubt),
            (0, false, Some(Doubt::MissingEnd))
        );
    }
}

#[test]
fn a_blocked_reason_may_come_before_or_after_the_wake_up() {
    let reason = "0 2 sched_blocked_reason: pid=1 iowait=0 caller=lock+0x1/0x8";
    for middle in [
        format!("5 {reason}; 5 0 2 wake 1; 6 0 2 R>1"),
        format!("5 0 2 wake 1; 5 {reason}; 6 0 2 R>1"),
        format!("5 0 2 wake 1; 6 0 2 R>1; 6 {reason}"),
    ] {
        let all = intervals_of(&format!("0 0 0 R>1; 1 0 1 D>2; {middle}; 7 0 1 D>2; 9 0 2 wake 1"));
        let (mut stacks, mut text) = (FoldedStacks::new(), vec![]);
        all.iter().for_each(|interval| stacks.add(interval));
        stacks.write(&mut text).unwrap();
        assert_eq!(String::from_utf8(text).unwrap(), "t1 2\nt1;lock 4\n", "{middle}");
    }
}

#[test]
fn a_switch_with_no_known_past_starts_a_run_and_confirms_none() {
    let all = intervals_of("0 0 0 ?>1; 2 0 1 S>2; 5 0 0 ?>3; 9 0 3 S>0");
    let runs = all.iter().filter(|it| matches!(it.activity, Activity::Running { .. }));
    let runs: Vec<_> = runs.map(|it| (it.thread.tid, it.doubt)).collect();
    assert_eq!(runs, [(1, None), (2, Some(Doubt::MissingEnd)), (3, None)]);
}

#[test]
fn another_instance_does_not_end_a_loss_of_switches() {
    let all = intervals_of(
        "0 0 0 R>1; 0 1 0 R>5; 2 1 5 lost; 2 1@w 5 wake 8; 3 0 1 R>2; 6 0 2 S>1; 7 0 1 S>0; 9 1 6 S>0",
    );
    let wait = all.iter().find(|it| it.thread.tid == 1 && it.start == 3 * US).unwrap();
    assert_eq!(wait.doubt, Some(Doubt::LostEvents));
}

#[test]
fn a_filter_finds_a_name_that_was_cut_at_either_end() {
    let line = "a-1 (   40) [000] 1.0000NN: sched_switch: 123456789abcdef:1 [120] R ==> b:2 [120]";
    let events = ["01", "02"].map(|time| line.replace("NN", time).parse());
    let thread = intervals(events).flatten().find(|it| it.thread.tid == 1).unwrap().thread;
    assert_eq!(thread.tgid, Some(40));
    let finds = |text| {
        let mut filter = ThreadFilter::new();
        filter.add(text);
        filter.matches(&thread)
    };
    let texts = ["1", "9ab", "123456789abcdefgh", "com.123456789abcdef", "2", "x123456789abcdefx"];
    assert_eq!(texts.map(finds), [true, true, true, true, false, false]);
}

#[test]
fn text_gives_each_detail() {
    let lines = "1 0 1 cpu_idle: state=4294967295 cpu_id=2; 1 0 1 cpu_frequency: state=300000 cpu_id=1
                 1 0 1 irq_handler_entry: irq=5 name=arch timer; 1 0 1 irq_handler_exit: irq=5 ret=handled
                 1 0 1 softirq_raise: vec=7 [action=SCHED]; 1 0 1 block_plug: [a]";
    let expected = [
        Some(Detail::CpuIdle { cpu: 2, state: None }),
        Some(Detail::CpuFrequency { cpu: 1, kilohertz: 300_000 }),
        Some(Detail::IrqEntry { irq: 5, name: "arch timer".into() }),
        Some(Detail::IrqExit { irq: 5, is_handled: true }),
        Some(Detail::SoftIrqRaise { vector: 7 }),
        None,
    ];
    assert_eq!(script(lines).iter().map(Event::detail).collect::<Vec<_>>(), expected);
    for line in
        ["B|7|a", "print: tracing_mark_write: B|7|a", "0: B|7|a", "gpu_tracing_mark_write: B|7|a"]
    {
        let event = script(&format!("1 0 1 {line}")).remove(0);
        let Some(Detail::Marker(marker)) = event.detail() else { panic!("{line}") };
        assert_eq!((marker.pid, marker.kind), (Some(7), MarkerKind::Begin { name: "a".into() }));
    }
}

#[test]
#[cfg(all(feature = "gzip", feature = "perf-data", feature = "trace-dat", feature = "zstd"))]
fn a_binary_trace_has_the_details_of_its_text() {
    for (name, ending, count) in [("perf7.2-zstd", "data", 588), ("tracecmd-v7-zstd", "dat", 1479)]
    {
        let [binary, text] = [ending, "txt.gz"].map(|ending| {
            let path = crate::harness::path(&format!("binary/{name}.{ending}"));
            let events =
                tracenom::SchedReader::open(path).unwrap().into_events().map(Result::unwrap);
            events.filter_map(|it| Some(format!("{:?}", it.detail()?))).collect::<Vec<_>>()
        });
        assert_eq!((binary.len(), text.len()), (count, count), "{name}");
        binary.iter().zip(&text).for_each(|(binary, text)| assert_eq!(binary, text));
    }
}

/// Stretches of one CPU's events are taken out, with a notice. What is then given must be true.
#[test]
#[cfg(all(feature = "trace-dat", feature = "zstd"))]
fn no_loss_makes_a_false_slice() {
    let reader =
        tracenom::SchedReader::open(crate::harness::path("binary/tracecmd-v7-zstd.dat")).unwrap();
    let events: Vec<_> = reader.into_events().map(Result::unwrap).collect();
    let whole: Vec<_> = slices(events.iter().cloned().map(Ok)).map(Result::unwrap).collect();
    let (mut random, mut complete) = (fastrand::Rng::with_seed(1), 0);
    for case in 0..300 {
        let (cpu, start) = (Some(random.u32(..4)), random.usize(..events.len()));
        let gap = start..start + random.usize(1..800);
        let (mut kept, mut has_lost) = (vec![], false);
        for (at, event) in events.iter().enumerate() {
            if event.cpu == cpu && gap.contains(&at) && event.recording.is_none() {
                has_lost = true;
                continue;
            } else if event.cpu == cpu && std::mem::take(&mut has_lost) {
                let mut notice = Event::default();
                (notice.cpu, notice.kind) = (cpu, EventKind::Lost(Lost::new(None)));
                kept.push(notice);
            }
            kept.push(event.clone());
        }
        // A loss that reaches the end is never reported.
        if has_lost {
            continue;
        }
        for slice in slices(kept.into_iter().map(Ok)).map(Result::unwrap).filter(|it| it.is_closed)
        {
            let truth = whole.iter().find(|it| it.line == slice.line).unwrap();
            assert!(!truth.is_closed || truth.end == slice.end, "{case}: {slice} is {truth}");
            if slice.is_complete() && truth.is_complete() {
                assert_eq!(
                    slice.times[Running], truth.times[Running],
                    "{case}: {slice} is {truth}"
                );
                complete += 1;
            }
        }
    }
    assert!(complete > 1000, "{complete}");
}
