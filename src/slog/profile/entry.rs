//! One entry of a profile.

use std::fmt;

use crate::name::Name;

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
