//! The kernel's functions, which events refer to by small ids so that no address leaks.

use foldhash::HashMap;

use super::limits::MAX_INDEX_BYTES;
use crate::parse::protobuf::Value::{Bytes, Number};
use crate::parse::protobuf::{Malformed, each_field, leading};

const KERNEL_SYMBOLS: u32 = 26;

/// What the tables spend on a symbol besides its name.
const OVERHEAD_BYTES: usize = 128;

/// The stretch of one sequence over which ids keep their meaning.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Epoch(u32);

#[derive(PartialEq, Eq, Hash)]
struct Key {
    epoch: Epoch,
    id: u64,
}

#[derive(Default)]
pub(super) struct Symbols {
    names: HashMap<Key, Box<[u8]>>,
    latest: Epoch,
    pub(super) bytes: usize,
}

impl Symbols {
    pub(super) fn new_epoch(&mut self) -> Epoch {
        self.latest.0 = self.latest.0.wrapping_add(1);
        self.latest
    }

    /// Learns from an `InternedData`.
    pub(super) fn learn(&mut self, epoch: Epoch, interned: &[u8]) -> Result<(), Malformed> {
        each_field(interned, |number, value| {
            if let (KERNEL_SYMBOLS, Bytes(symbol)) = (number, value)
                && let [Some(Number(id)), Some(Bytes(name @ [_, ..]))] = leading(symbol)?
            {
                self.bytes += name.len() + OVERHEAD_BYTES;
                // Past the limit the file is refused, once this packet has been taken in.
                if self.bytes <= MAX_INDEX_BYTES {
                    self.names.insert(Key { epoch, id }, name.into());
                }
            }
            Ok(())
        })
    }

    pub(super) fn name(&self, epoch: Epoch, id: u64) -> Option<&[u8]> {
        self.names.get(&Key { epoch, id }).map(|name| &**name)
    }
}
