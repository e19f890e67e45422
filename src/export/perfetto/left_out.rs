//! The count of the events that an export does not hold.

use std::fmt;

use bstr::{BStr, ByteSlice};

use crate::Escaped;

const MAX_NAMES: usize = 64;
const MAX_NAME_BYTES: usize = 55;

/// How many events of each name an export left out.
///
/// It keeps the first 64 names of up to 55 bytes, and counts the rest together. It displays as
/// `12 sched_stat_runtime, 3 sys_enter`, escaped for a terminal.
///
/// ```
/// let reader = tracenom::AnyReader::open("tests/data/sched/perf-ordinary-kv-ns.txt")?;
/// let left_out = tracenom::export::perfetto::write(reader, std::io::sink(), drop)?.left_out;
/// assert!(left_out.names().any(|it| it.name == "sched_stat_runtime" && it.count > 0));
/// # Ok::<(), tracenom::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq)]
pub struct LeftOut {
    /// The rows are inline so that [`Exported`](super::Exported) can be `Copy`.
    rows: [Row; MAX_NAMES],
    used: usize,
    others: u64,
}

/// The events of one name in a [`LeftOut`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct NameCount<'a> {
    /// The name, as [`Event::name`](crate::sched::Event::name) gives it.
    #[cfg_attr(feature = "serde", serde(serialize_with = "crate::name::lossy"))]
    pub name: &'a BStr,
    /// How many were left out.
    pub count: u64,
}

#[derive(Clone, Copy, PartialEq)]
struct Row {
    bytes: [u8; MAX_NAME_BYTES],
    length: u8,
    count: u64,
}

impl Row {
    fn name(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

impl LeftOut {
    /// How many events were left out in all.
    pub fn total(&self) -> u64 {
        self.rows.iter().map(|row| row.count).sum::<u64>() + self.others
    }

    /// Each name with its count, the commonest first.
    pub fn names(&self) -> impl Iterator<Item = NameCount<'_>> {
        let rows = self.rows[..self.used].iter();
        let mut names: Vec<_> =
            rows.map(|row| NameCount { name: row.name().as_bstr(), count: row.count }).collect();
        names.sort_by_key(|it| std::cmp::Reverse(it.count));
        names.into_iter()
    }

    /// How many events had a name for which there was no room.
    pub fn others(&self) -> u64 {
        self.others
    }

    pub(super) fn add(&mut self, name: &[u8]) {
        if let Some(row) = self.rows[..self.used].iter_mut().find(|row| row.name() == name) {
            row.count += 1;
        } else if let Some(row) = self.rows.get_mut(self.used)
            && let Some(bytes) = row.bytes.get_mut(..name.len())
        {
            bytes.copy_from_slice(name);
            (row.length, row.count) = (name.len() as u8, 1);
            self.used += 1;
        } else {
            self.others += 1;
        }
    }
}

impl Default for LeftOut {
    fn default() -> Self {
        let blank = Row { bytes: [0; MAX_NAME_BYTES], length: 0, count: 0 };
        Self { rows: [blank; MAX_NAMES], used: 0, others: 0 }
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut gap = "";
        for NameCount { name, count } in self.names() {
            write!(f, "{gap}{count} {}", Escaped(name))?;
            gap = ", ";
        }
        match self.others {
            0 => Ok(()),
            others => write!(f, "{gap}{others} of other names"),
        }
    }
}

impl fmt::Debug for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LeftOut({self})")
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for LeftOut {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut fields = serializer.serialize_struct("LeftOut", 2)?;
        fields.serialize_field("names", &self.names().collect::<Vec<_>>())?;
        fields.serialize_field("others", &self.others)?;
        fields.end()
    }
}
