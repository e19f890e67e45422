//! Columns of text that repeats. Each value is converted once in a batch, and rows hold its key.

use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{ArrayRef, DictionaryArray, Int32Array, StringArray};
use arrow_schema::DataType;
use bstr::ByteSlice;
use foldhash::HashMap;

use super::column::{Cell, Column, Cursor, Int32};
use crate::name::Name;
use crate::sched::{Flags, Stack};

/// A column whose values are found again by a `K`.
pub(super) struct Dictionary<K> {
    keys: Int32,
    values: StringBuilder,
    entries: HashMap<K, Entry>,
}

/// Words that stand for the variants of an enum.
pub(super) type Words = Dictionary<Word>;
pub(super) type FlagLetters = Dictionary<Flags>;
pub(super) type Stacks = Dictionary<SameStack>;

#[derive(Clone, Copy)]
struct Entry {
    key: i32,
    bytes: usize,
}

impl<K> Default for Dictionary<K> {
    fn default() -> Self {
        Self { keys: Int32::default(), values: StringBuilder::new(), entries: HashMap::default() }
    }
}

impl<K: Hash + Eq> Dictionary<K> {
    #[cold]
    fn add(&mut self, value: K, text: &str) -> Entry {
        // There are no more values than rows, so the key fits.
        let entry = Entry { key: self.values.len() as i32, bytes: text.len() };
        self.values.append_value(text);
        self.entries.insert(value, entry);
        entry
    }

    #[inline(always)]
    fn set(&mut self, cursor: &mut Cursor, entry: Entry) {
        self.keys.set(cursor.row, entry.key);
        cursor.bytes += entry.bytes;
    }

    #[inline]
    fn set_displayed(&mut self, cursor: &mut Cursor, value: K)
    where
        K: Display,
    {
        let entry = self.entries.get(&value).copied().unwrap_or_else(|| {
            let text = value.to_string();
            self.add(value, &text)
        });
        self.set(cursor, entry);
    }
}

impl<K> Column for Dictionary<K> {
    fn data_type() -> DataType {
        DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into())
    }

    fn finish(&mut self, rows: usize) -> ArrayRef {
        self.entries.clear();
        Arc::new(DictionaryArray::new(self.keys.finish_typed(rows), Arc::new(self.values.finish())))
    }
}

/// Names from the trace. Most are short and were seen just before, so a cache comes first.
pub(super) struct Names {
    dictionary: Dictionary<Box<[u8]>>,
    recent: Box<[Option<Recent>; RECENT_NAMES]>,
}

const RECENT_NAMES: usize = 256;

#[derive(Clone, Copy)]
struct Recent {
    name: ShortName,
    entry: Entry,
}

/// A name of up to 24 bytes, as three words that may overlap and that hold every byte.
#[derive(Clone, Copy, PartialEq)]
struct ShortName {
    first: u64,
    middle: u64,
    last: u64,
    len: usize,
}

impl ShortName {
    #[inline(always)]
    fn new(name: &[u8]) -> Option<Self> {
        let len = name.len();
        let word = |at: usize| name[at..].first_chunk().map(|it| u64::from_le_bytes(*it));
        let half = |at: usize| name[at..].first_chunk().map(|it| u32::from_le_bytes(*it).into());
        let [first, middle, last] = match len {
            8..=24 => [word(0)?, word(len / 2 - 4)?, word(len - 8)?],
            4..8 => [half(0)?, 0, half(len - 4)?],
            1..4 => [name[0], name[len / 2], name[len - 1]].map(u64::from),
            _ => return None,
        };
        Some(Self { first, middle, last, len })
    }

    /// Its place in the cache. Names that share one only cost a look in the dictionary.
    #[inline(always)]
    fn slot(self) -> usize {
        const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
        let mixed = (self.first ^ self.last.rotate_left(29)).wrapping_mul(MIXER);
        (mixed >> (u64::BITS - RECENT_NAMES.ilog2())) as usize
    }
}

