//! However a source delivers its bytes, and wherever it stops.

use std::io::{self, Cursor, Read, Seek, SeekFrom};

use fastrand::Rng;
use tracenom::{ClogReader, ErrorKind, Format, SchedReader};

use crate::generate::sched::{self, Dialect, Machine};
use crate::harness::{Items, assert_one_error, data, errors, read, read_bytes, samples, shown};

/// Gives at most `most` bytes a read, is often interrupted, and fails at `fails_at`.
struct Awkward<'a> {
    bytes: Cursor<&'a [u8]>,
    rng: Rng,
    most: usize,
    fails_at: u64,
}

impl<'a> Awkward<'a> {
    fn new(bytes: &'a [u8], most: usize, fails_at: u64) -> Self {
        Self { bytes: Cursor::new(bytes), rng: Rng::with_seed(most as u64), most, fails_at }
    }
}

impl Read for Awkward<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self.fails_at.saturating_sub(self.bytes.position()) {
            _ if self.rng.u8(..4) == 0 => Err(io::ErrorKind::Interrupted.into()),
            0 => Err(io::Error::other("the disk is on fire")),
            left => (&mut self.bytes).take(left.min(self.rng.u64(1..=self.most as u64))).read(out),
        }
    }
}

impl Seek for Awkward<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(to)
    }
}

#[test]
fn reads_of_any_size_give_the_same_items() {
    let mut rng = Rng::with_seed(7);
    let names: Vec<_> = (0..40).map(|_| crate::dialects::arbitrary_name(&mut rng)).collect();
    let awkward = Machine::new(7, names).text(Dialect::PerfStacks, 60_000);
    let more = [(Format::Sched, awkward), (Format::Clog2, data("clog/local-rank1.clog2"))];
    let wrapped = crate::saved::wrappers(&sched::text(1, Dialect::Tracefs, 900))
        .into_iter()
        .map(|(_, it)| (Format::Sched, it));
    for (format, bytes) in samples().into_iter().chain(more).chain(wrapped) {
        let expected = read_bytes(format, &bytes);
        assert!(expected.len() > 2 && errors(&expected).is_empty(), "{format}: {expected:?}");
        for most in [1, 2, 7, 100, 5000] {
            assert_eq!(
                read(format, Awkward::new(&bytes, most, u64::MAX)),
                expected,
                "{format}, {most}"
            );
        }
    }
}

/// The items before the first error, which must be the only one and the last item.
fn before_error(mut items: Items) -> (Items, Option<String>) {
    let error = items.pop_if(|item| item.is_err()).map(Result::unwrap_err);
    assert!(errors(&items).is_empty(), "{:?}, then {error:?}", errors(&items));
    (items, error)
}

#[test]
fn a_failed_source_gives_one_error_and_then_the_end() {
    for (format, bytes) in samples() {
        let whole = read_bytes(format, &bytes);
        for fails_at in (0..bytes.len() as u64).step_by(13) {
            let (mut items, error) =
                before_error(read(format, Awkward::new(&bytes, 300, fails_at)));
            assert!(
                error.as_ref().is_some_and(|it| it.contains("on fire")),
                "{format} at {fails_at}: {error:?}"
            );
            // A perf event may have lost the end of its stack.
            items.pop_if(|item| {
                item.as_ref().is_ok_and(|item| item.contains("Frame") || item.contains("stack: []"))
            });
            assert!(whole.starts_with(&items), "{format} at {fails_at}");
        }
    }
}

#[test]
fn a_cut_binary_file_gives_its_whole_records_and_then_one_error() {
    for (format, bytes) in
        samples().into_iter().filter(|(it, _)| !matches!(it, Format::Sched | Format::Profile))
    {
        let (whole, mut most) = (read_bytes(format, &bytes), 0);
        for cut in 0..bytes.len() {
            let (items, error) = before_error(read_bytes(format, &bytes[..cut]));
            assert!(error.is_some() && whole.starts_with(&items), "{format} at {cut}");
            // One more byte completes at most one more record.
            assert!((most..=most + 1).contains(&items.len()), "{format} at {cut}");
            most = items.len();
        }
        assert_eq!(most, whole.len(), "{format}");
    }
}

#[test]
fn cut_text_gives_its_whole_records_and_an_error_where_the_cut_shows() {
    for (format, bytes) in
        samples().into_iter().filter(|(it, _)| matches!(it, Format::Sched | Format::Profile))
    {
        let whole = read_bytes(format, &bytes);
        let record_end: &[u8] =
            if bytes.windows(2).any(|it| it == b"\n\n") { b"\n\n" } else { b"\n" };
        for cut in 0..bytes.len() {
            let (items, error) = before_error(read_bytes(format, &bytes[..cut]));
            let count =
                bytes[..cut].windows(record_end.len()).filter(|it| *it == record_end).count();
            assert_eq!(items[..count], whole[..count], "{format} at {cut}");
            // A line cut after its last field began looks like one that lacks only its line feed.
            let rest = bytes[..cut].rsplit(|&byte| byte == b'\n').next().unwrap().trim_ascii();
            let is_accounted_for = error.is_some() || items.len() == count + 1 || rest.is_empty();
            assert!(is_accounted_for || count == 0, "{format} at {cut}");
            if format == Format::Profile {
                assert!(whole.starts_with(&items), "at {cut}");
            }
        }
    }
}

#[test]
fn a_live_event_comes_as_soon_as_its_line_is_whole() {
    /// Gives one line a read, and must not be read while the last line's item is owed.
    struct Pipe<'a>(std::slice::Iter<'a, &'a str>, &'a std::cell::Cell<usize>);
    impl Read for Pipe<'_> {
        fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
            assert_eq!(self.1.replace(1), 0, "the reader waited for more");
            self.0.next().unwrap().as_bytes().read(out)
        }
    }
    let lines = [
        "a-7 [000] 5.000100: sched_waking: comm=b pid=8 prio=120 target_cpu=001\n",
        "CPU:1 [LOST 3 EVENTS]\n",
        "a-7 [000] 5.000200: sched_waking: comm=new\nline pid=8 prio=120 target_cpu=001\n",
        "a-7 [000] 5.000300: tracing_mark_write: E\n",
    ];
    let owed = std::cell::Cell::new(0);
    let mut events = SchedReader::new(Pipe(lines.iter(), &owed)).into_events();
    for _ in lines {
        events.next().unwrap().unwrap();
        owed.set(0);
    }
}

#[test]
fn a_pipe_serves_every_clog_file_but_a_per_rank_one_with_a_table() {
    let merged = data("clog/local-merged.clog2");
    let mut reader = ClogReader::new(&merged[..]).unwrap();
    assert_eq!(shown(reader.records()), read_bytes(Format::Clog2, &merged));
    assert!(!reader.communicators().is_empty());
    let error = ClogReader::new(&data("clog/local-rank1.clog2")[..]).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::NeedsSeek(_)), "{error}");
    for name in ["slog/v09-tiny.slog", "slog/v206-tiny.slog2"] {
        assert_one_error(&shown([tracenom::AnyReader::new(&data(name)[..])]), "a pipe cannot");
    }
}

#[test]
fn a_source_may_start_in_the_middle_of_its_file() {
    let bytes = crate::generate::slog::slog2(1, 40_000, 2000);
    let mut source = Cursor::new([&[0; 77], &bytes[..]].concat());
    source.set_position(77);
    assert_eq!(read(Format::Slog2, source), read_bytes(Format::Slog2, &bytes));
}
