//! The fields of one kind of record, read one by one. Typed events have a quicker way.

use bstr::ByteSlice;

use super::format::{Content, Declaration, Storage};
use crate::name::Name;
use crate::sched::binary::order::Order;
use crate::sched::event::{Field, Schema};

/// The fields of an event after the common ones.
pub(in crate::sched::binary) struct Layout {
    /// `SUBSYSTEM:NAME`.
    pub(super) label: Name<32>,
    pub(super) fields: Vec<Declaration>,
    pub(super) order: Order,
}

impl Layout {
    pub(in crate::sched::binary) fn declaration(&self, name: &str) -> Option<&Declaration> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// The bytes of `field`, or `None` if they lie outside the record.
    pub(in crate::sched::binary) fn bytes<'a>(
        &self,
        field: &Declaration,
        record: &'a [u8],
    ) -> Option<&'a [u8]> {
        let end = field.offset + field.size;
        let base = match field.storage {
            Storage::Inline if field.size == 0 => return record.get(end..),
            Storage::Inline => return record.get(field.offset..end),
            Storage::Located => 0,
            Storage::Relative => end,
        };
        let place = self.order.unsigned(record.get(field.offset..end)?);
        record.get(base + usize::from(place as u16)..)?.get(..usize::from((place >> 16) as u16))
    }

    /// Hands the value of `field` to `found`, unless it lies outside the record.
    pub(super) fn visit(
        &self,
        field: &Declaration,
        record: &[u8],
        found: &mut dyn FnMut(&[u8], Field<'_>),
    ) {
        let Some(bytes) = self.bytes(field, record) else { return };
        let Content::Array(size) = field.content else {
            return self.scalar(field, bytes).map_or((), |value| found(&field.name, value));
        };
        let mut list = vec![b'{'];
        for element in bytes.chunks_exact(size) {
            list.extend((list.len() > 1).then_some(b','));
            self.number(field, element).write(&mut list);
        }
        list.push(b'}');
        found(&field.name, Field::Text(&list));
    }

    /// The value in `bytes`, unless the field is an array.
    fn scalar<'a>(&self, field: &Declaration, bytes: &'a [u8]) -> Option<Field<'a>> {
        match field.content {
            Content::Number => Some(self.number(field, bytes)),
            Content::Address => Some(Field::Address(self.order.unsigned(bytes))),
            Content::Text => Some(Field::Text(text(bytes))),
            Content::Array(_) => None,
        }
    }

    fn number(&self, field: &Declaration, bytes: &[u8]) -> Field<'static> {
        let (number, unused_bits) = (self.order.unsigned(bytes), 64 - 8 * bytes.len());
        if field.is_signed {
            Field::Signed((number << unused_bits).cast_signed() >> unused_bits)
        } else {
            Field::Unsigned(number)
        }
    }
}

impl Schema for Layout {
    fn label(&self) -> &[u8] {
        &self.label
    }

    fn fields(&self, record: &[u8], found: &mut dyn FnMut(&[u8], Field<'_>)) {
        self.fields.iter().for_each(|field| self.visit(field, record, found));
    }

    fn field<'a>(&self, record: &'a [u8], name: &str) -> Option<Field<'a>> {
        let field = self.declaration(name)?;
        self.scalar(field, self.bytes(field, record)?)
    }

    fn message(&self, record: &[u8]) -> Option<Vec<u8>> {
        let buffer = self.declaration("buf").filter(|_| self.label == "ftrace:print")?;
        Some(text(self.bytes(buffer, record)?).to_vec())
    }
}

/// A C string, less the line feed that the kernel ends a message with.
fn text(bytes: &[u8]) -> &[u8] {
    let text = &bytes[..bytes.find_byte(0).unwrap_or(bytes.len())];
    text.strip_suffix(b"\n").unwrap_or(text)
}
