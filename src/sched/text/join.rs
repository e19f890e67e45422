//! Records that a line feed in a task's name has broken over several lines.
//!
//! The grammar never steps over a line feed. So the lines are copied with NULs in place of their
//! line feeds, since no name can hold a NUL, and the line feeds are put back after parsing.

use bstr::ByteSlice;

use super::grammar::{COMM_BYTES, Dialect, any_record};
use crate::name::Name;
use crate::sched::event::{Event, EventKind};

/// A switch has three names, and each can be all line feeds.
pub(super) const MAX_LINES: u64 = 3 * COMM_BYTES as u64 + 1;

/// The longest record that is worth joining: a path and a header.
pub(super) const MAX_BYTES: usize = 4096 + 256;

/// `lines` as one line. With `is_crlf`, a CR before a line feed is the file's and not a name's.
pub(super) fn joined(lines: &[u8], is_crlf: bool) -> Vec<u8> {
    let text = lines.strip_suffix(b"\n").unwrap_or(lines);
    let text = if is_crlf { text.replace("\r\n", "\n") } else { text.to_vec() };
    text.replace("\n", "\0")
}

/// The record in `lines`, if each line feed within it lies in a name.
pub(super) fn record(lines: &[u8], is_crlf: bool, line: u64) -> Option<(Dialect, Event)> {
    let text = joined(lines, is_crlf);
    let (_, (dialect, mut event)) = any_record(&text, line).ok()?;
    let restored = restore(&mut event.comm)? + restore_payload(&mut event.kind)?;
    (restored >= nuls(&text)).then_some((dialect, event))
}

pub(super) fn nuls(text: &[u8]) -> usize {
    memchr::memchr_iter(0, text).count()
}

/// Puts a name's line feeds back, and counts them. `None` if it is too long to be the kernel's.
pub(super) fn restore(name: &mut Name) -> Option<usize> {
    let restored = restore_any(name);
    (restored == 0 || name.len() <= COMM_BYTES).then_some(restored)
}

fn restore_any<const N: usize>(text: &mut Name<N>) -> usize {
    let nuls = text.as_mut_bytes().iter_mut().filter(|byte| **byte == 0);
    nuls.map(|byte| *byte = b'\n').count()
}

fn restore_payload(kind: &mut EventKind) -> Option<usize> {
    let both = |first, second| Some(restore(first)? + restore(second)?);
    match kind {
        EventKind::Switch(it) => both(&mut it.prev_comm, &mut it.next_comm),
        EventKind::ProcessFork(it) => both(&mut it.parent_comm, &mut it.child_comm),
        EventKind::TaskRename(it) => both(&mut it.oldcomm, &mut it.newcomm),
        EventKind::Waking(it) | EventKind::Wakeup(it) | EventKind::WakeupNew(it) => {
            restore(&mut it.comm)
        }
        EventKind::MigrateTask(it) => restore(&mut it.comm),
        EventKind::ProcessExit(it) => restore(&mut it.comm),
        EventKind::StatRuntime(it) => restore(&mut it.comm),
        EventKind::ProcessExec(it) => Some(restore_any(&mut it.filename)),
        EventKind::BlockedReason(_)
        | EventKind::Lost(_)
        | EventKind::Stack
        | EventKind::Other(_) => Some(0),
    }
}
