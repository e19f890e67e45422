//! ftrace's flag column.

use std::fmt;
use std::num::NonZeroU64;

// The bits of the kernel's flag byte.
const IRQS_OFF: u64 = 0x01;
const NEED_RESCHED: u64 = 0x04;
const HARDIRQ: u64 = 0x08;
const SOFTIRQ: u64 = 0x10;
const PREEMPT_RESCHED: u64 = 0x20;
const NMI: u64 = 0x40;
const BH_OFF: u64 = 0x80;

/// The first three letters of the column, for each value of the flag byte.
static LETTERS: [u32; 256] = {
    const fn pick(letters: &[u8; 4], bits: u64, low: u64, high: u64) -> u8 {
        letters[(bits & low != 0) as usize + 2 * (bits & high != 0) as usize]
    }
    let (mut table, mut bits) = ([0; 256], 0);
    while bits < 256 {
        let irqs = pick(b".dbD", bits, IRQS_OFF, BH_OFF);
        let resched = pick(b".npN", bits, NEED_RESCHED, PREEMPT_RESCHED);
        let context = pick(if bits & NMI == 0 { b".hsH" } else { b"zZzZ" }, bits, HARDIRQ, SOFTIRQ);
        table[bits as usize] = u32::from_le_bytes([irqs, resched, context, 0]);
        bits += 1;
    }
    table
};

/// The state of the CPU at an event, from ftrace's flag column: `d.h2.`.
///
/// ```
/// use tracenom::sched::{Context, Event};
///
/// let event: Event = "<idle>-0 [003] dNh2. 16.038650: cpu_idle: state=1 cpu_id=3".parse()?;
/// let flags = event.flags.unwrap();
/// assert_eq!(flags.context(), Context::HardIrq);
/// assert_eq!(flags.preempt_depth(), Some(2));
/// # Ok::<(), tracenom::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Flags(NonZeroU64);

/// What kind of code a CPU was running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Context {
    /// The task that the event's header names.
    Task,
    /// A soft interrupt.
    SoftIrq,
    /// A hardware interrupt.
    HardIrq,
    /// A non-maskable interrupt.
    Nmi,
    /// The trace does not say.
    Unknown,
}

impl Context {
    /// The bits of the kernel's flag byte that stand for it.
    #[cfg(feature = "perfetto")]
    pub(crate) fn flag_bits(self) -> Option<u32> {
        match self {
            Self::Task => Some(0),
            Self::HardIrq | Self::Nmi => Some(HARDIRQ as u32),
            Self::SoftIrq => Some(SOFTIRQ as u32),
            Self::Unknown => None,
        }
    }
}

impl Flags {
    /// The first `len` of `letters`, for a `len` from 1 to 8.
    #[inline]
    pub(crate) fn new(letters: [u8; 8], len: usize) -> Option<Self> {
        NonZeroU64::new(u64::from_le_bytes(letters) & (u64::MAX >> (64 - 8 * len))).map(Self)
    }

    /// From the kernel's flag byte, which `trace-cmd report -R` prints. It has no depths.
    pub(crate) fn from_bits(bits: u64) -> Option<Self> {
        NonZeroU64::new(LETTERS[usize::from(bits as u8)].into()).map(Self)
    }

    /// From the two bytes that start each of the kernel's records. The second holds the depth of
    /// disabled preemption in its low half, and that of disabled migration in its high half.
    #[inline]
    pub(crate) fn from_bytes(flags: u8, preempt_count: u8) -> Option<Self> {
        /// The digits for each count: the depth of preemption, and then that of migration.
        static DEPTHS: [u16; 256] = {
            const DIGITS: &[u8; 16] = b".123456789abcdef";
            let (mut table, mut count) = ([0; 256], 0);
            while count < 256 {
                table[count] = u16::from_le_bytes([DIGITS[count % 16], DIGITS[count / 16]]);
                count += 1;
            }
            table
        };
        let depths = u64::from(DEPTHS[usize::from(preempt_count)]) << 24;
        NonZeroU64::new(u64::from(LETTERS[usize::from(flags)]) | depths).map(Self)
    }

