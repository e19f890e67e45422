//! What the recorded perf.data files do not show.

use std::io::{self, Cursor, Read};

use tracenom::sched::{Event, EventKind, Lost};
use tracenom::{ErrorKind, SchedReader};

use crate::harness::{data, path};

const ROUND: u32 = 68;

/// A stream in pipe mode with one event, `cpu-clock`, whose records have a time and a CPU.
struct Stream(Vec<u8>);

impl Stream {
    fn new() -> Self {
        let mut stream = Self([*b"PERFILE2", 16_u64.to_le_bytes()].concat());
        stream.record(64, &[64 << 32 | 1, 0, 250, 0x84, 0, 1 << 18, 0, 0]);
        stream
    }

    fn record(&mut self, kind: u32, words: &[u64]) -> &mut Self {
        let header = u64::from(kind) | (8 + 8 * words.len() as u64) << 48;
        self.0.extend([header].iter().chain(words).flat_map(|word| word.to_le_bytes()));
        self
    }

    fn samples(&mut self, cpu: u64, times: impl IntoIterator<Item = u64>) -> &mut Self {
        times.into_iter().fold(self, |stream, time| stream.record(9, &[time, cpu]))
    }

    /// The items, which must be the same whether or not the source can seek.
    fn items(&self) -> Vec<Result<Event, String>> {
        let piped = items(SchedReader::new(&self.0[..]));
        assert!(piped == items(SchedReader::new_seekable(Cursor::new(&self.0))));
        piped
    }

    /// The time of each item but the notices of loss.
    fn times(&self) -> Vec<Result<u64, String>> {
        self.items()
            .into_iter()
            .filter(|item| !item.as_ref().is_ok_and(is_lost))
            .map(|item| item.map(|event| time(&event)))
            .collect()
    }
}

fn items(reader: SchedReader<impl Read>) -> Vec<Result<Event, String>> {
    reader.into_events().map(|item| item.map_err(|error| error.to_string())).collect()
}

fn is_lost(event: &Event) -> bool {
    matches!(event.kind, EventKind::Lost(_))
}

fn time(event: &Event) -> u64 {
    event.time.unwrap().nanos().unwrap()
}

/// A source that would block before each few bytes.
struct Halting<'a> {
    bytes: &'a [u8],
    is_ready: bool,
}

impl Read for Halting<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.is_ready ^= true;
        if !self.is_ready {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        (&mut self.bytes).take(13).read(out)
    }
}

#[test]
fn a_stream_goes_on_after_it_would_block() {
    let bytes = data("binary/perf-s390-pipe.data");
    let reader = SchedReader::new(Halting { bytes: &bytes, is_ready: true });
    let blocks = |it: &tracenom::Error| matches!(it.kind(), ErrorKind::Io(_)) && !it.is_fatal();
    let events = reader.into_events().filter(|item| !item.as_ref().is_err_and(blocks));
    let expected = SchedReader::new(&bytes[..]).into_events().map(Result::unwrap);
    assert!(events.map(Result::unwrap).eq(expected));
}

#[test]
fn events_come_before_the_stream_ends() {
    let mut stream = Stream::new();
    stream.samples(0, 1..100).record(ROUND, &[]).samples(0, [200]).record(ROUND, &[]);
    let never_ends = (&stream.0[..]).chain(Halting { bytes: &[], is_ready: true });
    let events = SchedReader::new(never_ends).into_events().map_while(Result::ok);
    assert!(events.map(|event| time(&event)).eq(1..100));
}

#[test]
fn long_runs_are_merged_and_ties_keep_the_order_of_the_file() {
    let mut stream = Stream::new();
    stream.samples(1, 1..40_000).samples(0, 1..30_000).record(ROUND, &[]);
    stream.samples(0, 30_000..40_000).record(ROUND, &[]);
    let events = stream.items().into_iter().map(Result::unwrap);
    let expected = (1..40_000).flat_map(|time| [(time, 1), (time, 0)]);
    assert!(events.map(|event| (time(&event), event.cpu.unwrap())).eq(expected));
}

