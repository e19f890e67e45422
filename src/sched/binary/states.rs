//! The letters of the number in `prev_state`, which differ between kernels.

use std::io::Write;

use super::comm::Comm;
use crate::name::Name;
use crate::sched::event::TaskState;

/// How many of the low bits have their text ready. No kernel reports a higher one.
const READY_BITS: usize = 15;

/// One kernel's meaning of `prev_state`.
pub(super) struct StateTable {
    meaning: Option<Meaning>,
    /// The text of each lone bit, and last that of 0.
    ready: [Comm; READY_BITS + 1],
}

/// What the kernel's format says about a state.
#[derive(Debug, PartialEq)]
pub(super) struct Meaning {
    /// The bits that have letters. A task with none of them is runnable.
    pub(super) mask: u64,
    pub(super) letters: Vec<Letter>,
    /// The bit that marks a preemption.
    pub(super) preempted: u64,
}

/// The letter for some bits of a state.
#[derive(Debug, PartialEq)]
pub(super) struct Letter {
    pub(super) bits: u64,
    pub(super) text: Name,
}

impl StateTable {
    /// With no `meaning`, each state stays a number.
    pub(super) fn new(meaning: Option<Meaning>) -> Self {
        let mut table = Self { meaning, ready: Default::default() };
        for bit in 0..=READY_BITS {
            table.ready[bit] = Comm::of(&table.text((1 << bit) % (1 << READY_BITS)));
        }
        table
    }

    #[inline(always)]
    pub(super) fn state(&self, value: u64) -> TaskState {
        let is_ready = value < 1 << READY_BITS && value & value.wrapping_sub(1) == 0;
        let text = if is_ready {
            self.ready[(value | 1 << READY_BITS).trailing_zeros() as usize].name()
        } else {
            self.text(value)
        };
        TaskState::new(text, false)
    }

    /// What the kernel prints: `R`, `R+`, `D|K` or `S|0x800`.
    #[cold]
    fn text(&self, value: u64) -> Name {
        let Some(Meaning { mask, letters, preempted }) = &self.meaning else {
            return value.to_string().into();
        };
        let (mut text, mut left) = (vec![], value & mask);
        for letter in letters {
            if letter.bits != 0 && left & letter.bits == letter.bits {
                left &= !letter.bits;
                text.extend(letter.text.as_bytes());
                text.push(b'|');
            }
        }
        if left != 0 {
            let _ = write!(text, "{left:#x}");
        } else if text.pop().is_none() {
            text.push(b'R');
        }
        text.extend((value & preempted != 0).then_some(b'+'));
        text[..].into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_is_spelt_as_the_kernel_does() {
        let letters = [(1, "S"), (2, "D"), (128, "K")];
        let letters = letters.map(|(bits, text)| Letter { bits, text: text.into() }).into();
        let table = StateTable::new(Some(Meaning { mask: 1023, letters, preempted: 1024 }));
        let states = [0, 1, 130, 1024, 1025, 65, 64, 2048].map(|value| table.state(value));
        assert_eq!(states, ["R", "S", "D|K", "R+", "S+", "S|0x40", "0x40", "R"]);
        assert_eq!([0, 256].map(|value| StateTable::new(None).state(value)), ["0", "256"]);
    }
}