    #[inline]
    fn letter(self, index: usize) -> u8 {
        self.0.get().to_le_bytes()[index]
    }

    #[inline]
    fn len(self) -> usize {
        self.0.ilog2() as usize / 8 + 1
    }

    /// Real-time kernels print six or seven flags, with one for lazy preemption in third place.
    #[inline]
    fn context_index(self) -> usize {
        if self.len() > 5 && !self.is_libtraceevents_six() { 3 } else { 2 }
    }

    /// For the same kernels libtraceevent prints the usual five flags, and then the depth of disabled
    /// migration. Unlike the kernel, it prints a depth of none as `0`.
    fn is_libtraceevents_six(self) -> bool {
        let has_context_third = b"hHszZ".contains(&self.letter(2));
        self.len() == 6
            && (self.letter(5) == b'0' || has_context_third || self.letter(3).is_ascii_hexdigit())
    }

    fn depth(self, index: usize) -> Option<u8> {
        match self.letter(index) {
            b'.' => Some(0),
            digit => char::from(digit).to_digit(16).map(|depth| depth as u8),
        }
    }

    /// Whether interrupts were off.
    pub fn irqs_off(self) -> bool {
        matches!(self.letter(0), b'd' | b'D')
    }

    /// Whether bottom halves were off.
    pub fn bottom_halves_off(self) -> bool {
        matches!(self.letter(0), b'b' | b'D')
    }

    /// Whether the task had been asked to give up the CPU.
    pub fn need_resched(self) -> bool {
        self.letter(1) != b'.'
    }

    /// What kind of code was running. Of nested interrupts, the innermost.
    #[inline]
    pub fn context(self) -> Context {
        match self.letter(self.context_index()) {
            b'.' => Context::Task,
            b's' => Context::SoftIrq,
            b'h' | b'H' => Context::HardIrq,
            b'z' | b'Z' => Context::Nmi,
            _ => Context::Unknown,
        }
    }

    /// How many times preemption was disabled.
    pub fn preempt_depth(self) -> Option<u8> {
        self.depth(self.context_index() + 1)
    }

    /// How many times migration was disabled, where the flags say.
    pub fn migrate_disable_depth(self) -> Option<u8> {
        (matches!(self.len(), 5 | 7) || self.is_libtraceevents_six())
            .then(|| self.depth(self.len() - 1))?
    }
}

impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::Escaped(&self.0.get().to_le_bytes()[..self.len()]).fmt(f)
    }
}

impl fmt::Debug for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Flags({self})")
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Flags {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        crate::name::lossy(&&self.0.get().to_le_bytes()[..self.len()], serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::scan::window;

    #[test]
    fn the_columns_are_found_at_every_width() {
        for (text, context, preempt, migrate) in [
            ("d.s4", Context::SoftIrq, Some(4), None),
            ("dNHa1", Context::HardIrq, Some(10), Some(1)),
            ("d..h1.", Context::HardIrq, Some(1), None),
            ("d.h..0", Context::HardIrq, Some(0), Some(0)),
            ("d..2.1", Context::Task, Some(2), Some(1)),
            ("d...213", Context::Task, Some(2), Some(3)),
        ] {
            let flags = Flags::new(window(text.as_bytes()), text.len()).unwrap();
            let got = (flags.context(), flags.preempt_depth(), flags.migrate_disable_depth());
            assert_eq!(got, (context, preempt, migrate), "{text}");
            assert_eq!(flags.to_string(), text);
        }
    }

    #[test]
    fn the_flag_byte_has_a_context_but_no_depth() {
        let flags = Flags::from_bits(0x11).unwrap();
        assert_eq!((flags.context(), flags.preempt_depth()), (Context::SoftIrq, None));
        assert!(flags.irqs_off() && !flags.need_resched() && !flags.bottom_halves_off());
    }
}
