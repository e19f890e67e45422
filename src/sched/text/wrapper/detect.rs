//! Telling from the first bytes of scheduler text what is wrapped round it.

use bstr::ByteSlice;

use super::colour::{self, Coloured};
use super::extract::Extract;
use super::json::{self, Json};
use super::page::Page;
use super::script_string::{self, BareString};
use crate::detect::require_text;
use crate::error::ErrorKind;
use crate::format::Format;
use crate::sched::text::header::dialect;
use crate::signs::without_byte_order_mark;

/// The wrapper of text that starts with `head`, if it has one. It fails if this is no scheduler text.
pub(super) fn wrapper(head: &[u8]) -> Result<Option<Box<dyn Extract>>, ErrorKind> {
    require_text(head, Format::Sched)?;
    let text = without_byte_order_mark(head).trim_ascii_start();
    let starts = |tag: &str| {
        text.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag.as_bytes()))
    };
    let wrapper: Box<dyn Extract> = if starts("<!DOCTYPE") || starts("<html") {
        Box::<Page>::default()
    } else if json::opens(text) && (text.contains_str(json::KEY) || dialect(head).is_none()) {
        // The test for a header is there because a task may have a name that opens like JSON.
        Box::<Json>::default()
    } else if colour::shows_in(head) {
        Box::new(Coloured)
    } else if script_string::shows_in(head) {
        Box::new(BareString)
    } else {
        return Ok(None);
    };
    Ok(Some(wrapper))
}

/// Whether a file that starts with `head` is scheduler text with no wrapper.
pub(in crate::sched) fn is_plain(head: &[u8]) -> bool {
    matches!(wrapper(head), Ok(None))
}
