//! From an event's name to the grammar of its payload.

use nom::Parser;

use super::header::Dialect;
use super::payload::{self, owned_runtime, owned_wakeup};
use super::switch::{Switch, switch};
use super::{graph, other};
use crate::parse::pace::Pace::{self, Quick, Thorough};
use crate::parse::text::{Span, rest_of_line, skip_blanks, token};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::{Event, EventKind};

/// More than a label and its padding take.
const LABEL_WINDOW: usize = 32;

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

/// Reads a label such as `sched:sched_switch:`, and hands the typed event and the text after the
/// colon to `then`, with the length of the label if trace-cmd may have padded it.
#[inline(always)]
fn label<'a, T>(
    input: &'a [u8],
    mut then: impl FnMut(Typed, &'a [u8], Option<usize>) -> T,
) -> Option<T> {
    // Spelled out, so that each test is a comparison with a constant and moves on by a constant.
    macro_rules! try_each {
        ($name:expr, $is_perf:expr, $($index:literal)*) => {{
            $(
                let (label, typed) = LABELS[$index];
                if let Some(rest) = $name.strip_prefix(label.as_bytes()) {
                    return Some(then(typed, rest, (!$is_perf).then_some(label.len())));
                }
            )*
            None
        }};
    }
    match input {
        _ if input.starts_with(b"sched:") => {
            try_each!(input["sched:".len()..], true, 0 1 2 3 4 5 6 7 8 9)
        }
        _ if input.starts_with(b"task:") => try_each!(input["task:".len()..], true, 10),
        _ => try_each!(input, false, 0 1 2 3 4 5 6 7 8 9 10),
    }
}

/// A label with perf's terms in it: `sched:sched_switch/call-graph=no/:`.
fn label_with_terms(input: &[u8]) -> Option<(Typed, &[u8], Option<usize>)> {
    let (rest, word) =
        token().run(input.strip_prefix(b"sched:").or(input.strip_prefix(b"task:"))?).ok()?;
    let name = word.bytes().strip_suffix(b"/:")?.split(|&byte| byte == b'/').next()?;
    let (_, typed) =
        LABELS.iter().find(|(it, _)| it.as_bytes().strip_suffix(b":") == Some(name))?;
    Some((*typed, rest, None))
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
        Thorough => Ok((input.strip_prefix(b"[FAILED TO PARSE] ").unwrap_or(input), ())),
        _ => Ok((input, ())),
    }
}

/// A common event from its name through the line feed, into `event`. Gives the length of the text
/// after it. Unless `ALL` is set, an event that is no switch is only checked, and the flag is false.
#[inline(always)]
pub(super) fn quick<const ALL: bool>(
    input: &[u8],
    dialect: Dialect,
    event: &mut Event,
) -> Option<(usize, bool)> {
    let in_comment = dialect == Dialect::Graph;
    let window = input.first_chunk::<{ LABEL_WINDOW + PAYLOAD_WINDOW }>()?;
    let (left, is_built) = label(
        window,
        #[inline(always)]
        |typed, rest, label_len| {
            let (rest, ()) = payload_start(Quick, rest, label_len).ok()?;
            let window = rest.first_chunk()?;
            let len = match typed {
                Typed::Switch => quick_payload::<true>(|| Typed::Switch, window, event),
                Typed::Waking => quick_payload::<ALL>(|| Typed::Waking, window, event),
                Typed::Wakeup => quick_payload::<ALL>(|| Typed::Wakeup, window, event),
                Typed::StatRuntime => quick_payload::<ALL>(|| Typed::StatRuntime, window, event),
                Typed::MigrateTask => quick_payload::<ALL>(|| Typed::MigrateTask, window, event),
                _ => None,
            }?;
            Some((rest.len() - len, ALL || typed == Typed::Switch))
        },
    )??;
    let rest = match &input[window.len() - left..] {
        [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] if !in_comment => rest,
        [b' ', b'*', b'/', b'\n', rest @ ..] if in_comment => rest,
        more => store_trailer(more, in_comment, event).ok()?.0,
    };
    Some((rest.len(), is_built))
}

