//! A temporary copy of a source that cannot seek, for a format that must.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use super::buffered::Input;
use super::raw::Raw;
use crate::error::{Error, ErrorKind, Result};

/// The most bytes that are copied. A larger trace must be read from a plain file.
pub(crate) const MAX_COPY_BYTES: u64 = 16 << 30;

/// A copy that is being made, in a file with no name in the system's temporary folder.
#[derive(Default)]
pub(crate) struct Spool(Option<File>);

/// A finished copy.
pub(crate) struct Copied {
    pub(crate) input: Input<Raw<File>>,
    /// Why the source ended early, if it did.
    pub(crate) cut: Option<Error>,
}

/// Says that `error` came from the copy, and not from the source.
pub(crate) fn copy_failure(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot make a temporary copy of the input: {error}"))
}

impl Spool {
    /// Copies the rest of `source`. If that would block, the call can be made again.
    pub(crate) fn fill<S: Read + ?Sized>(&mut self, source: &mut Input<S>) -> Result<Copied> {
        let origin = source.origin.of_copy();
        let failed = |error| origin.error(copy_failure(error));
        let mut file = self.0.take().map_or_else(tempfile::tempfile, Ok).map_err(failed)?;
        loop {
            if let Err(blocked) = source.wait_for(1) {
                self.0 = Some(file);
                return Err(blocked);
            }
            let len = source.held().len();
            if len == 0 {
                break;
            } else if source.offset() + len as u64 > MAX_COPY_BYTES {
                let unit = "bytes for a binary trace that is piped or compressed";
                return Err(origin.error(ErrorKind::Limit { limit: MAX_COPY_BYTES, unit }));
            }
            file.write_all(source.held()).map_err(failed)?;
            source.consume(len);
        }
        file.rewind().map_err(failed)?;
        Ok(Copied { input: Input::seekable(file, origin), cut: source.take_failure() })
    }
}
