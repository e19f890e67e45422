//! Perfetto traces as input: what the corpus's expected values do not show.

use tracenom::sched::{Detail, Event, EventKind, MarkerKind, StateKind};
use tracenom::{Format, SchedReader};

use crate::generate::perfetto::{self, Message, system, trace};
use crate::generate::sched::{self, Dialect, Machine};
use crate::harness::{any, assert_one_error, data, events, read_bytes};

fn message() -> Message {
    Message::new()
}

fn recorded(name: &str) -> Vec<Event> {
    events(data(&format!("perfetto/{name}.pftrace")))
}

/// A packet of sequence 1.
fn packet(bundle: Message) -> Message {
    message().bytes(1, bundle).number(10, 1)
}

/// A bundle with one compact switch to the thread `pid`.
fn switch(cpu: u32, nanos: i64, state: i64, pid: i64) -> Message {
    let compact = message().bytes(5, format!("t{pid}")).packed(1, [nanos]).packed(2, [state]);
    message().number(1, cpu).bytes(4, compact.packed(3, [pid]).packed(4, [120]).packed(6, [0]))
}

fn marker(nanos: i64, tid: i32) -> Message {
    message().event(nanos, tid, 3, message().bytes(2, "B|7|draw\n"))
}

/// Each event's kind in a word, with its CPU.
fn outline(events: &[Event]) -> String {
    let word = |event: &Event| {
        let word = match event.kind {
            EventKind::SwitchIn(_) => "in".into(),
            EventKind::Switch(_) => "switch".into(),
            _ => event.name().to_string(),
        };
        word + &event.cpu.map(|cpu| cpu.to_string()).unwrap_or_default()
    };
    events.iter().map(word).collect::<Vec<_>>().join(" ")
}

fn losses(events: &[Event]) -> Vec<Option<u64>> {
    let count = |event: &Event| match &event.kind {
        EventKind::Lost(lost) => Some(lost.count),
        _ => None,
    };
    events.iter().filter_map(count).collect()
}

#[test]
fn a_generated_machine_has_the_switches_of_its_text() {
    let switches = |bytes: Vec<u8>, cpu| -> Vec<_> {
        let all = SchedReader::new(&bytes[..]).into_switches().map(Result::unwrap);
        all.filter(|it| it.cpu == Some(cpu)).map(|it| (it.time, it.switch)).collect()
    };
    for cpu in 0..4 {
        let text = switches(Machine::ordinary(1).text(Dialect::Tracefs, 3_000_000), cpu);
        let ours = switches(perfetto::compact(Machine::ordinary(1), 300_000), cpu);
        assert!(ours.len() > 200 && text[1..].starts_with(&ours), "CPU {cpu}");
    }
}

#[test]
fn a_long_first_packet_is_recognised_and_text_after_a_blank_line_is_not() {
    for len in [0, 100, 600, 70_000] {
        let config = message().bytes(33, message().bytes(22, "x".repeat(len)));
        assert_eq!(outline(&events(trace([config, packet(marker(5, 7))]))), "print0");
    }
    let text = sched::text(1, Dialect::Tracefs, 2000);
    let padded = format!("\n{}\n", " ".repeat(33));
    for lead in ["\n", "\n\n", "\n\r\n", "\n\t", "\n# é\n", "\n\x1b[0m\n", &padded] {
        let bytes = [lead.as_bytes(), &text].concat();
        assert_eq!(any(&bytes).unwrap().format(), Format::Sched, "{lead:?}");
    }
}

#[test]
fn each_recorded_loss_is_told_once() {
    for (name, notices, is_lossless) in [
        ("compact", 0, true),
        ("two-sources", 0, true),
        ("kernel-loss", 17, false),
        ("ring-overwrite", 4, false),
        ("periodic-loss", 17, false),
        ("discard", 4, false),
    ] {
        let events = recorded(name);
        let recording = events[0].recording.unwrap();
        assert_eq!(
            (losses(&events).len(), recording.is_lossless),
            (notices, is_lossless),
            "{name}"
        );
        assert_eq!(recording.cpus, Some(4), "{name}");
        assert!(events.is_sorted_by_key(|it| it.time), "{name}");
        assert!(events[1..].iter().all(|it| it.recording.is_none()), "{name}");
    }
    let counts: Vec<_> = losses(&recorded("kernel-loss")).into_iter().flatten().collect();
    assert!(counts.len() == 4 && counts.contains(&2952) && counts.contains(&4039), "{counts:?}");
}

