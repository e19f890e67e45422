//! Throughput of every public way in, beside its baselines, on small and large generated input.

mod ways;

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use tracenom::{Format, RecRaw, SchedReader, parse_profile_entry, parse_sched_switch};
use ways::{BASELINES, Input, generate};

const KEYED: &str = r"^prev_comm=(.*) prev_pid=(\d+) prev_prio=(-?\d+) prev_state=(\S+) ==> next_comm=(.*) next_pid=(\d+) next_prio=(-?\d+)$";
const COMPACT: &str = r"^(.*):(\d+) \[(-?\d+)\] (\S+) ==> (.*):(\d+) \[(-?\d+)\]$";

fn readers(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    for (size, bytes) in [("5 KB", 5000), ("16 MB", 16_000_000)] {
        for (name, make, count) in ways::samples() {
            let (input, bytes) = (Input::new(folder.path().join("input")), make(bytes));
            std::fs::write(&input.path, &bytes).unwrap();
            let format = ways::format_of(&input);
            let baselines = if matches!(format, Format::Sched | Format::Profile) { 2 } else { 1 };
            let mut group = criterion.benchmark_group(format!("{name}, {size}"));
            group.throughput(Throughput::Bytes(bytes.len() as u64));
            for (way, run) in ways::ways(format)
                .into_iter()
                .take(count)
                .chain(BASELINES.into_iter().take(baselines))
            {
                group.bench_function(way, |bencher| bencher.iter(|| run(&input)));
            }
        }
    }
}

/// The switches of a real recording, as key=value payloads and as compact ones.
fn payloads() -> [Vec<String>; 2] {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/sched/perf-ordinary-kv-ns.txt");
    let switches: Vec<_> =
        SchedReader::open(path).unwrap().switches().map(|it| it.unwrap().switch).collect();
    let compact = |it: &tracenom::SchedSwitch| {
        let (prev, next) = (
            format!("{}:{}", it.prev_comm, it.prev_pid),
            format!("{}:{}", it.next_comm, it.next_pid),
        );
        format!("{prev} [{}] {} ==> {next} [{}]", it.prev_prio, it.prev_state, it.next_prio)
    };
    [switches.iter().map(ToString::to_string).collect(), switches.iter().map(compact).collect()]
}

fn line_functions(criterion: &mut Criterion) {
    let mut bench = |group: &str, name: &str, lines: &[String], parse: &mut dyn FnMut(&str)| {
        let mut group = criterion.benchmark_group(group);
        group.throughput(Throughput::Elements(lines.len() as u64));
        group.bench_function(name, |bencher| {
            bencher.iter(|| lines.iter().for_each(|line| parse(line)))
        });
    };
    for ((form, pattern), lines) in
        [("key=value", KEYED), ("compact", COMPACT)].into_iter().zip(payloads())
    {
        let group = format!("line, {form} payload");
        bench(&group, "parse_sched_switch", &lines, &mut |line| {
            assert!(black_box(&parse_sched_switch(line)).is_ok())
        });
        // The regex gets its fastest use: one set of captures for all lines, and names that it only borrows.
        let regex = regex::Regex::new(pattern).unwrap();
        let mut captures = regex.capture_locations();
        bench(&group, "baseline: regex", &lines, &mut |line| {
            regex.captures_read(&mut captures, line).unwrap();
            let text = |index| captures.get(index).map(|(start, end)| &line[start..end]).unwrap();
            black_box((
                [1, 4, 5].map(text),
                [2, 3, 6, 7].map(|index| text(index).parse::<i32>().unwrap()),
            ));
        });
    }
    let lines_of = |text: Vec<u8>| {
        String::from_utf8(text).unwrap().lines().map(String::from).collect::<Vec<_>>()
    };
    let mut lines = lines_of(generate::sched::text(1, generate::sched::Dialect::Tracefs, 200_000));
    lines.retain(|line| line.contains("sched_switch"));
    bench("line, whole", "parse_sched_switch", &lines, &mut |line| {
        assert!(black_box(&parse_sched_switch(line)).is_ok())
    });
    let lines = lines_of(generate::slog::profile(1, 100_000));
    bench("line, profile", "parse_profile_entry", &lines, &mut |line| {
        assert!(black_box(&parse_profile_entry(line)).is_ok())
    });
    let lines = [format!("{:\0<32}", "\0\0\x01\x02 and its data")];
    bench("line, raw record", "RecRaw::parse", &lines, &mut |line| {
        assert!(black_box(&RecRaw::parse(line.as_bytes())).is_ok())
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400));
    targets = line_functions, readers
}
criterion_main!(benches);
