//! Reading a byte range of scheduler text.
//!
//! Each cut moves forward to its *anchor*, the first line after it that has a header. The record
//! that holds this line goes to the split before the cut. The split after the cut parses the same
//! record and drops it. Wherever that record began, both agree on where it ends.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::event::{Event, Wanted};
use super::reader::SchedReader;
use super::source::Source;
use super::text::wrapper::{self, Unwrapper};
use super::text::{self, Scanner, TextScanner};
use crate::error::{Error, Result};
use crate::input::{Input, Lines, Origin, Packed, Raw};
use crate::signs::BYTE_ORDER_MARK;
use crate::split::Split;

impl SchedReader<File> {
    /// Cuts a file into splits of `size` bytes, for [`open_split`](Self::open_split).
    ///
    /// It reads the file once, to give each split its line number. A binary trace, compressed text,
    /// UTF-16, HTML, JSON and text with colour codes come back as one split.
    ///
    /// # Errors
    ///
    /// If the file cannot be read.
    pub fn splits(path: impl AsRef<Path>, size: u64) -> Result<Vec<Split>> {
        let file = TextFile::inspect(path.as_ref())?;
        let (mut input, mut line) = (Input::open(&file.path)?, 1);
        let number = |split: Split| {
            line += count_lines(&mut input, split.range.start)?;
            Ok(Split { first_line: Some(line), ..split })
        };
        Split::covering(file.len, file.split_size(size)).map(number).collect()
    }

    /// Opens one [`Split`] of a file. Line numbers and offsets are those of the whole file.
    ///
    /// # Errors
    ///
    /// If the file cannot be read.
    pub fn open_split(path: impl AsRef<Path>, split: &Split) -> Result<Self> {
        let file = TextFile::inspect(path.as_ref())?;
        if !file.is_splittable && split.range.start == 0 && !split.range.is_empty() {
            return Self::open(path);
        }
        let line = match split.first_line {
            Some(line) => line,
            None => 1 + count_lines(&mut Input::open(&file.path)?, split.range.start)?,
        };
        file.reader(file.open_at(split.range.start)?, &split.range, line)
    }
}

/// Reads on to `end`, and counts the line feeds on the way.
fn count_lines(input: &mut Input<Raw<File>>, end: u64) -> Result<u64> {
    let mut lines = 0;
    while input.offset() < end && !input.peek(1).is_empty() {
        let bytes = input.held_before(end);
        lines += memchr::memchr_iter(b'\n', bytes).count() as u64;
        input.consume(bytes.len());
    }
    input.take_failure().map_or(Ok(lines), Err)
}

/// What every split must know about its file.
pub(crate) struct TextFile {
    path: PathBuf,
    pub(crate) len: u64,
    pub(crate) is_splittable: bool,
    /// The length of the byte order mark, which offsets do not count.
    bom: u64,
}

impl TextFile {
    pub(crate) fn inspect(path: &Path) -> Result<Self> {
        let metadata = path.metadata().map_err(|error| Origin::of(path).error(error))?;
        let mut file =
            Self { path: path.into(), len: metadata.len(), is_splittable: false, bom: 0 };
        if metadata.is_file() {
            let mut input = Input::open(path)?;
            let is_packed =
                Packed::find(input.format_head().map_err(|error| file.error(error))?).is_some();
            if input.head(BYTE_ORDER_MARK.len()) == BYTE_ORDER_MARK {
                input.consume(BYTE_ORDER_MARK.len());
            }
            file.bom = input.offset();
            let head = input.format_head().map_err(|error| file.error(error))?;
            file.is_splittable = !is_packed && wrapper::is_plain(head);
        }
        Ok(file)
    }

    pub(crate) fn split_size(&self, wanted: u64) -> u64 {
        if self.is_splittable { wanted } else { u64::MAX }
    }

    pub(crate) fn error(&self, error: io::Error) -> Error {
        Origin::of(&self.path).error(error)
    }

    /// The file, at the first byte that a split which starts at `cut` looks at.
    pub(crate) fn open_at(&self, cut: u64) -> Result<File> {
        let mut file = File::open(&self.path).map_err(|error| self.error(error))?;
        if cut > 0 && self.is_splittable {
            let start = io::SeekFrom::Start(cut.clamp(self.bom, self.len.max(self.bom)));
            io::Seek::seek(&mut file, start).map_err(|error| self.error(error))?;
        }
        Ok(file)
    }

    /// The reader of `range`. `source` stands where [`open_at`](Self::open_at) puts it, in `line`.
    pub(crate) fn reader<R: Read>(
        &self,
        source: R,
        range: &Range<u64>,
        line: u64,
    ) -> Result<SchedReader<R>> {
        let mut scanner = self.scanner_at(source, range.start, line);
        self.move_to_anchor(scanner.erased(), range)?;
        if range.start > 0 {
            // The split before this one gives the record at the anchor, or its error.
            let _ = scanner.read(Wanted::All, &mut Event::blank(0));
        }
        if scanner.end > 0 {
            scanner.end = self.end_of(range)?;
        }
        let progress = scanner.lines.input.origin.progress.clone();
        Ok(SchedReader::from_source(Source::Text(scanner), progress))
    }

    /// Moves `scanner` to the anchor at the start of `range`, or ends it if the range holds nothing.
    fn move_to_anchor(
        &self,
        scanner: &mut Scanner<dyn Read + '_>,
        range: &Range<u64>,
    ) -> Result<()> {
        let mut is_empty = range.is_empty() || (range.start > 0 && !self.is_splittable);
        if range.start > 0 && !is_empty {
            is_empty = scanner.skip_to_header(range.end.saturating_sub(self.bom))?.is_none();
        }
        if is_empty {
            scanner.end = 0;
        }
        Ok(())
    }

    /// The offset from which records belong to the split after `range`.
    fn end_of(&self, range: &Range<u64>) -> Result<u64> {
        if !self.is_splittable || range.end >= self.len {
            return Ok(u64::MAX);
        }
        let mut next = self.scanner_at(self.open_at(range.end)?, range.end, 1);
        Ok(next.erased().skip_to_header(u64::MAX)?.map_or(u64::MAX, |anchor| anchor + 1))
    }

    fn scanner_at<R: Read>(&self, source: R, cut: u64, line: u64) -> TextScanner<R> {
        let input = Input::stream(source, Origin::of(&self.path));
        if cut == 0 {
            return text::scanner(input.unpacked().decoded());
        }
        let text = input.plain_text().through(Unwrapper::plain());
        Scanner::new(Lines::within(text.starting_at(cut.saturating_sub(self.bom)), line))
    }
}
