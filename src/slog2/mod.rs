//! SLOG-2, the drawable files of Jumpshot-4 and TAU. Start from [`Slog2Reader`].

pub(crate) mod contents;
mod describe;
mod drawable;
mod grammar;
mod reader;
mod tables;
mod walk;

pub use drawable::{Drawable, Shadow, Vertex, Weight};
pub use reader::{Drawables, IntoDrawables, IntoShadows, Shadows, Slog2Reader};
pub use tables::{Category, Header, LineMap, Summary, Topology};
