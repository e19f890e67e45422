//! The formats of a file, by the number that records name them with.

use std::sync::OnceLock;

use super::event::Tracepoint;
use super::format;
use crate::error::ErrorKind;
use crate::name::Name;
use crate::parse::Mismatch;
use crate::sched::binary::order::Order;

/// The most text that the formats of a file may have. All those of a large kernel have 4 MB.
const MAX_FORMAT_BYTES: usize = 64 << 20;

/// Every tracepoint that a file describes. A format is parsed when its first record is met, since a
/// file may describe thousands and use five.
pub(in crate::sched::binary) struct Tracepoints {
    by_id: Vec<Option<Box<Entry>>>,
    /// Where `common_type` is, which the first format says for all.
    type_offset: usize,
    format_bytes: usize,
    order: Order,
    long: usize,
}

struct Entry {
    parsed: OnceLock<Option<Tracepoint>>,
    system: Name<32>,
    name: Name<32>,
    text: Box<[u8]>,
}

impl Tracepoints {
    /// No formats yet, for a kernel with this byte order whose `long` has `long` bytes: 4 or 8.
    pub(in crate::sched::binary) fn new(order: Order, long: usize) -> Self {
        Self { by_id: vec![], type_offset: 0, format_bytes: 0, order, long: long.clamp(4, 8) }
    }

    /// Adds the format in `text`, of an event in `system`.
    pub(super) fn add(&mut self, system: &[u8], text: &[u8]) -> Result<(), ErrorKind> {
        let (_, title) = format::title(text).map_err(|error| Mismatch::of(error).in_text(text))?;
        if self.by_id.is_empty() {
            let fields = format::declarations(text).map(|(_, fields)| fields).unwrap_or_default();
            let field = fields.iter().find(|field| field.name == "common_type");
            self.type_offset = field.map_or(0, |field| field.offset);
        }
        self.format_bytes += text.len();
        if self.format_bytes > MAX_FORMAT_BYTES {
            return Err(ErrorKind::limit(MAX_FORMAT_BYTES, "bytes of tracepoint formats"));
        }
        let id = usize::from(title.id);
        if id >= self.by_id.len() {
            self.by_id.resize_with(id + 1, || None);
        }
        let (system, name, text) = (system.into(), title.name.into(), text.into());
        self.by_id[id] = Some(Box::new(Entry { parsed: OnceLock::new(), system, name, text }));
        Ok(())
    }

    /// Where a record has that number, in two bytes.
    #[cfg(feature = "trace-dat")]
    pub(in crate::sched::binary) fn id_offset(&self) -> usize {
        self.type_offset
    }

    /// The tracepoint with this number, if the file has a sound format for it.
    #[inline]
    pub(in crate::sched::binary) fn get(&self, id: u16) -> Option<&Tracepoint> {
        let entry = self.by_id.get(usize::from(id))?.as_ref()?;
        entry.parsed.get().unwrap_or_else(|| self.parse(entry)).as_ref()
    }

    #[cold]
    fn parse<'a>(&self, entry: &'a Entry) -> &'a Option<Tracepoint> {
        let Entry { parsed, system, name, text } = entry;
        parsed.get_or_init(|| Tracepoint::new(system, name, text, self.order, self.long))
    }

    /// The number of the event `name` in `system`.
    pub(in crate::sched::binary) fn find(&self, system: &str, name: &str) -> Option<u16> {
        let is_it = |entry: &Entry| entry.name == name && entry.system == system;
        self.by_id.iter().position(|entry| entry.as_deref().is_some_and(is_it)).map(|id| id as u16)
    }

    /// The error for a record whose number [`get`](Self::get) does not know.
    #[cold]
    pub(in crate::sched::binary) fn unknown(&self, id: u16) -> ErrorKind {
        match self.by_id.get(usize::from(id)) {
            Some(Some(entry)) => ErrorKind::syntax(
                "an event whose format is sound",
                format_args!("`{}`", entry.name.escaped()),
            ),
            _ => ErrorKind::syntax(
                "an event that the file has a format for",
                format_args!("type {id}"),
            ),
        }
    }
}
