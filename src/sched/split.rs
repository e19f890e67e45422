//! Reading a byte range of scheduler text.
//!
//! Each cut moves forward to its *anchor*, the first line after it that has a header. The record
//! that holds this line goes to the split before the cut. The split after the cut parses the same
//! record and drops it. Wherever that record began, both agree on where it ends.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::SchedReader;
use super::text::wrapper::page::{self, Page};
use crate::error::Result;
use crate::input::{Input, Lines, Origin, Raw};
use crate::split::Split;

const UTF8_BOM: &[u8] = "\u{feff}".as_bytes();

impl SchedReader<File> {
    /// Cuts a file into splits of `size` bytes, for [`open_split`](Self::open_split).
    ///
    /// It reads the file once, to give each split its line number. Compressed text, UTF-16, HTML
    /// and JSON come back as one split.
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
            let is_packed = input.packing().is_some();
            if input.head(UTF8_BOM.len()) == UTF8_BOM {
                input.consume(UTF8_BOM.len());
            }
            file.bom = input.offset();
            file.is_splittable = !is_packed && page::is_plain(input.text_head());
        }
        Ok(file)
    }

    pub(crate) fn split_size(&self, wanted: u64) -> u64 {
        if self.is_splittable { wanted } else { u64::MAX }
    }

    pub(crate) fn error(&self, error: io::Error) -> crate::Error {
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
        let mut reader = self.reader_at(source, range.start, line);
        let mut is_empty = range.is_empty() || (range.start > 0 && !self.is_splittable);
        if range.start > 0 && !is_empty {
            is_empty = reader
                .scanner
                .erased()
                .skip_to_header(range.end.saturating_sub(self.bom))?
                .is_none();
        }
        if is_empty {
            reader.scanner.end = 0;
            return Ok(reader);
        }
        if range.start > 0 {
            reader.events().next();
        }
        if self.is_splittable && range.end < self.len {
            let mut next = self.reader_at(self.open_at(range.end)?, range.end, 1);
            reader.scanner.end =
                next.scanner.erased().skip_to_header(u64::MAX)?.map_or(u64::MAX, |it| it + 1);
        }
        Ok(reader)
    }

    fn reader_at<R: Read>(&self, source: R, cut: u64, line: u64) -> SchedReader<R> {
        let (origin, offset) = (Origin::of(&self.path), cut.saturating_sub(self.bom));
        let input = Input::stream(source, origin.clone());
        if cut == 0 {
            return SchedReader::from_text(input.into_text());
        }
        let input = Input::new(Page::plain(input.into_plain_text()), origin).starting_at(offset);
        SchedReader::from_lines(Lines::within(input, line))
    }
}
