//! Names, conversions and summaries as plain values.

use tracenom::sched::{Event, SwitchEvent};
use tracenom::{Name, SchedReader};

#[test]
fn a_name_answers_for_text_and_still_for_bytes() {
    let name: Name = b"kworker/0\xff".as_slice().into();
    assert!(name.contains("work") && name.contains(&String::from("/0")) && !name.contains("x"));
    assert!(name.contains(&b'/') && name.contains(&0xff) && !name.contains(&0));
    assert!(name.starts_with("kw") && name.starts_with(b"kw") && name.starts_with(&name));
    assert!(name.ends_with(&[b'0', 0xff]) && !name.ends_with("0"));
    assert_eq!(name.to_string_lossy(), "kworker/0\u{fffd}");
}

#[test]
fn a_switch_keeps_its_instance_through_conversions() {
    let text = "sw:              cat-884 [002] 1.000000: sched_switch: cat:884 [120] D ==> b:2 [120]\n\
                b-2 [002] 1.000001: sched_switch: b:2 [120] D ==> c:3 [120]\n";
    let reader = || SchedReader::new(text.as_bytes());
    let switches: Vec<_> = reader().switches().map(Result::unwrap).collect();
    assert!(switches.iter().map(|it| &it.instance).eq(["sw", ""]));
    for (event, switch) in reader().events().zip(switches) {
        assert_eq!(SwitchEvent::try_from(event.unwrap()).unwrap(), switch);
        assert_eq!(SwitchEvent::try_from(Event::from(switch.clone())).unwrap(), switch);
    }
    assert_eq!(SwitchEvent::try_from(Event::default()), Err(Event::default()));
}

#[cfg(feature = "serde")]
#[test]
fn a_summary_and_a_legend_serialize() {
    use tracenom::analysis::mpi::MpiTrace;
    use tracenom::analysis::sched::{Summary, intervals};

    let mut reader = SchedReader::open("tests/data/sched/perf-ordinary-kv-ns.txt").unwrap();
    let mut summary = Summary::new();
    intervals(reader.events()).for_each(|interval| summary.add(&interval.unwrap()));
    let json = serde_json::to_value(&summary).unwrap();
    let mut rows = json["threads"].as_array().unwrap().iter();
    let rcu = rows.find(|row| row["thread"]["comm"] == "rcu_preempt").unwrap();
    assert_eq!(rcu["run_time"], 4_337_889);
    assert_eq!(rcu["waits"]["max"], 5_068_498);

    let mut trace = MpiTrace::open("tests/data/clog/comms.clog2").unwrap();
    assert!(trace.by_ref().all(|item| item.is_ok()));
    let json = serde_json::to_value(trace.legend()).unwrap();
    assert_eq!(json["coverage"]["extent"], "whole");
    for (id, kind) in trace.legend().iter() {
        let index = serde_json::to_value(id).unwrap().as_u64().unwrap() as usize;
        assert_eq!(json["kinds"][index]["name"], kind.name.to_string());
    }
}

#[test]
fn a_position_displays_as_its_error_does() {
    let error = tracenom::parse_sched_switch("junk").unwrap_err();
    assert_eq!(error.position().unwrap().to_string(), "line 1");
    assert!(error.to_string().starts_with("line 1: "));
}

#[test]
fn a_communicators_uuid_is_a_key() {
    let reader = tracenom::ClogReader::open("tests/data/clog/comms.clog2").unwrap();
    let mut uuid = reader
        .into_records()
        .find_map(|record| match record.unwrap().kind {
            tracenom::clog::RecordKind::Comm(comm) => comm.uuid,
            _ => None,
        })
        .unwrap();
    let mut keys = std::collections::HashSet::from([uuid.clone()]);
    assert!(keys.contains(&uuid));
    uuid.time = f64::NAN;
    assert!(keys.insert(uuid.clone()) && !keys.insert(uuid));
}
