//! The name and the fields of one kind of event.

use crate::name::Name;
use crate::parse::protobuf::Value::{Bytes, Number};
use crate::parse::protobuf::{self, Malformed, Value, each_field, leading};
use crate::sched::binary::payloads::Typed;
use crate::sched::event::{Field, Schema};

/// The field that holds each field, in a `GenericFtraceEvent` and in a `DescriptorProto`.
const FIELD: u32 = 2;

// The types of a `FieldDescriptorProto` that have a sign.
const TYPE_INT64: u64 = 3;
const TYPE_INT32: u64 = 5;

pub(super) struct Layout {
    label: Name<32>,
    form: Form,
    pub(super) typed: Option<Typed>,
    pub(super) has_symbols: bool,
}

enum Form {
    /// Each field has a number, which this list explains.
    Numbered(Vec<Column>),
    /// Each field carries its name, as in a `GenericFtraceEvent`.
    Named,
}

pub(super) struct Column {
    pub(super) number: u32,
    pub(super) name: Name,
    pub(super) kind: Kind,
    /// The index of the typed event's key that it stands for.
    key: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// Text, or a number with no sign.
    Plain,
    Signed32,
    Signed64,
    /// The id of a kernel function. Where its name is known, that takes its place.
    Symbol,
    /// Bytes that are no text, which are shown in hexadecimal.
    Blob,
    /// Numbers that may be packed.
    List,
}

impl Column {
    pub(super) fn new(number: u32, name: &[u8], kind: Kind) -> Self {
        Self { number, name: name.into(), kind, key: None }
    }

    fn field<'a>(&self, value: Value<'a>) -> Field<'a> {
        match (value, self.kind) {
            (Bytes(text), _) => Field::Text(text),
            (Number(number), Kind::Signed32) => Field::Signed((number as i32).into()),
            (Number(number), Kind::Signed64) => Field::Signed(number.cast_signed()),
            (Number(number), _) => Field::Unsigned(number),
        }
    }
}

fn key_of(typed: Option<Typed>, name: &[u8]) -> Option<usize> {
    typed?.keys().iter().position(|key| key.names.iter().any(|it| it.as_bytes() == name))
}

impl Layout {
    pub(super) fn numbered(name: &[u8], mut columns: Vec<Column>) -> Self {
        let typed = Typed::named(name);
        columns.iter_mut().for_each(|column| column.key = key_of(typed, &column.name));
        columns.sort_unstable_by_key(|column| column.number);
        let has_symbols = columns.iter().any(|column| column.kind == Kind::Symbol);
        Self { label: name.into(), form: Form::Numbered(columns), typed, has_symbols }
    }

    pub(super) fn named(name: &[u8]) -> Self {
        Self {
            label: name.into(),
            form: Form::Named,
            typed: Typed::named(name),
            has_symbols: false,
        }
    }

    /// From a `DescriptorProto`.
    pub(super) fn described(descriptor: &[u8]) -> Result<Self, Malformed> {
        let [Some(Bytes(name))] = leading(descriptor)? else { return Err(Malformed) };
        let mut columns = vec![];
        each_field(descriptor, |number, value| {
            let (FIELD, Bytes(column)) = (number, value) else { return Ok(()) };
            let [Some(Bytes(name)), _, Some(Number(number)), _, kind] = leading(column)? else {
                return Err(Malformed);
            };
            let kind = match kind {
                Some(Number(TYPE_INT64)) => Kind::Signed64,
                Some(Number(TYPE_INT32)) => Kind::Signed32,
                _ => Kind::Plain,
            };
            columns.push(Column::new(number as u32, name, kind));
            Ok(())
        })?;
        Ok(Self::numbered(name, columns))
    }

    #[inline]
    pub(super) fn column(&self, number: u32) -> Option<&Column> {
        let Form::Numbered(columns) = &self.form else { return None };
        // Most events number their fields from 1 with no gap.
        let usual = columns.get(number as usize - 1).filter(|it| it.number == number);
        usual.or_else(|| columns.get(columns.binary_search_by_key(&number, |it| it.number).ok()?))
    }

