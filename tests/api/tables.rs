//! Arrow batches and Parquet parts, read back with Rust alone.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use tracenom::analysis::mpi::{Item, MpiTrace};
use tracenom::analysis::sched::{intervals, slices};
use tracenom::export::arrow::arrow_array::cast::AsArray;
use tracenom::export::arrow::arrow_array::types::{Float64Type, Int32Type, Int64Type};
use tracenom::export::arrow::arrow_schema::DataType;
use tracenom::export::arrow::{
    self, ArrowError, Folder, RecordBatch, RecordBatchReader, SCHEMA_VERSION, Source, Table,
    Written,
};
use tracenom::sched::{Event, EventKind, SwitchIn, Timestamp};
use tracenom::{AnyReader, ClogReader, ProfileReader, SchedReader};

use crate::harness::{data, path};

/// The rows of a table.
struct Rows(Vec<RecordBatch>);

impl Rows {
    fn of(batches: impl RecordBatchReader) -> Self {
        Self(batches.map(Result::unwrap).collect())
    }

    /// The parts that `TABLE*.parquet` finds, in the order of their names.
    fn read(folder: &Path, table: Table) -> Self {
        let parts = names(folder).into_iter().filter(|it| it.starts_with(table.name()));
        Self(parts.flat_map(|it| Self::of(open(&folder.join(it)).build().unwrap()).0).collect())
    }

    fn len(&self) -> usize {
        self.0.iter().map(RecordBatch::num_rows).sum()
    }

    /// Each cell of a column as text.
    fn cells(&self, name: &str) -> Vec<Option<String>> {
        let cells = self.0.iter().flat_map(|batch| {
            let array = batch.column_by_name(name).unwrap_or_else(|| panic!("no column {name}"));
            (0..array.len()).map(move |row| {
                array.is_valid(row).then(|| match array.data_type() {
                    DataType::Int32 => array.as_primitive::<Int32Type>().value(row).to_string(),
                    DataType::Int64 => array.as_primitive::<Int64Type>().value(row).to_string(),
                    DataType::Float64 => array.as_primitive::<Float64Type>().value(row).to_string(),
                    DataType::Boolean => array.as_boolean().value(row).to_string(),
                    DataType::Utf8 => array.as_string::<i32>().value(row).to_owned(),
                    _ => format!("{:?}", array.as_binary::<i32>().value(row)),
                })
            })
        });
        cells.collect()
    }

    #[track_caller]
    fn assert_column<T: ToString>(&self, name: &str, cells: impl IntoIterator<Item = Option<T>>) {
        let cells: Vec<_> = cells.into_iter().map(|it| it.map(|it| it.to_string())).collect();
        assert_eq!(self.cells(name), cells, "{name}");
    }
}

fn open(part: &Path) -> ParquetRecordBatchReaderBuilder<File> {
    ParquetRecordBatchReaderBuilder::try_new(File::open(part).unwrap()).unwrap()
}

/// Every name in a folder, hidden ones included.
fn names(folder: &Path) -> BTreeSet<String> {
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect()
}

fn no_error(error: tracenom::Error) {
    panic!("{error}")
}

fn convert(folder: &Path, name: &str) -> Written {
    let reader = AnyReader::open(path(name)).unwrap();
    Folder::create(folder).unwrap().write(&Source::named(name), reader, no_error).unwrap()
}

/// Converts a source that cannot seek, always under the same name.
fn convert_stream(folder: &Folder, source: impl Read) -> tracenom::Result<Written> {
    folder.write(&Source::named("stream"), AnyReader::new(source)?, drop)
}

