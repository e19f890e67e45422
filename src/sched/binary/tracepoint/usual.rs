//! The common events, as nearly every kernel stores them.
//!
//! What is usual about a format is checked once. Each event then has a short function of its own,
//! which checks nothing and cannot fail.

use byteorder::{ByteOrder, LittleEndian};

use super::slot::{SLACK, Slot};
use crate::name::Name;
use crate::sched::binary::names::TaskNames;
use crate::sched::binary::payloads::{MAX_KEYS, Typed, Values};
use crate::sched::binary::states::StateTable;
use crate::sched::event::{Event, EventKind, Flags, TaskState, typed_events};

// Where a record has the fields that all events share.
pub(super) const FLAGS: usize = 2;
pub(super) const PREEMPT_COUNT: usize = 3;
pub(super) const PID: usize = 4;

/// Where the fields of a typed event are, and what its state means.
pub(super) struct Places {
    pub(super) slots: [Slot; MAX_KEYS],
    pub(super) states: StateTable,
    /// The bits of the flags that mean what they do in a mainline kernel.
    pub(super) known_flags: u8,
}

/// Sets the `tid`, `flags`, `comm` and `kind` of an event from the start of its record.
pub(super) type Store = fn(&Places, &[u8; SLACK], &mut TaskNames, &mut Event);

macro_rules! store_if_common {
    (rare $variant:ident) => {
        None
    };
    (common $variant:ident) => {
        Some(|places, window, names, event| {
            Usual { places, window }.store(Typed::$variant, names, event)
        })
    };
}

macro_rules! define_store_for {
    ($($(#[$doc:meta])* $variant:ident $payload:tt $subsystem:literal $name:literal $parser:ident $frequency:ident $names:tt;)*) => {
        /// The function for `typed`, if that is common. It may be called only if the records are
        /// little-endian, have the shared fields in their places, and each slot [is usual](Slot::is_usual).
        pub(super) fn store_for(typed: Typed) -> Option<Store> {
            match typed {
                $(Typed::$variant => store_if_common!($frequency $variant),)*
            }
        }
    };
}
typed_events!(define_store_for);

/// The fields of one such record.
pub(super) struct Usual<'a> {
    pub(super) places: &'a Places,
    pub(super) window: &'a [u8; SLACK],
}

impl Usual<'_> {
    #[inline(always)]
    fn store(&self, typed: Typed, names: &mut TaskNames, event: &mut Event) {
        let Self { places, window } = self;
        let tid = LittleEndian::read_i32(&window[PID..]);
        event.tid = Some(tid);
        event.flags = Flags::from_bytes(window[FLAGS] & places.known_flags, window[PREEMPT_COUNT]);
        typed.store(self, &mut event.kind);
        if typed == Typed::Switch
            && let EventKind::Switch(switch) = &event.kind
        {
            let [prev_comm, _, _, _, next_comm, ..] = &places.slots;
            names.learn(switch.prev_pid, prev_comm.comm(window));
            names.learn(switch.next_pid, next_comm.comm(window));
        }
        event.comm = names.get(tid);
    }
}

impl Values for Usual<'_> {
    #[inline(always)]
    fn has(&self, key: usize) -> bool {
        self.places.slots[key].is_present()
    }

    #[inline(always)]
    fn number(&self, key: usize) -> i64 {
        self.places.slots[key].number::<LittleEndian>(self.window)
    }

    #[inline(always)]
    fn int(&self, key: usize) -> i32 {
        LittleEndian::read_i32(self.places.slots[key].word(self.window))
    }

    #[inline(always)]
    fn text<const N: usize>(&self, key: usize) -> Option<Name<N>> {
        Some(self.places.slots[key].name(self.window))
    }

    #[inline(always)]
    fn state(&self, key: usize) -> TaskState {
        self.places.states.state(self.number(key).cast_unsigned())
    }

    fn symbol(&self, _: usize) -> Name<64> {
        unreachable!("no common event names a function")
    }
}
