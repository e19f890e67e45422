//! A call stack that a binary trace stores as addresses.

use std::hash::{Hash, Hasher};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use smallvec::SmallVec;

use super::frame::Frame;

/// What lies at each address of the kernel, or of one process.
pub(crate) trait Resolve: Send + Sync + UnwindSafe + RefUnwindSafe {
    /// The frame at `address`, with whatever is known of it.
    fn frame(&self, address: u64) -> Frame<'_>;
}

/// Addresses, innermost first, which get their names only when a frame is asked for.
#[derive(Clone, Default)]
pub(crate) struct Chain {
    pub(crate) addresses: SmallVec<[u64; 20]>,
    /// How many of the first addresses are the kernel's. On some machines a value does not show it.
    pub(crate) kernel_len: usize,
    pub(crate) kernel: Option<Arc<dyn Resolve>>,
    pub(crate) user: Option<Arc<dyn Resolve>>,
}

impl Chain {
    pub(super) fn frame(&self, index: usize) -> Option<Frame<'_>> {
        let address = *self.addresses.get(index)?;
        let space = if index < self.kernel_len { &self.kernel } else { &self.user };
        let frame = space.as_ref().map(|space| space.frame(address)).unwrap_or_default();
        Some(Frame { address: Some(address), ..frame })
    }

    /// Adds the frames of `outer`, which was recorded apart, as a user's stack is after the kernel's.
    pub(super) fn extend(&mut self, outer: &Self) {
        if self.kernel_len == self.addresses.len() {
            self.kernel_len += outer.kernel_len;
        }
        self.addresses.extend_from_slice(&outer.addresses);
        self.user = self.user.take().or_else(|| outer.user.clone());
    }

    /// Whether both have the same addresses in the very same address spaces.
    pub(super) fn is_identical(&self, other: &Self) -> bool {
        (&self.addresses, self.kernel_len) == (&other.addresses, other.kernel_len)
            && self.spaces() == other.spaces()
    }

    pub(super) fn hash_identity(&self, state: &mut impl Hasher) {
        (&self.addresses[..], self.spaces()).hash(state);
    }

    fn spaces(&self) -> [Option<usize>; 2] {
        [&self.kernel, &self.user].map(|space| space.as_ref().map(|it| Arc::as_ptr(it).addr()))
    }
}
