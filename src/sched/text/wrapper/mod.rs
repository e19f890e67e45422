//! The trace inside whatever is wrapped round it: a systrace page, JSON or colour codes.

mod colour;
mod detect;
mod extract;
mod json;
mod page;
mod script_string;
mod unescape;
mod unwrapper;

pub(in crate::sched) use self::detect::is_plain;
pub(in crate::sched) use self::unwrapper::{Unwrapped, Unwrapper};
