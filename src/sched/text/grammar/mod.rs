//! The grammar of scheduler text. A record is a header in some dialect, then a payload in some
//! form, and the two vary independently.
//!
//! Every function takes text that may run on past its line, and none but `task_box` looks past the
//! line feed.

mod body;
mod column;
mod comm;
mod frame;
mod graph;
mod header;
mod memo;
mod notice;
mod other;
mod payload;
mod perf;
mod preamble;
mod record;
mod switch;
mod value;

pub(in crate::sched) use self::comm::COMM_BYTES;
pub(in crate::sched) use self::frame::FrameStyle;
pub(in crate::sched) use self::header::{COMM_WIDTH, Dialect, dialect};
pub(in crate::sched) use self::memo::Memo;
pub(in crate::sched) use self::notice::{is_non_event, lost, resembles_a_record, task_box};
pub(in crate::sched) use self::preamble::statement;
pub(in crate::sched) use self::record::{any_record, record};
pub(in crate::sched) use self::switch::labelled_switch;
pub(in crate::sched) use self::value::state;
