//! Telling formats apart by their first bytes.

use bstr::ByteSlice;

use crate::error::ErrorKind;
use crate::format::Format;
use crate::parse::protobuf;
use crate::signs::{is_trace_title, resembles_a_header, without_byte_order_mark};

/// How many leading bytes are enough to tell any format.
pub(crate) const HEAD_BYTES: usize = 512;

/// What a trace.dat file starts with, and the tracing data inside a perf.data file.
pub(crate) const TRACING_MAGIC: &[u8] = b"\x17\x08Dtracing";

/// What a zip archive starts with.
pub(crate) const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

/// Other formats that people hand to a trace reader, by their magic numbers.
const FOREIGN: &[(&[u8], &str)] = &[
    (b"PERFFILE", "this perf.data is from before Linux 3.4: turn it into text with `perf script`"),
    (b"\x1f\x8b", "this file is compressed with gzip: unpack it with `gzip -d`"),
    (b"\xfd7zXZ\0", "this file is compressed with xz: unpack it with `xz -d`"),
    (b"\x28\xb5\x2f\xfd", "this file is compressed with zstd: unpack it with `zstd -d`"),
    (b"BZh91AY", "this file is compressed with bzip2: unpack it with `bzip2 -d`"),
    (ZIP_MAGIC, "this is a zip archive: unpack it with `unzip`"),
    (b"\xff\xd8\xff", "this is a JPEG image, not a trace"),
    (b"\x89PNG", "this is a PNG image, not a trace"),
];
const CR_ALONE: &str = "the lines of this file end in CR alone: convert them to LF or CRLF";
const PERFETTO: &str = "this may be a Perfetto trace, but its first packet is damaged";
const SIMPLEPERF: &str = "this is the text of simpleperf's `report_sample.py`, whose tracepoints \
    are not read: open the recording itself";

/// The binary format that starts with `head`.
pub(crate) fn binary(head: &[u8]) -> Option<Format> {
    match head {
        _ if head.starts_with(b"PERFILE2") || head.starts_with(b"2ELIFREP") => {
            Some(Format::PerfData)
        }
        _ if head.starts_with(TRACING_MAGIC) => Some(Format::TraceDat),
        [b'C', b'L', b'O', b'G', b'-', b'0', ..] => Some(Format::Clog2),
        [0, 10, b'S', b'L', b'O', b'G', b' ', ..] => Some(Format::Slog2),
        // Neither has a magic number. CLOG-1 starts with a time, a type and a length in words.
        [_, _, _, _, _, _, _, _, 0, 0, 0, 1..=8, 0, 0, 0, 4..=10, ..] => Some(Format::Clog1),
        // SLOG-1 starts with two small version numbers.
        [0, 0, 0, 0..=1, 0, 0, 0, 1..=99, ..] => Some(Format::Slog1),
        _ if starts_with_a_packet(head) && !shows_events(head) => Some(Format::Perfetto),
        _ => None,
    }
}

/// Whether `head` starts as a Perfetto trace does, which has no magic number. Its first byte is a line
/// feed, so the first packet must be well formed as far as the head shows it, and must not be text.
fn starts_with_a_packet(head: &[u8]) -> bool {
    let Ok((rest, len)) = protobuf::packet_header(head) else { return false };
    let is_whole = len <= rest.len() as u64;
    let (mut packet, after) = rest.split_at(if is_whole { len as usize } else { rest.len() });
    let is_text = !head[..head.len() - after.len()].iter().any(|&byte| is_binary(byte));
    if is_text || len == 0 || !matches!(after, [] | [b'\n', ..]) {
        return false;
    }
    while !packet.is_empty() {
        match protobuf::field(packet) {
            Ok((rest, _)) => packet = rest,
            Err(error) => return error.is_incomplete() && !is_whole,
        }
    }
    true
}

/// The format of a file that starts with `head`. Text that is not a profile counts as
/// scheduler text, whose reader has the last word.
pub(crate) fn format(head: &[u8]) -> Result<Format, ErrorKind> {
    if let Some(format) = binary(head) {
        return Ok(format);
    }
    if let Some((_, what)) = FOREIGN.iter().find(|(magic, _)| head.starts_with(magic)) {
        return Err(ErrorKind::UnknownFormat(what));
    }
    let has_cr = |line: &[u8]| line.trim_ascii().contains(&b'\r');
    match head.split(|&byte| byte == b'\n').find(|line| is_profile_line(line)) {
        Some(line) if has_cr(line) => return Err(ErrorKind::UnknownFormat(CR_ALONE)),
        Some(_) => return Ok(Format::Profile),
        None => {}
    }
    if head.lines_with_terminator().any(is_simpleperf_tracepoint) {
        return Err(ErrorKind::UnknownFormat(SIMPLEPERF));
    }
    let nuls = head.iter().filter(|&&byte| byte == 0).count();
    let controls = head.iter().filter(|&&byte| is_binary(byte)).count();
    Err(ErrorKind::UnknownFormat(match head {
        // A Perfetto trace is a run of protobuf fields number 1, whose tag is a line feed.
        [b'\n', ..] if controls > head.len() / 32 => PERFETTO,
        [first, 0, _, 0, ..] | [0, first, 0, _, ..] if *first != 0 && nuls >= head.len() / 3 => {
            "this looks like UTF-16 with no byte order mark: save it as UTF-8"
        }
        _ if controls > head.len() / 16 => "this is binary data in no format that tracenom reads",
        _ if !head.contains(&b'\n') && has_cr(head) => CR_ALONE,
        _ => return Ok(Format::Sched),
    }))
}

/// Whether `head` is surely scheduler text, and not just any text.
pub(crate) fn shows_events(head: &[u8]) -> bool {
    head.lines()
        .map(without_byte_order_mark)
        .any(|line| is_trace_title(line) || resembles_a_header(line))
}

/// Checks that text which starts with `head` is for the reader of `wanted`.
pub(crate) fn require_text(head: &[u8], wanted: Format) -> Result<(), ErrorKind> {
    match format(head)? {
        found if found == wanted => Ok(()),
        // Text that shows nothing in its head may still be anything.
        Format::Sched if !shows_events(head) => Ok(()),
        found => Err(other_reader(found)),
    }
}

/// The error for a binary reader whose input starts with `head` and is not its own format.
pub(crate) fn refusal(head: &[u8]) -> ErrorKind {
    match format(head) {
        _ if head.is_empty() => ErrorKind::UnknownFormat("the input is empty"),
        Ok(Format::Sched) if !shows_events(head) => ErrorKind::UnknownFormat(
            "this is not a CLOG or SLOG file; if it is scheduler text, read it with SchedReader",
        ),
        Ok(format) => other_reader(format),
        Err(kind) => kind,
    }
}

/// The error for input in `format`, from a reader that does not take it.
pub(crate) fn other_reader(format: Format) -> ErrorKind {
    format.missing_feature().map_or(ErrorKind::WrongReader(format), ErrorKind::UnknownFormat)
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
        if resembles_a_header(line) {
            return Some(&head[..end]);
        }
    }
    None
}

/// `app<TAB>70/70 [000] 100.001000: 1 sched:sched_switch:`, whose fields come on lines of their own.
fn is_simpleperf_tracepoint(line: &[u8]) -> bool {
    let mut words = line.rsplit(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let is_bare = |event: &[u8]| event.starts_with(b"sched:") && event.ends_with(b":");
    let is_period = |word: &[u8]| word.iter().all(u8::is_ascii_digit);
    line.ends_with(b"\n")
        && line.trim_ascii().contains(&b'\t')
        && words.next().is_some_and(is_bare)
        && words.next().is_some_and(is_period)
}
