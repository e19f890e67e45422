//! Events that have no payload type.

use std::fmt;
use std::hash::{Hash, Hasher};

use bstr::{BStr, ByteSlice};

use super::fields::Fields;
use super::marker::split_once;
use super::record::{Field, Record};
use crate::name::Name;

/// An event that has no type of its own.
#[derive(Clone)]
pub struct OtherEvent(Form);

#[derive(Clone)]
enum Form {
    Text {
        /// `[SUBSYSTEM:]NAME`.
        label: Name<32>,
        payload: Name<64>,
    },
    Binary(Record),
}

impl OtherEvent {
    /// An event from its name, which may follow a subsystem and a colon, and the text after it.
    ///
    /// ```
    /// let event = tracenom::sched::OtherEvent::new("power:cpu_idle", "state=1 cpu_id=2");
    /// assert_eq!(event.name(), "cpu_idle");
    /// assert_eq!(event.to_string(), "power:cpu_idle: state=1 cpu_id=2");
    /// ```
    #[inline]
    pub fn new(label: impl Into<Name<32>>, payload: impl Into<Name<64>>) -> Self {
        Self(Form::Text { label: label.into(), payload: payload.into() })
    }

    #[inline]
    pub(crate) fn of_record(record: Record) -> Self {
        Self(Form::Binary(record))
    }

    /// The name as printed, with no subsystem: `block_rq_issue`, `cycles:ppp`, `sys_kill`.
    ///
    /// Lines that print no name get the kernel's: `function`, `funcgraph_entry`, `funcgraph_exit`
    /// and `print`.
    pub fn name(&self) -> &BStr {
        split_label(self.label()).1.as_bstr()
    }

    /// The name as printed, with any subsystem.
    #[inline]
    pub(crate) fn label(&self) -> &BStr {
        match &self.0 {
            Form::Text { label, .. } => label,
            Form::Binary(record) => record.label().as_bstr(),
        }
    }

    /// The subsystem, which perf prints and a binary trace holds: `block`.
    pub fn subsystem(&self) -> Option<&BStr> {
        split_label(self.label()).0.map(BStr::new)
    }

    /// The text after the name, trimmed. From a binary trace it is the message of a marker or a
    /// `trace_printk`, or else each field as `key=value`, decoded when it is first asked for.
    pub fn payload(&self) -> &BStr {
        match &self.0 {
            Form::Text { payload, .. } => payload,
            Form::Binary(record) => record.payload().as_bstr(),
        }
    }

    pub(super) fn is_binary(&self) -> bool {
        matches!(self.0, Form::Binary(_))
    }

    /// One field, with no other being decoded. From text it is always text.
    pub(super) fn field(&self, name: &str) -> Option<Field<'_>> {
        match &self.0 {
            Form::Text { payload, .. } => Fields::new(payload).get(name).map(|it| Field::Text(it)),
            Form::Binary(record) => record.field(name),
        }
    }

    pub(super) fn fields(&self) -> Fields<'_> {
        match &self.0 {
            Form::Text { payload, .. } => Fields::new(payload),
            Form::Binary(record) => Fields::decoded(record.decoded()),
        }
    }
}

impl PartialEq for OtherEvent {
    fn eq(&self, other: &Self) -> bool {
        self.label() == other.label() && self.payload() == other.payload()
    }
}

impl Eq for OtherEvent {}

impl Hash for OtherEvent {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.label(), self.payload()).hash(state);
    }
}

/// Splits `block:block_rq_issue`, but not `cycles:ppp`, whose second part is perf's modifiers.
fn split_label(label: &[u8]) -> (Option<&[u8]>, &[u8]) {
    const MODIFIERS: &[u8] = b"ukhIGHpPSDWebR";
    match split_once(label, b':') {
        Some((subsystem, name)) if !name.iter().all(|letter| MODIFIERS.contains(letter)) => {
            (Some(subsystem), name)
        }
        _ => (None, label),
    }
}

impl fmt::Display for OtherEvent {
    /// Writes the name and the payload, unescaped.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = if self.payload().is_empty() { "" } else { " " };
        write!(f, "{}:{gap}{}", self.label(), self.payload())
    }
}

impl fmt::Debug for OtherEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut event = f.debug_struct("OtherEvent");
        event.field("subsystem", &self.subsystem()).field("name", &self.name());
        event.field("payload", &self.payload()).finish()
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for OtherEvent {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut event = serializer.serialize_struct("OtherEvent", 3)?;
        event.serialize_field("event", &self.name().to_str_lossy())?;
        event.serialize_field("subsystem", &self.subsystem().map(|name| name.to_str_lossy()))?;
        event.serialize_field("payload", &self.payload().to_str_lossy())?;
        event.end()
    }
}
