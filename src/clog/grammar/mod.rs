//! The layouts of CLOG, with the byte order as a type parameter.

mod body;
mod head;
mod preamble;
mod raw;

pub(super) use self::body::{body, event_body};
pub(super) use self::head::{EVENTS, Head, Layout, Slot, WORD_BYTES, head};
pub(super) use self::preamble::{PREAMBLE_BYTES, communicators, preamble, version};
