//! The fields of an untyped event from a binary trace, which stay encoded until they are asked for.

use std::io::Write;
use std::ops::{Deref, Range};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, OnceLock};

use crate::name::Name;

/// How one kind of event is stored.
pub(crate) trait Schema: Send + Sync + UnwindSafe + RefUnwindSafe {
    /// `[SUBSYSTEM:]NAME`.
    fn label(&self) -> &[u8];

    /// Hands each field of the event in `bytes` to `found`, with its name.
    fn fields(&self, bytes: &[u8], found: &mut dyn FnMut(&[u8], Field<'_>));

    /// The field `name`, if it is a number or text. It is quicker than [`fields`](Self::fields).
    fn field<'a>(&self, _bytes: &'a [u8], _name: &str) -> Option<Field<'a>> {
        None
    }

    /// The text of an event that is a message, such as a marker, with no line feed at its end.
    fn message(&self, _bytes: &[u8]) -> Option<Vec<u8>> {
        None
    }
}

/// The value of one field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Field<'a> {
    Signed(i64),
    Unsigned(u64),
    /// A pointer, which is shown in hexadecimal.
    Address(u64),
    Text(&'a [u8]),
}

impl Field<'_> {
    pub(crate) fn write(self, out: &mut Vec<u8>) {
        // Writing to a vector cannot fail.
        let _ = match self {
            Self::Signed(number) => write!(out, "{number}"),
            Self::Unsigned(number) => write!(out, "{number}"),
            Self::Address(address) => write!(out, "{address:#x}"),
            Self::Text(text) => out.write_all(text),
        };
    }
}

/// A schema that events share. A count of references is the greater part of what an untyped event
/// costs, so one that is the same for all files has none.
pub(crate) enum Shared<T: ?Sized + 'static> {
    Forever(&'static T),
    Counted(Arc<T>),
}

impl<T: ?Sized> Clone for Shared<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Forever(it) => Self::Forever(it),
            Self::Counted(it) => Self::Counted(it.clone()),
        }
    }
}

impl<T: ?Sized> Deref for Shared<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        match self {
            Self::Forever(it) => it,
            Self::Counted(it) => it,
        }
    }
}

/// An event as it was stored, with the means to decode it.
#[derive(Clone)]
pub(crate) struct Record {
    schema: Shared<dyn Schema>,
    bytes: Name<64>,
    decoded: OnceLock<Arc<Decoded>>,
}

/// The fields of a record as text.
#[derive(Clone, Default)]
pub(crate) struct Decoded {
    /// `key=value key=value`.
    pub(crate) text: Vec<u8>,
    pub(super) pairs: Vec<Pair>,
    message: Option<Vec<u8>>,
}

/// Where one field lies in the text.
#[derive(Clone, Debug)]
pub(super) struct Pair {
    pub(super) key: Range<usize>,
    pub(super) value: Range<usize>,
}

impl Record {
    #[inline]
    pub(crate) fn new(schema: Shared<impl Schema>, bytes: Name<64>) -> Self {
        let schema: Shared<dyn Schema> = match schema {
            Shared::Forever(it) => Shared::Forever(it),
            Shared::Counted(it) => Shared::Counted(it),
        };
        Self { schema, bytes, decoded: OnceLock::new() }
    }

    #[inline]
    pub(super) fn label(&self) -> &[u8] {
        self.schema.label()
    }

    #[inline]
    pub(super) fn field(&self, name: &str) -> Option<Field<'_>> {
        self.schema.field(&self.bytes, name)
    }

    /// The message of an event that is one, or else the fields.
    pub(super) fn payload(&self) -> &[u8] {
        let decoded = self.decoded();
        decoded.message.as_ref().unwrap_or(&decoded.text)
    }

    pub(super) fn decoded(&self) -> &Decoded {
        self.decoded.get_or_init(|| {
            let message = self.schema.message(&self.bytes);
            let mut decoded = Decoded { message, ..Decoded::default() };
            self.schema.fields(&self.bytes, &mut |key, value| decoded.push(key, value));
            Arc::new(decoded)
        })
    }
}

impl Decoded {
    /// Adds a field after the others.
    pub(crate) fn push(&mut self, key: &[u8], value: Field<'_>) {
        self.text.extend((!self.text.is_empty()).then_some(b' '));
        let start = self.text.len();
        self.text.extend(key);
        self.text.push(b'=');
        value.write(&mut self.text);
        let equals = start + key.len();
        self.pairs.push(Pair { key: start..equals, value: equals + 1..self.text.len() });
    }
}
