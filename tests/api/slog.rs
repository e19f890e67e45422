//! Where we differ from Argonne's SLOG readers.

use std::io::Cursor;

use tracenom::{Format, Slog2Reader, SlogReader};

use crate::generate::slog::{slog1, slog2};
use crate::harness::{assert_one_error, data, path, read_bytes, shown};

#[test]
fn a_record_comes_once_although_frames_hold_copies() {
    let sorted = |frame_size| {
        let mut items = read_bytes(Format::Slog1, &slog1(1, 60_000, frame_size));
        items.sort();
        items
    };
    let (in_one_frame, in_many) = (sorted(1 << 17), sorted(6000));
    assert!(in_many.len() > 200 && in_many.windows(2).all(|pair| pair[0] != pair[1]));
    assert!(
        in_many.iter().all(|record| record.is_ok() && in_one_frame.binary_search(record).is_ok())
    );
}

#[test]
fn a_type_above_32767_opens_where_the_java_reader_stops() {
    let reader = SlogReader::open(path("slog/v09-unsigned.slog")).unwrap();
    assert!(reader.profile().iter().any(|entry| entry.intvltype == 40_000));
}

#[test]
fn empty_statistics_and_a_full_directory_are_no_error() {
    let mut reader = SlogReader::new(Cursor::new(slog1(1, 20_000, 6000))).unwrap();
    assert!(
        reader.records().all(|record| record.is_ok())
            && reader.statistics().unwrap().sets.is_empty()
    );
}

#[test]
fn the_closing_event_that_the_original_drops_is_kept() {
    let drawables: Vec<_> =
        Slog2Reader::open(path("slog/v206-tiny.slog2")).unwrap().drawables().flatten().collect();
    assert!(drawables.len() == 3 && drawables.iter().any(|it| it.start() == 1.5));
}

#[test]
fn a_stream_keeps_its_place_while_something_else_is_read() {
    let bytes = slog2(1, 60_000, 2000);
    let mut reader = Slog2Reader::new(Cursor::new(&bytes)).unwrap();
    let mut drawables = shown(reader.drawables().take(100));
    assert!(reader.shadows().take(300).all(|shadow| shadow.is_ok()));
    drawables.extend(shown(reader.drawables()));
    assert_eq!(drawables, read_bytes(Format::Slog2, &bytes));

    let bytes = slog1(1, 60_000, 6000);
    let mut reader = SlogReader::new(Cursor::new(&bytes)).unwrap();
    let mut records = shown(reader.records().take(5));
    reader.statistics().unwrap();
    records.extend(shown(reader.records()));
    assert_eq!(records, read_bytes(Format::Slog1, &bytes));
}

#[test]
fn an_unknown_version_and_an_unfinished_conversion_are_named() {
    for (format, name, at, patch, cause) in [
        (Format::Slog1, "slog/v09-tiny.slog", 7, &[8][..], "unknown format version SLOG 0.8"),
        (Format::Slog2, "slog/v206-tiny.slog2", 11, b"7", "unknown format version SLOG 2.0.7"),
        (Format::Slog2, "slog/v206-tiny.slog2", 24, &[0; 84], "never finished"),
    ] {
        let mut bytes = data(name);
        bytes[at..at + patch.len()].copy_from_slice(patch);
        assert_one_error(&read_bytes(format, &bytes), cause);
    }
}
