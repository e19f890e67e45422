//! The export, read back as Perfetto reads it: sorted by time, with a stack for each track.

use std::collections::BTreeMap;

use prost::Message;
use tracenom::analysis::mpi::{Item, MpiTrace};
use tracenom::export::perfetto;

use crate::harness::{any, data};
use crate::importer::{Packet, Trace, Viewer};

/// A line of ftrace text, `micros` after 100 s. Every thread is named after its id.
fn line(micros: u64, cpu: u32, tid: i32, event: &str) -> String {
    format!("t{tid}-{tid} [{cpu:03}] d..2. 100.{micros:06}: {event}\n")
}

fn switch(micros: u64, cpu: u32, prev: i32, state: &str, next: i32) -> String {
    let event = format!(
        "sched_switch: prev_comm=t{prev} prev_pid={prev} prev_prio=120 prev_state={state} \
         ==> next_comm=t{next} next_pid={next} next_prio=120"
    );
    line(micros, cpu, prev, &event)
}

fn wake(event: &str, micros: u64, cpu: u32, by: i32, tid: i32) -> String {
    line(micros, cpu, by, &format!("sched_{event}: comm=t{tid} pid={tid} prio=120 target_cpu=000"))
}

/// Adds the column that names the process.
fn in_process(tgid: i32, line: String) -> String {
    line.replacen(" [", &format!(" ({tgid:7}) ["), 1)
}

fn marker(micros: u64, cpu: u32, tid: i32, text: &str) -> String {
    line(micros, cpu, tid, &format!("tracing_mark_write: {text}"))
}

fn blocked(micros: u64, cpu: u32, tid: i32, caller: &str) -> String {
    line(micros, cpu, 0, &format!("sched_blocked_reason: pid={tid} iowait=0 caller={caller}"))
}

fn view(lines: &[String]) -> Viewer {
    Viewer::load(&export(lines.concat().as_bytes()).1)
}

fn refusal(bytes: &[u8]) -> String {
    let mut out = vec![];
    let error = perfetto::write(any(bytes).unwrap(), &mut out, drop).unwrap_err();
    assert!(out.is_empty());
    error.to_string()
}

fn export(bytes: &[u8]) -> (perfetto::Exported, Vec<Packet>) {
    let mut out = vec![];
    let exported =
        perfetto::write(any(bytes).unwrap(), &mut out, |error| panic!("{error}")).unwrap();
    (exported, Trace::decode(&out[..]).unwrap().packets)
}

#[test]
fn states_and_flows_survive_negative_times_overlap_and_equal_starts() {
    let awkward = crate::mpi::log(&[
        (-2.5, 0, 9001),
        (-2.5, 0, 600),
        (0.0, 0, 601),
        (1.0, 0, 160),
        (2.0, 0, 9002),
        (3.0, 0, 161),
    ]);
    for bytes in [
        awkward,
        data("clog/v1-block1024.clog"),
        data("clog/cargo.clog2"),
        data("slog/v09-unsigned.slog"),
        crate::generate::slog::slog2(1, 50_000, 999),
    ] {
        let (exported, mut packets) = export(&bytes);
        packets.sort_by_key(|packet| packet.time);
        let (mut stacks, mut slices, mut open_flows, mut flows) =
            (BTreeMap::<_, Vec<_>>::new(), vec![], vec![], 0);
        for (time, event) in packets.iter().filter_map(|it| Some((it.time, it.event.as_ref()?))) {
            match (event.kind, stacks.entry(event.track).or_default()) {
                (1, stack) => stack.push(time),
                (2, stack) => slices.push([stack.pop().unwrap(), time]),
                _ => {}
            }
            open_flows.extend(&event.flows);
            flows += event.ending_flows.iter().filter(|flow| open_flows.contains(flow)).count();
        }
        let items: Vec<_> =
            MpiTrace::new(any(&bytes).unwrap()).unwrap().map(Result::unwrap).collect();
        let nanos = |time: f64| ((time + exported.time_shift) * 1e9).round() as u64;
        let states = items.iter().filter_map(|item| {
            if let Item::State(it) = item { Some([it.start, it.end].map(nanos)) } else { None }
        });
        let mut expected: Vec<_> = states.collect();
        expected.sort();
        slices.sort();
        assert!(!slices.is_empty() && slices == expected);
        assert_eq!(flows, items.iter().filter(|item| matches!(item, Item::Message(_))).count());
    }
}

