//! Input past a limit gets a clear refusal, and memory stays flat.

use std::io::{Read, repeat};

#[cfg(feature = "analysis")]
use tracenom::analysis::mpi::{Blame, Extent, Item, MpiTrace, Profile};
#[cfg(feature = "analysis")]
use tracenom::analysis::sched::{Summary, intervals};
use tracenom::{ClogReader, ProfileReader, SchedReader};

use crate::generate::{clog, sched, sched::Dialect};
use crate::harness::{assert_one_error, shown};

const LINE: &[u8] = b"a 7 [000] 5.000100: cycles:\n";

/// The most bytes that were allocated at once while `work` ran.
fn peak(work: impl FnOnce()) -> u64 {
    allocation_counter::measure(work).bytes_max
}

#[test]
fn a_line_that_is_too_long_is_refused_and_the_stream_goes_on() {
    let text = || LINE.chain(repeat(b'x').take(5 << 20)).chain(&b"\n"[..]).chain(LINE);
    let most = peak(|| {
        let items = shown(SchedReader::new(text()).events());
        assert_one_error(&items, "line 2: over the limit of 1048576 bytes");
        assert!(items.len() == 3 && items[2].as_ref().unwrap().contains("line: 3"));
    });
    assert!(most < 2 << 20, "{most}");
    assert_one_error(&shown(ProfileReader::new(repeat(b'x')).entries().take(1)), "over the limit");
}

#[test]
fn a_stack_that_is_too_long_is_one_error() {
    let text = [LINE, &b"\tffffffff81a5df78 f (x)\n".repeat(150_000), LINE].concat();
    let items = shown(SchedReader::new(&text[..]).events());
    assert_one_error(&items, "line 1: over the limit");
    assert!(items.len() == 2 && items[1].as_ref().unwrap().contains("line: 150002"));
}

#[test]
fn common_items_cost_no_allocation() {
    let (text, log) = (sched::text(1, Dialect::Tracefs, 900_000), clog::clog2(1, 900_000, 65536));
    let count = allocation_counter::measure(|| {
        assert!(SchedReader::new(&text[..]).events().count() > 5000);
        assert!(ClogReader::new(&log[..]).unwrap().records().count() > 20_000);
    });
    assert!(count.count_total < 50, "{count:?}");
}

#[cfg(feature = "analysis")]
#[test]
fn analysis_takes_no_more_memory_for_a_longer_trace() {
    let [short, long] = [8_000_000, 24_000_000].map(|bytes| {
        let text = sched::text(1, Dialect::TraceCmd, bytes);
        peak(|| {
            let mut summary = Summary::new();
            intervals(SchedReader::new(&text[..]).into_events())
                .for_each(|it| summary.add(&it.unwrap()));
        })
    });
    assert!(long < short + short / 5, "{short} and {long}");
}

#[cfg(feature = "gzip")]
#[test]
fn compressed_text_streams_in_flat_memory() {
    let packed =
        crate::harness::gzip(&[&b"# "[..], &[b'x'; 9997], b"\n"].concat().repeat(100)).repeat(30);
    assert!(peak(|| assert_eq!(SchedReader::new(&packed[..]).events().count(), 0)) < 1 << 20);
}

#[cfg(feature = "analysis")]
#[test]
fn too_many_open_states_or_unmatched_messages_end_the_analysis() {
    for (code, body, cause) in
        [(5, &[600, 0][..], "open states"), (7, &[-101, 0, 1, 0, 0, 0], "unmatched messages")]
    {
        let mut blocks = clog::Blocks::clog2(65536);
        (0..(1 << 19) + 9).for_each(|_| blocks.numbers(1.0, 0, code, body));
        let items = shown(MpiTrace::new(crate::harness::any(&blocks.finish()).unwrap()).unwrap());
        assert_one_error(&items, &format!("over the limit of 524288 {cause}"));
    }
}

/// The trace of a CLOG-2 file of these records, each a rank, a type code and a body.
#[cfg(feature = "analysis")]
fn trace_of<const N: usize>(
    records: impl Iterator<Item = (i32, i32, [i32; N])>,
) -> MpiTrace<std::io::Cursor<Vec<u8>>> {
    let mut blocks = clog::Blocks::clog2(65536);
    records.for_each(|(rank, code, body)| blocks.numbers(1.0, rank, code, &body));
    let reader = ClogReader::new_seekable(std::io::Cursor::new(blocks.finish())).unwrap();
    MpiTrace::new(reader.into()).unwrap()
}

