//! States, messages and profiles, without the faults of Argonne's converter.

use tracenom::analysis::mpi::{Item, Legend, MpiTrace, Profile, Report, UnmatchedKind};
use tracenom::clog::WorldRank;

use crate::generate::clog::{self, Blocks};
use crate::generate::{mpi::STATES, slog};
use crate::harness::{any, assert_one_error, data, shown};

fn items(bytes: &[u8]) -> (Vec<Item>, Legend) {
    let mut trace = MpiTrace::new(any(bytes).unwrap()).unwrap();
    (trace.by_ref().flatten().collect(), trace.legend().clone())
}

fn report(bytes: &[u8]) -> Report {
    let ((items, legend), mut profile) = (items(bytes), Profile::new());
    items.iter().for_each(|item| profile.add(item));
    profile.report(&legend)
}

/// A log of bare events, as times, ranks and numbers, with its definitions last.
pub fn log(events: &[(f64, i32, i32)]) -> Vec<u8> {
    let mut blocks = Blocks::clog2(1024);
    events.iter().for_each(|&(time, rank, etype)| blocks.numbers(time, rank, 5, &[etype, 0]));
    blocks.statedef(99.0, [9001, 9002], "work", "");
    blocks.statedef(99.0, [160, 161], "MPI_Send", "");
    blocks.finish()
}

#[test]
fn recursion_nests_and_counts_once_although_its_definition_comes_last() {
    let bytes = log(&[
        (0.0, 0, 9001),
        (1.0, 0, 9001),
        (2.0, 0, 160),
        (4.0, 0, 161),
        (5.0, 0, 9002),
        (8.0, 0, 9002),
        (0.0, 1, 9001),
        (2.0, 1, 9002),
    ]);
    let spans = items(&bytes).0.into_iter().map(|item| {
        if let Item::State(it) = item { [it.start, it.end, it.exclusive] } else { panic!() }
    });
    assert_eq!(
        spans.collect::<Vec<_>>(),
        [[2.0, 4.0, 2.0], [1.0, 5.0, 2.0], [0.0, 8.0, 4.0], [0.0, 2.0, 2.0]]
    );
    let report = report(&bytes);
    let work = &report.states[0];
    assert!(
        work.name == "work"
            && (work.total.count, work.total.inclusive, work.total.exclusive) == (3, 10.0, 8.0)
    );
    assert_eq!(
        report.lanes.iter().map(|it| [it.in_mpi, it.outside_mpi]).collect::<Vec<_>>(),
        [[2.0, 6.0], [0.0, 2.0]]
    );
    assert_eq!((report.imbalance, work.imbalance), (1.5, 1.6));
}

#[test]
fn undefined_events_and_stray_halves_are_items_and_stop_nothing() {
    let (items, legend) = items(&log(&[
        (1.0, 0, 77_777),
        (2.0, 0, 9002),
        (3.0, 0, 160),
        (4.0, 0, 700),
        (5.0, 0, 701),
    ]));
    let name = |item: &Item| match *item {
        Item::Solo(ref it) => legend[it.kind].name.to_string(),
        Item::State(ref it) => legend[it.kind].name.to_string(),
        Item::Unmatched(it) => match it.what {
            UnmatchedKind::Start(kind) => format!("start of {}", legend[kind].name),
            UnmatchedKind::End(kind) => format!("end of {}", legend[kind].name),
            other => panic!("{other:?}"),
        },
        _ => panic!("{item:?}"),
    };
    assert_eq!(
        items.iter().map(name).collect::<Vec<_>>(),
        ["event 77777", "end of work", "state 700-701", "start of MPI_Send"]
    );
}

#[test]
fn a_message_keeps_its_size_when_the_receive_is_logged_first() {
    for name in ["clog/cargo.clog2", "clog/v1-allrecs.clog"] {
        let (items, _) = items(&data(name));
        assert!(items.iter().any(|item| matches!(item, Item::Message(it) if it.received < it.sent && it.size == Some(640))));
    }
}

#[test]
fn a_lone_send_is_reported_with_its_peer() {
    let what = UnmatchedKind::Send { peer: Some(WorldRank { world: 0, rank: 1 }), tag: Some(43) };
    let (items, _) = items(&data("clog/cargo.clog2"));
    assert!(items.iter().any(|item| matches!(item, Item::Unmatched(it) if it.what == what)));
}

#[test]
fn a_job_that_died_gets_the_names_of_its_mpi_states() {
    let bytes = crate::clog::died();
    assert_one_error(&shown(MpiTrace::new(any(&bytes).unwrap()).unwrap()), "never finished");
    assert!(
        report(&bytes).states.iter().any(|state| state.name == "MPI_Recv" && state.total.count > 9)
    );
}

#[test]
fn one_job_gives_the_same_profile_in_every_format() {
    let [clog1, clog2, slog1, slog2] = [
        clog::clog1(1, 90_000, 1024),
        clog::clog2(1, 90_000, 1024),
        slog::slog1(1, 200_000, 6000),
        slog::slog2(1, 90_000, 1500),
    ]
    .map(|bytes| {
        let (items, legend) = items(&bytes);
        let mut profile = Profile::new();
        // The files end at different times, so only what surely began and ended in all of them counts.
        let is_early = |item: &&Item| match item {
            // SLOG-1 has no solo events, so there they are states of no length.
            Item::State(it) => it.start < it.end && it.end < 0.004,
            Item::Message(it) => it.received < 0.004,
            _ => false,
        };
        items.iter().filter(is_early).for_each(|item| profile.add(item));
        let report = profile.report(&legend);
        let states = report.states.iter().map(|it| {
            format!(
                "{} {} {:.9} {:.9}",
                it.name, it.total.count, it.total.inclusive, it.total.exclusive
            )
        });
        (states.collect::<Vec<_>>(), report.traffic)
    });
    assert!(clog1.0.len() == STATES.len() && clog1.1.len() > 20);
    for other in [clog2, slog1, slog2] {
        assert_eq!(other.0, clog1.0);
        assert_eq!(other.1, clog1.1);
    }
}

#[test]
fn the_ranks_of_a_joined_log_stay_apart() {
    let report = report(&data("clog/joined.clog2"));
    assert_eq!(
        report.lanes.iter().map(|it| it.lane.to_string()).collect::<Vec<_>>(),
        ["0", "1", "2", "3", "5:0", "5:1", "5:2", "5:3"]
    );
    assert!(report.traffic.iter().all(|it| it.from.world == it.to.world));
}
