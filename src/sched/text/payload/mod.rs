//! The payloads. Those of the typed events are parsed by the functions that this module exports,
//! which the table of typed events names. Each takes a pace, and the text after the label's padding.

pub(super) mod label;
pub(super) mod other;
mod process;
mod runtime;
pub(super) mod switch;
mod task;
pub(super) mod value;
mod wakeup;

pub(super) use self::process::*;
pub(super) use self::runtime::*;
pub(super) use self::switch::switch;
pub(super) use self::wakeup::*;
