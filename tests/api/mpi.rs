//! States, messages and profiles, without the faults of Argonne's converter.

use tracenom::analysis::mpi::{
    Extent, Item, Legend, MpiTrace, Owner, Profile, Report, StateTimes, UnmatchedKind,
};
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

fn state<'a>(report: &'a Report, name: &str) -> &'a StateTimes {
    report.states.iter().find(|it| it.name == name).unwrap()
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
    assert_eq!((report.imbalance, work.imbalance), (Some(1.5), Some(1.6)));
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
        // CLOG-1 cannot tell a message to oneself from one in another communicator.
        let traffic = report.traffic.iter().filter(|it| it.from != it.to).copied();
        (states.collect::<Vec<_>>(), traffic.collect::<Vec<_>>())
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
    // Only the first job calls `MPI_Recv`, and 2.12 is its figure when that job is read alone.
    let recv = state(&report, "MPI_Recv");
    assert_eq!(format!("{:.2}", recv.imbalance.unwrap()), "2.12");
    let worlds = report.imbalance_by_world.iter().map(|it| format!("{} {:.2}", it.world, it.ratio));
    assert_eq!(worlds.collect::<Vec<_>>(), ["0 1.79", "5 1.41"]);
}

#[test]
fn a_span_starts_at_the_first_record_and_ends_before_the_closing_definitions() {
    let mut blocks = Blocks::clog2(1024);
    (0..2).for_each(|rank| blocks.record(0.0, rank, 11, &0_f64.to_be_bytes()));
    for (time, rank, etype) in [(1.0, 0, 160), (3.0, 1, 160), (4.0, 0, 161), (4.0, 1, 161)] {
        blocks.numbers(time, rank, 5, &[etype, 0]);
    }
    blocks.statedef(99.0, [160, 161], "MPI_Send", "");
    let report = report(&blocks.finish());
    let lanes: Vec<_> = report.lanes.iter().map(|it| [it.start, it.end, it.outside_mpi]).collect();
    assert_eq!((lanes, report.imbalance), (vec![[0.0, 4.0, 1.0], [0.0, 4.0, 3.0]], Some(1.5)));
}

#[test]
fn a_name_in_capitals_is_mpi_only_with_the_number_that_mpich_1_gives_it() {
    let report2 = report(&data("clog/cases/user-state-capitals.clog2"));
    assert_eq!((report2.lanes[0].in_mpi, report2.lanes[0].is_mpi_measured), (0.0, false));
    assert_eq!((state(&report2, "PACK").owner, report2.imbalance), (Owner::Program, None));

    for (start, name, in_mpi) in
        [(149, "PACK", 2.0), (1, "PACK", 0.0), (500, "PACK", 0.0), (81, "GROUP_TRANSLATE", 2.0)]
    {
        let mut blocks = Blocks::clog1(1024);
        blocks.numbers(1.0, 0, 1, &[start, 0, 0, 0, 0, 0, 0, 0]);
        blocks.numbers(3.0, 0, 1, &[start + 1, 0, 0, 0, 0, 0, 0, 0]);
        blocks.statedef(4.0, [start, start + 1], name, "");
        assert_eq!(report(&blocks.finish()).lanes[0].in_mpi, in_mpi, "{name} at {start}");
    }
}

#[test]
fn buffer_writes_are_neither_the_programs_time_nor_that_of_mpi() {
    let report = report(&data("clog/local-merged.clog2"));
    let writes = state(&report, "CLOG_Buffer_write2disk");
    assert_eq!((writes.owner, writes.lanes.len()), (Owner::Logger, 2));
    for (it, (_, times)) in report.lanes.iter().zip(&writes.lanes) {
        assert!(it.logging > 0.0 && it.logging == times.exclusive);
        assert!((it.in_mpi + it.logging + it.outside_mpi - (it.end - it.start)).abs() < 1e-12);
    }
}

#[test]
fn a_peer_in_a_communicator_that_the_log_does_not_name_is_unknown() {
    for name in ["clog/mix-v210.clog2", "clog/v1-block1024.clog"] {
        let report = report(&data(name));
        assert!(report.traffic.len() == 4 && report.traffic.iter().all(|it| it.from != it.to));
        let unpaired = report.unpaired_sends.iter().map(|it| (it.from.rank, it.to, it.bytes));
        assert!(unpaired.eq((0..4).map(|rank| (rank, None, 8))));
    }
}

#[test]
fn a_size_that_is_absent_or_may_be_cut_is_unknown() {
    for (name, expected) in
        [("slog/v07-tiny.slog", (1, 1, 0)), ("clog/v1-allrecs.clog", (2, 1, 640))]
    {
        let it = report(&data(name)).traffic[0];
        assert_eq!((it.messages, it.without_size, it.bytes), expected);
    }
}

