//! What stands round a typed payload: its label, the padding after that, and the rest of the line.

use crate::parse::pace::Pace;
use crate::parse::scan::position;
use crate::parse::text::{Span, rest_of_line, skip_blanks};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::event::typed_events;

/// What may follow the colon of a label.
#[derive(Clone, Copy)]
pub(in crate::sched::text) enum Padding {
    /// One space, as after a label with its subsystem.
    OneSpace,
    /// One space, or as many as trace-cmd puts after a label of this length.
    OfLabel(usize),
}

/// How a record ends.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::sched::text) enum Ending {
    Line,
    /// function_graph prints an event as a comment, which ends with `*/`.
    Comment,
}

macro_rules! define_names {
    ($($(#[$doc:meta])* $variant:ident $payload:tt $subsystem:literal $name:literal $parser:ident $frequency:ident $names:tt;)*) => {
        const NAMES: &[&str] = &[$($name),*];
    };
}
typed_events!(define_names);

/// Whether `word` could be a typed event's name that was cut short.
pub(super) fn starts_a_typed_name(word: &[u8]) -> bool {
    NAMES.iter().any(|name| name.as_bytes().starts_with(word))
}

/// False only if the body at `input` is surely no switch. The 2.6 tracer's starts with a digit.
#[inline(always)]
pub(in crate::sched::text) fn may_be_a_switch(input: &[u8]) -> bool {
    let name = input.strip_prefix(b"sched:").unwrap_or(input);
    name.starts_with(b"sched_sw") || input.first().is_some_and(u8::is_ascii_digit)
}

/// The spaces after a label. Any more belong to a name.
#[inline(always)]
pub(in crate::sched::text) fn padding(
    pace: impl Pace,
    input: &[u8],
    padding: Padding,
) -> Parsed<'_, ()> {
    /// The width of a padded label, with the space after it.
    const PADDED: usize = 22;
    let spaces = match padding {
        Padding::OneSpace => 1,
        Padding::OfLabel(len) => PADDED.saturating_sub(len).clamp(1, 16),
    };
    let input = match pace.window(input)? {
        [b' ', b' '] if !pace.word(input, 0)?.is(b' ') & ((1 << spaces) - 1) == 0 => {
            &input[spaces..]
        }
        [b' ' | b'\t', _] => &input[1..],
        _ => return expected("a payload", input),
    };
    // trace-cmd says so and prints the raw fields if it cannot apply the print format.
    if pace.is_thorough() {
        return Ok((input.strip_prefix(b"[FAILED TO PARSE] ").unwrap_or(input), ()));
    }
    Ok((input, ()))
}

/// Whatever follows the known fields, through the line feed.
pub(in crate::sched::text) fn trailer(input: &[u8], ending: Ending) -> Parsed<'_, Span<'_>> {
    let from = skip_blanks(input);
    let (rest, text) = rest_of_line().run(from)?;
    let text = match (ending, text.bytes().strip_suffix(b"*/")) {
        (Ending::Line, _) => text.bytes(),
        (Ending::Comment, Some(text)) => text.trim_ascii_end(),
        (Ending::Comment, None) => return expected("`*/`", &from[text.len..]),
    };
    // A time column here means that a line feed was lost, and this is the next record.
    let has_colon = position(from, |word| word.is(b':') | word.is(b'\n')) < text.len();
    let has_time = has_colon && text.windows(3).any(|it| matches!(it, [b'0'..=b'9', b':', b' ']));
    let runs_on = from.len() == input.len() && !text.is_empty();
    if runs_on || has_time {
        return expected("the end of the line", input);
    }
    Ok((rest, Span { from, len: text.len() }))
}