#[cfg(feature = "analysis")]
#[test]
fn too_many_threads_or_pairs_of_a_thread_and_a_state_end_the_analysis() {
    let cause = |mut trace: MpiTrace<_>| trace.find_map(Result::err).unwrap().to_string();
    let threads = (0..=1 << 17).map(|rank| (rank, 5, [5000, 0]));
    assert_eq!(cause(trace_of(threads)), "over the limit of 131072 threads");
    let pairs = (0..=1 << 19).map(|it| (it / 8, 5, [601 + 2 * (it % 8), 0]));
    let expected = "over the limit of 524288 pairs of a thread and a kind of state";
    assert_eq!(cause(trace_of(pairs)), expected);
}

#[cfg(feature = "analysis")]
#[test]
fn a_profile_that_is_full_says_so_and_keeps_what_it_has() {
    let mut trace =
        trace_of([(0, 7, [-101, 0, 1, 0, 8, 0]), (1, 7, [-102, 0, 0, 0, 8, 0])].into_iter());
    let items: Vec<_> = trace.by_ref().flatten().collect();
    let [Item::Message(mut message)] = items[..] else { panic!("{items:?}") };
    // With 1,342 ranks there are 1,800,964 routes, and with one sender there is one for each rank.
    for (senders, receivers, rows, cause) in [
        (1342, 1342, 1_800_000, "pairs of a sending and a receiving thread"),
        (1, 1 << 18, 1 << 17, "threads"),
    ] {
        let (mut profile, mut blame) = (Profile::new(), Blame::new(1));
        for route in 0..senders * receivers {
            (message.from.process.rank, message.to.process.rank) =
                (route / receivers, route % receivers);
            profile.add(&Item::Message(message));
            if senders == 1 {
                blame.add(&Item::Message(message), trace.legend());
            }
        }
        let (report, error) = (profile.report(trace.legend()), profile.check_limits().unwrap_err());
        assert_eq!((report.coverage.extent, report.traffic.len()), (Extent::Stopped, rows));
        assert_eq!(error.to_string(), format!("over the limit of {rows} {cause}"));
        assert_eq!(blame.finish(trace.legend()).is_err(), senders == 1);
    }
}

#[cfg(feature = "analysis")]
#[test]
fn slog_states_whose_values_take_too_much_room_end_the_analysis() {
    let file = crate::generate::slog::slog2_node(2100, &[7; 32_000]);
    let items = shown(MpiTrace::new(crate::harness::any(&file).unwrap()).unwrap());
    assert_one_error(&items, "over the limit of 67108864 bytes of values in open states");
}

#[cfg(feature = "analysis")]
#[test]
fn a_slog2_node_with_too_many_children_is_refused() {
    let file = crate::generate::slog::slog2_fan((1 << 20) + 1);
    let mut items = MpiTrace::new(crate::harness::any(&file).unwrap()).unwrap();
    let error = items.find_map(Result::err).unwrap();
    assert_eq!(error.kind().to_string(), "over the limit of 1048576 open nodes");
}

#[cfg(feature = "perfetto")]
#[test]
fn too_many_names_of_arguments_end_the_export() {
    let mut blocks = clog::Blocks::clog2(65536);
    let letter = |bits: i32| char::from(b'&' + (bits % 85) as u8);
    for kind in 0..75_000 {
        let label =
            |it: i32| format!("{}{}{}%h", letter(it), letter(it / 85), letter(it / 85 / 85));
        let format: String = (8 * kind..8 * kind + 8).map(label).collect();
        blocks.statedef(1.0, [kind; 2], "event", &format);
        blocks.numbers(1.0, 0, 6, &[kind, 0, 1, 1, 1, 1, 1, 1, 1, 1]);
    }
    let file = blocks.finish();
    let reader = crate::harness::any(&file).unwrap();
    let error = tracenom::export::perfetto::write(reader, std::io::sink(), drop).unwrap_err();
    assert_eq!(error.to_string(), "over the limit of 524288 names of arguments");
}
