//! Every dialect and payload form of scheduler text.

use fastrand::Rng;
use tracenom::sched::{Context, Event, EventKind, Timestamp};
use tracenom::{Format, Name, SchedReader};

use crate::generate::sched::{self, DIALECTS, Machine, Task, What};
use crate::harness::{assert_one_error, events, path, read_bytes};
use crate::json;

const KV: &str =
    "prev_comm=a prev_pid=7 prev_prio=120 prev_state=S ==> next_comm=b next_pid=8 next_prio=120";

#[test]
fn the_faults_reported_against_other_parsers_are_not_ours() {
    for case in json::values(path("cases/sched-reports.jsonl")) {
        let reader = || SchedReader::new(case["input"].as_str().unwrap().as_bytes());
        let (events, errors): (Vec<_>, Vec<_>) = reader().events().partition(Result::is_ok);
        let events =
            events.iter().flatten().filter(|event| !matches!(event.kind, EventKind::Lost(_)));
        assert_eq!(
            [&case["events"], &case["errors"]],
            [events.count(), errors.len()],
            "{}",
            case["id"]
        );
        let (switches, expected) = (
            reader().switches().flatten().collect::<Vec<_>>(),
            case["switches"].as_array().unwrap(),
        );
        assert_eq!(switches.len(), expected.len(), "{}", case["id"]);
        switches
            .iter()
            .zip(expected)
            .for_each(|(switch, expected)| json::assert_switch(switch, expected));
    }
}

/// Any 0 to 15 bytes but NUL, often from the pieces that a parser looks for.
pub fn arbitrary_name(rng: &mut Rng) -> Vec<u8> {
    const PIECES: [&str; 22] = [
        " ",
        "  ",
        "\t",
        "\n",
        ":",
        "-",
        "#",
        "7",
        "12",
        " ==> ",
        "prev_pid=",
        " pid=",
        " prio=",
        "next_comm=",
        " [000] ",
        "[1]",
        "1.0: ",
        "(",
        "*/",
        "é",
        "comm=",
        "task ",
    ];
    let mut name = vec![];
    for _ in 0..rng.usize(..8) {
        match rng.bool() {
            true => name.extend(PIECES[rng.usize(..PIECES.len())].as_bytes()),
            false => name.push(if rng.bool() { rng.u8(1..) } else { rng.lowercase() as u8 }),
        }
    }
    name.truncate(15);
    // In a file with CRLF line ends, this would be taken for a line feed alone.
    bstr::ByteSlice::replace(&name[..], "\r\n", "\r.")
}

fn what(event: &Event) -> What {
    let task = |comm: &Name, pid, prio| Task { comm: comm.to_vec(), pid, prio };
    match &event.kind {
        EventKind::Switch(it) => {
            use tracenom::sched::StateKind::*;
            let state = [Runnable, Sleeping, Uninterruptible]
                .iter()
                .position(|&kind| kind == it.prev_state.kind());
            What::Switch(
                task(&it.prev_comm, it.prev_pid, it.prev_prio),
                state.unwrap(),
                task(&it.next_comm, it.next_pid, it.next_prio),
            )
        }
        EventKind::Waking(it) => {
            What::Waking(task(&it.comm, it.pid, it.prio), it.target_cpu.unwrap())
        }
        EventKind::Wakeup(it) => {
            What::Wakeup(task(&it.comm, it.pid, it.prio), it.target_cpu.unwrap())
        }
        EventKind::StatRuntime(it) => What::Runtime(task(&it.comm, it.pid, 0), it.runtime),
        EventKind::MigrateTask(it) => {
            What::Migrate(task(&it.comm, it.pid, it.prio), it.orig_cpu, it.dest_cpu)
        }
        EventKind::Other(it) => What::Other(it.name().to_string(), it.payload().to_string()),
        other => panic!("{other:?}"),
    }
}

