//! Telling formats apart by their first bytes.

use std::fmt;

use bstr::ByteSlice;

use crate::error::ErrorKind;

/// How many leading bytes are enough to tell any format.
pub(crate) const HEAD_BYTES: usize = 512;

/// A format that this crate reads. [`AnyReader`](crate::AnyReader) finds it from a file's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Format {
    /// Scheduler text from perf, ftrace, trace-cmd or Android.
    Sched,
    /// CLOG-1, `.clog`.
    Clog1,
    /// CLOG-2, `.clog2`.
    Clog2,
    /// Lines of a SLOG-1 profile, as text.
    Profile,
    /// SLOG-1, `.slog`.
    Slog1,
    /// SLOG-2, `.slog2`.
    Slog2,
}

/// Other formats that people hand to a trace reader, by their magic numbers.
const FOREIGN: &[(&[u8], &str)] = &[
    (b"PERFILE2", PERF_DATA),
    (b"2ELIFREP", PERF_DATA),
    (b"PERFFILE", PERF_DATA),
    (
        b"\x17\x08Dtracing",
        "this is a binary trace.dat file: turn it into text with `trace-cmd report -i FILE`",
    ),
    (b"\x1f\x8b", "this file is compressed with gzip: unpack it with `gzip -d`"),
    (b"\xfd7zXZ\0", "this file is compressed with xz: unpack it with `xz -d`"),
    (b"\x28\xb5\x2f\xfd", "this file is compressed with zstd: unpack it with `zstd -d`"),
    (b"BZh91AY", "this file is compressed with bzip2: unpack it with `bzip2 -d`"),
    (b"PK\x03\x04", "this is a zip archive: unpack it with `unzip`"),
    (b"\xff\xd8\xff", "this is a JPEG image, not a trace"),
    (b"\x89PNG", "this is a PNG image, not a trace"),
];
const PERF_DATA: &str =
    "this is a binary perf.data file: turn it into text with `perf script -i FILE`";
const CR_ALONE: &str = "the lines of this file end in CR alone: convert them to LF or CRLF";
const PERFETTO: &str =
    "this is a binary Perfetto trace: turn it into text with `traceconv systrace FILE OUT`";