#[test]
fn each_cpu_has_an_unbroken_chain_of_switches_even_where_events_are_lost() {
    let text = String::from_utf8(data("sched/perf-ordinary-kv-ns.txt")).unwrap();
    let lines = text.lines().enumerate().filter(|(index, _)| index % 50 != 7);
    let text: String = lines
        .map(|(index, line)| {
            format!("{line}\n{}", if index == 900 { "CPU:1 [LOST EVENTS]\n" } else { "" })
        })
        .collect();
    let (exported, packets) = export(text.as_bytes());
    assert_eq!(exported.switches, text.matches("sched_switch").count() as u64);
    let mut running = BTreeMap::new();
    for bundle in packets.iter().filter_map(|packet| packet.bundle.as_ref()) {
        for switch in bundle.events.iter().filter_map(|event| event.switch.as_ref()) {
            assert!(
                running
                    .insert(bundle.cpu, switch.next_pid)
                    .is_none_or(|tid| tid == switch.prev_pid)
            );
        }
    }
    assert_eq!(running.len(), 4);
}

#[test]
fn what_perfetto_cannot_show_is_an_error() {
    assert!(refusal(&data("export/empty-export.txt")).contains("nothing to export"));
    assert!(refusal(wake("waking", 0, 0, 1, 2).as_bytes()).contains("nothing to export"));
    assert!(refusal(&crate::mpi::log(&[])).contains("nothing to export"));
    assert!(refusal(&data("export/perfetto-cpu-1024.txt")).contains("1024"));
    let late = switch(0, 0, 0, "R", 7).replace("100.", "9300000000.");
    assert!(refusal(late.as_bytes()).contains("cannot show a time"));
    assert_eq!(view(&[switch(0, 1023, 0, "R", 7)]).only(7).timeline(), "Running 0");
}

#[test]
fn a_limit_that_ends_the_export_is_its_error() {
    let text = switch(0, 0, 0, "R", 7) + &switch(1, 20_000, 0, "R", 8);
    assert!(refusal(text.as_bytes()).contains("over the limit"));
}

#[test]
fn a_wake_up_keeps_its_waker_and_its_interrupt() {
    let viewer = Viewer::load(&export(&data("export/perfetto-common-flags.txt")).1);
    let app = viewer.only(70);
    assert_eq!(app.timeline(), "Running 0, S 1000, R 2000, Running 3000");
    assert_eq!((app.states[2].waker, app.states[2].in_interrupt), (Some(80), Some(true)));
}

#[test]
fn a_waker_is_right_before_the_first_switch_and_at_the_time_of_one() {
    let viewer = view(&[
        wake("waking", 0, 0, 5, 1),
        switch(1, 0, 5, "S", 6),
        wake("waking", 2, 0, 6, 2),
        switch(2, 0, 6, "S", 7),
        wake("waking", 2, 0, 7, 3),
        wake("waking", 3, 1, 9, 4),
    ]);
    let wakers = [1, 2, 3, 4].map(|tid| viewer.only(tid).states[0].waker.unwrap());
    assert_eq!(wakers, [5, 6, 7, 9]);
    // These two threads are in no switch, which is where Perfetto looks for names.
    assert_eq!([&viewer.only(4).name, &viewer.only(9).name], ["t4", "t9"]);
}

#[test]
fn a_thread_that_is_woken_before_it_leaves_its_cpu_still_waits() {
    let viewer = view(&[
        switch(0, 0, 0, "R", 7),
        wake("waking", 10, 1, 0, 7),
        switch(11, 0, 7, "S", 0),
        wake("wakeup", 12, 1, 0, 7),
        switch(500, 0, 0, "R", 7),
    ]);
    assert_eq!(viewer.only(7).timeline(), "Running 0, S 11, R 12, Running 500");
}

#[test]
fn events_of_one_microsecond_keep_their_order_across_cpus() {
    let viewer = view(&[
        switch(0, 2, 0, "R", 7),
        switch(10, 2, 7, "S", 0),
        wake("waking", 10, 1, 0, 7),
        switch(10, 0, 0, "R", 7),
        switch(20, 0, 7, "S", 0),
    ]);
    assert_eq!(viewer.only(7).timeline(), "Running 0, S 10, R 10, Running 10, S 20");
}

#[test]
fn a_thread_that_reaches_a_cpu_before_it_has_left_another_keeps_both_runs() {
    let viewer = view(&[
        switch(0, 1, 0, "R", 7),
        switch(10, 0, 0, "R", 7),
        switch(11, 1, 7, "R", 8),
        switch(20, 0, 7, "S", 0),
    ]);
    assert_eq!(viewer.only(7).timeline(), "Running 0, R 9, Running 10, S 20");
    assert_eq!(viewer.only(8).timeline(), "Running 11");
}

