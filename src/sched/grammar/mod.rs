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

pub(super) use self::comm::COMM_BYTES;
pub(super) use self::frame::{FrameStyle, frame};
pub(super) use self::header::{COMM_WIDTH, Dialect, dialect};
pub(super) use self::memo::Memo;
pub(super) use self::notice::{is_non_event, lost, resembles_a_record, task_box};
pub(super) use self::preamble::statement;
pub(super) use self::record::{any_record, record};
pub(super) use self::switch::labelled_switch;
pub(super) use self::value::state;
