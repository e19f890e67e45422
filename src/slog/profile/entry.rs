//! One entry of a profile.

use std::fmt;
use std::str::FromStr;

use super::grammar;
use crate::error::{Error, ErrorKind, Result};
use crate::name::Name;
use crate::parse::Mismatch;

/// The legend of one kind of interval in a SLOG-1 file.
///
/// `Display` writes the text of Argonne's Java class, with control characters escaped.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct ProfileEntry {
    /// The interval type, as records carry it.
    pub intvltype: u16,
    /// Which piece of an interval the entry is for. Version 0.7 has one entry for all pieces.
    pub bebits: Option<Bebits>,
    /// A class in free text, such as `state` or `message`.
    pub classtype: Name<32>,
    /// The name to show.
    pub label: Name<32>,
    /// An X11 colour, perhaps with a fill pattern: `purple:vlines3`.
    pub color: Name<32>,
    /// The names of a record's arguments, in order, if the entry has a list.
    pub arg_labels: Option<Vec<Name<32>>>,
}

const _: () = assert!(size_of::<ProfileEntry>() <= 152);

/// The *begin* and *end* bits: which piece of an interrupted interval something is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum Bebits {
    /// Neither the first piece nor the last.
    Middle = 0,
    /// The first piece.
    Begin = 1,
    /// The last piece.
    Final = 2,
    /// An interval in one piece.
    Whole = 3,
}

impl Bebits {
    /// One number for this piece of an interval type.
    #[inline(always)]
    pub(crate) fn key(self, intvltype: u16) -> u32 {
        u32::from(intvltype) << 2 | self as u32
    }

    #[inline(always)]
    pub(in crate::slog) fn from_bits(bits: u32) -> Option<Self> {
        [Self::Middle, Self::Begin, Self::Final, Self::Whole].get(bits as usize).copied()
    }
}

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

impl fmt::Display for ProfileEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let piece = match self.bebits {
            None => "",
            Some(Bebits::Middle) => ", (middle) ",
            Some(Bebits::Begin) => ", (begin) ",
            Some(Bebits::Final) => ", (final) ",
            Some(Bebits::Whole) => ",  ",
        };
        let [class, label, color] = [&self.classtype, &self.label, &self.color].map(Name::escaped);
        write!(f, "[ {}{piece}: {class}, {label}, {color} ", self.intvltype)?;
        if let Some(labels) = &self.arg_labels {
            let labels: Vec<_> = labels.iter().map(|label| label.escaped().to_string()).collect();
            write!(f, "; [{}] ", labels.join(", "))?;
        }
        f.write_str("]")
    }
}

impl fmt::Display for Bebits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Middle => "middle",
            Self::Begin => "begin",
            Self::Final => "final",
            Self::Whole => "whole",
        })
    }
}