#[test]
fn a_loss_ends_the_run_where_it_was_last_seen_and_invents_no_sleep() {
    let lines = [
        switch(0, 0, 0, "R", 7),
        wake("waking", 5, 0, 7, 8),
        "CPU:0 [LOST 9 EVENTS]\n".to_owned(),
        switch(900, 0, 8, "S", 0),
    ];
    let viewer = view(&lines);
    assert_eq!((&*viewer.only(7).name, &*viewer.only(7).timeline()), ("t7", "Running 0, N 5"));
    let packets = export(lines.concat().as_bytes()).1;
    assert!(packets.iter().flat_map(|packet| &packet.bundle).any(|bundle| bundle.lost_events));
}

#[test]
fn a_process_outlives_its_main_thread() {
    let viewer = Viewer::load(&export(&data("export/perfetto-leader-zombie.txt")).1);
    let worker = viewer.only(71);
    assert_eq!(worker.process, Some(70));
    let timeline = "Running 1000, R 2000, Running 3000, S 13000, Running 14000, S 24000";
    assert_eq!(worker.timeline(), timeline);
}

#[test]
fn a_process_outlives_its_main_thread_when_no_other_has_been_seen_yet() {
    let viewer = view(&[
        switch(0, 0, 0, "R", 70),
        in_process(70, switch(1, 0, 70, "Z", 71)),
        in_process(70, switch(2, 0, 71, "X", 0)),
        switch(3, 0, 0, "R", 70),
    ]);
    assert_eq!(viewer.only(71).timeline(), "Running 1, X 2");
    let timelines: Vec<_> = viewer.users(70).iter().map(|it| it.timeline()).collect();
    assert_eq!(timelines, ["Running 0, X 1", "Running 3"]);
}

#[test]
fn each_user_of_an_id_is_in_its_own_process_even_if_the_exit_is_missing() {
    let text = String::from_utf8(data("export/perfetto-tid-reuse.txt")).unwrap();
    for text in [text.replace("prev_state=X", "prev_state=S"), text] {
        let viewer = Viewer::load(&export(text.as_bytes()).1);
        let users = viewer.users(71);
        let users: Vec<_> =
            users.iter().map(|it| (&*it.name, it.process, it.states.len())).collect();
        assert_eq!(users, [("old", Some(70), 4), ("new", Some(60), 2)]);
    }
}

#[test]
fn a_fork_starts_a_new_thread_even_if_the_exit_is_missing() {
    let viewer = view(&[
        switch(0, 0, 7, "S", 1),
        line(5, 0, 1, "sched_process_fork: comm=t1 pid=1 child_comm=t1 child_pid=7"),
        switch(9, 0, 1, "S", 7),
    ]);
    let timelines: Vec<_> = viewer.users(7).iter().map(|it| it.timeline()).collect();
    assert_eq!(timelines, ["S 0", "Running 9"]);
}

#[test]
fn a_thread_that_calls_exec_runs_on_under_the_id_of_its_process() {
    let viewer = view(&[
        in_process(70, switch(0, 0, 70, "Z", 71)),
        line(5, 0, 70, "sched_process_exec: filename=/bin/x pid=70 old_pid=71"),
        in_process(70, switch(9, 0, 70, "S", 0)),
    ]);
    assert_eq!(viewer.only(71).timeline(), "Running 0, X 5");
    assert_eq!(viewer.only(70).timeline(), "X 0, Running 5, S 9");
}

#[test]
fn every_one_of_many_threads_that_exit_is_ended() {
    let threads = 5000;
    let lines: Vec<_> = (1..=threads).map(|tid| switch(tid as u64, 0, tid, "X", tid + 1)).collect();
    let viewer = view(&lines);
    assert_eq!(viewer.threads.len(), threads as usize + 1);
    assert!(viewer.threads.iter().all(|it| it.has_ended == (it.tid <= threads)));
}

/// A few threads move among a few CPUs, often within one microsecond, and some lines are dropped.
#[test]
fn no_thread_is_on_two_cpus_however_events_tie_or_go_missing() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut running, mut micros) = ([0; 3], 0);
        let mut lines = vec![switch(0, 3, 0, "R", 99)];
        for _ in 0..200 {
            micros += random.u64(0..2);
            let (cpu, tid) = (random.usize(0..3), random.i32(1..6));
            let line = if running.contains(&tid) || random.bool() {
                wake("waking", micros, cpu as u32, running[cpu], tid)
            } else {
                let prev = std::mem::replace(&mut running[cpu], tid);
                switch(micros, cpu as u32, prev, ["R", "S", "S", "X"][random.usize(0..4)], tid)
            };
            if seed % 2 == 0 || random.u8(0..10) > 0 {
                lines.push(line);
            }
        }
        let viewer = view(&lines);
        let states = viewer.threads.iter().flat_map(|thread| &thread.states);
        let runs = states.filter(|state| state.name == "Running").count();
        let switches = lines.iter().filter(|line| line.contains("sched_switch")).count();
        assert!(if seed % 2 == 0 { runs == switches } else { runs >= switches }, "seed {seed}");
    }
}

