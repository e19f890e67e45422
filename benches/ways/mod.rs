//! Every public way into the crate, and the generated inputs to time them on.

#[path = "../../tests/support/generate/mod.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
pub mod generate;

use std::hint::black_box;
use std::io::{BufRead, BufReader, Cursor, Read, Write};
use std::path::PathBuf;
use std::sync::OnceLock;

use generate::clog::Storage;
use generate::mpi::Job;
use generate::sched::{self, DIALECTS, Dialect, Machine};
use generate::{clog, recording, slog};
use tracenom::analysis::mpi::{Blame, MpiTrace, Profile};
use tracenom::analysis::sched::{Summary, WorstWaits, intervals, slices};
use tracenom::clog::{RecordKind, RecordType};
use tracenom::export::FoldedStacks;
#[cfg(feature = "arrow")]
use tracenom::export::arrow::{self, Folder, Source, Table};
use tracenom::{
    AnyReader, ClogReader, Format, ProfileReader, SchedReader, Slog2Reader, SlogReader,
};

/// A file to read, and its bytes once something has asked for them.
pub struct Input {
    pub path: PathBuf,
    bytes: OnceLock<Vec<u8>>,
}

impl Input {
    pub fn new(path: PathBuf) -> Self {
        Self { path, bytes: OnceLock::new() }
    }

    fn bytes(&self) -> &[u8] {
        self.bytes.get_or_init(|| std::fs::read(&self.path).unwrap())
    }

    /// Runs `read` on a pipe that another thread fills.
    fn piped(&self, read: impl FnOnce(std::io::PipeReader)) {
        let ((reader, mut writer), bytes) = (std::io::pipe().unwrap(), self.bytes());
        std::thread::scope(|scope| {
            scope.spawn(move || writer.write_all(bytes));
            read(reader);
        });
    }

    fn sched(&self) -> SchedReader<std::fs::File> {
        SchedReader::open(&self.path).unwrap()
    }

    fn clog(&self) -> ClogReader<std::fs::File> {
        ClogReader::open(&self.path).unwrap()
    }
}

