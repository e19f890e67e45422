//! The scan of one file's records, in the order that it stores them.

use std::fs::File;
use std::ops::Range;

use super::compression::{self, Inflater};
use super::description::{Description, whole};
use super::pieces::{self, Piece};
use super::queue::{Feed, Queue};
use super::records::{HEADER_BYTES, Header, Record, kind};
use super::run::Storage;
use crate::error::{Error, ErrorKind, Result};
use crate::input::{Input, MAX_ITEM_BYTES, Raw};
use crate::sched::binary::decode::Bytes;

const A_RECORD: &str = "a record";

/// The end of records that run as far as their source does.
const OPEN_END: u64 = u64::MAX;

/// A file of records: the one that the caller opened, or another in its folder.
pub(super) struct Member {
    /// The file, unless it is the caller's.
    file: Option<Input<Raw<File>>>,
    pub(super) scan: Scan,
}

/// How far a member has been scanned.
pub(super) struct Scan {
    /// The offsets of the records that are left.
    left: Range<u64>,
    storage: Storage,
    state: State,
    inflater: Option<Box<Inflater>>,
    pub(super) feed: Feed,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    AtRecord,
    /// This many bytes of a processor's trace are still to be stepped over.
    Skipping(u64),
    /// A header was damaged, so it is not known where the next record starts.
    Searching,
}

/// What one step of a scan came to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scanned {
    More,
    /// perf has made one pass over all its buffers.
    Round,
    End,
}

impl Member {
    /// The records from where `input` stands to its end.
    pub(super) fn of_pipe(input: &mut Bytes<'_>) -> Self {
        let can_seek = input.require_seek(A_RECORD).is_ok();
        let storage = if can_seek { Storage::File } else { Storage::Stream };
        Self { file: None, scan: Scan::new(input.offset()..OPEN_END, storage) }
    }

    pub(super) fn of_section(data: Range<u64>) -> Self {
        Self { file: None, scan: Scan::new(data, Storage::File) }
    }

    pub(super) fn of_file(file: Input<Raw<File>>) -> Self {
        Self { file: Some(file), ..Self::of_section(0..OPEN_END) }
    }

    /// The member's bytes, given those that the caller opened.
    pub(super) fn input<'a, 'b>(&'a mut self, main: &'a mut Bytes<'b>) -> &'a mut Bytes<'b> {
        choose(&mut self.file, main)
    }

    /// Scans a little further. After a fatal error the member has no more to give.
    pub(super) fn step(
        &mut self,
        main: &mut Bytes<'_>,
        description: &mut Description,
        queue: &mut Queue,
    ) -> Result<Scanned> {
        let (input, scan) = (choose(&mut self.file, main), &mut self.scan);
        if let Some(inflater) = &mut scan.inflater {
            let scanned = step_inflated(inflater, &mut scan.feed, description, queue);
            let scanned = scanned.map_err(|kind| input.error_at(inflater.offset, kind).fatal())?;
            if scanned != Scanned::End {
                return Ok(scanned);
            }
        }
        if scan.storage == Storage::File {
            input.seek(scan.left.start);
        }
        let scanned = scan.step(input, description, queue);
        scan.left.start = input.offset();
        if scan.state == State::Searching {
            queue.skip_damage(&mut scan.feed);
        }
        scanned
    }
}

fn choose<'a, 'b>(
    own: &'a mut Option<Input<Raw<File>>>,
    main: &'a mut Bytes<'b>,
) -> &'a mut Bytes<'b> {
    match own {
        Some(file) => file,
        None => main,
    }
}

/// Scans what the latest payload holds. The end is that of the payload.
fn step_inflated(
    inflater: &mut Inflater,
    feed: &mut Feed,
    description: &Description,
    queue: &mut Queue,
) -> Result<Scanned, ErrorKind> {
    match pieces::first(inflater.held(), description) {
        Piece::Sorted(stretch) => {
            queue.push(feed, stretch, Storage::Inflated, inflater.offset);
            inflater.consume(stretch.bytes.len());
            Ok(Scanned::More)
        }
        Piece::Note(Record { header, .. }) => {
            inflater.consume(header.len());
            Ok(if header.kind == kind::FINISHED_ROUND { Scanned::Round } else { Scanned::More })
        }
        Piece::Part(_) => Ok(if inflater.inflate()? { Scanned::More } else { Scanned::End }),
        Piece::Damage(header) => Err(bad_header(header)),
    }
}

impl Scan {
    fn new(left: Range<u64>, storage: Storage) -> Self {
        Self { left, storage, state: State::AtRecord, inflater: None, feed: Feed::default() }
    }

    fn step(
        &mut self,
        input: &mut Bytes<'_>,
        description: &mut Description,
        queue: &mut Queue,
    ) -> Result<Scanned> {
        let (offset, bytes) = (input.offset(), input.held_before(self.left.end));
        match self.state {
            State::AtRecord => match pieces::first(bytes, description) {
                Piece::Sorted(stretch) => {
                    queue.push(&mut self.feed, stretch, self.storage, offset);
                    input.consume(stretch.bytes.len());
                }
                Piece::Note(Record { header, .. }) => return self.note(header, input, description),
                Piece::Part(needed) => return self.wait(input, needed),
                Piece::Damage(header) => return Err(self.lose_track(input, bad_header(header))),
            },
            State::Skipping(0) => self.state = State::AtRecord,
            State::Skipping(_) if bytes.is_empty() => return self.wait(input, 1),
            State::Skipping(left) => {
                let len = left.min(bytes.len() as u64);
                input.consume(len as usize);
                self.state = State::Skipping(left - len);
            }
            State::Searching => {
                let search = pieces::search(bytes, description);
                input.consume(search.skipped);
                match search.needed {
                    Some(needed) => return self.wait(input, needed),
                    None => self.state = State::AtRecord,
                }
            }
        }
        Ok(Scanned::More)
    }

