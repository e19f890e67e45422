//! From an event's name to the grammar of its payload.

use super::header::Dialect;
use super::payload::{self, owned_runtime, owned_wakeup};
use super::switch::switch;
use super::{graph, other};
use crate::parse::pace::Pace::{self, Quick, Thorough};
use crate::parse::text::{Span, rest_of_line, skip_blanks, token};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::{Event, EventKind};

/// More than a quick payload can take, with room to load a word after it.
pub(super) const PAYLOAD_WINDOW: usize = 256;

/// The events that have a payload type.
#[derive(Clone, Copy, PartialEq)]
enum Typed {
    Switch,
    Waking,
    Wakeup,
    WakeupNew,
    StatRuntime,
    MigrateTask,
    ProcessFork,
    ProcessExec,
    ProcessExit,
    BlockedReason,
    TaskRename,
}

/// The commonest come first.
const LABELS: [(&str, Typed); 11] = [
    ("sched_switch:", Typed::Switch),
    ("sched_stat_runtime:", Typed::StatRuntime),
    ("sched_waking:", Typed::Waking),
    ("sched_wakeup:", Typed::Wakeup),
    ("sched_migrate_task:", Typed::MigrateTask),
    ("sched_wakeup_new:", Typed::WakeupNew),
    ("sched_process_fork:", Typed::ProcessFork),
    ("sched_process_exec:", Typed::ProcessExec),
    ("sched_process_exit:", Typed::ProcessExit),
    ("sched_blocked_reason:", Typed::BlockedReason),
    ("task_rename:", Typed::TaskRename),
];

/// Whether `word` could be a typed event's name that was cut short.
pub(super) fn starts_a_typed_name(word: &[u8]) -> bool {
    LABELS.iter().any(|(label, _)| label.as_bytes().starts_with(word))
}

/// False only if the body at `input` is surely no switch. The 2.6 tracer's starts with a digit.
#[inline(always)]
pub(super) fn may_be_a_switch(input: &[u8]) -> bool {
    let name = input.strip_prefix(b"sched:").unwrap_or(input);
    name.starts_with(b"sched_sw") || input.first().is_some_and(u8::is_ascii_digit)
}

/// `sched_switch:` or `sched:sched_switch/call-graph=no/:`, and the spaces up to the payload.
#[inline(always)]
fn label(pace: Pace, input: &[u8]) -> Parsed<'_, Typed> {
    let name = input.strip_prefix(b"sched:").or(input.strip_prefix(b"task:")).unwrap_or(input);
    let is_perf = name.len() < input.len();
    // Spelled out, so that each test is a comparison with a constant and moves on by a constant.
    macro_rules! try_each {
        ($($index:literal)*) => {$(
            let (label, typed) = LABELS[$index];
            if let Some(rest) = name.strip_prefix(label.as_bytes()) {
                return Ok((payload_start(pace, rest, (!is_perf).then_some(label.len()))?.0, typed));
            }
        )*};
    }
    try_each!(0 1 2 3 4 5 6 7 8 9 10);
    pace.slow_down()?;
    if is_perf
        && let (rest, word) = token().run(name)?
        && let Some(terms) = word.bytes().strip_suffix(b"/:")
        && let Some(name) = terms.split(|&byte| byte == b'/').next()
        && let Some((_, typed)) =
            LABELS.iter().find(|(it, _)| it.as_bytes().strip_suffix(b":") == Some(name))
    {
        return Ok((payload_start(pace, rest, None)?.0, *typed));
    }
    expected("a typed event", input)
}

/// The spaces after a label. Any more belong to a name.
///
/// `label_len` is that of a label that trace-cmd may have padded, which perf's never is.
#[inline(always)]
pub(super) fn payload_start(pace: Pace, input: &[u8], label_len: Option<usize>) -> Parsed<'_, ()> {
    /// The width of a padded label, with the space after it.
    const PADDED: usize = 22;
    let padding = label_len.map_or(1, |len| PADDED - len);
    let input = match pace.window(input)? {
        [b' ', b' '] if !pace.word(input, 0)?.is(b' ') & ((1 << padding) - 1) == 0 => {
            &input[padding..]
        }
        [b' ' | b'\t', _] => &input[1..],
        _ => return expected("a payload", input),
    };
    // trace-cmd says so and prints the raw fields if it cannot apply the print format.
    match pace {
        Quick => Ok((input, ())),
        Thorough => Ok((input.strip_prefix(b"[FAILED TO PARSE] ").unwrap_or(input), ())),
    }
}

/// The rest of a record from its event's name, through the line feed, into `event`.
///
/// Unless `ALL` is set, most events that are no switch are only checked, and the result is false.
#[inline(always)]
pub(super) fn body<'a, const ALL: bool>(
    input: &'a [u8],
    dialect: Dialect,
    event: &mut Event,
) -> Parsed<'a, bool> {
    let in_comment = dialect == Dialect::Graph;
    if let Some(window) = input.first_chunk()
        && let Some((len, is_built)) = quick_payload::<ALL>(window, event)
    {
        match &input[len..] {
            [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] if !in_comment => {
                return Ok((rest, is_built));
            }
            more => {
                if let Ok((rest, ())) = store_trailer(more, in_comment, event) {
                    return Ok((rest, is_built));
                }
            }
        }
    }
    thorough_body::<ALL>(input, dialect, event)
}

