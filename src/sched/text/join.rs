//! Records that a line feed in a task's name has broken over several lines.
//!
//! The grammar never steps over a line feed. So the lines are copied with NULs in place of their
//! line feeds, since no name can hold a NUL, and the line feeds are put back after parsing.

use bstr::ByteSlice;

use super::header::columns::{COMM_WIDTH, Dialect};
use super::header::dialect;
use super::name::COMM_BYTES;
use super::record::{Record, any_record};
use crate::name::Name;
use crate::parse::text::first_line;
use crate::sched::event::{EventKind, typed_events};

/// A switch has three names, and each can be all line feeds.
const MAX_LINES: u64 = 3 * COMM_BYTES as u64 + 1;

/// The longest record that is worth joining: a path and a header.
const MAX_BYTES: usize = 4096 + 256;

/// How the lines of a file end. With `CrLf`, a CR before a line feed is the file's and not a name's.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LineEnd {
    Lf,
    CrLf,
}

impl LineEnd {
    /// The end of the last line of `text`.
    pub(super) fn of(text: &[u8]) -> Self {
        if text.ends_with(b"\r\n") { Self::CrLf } else { Self::Lf }
    }
}

/// Whether a short line may be the start of a perf name that is not padded, as when it has stacks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unpadded {
    Possible,
    /// The line is a comment or part of a banner unless its width shows otherwise.
    Unlikely,
}

/// The result of looking for a broken record.
pub(super) enum Search {
    Found(Box<Broken>),
    /// It depends on a line after those in the text.
    NeedsAnotherLine,
    NotFound,
}

/// A record that takes several lines.
pub(super) struct Broken {
    pub(super) record: Record,
    pub(super) bytes: usize,
    pub(super) lines: u64,
}

/// Looks for a broken record at the start of `text`, whose first line has the number `line`, and a
/// header in the dialect `first` if it has any.
pub(super) fn search(text: &[u8], first: Option<Dialect>, line: u64, unpadded: Unpadded) -> Search {
    let starts_with_header = first.is_some();
    let (mut has_header, mut end) = (starts_with_header, first_line(text).len() + 1);
    for lines in 2..=MAX_LINES {
        // Without a header so far, these lines can only be the start of a padded name.
        if end > if has_header { MAX_BYTES } else { 2 * COMM_WIDTH } {
            break;
        } else if end >= text.len() {
            return Search::NeedsAnotherLine;
        }
        let is_header = dialect(&text[end..]).is_some();
        if has_header && is_header {
            break;
        }
        end = text.len().min(end + first_line(&text[end..]).len() + 1);
        has_header |= is_header;
        if !has_header || end > MAX_BYTES {
            continue;
        }
        // The record's own line end says what the file uses. At the end of a file it may have none.
        let line_end =
            if text[end - 1] == b'\n' { LineEnd::of(&text[..end]) } else { LineEnd::CrLf };
        match record(&text[..end], line_end, line) {
            Some(record) if starts_with_header || name_fits_its_column(text, &record, unpadded) => {
                return Search::Found(Box::new(Broken { record, bytes: end, lines }));
            }
            Some(_) => break,
            None => {}
        }
    }
    Search::NotFound
}

/// A short line of junk must not become part of the next header's name.
fn name_fits_its_column(
    text: &[u8],
    Record { dialect, event }: &Record,
    unpadded: Unpadded,
) -> bool {
    let leading_blanks =
        |text: &[u8]| text.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let width = leading_blanks(text) + event.comm.len() - leading_blanks(&event.comm);
    match dialect {
        Dialect::Latency => width <= COMM_WIDTH / 2,
        Dialect::Perf if unpadded == Unpadded::Possible => true,
        _ => width == COMM_WIDTH,
    }
}

/// `lines` as one line.
pub(super) fn joined(lines: &[u8], line_end: LineEnd) -> Vec<u8> {
    let text = lines.strip_suffix(b"\n").unwrap_or(lines);
    let text = if line_end == LineEnd::CrLf { text.replace("\r\n", "\n") } else { text.to_vec() };
    text.replace("\n", "\0")
}

/// The record in `lines`, if each line feed within it lies in a name.
pub(super) fn record(lines: &[u8], line_end: LineEnd, line: u64) -> Option<Record> {
    let text = joined(lines, line_end);
    let (_, mut record) = any_record(&text, line).ok()?;
    let restored = restore(&mut record.event.comm)? + restore_payload(&mut record.event.kind)?;
    (restored >= nuls(&text)).then_some(record)
}

pub(super) fn nuls(text: &[u8]) -> usize {
    memchr::memchr_iter(0, text).count()
}

/// Puts a name's line feeds back, and counts them. `None` for a task's name that has some and is too
/// long to be the kernel's. A field with more room than a task's name holds a path, which may be.
pub(super) fn restore<const N: usize>(name: &mut Name<N>) -> Option<usize> {
    let nuls = name.as_mut_bytes().iter_mut().filter(|byte| **byte == 0);
    let restored = nuls.map(|byte| *byte = b'\n').count();
    (restored == 0 || name.len() <= COMM_BYTES || N > COMM_WIDTH).then_some(restored)
}

macro_rules! define_restore_payload {
    ($($(#[$doc:meta])* $variant:ident $payload:tt $subsystem:literal $name:literal $parser:ident $frequency:ident [$($field:ident)*];)*) => {
        /// As [`restore`], for each name in a payload.
        fn restore_payload(kind: &mut EventKind) -> Option<usize> {
            match kind {
                $(EventKind::$variant(_payload) => Some(0 $(+ restore(&mut _payload.$field)?)*),)*
                _ => Some(0),
            }
        }
    };
}
typed_events!(define_restore_payload);
