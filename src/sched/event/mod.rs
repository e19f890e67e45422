//! The items of a scheduler trace, whatever its source.

mod chain;
mod describe;
mod detail;
mod fields;
mod flags;
mod frame;
mod item;
mod kind;
mod line;
mod marker;
mod other;
pub(super) mod payload;
mod record;
mod recording;
mod stack;
mod state;
mod time;

#[cfg(feature = "_binary")]
pub(crate) use self::chain::{Chain, Resolve};
pub use self::detail::Detail;
pub use self::fields::Fields;
pub use self::flags::{Context, Flags};
pub use self::frame::Frame;
pub(crate) use self::item::Wanted;
pub use self::item::{Event, SwitchEvent};
pub use self::kind::EventKind;
pub(crate) use self::kind::typed_events;
pub use self::marker::{Marker, MarkerKind};
pub use self::other::OtherEvent;
pub use self::payload::*;
#[cfg(feature = "_binary")]
pub(crate) use self::record::{Decoded, Field, Record, Schema, Shared};
pub use self::recording::Recording;
pub use self::stack::{Frames, Stack};
pub use self::state::{StateKind, TaskState};
pub(crate) use self::time::NANOS_PER_SECOND;
pub use self::time::Timestamp;
