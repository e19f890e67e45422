//! The kernel's own records of events, which perf.data and trace.dat both hold, and the text that
//! describes them.

mod event;
mod fields;
pub(super) mod format;
pub(super) mod header;
mod layout;
mod print_format;
mod slot;
mod table;
mod usual;

pub(super) use self::event::{Role, Tracepoint};
pub(super) use self::layout::Layout;
pub(super) use self::slot::Raw;
pub(super) use self::table::Tracepoints;
