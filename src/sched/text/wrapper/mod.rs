//! The trace inside a systrace page or a JSON file.

pub(in crate::sched) mod page;
mod unescape;
