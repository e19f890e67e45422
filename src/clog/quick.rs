//! The quick path, for the events and messages that lie whole in the buffer.

use std::mem::ManuallyDrop;

use byteorder::ByteOrder;

use super::grammar::{self, Layout};
use super::local::Corrections;
use super::record::Record;

/// The size of a record with cargo.
pub(super) const LONGEST_EVENT: usize = 64;

/// Evaluates `$body` with the byte order of `$blocks` as a type and its layout as a constant. Each
/// pair of them thus gets a parser of its own, in which the sizes are constants.
macro_rules! specialized {
    ($blocks:expr, |$order:ident, $layout:ident| $body:expr) => {
        specialized!($blocks, $order, $layout, $body, [
            Clog1 _ BigEndian,
            EarlyClog2 true BigEndian,
            EarlyClog2 false LittleEndian,
            Clog2 true BigEndian,
            Clog2 false LittleEndian
        ])
    };
    ($blocks:expr, $order:ident, $layout:ident, $body:expr, [$($name:ident $is_big:tt $type:ident),*]) => {
        match ($blocks.layout, $blocks.is_big_endian) {
            $((Layout::$name, $is_big) => {
                type $order = byteorder::$type;
                let $layout = Layout::$name;
                $body
            })*
        }
    };
}
pub(super) use specialized;

/// If a sound event starts `window`, which is at `offset` in the file, gives it and its length to `then`.
#[inline(always)]
pub(super) fn event<O: ByteOrder, T>(
    layout: Layout,
    corrections: Option<&Corrections>,
    offset: u64,
    window: &[u8; LONGEST_EVENT],
    then: impl FnOnce(Record, usize) -> T,
) -> Option<T> {
    // The older layouts have no per-rank files, so their parsers need no code for corrections.
    let corrections = corrections.filter(|_| layout.has_communicators());
    let (body, head) = grammar::head::<O>(layout, window).ok()?;
    if !corrections.map_or(head.time, |it| head.time + it.shift()).is_finite() {
        return None;
    }
    let parsed = grammar::event_body::<O, _>(
        layout,
        &head,
        body,
        #[inline(always)]
        |rest, kind| {
            let mut record = head.record(offset, kind);
            if let Some(corrections) = corrections {
                // An event owns no memory. If a panic had to drop it, it could not stay in registers.
                let mut event = ManuallyDrop::new(record);
                corrections.apply(&mut event);
                record = ManuallyDrop::into_inner(event);
            }
            then(record, LONGEST_EVENT - rest.len())
        },
    );
    Some(parsed.ok()?.1)
}
