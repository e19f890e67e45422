//! A buffer that was saved as tracefs's text, as those of the latency tracers are.

use std::fs::File;
use std::io::{self, Seek, Write};

use super::chunks::{ChunkReader, Chunks};
use super::outline::Text;
use crate::error::{ErrorKind, Result};
use crate::sched::binary::decode::Bytes;
use crate::sched::binary::order::Order;

/// The most text that is copied.
const MAX_TEXT_BYTES: usize = 1 << 30;

const PIECE_BYTES: u64 = 64 << 10;

/// Copies `text` to a temporary file, which stands at its start.
pub(super) fn copy(input: &mut Bytes<'_>, text: &Text, order: Order) -> Result<File> {
    let origin = input.origin.clone();
    let failed = |error: io::Error| origin.error(error);
    let mut file = tempfile::tempfile().map_err(failed)?;
    let (mut chunks, mut reader) = (Chunks::new(text.place.clone(), order), ChunkReader::default());
    let (mut piece, mut copied) = (vec![], 0);
    loop {
        if let Some(algorithm) = text.algorithm {
            let Some(chunk) = chunks.next(input)? else { break };
            reader.read(input, algorithm, chunk, &mut piece)?;
        } else {
            let offset = text.place.start + copied as u64;
            piece.resize((text.place.end - offset).min(PIECE_BYTES) as usize, 0);
            if piece.is_empty() {
                break;
            } else if input.read_at(offset, &mut piece)? < piece.len() {
                return Err(input.ended_early(ErrorKind::Truncated("the text of a buffer")));
            }
        }
        copied += piece.len();
        if copied > MAX_TEXT_BYTES {
            return Err(
                origin.error(ErrorKind::limit(MAX_TEXT_BYTES, "bytes of text in trace.dat"))
            );
        }
        file.write_all(&piece).map_err(failed)?;
    }
    file.rewind().map_err(failed)?;
    Ok(file)
}
