//! A name of the kernel's size, which is cheaper to keep and to copy than a [`Name`].

use wide::u8x16;

use crate::name::Name;

/// The bytes that the kernel keeps for a name.
pub(super) const COMM_BYTES: usize = 16;

/// Up to 16 bytes of text. As a vector they stay in a register, and are stored in one piece.
#[derive(Clone, Copy, Default)]
pub(super) struct Comm {
    bytes: u8x16,
    len: u32,
}

impl Comm {
    pub(super) const EMPTY: Self = Self { bytes: u8x16::ZERO, len: 0 };

    /// The first `len` bytes of `word`, or all of them.
    #[inline(always)]
    pub(super) fn within(word: &[u8; COMM_BYTES], len: usize) -> Self {
        Self { bytes: u8x16::from_array(*word), len: len.min(COMM_BYTES) as u32 }
    }

    /// The first 16 bytes of `name`.
    pub(super) fn of(name: &Name) -> Self {
        Self::within(&name.head(), name.len())
    }

    #[inline(always)]
    pub(super) fn name(self) -> Name {
        Name::within(self.bytes.to_array(), self.len as usize)
    }
}
