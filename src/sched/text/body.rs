//! From an event's label to the grammar of its payload.
//!
//! An event is large, so its payload is stored into it rather than returned.

use super::header::columns::Dialect;
use super::payload::label::{Ending, Padding, padding, trailer};
use super::payload::{self, other, switch};
use crate::parse::pace::{Pace, Quick, QuickHex, Thorough};
use crate::parse::text::token;
use crate::parse::{Parsed, Rule, expected};
use crate::sched::event::{Event, EventKind, OtherEvent, Wanted, typed_events};

/// More than a label and its padding take.
const LABEL_WINDOW: usize = 32;

/// More than a quick payload can take, with room to load a word after it.
pub(super) const PAYLOAD_WINDOW: usize = 256;

type Window = [u8; PAYLOAD_WINDOW];

/// Whether a record's payload is now in the event.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Stored,
    OnlyChecked,
}

/// One row of the table of typed events, for the rows that are compiled for speed.
trait Common {
    const IS_SWITCH: bool;
    fn parse(pace: impl Pace, input: &[u8]) -> Parsed<'_, EventKind>;
    /// The text after the payload. With no `EventKind` to drop, no value has to be worked out.
    fn check(input: &[u8]) -> Option<&[u8]>;
}

/// One row of the table, at the thorough pace.
struct Typed {
    subsystem: &'static str,
    name: &'static str,
    parse: fn(&[u8]) -> Parsed<'_, EventKind>,
}

/// If a `common` event's label is at the start of `$input`, returns from the function with its body.
macro_rules! try_label {
    (rare $($unused:tt)*) => {};
    (common $variant:ident $parser:ident $subsystem:literal $name:literal, $input:ident $dialect:ident $wanted:ident $event:ident) => {{
        struct Row;
        impl Common for Row {
            const IS_SWITCH: bool = matches!($name.as_bytes(), b"sched_switch");

            #[inline(always)]
            fn parse(pace: impl Pace, input: &[u8]) -> Parsed<'_, EventKind> {
                let (rest, payload) = payload::$parser(pace, input)?;
                Ok((rest, EventKind::$variant(payload)))
            }

            #[inline(always)]
            fn check(input: &[u8]) -> Option<&[u8]> {
                Some(payload::$parser(Quick, input).ok()?.0)
            }
        }
        // Each label is compared as a constant, and the text moves on by a constant.
        if $dialect == Dialect::Perf {
            if let Some(rest) = $input.strip_prefix(concat!($subsystem, ":", $name, ":").as_bytes())
            {
                return quick_payload::<Row>(rest, Padding::OneSpace, $wanted, $event);
            }
        } else if let Some(rest) = $input.strip_prefix(concat!($name, ":").as_bytes()) {
            return quick_payload::<Row>(rest, Padding::OfLabel($name.len() + 1), $wanted, $event);
        }
    }};
}

macro_rules! define_dispatch {
    ($($(#[$doc:meta])* $variant:ident $payload:tt $subsystem:literal $name:literal $parser:ident $frequency:ident $names:tt;)*) => {
        const TYPED: &[Typed] = &[$(Typed {
            subsystem: $subsystem,
            name: $name,
            parse: |input| payload::$parser(Thorough, input).map(|(rest, it)| (rest, EventKind::$variant(it))),
        }),*];

        /// The label and the payload of a common event.
        #[inline(always)]
        fn quick_label<'a>(
            input: &'a [u8; LABEL_WINDOW + PAYLOAD_WINDOW],
            dialect: Dialect,
            wanted: Wanted,
            event: &mut Event,
        ) -> Option<(&'a [u8], Outcome)> {
            $(try_label!($frequency $variant $parser $subsystem $name, input dialect wanted event);)*
            None
        }
    };
}
typed_events!(define_dispatch);

/// A common event from its label through the line feed. `None` says nothing about the record.
#[inline(always)]
pub(super) fn quick<'a>(
    input: &'a [u8],
    dialect: Dialect,
    wanted: Wanted,
    event: &mut Event,
) -> Option<(&'a [u8], Outcome)> {
    let window = input.first_chunk()?;
    let (left, outcome) = quick_label(window, dialect, wanted, event)?;
    let rest = match (&input[window.len() - left.len()..], ending(dialect)) {
        ([b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..], Ending::Line)
        | ([b' ', b'*', b'/', b'\n', rest @ ..], Ending::Comment) => rest,
        (more, ending) => store_trailer(more, ending, event).ok()?.0,
    };
    Some((rest, outcome))
}

#[inline]
fn ending(dialect: Dialect) -> Ending {
    if dialect == Dialect::Graph { Ending::Comment } else { Ending::Line }
}