#[test]
fn random_events_with_arbitrary_names_come_back_in_every_dialect() {
    let seeds = std::env::var("TRACENOM_SEEDS").map_or(12, |seeds| seeds.parse().unwrap());
    for (seed, dialect) in (0..seeds).flat_map(|seed| DIALECTS.map(|dialect| (seed, dialect))) {
        let mut rng = Rng::with_seed(seed);
        let mut machine = Machine::new(seed, std::iter::repeat_with(|| arbitrary_name(&mut rng)));
        // The first seed runs long enough for the reader to start remembering headers.
        let printed: Vec<_> =
            (0..if seed == 0 { 2500 } else { 300 }).map(|_| machine.event()).collect();
        let mut text = vec![];
        printed.iter().for_each(|event| sched::print(&mut text, dialect, event));
        let mut reader = SchedReader::new(&text[..]);
        for mut printed in printed {
            let context = format!(
                "seed {seed}, {dialect:?}, {:?} in {:?}",
                Name::<16>::from(&printed.current.comm[..]),
                {
                    let mut line = vec![];
                    sched::print(&mut line, dialect, &printed);
                    Name::<16>::from(&line[..])
                }
            );
            let event = reader
                .events()
                .next()
                .unwrap()
                .unwrap_or_else(|error| panic!("{context}: {error}"));
            if let What::Runtime(task, _) = &mut printed.what {
                task.prio = 0;
            }
            assert_eq!(what(&event), printed.what, "{context}");
            assert_eq!(event.time, Some(Timestamp::Nanos(printed.micros * 1000)), "{context}");
            assert!(event.cpu.is_none_or(|cpu| cpu == printed.cpu), "{context}");
            assert!(event.tid.is_none_or(|tid| tid == printed.current.pid), "{context}");
        }
        assert!(reader.events().next().is_none());
    }
}

#[test]
fn each_header_gives_its_columns() {
    let shown = |it: &Event| {
        let columns = [
            it.tgid.map(i64::from),
            it.tid.map(i64::from),
            it.cpu.map(i64::from),
            it.period.map(|it| it as i64),
        ];
        let [tgid, tid, cpu, period] = columns.map(|it| it.map_or("-".into(), |it| it.to_string()));
        let (flags, time) = (
            it.flags.map_or("-".into(), |it| it.to_string()),
            it.time.map_or("-".into(), |it| it.to_string()),
        );
        format!("{}|{}|{tgid}/{tid} {cpu} {flags} {time} {period}", it.instance, it.comm)
    };
    for (header, expected) in [
        ("  a b-7  (    6) [001] d..3 5.000100: sched_switch:", "|a b|6/7 1 d..3 5.000100000 -"),
        ("a-7 (-----) [001]123456.000100: sched_switch:", "|a|-/7 1 - 123456.000100000 -"),
        (
            "com.google.android.youtube-7 (    6) [001] .... 77: sched_switch:",
            "|com.google.android.youtube|6/7 1 .... 77 -",
        ),
        (
            "  sw:  pool-1-thread-1-7   [001]    5.000100: sched_switch:        ",
            "sw|pool-1-thread-1|-/7 1 - 5.000100000 -",
        ),
        ("a-7 [001]-0x11     5.000100200: (+88)  sched_switch:", "|a|-/7 1 d.s 5.000100200 -"),
        ("       a-7       4d...2.. 5100us+: sched_switch:", "|a|-/7 4 d...2.. 0.005100000 -"),
        ("[ 9.100200]   a-7   4d... 5100us : sched_switch:", "|a|-/7 4 d... 0.005100000 -"),
        (
            "sw: Web Cont-7     2d..2.    5.000100: sched_switch:",
            "sw|Web Cont|-/7 2 d..2. 5.000100000 -",
        ),
        ("       a-7       4d..2.   66: sched_switch:", "|a|-/7 4 d..2. 66 -"),
        (
            "             :-1    -1 [002]    5.000100: sched:sched_switch:",
            "|:-1|-/- 2 - 5.000100000 -",
        ),
        (
            ":-1   507/-1    [002] 5.000100:     1 sched:sched_switch:",
            "|:-1|507/- 2 - 5.000100000 1",
        ),
        ("tile 3     7     5.000100: sched:sched_switch:", "|tile 3|-/7 - - 5.000100000 -"),
        ("    perf   671   3     5.000100: sched:sched_switch:", "|perf|-/671 3 - 5.000100000 -"),
        ("            perf [003]     5.000100: sched:sched_switch:", "|perf|-/- 3 - 5.000100000 -"),
        ("            perf   671 [003]   sched:sched_switch:", "|perf|-/671 3 - - -"),
        ("  671 [003]     5.000100: sched:sched_switch:", "||-/671 3 - 5.000100000 -"),
        ("[003]     5.000100: sched:sched_switch:", "||-/- 3 - 5.000100000 -"),
        ("    5.000100: sched:sched_switch:", "||-/- - - 5.000100000 -"),
    ] {
        // Enough lines for the quick pace, and for remembered headers.
        for event in events(format!("{header} {KV}\n").repeat(600)) {
            assert_eq!(shown(&event), expected, "{header}");
            assert!(
                matches!(event.kind, EventKind::Switch(it) if it.to_string() == KV),
                "{header}"
            );
        }
    }
    let graph: Event = format!(
        "   44.223155 |   3)  Web Con-440   |  d.h2. |               |  /* sched_switch: {KV} */"
    )
    .parse()
    .unwrap();
    assert_eq!(shown(&graph), "|Web Con|-/440 3 d.h2. 44.223155000 -");
    assert_eq!(graph.flags.unwrap().context(), Context::HardIrq);
}