impl Format {
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Sched => "scheduler text",
            Self::Clog1 => "a CLOG-1 file",
            Self::Clog2 => "a CLOG-2 file",
            Self::Profile => "SLOG-1 profile text",
            Self::Slog1 => "a SLOG-1 file",
            Self::Slog2 => "a SLOG-2 file",
        }
    }

    pub(crate) fn reader(self) -> &'static str {
        match self {
            Self::Sched => "SchedReader",
            Self::Clog1 | Self::Clog2 => "ClogReader",
            Self::Profile => "ProfileReader",
            Self::Slog1 => "SlogReader",
            Self::Slog2 => "Slog2Reader",
        }
    }

    /// The binary format that starts with `head`.
    pub(crate) fn of_binary(head: &[u8]) -> Option<Self> {
        match head {
            [b'C', b'L', b'O', b'G', b'-', b'0', ..] => Some(Self::Clog2),
            [0, 10, b'S', b'L', b'O', b'G', b' ', ..] => Some(Self::Slog2),
            // Neither has a magic number. CLOG-1 starts with a time, a type and a length in words.
            [_, _, _, _, _, _, _, _, 0, 0, 0, 1..=8, 0, 0, 0, 4..=10, ..] => Some(Self::Clog1),
            // SLOG-1 starts with two small version numbers.
            [0, 0, 0, 0..=1, 0, 0, 0, 1..=99, ..] => Some(Self::Slog1),
            _ => None,
        }
    }

    /// The format of a file that starts with `head`. Text that is not a profile counts as
    /// scheduler text, whose reader has the last word.
    pub(crate) fn of(head: &[u8]) -> Result<Self, ErrorKind> {
        if let Some(format) = Self::of_binary(head) {
            return Ok(format);
        }
        if let Some((_, what)) = FOREIGN.iter().find(|(magic, _)| head.starts_with(magic)) {
            return Err(ErrorKind::UnknownFormat(what));
        }
        let has_cr = |line: &[u8]| line.trim_ascii().contains(&b'\r');
        match head.split(|&byte| byte == b'\n').find(|line| is_profile_line(line)) {
            Some(line) if has_cr(line) => return Err(ErrorKind::UnknownFormat(CR_ALONE)),
            Some(_) => return Ok(Self::Profile),
            None => {}
        }
        let nuls = head.iter().filter(|&&byte| byte == 0).count();
        let controls = head.iter().filter(|&&byte| is_binary(byte)).count();
        Err(ErrorKind::UnknownFormat(match head {
            // A Perfetto trace is a run of protobuf fields number 1, whose tag is a line feed.
            [b'\n', ..] if controls > head.len() / 32 => PERFETTO,
            [first, 0, _, 0, ..] | [0, first, 0, _, ..]
                if *first != 0 && nuls >= head.len() / 3 =>
            {
                "this looks like UTF-16 with no byte order mark: save it as UTF-8"
            }
            _ if controls > head.len() / 16 => {
                "this is binary data in no format that tracenom reads"
            }
            _ if !head.contains(&b'\n') && has_cr(head) => CR_ALONE,
            _ => return Ok(Self::Sched),
        }))
    }

    /// Whether `head` is surely scheduler text, and not just any text.
    pub(crate) fn shows_events(head: &[u8]) -> bool {
        [": sched_", "sched:sched_", "# tracer"].iter().any(|mark| head.contains_str(mark))
    }

    /// The error for a binary reader whose input starts with `head` and is not its own format.
    pub(crate) fn refusal(head: &[u8]) -> ErrorKind {
        match Self::of(head) {
            _ if head.is_empty() => ErrorKind::UnknownFormat("the input is empty"),
            Ok(Self::Sched) if !Self::shows_events(head) => ErrorKind::UnknownFormat(
                "this is not a CLOG or SLOG file; if it is scheduler text, read it with SchedReader",
            ),
            Ok(format) => ErrorKind::WrongReader(format),
            Err(kind) => kind,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Sched => "scheduler text",
            Self::Clog1 => "CLOG-1",
            Self::Clog2 => "CLOG-2",
            Self::Profile => "SLOG-1 profile",
            Self::Slog1 => "SLOG-1",
            Self::Slog2 => "SLOG-2",
        })
    }
}

/// Whether text has no use for `byte`. Escape is left out: a pasted prompt may be in colour.
fn is_binary(byte: u8) -> bool {
    byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r' | 0x1b)
}

/// A number, then its padding or three more cells. simpleperf uses tabs too, but prints a time.
fn is_profile_line(line: &[u8]) -> bool {
    let mut cells = line.split(|&byte| byte == b'\t').filter(|cell| !cell.is_empty());
    let first = cells.next().and_then(|cell| cell.split(|&byte| byte == 0).next());
    let number = first.unwrap_or_default().trim_ascii();
    let number = number.strip_prefix(b"+").unwrap_or(number);
    let is_number = !number.is_empty() && number.iter().all(u8::is_ascii_digit);
    let is_padded = line.get(number.len()..).is_some_and(|rest| rest.starts_with(b"\0  "));
    is_number && (is_padded || (cells.count() >= 3 && !line.contains_str(":\t")))
}

/// `head` through its first line that looks like an event, if it is plain text up to there. Only
/// this much may be used to tell the format: a live source can take any time to send more.
pub(crate) fn through_first_event(head: &[u8]) -> Option<&[u8]> {
    let mut end = 0;
    for line in head.split_inclusive(|&byte| byte == b'\n') {
        end += line.len();
        if !line.ends_with(b"\n") || line.iter().any(|&byte| is_binary(byte)) {
            break;
        }
        // A time, perhaps with `us` and a mark, or a column of function_graph.
        let has_column = |it: &[u8]| {
            matches!(
                it,
                [.., b'0'..=b'9', b':', b' ' | b'\t']
                    | [b'u', b's', _, b':', _]
                    | [.., b' ', b'|', b' ', b' ']
            )
        };
        if line.windows(5).any(has_column) {
            return Some(&head[..end]);
        }
    }
    None
}
