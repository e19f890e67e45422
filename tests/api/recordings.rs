//! What every binary scheduler format must do with files that are cut, damaged, packed or piped.

use std::collections::HashSet;
use std::io::Cursor;

use bstr::ByteSlice;
use fastrand::Rng;
use tracenom::sched::{Event, EventKind};
use tracenom::{Error, SchedReader};

use crate::generate::recording;
use crate::generate::sched::{Dialect, Machine};
use crate::harness::{any, data, events, gzip, path};

/// A file of each kind.
const FILES: [&str; 12] = [
    "binary/perf-sched.data",
    "binary/perf-s390-pipe.data",
    "binary/perf7.2-zstd.data",
    "binary/tracecmd3.4-long-gap.dat",
    "binary/tracecmd-v7-zstd.dat",
    "binary/tracecmd3.4-zlib.dat",
    "binary/tracecmd-s390-dropped.dat",
    "perfetto/compact.pftrace",
    "perfetto/plain.pftrace",
    "perfetto/dense-generic.pftrace",
    "perfetto/deflate.pftrace",
    "perfetto/repacked-zstd.pftrace",
];

/// The items of a stream, of which only the last may be a fatal error.
struct Outcome {
    events: Vec<Event>,
    errors: Vec<Error>,
}

fn outcome(bytes: &[u8]) -> Outcome {
    let (mut events, mut errors) = (vec![], Vec::<Error>::new());
    for item in SchedReader::new_seekable(Cursor::new(bytes)).events() {
        assert!(!errors.last().is_some_and(Error::is_fatal), "{item:?} after {errors:?}");
        match item {
            Ok(event) => {
                // What is decoded only on demand must be safe too.
                std::hint::black_box((event.fields().count(), event.stack.frames().count()));
                events.extend((!matches!(event.kind, EventKind::Lost(_))).then_some(event));
            }
            Err(error) => errors.push(error),
        }
    }
    Outcome { events, errors }
}

fn identity(event: &Event) -> impl std::hash::Hash + Eq + use<> {
    (event.time, event.cpu, event.tid, event.kind.clone())
}

#[test]
fn a_cut_file_gives_whole_events_and_then_one_error() {
    let mut rng = Rng::with_seed(1);
    for name in FILES {
        let bytes = data(name);
        let whole = outcome(&bytes).events;
        let known: HashSet<_> = whole.iter().map(identity).collect();
        for _ in 0..25 {
            // A stream that ends between two records is whole, and records have even sizes.
            let len = rng.usize(16..bytes.len() - 2) | 1;
            let Outcome { events, errors } = outcome(&bytes[..len]);
            assert!(events.iter().all(|event| known.contains(&identity(event))), "{name}, {len}");
            match &errors[..] {
                [] => assert_eq!(events.len(), whole.len(), "{name}, {len}"),
                errors => {
                    assert!(matches!(errors, [it] if it.is_fatal()), "{name}, {len}: {errors:?}")
                }
            }
        }
    }
}

#[test]
fn damage_costs_no_event_without_an_error() {
    let mut rng = Rng::with_seed(2);
    for name in FILES {
        let bytes = data(name);
        let whole = outcome(&bytes).events.len();
        for _ in 0..40 {
            let (mut damaged, start) = (bytes.clone(), rng.usize(16..bytes.len() - 200));
            rng.fill(&mut damaged[start..start + 200]);
            let Outcome { events, errors } = outcome(&damaged);
            assert!(events.len() >= whole || !errors.is_empty(), "{name}, {start}");
        }
    }
}

#[test]
fn no_changed_number_causes_a_panic() {
    let mut rng = Rng::with_seed(3);
    for name in FILES {
        let bytes = data(name);
        let whole = outcome(&bytes).events.len();
        for round in 0..60 {
            let mut damaged = bytes.clone();
            // The headers and tables are near the ends.
            let start = match round % 3 {
                0 => rng.usize(8..400),
                1 => bytes.len() - rng.usize(8..4000),
                _ => rng.usize(8..bytes.len() - 8),
            };
            damaged[start..start + rng.usize(1..8)].fill([0, 1, 0x7f, 0xff][rng.usize(..4)]);
            assert!(outcome(&damaged).events.len() < 2 * whole, "{name}, {start}");
        }
    }
}

#[test]
fn a_recording_may_be_in_gzip_and_is_one_split() {
    for name in FILES {
        let (bytes, path) = (data(name), path(name));
        let expected = events(&bytes);
        assert!(events(gzip(&bytes)) == expected, "{name}");
        assert_eq!(any(&gzip(&bytes)).unwrap().format(), any(&bytes).unwrap().format());
        let [split] = &SchedReader::splits(&path, 1000).unwrap()[..] else { panic!("{name}") };
        let of_split = SchedReader::open_split(&path, split).unwrap().into_events();
        assert!(of_split.map(Result::unwrap).eq(expected), "{name}");
    }
}

#[cfg(feature = "rayon")]
#[test]
fn the_parallel_streams_read_files_and_folders() {
    use tracenom::ParallelIterator;
    for name in ["binary/tracecmd-v7-zstd.dat", "binary/perf7.2-threads-zstd.data"] {
        let got: Vec<_> =
            SchedReader::par_events(path(name)).unwrap().map(Result::unwrap).collect();
        let expected = SchedReader::open(path(name)).unwrap().into_events().map(Result::unwrap);
        assert!(got.len() > 700 && expected.eq(got), "{name}");
    }
}