#[test]
fn an_old_writers_drop_breaks_the_chain_of_every_cpu() {
    let events = events(trace([
        packet(switch(0, 10, 1, 7)).number(42, 1),
        packet(switch(1, 20, 1, 8)),
        packet(switch(0, 30, 1, 9)).number(42, 1),
        packet(switch(1, 40, 1, 7)),
        packet(switch(0, 50, 1, 8)),
    ]));
    assert_eq!(outline(&events), "in0 in1 lost0 in0 lost1 in1 switch0");
    assert_eq!((events[0].tid, events[6].tid), (None, Some(9)));
    assert!(!events[0].recording.unwrap().is_lossless);
}

#[test]
fn only_sources_that_both_record_switches_get_names() {
    assert!(recorded("two-sources").iter().all(|it| it.instance.is_empty()));
    let names: std::collections::BTreeSet<_> =
        recorded("duplicate").iter().map(|it| it.instance.to_string()).collect();
    assert_eq!(Vec::from_iter(names), ["source2", "source3"]);
}

#[test]
fn another_machine_is_left_out_with_an_error_unless_it_is_the_only_one() {
    let guest = || packet(switch(1, 5, 1, 7)).number(98, 3);
    let items = read_bytes(Format::Sched, &trace([guest(), packet(marker(9, 7))]));
    assert_one_error(&items, "machine 3");
    assert_eq!(items.len(), 2);
    assert_eq!(outline(&events(trace([system("6.1"), guest()]))), "in1");
}

#[test]
fn a_process_list_after_the_events_gives_processes_but_not_for_a_reused_id() {
    let thread = |tid, tgid| message().number(1, tid).bytes(2, "render").number(3, tgid);
    let list = message().bytes(1, message().number(1, 7)).bytes(2, thread(8, 7));
    let list = message().bytes(2, list.bytes(2, thread(9, 7)).bytes(2, thread(9, 5)));
    let markers = [7, 8, 9, 10].map(|tid| packet(marker(tid.into(), tid)));
    let events = events(trace(markers.into_iter().chain([list])));
    assert_eq!(events.iter().map(|it| it.tgid).collect::<Vec<_>>(), [Some(7), Some(7), None, None]);
    assert_eq!(events[1].comm, "render");
}

#[test]
fn a_state_that_needs_the_kernels_version_stays_a_number_without_it() {
    let states = |release| -> Vec<_> {
        let switches = [0, 1, 128, 258, 8193]
            .into_iter()
            .zip(1..)
            .map(|(it, at)| packet(switch(0, at, it, at)));
        let bytes = trace(switches.chain([system(release)]));
        SchedReader::new(&bytes[..]).switches().map(|it| it.unwrap().switch.prev_state).collect()
    };
    assert_eq!(states("5.10"), ["S", "I", "258", "8193"]);
    assert_eq!(states(""), ["S", "128", "258", "8193"]);
    assert!(states("")[1..].iter().all(|it| it.kind() == StateKind::Unknown));
}

#[test]
fn symbols_follow_their_bundle_and_start_again_at_a_clearing() {
    let bundle = |nanos| {
        let blocked = message().number(1, 7).number(2, 1).number(3, 1);
        let work = message().number(1, 1).number(2, 1);
        packet(message().event(nanos, 7, 18, blocked).event(nanos, 7, 58, work))
    };
    let symbol = |name| message().bytes(26, message().number(1, 1).bytes(2, name));
    let events = events(trace([
        bundle(30).bytes(12, symbol("late")),
        bundle(10).number(13, 1).bytes(12, symbol("early")),
        bundle(40).number(13, 1),
    ]));
    let shown = |event: &Event| match &event.kind {
        EventKind::BlockedReason(it) => it.caller.to_string(),
        EventKind::Other(it) => it.payload().to_string(),
        other => panic!("{other:?}"),
    };
    assert_eq!(
        events.iter().map(shown).collect::<Vec<_>>(),
        ["early", "work=1 function=early", "late", "work=1 function=late", "", "work=1 function=1"]
    );
}

