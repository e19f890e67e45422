//! From the message of an event to its kind.

use super::bundle::Span;
use super::layout::{Kind, Layout};
use super::state::States;
use super::symbols::{Epoch, Symbols};
use crate::name::Name;
use crate::parse::protobuf::{self, Malformed, Value, each_field};
use crate::sched::binary::payloads::{KeySet, MAX_KEYS, Values};
use crate::sched::event::{EventKind, Field, OtherEvent, Record, Shared, TaskState};

/// What gives meaning to the numbers in an event.
#[derive(Clone, Copy)]
pub(super) struct Meanings<'a> {
    pub(super) states: &'a States,
    pub(super) symbols: &'a Symbols,
    pub(super) epoch: Epoch,
}

impl Meanings<'_> {
    /// Stores the event in the first `len` bytes of `from` in `kind`.
    #[inline]
    pub(super) fn store(
        self,
        layout: Shared<Layout>,
        from: &[u8],
        len: usize,
        kind: &mut EventKind,
    ) -> Result<(), Malformed> {
        let body = &from[..len];
        if let Some(typed) = layout.typed {
            let mut found = Found::new(from, self);
            layout.keyed(body, |key, field| found.set(key, field))?;
            if typed.is_made_of(found.present, found.texts) {
                return typed.store(&found, kind).ok_or(Malformed);
            }
        }
        let bytes = if layout.has_symbols {
            self.with_names(&layout, body)?
        } else {
            each_field(body, |_, _| Ok(()))?;
            Name::prefix(from, len)
        };
        let other = || Some(EventKind::Other(OtherEvent::of_record(Record::new(layout, bytes))));
        kind.set_with(other).ok_or(Malformed)
    }

    /// `body` with the name of each known function in place of its id, which means nothing later.
    fn with_names(self, layout: &Layout, body: &[u8]) -> Result<Name<64>, Malformed> {
        let mut named = vec![];
        each_field(body, |number, value| {
            let is_symbol = layout.column(number).is_some_and(|it| it.kind == Kind::Symbol);
            let id = value.number().filter(|_| is_symbol);
            let name = id.and_then(|id| self.symbols.name(self.epoch, id));
            protobuf::Field { number, value: name.map_or(value, Value::Bytes) }.write(&mut named);
            Ok(())
        })?;
        Ok(named[..].into())
    }
}

/// The fields of a typed event, by the indices of its keys.
struct Found<'a> {
    /// The event's message, and whatever follows it.
    from: &'a [u8],
    numbers: [u64; MAX_KEYS],
    spans: [Span; MAX_KEYS],
    present: KeySet,
    /// The keys whose values are text.
    texts: KeySet,
    meanings: Meanings<'a>,
}

impl<'a> Found<'a> {
    #[inline]
    fn new(from: &'a [u8], meanings: Meanings<'a>) -> Self {
        let (numbers, spans, present, texts) = Default::default();
        Self { from, numbers, spans, present, texts, meanings }
    }

    #[inline]
    fn set(&mut self, key: usize, field: Field<'a>) {
        let (key, bit) = (key % MAX_KEYS, 1 << (key % MAX_KEYS));
        (self.present, self.texts) = (self.present | bit, self.texts & !bit);
        match field {
            Field::Signed(number) => self.numbers[key] = number.cast_unsigned(),
            Field::Unsigned(number) | Field::Address(number) => self.numbers[key] = number,
            Field::Text([]) => (self.spans[key], self.texts) = (Span::default(), self.texts | bit),
            Field::Text(text) => {
                (self.spans[key], self.texts) = (Span::of(text, self.from), self.texts | bit)
            }
        }
    }
}

impl Values for Found<'_> {
    #[inline]
    fn has(&self, key: usize) -> bool {
        self.present >> key & 1 == 1
    }

    #[inline]
    fn number(&self, key: usize) -> i64 {
        self.numbers[key].cast_signed()
    }

    #[inline]
    fn text<const N: usize>(&self, key: usize) -> Option<Name<N>> {
        let place = self.spans[key].range();
        Some(Name::prefix(self.from.get(place.start..)?, place.len()))
    }

    fn state(&self, key: usize) -> TaskState {
        self.meanings.states.state(self.number(key).cast_unsigned())
    }

    /// An id with no name says nothing, so the name is then empty. Only an address is worth showing.
    fn symbol(&self, key: usize) -> Name<64> {
        let Meanings { symbols, epoch, .. } = self.meanings;
        let id = self.number(key).cast_unsigned();
        match symbols.name(epoch, id) {
            Some(name) => name.into(),
            None if id > i32::MAX as u64 => format!("{id:#x}").into(),
            None => Name::default(),
        }
    }
}
