//! The forms of text in `tests/data/cases/reading`, and others of their kinds.

use tracenom::sched::{Context, Event, EventKind, Timestamp};
use tracenom::{Format, SchedReader};

use crate::harness::{assert_one_error, data, errors, events, read_bytes};

fn bytes(case: &str) -> Vec<u8> {
    data(&format!("cases/reading/{case}"))
}

/// The events of a case. They are the same in a file that is long enough for the quick pace.
fn read(case: &str) -> Vec<Event> {
    let (once, many) = (events(bytes(case)), events(bytes(case).repeat(20)));
    let plain = |it: &Event| {
        (it.time, it.cpu, it.comm.clone(), it.flags, it.kind.clone(), it.stack.clone())
    };
    assert!(
        many.iter().map(plain).eq(once.iter().cycle().take(20 * once.len()).map(plain)),
        "{case}"
    );
    once
}

fn names(events: &[Event]) -> String {
    events.iter().map(|it| it.name().to_string()).collect::<Vec<_>>().join(" ")
}

fn lost(event: &Event) -> Option<u64> {
    if let EventKind::Lost(lost) = &event.kind { lost.count } else { panic!("{event:?}") }
}

fn frames(event: &Event) -> Vec<String> {
    let show = |it: tracenom::sched::Frame<'_>| match it.symbol {
        Some(symbol) => symbol.to_string(),
        None => format!("{:x}", it.address.unwrap()),
    };
    event.stack.frames().map(show).collect()
}

