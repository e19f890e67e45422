//! Linux scheduler traces as text: `perf script`, tracefs, `trace-cmd report` and Android's tools.
//!
//! Start from [`SchedReader`] for a file, or [`parse_sched_switch`] for one line.

mod event;
mod fields;
mod flags;
mod grammar;
mod join;
mod line;
mod page;
mod payload;
mod reader;
mod recording;
mod scanner;
mod split;
mod stack;
mod state;
mod time;
mod unescape;

pub use event::{Event, EventKind, OtherEvent, SwitchEvent};
pub use fields::Fields;
pub use flags::{Context, Flags};
pub use line::parse_sched_switch;
pub use payload::{
    BlockedReason, Lost, MigrateTask, ProcessExec, ProcessExit, ProcessFork, SchedSwitch,
    StatRuntime, TaskRename, Wakeup,
};
pub use reader::{Events, IntoEvents, IntoSwitches, SchedReader, Switches};
pub use recording::Recording;
#[cfg(feature = "rayon")]
pub(crate) use split::TextFile;
pub use stack::{Frame, Frames, Stack};
pub use state::{StateKind, TaskState};
pub use time::Timestamp;
