//! Writing traces for other tools: flame graphs, Perfetto with the feature `perfetto`, and Arrow
//! and Parquet with the feature `arrow`.

#[cfg(feature = "arrow")]
pub mod arrow;
#[cfg(any(feature = "arrow", feature = "perfetto"))]
mod destination;
mod folded;
#[cfg(feature = "perfetto")]
pub mod perfetto;

#[cfg(any(feature = "arrow", feature = "perfetto"))]
pub use destination::{Destination, Output};
pub use folded::FoldedStacks;