#[cfg(feature = "analysis")]
fn folded(case: &str) -> String {
    let (mut stacks, mut text) = (tracenom::export::FoldedStacks::new(), vec![]);
    tracenom::analysis::sched::intervals(read(case).into_iter().map(Ok))
        .for_each(|it| stacks.add(&it.unwrap()));
    stacks.write(&mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn a_console_dump_has_its_losses_and_stacks_among_the_kernels_other_messages() {
    assert_eq!(lost(&read("dmesg-lost.txt")[0]), Some(310));
    let dump = [
        "Call Trace:",
        " dump_stack+0x6d/0x8b",
        "audit: type=1400 pid=1 comm=\"x\"",
        "Dumping ftrace buffer:",
        "CPU:0 [LOST 40 EVENTS]",
        "     app-10        0d..2. 63752us : sched_switch: app:10 [120] S ==> bg:11 [120]",
        "     app-10        0d..2. 63753us : <stack trace>",
        " => schedule",
        " => do_nanosleep",
        "---------------------------------",
        "Kernel panic - not syncing: sysrq triggered crash",
        "      bg-11        0d..2. 63760us : sched_switch: bg:11 [12",
    ];
    for prefix in [
        "[    9.100200] ",
        "<0>[    9.100200][  T123] ",
        "Jan  4 12:00:00 host kernel: ",
        "0,47,9100200,-;",
    ] {
        let text: String = dump.iter().map(|line| format!("{prefix}{line}\n")).collect();
        assert_one_error(&read_bytes(Format::Sched, text.as_bytes()), "line 12:");
        let events: Vec<_> = SchedReader::new(text.as_bytes()).into_events().flatten().collect();
        assert_eq!(names(&events), "lost sched_switch stack", "{prefix}");
        assert_eq!((lost(&events[0]), events[1].comm.as_str()), (Some(40), Some("app")));
        assert_eq!(frames(&events[2]), ["schedule", "do_nanosleep"]);
    }
    assert_one_error(
        &read_bytes(Format::Sched, b"[    0.000000] Linux version 6.1\n"),
        "not a scheduler trace",
    );
}

#[test]
fn perfs_warning_is_a_loss_of_unknown_size() {
    let events = read("perf-warning-first.txt");
    assert_eq!((lost(&events[0]), events.len()), (None, 5));
}

#[test]
fn colour_codes_never_make_another_event_of_a_switch() {
    let late = [bytes("perf-L-bigpid.txt").repeat(50), bytes("colour-perf.txt")].concat();
    for item in read_bytes(Format::Sched, &late) {
        assert!(item.map_or_else(
            |error| error.contains("colour codes"),
            |event| event.contains("Switch(")
        ));
    }
}

#[test]
fn a_first_line_that_has_lost_its_start_is_an_error() {
    let items = read_bytes(Format::Sched, &bytes("tail-c-perf.txt"));
    assert_one_error(&items, "line 1:");
    assert_eq!(items.len(), 4);
    // Wherever the cut falls, a line keeps its own time, CPU and thread id or is not an event.
    let whole = bytes("perf-warning-first.txt");
    let whole = &whole[whole.windows(16).position(|it| it == b"             app").unwrap()..];
    let first = &events(whole)[0];
    for cut in 0..60 {
        let Some(Ok(event)) = SchedReader::new(&whole[cut..]).events().next() else { continue };
        if event.line == 1 {
            assert_eq!(event.time, first.time, "{cut}");
            assert!(
                [None, first.cpu].contains(&event.cpu) && [None, first.tid].contains(&event.tid),
                "{cut}"
            );
        }
    }
}

#[test]
fn perfs_other_columns_are_read() {
    let event = &read("perf-L-bigpid.txt")[0];
    assert_eq!((event.comm.as_str(), event.tid, event.cpu), (Some("app"), Some(654_321), Some(3)));
    let events = read("perf-header-columns.txt");
    assert_eq!(names(&events), "sched_switch sched_switch sched_switch");
    for event in &events {
        assert_eq!((event.comm.as_str(), event.cpu), (Some("swapper"), Some(0)));
        assert_eq!(event.time, Some(Timestamp::Nanos(100_000_000_000)));
    }
    assert_eq!(events[2].instance, "VM: 4321");
}

#[test]
fn a_task_may_be_named_like_perfs_placeholder() {
    let events = read("name-like-perf-placeholder.txt");
    assert_eq!((events[1].comm.as_str(), events[1].tid), (Some(":-1 x"), Some(217)));
}

#[test]
fn perfs_frames_may_have_source_lines_offsets_and_no_module() {
    let sourced = &read("perf-srcline.txt")[0];
    assert_eq!(frames(sourced), ["__schedule", "main"]);
    assert_eq!(
        sourced.stack.frames().map(|it| it.source.unwrap()).collect::<Vec<_>>(),
        ["core.c:6000", "app.c:12"]
    );
    let inlined = &read("perf-inlined.txt")[0];
    let helper = inlined.stack.frames().nth(1).unwrap();
    assert_eq!((helper.symbol.unwrap(), helper.module), ("helper".into(), None));
    let with_offsets = &read("perf-dsoff.txt")[0];
    let places: Vec<_> =
        with_offsets.stack.frames().skip(1).map(|it| (it.module.unwrap(), it.offset)).collect();
    assert_eq!(places, [("/opt/app".into(), Some(0x1136)), ("/opt/app".into(), Some(0x26))]);
}

#[test]
fn trace_cmds_stacks_may_start_on_their_records_line_and_are_padded() {
    for case in ["tracecmd-user-stack.txt", "tracecmd-N-kernel-stack.txt"] {
        let events = read(case);
        assert_eq!(frames(&events[2]), ["__schedule", "schedule", "do_nanosleep"], "{case}");
        assert_eq!(frames(&events[3]), ["7f0000001234", "401136"], "{case}");
    }
}

#[test]
#[cfg(feature = "analysis")]
fn those_stacks_fold() {
    assert_eq!(folded("perf-srcline.txt"), "app;main;__schedule 10000\n");
    for case in ["tracecmd-user-stack.txt", "tracecmd-N-kernel-stack.txt"] {
        assert_eq!(folded(case), "app;[unknown];[unknown];do_nanosleep;schedule;__schedule 1000\n");
    }
}

#[test]
fn trace_cmds_other_columns_and_its_footer_are_read() {
    let counted = read("tracecmd-boot-clock.txt");
    assert_eq!((counted.len(), counted[0].time), (8, Some(Timestamp::Ticks(5_000_000_000_000))));
    let flags = read("tracecmd-rt-six-flags.txt").into_iter().map(|it| it.flags.unwrap());
    let meanings: Vec<_> = flags.map(|it| (it.context(), it.preempt_depth())).collect();
    assert_eq!(meanings[1..3], [(Context::Task, Some(2)), (Context::HardIrq, Some(0))]);
    assert_eq!(read("tracecmd-w-footer.txt").len(), 4);
}

#[test]
fn the_other_spellings_of_payloads_are_read() {
    let shown = |case| format!("{:?}", read(case));
    let fields = shown("tracefs-fields.txt");
    for expected in
        ["oom_score_adj: -1000", r#"comm: "café""#, r#"filename: "/opt/café""#, "iowait: true"]
    {
        assert!(fields.contains(expected), "{expected}: {fields}");
    }
    assert!(
        shown("traceconv-io-wait.txt")
            .contains(r#"pid: 70, iowait: true, caller: "wait_for_disk""#)
    );
    assert!(
        shown("android-exit-tgid.txt").contains(r#"ProcessExit { comm: "app", pid: 70, prio: 120"#)
    );
    let short = "a-1 [000] 1.000000: sched_stat_runtime: comm=.. (c3:a9:00) pid=0x46 (70) runtime=0x3e8 (1000)\n";
    assert!(events(short.repeat(9)).iter().all(|it| format!("{it:?}").contains(r#"comm: "é""#)));
}

#[test]
fn function_graph_is_read_with_any_options() {
    let events = read("funcgraph-options.txt");
    assert_eq!(names(&events), "sched_switch funcgraph_exit sched_switch sched_switch stack");
    assert_eq!((events[2].time, events[3].cpu), (Some(Timestamp::Nanos(12_000)), None));
    assert_eq!(frames(&events[4]), ["7f0000001234"]);
    let bare = "               |  schedule() {\n + 12.00 us    |  }\n";
    assert_eq!(names(&crate::harness::events(bare)), "funcgraph_entry funcgraph_exit");
}

#[test]
fn the_samples_of_latency_tracers_are_events() {
    let samples = [
        "#5021  context    irq timer_latency      2100 ns",
        "#1     inner/outer(us):   12/14    ts:1499801089.066141940 count:2",
        "1000000        190  99.98100       9     18      0   1007     18      1",
    ];
    let text: String =
        samples.iter().map(|it| format!("a-1 [002] d.h1. 410.000012: {it}\n")).collect();
    assert_eq!(names(&events(text)), "timerlat hwlat osnoise");
}

#[test]
fn a_message_keeps_its_second_line_and_no_damaged_record() {
    let message = "probe-77 [001] 12.000100: bprint:   pick_cpu: best=1\n spare=3\n";
    let EventKind::Other(event) = &events(message)[0].kind else { panic!() };
    assert_eq!(event.payload(), "pick_cpu: best=1\n spare=3");
    assert_eq!(SchedReader::new(message.as_bytes()).switches().count(), 0);
    let damaged = format!("{message}  obe [001] 12.000200: sched_switch\n");
    assert_eq!(errors(&read_bytes(Format::Sched, damaged.as_bytes())).len(), 1);
}
