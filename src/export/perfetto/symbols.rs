//! The kernel functions that blocked reasons name. Perfetto takes them only as interned ids.

use bstr::ByteSlice;
use foldhash::HashMap;

use super::bundles::Bundles;
use super::fields::{interned, packet};
use super::sink::Sink;
use super::wire::Wire;
use crate::error::Result;

/// The table starts anew once its names take this many bytes.
const MAX_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Symbols {
    ids: HashMap<Box<[u8]>, u64>,
    bytes: usize,
}

impl Symbols {
    /// The id of the function in `worker_thread+0x98/0x4c0`. No function has the id 0.
    pub(super) fn id(
        &mut self,
        caller: &[u8],
        bundles: &mut Bundles,
        sink: &mut Sink<'_>,
    ) -> Result<u64> {
        let function = caller.split_once_str("+").map_or(caller, |(function, _)| function);
        if function.is_empty() {
            return Ok(0);
        }
        if let Some(&id) = self.ids.get(function) {
            return Ok(id);
        }
        if self.bytes >= MAX_BYTES {
            // The events that use the old ids must be out before those are given again.
            bundles.send_all(sink)?;
            *self = Self::default();
        }
        if self.ids.is_empty() {
            sink.start_interning()?;
        }
        let id = self.ids.len() as u64 + 1;
        self.ids.insert(function.into(), id);
        self.bytes += function.len();
        sink.packet(|it| {
            it.nested(packet::INTERNED_DATA, |data| {
                data.nested(interned::KERNEL_SYMBOLS, |symbol| {
                    symbol.unsigned(interned::IID, id);
                    symbol.bytes(interned::TEXT, function);
                });
            });
        })?;
        Ok(id)
    }
}