/// A trace.dat file of one event, from a real-time kernel: two more common fields move the rest.
#[test]
fn offsets_come_from_the_files_own_format() {
    let field = |declaration: &str, offset: usize, size: usize| {
        format!("\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:1;\n")
    };
    let page = field("u64 timestamp", 0, 8)
        + &field("local_t commit", 8, 8)
        + &field("char data", 16, 4080);
    let format = [
        "name: sched_waking\nID: 77\nformat:\n".to_owned(),
        field("unsigned short common_type", 0, 2),
        field("unsigned char common_flags", 2, 1),
        field("unsigned char common_preempt_count", 3, 1),
        field("int common_pid", 4, 4),
        field("unsigned short common_migrate_disable", 8, 2),
        field("unsigned char common_preempt_lazy_count", 10, 1),
        field("short prio", 12, 2),
        field("int pid", 16, 4),
        field("char comm[8]", 20, 8),
        field("int target_cpu", 28, 4),
        field("int vendor_load", 32, 4),
    ];
    let blob = |text: &str| [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat();
    let words = |words: &[i32]| words.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>();
    let mut file = bstr::concat([
        &b"\x17\x08Dtracing6\0\0\x08\0\x10\0\0header_page\0"[..],
        &blob(&page),
        b"header_event\0",
        &blob(""),
        &words(&[0, 1]),
        b"sched\0",
        &words(&[1]),
        &blob(&format.concat()),
        &words(&[0, 0]),
        &blob("9 waker\n"),
        &words(&[1]),
        b"flyrecord\0",
        &words(&[4096, 0, 4096, 0]),
    ]);
    file.resize(4096, 0);
    let (entry, common) = (9 | 5 << 5, 77 | 0x09 << 16 | 2 << 24);
    file.extend(words(&[1000, 0, 40, 0, entry, common, 9, 0, -1, 42]));
    file.extend(b"woken\0zz".iter().copied().chain(words(&[3, -7])));
    file.resize(8192, 0);

    let [event] = &events(&file)[..] else { panic!("not one event") };
    assert_eq!(
        event
            .to_string()
            .as_bytes()
            .fields_with(|it| it == ' ')
            .collect::<Vec<_>>()
            .join(&b' ')
            .as_bstr(),
        "waker-9 [000] d.h2. 0.000001005: sched_waking: comm=woken pid=42 prio=-1 target_cpu=003 vendor_load=-7"
    );
}

#[test]
fn a_generated_machine_gives_the_same_events_in_every_format() {
    let typed = |bytes: Vec<u8>| -> Vec<_> {
        let typed = events(bytes).into_iter().filter(|it| !matches!(it.kind, EventKind::Other(_)));
        // The generator's text has a virtual run time that its records lack.
        typed.filter(|it| it.name() != "sched_stat_runtime").map(|it| identity(&it)).collect()
    };
    for seed in 0..3 {
        let text = typed(Machine::ordinary(seed).text(Dialect::Tracefs, 5_000_000));
        for write in [recording::perf_data, recording::trace_dat] {
            let binary = typed(write(Machine::ordinary(seed), 1_200_000));
            assert!(binary.len() > 9000 && text.starts_with(&binary), "{seed}");
        }
    }
}

#[cfg(feature = "analysis")]
#[test]
fn a_cut_or_damaged_file_proves_no_false_interval() {
    use tracenom::analysis::sched::{Activity, Interval, intervals};
    let of = |bytes: &[u8]| -> Vec<Interval> {
        intervals(SchedReader::new_seekable(Cursor::new(bytes)).into_events()).flatten().collect()
    };
    let is_within = |part: &Interval, whole: &Interval| {
        let kind = |it: &Interval| std::mem::discriminant::<Activity>(&it.activity);
        // A sleep ends at `sched_waking` if the `sched_wakeup` after it is gone.
        let may_end_early =
            part.is_lower_bound() || matches!(part.activity, Activity::Blocked { .. });
        let ends_rightly = part.end == whole.end || (may_end_early && part.end < whole.end);
        kind(part) == kind(whole) && part.thread.tid == whole.thread.tid && ends_rightly
    };
    let (mut rng, mut checked) = (Rng::with_seed(4), 0);
    for name in FILES {
        let bytes = data(name);
        let mut whole = std::collections::HashMap::<u64, Vec<Interval>>::new();
        of(&bytes).into_iter().for_each(|it| whole.entry(it.start).or_default().push(it));
        let known: HashSet<_> = outcome(&bytes).events.iter().map(identity).collect();
        for round in 0..60 {
            let (mut partial, place) =
                (bytes.clone(), rng.usize(bytes.len() / 3..bytes.len() - 200));
            // perf's compression has no checksum, so damage can take records out of it unnoticed.
            if round % 2 == 0 || name == "binary/perf7.2-zstd.data" {
                partial.truncate(place | 1);
            } else {
                partial[place..place + 200].fill(0xff);
            }
            // A changed value that is still well formed cannot be noticed.
            if !outcome(&partial).events.iter().all(|event| known.contains(&identity(event))) {
                continue;
            }
            checked += 1;
            for part in of(&partial).into_iter().filter(Interval::is_proven) {
                let is_true = whole
                    .get(&part.start)
                    .is_some_and(|all| all.iter().any(|it| is_within(&part, it)));
                assert!(
                    is_true,
                    "{name}, round {round}, byte {place}: {part} is not in {:?}",
                    whole.get(&part.start)
                );
            }
        }
    }
    assert!(checked > 100, "{checked}");
}