pub type Way = (&'static str, fn(&Input));

/// A kind of input: its name, how to make about so many bytes of it, and how many of its format's
/// ways are worth timing on it.
pub type Sample = (String, Box<dyn Fn(usize) -> Vec<u8>>, usize);

pub fn samples() -> Vec<Sample> {
    const ALL: usize = usize::MAX;
    fn sample(name: &str, ways: usize, make: impl Fn(usize) -> Vec<u8> + 'static) -> Sample {
        (name.to_owned(), Box::new(make), ways)
    }
    let tracefs = |bytes| sched::text(1, Dialect::Tracefs, bytes);
    let block = |bytes: usize| if bytes < 1 << 20 { 1024 } else { 65536 };
    let dialect = |dialect| {
        let ways = if matches!(dialect, Dialect::Tracefs | Dialect::PerfStacks) { ALL } else { 2 };
        sample(&format!("{dialect:?}"), ways, move |bytes| sched::text(1, dialect, bytes))
    };
    let stored = |storage| {
        sample(&format!("Clog2{storage:?}"), 1, move |bytes| {
            clog::clog2_stored(storage, Job::new(1), bytes, block(bytes))
        })
    };
    let mut samples = Vec::from(DIALECTS.map(dialect));
    samples.extend([
        sample("OtherEvents", 2, |bytes| {
            Machine::ordinary(1).with_others(95).text(Dialect::Tracefs, bytes)
        }),
        sample("BadLines", 1, move |bytes| {
            bstr::ByteSlice::replace(&tracefs(bytes)[..], "pid=", "pod=")
        }),
        sample("Html", 1, move |bytes| {
            [b"<html>\n<script class=\"trace-data\">\n", &tracefs(bytes)[..], b"</script>\n"]
                .concat()
        }),
        #[cfg(feature = "gzip")]
        sample("Gzip", 1, move |bytes| {
            let mut packed = vec![];
            let level = flate2::Compression::default();
            flate2::read::GzEncoder::new(&tracefs(bytes)[..], level)
                .read_to_end(&mut packed)
                .unwrap();
            packed
        }),
        #[cfg(feature = "perf-data")]
        sample("PerfData", ALL, |bytes| recording::perf_data(Machine::ordinary(1), bytes)),
        #[cfg(feature = "trace-dat")]
        sample("TraceDat", ALL, |bytes| recording::trace_dat(Machine::ordinary(1), bytes)),
        #[cfg(feature = "perfetto-input")]
        sample("Perfetto", ALL, |bytes| generate::perfetto::compact(Machine::ordinary(1), bytes)),
        sample("Profile", ALL, |bytes| slog::profile(1, bytes)),
        sample("Clog1", ALL, move |bytes| clog::clog1(1, bytes, block(bytes))),
        sample("Clog2", ALL, move |bytes| clog::clog2(1, bytes, block(bytes))),
        stored(Storage::LittleEndian),
        stored(Storage::PerRank),
        sample("Slog1", ALL, move |bytes| slog::slog1(1, bytes, 5000.max(block(bytes)))),
        sample("Slog2", ALL, move |bytes| slog::slog2(1, bytes, block(bytes))),
    ]);
    samples
}

#[inline(never)]
fn drain<T>(items: impl Iterator<Item = T>) {
    for item in items {
        black_box(&item);
    }
}

/// The ways to read a file of this format. The main stream comes first.
pub fn ways(format: Format) -> Vec<Way> {
    let mut ways: Vec<Way> = match format {
        _ if format.is_sched() => sched_ways(),
        Format::Profile => vec![
            ("entries", |it| drain(ProfileReader::open(&it.path).unwrap().entries())),
            ("entries from memory", |it| drain(ProfileReader::new(it.bytes()).entries())),
            ("entries from a pipe", |it| {
                it.piped(|pipe| drain(ProfileReader::new(pipe).entries()))
            }),
        ],
        Format::Slog1 => vec![
            ("records", |it| drain(SlogReader::open(&it.path).unwrap().records())),
            ("records from memory", |it| {
                drain(SlogReader::new(Cursor::new(it.bytes())).unwrap().records())
            }),
        ],
        Format::Slog2 => vec![
            ("drawables", |it| drain(Slog2Reader::open(&it.path).unwrap().drawables())),
            ("drawables from memory", |it| {
                drain(Slog2Reader::new(Cursor::new(it.bytes())).unwrap().drawables())
            }),
            ("shadows", |it| drain(Slog2Reader::open(&it.path).unwrap().shadows())),
        ],
        _ => clog_ways(),
    };
    if !format.is_sched() && format != Format::Profile {
        ways.push(("profile", |it| {
            let (mut trace, mut profile) = (MpiTrace::open(&it.path).unwrap(), Profile::new());
            for item in &mut trace {
                if let Ok(item) = &item {
                    profile.add(item);
                }
            }
            black_box(profile.report(trace.legend()));
        }));
        ways.push(("blame", |it| {
            let (mut trace, mut blame) = (MpiTrace::open(&it.path).unwrap(), Blame::new(10));
            while let Some(item) = trace.next() {
                if let Ok(item) = &item {
                    blame.add(item, trace.legend());
                }
            }
            black_box(blame.finish(trace.legend()).unwrap());
        }));
    }
    #[cfg(feature = "perfetto")]
    if format != Format::Profile {
        ways.push(("perfetto", |it| {
            let reader = AnyReader::open(&it.path).unwrap();
            black_box(tracenom::export::perfetto::write(reader, std::io::sink(), drop).ok());
        }));
    }
    #[cfg(feature = "arrow")]
    {
        ways.push(("Parquet, all tables", |it| to_parquet(it, Table::ALL)));
        if format.is_sched() {
            ways.push(("Parquet, switches", |it| to_parquet(it, &[Table::Switches])));
            ways.push(("Arrow, events", |it| drain(arrow::events(it.sched().events(), drop))));
        }
    }
    #[cfg(feature = "serde")]
    ways.push(("JSON, as `dump`", |it| match AnyReader::open(&it.path).unwrap() {
        AnyReader::Sched(reader) => to_json(reader.into_events()),
        AnyReader::Clog(reader) => to_json(reader.into_records()),
        AnyReader::Profile(reader) => to_json(reader.into_entries()),
        AnyReader::Slog(reader) => to_json(reader.into_records()),
        AnyReader::Slog2(reader) => to_json(reader.into_drawables()),
        _ => {}
    }));
    ways
}

fn sched_ways() -> Vec<Way> {
    vec![
        ("events", |it| drain(it.sched().events())),
        ("switches", |it| drain(it.sched().switches())),
        ("read_event", |it| {
            let (mut reader, mut event) = (it.sched(), Default::default());
            while !matches!(reader.read_event(&mut event), Ok(false)) {
                black_box(&event);
            }
        }),
        ("events from memory", |it| {
            drain(SchedReader::new_seekable(Cursor::new(it.bytes())).events())
        }),
        ("events from a pipe", |it| it.piped(|pipe| drain(SchedReader::new(pipe).events()))),
        ("events and frames", |it| {
            it.sched().events().flatten().for_each(|event| drain(event.stack.frames()))
        }),
        #[cfg(feature = "rayon")]
        ("par_events", |it| {
            rayon::iter::ParallelIterator::for_each(
                SchedReader::par_events(&it.path).unwrap(),
                |it| _ = black_box(&it),
            );
        }),
        #[cfg(feature = "rayon")]
        ("events, unpacked in parallel", |it| drain(it.sched().with_parallel_unpacking().events())),
        ("latency", |it| {
            let (mut summary, mut worst) = (Summary::new(), WorstWaits::new(10));
            for interval in intervals(it.sched().into_events()) {
                if let Ok(interval) = &interval {
                    summary.add(interval);
                    worst.add(interval);
                }
            }
            black_box((summary, worst.into_waits()));
        }),
        ("slices", |it| drain(slices(it.sched().into_events()))),
        ("offcpu", |it| {
            let mut stacks = FoldedStacks::new();
            intervals(it.sched().into_events())
                .flatten()
                .for_each(|interval| stacks.add(&interval));
            stacks.write(std::io::sink()).unwrap();
        }),
    ]
}

fn clog_ways() -> Vec<Way> {
    vec![
        ("records", |it| drain(it.clog().records())),
        ("records from memory", |it| {
            drain(ClogReader::new_seekable(Cursor::new(it.bytes())).unwrap().records())
        }),
        ("records from a pipe", |it| {
            it.piped(|pipe| {
                ClogReader::new(pipe).into_iter().for_each(|it| drain(it.into_records()))
            })
        }),
        ("definitions only", |it| drain(it.clog().only(&[RecordType::StateDef]).records())),
        ("records and values", |it| {
            for record in it.clog().records().flatten() {
                match &record.kind {
                    RecordKind::Cargo(cargo) => drain(cargo.values(clog::FORMAT)),
                    RecordKind::Raw(raw) => _ = black_box((raw.msg_tag(), raw.msg_size())),
                    _ => {}
                }
            }
        }),
        #[cfg(feature = "rayon")]
        ("par_records", |it| {
            rayon::iter::ParallelIterator::for_each(
                ClogReader::par_records(&it.path).unwrap(),
                |it| _ = black_box(&it),
            );
        }),
    ]
}

#[cfg(feature = "arrow")]
fn to_parquet(input: &Input, tables: &[Table]) {
    let (out, reader) = (tempfile::tempdir().unwrap(), AnyReader::open(&input.path).unwrap());
    let folder = Folder::create(out.path()).unwrap().only(tables);
    black_box(folder.write(&Source::file(&input.path), reader, drop).ok());
}

#[cfg(feature = "serde")]
fn to_json(items: impl Iterator<Item = tracenom::Result<impl serde::Serialize>>) {
    let mut line = vec![];
    for item in items.flatten() {
        line.clear();
        serde_json::to_writer(&mut line, &item).unwrap();
        black_box(&line);
    }
}

/// What any reader of the file must spend, and what splitting it into lines takes.
pub const BASELINES: [Way; 2] = [
    ("baseline: read", |it| {
        let (mut file, mut buffer) = (std::fs::File::open(&it.path).unwrap(), [0; 1 << 16]);
        while file.read(&mut buffer).unwrap() > 0 {}
    }),
    ("baseline: BufRead::lines", |it| {
        drain(BufReader::new(std::fs::File::open(&it.path).unwrap()).lines())
    }),
];

pub fn format_of(input: &Input) -> Format {
    AnyReader::open(&input.path).unwrap().format()
}
