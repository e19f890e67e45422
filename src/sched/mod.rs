//! Linux scheduler traces as text: `perf script`, tracefs, `trace-cmd report` and Android's tools.
//!
//! Start from [`SchedReader`] for a file, or [`parse_sched_switch`] for one line.

mod event;
mod reader;
mod source;
mod split;
mod text;

pub use event::{
    BlockedReason, Context, Event, EventKind, Fields, Flags, Frame, Frames, Lost, MigrateTask,
    OtherEvent, ProcessExec, ProcessExit, ProcessFork, Recording, SchedSwitch, Stack, StatRuntime,
    StateKind, SwitchEvent, TaskRename, TaskState, Timestamp, Wakeup,
};
pub use reader::{Events, IntoEvents, IntoSwitches, SchedReader, Switches};
#[cfg(feature = "rayon")]
pub(crate) use split::TextFile;
pub use text::parse_sched_switch;