#[test]
fn markers_of_every_form_become_androids_even_with_no_switch() {
    let forms = [
        ("B|5|draw|row 3", "B|5|draw|row 3"),
        ("B|5|H:draw|M62|a=1", "B|5|draw"),
        ("E|5|", "E|5"),
        ("E", "E|0"),
        ("C|5|H:queue depth 3", "C|5|queue depth|3"),
        ("C|5|a|b|2.75", "C|5|a¦b|3"),
        ("S|5|H:load 6", "S|5|load|6"),
        ("F|5|load|6", "F|5|load|6"),
        ("G|5|io|load|-6", "G|5|io|load|-6"),
        ("H|5|io|load|-6", "H|5|io|-6"),
        ("N|5|io|tick", "N|5|io|tick"),
        ("I|5|", "I|5|[empty]"),
        ("Entering the loop", "I|0|Entering the loop"),
        ("trace_event_clock_sync: parent_ts=1.5", "trace_event_clock_sync: parent_ts=1.5"),
    ];
    let (exported, packets) = export(forms.map(|it| marker(0, 0, 7, it.0)).concat().as_bytes());
    assert_eq!((exported.details, exported.rounded_counters), (forms.len() as u64, 1));
    let viewer = Viewer::load(&packets);
    assert_eq!(viewer.only(7).markers, forms.map(|it| it.1));
    assert_eq!(viewer.only(7).name, "t7");
}

#[test]
fn a_thread_in_no_switch_gets_its_process_and_a_marker_does_not_move_it() {
    let viewer = view(&[
        in_process(70, marker(0, 0, 71, "B|1|in a container")),
        in_process(80, wake("waking", 1, 1, 81, 9)),
    ]);
    assert_eq!([71, 81].map(|tid| viewer.only(tid).process), [Some(70), Some(80)]);
    assert_eq!(
        [&viewer.only(71).markers[0], &viewer.only(81).name],
        ["B|70|in a container", "t81"]
    );
}

#[test]
fn markers_keep_their_order_when_their_thread_moves_within_a_microsecond() {
    let viewer = view(&[
        switch(0, 1, 0, "R", 7),
        marker(5, 1, 7, "B|7|draw"),
        switch(5, 1, 7, "R", 0),
        switch(5, 0, 0, "R", 7),
        marker(5, 0, 7, "E|7"),
    ]);
    assert_eq!(viewer.only(7).markers, ["B|7|draw", "E|7"]);
}

#[test]
fn each_sleep_keeps_its_function_however_many_there_are() {
    let function = |round: u64| format!("wait_{round:0200}");
    let rounds = (0..3000).flat_map(|round| {
        let time = round * 10;
        let reason = blocked(time + 1, 0, 7, &format!("{}+0x98/0x4c0", function(round)));
        [switch(time, 1, 0, "R", 7), switch(time + 1, 1, 7, "D", 0), reason]
    });
    let viewer = view(&rounds.collect::<Vec<_>>());
    let functions = viewer.only(7).states.iter().filter_map(|it| it.function.clone());
    assert!(functions.eq((0..3000).map(function)));
}

#[test]
fn a_long_run_of_markers_between_two_switches_is_whole() {
    let markers = (1..20_000).map(|micros| marker(micros, 0, 7, &format!("I|7|{micros}")));
    let mut lines = vec![switch(0, 0, 0, "R", 7)];
    lines.extend(markers.chain([switch(20_000, 0, 7, "S", 0)]));
    let viewer = view(&lines);
    assert_eq!(viewer.only(7).timeline(), "Running 0, S 20000");
    assert!(viewer.only(7).markers.iter().cloned().eq((1..20_000).map(|it| format!("I|7|{it}"))));
}