/// A table through its adaptor.
fn adapted(table: Table, file: &Path) -> Rows {
    let events = || SchedReader::open(file).unwrap().into_events();
    let trace = || MpiTrace::open(file).unwrap();
    match table {
        Table::Switches => Rows::of(arrow::switches(events(), no_error)),
        Table::Wakeups => Rows::of(arrow::wakeups(events(), no_error)),
        Table::Events => Rows::of(arrow::events(events(), no_error)),
        Table::Losses => Rows::of(arrow::losses(events(), no_error)),
        Table::Intervals => Rows::of(arrow::intervals(intervals(events()), no_error)),
        Table::Slices => Rows::of(arrow::slices(slices(events()), no_error)),
        Table::ClogRecords => {
            Rows::of(arrow::clog_records(ClogReader::open(file).unwrap().records(), no_error))
        }
        Table::ProfileEntries => Rows::of(arrow::profile_entries(
            match AnyReader::open(file).unwrap() {
                AnyReader::Slog(log) => log.profile().iter().cloned().map(Ok).collect::<Vec<_>>(),
                _ => ProfileReader::open(file).unwrap().entries().collect(),
            },
            no_error,
        )),
        Table::MpiStates => Rows::of(arrow::mpi_states(trace(), no_error)),
        Table::MpiMessages => Rows::of(arrow::mpi_messages(trace(), no_error)),
        Table::MpiSolos => Rows::of(arrow::mpi_solos(trace(), no_error)),
        Table::MpiUnmatched => Rows::of(arrow::mpi_unmatched(trace(), no_error)),
        other => panic!("no adaptor for {other}"),
    }
}

/// Two threads that take turns on a CPU.
fn turns(count: usize) -> String {
    let line = |n: usize| {
        let (prev, next) = (1 + n % 2, 2 - n % 2);
        format!("t-{prev} [000] 1.{n:06}: sched_switch: t:{prev} [120] R ==> t:{next} [120]\n")
    };
    (0..count).map(line).collect()
}

const COUNTED: &str = "a-1 [000] 1234: sched_switch: a:1 [120] S ==> b:2 [120]\n";

#[test]
fn every_table_of_every_format_reads_back_as_its_adaptor_gives_it() {
    let mut filled = BTreeSet::new();
    for name in [
        "sched/perf-awkward-compact-stacks.txt",
        #[cfg(feature = "perf-data")]
        "binary/perf-sched.data",
        #[cfg(all(feature = "trace-dat", feature = "zstd"))]
        "binary/tracecmd-v7-zstd.dat",
        #[cfg(feature = "perfetto-input")]
        "perfetto/kernel-loss.pftrace",
        "tables/sched.txt",
        "clog/v1-allrecs.clog",
        "clog/comms.clog2",
        "clog/local-rank0.clog2",
        "slog/v09-tiny.profile.txt",
        "slog/v09-unsigned.slog",
        "slog/v206-tiny.slog2",
    ] {
        let out = tempfile::tempdir().unwrap();
        let written = convert(out.path(), name);
        assert!(written.refusals.is_empty(), "{written:?}");
        assert_eq!(names(out.path()).len(), written.parts.len());
        for part in written.parts {
            let (read, wanted) =
                (Rows::read(out.path(), part.table), adapted(part.table, &path(name)));
            assert_eq!(read.len() as u64, part.rows);
            read.assert_column("source", vec![Some(name); wanted.len()]);
            for field in part.table.schema().fields() {
                read.assert_column(field.name(), wanted.cells(field.name()));
            }
            filled.extend((part.rows > 0).then_some(part.table));
        }
    }
    assert_eq!(Vec::from_iter(filled), Table::ALL);
}

#[test]
fn cells_are_the_fields_of_the_items() {
    let file = path("sched/perf-awkward-compact-stacks.txt");
    let reader = || SchedReader::open(&file).unwrap();
    let (rows, items) = (adapted(Table::Switches, &file), reader().into_switches());
    let items: Vec<_> = items.map(Result::unwrap).collect();
    rows.assert_column("time_ns", items.iter().map(|it| it.time?.nanos()));
    rows.assert_column("prev_comm", items.iter().map(|it| Some(&it.switch.prev_comm)));
    rows.assert_column("prev_state", items.iter().map(|it| Some(&it.switch.prev_state)));
    rows.assert_column("next_pid", items.iter().map(|it| Some(it.switch.next_pid)));

    let (rows, items) = (adapted(Table::Intervals, &file), intervals(reader().into_events()));
    let items: Vec<_> = items.map(Result::unwrap).collect();
    rows.assert_column("duration_ns", items.iter().map(|it| Some(it.duration())));
    rows.assert_column("is_complete", items.iter().map(|it| Some(it.is_complete)));

    let file = path("clog/comms.clog2");
    let (rows, mut trace) = (adapted(Table::MpiStates, &file), MpiTrace::open(&file).unwrap());
    let state = |item| if let Ok(Item::State(state)) = item { Some(state) } else { None };
    let items: Vec<_> = trace.by_ref().filter_map(state).collect();
    rows.assert_column("name", items.iter().map(|it| Some(&trace.legend()[it.kind].name)));
    rows.assert_column("exclusive", items.iter().map(|it| Some(it.exclusive)));
}

