//! The fields of a typed event, however its format stores them.

use std::marker::PhantomData;

use byteorder::ByteOrder;

use super::slot::{Raw, SLACK};
use super::usual::Places;
use crate::name::Name;
use crate::sched::binary::payloads::Values;
use crate::sched::binary::symbols::KernelSymbols;
use crate::sched::event::TaskState;

/// The fields of one record of a typed event.
pub(super) struct Fields<'a, O> {
    pub(super) places: &'a Places,
    /// The bytes of the kernel's `long`.
    pub(super) long: usize,
    pub(super) window: &'a [u8; SLACK],
    pub(super) record: &'a Raw<'a>,
    pub(super) symbols: Option<&'a KernelSymbols>,
    pub(super) order: PhantomData<O>,
}

impl<O: ByteOrder> Values for Fields<'_, O> {
    #[inline]
    fn has(&self, key: usize) -> bool {
        self.places.slots[key].is_present()
    }

    #[inline]
    fn number(&self, key: usize) -> i64 {
        self.places.slots[key].number::<O>(self.window)
    }

    #[inline(always)]
    fn text<const N: usize>(&self, key: usize) -> Option<Name<N>> {
        self.places.slots[key].text::<O, N>(self.window, *self.record)
    }

    #[inline(always)]
    fn state(&self, key: usize) -> TaskState {
        let value = self.number(key).cast_unsigned();
        self.places.states.state(value)
    }

    fn symbol(&self, key: usize) -> Name<64> {
        let address = self.number(key).cast_unsigned() & (u64::MAX >> (64 - 8 * self.long));
        let frame = self.symbols.map(|symbols| symbols.frame(address)).unwrap_or_default();
        match (frame.symbol, frame.offset) {
            (Some(symbol), Some(offset)) => format!("{symbol}+{offset:#x}").into(),
            _ => format!("{address:#x}").into(),
        }
    }
}
