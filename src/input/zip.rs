//! The one trace in a zip archive.

use std::cell::RefCell;
use std::fs::File;
use std::io;

use bstr::ByteSlice;
use flate2::Crc;
use rawzip::{CompressionMethod, ReaderAt, ZipArchiveEntryWayfinder, ZipLocator};

use super::buffered::Input;
use super::filter::Filter;
use super::inflate::Inflater;
use super::packing::{Packed, Packing};
use super::raw::{Raw, Seekable};
use super::spool::Spool;
use crate::detect::{self, HEAD_BYTES};
use crate::error::{Error, ErrorKind};
use crate::format::Format;
use crate::name::{Escaped, Name};

/// The most files in an archive.
const MAX_FILES: usize = 4096;

/// How many files an error names, and how much of each name.
const MAX_LISTED: usize = 20;
const MAX_NAME_BYTES: usize = 256;

/// How much of a file is read to tell whether it is a trace. Text may have a long preamble.
const SAMPLE_BYTES: usize = 32 << 10;

type Archive<'a> = Input<dyn Seekable + 'a>;

/// The reader of an archive's trace. The list of files is at the end, so it must seek.
#[derive(Default)]
pub(super) struct Unzipper {
    spool: Spool,
    /// A copy of an archive whose source cannot seek.
    copy: Option<Input<Raw<File>>>,
    content: Option<Content>,
}

impl Unzipper {
    /// As [`io::Read::read`]. At the first call `source` must stand at its start.
    pub(super) fn read(&mut self, source: &mut Archive<'_>, out: &mut [u8]) -> io::Result<usize> {
        if self.content.is_none() && self.copy.is_none() && source.source.zero().is_err() {
            let copied = self.spool.fill(source).map_err(unlocated)?;
            if let Some(cut) = copied.cut {
                return Err(unlocated(cut));
            }
            self.copy = Some(copied.input);
        }
        let archive: &mut Archive<'_> = match &mut self.copy {
            Some(copy) => copy,
            None => source,
        };
        let content = match &mut self.content {
            Some(content) => content,
            None => self.content.insert(choose(archive)?.open(archive)?),
        };
        content.read(archive, out)
    }
}

/// The layer above adds the path again.
fn unlocated(error: Error) -> io::Error {
    match error.into_kind() {
        ErrorKind::Io(cause) => cause,
        kind => io::Error::other(kind),
    }
}

fn damage(error: rawzip::Error) -> io::Error {
    match error.into_kind() {
        rawzip::ErrorKind::IO(cause) if cause.kind() != io::ErrorKind::UnexpectedEof => cause,
        rawzip::ErrorKind::MissingEndOfCentralDirectory => {
            io::Error::other(ErrorKind::Truncated("a zip archive"))
        }
        _ => io::Error::other(ErrorKind::syntax("a zip archive", "damaged data")),
    }
}

struct Shared<'a, 'b>(RefCell<&'a mut Archive<'b>>);

impl ReaderAt for Shared<'_, '_> {
    fn read_at(&self, out: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.borrow_mut().read_at(offset, out).map_err(unlocated)
    }
}

/// A file in the archive.
struct Member {
    name: Name,
    /// The offset of its data.
    start: u64,
    sizes: ZipArchiveEntryWayfinder,
    crc: u32,
    /// `None` if it is encrypted.
    method: Option<CompressionMethod>,
}

/// The files, less folders and what macOS adds of its own.
fn members(archive: &mut Archive<'_>) -> io::Result<Vec<Member>> {
    let len = archive.measure().map_err(unlocated)?;
    let mut buffer = vec![0; rawzip::MAX_CENTRAL_DIRECTORY_RECORD_SIZE];
    let located = ZipLocator::new().locate_in_reader(Shared(archive.into()), &mut buffer, len);
    let directory = located.map_err(|(_, error)| damage(error))?;
    let (mut entries, mut members) = (directory.entries(&mut buffer), vec![]);
    while let Some(entry) = entries.next_entry().map_err(damage)? {
        let path = entry.file_path();
        let name: &[u8] = path.as_ref();
        let is_litter = |part: &[u8]| matches!(part, b"__MACOSX" | b".DS_Store" | [b'.', b'_', ..]);
        if entry.is_dir() || name.split_str("/").any(is_litter) {
            continue;
        } else if members.len() == MAX_FILES {
            return Err(io::Error::other(ErrorKind::limit(MAX_FILES, "files in a zip archive")));
        }
        members.push(Member {
            name: name[..name.len().min(MAX_NAME_BYTES)].into(),
            start: directory
                .get_entry(entry.wayfinder())
                .map_err(damage)?
                .compressed_data_range()
                .0,
            sizes: entry.wayfinder(),
            crc: entry.crc32(),
            method: (!entry.flags().is_encrypted()).then(|| entry.compression_method()),
        });
    }
    Ok(members)
}

