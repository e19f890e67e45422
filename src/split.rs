//! Parts of a file that can be read alone.

use std::ops::Range;

/// A range of a file's bytes, to be read alone.
///
/// Splits that cover a file, wherever they are cut, give each of its items exactly once, and in
/// order if they are read in order. A split reads a little past its end to finish its last record.
/// Of a file that cannot be split, the split that starts at 0 gives everything and the rest nothing.
///
/// ```
/// use tracenom::SchedReader;
///
/// let path = "tests/data/sched/tracefs-tiny.txt";
/// let mut switches = 0;
/// for split in SchedReader::splits(path, 1000)? {
///     switches += SchedReader::open_split(path, &split)?.switches().count();
/// }
/// assert_eq!(switches, 33);
/// # Ok::<(), tracenom::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Split {
    /// The bytes of the file.
    pub range: Range<u64>,
    /// For text, the number of the line that holds the first byte. If it is `None`, the reader
    /// counts the lines ahead of the split, which means reading them. A caller who has no use for
    /// true line numbers can set it to 1.
    pub first_line: Option<u64>,
}

impl From<Range<u64>> for Split {
    fn from(range: Range<u64>) -> Self {
        Self { range, first_line: None }
    }
}

impl Split {
    /// Splits of `size` bytes that cover `len` bytes. There is always one.
    pub(crate) fn covering(len: u64, size: u64) -> impl Iterator<Item = Self> {
        let size = size.max(1);
        (0..len.div_ceil(size).max(1)).map(move |index| Self::nth(index, len, size))
    }

    pub(crate) fn nth(index: u64, len: u64, size: u64) -> Self {
        let start = index * size;
        Self::from(start..start.saturating_add(size).min(len.max(1)))
    }
}