#[test]
fn each_payload_gives_its_fields() {
    for (body, expected) in [
        (
            "sched_switch: task a:7 [140] (R) ==> :8 [29]",
            r#"prev_comm: "a", prev_pid: 7, prev_prio: 140, prev_state: "R", next_comm: "", next_pid: 8"#,
        ),
        (
            "     7:120:S ==> [000]     8: 49:R b c",
            r#"prev_comm: "a", prev_pid: 7, prev_prio: 120, prev_state: "S", next_comm: "b c", next_pid: 8, next_prio: 49"#,
        ),
        (
            "     7: 49:R   + [001]     8:120:S b",
            r#"Wakeup(Wakeup { comm: "b", pid: 8, prio: 120, success: None, target_cpu: Some(1)"#,
        ),
        ("sched_switch: x:7 [9] S ==> :8 [9] S ==> b:5 [120]", r#"prev_comm: "x", prev_pid: 7"#),
        (
            "sched_wakeup: task b:8 [120] success=1 [001]",
            r#"comm: "b", pid: 8, prio: 120, success: Some(true), target_cpu: Some(1)"#,
        ),
        (
            "sched_wakeup_new: b:8 [120]<CANT FIND FIELD success> CPU:010",
            r#"WakeupNew(Wakeup { comm: "b", pid: 8, prio: 120, success: None, target_cpu: Some(10)"#,
        ),
        ("sched_migrate_task: task b:8 [120] from: 2  to: 1", "orig_cpu: 2, dest_cpu: 1"),
        (
            "sched_process_fork: parent a:7  child a b:9",
            r#"parent_comm: "a", parent_pid: 7, child_comm: "a b", child_pid: 9"#,
        ),
        (
            "sched_process_fork: parent_comm=r pid=1 parent_pid=0x1 (1) child_comm=c child_pid=0x9f (159)",
            r#"parent_comm: "r pid=1", parent_pid: 1, child_comm: "c", child_pid: 159"#,
        ),
        (
            "sched_process_exec: filename=/my app/r pid=1\n pid=227 old_pid=228",
            r#"filename: "/my app/r pid=1\n", pid: 227, old_pid: 228"#,
        ),
        (
            "sched_process_exit: comm=p pid=3 prio=4 pid=7 prio=120 group_dead=true",
            r#"comm: "p pid=3 prio=4", pid: 7, prio: 120, group_dead: Some(true)"#,
        ),
        ("sched_process_exit: task a:7 [120]", r#"ProcessExit { comm: "a", pid: 7, prio: 120"#),
        (
            "sched_stat_runtime: task: a:7 runtime: 900 [ns], vruntime: 18446744073709551615 [ns]",
            "runtime: 900, vruntime: Some(18446744073709551615)",
        ),
        (
            "sched_blocked_reason: pid=8 iowait=1 caller=f+0x10/0x40[m.elf] delay=90",
            r#"pid: 8, iowait: true, caller: "f+0x10/0x40[m.elf]" }), extra: "delay=90""#,
        ),
        (
            "task_rename: oldcomm=a newcomm=b c oom_score_adj=-1000",
            r#"pid: None, oldcomm: "a", newcomm: "b c", oom_score_adj: -1000"#,
        ),
        ("do_exit <-do_group_exit", r#"name: "function", payload: "do_exit <-do_group_exit""#),
        ("sys_kill(pid: fd, sig: 13)", r#"name: "sys_kill", payload: "(pid: fd, sig: 13)""#),
        ("0: C|124|VSYNC|1", r#"name: "0", payload: "C|124|VSYNC|1""#),
        ("sched_switch_extra:", r#"name: "sched_switch_extra", payload: """#),
    ] {
        let shown = format!("{:?}", events(format!("a-7 [000] 5.000100: {body}\n").repeat(9))[0]);
        assert!(shown.contains(expected), "{body}: {shown}");
    }
}

#[test]
fn a_stack_is_part_of_a_perf_event_and_an_item_of_its_own_in_ftrace() {
    let symbols =
        |it: &Event| it.stack.frames().map(|it| it.symbol.unwrap().to_string()).collect::<Vec<_>>();
    let perf = events(
        "a 7 [000] 5.000100: cycles:ppp: \n\t  ee137 f+0x7 (x)\n\t  ee138 g (x)\n\n\tb 8 [000] 5.000200: x:y: z\n",
    );
    assert_eq!(perf.iter().map(symbols).collect::<Vec<_>>(), [vec!["f", "g"], vec![]]);
    assert_eq!([perf[0].name(), perf[1].name()], ["cycles:ppp", "y"]);
    let ftrace = events(format!(
        "a-7 [000] 5.000100: sched_switch: {KV}\na-7 [000] 5.000101: <stack trace>\n => f\n => g\n"
    ));
    assert_eq!(ftrace.iter().map(symbols).collect::<Vec<_>>(), [vec![], vec!["f", "g"]]);
    assert_eq!((ftrace[1].line, &ftrace[1].kind), (2, &EventKind::Stack));
}

#[test]
fn every_notice_of_loss_is_an_item() {
    let text = "CPU:1 [LOST 310 EVENTS]\nCPU:2 [LOST EVENTS]\n  sw: CPU:3 [625 EVENTS DROPPED]\nCPU:4 [EVENTS DROPPED]\n\
        ##### CPU 5 buffer started ####\ninit 1 [006] 69.904815: PERF_RECORD_LOST lost 637\n";
    let count = |it: &Event| {
        if let EventKind::Lost(lost) = &it.kind { lost.count } else { panic!("{it:?}") }
    };
    let losses: Vec<_> = events(text).iter().map(|it| (it.cpu.unwrap(), count(it))).collect();
    assert_eq!(
        losses,
        [(1, Some(310)), (2, None), (3, Some(625)), (4, None), (5, None), (6, Some(637))]
    );
}

#[test]
fn a_damaged_line_is_an_error_between_its_neighbours_and_never_a_part_of_them() {
    let line = format!("               a-7       [000] d..2.     5.000100: sched_switch: {KV}");
    let damaged = [
        &line[..30],
        &line[..58],
        &line[..64],
        &line[..80],
        &line[..130],
        &line[70..],
        "junk",
        &format!("{line}{line}"),
        &format!("{}{line}", &line[..78]),
    ];
    for damaged in damaged {
        let text = format!("{line}\n{damaged}\n{line}\n{line}\n{line}\n");
        let items = read_bytes(Format::Sched, text.as_bytes());
        assert_one_error(&items, "line 2: expected");
        assert_eq!(items.len(), 5, "{damaged}");
        assert_eq!(SchedReader::new(text.as_bytes()).switches().filter(Result::is_err).count(), 1);
    }
}

#[test]
fn every_sample_in_the_manual_is_a_switch() {
    let rows = include_str!("../../docs/scheduler.md")
        .lines()
        .filter(|row| row.contains("==>") || row.contains("next_pid"));
    let samples: Vec<_> = rows.filter_map(|row| row.rsplit('`').nth(1)).collect();
    assert!(samples.len() >= 19);
    for sample in samples {
        let switch = tracenom::parse_sched_switch(&sample.replace(r"\|", "|")).expect(sample);
        assert!(["init", "migration/0", "swapper/1"].map(Into::into).contains(&switch.next_comm));
    }
}
