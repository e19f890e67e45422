//! The export, read back as Perfetto reads it: sorted by time, with a stack for each track.

use std::collections::BTreeMap;

use prost::Message;
use tracenom::analysis::mpi::{Item, MpiTrace};
use tracenom::export::perfetto;

use crate::harness::{any, data};

#[derive(Message)]
struct Trace {
    #[prost(message, repeated, tag = "1")]
    packets: Vec<Packet>,
}

#[derive(Message)]
struct Packet {
    #[prost(message, optional, tag = "1")]
    bundle: Option<Bundle>,
    #[prost(uint64, tag = "8")]
    time: u64,
    #[prost(message, optional, tag = "11")]
    event: Option<TrackEvent>,
}

#[derive(Message)]
struct TrackEvent {
    #[prost(int32, tag = "9")]
    kind: i32,
    #[prost(uint64, tag = "11")]
    track: u64,
    #[prost(fixed64, repeated, tag = "47")]
    flows: Vec<u64>,
    #[prost(fixed64, repeated, tag = "48")]
    ending_flows: Vec<u64>,
}

#[derive(Message)]
struct Bundle {
    #[prost(uint32, tag = "1")]
    cpu: u32,
    #[prost(message, repeated, tag = "2")]
    events: Vec<FtraceEvent>,
}

#[derive(Message)]
struct FtraceEvent {
    #[prost(message, optional, tag = "4")]
    switch: Option<Switch>,
}

#[derive(Message)]
struct Switch {
    #[prost(int32, tag = "2")]
    prev_pid: i32,
    #[prost(int32, tag = "6")]
    next_pid: i32,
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
