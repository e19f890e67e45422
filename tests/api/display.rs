//! Items as text.

use tracenom::analysis::mpi::MpiTrace;
use tracenom::analysis::sched::intervals;
use tracenom::clog::RecordKind;
use tracenom::sched::{
    BlockedReason, Event, EventKind, Lost, MigrateTask, OtherEvent, ProcessExec, ProcessExit,
    ProcessFork, StatRuntime, SwitchIn, TaskRename, Timestamp, Wakeup,
};
use tracenom::{ClogReader, SchedReader, Slog2Reader, SlogReader};

use crate::generate::clog::Blocks;

fn assert_parses_back(event: &Event) {
    let line = event.to_string();
    assert_eq!(&line.parse::<Event>().unwrap_or_else(|error| panic!("{line}: {error}")), event);
}

#[test]
fn an_event_that_a_user_builds_parses_back() {
    for kind in [
        EventKind::Switch("a b:1 [120] W ==> c:2 [-1]".parse().unwrap()),
        EventKind::SwitchIn(SwitchIn::new("c d", 2, -1)),
        EventKind::WakeupNew(Wakeup::new("a b", 7, 120, 1)),
        EventKind::MigrateTask(MigrateTask::new("a", 7, 120, 0, 1)),
        EventKind::ProcessFork(ProcessFork::new("a", 7, String::from("b"), 8)),
        EventKind::ProcessExec(ProcessExec::new("/my app", 7, 8)),
        EventKind::ProcessExit(ProcessExit::new("a", 7, 120)),
        EventKind::StatRuntime(StatRuntime::new("a", 7, 900)),
        EventKind::BlockedReason(BlockedReason::new(7, true, "io_wait+0x10/0x40")),
        EventKind::TaskRename(TaskRename::new(7, "a", "b\nc")),
        EventKind::Lost(Lost::new(Some(3))),
        EventKind::Other(OtherEvent::new("power:cpu_idle", "state=1")),
    ] {
        let mut event = Event::new(Timestamp::Nanos(1_000_000_123), 2, kind);
        event.line = 1;
        assert_parses_back(&event);
        (event.comm, event.tid) = ("é x".into(), Some(9));
        assert_parses_back(&event);
        (event.instance, event.tgid) = ("second".into(), Some(8));
        assert_parses_back(&event);
    }
}

#[test]
fn an_event_parses_back_whichever_columns_it_lacks() {
    for line in [
        "CPU:1 [LOST 310 EVENTS]",
        "sw: CPU:1 [EVENTS DROPPED]",
        "a-1 [000] 77: sched_wakeup: task b:8 [120] success=1",
        "a-1 [000] 1.000000: sched_wakeup: b:8 [120] CPU:001 vendor=3",
        "[002] 23.929687: sched:sched_switch: a:1 [120] S ==> b:2 [120]",
        "perf 671 sched:sched_switch: a:1 [120] S ==> b:2 [120]",
        "perf sched:sched_switch: a:1 [120] S ==> b:2 [120]",
        "sched:sched_switch: a:1 [120] S ==> b:2 [120]",
        " 3)               |  /* sched_switch: a:1 [120] S ==> b:2 [120] */",
        " 3)  Web Con-440   |  d..2. |               |  /* cpu_idle: state=1 */",
        " 3)   0.541 us    |  } /* schedule */",
    ] {
        assert_parses_back(&line.parse().unwrap_or_else(|error| panic!("{line}: {error}")));
    }
}

#[test]
fn an_event_cannot_act_on_a_terminal_unless_it_is_asked_for_exactly() {
    let line = "a\x1b[2J-1 [000] 1.000000: print: \u{202e}x\ry\x07";
    let event: Event = line.parse().unwrap();
    let shown = event.to_string();
    assert!(shown.contains(r"a\u{1b}[2J-1") && shown.ends_with(r"\u{202e}x\ry\u{7}"), "{shown}");
    assert_eq!(format!("{event:#}").parse::<Event>().unwrap(), event);
}

#[test]
fn frames_and_intervals_are_lines_for_a_person() {
    let text = "a 1 [000] 1.000000: sched:sched_switch: a:1 [120] S ==> b:2 [120]\n\
                \tffffffff81a5df78 __schedule+0x4f8 ([kernel.kallsyms])\n\
                \t            20a0 [unknown] (/bin/a)\n\n\
                b 2 [000] 1.000005: sched:sched_switch: b:2 [120] S ==> c:3 [120]\n";
    let events = || SchedReader::new(text.as_bytes()).into_events();
    assert_eq!(
        events().next().unwrap().unwrap().stack.to_string(),
        "ffffffff81a5df78 __schedule+0x4f8 ([kernel.kallsyms])\n20a0 [unknown] (/bin/a)"
    );
    let run = intervals(events()).next().unwrap().unwrap();
    assert_eq!(run.to_string(), "1.000000000 b[2] running on CPU 0 for 5000 ns");
}

#[test]
fn a_clog_record_tells_its_peer_and_its_cargo() {
    const CARGO: i32 = 6;
    const MSG: i32 = 7;
    let mut log = Blocks::clog2(1024);
    log.numbers(0.25, 1, MSG, &[tracenom::clog::SEND, 0, 3, 42, 640, 0]);
    log.numbers(0.5, 1, CARGO, &[600, 0, 5, 8, 0, 0, 0, 0, 0, 0]);
    log.numbers(0.5, 1, CARGO, &[600, 0, i32::from_be_bytes(*b"step"), 0, 0, 0, 0, 0, 0, 0]);
    let bytes = log.finish();
    let records: Vec<_> =
        ClogReader::new(&bytes[..]).unwrap().records().map(Result::unwrap).collect();
    let [.., send, packed, text] = &records[..] else { panic!("{records:?}") };
    assert_eq!(
        send.to_string(),
        "time=0.250000000 icomm=0 rank=1 thread=0 send to rank 3, tag 42, 640 bytes"
    );
    assert_eq!(packed.kind.to_string(), "event 600: 00000005 00000008");
    assert!(packed.display_with("tag=%d, size=%d.").to_string().ends_with("600: tag=5, size=8."));
    assert_eq!(packed.display_with("%q").to_string(), packed.to_string());
    assert_eq!(text.kind.to_string(), "event 600: \"step\"");

    let raw = tracenom::RecRaw { etype: -102, data: 2, srcloc: 0, string: "7 16".into() };
    assert_eq!(RecordKind::Raw(raw).to_string(), "receive from rank 2, tag 7, 16 bytes");
}

#[test]
fn slog_items_show_their_times_and_places() {
    let mut slog = SlogReader::open("tests/data/slog/v09-tiny.slog").unwrap();
    let line = slog.records().next().unwrap().unwrap().to_string();
    assert!(line.starts_with("0.500000000 node "), "{line}");
    assert!(line.ends_with("(whole) for 0.250000000 s, args [41196, 92870]"), "{line}");

    let path = "tests/data/slog/v206-tiny.slog2";
    let arrow = Slog2Reader::open(path).unwrap().drawables().next().unwrap().unwrap();
    let [from, to] = arrow.vertices() else { panic!("{arrow:?}") };
    assert_eq!(arrow.to_string(), format!("category {}: {from} to {to}", arrow.category));
    let mut items = MpiTrace::open(path).unwrap().map(|item| item.unwrap().to_string());
    assert!(items.any(|line| line.contains(", tag 85, 105353 bytes, received at ")));
}
