//! Scheduler traces as text. A record is a header in some dialect, then a payload in some form, and
//! the two vary independently.
//!
//! `scanner` and `recovery` read lines, and `wrapper` takes the text out of a page. All else is
//! grammar. Its functions take text that may run on past their line, and do not look past the line
//! feed unless they say so.

mod body;
mod console;
pub(super) mod header;
mod join;
mod line;
mod name;
mod notice;
mod payload;
mod preamble;
mod reading;
mod record;
mod recovery;
mod scanner;
mod sequel;
pub(super) mod wrapper;

pub use self::line::parse_sched_switch;
pub(super) use self::scanner::{Scanner, TextScanner, scanner};
