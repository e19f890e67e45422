//! From one record of the kernel's to an event.

use std::marker::PhantomData;
use std::sync::Arc;

use byteorder::{BigEndian, ByteOrder, LittleEndian};

use super::fields::Fields;
use super::format::{self, Declaration, Storage};
use super::layout::Layout;
use super::print_format;
use super::slot::{Raw, Slot};
use super::usual::{self, Places, Store, Usual};
use crate::error::ErrorKind;
use crate::name::Name;
use crate::sched::binary::names::TaskNames;
use crate::sched::binary::order::Order;
use crate::sched::binary::payloads::{Key, MAX_KEYS, Typed};
use crate::sched::binary::states::StateTable;
use crate::sched::binary::symbols::KernelSymbols;
use crate::sched::event::{
    Chain, Decoded, Event, EventKind, Flags, OtherEvent, Record, Shared, Stack,
};

/// Real-time kernels that count lazy preemption use this bit of the flags to ask for it.
const LAZY_RESCHED: u8 = 0x80;

/// One kind of event, ready to be decoded.
pub(in crate::sched::binary) struct Tracepoint {
    pub(in crate::sched::binary) role: Role,
    /// The length of the fields that every record has.
    min_len: usize,
    is_all_inline: bool,
    common: Common,
    places: Places,
    /// The quick way to decode it, if it is common and its format is the usual one.
    usual: Option<Store>,
    /// The fields of a typed event that its payload has no place for, such as a vendor's.
    extra: Vec<Declaration>,
    pub(in crate::sched::binary) layout: Arc<Layout>,
    /// The bytes of the kernel's `long`.
    long: usize,
}

/// What becomes of a record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::sched::binary) enum Role {
    Typed(Typed),
    KernelStack,
    UserStack,
    Untyped,
}

/// The fields that start every record.
struct Common {
    pid: Slot,
    flags: Slot,
    preempt_count: Slot,
}

impl Tracepoint {
    /// From the text of a format, which is that of the event `name` in `system`.
    pub(super) fn new(
        system: &[u8],
        name: &[u8],
        text: &[u8],
        order: Order,
        long: usize,
    ) -> Option<Self> {
        let (print_format, fields) = format::declarations(text).ok()?;
        let (common, fields): (Vec<_>, _) =
            fields.into_iter().partition(|field| field.name.starts_with("common_"));
        let label = [system, b":", name].concat()[..].into();
        let layout = Arc::new(Layout { label, fields, order });
        let typed = Typed::named(name).and_then(|it| Some((it, slots(it.keys(), &layout.fields)?)));
        let role = match (typed, layout.label.as_bytes(), layout.declaration("caller")) {
            (Some((typed, _)), ..) => Role::Typed(typed),
            (_, b"ftrace:kernel_stack", Some(_)) => Role::KernelStack,
            (_, b"ftrace:user_stack", Some(_)) => Role::UserStack,
            _ => Role::Untyped,
        };
        let is_extra = |field: &&Declaration| {
            typed.is_some_and(|(typed, _)| !typed.keys().iter().any(|key| is_named(field, key)))
        };
        // A stack holds as many frames as it has, whatever its format declares.
        let is_a_stack = matches!(role, Role::KernelStack | Role::UserStack);
        let end = |field: &Declaration| match is_a_stack && field.name == "caller" {
            true => field.offset,
            false => field.offset + field.size,
        };
        let min_len = common.iter().chain(&layout.fields).map(end).max()?;
        let is_lazy = common.iter().any(|field| field.name == "common_preempt_lazy_count");
        let is_switch = role == Role::Typed(Typed::Switch);
        let places = Places {
            slots: typed.map(|(_, slots)| slots).unwrap_or_default(),
            states: StateTable::new(
                is_switch.then(|| print_format::states(print_format)).flatten(),
            ),
            known_flags: if is_lazy { !LAZY_RESCHED } else { u8::MAX },
        };
        let extra: Vec<_> = layout.fields.iter().filter(is_extra).cloned().collect();
        let common = Common::new(&common)?;
        let usual = typed
            .filter(|_| order == Order::Little && common.is_usual() && extra.is_empty())
            .filter(|(typed, slots)| {
                slots.iter().zip(typed.keys()).all(|(it, key)| it.is_usual(key))
            })
            .and_then(|(typed, _)| usual::store_for(typed));
        let is_all_inline = layout.fields.iter().all(|field| field.storage == Storage::Inline);
        Some(Self { role, min_len, is_all_inline, common, places, usual, extra, layout, long })
    }

