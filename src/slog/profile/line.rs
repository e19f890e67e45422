//! Parsing one profile entry from a string.

use std::str::FromStr;

use super::entry::ProfileEntry;
use super::grammar;
use crate::error::{Error, ErrorKind, Result};
use crate::parse::Mismatch;

/// Parses one profile line of either generation, padded as the C writer does or typed by a person.
///
/// ```
/// let entry = tracenom::parse_profile_entry("7\t1\tstate\tMPI_Send\tred\t1\t2\tdest\ttag")?;
/// assert_eq!(entry.bebits, Some(tracenom::slog::Bebits::Begin));
/// assert_eq!(entry.to_string(), "[ 7, (begin) : state, MPI_Send, red ; [dest, tag] ]");
/// # Ok::<(), tracenom::Error>(())
/// ```
///
/// # Errors
///
/// If a field is missing or out of range, or if an empty field leaves two readings.
pub fn parse_profile_entry(line: &str) -> Result<ProfileEntry> {
    let input = line.as_bytes();
    let (offset, kind) = match grammar::line(input) {
        Ok((rest, entry)) if rest.trim_ascii().is_empty() => return Ok(entry),
        Ok((rest, _)) => {
            (input.len() - rest.len(), ErrorKind::syntax("one entry", "a second line"))
        }
        Err(error) => {
            let mismatch = Mismatch::of(error);
            (mismatch.offset(input), mismatch.in_text(input))
        }
    };
    Err(Error::from(kind).at(Some(1), offset as u64))
}

impl FromStr for ProfileEntry {
    type Err = Error;

    /// The same as [`parse_profile_entry`].
    fn from_str(line: &str) -> Result<Self> {
        parse_profile_entry(line)
    }
}
