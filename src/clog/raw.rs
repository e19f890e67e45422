//! CLOG-1's all-purpose event.

use std::fmt;

use super::body::{RECEIVE, SEND};
use crate::name::Name;

/// A raw event of CLOG-1: the start or end of a state, one end of a message, or a constant.
///
/// ```
/// let mut bytes = [0; 32];
/// bytes[..4].copy_from_slice(&tracenom::clog::SEND.to_be_bytes());
/// bytes[16..22].copy_from_slice(b"42 640");
/// let raw = tracenom::RecRaw::parse(&bytes)?;
/// assert_eq!((raw.msg_tag(), raw.msg_size()), (Some(42), Some(640)));
/// assert_eq!(raw.to_string(), "RecRaw[ etype=-101, data=0, srcloc=0, msg_tag=42, msg_size=640 ]");
/// # Ok::<(), tracenom::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RecRaw {
    /// The event number. Only a [`StateDef`](super::StateDef) says what a positive one means.
    pub etype: i32,
    /// For a send or receive, the rank at the other end. Otherwise the program's own.
    pub data: i32,
    /// The id of a [`SrcLoc`](super::SrcLoc).
    pub srcloc: i32,
    /// For a send or receive, the tag and the size in decimal. Otherwise the program's own.
    pub string: Name,
}

impl RecRaw {
    /// The MPI tag, if this is a send or receive that has one.
    #[inline]
    pub fn msg_tag(&self) -> Option<i32> {
        self.message().0
    }

    /// The size in bytes, if this is a send or receive that has one.
    ///
    /// The writer cuts the string to 15 bytes, so in a string of that length the size may have
    /// lost its last digits.
    #[inline]
    pub fn msg_size(&self) -> Option<i32> {
        self.message().1
    }

    /// The tag and the size.
    #[inline]
    pub(crate) fn message(&self) -> (Option<i32>, Option<i32>) {
        match self.etype {
            SEND | RECEIVE => tag_and_size(&self.string),
            _ => (None, None),
        }
    }
}

impl fmt::Display for RecRaw {
    /// Writes the text of Argonne's Java class, with control characters escaped.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RecRaw[ etype={}, data={}, srcloc={}, ", self.etype, self.data, self.srcloc)?;
        match self.message() {
            (Some(tag), Some(size)) => write!(f, "msg_tag={tag}, msg_size={size} ]"),
            _ => write!(f, "string={} ]", self.string.escaped()),
        }
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for RecRaw {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let (tag, size) = self.message();
        let mut raw = serializer.serialize_struct("RecRaw", 6)?;
        raw.serialize_field("etype", &self.etype)?;
        raw.serialize_field("data", &self.data)?;
        raw.serialize_field("srcloc", &self.srcloc)?;
        raw.serialize_field("string", &self.string)?;
        raw.serialize_field("msg_tag", &tag)?;
        raw.serialize_field("msg_size", &size)?;
        raw.end()
    }
}

/// `42 640`, the string of a raw send or receive.
#[inline]
fn tag_and_size(text: &[u8]) -> (Option<i32>, Option<i32>) {
    // The string is too short for whole words to pay.
    fn signed(text: &[u8]) -> Option<(&[u8], i32)> {
        let (digits, sign) = match text.trim_ascii_start() {
            [b'-', digits @ ..] => (digits, -1),
            [b'+', digits @ ..] | digits => (digits, 1),
        };
        let (rest, magnitude) = nom::character::complete::u32::<_, ()>(digits).ok()?;
        let value = i32::try_from(sign * i64::from(magnitude)).ok()?;
        matches!(rest, [] | [b' ', ..]).then_some((rest, value))
    }
    let Some((rest, tag)) = signed(text) else { return (None, None) };
    (Some(tag), signed(rest).map(|(_, size)| size))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn raw(etype: i32, string: &str) -> RecRaw {
        RecRaw { etype, data: 1, srcloc: 900, string: string.into() }
    }

    #[test]
    fn only_a_message_has_a_tag_and_a_clone_keeps_it() {
        assert_eq!(raw(RECEIVE, "-1  8").clone().message(), (Some(-1), Some(8)));
        assert_eq!(raw(500, "7 8").message(), (None, None));
    }

    #[test]
    fn missing_numbers_show_the_string() {
        assert_eq!(raw(SEND, "7").message(), (Some(7), None));
        for text in ["", "x 8", "7x 8", "99999999999 8"] {
            assert_eq!(raw(SEND, text).message(), (None, None));
        }
        let shown = "RecRaw[ etype=-101, data=1, srcloc=900, string=7 ]";
        assert_eq!(raw(SEND, "7").to_string(), shown);
    }
}