impl Names {
    #[inline(never)]
    fn look_up(&mut self, name: &[u8]) -> Entry {
        let found = self.dictionary.entries.get(name).copied();
        let entry = found.unwrap_or_else(|| self.dictionary.add(name.into(), &name.to_str_lossy()));
        if let Some(name) = ShortName::new(name) {
            self.recent[name.slot()] = Some(Recent { name, entry });
        }
        entry
    }
}

impl Default for Names {
    fn default() -> Self {
        Self { dictionary: Dictionary::default(), recent: Box::new([None; RECENT_NAMES]) }
    }
}

impl Column for Names {
    fn data_type() -> DataType {
        Words::data_type()
    }

    fn finish(&mut self, rows: usize) -> ArrayRef {
        self.recent.fill(None);
        self.dictionary.finish(rows)
    }
}

impl Cell<Names> for &[u8] {
    fn put(self, column: &mut Names, cursor: &mut Cursor) {
        let recent = ShortName::new(self)
            .and_then(|name| column.recent[name.slot()].as_ref().filter(|it| it.name == name));
        let entry = recent.map(|it| it.entry).unwrap_or_else(|| column.look_up(self));
        column.dictionary.set(cursor, entry);
    }
}

impl<const N: usize> Cell<Names> for &Name<N> {
    #[inline(always)]
    fn put(self, column: &mut Names, cursor: &mut Cursor) {
        self.as_bytes().put(column, cursor);
    }
}

/// A constant, which its address identifies.
#[derive(Eq)]
pub(super) struct Word(&'static str);

impl PartialEq for Word {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Hash for Word {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_ptr().addr().hash(state);
    }
}

impl Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl Cell<Words> for &'static str {
    fn put(self, column: &mut Words, cursor: &mut Cursor) {
        column.set_displayed(cursor, Word(self));
    }
}

impl Cell<FlagLetters> for Flags {
    fn put(self, column: &mut FlagLetters, cursor: &mut Cursor) {
        column.set_displayed(cursor, self);
    }
}

/// A stack that is compared without decoding its frames.
#[derive(Eq)]
pub(super) struct SameStack(Stack);

impl PartialEq for SameStack {
    fn eq(&self, other: &Self) -> bool {
        self.0.is_identical(&other.0)
    }
}

impl Hash for SameStack {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash_identity(state);
    }
}

impl Display for SameStack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Cell<Stacks> for &Stack {
    #[inline(always)]
    fn put(self, column: &mut Stacks, cursor: &mut Cursor) {
        if !self.is_empty() {
            // The column keeps the stack as it was stored, which can be larger than its text.
            cursor.bytes += self.bytes();
            column.set_displayed(cursor, SameStack(self.clone()));
        }
    }
}

/// A column of [`Names`] that has `text` in each of its `rows`.
pub(super) fn constant(text: &str, rows: usize) -> ArrayRef {
    let values = Arc::new(StringArray::from(vec![text]));
    Arc::new(DictionaryArray::new(Int32Array::from(vec![0; rows]), values))
}

/// The type that callers see. Only the Parquet writer is given dictionaries.
pub(super) fn plain_type(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Dictionary(_, values) => (**values).clone(),
        other => other.clone(),
    }
}

/// The same cells, in their [`plain_type`].
pub(super) fn plain(array: ArrayRef) -> ArrayRef {
    match array.as_dictionary_opt::<Int32Type>().and_then(|it| it.downcast_dict::<StringArray>()) {
        Some(texts) => Arc::new(texts.into_iter().collect::<StringArray>()),
        None => array,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_of_a_short_name_counts() {
        for len in 1..=24 {
            let name = vec![b'a'; len];
            assert!(ShortName::new(&name).is_some());
            for at in 0..len {
                let mut other = name.clone();
                other[at] = b'b';
                assert!(ShortName::new(&name) != ShortName::new(&other), "{at} of {len}");
            }
        }
    }
}
