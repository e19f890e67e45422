//! A piece of the input.

use crate::name::Name;

/// Some text, with the input after it still in reach so that it can be copied as whole words.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span<'a> {
    pub(crate) from: &'a [u8],
    pub(crate) len: usize,
}

impl<'a> Span<'a> {
    pub(crate) fn whole(text: &'a [u8]) -> Self {
        Self { from: text, len: text.len() }
    }

    #[inline]
    pub(crate) fn bytes(self) -> &'a [u8] {
        &self.from[..self.len]
    }

    #[inline]
    pub(crate) fn name<const N: usize>(self) -> Name<N> {
        Name::prefix(self.from, self.len)
    }
}