#[test]
fn an_event_that_two_instances_record_goes_out_once() {
    let events = [("a", "E"), ("a", "E"), ("b", "E"), ("b", "E"), ("b", "B|7|x"), ("a", "B|7|x")];
    let events = events.map(|(instance, text)| {
        let mut event: tracenom::sched::Event = marker(0, 0, 7, text).trim().parse()?;
        event.instance = instance.into();
        Ok(event)
    });
    let mut out = vec![];
    perfetto::write_events(events, &mut out, drop).unwrap();
    let viewer = Viewer::load(&Trace::decode(&out[..]).unwrap().packets);
    assert_eq!(viewer.only(7).markers, ["E|0", "E|0", "B|7|x"]);
}

#[test]
fn what_is_left_out_is_counted_by_name_in_a_bounded_table() {
    let mut text = switch(0, 0, 0, "R", 7) + &line(1, 0, 7, "cpu_idle: state=1 cpu_id=1024");
    text += &line(2, 0, 7, "sys_enter: NR 1").repeat(2);
    let left_out = export(text.as_bytes()).0.left_out;
    assert_eq!(left_out.to_string(), "2 sys_enter, 1 cpu_idle");
    text.extend((0..100).map(|index| line(3, 0, 7, &format!("event_{index}: a=1"))));
    let left_out = export(text.as_bytes()).0.left_out;
    assert_eq!((left_out.total(), left_out.names().count(), left_out.others()), (103, 64, 38));
}

#[test]
fn a_marker_that_perfetto_cannot_place_is_an_error() {
    let late = marker(0, 0, 7, "E").replace("100.", "9300000000.");
    assert!(refusal(late.as_bytes()).contains("cannot show a time"));
    assert!(refusal(marker(0, 1024, 7, "E").as_bytes()).contains("1024"));
}

/// What a round trip keeps of each switch, by CPU. A switch with no leaving task has no state.
#[cfg(feature = "default")]
fn switches_by_cpu(bytes: &[u8]) -> BTreeMap<Option<u32>, Vec<String>> {
    use tracenom::sched::EventKind;
    let mut switches = BTreeMap::<_, Vec<_>>::new();
    for event in crate::harness::events(bytes) {
        let switch = match &event.kind {
            EventKind::Switch(it) => {
                let state = (it.prev_state.kind(), it.prev_state.is_preempted());
                let prev = (&it.prev_comm, it.prev_pid, it.prev_prio);
                format!("{prev:?} {state:?} {:?}", (&it.next_comm, it.next_pid, it.next_prio))
            }
            EventKind::SwitchIn(it) => format!("{it:?}"),
            _ => continue,
        };
        switches.entry(event.cpu).or_default().push(format!("{:?} {switch}", event.time));
    }
    switches
}

#[cfg(feature = "default")]
#[test]
fn an_export_reads_back_as_the_same_switches_and_details() {
    let details = |bytes: &[u8]| {
        let events = crate::harness::events(bytes);
        events.iter().filter(|event| event.detail().is_some()).count()
    };
    for name in [
        "sched/perf-ordinary-kv-ns.txt",
        "sched/tracefs-awkward-default.txt",
        "binary/perf-sched.data",
        "binary/tracecmd-v7-zstd.dat",
        "perfetto/compact.pftrace",
        "perfetto/plain.pftrace",
    ] {
        let (source, mut out) = (data(name), vec![]);
        perfetto::write(any(&source).unwrap(), &mut out, |error| panic!("{error}")).unwrap();
        let expected = switches_by_cpu(&source);
        assert!(!expected.is_empty());
        assert_eq!(switches_by_cpu(&out), expected, "{name}");
        assert_eq!(details(&out), details(&source), "{name}");
    }
}

#[test]
fn exports_are_told_from_other_files() {
    let is_export = |bytes: &[u8]| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        perfetto::is_export(file.as_file()).unwrap()
    };
    for name in ["sched/perf-ordinary-kv-ns.txt", "clog/cargo.clog2"] {
        let (trace, mut out) = (data(name), vec![]);
        perfetto::write(any(&trace).unwrap(), &mut out, drop).unwrap();
        assert!(is_export(&out) && !is_export(&trace));
    }
    let old = ["processes", "flags", "mpi"].map(|it| data(&format!("export/v0.1.0-{it}.pftrace")));
    assert!(old.iter().all(|bytes| is_export(bytes)));
    assert!(is_export(&old[0].repeat(1000)));

    // Perfetto's recorder adds field 3, the user's id, to every packet.
    let recorded = [0x0a, 8, 0x0a, 2, 0x08, 0, 0x18, 0, 0x50, 1];
    assert!(!is_export(&recorded) && !is_export(&[&old[0][..], &recorded].concat()));
    assert!(!is_export(b"") && !is_export(b"\n") && !is_export(&b"\n# tracer: nop".repeat(9000)));
}
