//! Where we differ from MPE's readers, and what they cannot do.

use std::io::Cursor;

use tracenom::clog::{Record, RecordKind, RecordType};
use tracenom::{ClogReader, Format};

use crate::generate::clog::{Blocks, SHIFT, Storage, clog1, clog2, clog2_stored};
use crate::generate::mpi::Job;
use crate::harness::{assert_one_error, data, path, read_bytes, shown};

fn records(bytes: &[u8]) -> Vec<Record> {
    ClogReader::new_seekable(Cursor::new(bytes)).unwrap().records().map(Result::unwrap).collect()
}

/// A per-rank file as a job that died leaves it: whole blocks, with no end and no table.
pub fn died() -> Vec<u8> {
    let bytes = data("clog/local-rank1.clog2");
    bstr::ByteSlice::replacen(&bytes[..1024 + 3 * 2048], "15360\0", "0\0\0\0\0\0", 1)
}

#[test]
fn the_file_of_a_job_that_died_gives_its_whole_blocks_even_from_a_pipe() {
    let items = shown(ClogReader::new(&died()[..]).unwrap().records());
    assert_one_error(&items, "never finished");
    let finished = records(&data("clog/local-rank1.clog2"));
    let in_blocks = finished.into_iter().take_while(|record| record.offset < died().len() as u64);
    assert_eq!(items[..items.len() - 1], shown(in_blocks.map(Ok)));
}

#[test]
fn a_per_rank_file_gives_the_messages_of_the_merged_one() {
    let messages = |name| {
        let all = records(&data(name))
            .into_iter()
            .filter(|it| it.rank == 1 && matches!(it.kind, RecordKind::Msg(_)));
        all.map(|it| (it.time, it.icomm, it.kind)).collect::<Vec<_>>()
    };
    assert_eq!(messages("clog/local-rank1.clog2"), messages("clog/local-merged.clog2"));
    assert_eq!(messages("clog/local-rank1.clog2").len(), 80);
}

#[test]
fn a_job_reads_the_same_in_either_byte_order_and_before_the_merge() {
    let read = |storage, shift: f64| {
        let all = records(&clog2_stored(storage, Job::new(1), 50_000, 4096)).into_iter();
        let events = all.filter(|it| !matches!(it.kind, RecordKind::TimeShift { .. }));
        // The files differ in their block ends, so the job stops at slightly different steps.
        events
            .map(|it| (it.time + shift, it.icomm, it.rank, it.kind))
            .take(1000)
            .collect::<Vec<_>>()
    };
    assert_eq!(read(Storage::Merged, 0.0).len(), 1000);
    assert_eq!(read(Storage::LittleEndian, 0.0), read(Storage::Merged, 0.0));
    assert_eq!(read(Storage::PerRank, 0.0), read(Storage::Merged, SHIFT));
}

#[test]
fn the_far_side_of_an_intercommunicator_is_kept_where_the_c_reader_overwrites_it() {
    let is_inter =
        |it: &Record| matches!(it.kind, RecordKind::Msg(msg) if msg.remote_icomm != it.icomm);
    assert!(records(&data("clog/comms.clog2")).iter().any(is_inter));
}

#[test]
fn a_coll_record_has_its_size_where_the_java_reader_has_padding() {
    let mut blocks = Blocks::clog2(1024);
    blocks.numbers(1.0, 0, 8, &[302, 1, 40, -7]);
    assert!(
        matches!(records(&blocks.finish())[0].kind, RecordKind::Coll(it) if (it.size, it.comm) == (40, None))
    );
}

#[test]
fn the_block_size_is_found_although_64_small_blocks_make_a_large_one() {
    for size in [1024, 65536] {
        let bytes = clog1(1, 64_800, size);
        let mut reader = ClogReader::new(&bytes[..]).unwrap();
        assert_eq!(
            (reader.block_size(), reader.records().all(|it| it.is_ok())),
            (size as u64, true)
        );
    }
}

#[test]
fn skipping_leaves_the_wanted_records_as_they_are() {
    for name in ["clog/local-rank1.clog2", "clog/v1-allrecs.clog"] {
        let wanted = [RecordType::Msg, RecordType::StateDef];
        let expected =
            records(&data(name)).into_iter().filter(|it| wanted.contains(&it.kind.record_type()));
        assert_eq!(
            shown(ClogReader::open(path(name)).unwrap().only(&wanted).records()),
            shown(expected.map(Ok))
        );
    }
}

#[test]
fn a_joined_log_keeps_its_worlds_apart() {
    let mut reader = ClogReader::open(path("clog/joined.clog2")).unwrap();
    assert!(reader.records().all(|record| record.is_ok()));
    let process = |icomm, rank| reader.world_rank(icomm, rank).map(|it| it.to_string());
    assert_eq!(
        [process(3, 0), process(8, 0), process(8, 1)],
        [Some("2".into()), Some("5:2".into()), None]
    );
}

#[test]
fn an_unknown_version_is_named() {
    let bytes = bstr::ByteSlice::replace(&clog2(1, 0, 1024)[..], "02.44", "02.42");
    assert_one_error(&read_bytes(Format::Clog2, &bytes), "unknown format version CLOG-02.42");
}

#[test]
fn plain_cargo_is_text_up_to_its_nul() {
    let mut blocks = Blocks::clog2(1024);
    blocks.record(1.0, 0, 6, b"\0\0\0\x01....plain\0and then stale memory.....");
    assert!(
        matches!(records(&blocks.finish())[0].kind, RecordKind::Cargo(it) if it.text() == "plain")
    );
}