#[test]
fn rounds_of_any_size_come_in_order_from_a_pipe_in_little_memory() {
    const CPUS: u64 = 6;
    const ROUND_TIMES: u64 = 600_000;
    let mut stream = Stream::new();
    for start in [1, 1 + ROUND_TIMES] {
        for cpu in 0..CPUS {
            stream.samples(cpu, (start + cpu..start + ROUND_TIMES).step_by(CPUS as usize));
        }
        stream.record(ROUND, &[]);
    }
    let used = allocation_counter::measure(|| {
        let events = SchedReader::new(&stream.0[..]).into_events();
        assert!(events.map(|event| time(&event.unwrap())).eq(1..=2 * ROUND_TIMES));
    });
    assert!(stream.0.len() > 24 << 20 && used.bytes_max < 12 << 20, "{}", used.bytes_max);
}

#[test]
fn disorder_past_the_limit_is_reported_once_and_loses_nothing() {
    let times = Stream::new().samples(0, (1..=70_000).rev()).times();
    let errors: Vec<_> = times.iter().filter_map(|it| it.as_ref().err()).collect();
    assert!(matches!(errors[..], [it] if it.contains("limit of 65536 runs")), "{errors:?}");
    assert_eq!(times.len(), 70_001);
}

#[test]
fn totals_of_losses_add_only_what_no_notice_told() {
    let mut stream = Stream::new();
    stream.record(2, &[0, 30, 5, 2]).record(13, &[25, 0, 0]).record(13, &[12, 0, 0]);
    let losses: Vec<_> = stream.items().into_iter().flatten().map(|it| (it.cpu, it.kind)).collect();
    let lost = |count| EventKind::Lost(Lost::new(Some(count)));
    assert_eq!(losses, [(Some(2), lost(30)), (None, lost(7))]);
}

#[test]
fn a_plain_sample_has_its_events_name_and_period() {
    let event = Stream::new().samples(3, [9]).items().remove(0).unwrap();
    assert_eq!((event.name(), event.period, event.tid), ("cpu-clock".into(), Some(250), None));
}

#[test]
fn reading_goes_on_at_the_sample_after_a_damaged_header() {
    let mut stream = Stream::new();
    let offset = stream.samples(0, [1]).0.len();
    stream.samples(0, [2, 3]).0[offset + 6] = 0;
    let error = format!("byte {offset}: expected the header of a record, found type 9 with size 0");
    assert_eq!(stream.times(), [Err(error), Ok(1), Ok(3)]);
    let notices = stream.items().into_iter().flatten().filter(is_lost);
    assert!(notices.map(|notice| time(&notice)).eq([1, 3]));
}

#[test]
fn a_stream_that_stops_within_a_round_has_lost_the_end_of_each_cpu() {
    let mut stream = Stream::new();
    stream.samples(0, [1]).samples(1, [2]).record(ROUND, &[]).samples(0, [3]);
    let notices = stream.items().into_iter().flatten().filter(is_lost);
    assert!(notices.map(|notice| notice.cpu).eq([Some(0), Some(1)]));
}

#[test]
fn a_processors_trace_is_stepped_over() {
    let mut stream = Stream::new();
    stream.record(71, &[24]).samples(0, [1, 2]);
    assert_eq!(stream.times(), [Ok(2)]);
}

#[test]
fn a_compressed_record_whose_size_overflowed_is_explained() {
    let times = Stream::new().samples(0, [1]).record(83, &[70_000, 0]).times();
    assert!(matches!(&times[..], [Ok(1), Err(it)] if it.contains("overflows")), "{times:?}");
}

#[test]
fn the_errors_of_a_folder_name_its_files() {
    let folder = tempfile::tempdir().unwrap();
    for entry in std::fs::read_dir(path("binary/perf7.2-threads-zstd.data")).unwrap().flatten() {
        let bytes = std::fs::read(entry.path()).unwrap();
        let len = bytes.len() - if entry.file_name() == "data.2" { 20 } else { 0 };
        std::fs::write(folder.path().join(entry.file_name()), &bytes[..len]).unwrap();
    }
    let last_error = |path: &std::path::Path| {
        items(SchedReader::open(path).unwrap()).pop().unwrap().unwrap_err()
    };
    assert!(last_error(&folder.path().join("data")).contains("open the folder"));
    let cut = last_error(folder.path());
    assert!(cut.contains("data.2") && cut.contains("cut short"), "{cut}");
    std::fs::remove_file(folder.path().join("data.1")).unwrap();
    assert!(last_error(folder.path()).contains("data.1"));
}
