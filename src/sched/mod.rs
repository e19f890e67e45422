//! Linux scheduler traces: perf.data, trace.dat, Perfetto, and the text of perf, ftrace and Android's tools.
//!
//! Start from [`SchedReader`] for a file, or [`parse_sched_switch`] for one line.

#[cfg(feature = "_binary")]
mod binary;
mod event;
mod reader;
#[cfg(feature = "_binary")]
mod recorded;
mod source;
mod split;
mod text;

#[cfg(feature = "_binary")]
pub use binary::symbols::KernelSymbols;
// Every payload is public, so a new typed event needs no line here.
pub use event::payload::*;
pub use event::{
    Context, Detail, Event, EventKind, Fields, Flags, Frame, Frames, Marker, MarkerKind,
    OtherEvent, Recording, Stack, StateKind, SwitchEvent, TaskState, Timestamp,
};
pub use reader::{Events, IntoEvents, IntoSwitches, SchedReader, Switches};
#[cfg(feature = "rayon")]
pub(crate) use split::TextFile;
pub use text::parse_sched_switch;
