//! Declaring a table's columns, and collecting its rows into batches.

use arrow_array::ArrayRef;
use arrow_schema::Field;

use super::column::{BATCH_ROWS, Cursor};
use crate::error::{Error, ErrorKind, Result};

/// A batch ends early once it has this much text.
const BATCH_BYTES: usize = 2 << 20;

/// The columns of one table. [`columns!`] implements it.
pub(super) trait Columns: Default {
    /// What a row is made from.
    type Item<'a>;

    /// The table's name.
    const NAME: &'static str;

    fn fields() -> Vec<Field>;

    /// Fills in a row. False if the item does not belong in this table.
    fn put(&mut self, item: &Self::Item<'_>, cursor: &mut Cursor) -> bool;

    fn finish(&mut self, rows: usize) -> Vec<ArrayRef>;
}

/// Declares a table. The schema and the builder both come from it:
///
/// `Type "name" (item: Item) { let pattern = value; ... } { column: Kind = cell, ... }`
///
/// An item that does not match each pattern has no row. A cell that is `None` is null.
macro_rules! columns {
    (
        $table:ident $name:literal ($item:ident: $type:ty)
        { $(let $pattern:pat = $value:expr;)* }
        { $($column:ident: $kind:ty = $cell:expr,)* }
    ) => {
        #[derive(Default)]
        pub(super) struct $table {
            $($column: $kind,)*
        }

        impl super::rows::Columns for $table {
            type Item<'a> = $type;

            const NAME: &'static str = $name;

            fn fields() -> Vec<arrow_schema::Field> {
                vec![$(arrow_schema::Field::new(
                    stringify!($column).trim_start_matches("r#"),
                    <$kind as super::column::Column>::data_type(),
                    true,
                )),*]
            }

            #[allow(irrefutable_let_patterns, unused_parens, reason = "a pattern may be a name")]
            fn put(&mut self, $item: &Self::Item<'_>, cursor: &mut super::column::Cursor) -> bool {
                $(let ($pattern) = $value else { return false };)*
                $(super::column::Cell::<$kind>::put($cell, &mut self.$column, cursor);)*
                true
            }

            fn finish(&mut self, rows: usize) -> Vec<arrow_array::ArrayRef> {
                vec![$(super::column::Column::finish(&mut self.$column, rows)),*]
            }
        }
    };
}

/// A `match` that gives `None` for every variant that it does not list.
macro_rules! pick {
    ($value:expr, $($pattern:pat => $cell:expr),+ $(,)?) => {
        match $value {
            $($pattern => $cell,)+
            _ => None,
        }
    };
}

pub(super) use {columns, pick};

/// The rows of the batch that is being built.
#[derive(Default)]
pub(super) struct Rows<C> {
    columns: Box<C>,
    cursor: Cursor,
    /// How many rows the earlier batches had.
    earlier: u64,
}

impl<C: Columns> Rows<C> {
    /// Adds the row of `item`, if it has one. The batch must not be full.
    ///
    /// It is an error if a number is too large for its column. The row is kept, with a null there.
    #[inline]
    pub(super) fn push(&mut self, item: &C::Item<'_>) -> Result<()> {
        self.cursor.row += usize::from(self.columns.put(item, &mut self.cursor));
        self.cursor.too_large.take().map_or(Ok(()), |number| Err(self.too_large(number)))
    }

    #[cold]
    fn too_large(&self, number: u64) -> Error {
        let (row, table) = (self.earlier + self.cursor.row as u64, C::NAME);
        let expected = format!("a number that fits its signed column in row {row} of `{table}`");
        ErrorKind::syntax(expected, number).into()
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.cursor.row == BATCH_ROWS || self.cursor.bytes >= BATCH_BYTES
    }

    pub(super) fn len(&self) -> usize {
        self.cursor.row
    }

    /// Gives the batch's columns, and starts the next.
    pub(super) fn finish(&mut self) -> Vec<ArrayRef> {
        let rows = std::mem::take(&mut self.cursor).row;
        self.earlier += rows as u64;
        self.columns.finish(rows)
    }
}