#[inline(always)]
fn quick_payload<'a, Row: Common>(
    input: &'a [u8],
    spaces: Padding,
    wanted: Wanted,
    event: &mut Event,
) -> Option<(&'a [u8], Outcome)> {
    let (input, ()) = padding(Quick, input, spaces).ok()?;
    let window = input.first_chunk()?;
    let (len, outcome) = if Row::IS_SWITCH || wanted == Wanted::All {
        (store_payload::<Row>(Quick, window, event), Outcome::Stored)
    } else {
        (check_payload::<Row>(window), Outcome::OnlyChecked)
    };
    let len = len.or_else(|| store_payload::<Row>(QuickHex, window, event))?;
    Some((&input[len..], outcome))
}

/// Parses the payload at the start of `window` into `event`, and gives its length.
#[inline(never)]
fn store_payload<Row: Common>(
    pace: impl Pace,
    window: &Window,
    event: &mut Event,
) -> Option<usize> {
    let mut rest = &window[..];
    event.kind.set_with(
        #[inline(always)]
        || {
            let (left, kind) = Row::parse(pace, window).ok()?;
            rest = left;
            Some(kind)
        },
    )?;
    Some(PAYLOAD_WINDOW - rest.len())
}

/// The length of the payload at the start of `window`, if it is sound.
#[inline(never)]
fn check_payload<Row: Common>(window: &Window) -> Option<usize> {
    Row::check(window).map(|rest| PAYLOAD_WINDOW - rest.len())
}

/// Any event from its label through the line feed, into `event`, which has its header.
#[inline(never)]
pub(super) fn thorough<'a>(
    input: &'a [u8],
    dialect: Dialect,
    wanted: Wanted,
    event: &mut Event,
) -> Parsed<'a, Outcome> {
    if let Some((typed, payload)) = typed_label(input)? {
        let (mut rest, mut kind) = (typed.parse)(payload).or_else(|error| {
            let half = switch::switch_in(payload).ok().filter(|_| typed.name == "sched_switch");
            half.map(|(rest, it)| (rest, EventKind::SwitchIn(it))).ok_or(error)
        })?;
        if let (EventKind::Switch(first), Some(tid)) = (&mut kind, event.tid)
            && let Some(other) = switch::reading_for(tid, first, payload)
        {
            (rest, *first) = other;
        }
        event.kind = kind;
        return Ok((store_trailer(rest, ending(dialect), event)?.0, Outcome::Stored));
    }
    if dialect == Dialect::Graph {
        let (rest, kind) = other::in_graph(input)?;
        event.kind = kind;
        return Ok((rest, Outcome::Stored));
    }
    if let Some([] | [b'\r' | b'\n', ..]) = input.strip_prefix(b"sched:") {
        return expected("an event name", input);
    }
    let Some((rest, plain)) = other::plain(input) else {
        return other::unusual(input, dialect, event).map(|(rest, ())| (rest, Outcome::Stored));
    };
    // The lines under a message belong to it, whether or not it is wanted.
    if wanted == Wanted::Switches && !is_message(plain.label.bytes()) {
        return Ok((rest, Outcome::OnlyChecked));
    }
    event.kind = EventKind::Other(OtherEvent::new(plain.label.name(), plain.payload.name()));
    Ok((rest, Outcome::Stored))
}

/// Whether `label` is one that trace-cmd gives to free text, which may hold line feeds.
#[inline]
pub(super) fn is_message(label: &[u8]) -> bool {
    matches!(label, b"bprint" | b"bputs" | b"print")
}

/// The typed event whose label is at `input`, and the start of its payload. The label may have a
/// subsystem, and then perf's terms too: `sched:sched_switch/call-graph=no/:`.
#[inline]
fn typed_label(
    input: &[u8],
) -> Result<Option<(&'static Typed, &[u8])>, nom::Err<crate::parse::Mismatch>> {
    if !TYPED.iter().any(|it| {
        input.starts_with(&it.name.as_bytes()[..2]) || input.starts_with(it.subsystem.as_bytes())
    }) {
        return Ok(None);
    }
    for typed in TYPED {
        let after_subsystem =
            input.strip_prefix(typed.subsystem.as_bytes()).and_then(|it| it.strip_prefix(b":"));
        let Some(rest) = after_subsystem.unwrap_or(input).strip_prefix(typed.name.as_bytes())
        else {
            continue;
        };
        let (rest, spaces) = match (rest, after_subsystem) {
            ([b':', rest @ ..], None) => (rest, Padding::OfLabel(typed.name.len() + 1)),
            ([b':', rest @ ..], Some(_)) => (rest, Padding::OneSpace),
            ([b'/', ..], Some(_)) => match token().run(rest)? {
                (rest, terms) if terms.bytes().ends_with(b"/:") => (rest, Padding::OneSpace),
                _ => continue,
            },
            _ => continue,
        };
        return Ok(Some((typed, padding(Thorough, rest, spaces)?.0)));
    }
    Ok(None)
}

#[inline(never)]
fn store_trailer<'a>(input: &'a [u8], ending: Ending, event: &mut Event) -> Parsed<'a, ()> {
    let (rest, extra) = trailer(input, ending)?;
    event.extra = extra.name();
    Ok((rest, ()))
}
