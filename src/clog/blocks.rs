//! Finding a CLOG file's layout and blocks from its first bytes.

use byteorder::{BigEndian, LittleEndian};

use super::grammar::{self, Layout, PREAMBLE_BYTES, Slot, WORD_BYTES};
use super::preamble::{Communicator, Preamble};
use crate::error::{Error, ErrorKind, Result};
use crate::format::Format;
use crate::input::{Input, Seekable};
use crate::name::Escaped;
use crate::parse::Mismatch;

/// The block sizes of CLOG-1: up to MPICH 1.1.2, and after.
const SMALL_BLOCK: usize = 1024;
const LARGE_BLOCK: u64 = 65536;

/// The largest block that CLOG-2's writer allows. A block is streamed, never held whole.
const MAX_BLOCK_BYTES: usize = 1 << 30;

const VERSIONS: [u8; 7] = [10, 20, 30, 40, 41, 43, 44];

/// Where a file's blocks are, and how to read their records.
#[derive(Clone, Copy)]
pub(super) struct Blocks {
    pub(super) layout: Layout,
    pub(super) is_big_endian: bool,
    pub(super) size: u64,
    /// The offset of the first block.
    pub(super) start: u64,
    /// The offset of the table after the last block, if there is one.
    pub(super) table: Option<u64>,
}

impl Blocks {
    /// Looks at the start of a file, and steps over its preamble.
    pub(super) fn find(input: &mut Input<dyn Seekable + '_>) -> Result<(Self, Option<Preamble>)> {
        if input.expect(&[Format::Clog1, Format::Clog2])? == Format::Clog1 {
            // Too few bytes would give a wrong block size.
            input.wait_for(SMALL_BLOCK + 1).map_err(Error::fatal)?;
            let size = clog1_block_size(input.head(SMALL_BLOCK + 1));
            let blocks =
                Self { layout: Layout::Clog1, is_big_endian: true, size, start: 0, table: None };
            return Ok((blocks, None));
        }
        if input.head(PREAMBLE_BYTES).len() < PREAMBLE_BYTES {
            return Err(input.ended_early(ErrorKind::Truncated("the preamble")));
        }
        let preamble = preamble(input.head(PREAMBLE_BYTES));
        let preamble = preamble.map_err(|(offset, kind)| input.error_at(offset as u64, kind))?;
        input.consume(PREAMBLE_BYTES);
        let blocks = Self {
            layout: if preamble.version < (2, 30) { Layout::EarlyClog2 } else { Layout::Clog2 },
            is_big_endian: preamble.is_big_endian,
            size: preamble.block_size.into(),
            start: PREAMBLE_BYTES as u64,
            table: preamble.commtable_fptr.filter(|&offset| offset != 0),
        };
        let is_after_a_block =
            |table: u64| table > blocks.start && (table - blocks.start).is_multiple_of(blocks.size);
        let kind = match blocks.table {
            _ if blocks.size > MAX_BLOCK_BYTES as u64 => {
                ErrorKind::limit(MAX_BLOCK_BYTES, "bytes for a block")
            }
            _ if blocks.size < blocks.layout.head_bytes() as u64 => {
                ErrorKind::syntax("a block size with room for a record", blocks.size)
            }
            Some(table) if !is_after_a_block(table) => {
                ErrorKind::syntax("a `commtable_fptr` at the end of a block", table)
            }
            _ => return Ok((blocks, Some(preamble))),
        };
        Err(input.error_at(0, kind))
    }

    /// Reads the table of communicators, at which `input` stands.
    pub(super) fn read_table(
        self,
        input: &mut Input<dyn Seekable + '_>,
    ) -> Result<Vec<Communicator>> {
        let table = match self.is_big_endian {
            true => grammar::communicators::<BigEndian>,
            false => grammar::communicators::<LittleEndian>,
        };
        input.parse("the table of communicators", u64::MAX, table)
    }
}

fn preamble(text: &[u8]) -> Result<Preamble, (usize, ErrorKind)> {
    if !matches!(grammar::version(text), Ok((_, (2, minor))) if VERSIONS.contains(&minor)) {
        let version = text.split(|&byte| byte == 0).next().unwrap_or_default();
        let version = Escaped(&version[..version.len().min(16)]).to_string();
        return Err((0, ErrorKind::UnknownVersion(version)));
    }
    grammar::preamble(text).map(|(_, preamble)| preamble).map_err(|error| {
        let mismatch = Mismatch::of(error);
        (mismatch.offset(text), mismatch.in_text(text))
    })
}

/// CLOG-1 does not say. Its blocks are small if the first one ends within 1024 bytes.
fn clog1_block_size(start: &[u8]) -> u64 {
    let mut rest = &start[..start.len().min(SMALL_BLOCK)];
    while let Ok((body, head)) = grammar::head::<BigEndian>(Layout::Clog1, rest) {
        rest = match Layout::Clog1.slot(&head) {
            Slot::EndBlock => return SMALL_BLOCK as u64,
            // There is only one block, so the file's length tells.
            Slot::EndLog if start.len() <= SMALL_BLOCK => return SMALL_BLOCK as u64,
            Slot::EndLog => break,
            Slot::Body(_, size) => body.get(size.into()..).unwrap_or_default(),
            Slot::Unknown => &rest[WORD_BYTES..],
        };
    }
    LARGE_BLOCK
}
