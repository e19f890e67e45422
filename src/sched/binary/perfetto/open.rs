//! A bundle that is being merged, and the order of the events in its lists.

use std::hint::select_unpredictable;

use super::bundle::{Lists, Plain, Span, Switch, Waking};
use super::index::Place;
use super::symbols::Epoch;
use crate::name::Name;
use crate::sched::binary::comm::{COMM_BYTES, Comm};
use crate::sched::event::{Event, Lost, Timestamp};

/// The lists of an open bundle. At equal times they come in this order.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum List {
    #[default]
    Notice,
    Plain,
    Wakings,
    Switches,
}

/// The head of a list that has no more.
const DONE: u64 = u64::MAX;

/// A bundle that is being merged.
#[derive(Default)]
pub(super) struct Bundle {
    pub(super) bytes: Vec<u8>,
    pub(super) lists: Lists,
    /// The index of the next event in each list.
    next: [usize; 4],
    /// For each list but that of the notice, the time of its next event, or [`DONE`].
    heads: [u64; 4],
    /// The list whose event is next.
    pub(super) list: List,
    pub(super) notice: Option<Lost>,
    pub(super) end: u64,
    pub(super) rank: u32,
    pub(super) stream: usize,
    pub(super) cpu: u32,
    /// That of its stream, unless it is empty.
    pub(super) instance: Option<Name>,
    pub(super) epoch: Epoch,
    pub(super) place: Place,
}

impl Bundle {
    /// Sets the fields of `event` that say when and where it was recorded.
    #[inline(always)]
    pub(super) fn locate(&self, time: u64, event: &mut Event) {
        (event.time, event.cpu) = (Some(Timestamp::Nanos(time)), Some(self.cpu));
        if let Some(instance) = &self.instance {
            event.instance = instance.clone();
        }
    }

    #[inline(always)]
    pub(super) fn name(&self, span: Span) -> Name {
        Name::prefix(&self.bytes[span.range().start..], span.range().len())
    }

    /// The name at `span`, unless it is longer than the kernel's or too near the end to be loaded whole.
    #[inline(always)]
    pub(super) fn comm(&self, span: Span) -> Option<Comm> {
        let word = self.bytes.get(span.range().start..)?.first_chunk()?;
        (span.range().len() <= COMM_BYTES).then(|| Comm::within(word, span.range().len()))
    }

    /// The next of the events that have messages of their own, of which there must be one.
    #[inline(always)]
    pub(super) fn plain(&self) -> Plain {
        self.lists.plain[self.next[List::Plain as usize]]
    }

    #[inline(always)]
    pub(super) fn waking(&self) -> Waking {
        self.lists.wakings[self.next[List::Wakings as usize]]
    }

    #[inline(always)]
    pub(super) fn switch(&self) -> Switch {
        self.lists.switches[self.next[List::Switches as usize]]
    }

    /// Goes to the first item, and gives its time. A notice comes before all events, at `start`.
    pub(super) fn rewind(&mut self, start: u64) -> u64 {
        self.next = Default::default();
        for list in [List::Plain, List::Wakings, List::Switches] {
            self.set_head(list);
        }
        match self.choose_list() {
            Some(time) if self.notice.is_none() => time,
            _ => {
                self.list = List::Notice;
                start
            }
        }
    }

    /// Moves past the next item, which is in `list`, and gives the time of the one after it.
    #[inline(always)]
    pub(super) fn advance(&mut self, list: List) -> Option<u64> {
        self.next[list as usize] += 1;
        self.set_head(list);
        self.choose_list()
    }

    /// Notes the time of the next event in `list`.
    #[inline(always)]
    fn set_head(&mut self, list: List) {
        let (Lists { plain, wakings, switches, .. }, row) = (&self.lists, self.next[list as usize]);
        let time = match list {
            List::Notice => None,
            List::Plain => plain.get(row).map(|it| it.time),
            List::Wakings => wakings.get(row).map(|it| it.time),
            List::Switches => switches.get(row).map(|it| it.time),
        };
        self.heads[list as usize] = time.map_or(DONE, |time| time.min(DONE - 1));
    }

    /// Finds the list that goes next, and gives the time of its event.
    #[inline(always)]
    fn choose_list(&mut self) -> Option<u64> {
        let [_, plain, wakings, switches] = self.heads;
        let compact = select_unpredictable(switches < wakings, List::Switches, List::Wakings);
        self.list = select_unpredictable(switches.min(wakings) < plain, compact, List::Plain);
        Some(switches.min(wakings).min(plain)).filter(|&time| time != DONE)
    }

    pub(super) fn held_bytes(&self) -> usize {
        // The merge has two keys of 16 bytes for each slot. It and the list of bundles grow by doubling.
        2 * (size_of::<Self>() + 32) + self.bytes.capacity() + self.lists.bytes()
    }
}
