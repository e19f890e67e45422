//! The body of CLOG-1's raw event.

use byteorder::BigEndian;

use crate::clog::raw::RecRaw;
use crate::error::{Error, ErrorKind, Result};
use crate::name::Name;
use crate::parse::binary::{c_string, number, sized};
use crate::parse::{Parsed, Rule};

/// `etype data srcloc padding string[16]`. CLOG-1 is always big-endian.
#[inline(always)]
pub(super) fn raw(input: &[u8]) -> Parsed<'_, RecRaw> {
    let int = number::<BigEndian, i32>;
    let (input, (etype, data, srcloc, _, string)): (_, (_, _, _, _, Name)) =
        sized(32, (int(), int(), int(), int(), c_string(16))).run(input)?;
    Ok((input, RecRaw { etype, data, srcloc, string }))
}

impl RecRaw {
    /// Parses the 32 bytes that follow a raw record's header.
    ///
    /// # Errors
    ///
    /// If `bytes` has another length.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        match raw(bytes) {
            Ok(([], raw)) => Ok(raw),
            _ => {
                let kind = ErrorKind::syntax("the 32 bytes of a raw record", bytes.len());
                Err(Error::from(kind).at(None, bytes.len().min(32) as u64))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stale_bytes_after_the_nul_are_not_text() {
        let mut bytes = [b'9'; 32];
        bytes[16..18].copy_from_slice(b"a\0");
        assert_eq!(RecRaw::parse(&bytes).unwrap().string, "a");
        assert!(RecRaw::parse(&bytes[1..]).is_err());
    }
}
