//! Linux scheduler traces as text: `perf script`, tracefs, `trace-cmd report` and Android's tools.
//!
//! Start from [`SchedReader`] for a file, or [`parse_sched_switch`] for one line.

mod event;
mod reader;
mod source;
mod split;
mod text;

// Every payload is public, so a new typed event needs no line here.
pub use event::payload::*;
pub use event::{
    Context, Event, EventKind, Fields, Flags, Frame, Frames, OtherEvent, Recording, Stack,
    StateKind, SwitchEvent, TaskState, Timestamp,
};
pub use reader::{Events, IntoEvents, IntoSwitches, SchedReader, Switches};
#[cfg(feature = "rayon")]
pub(crate) use split::TextFile;
pub use text::parse_sched_switch;