/// The parts that version 1 wrote. Each names the trace that it came from.
fn stored_parts() -> Vec<PathBuf> {
    let folder = path("tables/v1");
    names(&folder).iter().map(|name| folder.join(name)).collect()
}

#[test]
fn the_stored_parts_of_version_1_pin_names_types_and_values() {
    assert_eq!(SCHEMA_VERSION, 1);
    let mut pinned = BTreeSet::new();
    for part in stored_parts() {
        assert!(arrow::is_export(&File::open(&part).unwrap()).unwrap());
        let stored = open(&part);
        let schema = stored.schema().clone();
        let key = |key: &str| schema.metadata().get(key).unwrap().as_str();
        assert_eq!(key("tracenom.schema_version"), "1");
        let table: Table = key("tracenom.table").parse().unwrap();
        pinned.insert(table);

        let out = tempfile::tempdir().unwrap();
        convert(out.path(), key("tracenom.source"));
        // The name is pinned too, or a later release would leave the old part beside the new.
        let new = open(&out.path().join(part.file_name().unwrap()));
        assert!(new.schema().fields().starts_with(schema.fields()), "{table}");
        assert_eq!(table.schema().fields()[..], new.schema().fields()[1..], "{table}");
        let (old, new) = (Rows::of(stored.build().unwrap()), Rows::of(new.build().unwrap()));
        assert!(old.len() > 0, "{table}");
        for field in schema.fields() {
            new.assert_column(field.name(), old.cells(field.name()));
        }
    }
    assert_eq!(Vec::from_iter(pinned), Table::ALL);
}

#[test]
fn the_manual_has_every_column_with_its_type() {
    let manual = include_str!("../../docs/tables.md");
    for table in Table::ALL {
        let name = format!("`{table}`");
        let sections = manual.split("\n### ").skip(1);
        let sections = sections.filter(|it| it.lines().next().unwrap().contains(&name));
        let mut documented = BTreeSet::new();
        for row in sections.flat_map(str::lines).filter(|it| it.starts_with("| `")) {
            let cells: Vec<_> = row.split('|').map(str::trim).collect();
            let columns = cells[1].split(", ").map(|it| it.trim_matches('`'));
            documented.extend(columns.map(|column| format!("{column} {}", cells[2])));
        }
        let schema = table.schema();
        let declared = schema.fields().iter().map(|it| format!("{} {}", it.name(), it.data_type()));
        assert_eq!(documented, declared.collect(), "{table}");
        let shadowed = Table::ALL.iter().filter(|it| it.name().starts_with(table.name()));
        assert_eq!(shadowed.count(), 1, "{table}");
    }
}

#[test]
fn damage_goes_to_the_caller_and_a_fatal_error_comes_after_the_rows() {
    let text = turns(2) + "t-1 [000] 2.0: sched_switch: t:1 [120\n" + &turns(3);
    let events = SchedReader::new(text.as_bytes()).into_events();
    let events = events.chain([Err(io::Error::other("gone").into())]);
    let mut errors = vec![];
    let batches: Vec<_> = arrow::switches(events, |it| errors.push(it)).collect();
    assert!(
        matches!(&batches[..], [Ok(it), Err(ArrowError::ExternalError(_))] if it.num_rows() == 5)
    );
    assert!(matches!(&errors[..], [it] if it.position().unwrap().line == Some(3)));

    let out = tempfile::tempdir().unwrap();
    let written = convert_stream(&Folder::create(out.path()).unwrap(), text.as_bytes()).unwrap();
    assert_eq!(written.errors, 1);
    let wanted = intervals(SchedReader::new(text.as_bytes()).into_events()).flatten();
    Rows::read(out.path(), Table::Intervals)
        .assert_column("is_complete", wanted.map(|it| Some(it.is_complete)));
}

