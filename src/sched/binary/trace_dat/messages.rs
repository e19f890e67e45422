//! The messages of `trace_printk`, whose records hold only the address of their text.

use std::panic::UnwindSafe;
use std::sync::{Arc, LazyLock};

use bstr::ByteSlice;
use foldhash::HashMap;

use super::compression::Fetched;
use super::printf::{self, Machine};
use crate::parse::Rule;
use crate::parse::text::{between, hex};
use crate::sched::binary::tracepoint::Layout;
use crate::sched::event::{Field, Schema};

type Texts = HashMap<u64, Vec<u8>>;

/// The kernel's constant strings by address, which are parsed when a message is first asked for.
pub(super) struct Strings {
    texts: LazyLock<Texts, Box<dyn FnOnce() -> Texts + Send + UnwindSafe>>,
    machine: Machine,
}

impl Strings {
    pub(super) fn new(table: Fetched, machine: Machine) -> Self {
        let parse = || table.unpack().unwrap_or_default().lines().filter_map(string).collect();
        Self { texts: LazyLock::new(Box::new(parse)), machine }
    }
}

/// `0xc0891188 : "frequency=%d\n"`. The kernel escapes line feeds, tabs and quotes, and no more.
fn string(line: &[u8]) -> Option<(u64, Vec<u8>)> {
    let (rest, address) = between("0x", hex, " : \"").run(line).ok()?;
    let text = rest.strip_suffix(b"\"")?;
    Some((address, text.replace(r"\n", "\n").replace(r"\t", "\t").replace(r#"\""#, "\"")))
}

/// The event `bprint`, which has a format and its arguments, or `bputs`, which has plain text.
pub(super) struct Message {
    pub(super) layout: Arc<Layout>,
    pub(super) strings: Arc<Strings>,
}

impl Schema for Message {
    fn label(&self) -> &[u8] {
        self.layout.label()
    }

    fn fields(&self, record: &[u8], found: &mut dyn FnMut(&[u8], Field<'_>)) {
        self.layout.fields(record, found);
    }

    fn message(&self, record: &[u8]) -> Option<Vec<u8>> {
        let Strings { texts, machine } = &*self.strings;
        let bytes = |name| self.layout.bytes(self.layout.declaration(name)?, record);
        let text = |name| texts.get(&machine.order.unsigned(bytes(name)?));
        let mut message = match text("str") {
            Some(text) => text.clone(),
            None => printf::format(text("fmt")?, bytes("buf")?, machine)?,
        };
        message.pop_if(|last| *last == b'\n');
        Some(message)
    }
}
