//! The state in which a task leaves the CPU.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::name::Name;
use crate::parse::Rule;
use crate::parse::text::{field, hex, unsigned};

/// A task state as the trace printed it: `S`, `R+`, `D|K`, `128`.
///
/// Two states are equal if their text is.
///
/// ```
/// use tracenom::sched::{StateKind, TaskState};
///
/// let state: TaskState = "D|K".parse()?;
/// assert_eq!(state, "D|K");
/// assert_eq!(state.kind(), StateKind::Uninterruptible);
/// # Ok::<(), tracenom::Error>(())
/// ```
#[derive(Clone, Eq)]
pub struct TaskState {
    text: Name,
    /// Whether libtraceevent's plugin printed it, whose letters are not the kernel's.
    compact: bool,
}

/// What a [`TaskState`] means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum StateKind {
    /// Still wants the CPU: `R` and `R+`.
    Runnable,
    /// In a sleep that a signal can end, `S`, or a parked kernel thread, `P`.
    Sleeping,
    /// In a sleep that only its event can end: `D`, `D|K`.
    Uninterruptible,
    /// A kernel thread with no work: `I`, `D|N`, or the compact form's `W`.
    Idle,
    /// Stopped by a signal or a tracer: `T`, `t`.
    Stopped,
    /// Will never run again: `X`, `Z`, or the kernel's own `x`.
    Exited,
    /// The meaning depends on a kernel version that the text does not name, or is a vendor's.
    Unknown,
}

impl TaskState {
    #[inline(always)]
    pub(super) fn new(text: Name, compact: bool) -> Self {
        Self { text, compact }
    }

    /// The state as printed.
    pub fn as_str(&self) -> &str {
        self.text.as_str().unwrap_or_default()
    }

    /// Whether the task was preempted inside the kernel, which the compact form never shows.
    #[inline]
    pub fn is_preempted(&self) -> bool {
        self.text.ends_with(b"+") || self.text == "0x100 (256)"
    }

    /// What the state means.
    #[inline]
    pub fn kind(&self) -> StateKind {
        match self.text.as_bytes() {
            // A preempted task stays on the run queue, whatever it was about to do.
            b"R" | [.., b'+'] => StateKind::Runnable,
            b"S" | b"P" => StateKind::Sleeping,
            b"D" | b"D|K" | b"D|W" => StateKind::Uninterruptible,
            b"I" | b"W" | b"D|N" | b"D|K|N" => StateKind::Idle,
            [b'T' | b't'] | [b'T' | b't', b'|', b'K' | b'W'] => StateKind::Stopped,
            b"X" | b"Z" => StateKind::Exited,
            // The plugin prints `x` for a task that exited before Linux 4.14, and was parked after.
            b"x" if !self.compact => StateKind::Exited,
            text => Self::kind_of_number(text),
        }
    }

    fn kind_of_number(text: &[u8]) -> StateKind {
        // Only kernels from well after 4.14 print `0x80 (128)`, so there every bit is known.
        let (number, is_recent) = match field("0x", hex).run(text) {
            Ok((rest, number)) => (Some(number), rest.starts_with(b" (")),
            _ => (unsigned().run(text).ok().map(|(_, number)| number), false),
        };
        match number {
            Some(0) => StateKind::Runnable,
            Some(1) => StateKind::Sleeping,
            // 128 beside another bit is the wake-kill of kernels before 4.14.
            Some(2 | 130) => StateKind::Uninterruptible,
            Some(4 | 8 | 132 | 136) => StateKind::Stopped,
            Some(16 | 32) => StateKind::Exited,
            Some(64) if is_recent => StateKind::Sleeping,
            Some(128) if is_recent => StateKind::Idle,
            Some(256) if is_recent => StateKind::Runnable,
            _ => StateKind::Unknown,
        }
    }
}

impl PartialEq for TaskState {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl PartialEq<str> for TaskState {
    fn eq(&self, text: &str) -> bool {
        self.text == *text
    }
}

impl PartialEq<&str> for TaskState {
    fn eq(&self, text: &&str) -> bool {
        self.text == *text
    }
}

impl Hash for TaskState {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

impl fmt::Display for TaskState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for TaskState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for TaskState {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::StateKind::*;
    use super::*;

    fn kinds<const N: usize>(texts: [&str; N], compact: bool) -> [StateKind; N] {
        texts.map(|text| TaskState::new(text.into(), compact).kind())
    }

    #[test]
    fn letters_follow_the_printer() {
        assert_eq!(kinds(["R", "R+", "x", "D|N"], false), [Runnable, Runnable, Exited, Idle]);
        assert_eq!(kinds(["W", "D|W", "x", "Z"], true), [Idle, Uninterruptible, Unknown, Exited]);
        assert_eq!(kinds(["F|O", "S|D"], false), [Unknown; 2]);
    }

    #[test]
    fn a_number_that_depends_on_the_kernel_is_unknown() {
        assert_eq!(kinds(["64", "128", "256", "1024", "1026", "0x80"], false), [Unknown; 6]);
        assert_eq!(kinds(["0", "0x1", "0x80 (128)"], false), [Runnable, Sleeping, Idle]);
    }
}
