//! Writing traces for other tools: flame graphs, and with the feature `perfetto`, Perfetto.

mod folded;
#[cfg(feature = "perfetto")]
pub mod perfetto;

pub use folded::FoldedStacks;