#[test]
fn one_ranks_file_has_no_imbalance() {
    let report = report(&data("clog/local-rank1.clog2"));
    assert!(report.coverage.lacks_ranks && report.coverage.extent == Extent::Whole);
    assert_eq!((report.imbalance, state(&report, "MPI_Recv").imbalance), (None, None));
}

#[test]
fn time_in_a_call_that_never_ends_is_not_outside_mpi() {
    let report = report(&log(&[(0.0, 0, 5000), (1.0, 0, 160), (8.0, 0, 5000)]));
    let it = report.lanes[0];
    assert_eq!((it.in_mpi, it.unfinished, it.outside_mpi, report.imbalance), (0.0, 7.0, 1.0, None));
}

#[test]
fn no_state_is_paired_across_lost_records() {
    // A block of 1024 bytes holds 27 of these, so the second begins with an end and ends with a start.
    let events: Vec<_> = (0..100).map(|at| (f64::from(at), 0, 160 + at % 2)).collect();
    let mut bytes = log(&events);
    bytes[2048 + 23] = 77;
    bytes[3072 + 23] = 77;
    let report = report(&bytes);
    let Report { coverage, unmatched: 2, .. } = report else { panic!("{report:?}") };
    let total = state(&report, "MPI_Send").total;
    assert_eq!((coverage.extent, total.count, total.inclusive), (Extent::Damaged, 22, 22.0));
}

#[test]
fn a_cut_clog_1_gets_the_names_of_its_mpi_states() {
    let report = report(&data("clog/v1-block1024.clog")[..10 * 1024]);
    assert_eq!((report.coverage.extent, state(&report, "RECV").owner), (Extent::Cut, Owner::Mpi));
}

#[test]
fn a_cut_slog_2_does_not_take_its_lines_for_ranks() {
    let bytes = slog::slog2(1, 9000, 1000);
    let [whole, cut] = [bytes.len(), 5000].map(|len| report(&bytes[..len]).coverage);
    assert!(whole.is_whole() && cut.lacks_line_maps && cut.extent == Extent::Damaged);
}

#[test]
fn a_report_after_a_limit_is_not_whole() {
    let mut blocks = Blocks::clog2(65536);
    [160, 161].into_iter().for_each(|etype| blocks.numbers(1.0, 0, 5, &[etype, 0]));
    (0..(1 << 19) + 1).for_each(|_| blocks.numbers(2.0, 0, 5, &[600, 0]));
    let report = report(&blocks.finish());
    assert_eq!((report.coverage.extent, report.states[0].imbalance), (Extent::Stopped, None));
}

#[test]
fn the_pieces_of_a_call_count_once_and_take_in_its_interruptions() {
    use tracenom::slog::Bebits::{Begin, Final, Middle, Whole};
    // `solve` is interrupted by `MPI_Send`, during which the thread is off its CPU from 3 to 5.
    let (solve, send) = (5, 0);
    let report = report(&slog::pieces(&[
        (solve, Begin, [0.0, 1.0]),
        (send, Begin, [1.0, 3.0]),
        (send, Final, [5.0, 6.0]),
        (solve, Middle, [6.0, 7.0]),
        (send, Whole, [7.0, 8.0]),
        (solve, Final, [8.0, 10.0]),
    ]));
    let totals = ["solve", "MPI_Send"].map(|name| state(&report, name).total);
    assert_eq!(
        totals.map(|it| (it.count, it.inclusive, it.exclusive)),
        [(1, 10.0, 4.0), (2, 6.0, 6.0)]
    );
}

#[cfg(feature = "serde")]
#[test]
fn cargo_is_serialised_without_loss() {
    let mut not_text = 0;
    for item in items(&data("clog/cargo.clog2")).0 {
        let data = match &item {
            Item::State(it) => &it.data,
            Item::Solo(it) => &it.data,
            _ => continue,
        };
        assert_eq!(
            serde_json::to_value(&item).unwrap()["data"],
            serde_json::json!(data.as_bytes())
        );
        not_text += usize::from(data.as_str().is_none());
    }
    assert!(not_text > 0);
}

#[test]
fn a_trace_is_not_whole_until_its_last_item_has_been_taken() {
    let file = log(&[(1.0, 0, 600), (2.0, 0, 601), (3.0, 0, 600), (4.0, 0, 601)]);
    let mut trace = MpiTrace::new(any(&file).unwrap()).unwrap();
    while trace.next().is_some() {
        assert_eq!(trace.legend().coverage().extent, Extent::Stopped);
    }
    assert!(trace.legend().coverage().is_whole());
}