    /// Reads until `needed` bytes are held, and deals with an end that comes first.
    fn wait(&mut self, input: &mut Bytes<'_>, needed: usize) -> Result<Scanned> {
        let room = self.left.end.saturating_sub(input.offset());
        if needed as u64 <= room {
            input.wait_for(needed)?;
            if input.held().len() >= needed {
                return Ok(Scanned::More);
            }
        }
        let is_at_end = room == 0 || (self.left.end == OPEN_END && input.held().is_empty());
        let is_cut = self.inflater.as_ref().is_some_and(|inflater| inflater.is_cut());
        match self.state {
            _ if input.has_failed() => Err(input.ended_early(ErrorKind::Truncated(A_RECORD))),
            // What looked like a sample is none, since it does not fit.
            State::Searching if !input.held_before(self.left.end).is_empty() => {
                input.consume(1);
                Ok(Scanned::More)
            }
            State::Searching => Ok(Scanned::End),
            State::AtRecord if is_at_end && !is_cut => Ok(Scanned::End),
            State::AtRecord if !is_at_end && needed as u64 > room => {
                let kind = ErrorKind::syntax(A_RECORD, "one that runs past the end of the data");
                Err(self.lose_track(input, kind))
            }
            _ => Err(input.ended_early(ErrorKind::Truncated(A_RECORD))),
        }
    }

    /// The error for a header that does not say where the next record is.
    fn lose_track(&mut self, input: &mut Bytes<'_>, kind: ErrorKind) -> Error {
        let error = input.error_at(input.offset(), kind);
        input.consume(input.held().len().min(1));
        self.state = State::Searching;
        // A zstd stream cannot be taken up again after a gap.
        if self.inflater.is_some() { error.fatal() } else { error }
    }

    /// Deals with a record of the recorder's own, which `input` holds whole.
    fn note(
        &mut self,
        header: Header,
        input: &mut Bytes<'_>,
        description: &mut Description,
    ) -> Result<Scanned> {
        let (offset, order) = (input.offset(), description.order);
        let body = &input.held()[HEADER_BYTES..header.len()];
        let noted = match header.kind {
            kind::TRACING_DATA | kind::SIMPLEPERF_TRACING_DATA => {
                let len = whole(body, |it| order.number::<u32>(it));
                let len = len.map_err(|kind| input.error_at(offset, kind).fatal())?;
                return self.tracing_data(header, len as usize, input, description);
            }
            kind::COMPRESSED | kind::COMPRESSED2 => {
                let fed = compression::payload(header, body, order).and_then(|payload| {
                    let inflater =
                        self.inflater.take().map_or_else(|| Inflater::new().map(Box::new), Ok);
                    self.inflater.insert(inflater?).feed(payload, offset);
                    Ok(())
                });
                Ok(fed.map_err(|kind| input.error_at(offset, kind).fatal())?)
            }
            kind::AUXTRACE => {
                whole(body, |it| order.number(it)).map(|len| self.state = State::Skipping(len))
            }
            kind::FINISHED_ROUND if !body.is_empty() => {
                return Err(self.lose_track(input, bad_header(header)));
            }
            other => description.add_record(other, body),
        };
        input.consume(header.len());
        match noted {
            Ok(()) if header.kind == kind::FINISHED_ROUND => Ok(Scanned::Round),
            Ok(()) => Ok(Scanned::More),
            // With an attribute missing, samples would be read with another's layout.
            Err(kind) if header.kind == kind::ATTR => Err(input.error_at(offset, kind).fatal()),
            Err(kind) => Err(input.error_at(offset, kind)),
        }
    }

    /// Reads `len` bytes of tracing data. perf puts them after the record, and simpleperf in it.
    fn tracing_data(
        &mut self,
        header: Header,
        len: usize,
        input: &mut Bytes<'_>,
        description: &mut Description,
    ) -> Result<Scanned> {
        const AFTER_LEN: usize = 12;
        if len > MAX_ITEM_BYTES {
            let limit = ErrorKind::limit(MAX_ITEM_BYTES, "bytes of tracing data in a stream");
            return Err(input.error_at(input.offset(), limit).fatal());
        }
        let start = if AFTER_LEN + len <= header.len() { AFTER_LEN } else { header.len() };
        let Some(data) = input.held_before(self.left.end).get(start..start + len) else {
            return self.wait(input, start + len);
        };
        let offset = input.offset() + start as u64;
        let mut data = Input::stream(data, input.origin.of_copy()).starting_at(offset);
        description.read_formats(&mut data).map_err(Error::fatal)?;
        input.consume(header.len().max(start + len));
        Ok(Scanned::More)
    }
}

fn bad_header(header: Header) -> ErrorKind {
    let Header { kind, size, .. } = header;
    if kind == kind::COMPRESSED2 {
        return compression::overflow();
    }
    ErrorKind::syntax("the header of a record", format_args!("type {kind} with size {size}"))
}
