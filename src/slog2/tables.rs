//! The header and the tables of a SLOG-2 file.

use crate::name::Name;
use crate::values::Values;

/// What the first 108 bytes of a SLOG-2 file say about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Header {
    /// From `(2, 0, 0)` to `(2, 0, 6)`.
    pub version: (u8, u8, u8),
    /// The most children that a node of the tree has.
    pub children_per_node: i16,
    /// The size in bytes that the writer aimed at for a leaf.
    pub leaf_size: i32,
    /// The depth of the root. Leaves have depth 0.
    pub root_depth: i16,
    /// The size in bytes of the largest node or table.
    pub max_block_size: i32,
}

/// A kind of drawable: its name, its looks, and how to read its info bytes.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Category {
    /// The number that drawables carry. -1, -2 and -3 are for shadows.
    pub index: i32,
    /// The name to show.
    pub name: Name<32>,
    /// The shape of its drawables.
    pub topology: Topology,
    /// Red, green, blue and alpha.
    pub rgba: [u8; 4],
    /// Whether a viewer may change the colour.
    pub is_modifiable: bool,
    /// The width of its lines.
    pub width: i8,
    /// The text round the values: `msg_tag=`, `, msg_size=`.
    pub info_keys: Vec<Name>,
    /// A type letter for each value, as in [`Value`](crate::Value).
    pub info_types: Name,
    /// The ids of a viewer's actions.
    pub methods: Vec<i32>,
    /// Totals, from version 2.0.6.
    pub summary: Option<Summary>,
}

impl Category {
    /// Decodes the [`info`](super::Drawable::info) bytes of one of this category's drawables.
    ///
    /// ```
    /// let mut reader = tracenom::Slog2Reader::open("tests/data/slog/v206-tiny.slog2")?;
    /// let arrow = reader.drawables().next().unwrap()?;
    /// let category = reader.category(arrow.category).unwrap();
    /// let values = category.values(arrow.info()).collect::<Result<Vec<_>, _>>()?;
    /// assert_eq!(values, [tracenom::Value::I32(85), tracenom::Value::I32(105353)]);
    /// # Ok::<(), tracenom::Error>(())
    /// ```
    #[inline]
    pub fn values<'a>(&'a self, info: &'a [u8]) -> Values<'a> {
        Values::by_letters(&self.info_types, info)
    }
}

/// The shape of a [`Category`]'s drawables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Topology {
    /// One vertex.
    Event,
    /// Two vertices on one line.
    State,
    /// Two vertices: from and to. It may run backwards in time.
    Arrow,
    /// A number that no known writer uses.
    Other(i32),
}

/// The totals of a [`Category`]. The ratios are summed over lines, and are often NaN for events.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Summary {
    /// Time in the category over the length of the trace.
    pub inclusive: f32,
    /// The same, less the time in states nested within.
    pub exclusive: f32,
    /// The number of primitives, parts of composites included.
    pub count: i64,
}

/// Says what each line id stands for. A line id need not be a rank.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct LineMap {
    /// The name of this view: `Process View`.
    pub title: Name,
    /// What the values of a row are: `world_rank`, `thread`.
    pub columns: Vec<Name>,
    /// Each line id, with a value for each column.
    pub rows: Vec<(i32, Vec<i32>)>,
    /// The ids of a viewer's actions.
    pub methods: Vec<i32>,
}
