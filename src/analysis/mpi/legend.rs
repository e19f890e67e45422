//! What the states and solo events of a trace are called, and how to read their values.

use std::ops::Index;

use bstr::{BStr, ByteSlice};

use super::communicators::Communicators;
use super::coverage::Coverage;
use super::owner::Owner;
use super::window::Window;
use crate::error::{ErrorKind, Result};
use crate::name::Name;
use crate::slog::Bebits;
use crate::values::{Value, Values, next_in_format};

const MAX_KINDS: usize = 1 << 17;

/// The number of a [`Kind`] in its trace's [`Legend`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct KindId(pub(crate) u32);

/// A kind of state or solo event.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Kind {
    /// The name, trimmed. If the log gives none, it is made from the log's numbers: `state 600-601`.
    pub name: Name<32>,
    /// How to read the values, in CLOG's notation: `tag=%d, size=%d`.
    pub format: Name<40>,
    /// In CLOG, the event numbers of its start and end. For a solo event they are the same.
    pub etypes: Option<[i32; 2]>,
    /// Whose time it is.
    pub owner: Owner,
    /// In SLOG-1, which piece of a call its states are. In every other format they are whole.
    pub piece: Bebits,
}

impl Kind {
    /// A kind of the program's, in one piece. `numbers` stands in for a blank name.
    pub(super) fn new(name: &[u8], numbers: std::fmt::Arguments<'_>, format: &[u8]) -> Self {
        let name = match name.trim_ascii() {
            [] => numbers.to_string().as_str().into(),
            name => name.into(),
        };
        let (owner, piece) = (Owner::Program, Bebits::Whole);
        Self { name, format: format.into(), etypes: None, owner, piece }
    }

    /// Whether it is time in the MPI library.
    pub fn is_mpi(&self) -> bool {
        self.owner == Owner::Mpi
    }

    /// The labelled values in the `data` of an item of this kind, as far as they fit the format.
    /// With no format, data is one unlabelled text, up to its NUL.
    pub fn arguments<'a>(&'a self, data: &'a [u8]) -> impl Iterator<Item = (&'a BStr, Value<'a>)> {
        let mut format = self.format.as_bytes();
        let labels = std::iter::from_fn(move || {
            let (label, _) = next_in_format(&mut format)?;
            let is_mark = |byte: &u8| byte.is_ascii_whitespace() || b",;:=".contains(byte);
            let start = label.iter().take_while(|byte| is_mark(byte)).count();
            let marks = label[start..].iter().rev().take_while(|byte| is_mark(byte)).count();
            Some(label[start..label.len() - marks].as_bstr())
        });
        labels.chain(std::iter::repeat("".into())).zip(self.values(data))
    }

    /// The values of [`arguments`](Self::arguments).
    #[inline]
    pub(crate) fn values<'a>(&'a self, data: &'a [u8]) -> impl Iterator<Item = Value<'a>> {
        let text = self.format.is_empty().then(|| data.split(|&byte| byte == 0).next()).flatten();
        let text = text.filter(|text| !text.is_empty()).map(|text| Value::Text(text.as_bstr()));
        let mut values = Values::by_format(&self.format, data);
        std::iter::from_fn(move || values.next_that_fits()).chain(text)
    }
}

/// What it takes to read the items of a trace: the [`Kind`] of every item that the stream has given
/// so far, and how much of the job those items cover.
///
/// It is serialized as `kinds`, a list that an item's `kind` indexes, and `coverage`.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Legend {
    kinds: Vec<Kind>,
    pub(super) coverage: Coverage,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) communicators: Communicators,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) window: Window,
}

impl Legend {
    /// The kind, unless `id` is from another trace.
    pub fn get(&self, id: KindId) -> Option<&Kind> {
        self.kinds.get(id.0 as usize)
    }

    /// Every kind.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (KindId, &Kind)> {
        self.kinds.iter().enumerate().map(|(index, kind)| (KindId(index as u32), kind))
    }

    /// How much of the job the stream has covered. It is never whole before the stream has ended.
    pub fn coverage(&self) -> Coverage {
        self.coverage
    }

    pub(super) fn add(&mut self, kind: Kind) -> Result<KindId> {
        if self.kinds.len() == MAX_KINDS {
            return Err(ErrorKind::limit(MAX_KINDS, "kinds of state and event").into());
        }
        self.kinds.push(kind);
        Ok(KindId(self.kinds.len() as u32 - 1))
    }
}

impl Index<KindId> for Legend {
    type Output = Kind;

    /// # Panics
    ///
    /// If `id` is from another trace.
    fn index(&self, id: KindId) -> &Kind {
        &self.kinds[id.0 as usize]
    }
}

/// A format in CLOG's notation, from each value's label and type letter.
pub(super) fn format<L: AsRef<[u8]>>(values: impl Iterator<Item = (L, u8)>) -> Vec<u8> {
    let mut format = vec![];
    for (label, letter) in values {
        format.extend(label.as_ref().iter().filter(|&&byte| byte != b'%').chain(&[b'%', letter]));
    }
    format
}

/// Which of the values with these labels are a message's tag and its size.
pub(super) fn tag_and_size<const N: usize>(labels: &[Name<N>]) -> (Option<usize>, Option<usize>) {
    let find = |words: &[&str]| {
        labels.iter().position(|label| {
            words.iter().any(|word| label.to_ascii_lowercase().contains_str(word))
        })
    };
    (find(&["tag"]), find(&["size", "bytes"]))
}