#[test]
fn untyped_events_have_fields_and_details() {
    let named = |name| message().bytes(1, name);
    let generic = named("acme_tracing_mark_write")
        .bytes(2, named("name").bytes(3, "draw"))
        .bytes(2, named("type").number(5, b'B'));
    let bundle = marker(1, 7)
        .event(2, 7, 331, message().number(1, 1).bytes(2, "draw").number(3, 7))
        .event(3, 7, 348, message().number(1, 7).bytes(4, "draw").number(5, b'B'))
        .event(4, 7, 327, generic)
        .event(5, 0, 13, message().number(1, u32::MAX).number(2, 3))
        .event(6, 0, 11, message().number(1, 300_000).number(2, 3))
        .event(7, 0, 36, message().number(1, -1).bytes(2, "timer"))
        .event(8, 0, 25, message().number(1, 7))
        .event(9, 0, 3000, message().number(2, 5));
    let events = events(trace([packet(bundle)]));
    for event in &events[..4] {
        let Some(Detail::Marker(marker)) = event.detail() else { panic!("{event}") };
        assert_eq!(marker.kind, MarkerKind::Begin { name: "draw".into() });
    }
    assert_eq!(
        events[4..].iter().filter_map(Event::detail).collect::<Vec<_>>(),
        [
            Detail::CpuIdle { cpu: 3, state: None },
            Detail::CpuFrequency { cpu: 3, kilohertz: 300_000 },
            Detail::IrqEntry { irq: -1, name: "timer".into() },
            Detail::SoftIrqExit { vector: 7 },
        ]
    );
    assert!(events[0].to_string().ends_with("print: B|7|draw"), "{}", events[0]);
    assert!(events[8].to_string().ends_with("event_3000: field_2=5"), "{}", events[8]);
}

#[test]
fn a_described_event_is_typed() {
    let events = recorded("dense-generic");
    let mut runtimes = events.iter().filter(|it| it.name() == "sched_stat_runtime").peekable();
    assert!(runtimes.peek().is_some());
    assert!(runtimes.all(|it| matches!(it.kind, EventKind::StatRuntime(_))));
}

#[test]
fn a_damaged_bundle_is_one_error_and_breaks_its_chain() {
    let short = message().bytes(4, message().packed(1, [20, 1]).packed(2, [1]));
    let bytes = trace([switch(0, 10, 1, 7), short, switch(0, 30, 1, 8)].map(packet));
    assert_one_error(&read_bytes(Format::Sched, &bytes), "a bundle of events");
    let events: Vec<_> = SchedReader::new(&bytes[..]).events().flatten().collect();
    assert_eq!(outline(&events), "in0 lost0 in0");
}

#[test]
fn a_bundle_with_too_many_events_is_refused_before_they_are_held() {
    let endless = message().number(1, 1).bytes(4, message().bytes(1, vec![1; 8 << 20]));
    let file = trace([packet(marker(5, 7)), packet(endless)]);
    let used = allocation_counter::measure(|| {
        assert_one_error(&read_bytes(Format::Sched, &file), "limit of 524288 events");
    });
    assert!(used.bytes_max < 64 << 20, "{}", used.bytes_max);
}

#[test]
fn a_name_that_is_longer_than_the_kernels_is_whole_where_it_is_stored() {
    let name = "a name of more than sixteen bytes";
    let compact = [(1, [5, 1]), (2, [1, 1]), (3, [7, 8]), (4, [120, 120]), (6, [0, 0])]
        .into_iter()
        .fold(message().bytes(5, name), |it, (field, column)| it.packed(field, column));
    let events = events(trace([packet(message().number(1, 0).bytes(4, compact))]));
    let EventKind::Switch(switch) = &events[1].kind else { panic!("{events:?}") };
    assert_eq!([&switch.prev_comm, &switch.next_comm], [&name[..16], name]);
}

#[cfg(feature = "gzip")]
#[test]
fn nesting_and_inflated_sizes_have_limits() {
    fn deflated(packets: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::ZlibEncoder::new(vec![], flate2::Compression::fast());
        std::io::Write::write_all(&mut encoder, packets).unwrap();
        trace([message().bytes(50, encoder.finish().unwrap())])
    }
    let twice = deflated(&deflated(&trace([packet(marker(5, 7))])));
    assert_eq!(outline(&events(&twice)), "print0");
    assert_one_error(&read_bytes(Format::Sched, &deflated(&twice)), "2 levels");
    assert_one_error(&read_bytes(Format::Sched, &deflated(&vec![0; 17 << 20])), "inflated packet");
}
