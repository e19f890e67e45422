//! Scheduler traces as text.

pub(super) mod grammar;
mod join;
mod line;
mod scanner;
pub(super) mod wrapper;

pub use self::line::parse_sched_switch;
pub(super) use self::scanner::Scanner;
