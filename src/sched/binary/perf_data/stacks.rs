//! From a call chain to a stack whose frames can be looked up.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::mappings::Mappings;
use super::records::Domain;
use super::sample::Task;
use super::side_band::Map;
use crate::name::Name;
use crate::sched::binary::symbols::KernelSymbols;
use crate::sched::event::{Chain, Frame, Resolve, Stack};

// The values in a chain that say whose frames follow.
const FIRST_MARKER: u64 = -4095_i64 as u64;
const KERNEL: u64 = -128_i64 as u64;
const USER: u64 = -512_i64 as u64;
/// This one is followed by a cookie, and the user's frames come in a later record.
const USER_DEFERRED: u64 = -640_i64 as u64;

/// What gives the addresses in a chain their meaning.
pub(super) struct Stacks {
    kernel: Option<Arc<Kernel>>,
    pub(super) mappings: Mappings,
}

/// The caller's symbols, which may be from another boot, where the kernel lay elsewhere.
struct Kernel {
    symbols: KernelSymbols,
    text: Range<u64>,
    /// A symbol, and the address that it had in the recording.
    anchor: Option<Anchor>,
    /// What to add to a recorded address to get the one in `symbols`.
    shift: OnceLock<u64>,
}

struct Anchor {
    name: Name,
    address: u64,
}

impl Stacks {
    pub(super) fn new(symbols: Option<KernelSymbols>) -> Self {
        let kernel = |symbols| Kernel { symbols, text: 0..0, anchor: None, shift: OnceLock::new() };
        Self { kernel: symbols.map(kernel).map(Arc::new), mappings: Mappings::default() }
    }

    /// Learns where the kernel lay, from a mapping such as `[kernel.kallsyms]_text`.
    pub(super) fn map_kernel(&mut self, map: &Map<'_>) {
        // A user who may not see the kernel's addresses records zeros.
        if let Some(kernel) = &mut self.kernel
            && let Some(name @ [_, ..]) = map.path.strip_prefix(b"[kernel.kallsyms]")
            && map.offset != 0
            && kernel.anchor.is_none()
        {
            *kernel = Arc::new(Kernel {
                symbols: kernel.symbols.clone(),
                text: map.start..map.start.saturating_add(map.len),
                anchor: Some(Anchor { name: name.into(), address: map.offset }),
                shift: OnceLock::new(),
            });
        }
    }

    /// The caller's symbols, if they have the addresses of the recording.
    pub(super) fn unmoved_symbols(&self) -> Option<&KernelSymbols> {
        self.kernel.as_ref().filter(|kernel| kernel.shift() == 0).map(|kernel| &kernel.symbols)
    }

    /// The stack of `task` that `chain` holds. Its frames are in `domain` until a marker comes.
    pub(super) fn stack(
        &self,
        chain: &mut dyn Iterator<Item = u64>,
        mut domain: Domain,
        task: Option<Task>,
    ) -> Stack {
        let mut frames = Chain::default();
        let mut is_foreign = false;
        for value in chain.take_while(|&value| value != USER_DEFERRED) {
            match value {
                KERNEL => domain = Domain::Kernel,
                USER => domain = Domain::User,
                FIRST_MARKER.. => domain = Domain::Other,
                address => {
                    is_foreign |= domain == Domain::Other;
                    let is_leading = frames.kernel_len == frames.addresses.len();
                    frames.kernel_len += usize::from(is_leading && domain != Domain::User);
                    frames.addresses.push(address);
                }
            }
        }
        if !is_foreign {
            frames.kernel = self.kernel.clone().map(|kernel| kernel as _);
        }
        if frames.kernel_len < frames.addresses.len() {
            frames.user = task.and_then(|task| self.mappings.of(task.pid));
        }
        Stack::of_chain(frames)
    }
}

impl Kernel {
    fn shift(&self) -> u64 {
        let of = |it: &Anchor| Some(self.symbols.address_of(&it.name)?.wrapping_sub(it.address));
        *self.shift.get_or_init(|| self.anchor.as_ref().and_then(of).unwrap_or(0))
    }
}

impl Resolve for Kernel {
    fn frame(&self, address: u64) -> Frame<'_> {
        match self.shift() {
            // Each boot puts modules in places of their own, so no one shift finds them.
            1.. if !self.text.contains(&address) => Frame::default(),
            shift => self.symbols.frame(address.wrapping_add(shift)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_of_another_boot_are_moved_but_not_those_of_modules() {
        let text = "5000 T _text\n5100 T schedule\n9000 t ext4_sync\t[ext4]\n";
        let mut stacks = Stacks::new(Some(KernelSymbols::read(text.as_bytes()).unwrap()));
        let path = b"[kernel.kallsyms]_text";
        stacks.map_kernel(&Map { pid: -1, start: 0x1000, len: 0x1000, offset: 0x1000, path });
        let mut chain = [KERNEL, 0x1108, 0x9008, USER, 0x1108, USER_DEFERRED, 77].into_iter();
        let stack = stacks.stack(&mut chain, Domain::User, None);
        let frames: Vec<_> = stack.frames().map(|it| (it.address.unwrap(), it.symbol)).collect();
        assert_eq!(frames, [(0x1108, Some("schedule".into())), (0x9008, None), (0x1108, None)]);
    }
}
