//! The state in which a task leaves the CPU.

use std::fmt;
use std::hash::{Hash, Hasher};

use nom::branch::alt;

use crate::name::Name;
use crate::parse::Rule;
use crate::parse::text::{field, hex, unsigned};

/// The bit that marks a preemption, in one kernel or another. Where a kernel has another use for
/// one of these bits, it never reports that bit alone.
const PREEMPTION_BITS: [u64; 4] = [256, 1024, 2048, 4096];

/// A task state as the trace printed it: `S`, `R+`, `D|K`, `128`.
///
/// Two states are equal if their text and their meaning are. The compact form's `W` and `x` do not
/// mean what the same letters do in the kernel's form.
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
    /// Still wants the CPU: `R`, `R+`, and the `W` that Perfetto's converter prints for `R+`.
    Runnable,
    /// In a sleep that a signal can end, `S`, or a parked kernel thread, `P`.
    Sleeping,
    /// In a sleep that only its event can end: `D`, `D|K`.
    Uninterruptible,
    /// A kernel thread with no work: `I`, `D|N`, the compact form's `W`, or the converter's `K`.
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
    pub(crate) fn new(text: Name, compact: bool) -> Self {
        Self { text, compact }
    }

    /// The text as printed, with no check that it is UTF-8.
    #[cfg(feature = "arrow")]
    #[inline]
    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.text
    }

    /// The state as printed.
    pub fn as_str(&self) -> &str {
        self.text.as_str().unwrap_or_default()
    }

    /// Whether the task was preempted inside the kernel, which the compact form never shows.
    #[inline]
    pub fn is_preempted(&self) -> bool {
        match self.text.as_bytes() {
            [.., b'+'] => true,
            b"W" => !self.compact,
            [_] => false,
            _ => self.number().is_some_and(|bits| PREEMPTION_BITS.contains(&bits)),
        }
    }

    /// What the state means, as far as its own text can tell. The analyses also recognise the few
    /// kernels that report every state wrongly, which takes more than one line.
    #[inline]
    pub fn kind(&self) -> StateKind {
        match self.text.as_bytes() {
            // A preempted task stays on the run queue, whatever it was about to do.
            b"R" | [.., b'+'] => StateKind::Runnable,
            b"S" | b"P" => StateKind::Sleeping,
            b"D" | b"D|K" | b"D|W" => StateKind::Uninterruptible,
            // No task leaves a CPU as a lone `W` or `K`. Perfetto's converter prints those for `R+`
            // and `I`, because it uses the letters of Linux 4.4 for every kernel.
            b"W" if !self.compact => StateKind::Runnable,
            b"I" | b"W" | b"K" | b"D|N" | b"D|K|N" => StateKind::Idle,
            [b'T' | b't'] | [b'T' | b't', b'|', b'K' | b'W'] => StateKind::Stopped,
            b"X" | b"Z" => StateKind::Exited,
            // The plugin prints `x` for a task that exited before Linux 4.14, and was parked after.
            b"x" if !self.compact => StateKind::Exited,
            _ => self.kind_of_number(),
        }
    }

    fn kind_of_number(&self) -> StateKind {
        // Only kernels from well after 4.14 print `0x80 (128)`, so there every bit is known.
        let is_recent = self.text.ends_with(b")");
        match self.number() {
            Some(0) => StateKind::Runnable,
            Some(1) => StateKind::Sleeping,
            // 128 beside another bit is the wake-kill of kernels before 4.14.
            Some(2 | 130) => StateKind::Uninterruptible,
            Some(4 | 8 | 132 | 136) => StateKind::Stopped,
            Some(16 | 32) => StateKind::Exited,
            Some(64) if is_recent => StateKind::Sleeping,
            Some(128) if is_recent => StateKind::Idle,
            Some(bits) if PREEMPTION_BITS.contains(&bits) => StateKind::Runnable,
            _ => StateKind::Unknown,
        }
    }

    /// The value, if the state is printed as one number.
    fn number(&self) -> Option<u64> {
        match alt((field("0x", hex), unsigned())).run(&self.text) {
            Ok(([] | [b' ', b'(', ..], number)) => Some(number),
            _ => None,
        }
    }

    /// The value that a kernel from 4.14 on reports for this text.
    pub(crate) fn reported_bits(&self) -> Option<u64> {
        Some(match self.text.as_bytes() {
            b"S" => 1,
            b"D" => 2,
            b"T" => 4,
            b"t" => 8,
            // Old plugins swap `X` and `Z`, so the compact form's may be either.
            b"X" if !self.compact => 16,
            b"X" | b"Z" => 32,
            b"P" | b"x" => 64,
            b"W" if self.compact => 128,
            b"I" | b"K" => 128,
            // The compact form prints 0 and 256 alike.
            b"R" if !self.compact => 0,
            b"R" | b"R+" | b"W" => 256,
            _ => return self.number(),
        })
    }

    /// Whether the text would mean something else in the kernel's form of a switch.
    pub(crate) fn needs_compact_form(&self) -> bool {
        self.compact && self.kind() != Self::new(self.text.clone(), false).kind()
    }
}

impl PartialEq for TaskState {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.kind() == other.kind()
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
    fn a_lone_high_bit_and_the_converters_w_are_preemptions() {
        for text in ["256", "1024", "2048", "4096", "0x1000", "0x100 (256)", "W"] {
            let state = TaskState::new(text.into(), false);
            assert_eq!((state.kind(), state.is_preempted()), (Runnable, true), "{text}");
        }
        assert_eq!(kinds(["K"], false), [Idle]);
    }

    #[test]
    fn the_same_letter_is_equal_only_where_it_means_the_same() {
        let is_equal =
            |text: &str| TaskState::new(text.into(), true) == TaskState::new(text.into(), false);
        assert_eq!(["S", "R", "W", "x"].map(is_equal), [true, true, false, false]);
    }

    #[test]
    fn a_number_that_depends_on_the_kernel_is_unknown() {
        assert_eq!(kinds(["64", "128", "512", "1026", "0x80"], false), [Unknown; 5]);
        assert_eq!(kinds(["0", "0x1", "0x80 (128)"], false), [Runnable, Sleeping, Idle]);
    }
}
