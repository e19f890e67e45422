//! A scheduler trace in a zip archive.

use std::io::{Cursor, Write};

use tracenom::{Format, SchedReader};

use crate::generate::sched::{self, Dialect};
use crate::harness::{any, assert_one_error, data, events, read_bytes};

/// An archive of stored files, written as a stream.
fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = vec![];
    let mut archive = rawzip::ZipArchiveWriter::new(&mut bytes);
    archive.new_dir("traces/").create().unwrap();
    for &(name, content) in files {
        let (mut entry, config) = archive.new_file(name).start().unwrap();
        let mut writer = config.wrap(&mut entry);
        writer.write_all(content).unwrap();
        let (_, descriptor) = writer.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap();
    bytes
}

fn text() -> Vec<u8> {
    sched::text(1, Dialect::Tracefs, 50_000)
}

#[test]
fn the_one_trace_is_found_among_other_files() {
    let mut traces = vec![text()];
    traces.extend(cfg!(feature = "perf-data").then(|| data("binary/perf-sched.data")));
    traces.extend(cfg!(feature = "trace-dat").then(|| data("binary/tracecmd3.4-zlib.dat")));
    traces.extend(cfg!(feature = "perfetto-input").then(|| data("perfetto/tiny.pftrace")));
    for trace in traces {
        let bytes =
            zip(&[("README", b"It is slow.\n"), ("__MACOSX/a", &trace), ("traces/a", &trace)]);
        let expected = events(&trace);
        assert!(events(&bytes) == expected);
        let seeking = SchedReader::new_seekable(Cursor::new(&bytes)).into_events();
        assert!(seeking.map(Result::unwrap).eq(expected));
        assert_eq!(any(&bytes).unwrap().format(), any(&trace).unwrap().format());
    }
}

#[test]
fn zip64_is_read_and_an_archive_is_one_split() {
    let path = crate::harness::path("cases/zip64-streamed.zip");
    let [split] = &SchedReader::splits(&path, 100).unwrap()[..] else { panic!("several splits") };
    let got = SchedReader::open_split(&path, split).unwrap().into_events().map(Result::unwrap);
    assert!(got.eq(events(data("sched/tracefs-tiny.txt"))));
}

#[test]
fn an_archive_that_has_not_one_trace_gets_an_error_that_lists_its_files() {
    let text = text();
    for (bytes, cause) in [
        (
            zip(&[("a.txt", &text), ("notes", b"hi"), ("b.txt", &text)]),
            "2 traces: `a.txt`, `b.txt`",
        ),
        (zip(&[("a", b"hi"), ("b", b"ho")]), "none looks like one: `a`, `b`"),
        (zip(&[]), "no file"),
        (zip(&[("a", &text)])[..9000].to_vec(), "ends inside a zip archive"),
    ] {
        let items = read_bytes(Format::Sched, &bytes);
        assert_one_error(&items, cause);
        assert_eq!(items.len(), 1);
    }
}

#[test]
fn a_changed_byte_fails_the_checksum() {
    let mut bytes = zip(&[("a", &text())]);
    let at = bstr::ByteSlice::find(&bytes[..], "prio=120").unwrap();
    bytes[at + 7] = b'1';
    assert_one_error(&read_bytes(Format::Sched, &bytes), "checksum");
}