    #[inline]
    pub(in crate::sched::binary) fn is_switch(&self) -> bool {
        self.role == Role::Typed(Typed::Switch)
    }

    /// Whether [`decode`](Self::decode) has a use for the kernel's symbols.
    #[inline]
    pub(in crate::sched::binary) fn needs_symbols(&self) -> bool {
        matches!(self.role, Role::KernelStack | Role::Typed(Typed::BlockedReason))
    }

    /// Whether a record of `len` bytes has room for the event's fields.
    #[inline]
    pub(in crate::sched::binary) fn fits(&self, len: usize) -> bool {
        len >= self.min_len
    }

    /// The length from which every record is sound, unless that depends on what it holds.
    #[inline]
    pub(in crate::sched::binary) fn sound_from(&self) -> Option<usize> {
        self.is_all_inline.then_some(self.min_len)
    }

    /// The error for a record that does not [fit](Self::fits), or that `decode` refuses.
    #[cold]
    pub(in crate::sched::binary) fn damage(&self, len: usize) -> ErrorKind {
        ErrorKind::syntax(
            format!("a record that holds the fields of `{}`", self.layout.label.escaped()),
            format_args!("one of {len} bytes"),
        )
    }

    /// Sets the `tid`, `flags`, `comm` and `kind` of `event`, and tells `names` of a switch. False
    /// if the record takes [`decode`](Self::decode): it is unusual, damaged or near the end of its buffer.
    #[inline(always)]
    pub(in crate::sched::binary) fn decode_usual(
        &self,
        record: Raw<'_>,
        names: &mut TaskNames,
        event: &mut Event,
    ) -> bool {
        let window = record.from.first_chunk().filter(|_| self.fits(record.len));
        self.usual.zip(window).map(|(store, it)| store(&self.places, it, names, event)).is_some()
    }

    /// As [`decode_usual`](Self::decode_usual), for only the `kind` of only a switch.
    #[inline(always)]
    pub(in crate::sched::binary) fn decode_usual_switch(
        &self,
        record: Raw<'_>,
        event: &mut Event,
    ) -> bool {
        let is_usual = self.is_switch() && self.usual.is_some() && self.fits(record.len);
        let fields = record.from.first_chunk().map(|window| Usual { places: &self.places, window });
        is_usual && fields.and_then(|it| Typed::Switch.store(&it, &mut event.kind)).is_some()
    }

    /// Sets the `tid`, `flags` and `kind` of `event`, and any `extra` or `stack`. It is `None` if
    /// the record is damaged.
    #[inline]
    pub(in crate::sched::binary) fn decode(
        &self,
        record: Raw<'_>,
        symbols: Option<&KernelSymbols>,
        event: &mut Event,
    ) -> Option<()> {
        match self.layout.order {
            Order::Little => self.decode_in::<LittleEndian>(record, symbols, event),
            Order::Big => self.decode_in::<BigEndian>(record, symbols, event),
        }
    }

