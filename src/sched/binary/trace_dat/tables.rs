//! The kernel's symbols and the formats of its messages, which most files never need.

use std::sync::Arc;

use foldhash::HashMap;

use super::compression::Stored;
use super::messages::{Message, Strings};
use super::printf::Machine;
use crate::error::Result;
use crate::name::Name;
use crate::sched::binary::decode::Bytes;
use crate::sched::binary::order::Order;
use crate::sched::binary::symbols::KernelSymbols;
use crate::sched::binary::tracepoint::Layout;
use crate::sched::binary::tracepoint::header::PageLayout;
use crate::sched::event::{EventKind, OtherEvent, Record, Shared};

/// The tables that are fetched when an event first needs them.
pub(super) struct Tables {
    pub(super) order: Order,
    pub(super) page: PageLayout,
    pub(super) kallsyms: Stored,
    pub(super) printk: Stored,
    pub(super) symbols: Option<KernelSymbols>,
    pub(super) strings: Option<Arc<Strings>>,
    /// The ids of `bprint` and `bputs`.
    pub(super) message_ids: [Option<u16>; 2],
    pub(super) messages: HashMap<u16, Arc<Message>>,
}

impl Tables {
    /// The kernel's symbols. If they cannot be fetched, that is an error once, and then they are none.
    #[cold]
    pub(super) fn symbols(&mut self, input: &mut Bytes<'_>) -> Result<KernelSymbols> {
        if let Some(symbols) = &self.symbols {
            return Ok(symbols.clone());
        }
        let table = std::mem::take(&mut self.kallsyms).fetch(input)?;
        Ok(self.symbols.insert(KernelSymbols::lazy(|| table.unpack().unwrap_or_default())).clone())
    }

    /// The event of a `bprint` or `bputs` record.
    #[cold]
    pub(super) fn message(
        &mut self,
        input: &mut Bytes<'_>,
        id: u16,
        layout: &Arc<Layout>,
        record: &[u8],
    ) -> Result<EventKind> {
        let strings = match &self.strings {
            Some(strings) => strings,
            None => {
                let symbols = self.symbols(input)?;
                let machine = Machine { order: self.order, long: self.page.long, symbols };
                let table = std::mem::take(&mut self.printk).fetch(input)?;
                self.strings.insert(Arc::new(Strings::new(table, machine)))
            }
        };
        let schema = self.messages.entry(id).or_insert_with(|| {
            Arc::new(Message { layout: layout.clone(), strings: strings.clone() })
        });
        Ok(EventKind::Other(OtherEvent::of_record(Record::new(
            Shared::Counted(schema.clone()),
            Name::from(record),
        ))))
    }
}
