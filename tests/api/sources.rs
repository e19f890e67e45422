//! However a source delivers its bytes, and wherever it stops.

use std::io::{self, Cursor, Read, Seek, SeekFrom};

use fastrand::Rng;
use tracenom::{AnyReader, ClogReader, ErrorKind, Format, ProfileReader, SchedReader};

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

/// Says `WouldBlock` once at each of the offsets `stops`.
struct Blocking<'a> {
    bytes: Cursor<&'a [u8]>,
    stops: std::ops::Range<u64>,
}

impl Read for Blocking<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.stops.is_empty() {
            return self.bytes.read(out);
        }
        match self.stops.start - self.bytes.position() {
            0 => {
                self.stops.start += 1;
                Err(io::ErrorKind::WouldBlock.into())
            }
            left => (&mut self.bytes).take(left).read(out),
        }
    }
}

/// The items of a stream, less the errors that only say to ask again.
fn patiently<T: std::fmt::Debug>(items: impl Iterator<Item = tracenom::Result<T>>) -> Items {
    let is_pause = |error: &tracenom::Error| {
        matches!(error.kind(), ErrorKind::Io(cause) if cause.kind() == io::ErrorKind::WouldBlock)
            && !error.is_fatal()
    };
    shown(items.filter(|item| !item.as_ref().is_err_and(is_pause)))
}

/// Checks `read` on sources that block at every offset from `first`, and at each one alone.
fn assert_unmoved_by_blocking(name: &str, bytes: &[u8], first: u64, read: fn(Blocking) -> Items) {
    let source = |stops| Blocking { bytes: Cursor::new(bytes), stops };
    let (expected, end) = (read(source(0..0)), bytes.len() as u64 + 1);
    assert!(!expected.is_empty(), "{name}");
    assert_eq!(read(source(first..end)), expected, "{name}, everywhere");
    // A long file is like its start throughout.
    for stop in first..end.min(first + 2500) {
        assert_eq!(read(source(stop..stop + 1)), expected, "{name}, at {stop}");
    }
}

#[test]
fn text_goes_on_after_would_block_wherever_it_strikes() {
    let mut rng = Rng::with_seed(7);
    let names: Vec<_> = (0..40).map(|_| crate::dialects::arbitrary_name(&mut rng)).collect();
    let plain = sched::text(1, Dialect::Tracefs, 600);
    let titled = [&b"a long title\n".repeat(45)[..], b"ab\ncd\nef\n", &plain, b"junk\n"].concat();
    let mut texts = vec![
        ("stacks", Machine::new(7, names.clone()).text(Dialect::PerfStacks, 5000)),
        ("broken names", Machine::new(7, names).text(Dialect::Tracefs, 5000)),
        ("titles", titled),
        ("no trace", b"Dear reader,\nhello\n".to_vec()),
        ("another format", data("clog/tiny.clog2")),
    ];
    texts.extend(crate::saved::wrappers(&plain));
    texts.extend(crate::saved::variants(&plain));
    texts.extend(crate::wrappers::CASES.map(|name| (name, crate::wrappers::case(name))));
    for (name, text) in texts {
        assert_unmoved_by_blocking(name, &text, 0, |it| patiently(SchedReader::new(it).events()));
        assert_unmoved_by_blocking(name, &text, 0, |it| patiently(SchedReader::new(it).switches()));
    }
    for (name, text) in crate::saved::variants(&crate::generate::slog::profile(3, 700)) {
        assert_unmoved_by_blocking(name, &text, 0, |it| {
            patiently(ProfileReader::new(it).entries())
        });
    }
}

#[test]
fn clog_records_go_on_after_would_block() {
    const HEADER_BYTES: u64 = 1025;
    let logs = samples().into_iter().filter(|(it, _)| matches!(it, Format::Clog1 | Format::Clog2));
    for (format, log) in logs.chain([(Format::Clog2, data("clog/local-merged.clog2"))]) {
        assert_unmoved_by_blocking(&format.to_string(), &log, HEADER_BYTES, |source| {
            let mut reader = ClogReader::new(source).unwrap();
            let mut items = patiently(reader.records());
            items.push(Ok(format!("{:?}", reader.communicators())));
            items
        });
        let early = Blocking { bytes: Cursor::new(&log), stops: 700..701 };
        assert!(ClogReader::new(early).unwrap_err().is_fatal());
    }
}

#[test]
fn an_error_is_fatal_if_the_stream_ends_because_of_it() {
    let text =
        [&b"a-7 [000] 5.000100: sched_switch: x\n"[..], &vec![b'x'; 2 << 20], b"\n"].concat();
    let source = Awkward::new(&text, 50_000, text.len() as u64);
    let fatal: Vec<_> =
        SchedReader::new(source).events().map(|it| it.unwrap_err().is_fatal()).collect();
    assert_eq!(fatal, [false, false, true]);

    let slog = crate::generate::slog::slog2(1, 400_000, 2000);
    let is_stalled = std::cell::Cell::new(false);
    let source = Stalling(Cursor::new(&slog), &is_stalled);
    let mut reader = tracenom::Slog2Reader::new(source).unwrap();
    is_stalled.set(true);
    let error = reader.drawables().last().unwrap().unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Io(_)) && error.is_fatal(), "{error}");
}

/// Says `WouldBlock` for as long as its flag is set.
struct Stalling<'a>(Cursor<&'a [u8]>, &'a std::cell::Cell<bool>);

impl Read for Stalling<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.1.get() { Err(io::ErrorKind::WouldBlock.into()) } else { self.0.read(out) }
    }
}

impl Seek for Stalling<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

#[test]
fn each_reader_converts_to_any_reader_and_can_move_between_threads() {
    fn format<'a>(reader: impl Into<AnyReader<Cursor<&'a [u8]>>> + Send + Sync) -> Format {
        reader.into().format()
    }
    for (expected, bytes) in samples() {
        let source = Cursor::new(&bytes[..]);
        let found = match expected {
            Format::Sched => format(SchedReader::new_seekable(source)),
            Format::Profile => format(ProfileReader::new(source)),
            Format::Slog1 => format(tracenom::SlogReader::new(source).unwrap()),
            Format::Slog2 => format(tracenom::Slog2Reader::new(source).unwrap()),
            _ => format(ClogReader::new(source).unwrap()),
        };
        assert_eq!(found, expected);
    }
}
