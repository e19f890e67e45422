//! Writing traces for other tools: flame graphs, and with the feature `perfetto`, Perfetto.

#[cfg(feature = "perfetto")]
mod destination;
mod folded;
#[cfg(feature = "perfetto")]
pub mod perfetto;

#[cfg(feature = "perfetto")]
pub use destination::{Destination, Output};
pub use folded::FoldedStacks;
