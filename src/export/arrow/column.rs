//! The kinds of column, and the values that each takes.
//!
//! A cell is null until it is set, so a column that is mostly null costs almost nothing.

use std::fmt::{Display, Write};
use std::mem::replace;
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, GenericByteBuilder};
use arrow_array::types::{BinaryType, ByteArrayType, Float64Type, Int32Type, Int64Type, Utf8Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_schema::DataType;

use crate::name::Name;

/// The most rows in a batch.
pub(super) const BATCH_ROWS: usize = 4096;

/// The row that is being filled in, and what its cells have to report.
#[derive(Default)]
pub(super) struct Cursor {
    pub(super) row: usize,
    /// The size of the text in this batch.
    pub(super) bytes: usize,
    /// A number in this row that its column cannot hold. That cell stays null.
    pub(super) too_large: Option<u64>,
}

/// One column of the batch that is being built.
pub(super) trait Column: Default {
    fn data_type() -> DataType;

    /// Gives the first `rows` cells, and starts again.
    fn finish(&mut self, rows: usize) -> ArrayRef;
}

/// A value that a column of the kind `C` takes.
pub(super) trait Cell<C> {
    fn put(self, column: &mut C, cursor: &mut Cursor);
}

impl<C, V: Cell<C>> Cell<C> for Option<V> {
    #[inline(always)]
    fn put(self, column: &mut C, cursor: &mut Cursor) {
        if let Some(value) = self {
            value.put(column, cursor);
        }
    }
}

/// One bit for each row.
struct Bits([u8; BATCH_ROWS / 8]);

impl Default for Bits {
    fn default() -> Self {
        Self([0; BATCH_ROWS / 8])
    }
}

impl Bits {
    #[inline(always)]
    fn set(&mut self, row: usize) {
        self.0[row % BATCH_ROWS / 8] |= 1 << (row % 8);
    }

    fn finish(&mut self, rows: usize) -> BooleanBuffer {
        BooleanBuffer::new(Buffer::from_slice_ref(std::mem::take(self).0), 0, rows)
    }

    /// Takes the bits to mark the cells that are not null.
    fn finish_as_validity(&mut self, rows: usize) -> Option<NullBuffer> {
        Some(NullBuffer::new(self.finish(rows))).filter(|it| it.null_count() > 0)
    }
}

pub(super) struct Numbers<T: ArrowPrimitiveType> {
    values: Vec<T::Native>,
    is_set: Bits,
    /// What every batch shares in which no cell is set.
    all_null: Option<PrimitiveArray<T>>,
}

pub(super) type Int32 = Numbers<Int32Type>;
pub(super) type Int64 = Numbers<Int64Type>;
pub(super) type Float64 = Numbers<Float64Type>;

impl<T: ArrowPrimitiveType> Default for Numbers<T> {
    fn default() -> Self {
        Self {
            values: vec![T::Native::default(); BATCH_ROWS],
            is_set: Bits::default(),
            all_null: None,
        }
    }
}

impl<T: ArrowPrimitiveType> Numbers<T> {
    #[inline(always)]
    pub(super) fn set(&mut self, row: usize, value: T::Native) {
        self.values[row] = value;
        self.is_set.set(row);
    }

    pub(super) fn finish_typed(&mut self, rows: usize) -> PrimitiveArray<T> {
        let nulls = self.is_set.finish_as_validity(rows);
        if nulls.as_ref().is_some_and(|it| it.null_count() == rows) {
            return self
                .all_null
                .get_or_insert_with(|| PrimitiveArray::new_null(BATCH_ROWS))
                .slice(0, rows);
        }
        let mut values = replace(&mut self.values, vec![T::Native::default(); BATCH_ROWS]);
        values.truncate(rows);
        PrimitiveArray::new(values.into(), nulls)
    }
}

impl<T: ArrowPrimitiveType> Column for Numbers<T> {
    fn data_type() -> DataType {
        T::DATA_TYPE
    }

    fn finish(&mut self, rows: usize) -> ArrayRef {
        Arc::new(self.finish_typed(rows))
    }
}

macro_rules! number_cells {
    (exact: $($exact:ty => $to:ty),*; checked: $($unsigned:ty => $signed:ty),*) => {
        $(impl Cell<$to> for $exact {
            #[inline(always)]
            fn put(self, column: &mut $to, cursor: &mut Cursor) {
                column.set(cursor.row, self.into());
            }
        })*
        $(impl Cell<$signed> for $unsigned {
            #[inline(always)]
            fn put(self, column: &mut $signed, cursor: &mut Cursor) {
                match self.try_into() {
                    Ok(value) => column.set(cursor.row, value),
                    Err(_) => cursor.too_large = Some(self.into()),
                }
            }
        })*
    };
}

// Spark has no unsigned types.
number_cells! {
    exact: u16 => Int32, i32 => Int32, i64 => Int64, f64 => Float64;
    checked: u32 => Int32, u64 => Int64
}

#[derive(Default)]
pub(super) struct Boolean {
    values: Bits,
    is_set: Bits,
}

impl Column for Boolean {
    fn data_type() -> DataType {
        DataType::Boolean
    }

    fn finish(&mut self, rows: usize) -> ArrayRef {
        Arc::new(BooleanArray::new(self.values.finish(rows), self.is_set.finish_as_validity(rows)))
    }
}

impl Cell<Boolean> for bool {
    #[inline(always)]
    fn put(self, column: &mut Boolean, cursor: &mut Cursor) {
        column.is_set.set(cursor.row);
        if self {
            column.values.set(cursor.row);
        }
    }
}

/// Text or bytes that seldom repeat.
pub(super) struct Strings<T: ByteArrayType>(GenericByteBuilder<T>);

pub(super) type Text = Strings<Utf8Type>;
pub(super) type Binary = Strings<BinaryType>;

impl<T: ByteArrayType> Default for Strings<T> {
    fn default() -> Self {
        Self(GenericByteBuilder::new())
    }
}

impl<T: ByteArrayType> Strings<T> {
    /// The builder, with nulls up to `row`.
    fn at(&mut self, row: usize) -> &mut GenericByteBuilder<T> {
        if row > self.0.len() {
            self.0.append_nulls(row - self.0.len());
        }
        &mut self.0
    }

    fn set(&mut self, cursor: &mut Cursor, value: impl AsRef<T::Native>) {
        self.at(cursor.row).append_value(value);
    }
}

impl<T: ByteArrayType> Column for Strings<T> {
    fn data_type() -> DataType {
        T::DATA_TYPE
    }

    fn finish(&mut self, rows: usize) -> ArrayRef {
        Arc::new(self.at(rows).finish())
    }
}

impl Cell<Binary> for &[u8] {
    fn put(self, column: &mut Binary, cursor: &mut Cursor) {
        cursor.bytes += self.len();
        column.set(cursor, self);
    }
}

impl Cell<Text> for &[u8] {
    fn put(self, column: &mut Text, cursor: &mut Cursor) {
        cursor.bytes += self.len();
        column.set(cursor, bstr::ByteSlice::to_str_lossy(self));
    }
}

/// A value that is stored as it displays.
pub(super) struct Displayed<T>(pub(super) T);

impl<T: Display> Cell<Text> for Displayed<T> {
    fn put(self, column: &mut Text, cursor: &mut Cursor) {
        let builder = column.at(cursor.row);
        let before = builder.values_slice().len();
        // Writing to memory cannot fail. The empty value ends the one that was written.
        let _ = write!(builder, "{}", self.0);
        builder.append_value("");
        cursor.bytes += builder.values_slice().len() - before;
    }
}

/// The bytes of a name that is empty where the trace does not give it.
#[inline(always)]
pub(super) fn given<const N: usize>(name: &Name<N>) -> Option<&[u8]> {
    (!name.is_empty()).then(|| name.as_bytes())
}