/// The only file, or else the only one that looks like a trace.
fn choose(archive: &mut Archive<'_>) -> io::Result<Member> {
    let mut members = members(archive)?;
    let mut noun = "files, of which none looks like one";
    if members.len() > 1 {
        let (traces, others): (Vec<_>, _) =
            members.into_iter().partition(|it| it.may_be_a_trace(archive));
        (members, noun) = if traces.is_empty() { (others, noun) } else { (traces, "traces") };
    }
    let found = match members.len() {
        0 => "no file".to_owned(),
        1 => return Ok(members.remove(0)),
        count => {
            let names =
                members.iter().take(MAX_LISTED).map(|it| format!("`{}`", Escaped(&it.name)));
            let more = (count > MAX_LISTED).then(|| "...".to_owned());
            format!("{count} {noun}: {}", names.chain(more).collect::<Vec<_>>().join(", "))
        }
    };
    Err(io::Error::other(ErrorKind::syntax("one trace in the zip archive", found)))
}

impl Member {
    fn open(&self, archive: &mut Archive<'_>) -> io::Result<Content> {
        let inflater = match self.method {
            Some(CompressionMethod::STORE) => None,
            Some(CompressionMethod::DEFLATE) => Some(Inflater::new(Packing::Deflate)),
            _ => {
                return Err(io::Error::other(ErrorKind::UnknownFormat(
                    "the file in this zip archive is encrypted, or not compressed with deflate: unpack it",
                )));
            }
        };
        archive.seek(self.start);
        let left = self.sizes.uncompressed_size_hint();
        Ok(Content { inflater, left, crc: Crc::new(), expected_crc: self.crc })
    }

    /// A file that cannot be read may be one, so it is not passed over in silence.
    fn may_be_a_trace(&self, archive: &mut Archive<'_>) -> bool {
        let Ok(sample) = self.sample(archive) else { return true };
        let head = &sample[..sample.len().min(HEAD_BYTES)];
        let is_a_page = head.to_ascii_lowercase().contains_str("<html");
        match detect::binary(head) {
            Some(format) => Format::is_sched(format),
            None => is_a_page || Packed::find(head).is_some() || detect::shows_events(&sample),
        }
    }

    fn sample(&self, archive: &mut Archive<'_>) -> io::Result<Vec<u8>> {
        let (mut content, mut sample, mut len) = (self.open(archive)?, vec![0; SAMPLE_BYTES], 0);
        while let read @ 1.. = content.read(archive, &mut sample[len..])? {
            len += read;
        }
        sample.truncate(len);
        Ok(sample)
    }
}

/// The bytes of a member, which are checked against the size and the checksum in the list of files.
struct Content {
    inflater: Option<Inflater>,
    left: u64,
    crc: Crc,
    expected_crc: u32,
}

impl Content {
    fn read(&mut self, archive: &mut Archive<'_>, out: &mut [u8]) -> io::Result<usize> {
        let room = self.left.min(out.len() as u64) as usize;
        let read = match &mut self.inflater {
            _ if out.is_empty() => return Ok(0),
            _ if room == 0 => 0,
            Some(inflater) => inflater.read(archive, &mut out[..room])?,
            // A plain `read` would pass the buffer by, and the next seek would start from a stale offset.
            None => archive.read_at(archive.offset(), &mut out[..room]).map_err(unlocated)?,
        };
        self.crc.update(&out[..read]);
        self.left -= read as u64;
        if read == 0 && (self.left > 0 || self.crc.sum() != self.expected_crc) {
            let kind =
                ErrorKind::syntax("a file that matches its zip archive's checksum", "damaged data");
            return Err(io::Error::other(kind));
        }
        Ok(read)
    }
}