    #[inline(never)]
    fn decode_in<O: ByteOrder>(
        &self,
        record: Raw<'_>,
        symbols: Option<&KernelSymbols>,
        event: &mut Event,
    ) -> Option<()> {
        let padded;
        let window = match record.from.first_chunk() {
            Some(window) => window,
            None => {
                padded = crate::parse::scan::window(record.from);
                &padded
            }
        };
        if !self.fits(record.len) {
            return None;
        }
        let Common { pid, flags, preempt_count } = &self.common;
        let known_flags = self.places.known_flags;
        event.tid = Some(pid.number::<O>(window) as i32);
        event.flags =
            Flags::from_bytes(flags.byte(window) & known_flags, preempt_count.byte(window));
        match self.role {
            Role::Typed(typed) => {
                let fields = Fields::<O> {
                    places: &self.places,
                    long: self.long,
                    window,
                    record: &record,
                    symbols,
                    order: PhantomData,
                };
                typed.store(&fields, &mut event.kind)?;
                if !self.extra.is_empty() {
                    event.extra = self.extra_text(record.bytes());
                }
                Some(())
            }
            Role::Untyped => self.store_untyped(record, event),
            Role::KernelStack | Role::UserStack => self.store_stack(record.bytes(), symbols, event),
        }
    }

    #[inline(never)]
    fn store_untyped(&self, record: Raw<'_>, event: &mut Event) -> Option<()> {
        let (layout, bytes) = (&self.layout, record.bytes());
        if !self.is_all_inline && layout.fields.iter().any(|it| layout.bytes(it, bytes).is_none()) {
            return None;
        }
        let schema = Shared::Counted(layout.clone());
        let record = Record::new(schema, Name::prefix(record.from, bytes.len()));
        event.kind.set_with(|| Some(EventKind::Other(OtherEvent::of_record(record))))
    }

    #[inline(never)]
    fn store_stack(
        &self,
        record: &[u8],
        symbols: Option<&KernelSymbols>,
        event: &mut Event,
    ) -> Option<()> {
        let (layout, order) = (&self.layout, self.layout.order);
        let count = layout.declaration("size").and_then(|size| layout.bytes(size, record));
        let callers = record.get(layout.declaration("caller")?.offset..)?.chunks_exact(self.long);
        // Unused places hold zeros, or all ones after the last frame.
        let addresses = callers
            .take(count.map_or(usize::MAX, |count| order.unsigned(count) as usize))
            .take_while(|caller| caller.iter().any(|&byte| byte != u8::MAX))
            .map(|caller| order.unsigned(caller))
            .take_while(|&address| address != 0);
        let mut chain = Chain { addresses: addresses.collect(), ..Chain::default() };
        if self.role == Role::KernelStack {
            chain.kernel_len = chain.addresses.len();
            chain.kernel = symbols.map(KernelSymbols::resolver);
        }
        (event.kind, event.stack) = (EventKind::Stack, Stack::of_chain(chain));
        Some(())
    }

    #[cold]
    fn extra_text(&self, record: &[u8]) -> Name<32> {
        let mut decoded = Decoded::default();
        for field in &self.extra {
            self.layout.visit(field, record, &mut |key, value| decoded.push(key, value));
        }
        decoded.text[..].into()
    }
}

impl Common {
    fn new(fields: &[Declaration]) -> Option<Self> {
        let find = |name: &str| fields.iter().find(|field| field.name == name);
        let byte = |name| find(name).filter(|field| field.size == 1).and_then(Slot::of_number);
        Some(Self {
            pid: find("common_pid").and_then(Slot::of_number)?,
            flags: byte("common_flags")?,
            preempt_count: byte("common_preempt_count")?,
        })
    }

    fn is_usual(&self) -> bool {
        self.pid.is_at(usual::PID, 4)
            && self.flags.is_at(usual::FLAGS, 1)
            && self.preempt_count.is_at(usual::PREEMPT_COUNT, 1)
    }
}

fn is_named(field: &Declaration, key: &Key) -> bool {
    key.names.iter().any(|name| field.name == *name)
}

/// The slot of each key, or `None` if a required one is missing or any is of another kind.
fn slots(keys: &[Key], fields: &[Declaration]) -> Option<[Slot; MAX_KEYS]> {
    let mut slots = [Slot::default(); MAX_KEYS];
    for (key, slot) in keys.iter().zip(&mut slots) {
        match fields.iter().find(|field| is_named(field, key)) {
            Some(field) if key.is_text => *slot = Slot::of_text(field)?,
            Some(field) => *slot = Slot::of_number(field)?,
            None if key.is_required => return None,
            None => {}
        }
    }
    Some(slots)
}