#[test]
fn a_switch_in_has_no_leaving_task_and_a_time_past_i64_is_an_error() {
    let at =
        |time| Ok(Event::new(time, 0, EventKind::SwitchIn(SwitchIn::new(&b"\xff"[..], 7, 120))));
    let times = [Timestamp::Nanos(i64::MAX as u64), Timestamp::Nanos(1 << 63), Timestamp::Ticks(5)];
    let mut errors = vec![];
    let rows = Rows::of(arrow::switches(times.map(at), |it| errors.push(it.to_string())));
    rows.assert_column("time_ns", [Some(i64::MAX), None, None]);
    rows.assert_column("ticks", [None, None, Some(5)]);
    rows.assert_column("prev_pid", [None::<i32>; 3]);
    rows.assert_column("next_comm", [Some('\u{fffd}'); 3]);
    assert!(matches!(&errors[..], [it] if it.contains("row 2 of `switches`")), "{errors:?}");
}

#[test]
fn long_text_ends_a_batch_early() {
    let text = format!("a-1 [000] 1.000000: print: {}\n", "x".repeat(500_000)).repeat(20);
    let rows = Rows::of(arrow::events(SchedReader::new(text.as_bytes()).events(), no_error));
    assert_eq!((rows.len(), rows.0.len()), (20, 4));
}

#[test]
fn a_refusal_leaves_the_record_tables_and_no_stale_part() {
    let out = tempfile::tempdir().unwrap();
    let folder = Folder::create(out.path()).unwrap().rows_per_part(1);
    convert_stream(&folder, turns(10_000).as_bytes()).unwrap();
    assert_eq!(names(out.path()).iter().filter(|it| it.starts_with("switches")).count(), 3);
    Rows::read(out.path(), Table::Switches).assert_column("line", (1..=10_000).map(Some));

    let written = convert_stream(&folder, COUNTED.as_bytes()).unwrap();
    assert!(
        matches!(&written.refusals[..], [it] if it.tables == [Table::Intervals, Table::Slices])
    );
    assert_eq!(names(out.path()).len(), 4);
    Rows::read(out.path(), Table::Switches).assert_column("ticks", [Some(1234)]);
}

#[test]
fn clog_from_a_pipe_keeps_its_records_and_a_cut_is_reported_once() {
    let (out, log) = (tempfile::tempdir().unwrap(), data("clog/v1-block1024.clog"));
    let folder = Folder::create(out.path()).unwrap();
    let written = convert_stream(&folder, &log[..]).unwrap();
    assert_eq!((written.parts.len(), written.refusals[0].tables.len()), (1, 4));

    let reader = AnyReader::new_seekable(io::Cursor::new(&log[..5000])).unwrap();
    let written = folder.write(&Source::named("cut"), reader, drop).unwrap();
    assert_eq!((written.parts.len(), written.errors), (5, 1));
}

#[test]
fn traces_with_one_file_name_do_not_collide() {
    let out = tempfile::tempdir().unwrap();
    let folder = Folder::create(out.path().join("new/folder")).unwrap().only(&[Table::Switches]);
    for name in ["a/trace", "b/trace", "a/trace"] {
        let text = turns(2);
        let reader = AnyReader::new(text.as_bytes()).unwrap();
        folder.write(&Source::named(name), reader, no_error).unwrap();
    }
    assert_eq!(Rows::read(&out.path().join("new/folder"), Table::Switches).len(), 4);
}

#[test]
fn a_failure_changes_nothing_in_the_folder() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the disk is gone"))
        }
    }
    let out = tempfile::tempdir().unwrap();
    let folder = Folder::create(out.path()).unwrap();
    let parts = convert_stream(&folder, turns(2).as_bytes()).unwrap().parts;
    let contents = || {
        let read = |name: String| (fs::read(out.path().join(&name)).unwrap(), name);
        Vec::from_iter(names(out.path()).into_iter().map(read))
    };
    let before = contents();
    assert!(convert_stream(&folder, turns(10_000).as_bytes().chain(Broken)).is_err());
    let other_table = folder.clone().only(&[Table::MpiStates]);
    assert!(convert_stream(&other_table, turns(3).as_bytes()).is_err());
    assert!(convert_stream(&folder, &b"this is no trace\n"[..]).is_err());
    assert_eq!(contents(), before);

    for foreign in ["", "mine"] {
        fs::write(&parts.last().unwrap().path, foreign).unwrap();
        let before = contents();
        let error = convert_stream(&folder, turns(3).as_bytes()).unwrap_err();
        assert!(error.to_string().contains("is kept"), "{error}");
        assert_eq!(contents(), before);
    }
}
