//! What `prev_state` means, which follows from the kernel's version.

use nom::sequence::separated_pair;

use crate::parse::Rule;
use crate::parse::text::{literal, unsigned};
use crate::sched::binary::states::{Letter, Meaning, StateTable};
use crate::sched::event::TaskState;

/// The letters of the lowest bits, which every kernel shares.
const SHARED: &str = "SDTtXZ";

/// The first two numbers of a kernel's release.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Version {
    major: u64,
    minor: u64,
}

impl Version {
    /// `5.10.107-android13-4`
    pub(super) fn parse(release: &[u8]) -> Option<Self> {
        let (_, (major, minor)) =
            separated_pair(unsigned(), literal("."), unsigned()).run(release).ok()?;
        Some(Self { major, minor })
    }
}

/// Spells the states that the version explains. Any other stays a number.
pub(super) struct States {
    letters: StateTable,
    numbers: StateTable,
    /// The highest value that has letters.
    highest: u64,
    /// Whether a state may have several bits, as before Linux 4.14.
    bits_combine: bool,
}

impl States {
    pub(super) fn new(version: Option<Version>) -> Self {
        let is_from = |major, minor| version.is_some_and(|it| it >= Version { major, minor });
        let own = match () {
            _ if is_from(4, 14) => "PI",
            _ if is_from(4, 8) => "xKWPNn",
            _ if is_from(4, 2) => "xKWPN",
            _ if is_from(3, 9) => "xKWP",
            _ => "",
        };
        let letter = |(bit, text): (usize, u8)| Letter { bits: 1 << bit, text: [text][..].into() };
        let letters: Vec<_> = SHARED.bytes().chain(own.bytes()).enumerate().map(letter).collect();
        // The bit above the last letter marks a preemption.
        let mask = (1 << letters.len()) - 1;
        let preempted = if own.is_empty() { 0 } else { mask + 1 };
        Self {
            letters: StateTable::new(Some(Meaning { mask, letters, preempted })),
            numbers: StateTable::new(None),
            highest: mask | preempted,
            bits_combine: !is_from(4, 14),
        }
    }

    #[inline(always)]
    pub(super) fn state(&self, value: u64) -> TaskState {
        let is_lone = value & value.wrapping_sub(1) == 0;
        let has_letters = value <= self.highest && (is_lone || self.bits_combine);
        if has_letters { &self.letters } else { &self.numbers }.state(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letters_follow_the_release_and_what_it_does_not_explain_stays_a_number() {
        let spelt = |release: &str| {
            let states = States::new(Version::parse(release.as_bytes()));
            [0, 2, 64, 130, 256, 1024, 1026, 4096].map(|it| states.state(it).to_string()).join(" ")
        };
        assert_eq!(spelt("6.1.0-13-amd64"), "R D P 130 R+ 1024 1026 4096");
        assert_eq!(spelt("4.9"), "R D x D|K W N D|N R+");
        assert_eq!(spelt("3.18.71"), "R D x D|K W R+ D+ 4096");
        assert_eq!(spelt(""), "R D 64 130 256 1024 1026 4096");
    }
}