    /// Hands `found` each field that the typed event uses, with the index of its key.
    #[inline]
    pub(super) fn keyed<'a>(
        &self,
        body: &'a [u8],
        mut found: impl FnMut(usize, Field<'a>),
    ) -> Result<(), Malformed> {
        if matches!(self.form, Form::Named) {
            return each_named(body, &mut |name, field| {
                key_of(self.typed, name).into_iter().for_each(|key| found(key, field))
            });
        }
        each_field(body, |number, value| {
            if let Some(column @ Column { key: Some(key), .. }) = self.column(number) {
                found(*key, column.field(value));
            }
            Ok(())
        })
    }
}

/// Hands `found` each field of a `GenericFtraceEvent`.
fn each_named<'a>(
    body: &'a [u8],
    found: &mut dyn FnMut(&[u8], Field<'a>),
) -> Result<(), Malformed> {
    each_field(body, |number, value| {
        let (FIELD, Bytes(field)) = (number, value) else { return Ok(()) };
        let [Some(Bytes(name)), _, text, signed, unsigned] = leading(field)? else { return Ok(()) };
        let signed = signed.and_then(Value::number).map(|it| Field::Signed(it.cast_signed()));
        let number = signed.or(unsigned.and_then(Value::number).map(Field::Unsigned));
        found(name, number.unwrap_or(Field::Text(text.and_then(Value::bytes).unwrap_or_default())));
        Ok(())
    })
}

/// `[1,2,3]`, from a packed array.
fn list(mut packed: &[u8]) -> String {
    let mut numbers = vec![];
    while let Ok((rest, number)) = protobuf::varint(packed) {
        numbers.push(number.to_string());
        packed = rest;
    }
    format!("[{}]", numbers.join(","))
}

// The reader has checked that each body is a message, so these ignore the outcome.
impl Schema for Layout {
    fn label(&self) -> &[u8] {
        &self.label
    }

    fn fields(&self, bytes: &[u8], found: &mut dyn FnMut(&[u8], Field<'_>)) {
        if matches!(self.form, Form::Named) {
            let _ = each_named(bytes, &mut |name, field| found(name, field));
            return;
        }
        let _ = each_field(bytes, |number, value| {
            let unknown;
            let column = match self.column(number) {
                Some(column) => column,
                None => {
                    unknown =
                        Column::new(number, format!("field_{number}").as_bytes(), Kind::Plain);
                    &unknown
                }
            };
            match (value, column.kind) {
                (Bytes(blob), Kind::Blob) => {
                    let hex: String = blob.iter().map(|byte| format!("{byte:02x}")).collect();
                    found(&column.name, Field::Text(hex.as_bytes()))
                }
                (Bytes(packed), Kind::List) => {
                    found(&column.name, Field::Text(list(packed).as_bytes()))
                }
                _ => found(&column.name, without_line_feed(column.field(value))),
            }
            Ok(())
        });
    }

    fn field<'a>(&self, bytes: &'a [u8], name: &str) -> Option<Field<'a>> {
        let mut wanted = None;
        let _ = match &self.form {
            Form::Named => each_named(bytes, &mut |key, field| {
                wanted = wanted.or((key == name.as_bytes()).then_some(field))
            }),
            Form::Numbered(columns) => {
                let column = columns.iter().find(|it| it.name == name)?;
                each_field(bytes, |number, value| {
                    wanted = wanted.or((number == column.number).then(|| column.field(value)));
                    Ok(())
                })
            }
        };
        wanted.map(without_line_feed)
    }

    fn message(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        match self.field(bytes, "buf")? {
            Field::Text(text) if self.label == "print" => Some(text.to_vec()),
            _ => None,
        }
    }
}

/// The kernel ends each marker with a line feed.
fn without_line_feed(field: Field<'_>) -> Field<'_> {
    match field {
        Field::Text([text @ .., b'\n']) => Field::Text(text),
        other => other,
    }
}