/// The length of a payload. `typed` is a closure so that each gets a function of its own.
#[inline(never)]
fn quick_payload<const BUILD: bool>(
    typed: impl Fn() -> Typed,
    window: &[u8; PAYLOAD_WINDOW],
    event: &mut Event,
) -> Option<usize> {
    store_payload::<BUILD>(Quick, typed(), window, event)
        .or_else(|| hex_payload::<BUILD>(typed, window, event))
}

#[inline(never)]
fn hex_payload<const BUILD: bool>(
    typed: impl Fn() -> Typed,
    window: &[u8; PAYLOAD_WINDOW],
    event: &mut Event,
) -> Option<usize> {
    store_payload::<BUILD>(Pace::QuickHex, typed(), window, event)
}

#[inline(always)]
fn store_payload<const BUILD: bool>(
    pace: Pace,
    typed: Typed,
    window: &[u8; PAYLOAD_WINDOW],
    event: &mut Event,
) -> Option<usize> {
    // With the old value gone first, the new one is built in its place.
    if BUILD && !matches!(event.kind, EventKind::Stack) {
        event.kind = EventKind::Stack;
    }
    let (rest, kind) = common_payload(pace, typed, event.tid, window).ok()?;
    if BUILD {
        std::mem::forget(std::mem::replace(&mut event.kind, kind));
    }
    Some(PAYLOAD_WINDOW - rest.len())
}

/// As [`quick`], for any event.
#[inline(never)]
pub(super) fn thorough<'a, const ALL: bool>(
    input: &'a [u8],
    dialect: Dialect,
    event: &mut Event,
) -> Parsed<'a, bool> {
    let typed = label(input, |typed, rest, label_len| (typed, rest, label_len));
    match typed.or_else(|| label_with_terms(input)) {
        Some((typed, input, label_len)) => {
            let (input, kind) =
                any_payload(typed, event.tid, payload_start(Thorough, input, label_len)?.0)?;
            event.kind = kind;
            Ok((store_trailer(input, dialect == Dialect::Graph, event)?.0, true))
        }
        None if dialect == Dialect::Graph => graph::other(input, event),
        None if matches!(input.strip_prefix(b"sched:"), Some([] | [b'\r' | b'\n', ..])) => {
            expected("an event name", input)
        }
        None => other::other::<ALL>(input, dialect, event),
    }
}

/// The payloads that make up nearly all of a trace. `tid` is the header's.
#[inline(always)]
fn common_payload(
    pace: Pace,
    typed: Typed,
    tid: Option<i32>,
    input: &[u8],
) -> Parsed<'_, EventKind> {
    macro_rules! kind {
        ($payload:expr, $variant:ident, $owned:expr) => {{
            let (rest, value) = $payload.run(input)?;
            Ok((rest, EventKind::$variant($owned(value))))
        }};
    }
    match typed {
        Typed::Switch => kind!(switch(pace, tid), Switch, Switch::owned),
        Typed::Waking => kind!(payload::wakeup(pace), Waking, owned_wakeup),
        Typed::Wakeup => kind!(payload::wakeup(pace), Wakeup, owned_wakeup),
        Typed::StatRuntime => kind!(payload::stat_runtime(pace), StatRuntime, owned_runtime),
        Typed::MigrateTask => {
            kind!(payload::migrate_task(pace), MigrateTask, std::convert::identity)
        }
        _ => expected("a common event", input),
    }
}

#[inline(never)]
fn any_payload(typed: Typed, tid: Option<i32>, input: &[u8]) -> Parsed<'_, EventKind> {
    match typed {
        Typed::WakeupNew => {
            payload::wakeup(Thorough).map(owned_wakeup).map(EventKind::WakeupNew).run(input)
        }
        Typed::ProcessFork => payload::process_fork.map(EventKind::ProcessFork).run(input),
        Typed::ProcessExec => payload::process_exec.map(EventKind::ProcessExec).run(input),
        Typed::ProcessExit => payload::process_exit.map(EventKind::ProcessExit).run(input),
        Typed::BlockedReason => payload::blocked_reason.map(EventKind::BlockedReason).run(input),
        Typed::TaskRename => payload::task_rename.map(EventKind::TaskRename).run(input),
        _ => common_payload(Thorough, typed, tid, input),
    }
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
