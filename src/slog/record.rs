//! The records of a SLOG-1 file.

use std::fmt;

use smallvec::SmallVec;

use super::profile::entry::Bebits;

/// How many associations and arguments a record holds with no allocation.
pub(super) const INLINE_WORDS: usize = 8;

/// An interval or a message.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// The layout: from 128 to 255 it has a destination, and from 0 to 63 and 128 to 191 its
    /// arguments are lists of any length.
    pub rectype: u16,
    /// The interval type, which a [`ProfileEntry`](super::ProfileEntry) names.
    pub intvltype: u16,
    /// Which piece of an interval this is. Pieces are not joined, and need not pair up.
    pub bebits: Bebits,
    /// The start in seconds.
    pub start: f64,
    /// The length in seconds.
    pub duration: f64,
    /// Where it happened, or where a message's arrow starts.
    pub orig: Location,
    /// Where a message's arrow ends.
    pub dest: Option<Location>,
    /// The address of the instruction. Version 0.7 has none.
    pub iaddr: Option<u32>,
    pub(super) assoc_count: u16,
    /// The associations, then the arguments. Each list of a variable record follows its length.
    pub(super) words: SmallVec<[u32; INLINE_WORDS]>,
}

const _: () = assert!(size_of::<Record>() <= 96);

/// A thread of a node, and the CPU that it was on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Location {
    /// The node.
    pub node: u16,
    /// The CPU.
    pub cpu: u8,
    /// The thread.
    pub thread: u32,
}

#[inline]
pub(super) fn has_destination(rectype: u16) -> bool {
    (128..256).contains(&rectype)
}

#[inline]
pub(super) fn has_lists(rectype: u16) -> bool {
    rectype < 256 && rectype % 128 < 64
}

impl Record {
    /// The end in seconds.
    #[inline]
    pub fn end(&self) -> f64 {
        self.start + self.duration
    }

    /// The associations.
    #[inline]
    pub fn assocs(&self) -> &[u32] {
        &self.words[..self.assoc_count.into()]
    }

    /// The arguments, as bare words. A record of fixed size has exactly one list, perhaps empty,
    /// which its profile entry's `arg_labels` name.
    #[inline]
    pub fn args(&self) -> ArgLists<'_> {
        let words = &self.words[self.assoc_count.into()..];
        ArgLists { words: Some(words), has_lengths: has_lists(self.rectype) }
    }
}

/// The iterator of [`Record::args`].
#[derive(Clone, Debug)]
pub struct ArgLists<'a> {
    words: Option<&'a [u32]>,
    has_lengths: bool,
}

impl<'a> Iterator for ArgLists<'a> {
    type Item = &'a [u32];

    #[inline]
    fn next(&mut self) -> Option<&'a [u32]> {
        if !self.has_lengths {
            return self.words.take();
        }
        let words = self.words.as_mut()?;
        let len = *words.split_off_first()?;
        words.split_off(..len as usize)
    }
}

/// A record with its words taken apart, for `Debug` and serde.
#[derive(Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[cfg_attr(not(feature = "serde"), expect(dead_code, reason = "`Debug` reads the fields"))]
struct Fields<'a> {
    rectype: u16,
    intvltype: u16,
    bebits: Bebits,
    start: f64,
    duration: f64,
    orig: Location,
    dest: Option<Location>,
    iaddr: Option<u32>,
    assocs: &'a [u32],
    args: Vec<&'a [u32]>,
}

impl Record {
    fn fields(&self) -> Fields<'_> {
        let Self { rectype, intvltype, bebits, start, duration, orig, dest, iaddr, .. } = *self;
        let (assocs, args) = (self.assocs(), self.args().collect());
        Fields { rectype, intvltype, bebits, start, duration, orig, dest, iaddr, assocs, args }
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Record").field(&self.fields()).finish()
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Record {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.fields().serialize(serializer)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "node {} thread {} CPU {}", self.node, self.thread, self.cpu)
    }
}

impl fmt::Display for Record {
    /// Writes one line: `0.500000000 node 0 thread 0 CPU 0: type 7 (whole) for 0.250000000 s`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { start, duration, orig, intvltype, bebits, .. } = self;
        write!(f, "{start:.9} {orig}: type {intvltype} ({bebits}) for {duration:.9} s")?;
        self.dest.map_or(Ok(()), |dest| write!(f, ", to {dest}"))?;
        self.args()
            .filter(|list| !list.is_empty())
            .try_for_each(|list| write!(f, ", args {list:?}"))
    }
}