/// The length of a label and its payload, and whether the event was built.
#[inline(never)]
fn quick_payload<const ALL: bool>(
    window: &[u8; PAYLOAD_WINDOW],
    event: &mut Event,
) -> Option<(usize, bool)> {
    let (input, typed) = label(Quick, window).ok()?;
    let (rest, is_built) = common_payload::<ALL>(Quick, typed, input, event).ok()?;
    Some((PAYLOAD_WINDOW - rest.len(), is_built))
}

#[inline(never)]
fn thorough_body<'a, const ALL: bool>(
    input: &'a [u8],
    dialect: Dialect,
    event: &mut Event,
) -> Parsed<'a, bool> {
    if dialect != Dialect::Graph && !input.starts_with(b"sched") && !input.starts_with(b"task") {
        return other::other::<ALL>(input, dialect, event);
    }
    match label(Thorough, input) {
        Ok((input, typed)) => {
            let (input, _) = thorough_payload(typed, input, event)?;
            Ok((store_trailer(input, dialect == Dialect::Graph, event)?.0, true))
        }
        // A typed event's name with nothing after it is a line that was cut.
        Err(error) if has_typed_label(input) => Err(error),
        Err(_) if dialect == Dialect::Graph => graph::other(input, event),
        Err(_) => other::other::<ALL>(input, dialect, event),
    }
}

fn has_typed_label(input: &[u8]) -> bool {
    let name = input.strip_prefix(b"sched:").or(input.strip_prefix(b"task:")).unwrap_or(input);
    LABELS.iter().any(|(label, _)| name.starts_with(label.as_bytes()))
        || (name.len() < input.len() && matches!(name, [] | [b'\r' | b'\n', ..]))
}

/// The payloads that make up nearly all of a trace.
#[inline(always)]
fn common_payload<'a, const ALL: bool>(
    pace: Pace,
    typed: Typed,
    input: &'a [u8],
    event: &mut Event,
) -> Parsed<'a, bool> {
    macro_rules! store {
        ($wanted:expr, $payload:expr, |$value:ident| $kind:expr) => {{
            let (rest, $value) = $payload.run(input)?;
            if $wanted {
                event.kind = $kind;
            }
            Ok((rest, $wanted))
        }};
    }
    match typed {
        Typed::Switch => store!(true, switch(pace, event.tid), |it| EventKind::Switch(it.owned())),
        Typed::Waking => {
            store!(ALL, payload::wakeup(pace), |it| EventKind::Waking(owned_wakeup(it)))
        }
        Typed::Wakeup => {
            store!(ALL, payload::wakeup(pace), |it| EventKind::Wakeup(owned_wakeup(it)))
        }
        Typed::StatRuntime => {
            store!(ALL, payload::stat_runtime(pace), |it| EventKind::StatRuntime(owned_runtime(it)))
        }
        Typed::MigrateTask => {
            store!(ALL, payload::migrate_task(pace), |it| EventKind::MigrateTask(it))
        }
        _ => expected("a common event", input),
    }
}

#[inline(never)]
fn thorough_payload<'a>(typed: Typed, input: &'a [u8], event: &mut Event) -> Parsed<'a, bool> {
    use nom::Parser;
    let (rest, kind) = match typed {
        Typed::WakeupNew => {
            payload::wakeup(Thorough).map(owned_wakeup).map(EventKind::WakeupNew).run(input)
        }
        Typed::ProcessFork => payload::process_fork.map(EventKind::ProcessFork).run(input),
        Typed::ProcessExec => payload::process_exec.map(EventKind::ProcessExec).run(input),
        Typed::ProcessExit => payload::process_exit.map(EventKind::ProcessExit).run(input),
        Typed::BlockedReason => payload::blocked_reason.map(EventKind::BlockedReason).run(input),
        Typed::TaskRename => payload::task_rename.map(EventKind::TaskRename).run(input),
        _ => return common_payload::<true>(Thorough, typed, input, event),
    }?;
    event.kind = kind;
    Ok((rest, true))
}

#[inline(never)]
fn store_trailer<'a>(input: &'a [u8], in_comment: bool, event: &mut Event) -> Parsed<'a, ()> {
    let (rest, extra) = trailer(input, in_comment)?;
    event.extra = extra.name();
    Ok((rest, ()))
}

/// Whatever follows the known fields, through the line feed. function_graph closes a comment there.
#[inline(always)]
pub(super) fn trailer(input: &[u8], in_comment: bool) -> Parsed<'_, Span<'_>> {
    let from = skip_blanks(input);
    let (rest, text) = rest_of_line().run(from)?;
    let text = match text.bytes().strip_suffix(b"*/") {
        Some(text) if in_comment => text.trim_ascii_end(),
        None if in_comment => return expected("`*/`", &from[text.len..]),
        _ => text.bytes(),
    };
    // A time column here means that a line feed was lost, and this is the next record.
    let has_colon =
        crate::parse::scan::position(from, |word| word.is(b':') | word.is(b'\n')) < text.len();
    let has_time = has_colon && text.windows(3).any(|it| matches!(it, [b'0'..=b'9', b':', b' ']));
    let runs_on = from.len() == input.len() && !text.is_empty();
    if runs_on || has_time {
        return expected("the end of the line", input);
    }
    Ok((rest, Span { from, len: text.len() }))
}
