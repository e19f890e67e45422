//! From an event's label to the grammar of its payload.

use super::header::{Dialect, Header};
use super::switch::switch;
use super::{other, payload};
use crate::parse::scan::Word;
use crate::parse::text::{Span, rest_of_line, skip_blanks};
use crate::parse::{Parsed, Rule, expected, inlined, rule};
use crate::sched::EventKind;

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
const TYPED: [(&str, Typed); 11] = [
    ("sched_switch", Typed::Switch),
    ("sched_stat_runtime", Typed::StatRuntime),
    ("sched_waking", Typed::Waking),
    ("sched_wakeup", Typed::Wakeup),
    ("sched_migrate_task", Typed::MigrateTask),
    ("sched_wakeup_new", Typed::WakeupNew),
    ("sched_process_fork", Typed::ProcessFork),
    ("sched_process_exec", Typed::ProcessExec),
    ("sched_process_exit", Typed::ProcessExit),
    ("sched_blocked_reason", Typed::BlockedReason),
    ("task_rename", Typed::TaskRename),
];

/// The event of a label such as `sched_switch:` or `sched:sched_switch/call-graph=no/:`.
#[inline(always)]
fn typed(label: &[u8]) -> Option<Typed> {
    let label = label.strip_suffix(b":")?;
    let name = label.strip_prefix(b"sched:").or(label.strip_prefix(b"task:")).unwrap_or(label);
    let name = match name {
        [.., b'/'] => name.split(|&byte| byte == b'/').next()?,
        _ => name,
    };
    // A plain loop unrolls into comparisons with constants.
    for (known, typed) in &TYPED {
        if name == known.as_bytes() {
            return Some(*typed);
        }
    }
    None
}

/// Whether `word` could be a typed event's name that was cut short.
pub(super) fn starts_a_typed_name(word: &[u8]) -> bool {
    TYPED.iter().any(|(name, _)| name.as_bytes().starts_with(word))
}

/// The rest of the record after its label: what it says, and any text after the known fields.
#[inline(always)]
pub(super) fn body<'a, const ALL: bool>(
    input: &'a [u8],
    header: &Header<'a>,
    dialect: Dialect,
) -> Parsed<'a, (Option<EventKind>, Span<'a>)> {
    let label = header.columns.label;
    let Some(typed) = typed(label.bytes()) else {
        let (rest, kind) = other::other::<ALL>(input, header.comm, label, dialect)?;
        return Ok((rest, (kind, Span::default())));
    };
    let input = payload_start(input, label.bytes());
    let end = || trailer(dialect == Dialect::Graph);
    // Each arm finishes the line before it builds its value, so nothing is built and then dropped.
    macro_rules! event {
        ($payload:expr, $wanted:expr, |$value:ident| $kind:expr) => {{
            let (rest, ($value, extra)) = ($payload, end()).run(input)?;
            Ok((rest, (if $wanted { Some($kind) } else { None }, extra)))
        }};
    }
    match typed {
        Typed::Switch => event!(switch(header.columns.tid), true, |v| EventKind::Switch(v.owned())),
        Typed::Waking | Typed::Wakeup | Typed::WakeupNew => event!(payload::wakeup(), ALL, |v| {
            let wakeup = payload::owned_wakeup(v);
            match typed {
                Typed::Waking => EventKind::Waking(wakeup),
                Typed::Wakeup => EventKind::Wakeup(wakeup),
                _ => EventKind::WakeupNew(wakeup),
            }
        }),
        Typed::StatRuntime => {
            event!(payload::stat_runtime(), ALL, |v| EventKind::StatRuntime(
                payload::owned_runtime(v)
            ))
        }
        Typed::MigrateTask => {
            event!(rule(payload::migrate_task), ALL, |v| EventKind::MigrateTask(v))
        }
        Typed::ProcessFork => event!(payload::process_fork, ALL, |v| EventKind::ProcessFork(v)),
        Typed::ProcessExec => event!(payload::process_exec, ALL, |v| EventKind::ProcessExec(v)),
        Typed::ProcessExit => event!(payload::process_exit, ALL, |v| EventKind::ProcessExit(v)),
        Typed::BlockedReason => {
            event!(payload::blocked_reason, ALL, |v| EventKind::BlockedReason(v))
        }
        Typed::TaskRename => event!(payload::task_rename, ALL, |v| EventKind::TaskRename(v)),
    }
}

/// Steps over the spaces after `label`. Any more belong to a name.
#[inline(always)]
pub(super) fn payload_start<'a>(input: &'a [u8], label: &[u8]) -> &'a [u8] {
    /// trace-cmd pads a label to this width, with the space after it. The others print one space.
    const PADDED: usize = 22;
    let input = match input {
        // perf's labels have a subsystem, and are never padded.
        [b' ', b' ', ..] if !label.starts_with(b"sched:") => {
            let spaces = Word::first(input).is(b' ').trailing_ones() as usize;
            let padding = PADDED.saturating_sub(label.len()).max(1);
            &input[if spaces >= padding { padding } else { 1 }..]
        }
        [b' ' | b'\t', rest @ ..] | rest => rest,
    };
    // trace-cmd says so and prints the raw fields if it cannot apply the print format.
    input.strip_prefix(b"[FAILED TO PARSE] ").unwrap_or(input)
}

/// Whatever follows the known fields, through the line feed. function_graph closes a comment there.
#[inline(always)]
pub(super) fn trailer<'a>(in_comment: bool) -> impl Rule<'a, Span<'a>> {
    inlined!(|input| match input {
        [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] | rest @ [] if !in_comment => {
            Ok((rest, Span::default()))
        }
        _ => trailing_text(input, in_comment),
    })
}

#[inline(never)]
fn trailing_text(input: &[u8], in_comment: bool) -> Parsed<'_, Span<'_>> {
    let from = skip_blanks(input);
    let (rest, text) = rest_of_line().run(from)?;
    let text = match text.bytes().strip_suffix(b"*/") {
        Some(text) if in_comment => text.trim_ascii_end(),
        None if in_comment => return expected("`*/`", &from[text.len..]),
        _ => text.bytes(),
    };
    // A time column here means that a line feed was lost, and this is the next record.
    let is_time = |colon: usize| {
        colon > 0 && text[colon - 1].is_ascii_digit() && from.get(colon + 1) == Some(&b' ')
    };
    let runs_on = from.len() == input.len() && !text.is_empty();
    if runs_on || (text.contains(&b':') && memchr::memchr_iter(b':', text).any(is_time)) {
        return expected("the end of the line", input);
    }
    Ok((rest, Span { from, len: text.len() }))
}
