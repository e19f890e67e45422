//! The compressed records of `perf record -z`, which together are one zstd frame with no end.

use super::description::whole;
use super::records::{Header, kind};
use crate::error::ErrorKind;
use crate::sched::binary::order::Order;

/// How much is inflated at a time, however much a payload holds.
const STEP_BYTES: usize = 128 << 10;

/// The records in the payloads so far. One may start in one payload and end in the next.
pub(super) struct Inflater {
    stream: Stream,
    payload: Vec<u8>,
    payload_used: usize,
    /// Whether the stream may hold output back, because the last step had no room for it.
    was_full: bool,
    /// Whether the payloads so far end inside a zstd block.
    is_inside_block: bool,
    records: Vec<u8>,
    records_used: usize,
    /// Where the record of the latest payload is in its file.
    pub(super) offset: u64,
}

/// What one call of the decompressor did.
struct Step {
    read: usize,
    written: usize,
    is_inside_block: bool,
}

impl Inflater {
    pub(super) fn new() -> Result<Self, ErrorKind> {
        Ok(Self {
            stream: Stream::new()?,
            payload: vec![],
            payload_used: 0,
            was_full: false,
            is_inside_block: false,
            records: vec![],
            records_used: 0,
            offset: 0,
        })
    }

    /// Takes the payload of the record at `offset`. The one before it must be used up.
    pub(super) fn feed(&mut self, payload: &[u8], offset: u64) {
        payload.clone_into(&mut self.payload);
        (self.payload_used, self.offset) = (0, offset);
    }

    pub(super) fn held(&self) -> &[u8] {
        &self.records[self.records_used..]
    }

    pub(super) fn consume(&mut self, len: usize) {
        self.records_used += len;
    }

    /// Inflates some more. False if the payload is used up.
    pub(super) fn inflate(&mut self) -> Result<bool, ErrorKind> {
        let payload = &self.payload[self.payload_used..];
        if payload.is_empty() && !self.was_full {
            return Ok(false);
        }
        self.records.drain(..std::mem::take(&mut self.records_used));
        let held = self.records.len();
        self.records.reserve_exact(STEP_BYTES);
        let step = self.stream.step(payload, &mut self.records)?;
        self.payload_used += step.read;
        self.was_full = held + step.written == self.records.capacity();
        self.is_inside_block = step.is_inside_block;
        Ok(true)
    }

    /// Whether the payloads so far leave a record unfinished.
    pub(super) fn is_cut(&self) -> bool {
        self.is_inside_block || !self.held().is_empty()
    }
}

/// The zstd bytes of a compressed record. The newer type pads them, and so gives their length.
pub(super) fn payload(header: Header, body: &[u8], order: Order) -> Result<&[u8], ErrorKind> {
    if header.kind == kind::COMPRESSED {
        return Ok(body);
    }
    whole(body, |it| order.blob::<u64>(it)).map_err(|_| overflow())
}

/// The error for a record of the newer type that is too short for its payload.
pub(super) fn overflow() -> ErrorKind {
    ErrorKind::syntax(
        "a compressed record that holds its payload",
        "one that is too short, as some versions of perf from 6.16 on write when a size overflows \
         16 bits: record without `-z`, or with a smaller `-m`",
    )
}

#[cfg(feature = "zstd")]
struct Stream(zstd::stream::raw::Decoder<'static>);

#[cfg(feature = "zstd")]
impl Stream {
    fn new() -> Result<Self, ErrorKind> {
        zstd::stream::raw::Decoder::new().map(Self).map_err(ErrorKind::Io)
    }

    /// Appends to `output`, as far as its capacity allows.
    fn step(&mut self, input: &[u8], output: &mut Vec<u8>) -> Result<Step, ErrorKind> {
        use zstd::stream::raw::{InBuffer, Operation, OutBuffer};
        /// Between two blocks, zstd asks for just the header of the next.
        const BLOCK_HEADER_BYTES: usize = 3;
        let held = output.len();
        let (mut input, mut output) =
            (InBuffer::around(input), OutBuffer::around_pos(output, held));
        let wanted = self.0.run(&mut input, &mut output);
        let wanted = wanted.map_err(|error| ErrorKind::syntax("sound zstd data", error))?;
        let is_inside_block = !matches!(wanted, 0 | BLOCK_HEADER_BYTES);
        Ok(Step { read: input.pos(), written: output.pos() - held, is_inside_block })
    }
}

#[cfg(not(feature = "zstd"))]
enum Stream {}

#[cfg(not(feature = "zstd"))]
impl Stream {
    fn new() -> Result<Self, ErrorKind> {
        Err(ErrorKind::UnknownFormat(
            "this perf.data is compressed with zstd: build tracenom with its `zstd` feature",
        ))
    }

    fn step(&mut self, _: &[u8], _: &mut Vec<u8>) -> Result<Step, ErrorKind> {
        match *self {}
    }
}
