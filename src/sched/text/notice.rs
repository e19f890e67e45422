//! Lines that have no header.

use bstr::ByteSlice;
use nom::Parser;
use nom::branch::alt;
use nom::combinator::opt;

use super::console;
use super::header::graph;
use crate::parse::pace::Thorough;
use crate::parse::scan::position;
use crate::parse::text::{
    Span, between, blanks, digits, end_of_line, field, first_line, literal, rest_of_line,
    skip_blanks, token, unsigned,
};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::event::{Event, EventKind, Lost};
use crate::signs::{resembles_a_header, without_byte_order_mark};

/// The starts of lines that the tools print among their events, and that say nothing of them.
const CHATTER: [&str; 8] = [
    "capturing trace...",
    "Average wakeup latency: ",
    "Maximum Latency: ",
    "Minimum Latency: ",
    "RT task timings:",
    "Check IO/CPU overload!",
    "(Overruns: ",
    "PERF_RECORD_FINISHED_ROUND",
];

/// What a notice of lost events says.
struct Notice {
    cpu: Option<u32>,
    count: Option<u64>,
}

/// A notice of lost events, as the item for line number `line`.
pub(super) fn lost(input: &[u8], line: u64) -> Parsed<'_, Event> {
    let input = console::message(input).unwrap_or(input);
    let (input, instance) = match token().run(skip_blanks(input))? {
        (rest, word) if word.bytes().ends_with(b":") => (rest, Span { len: word.len - 1, ..word }),
        _ => (input, Span::default()),
    };
    let (input, Notice { cpu, count }) =
        alt((dropped, overwritten, perf_warning)).run(skip_blanks(input))?;
    let (rest, ()) = end_of_line(input)?;
    let kind = EventKind::Lost(Lost { count });
    Ok((rest, Event { cpu, instance: instance.name(), kind, ..Event::blank(line) }))
}

/// `CPU:1 [LOST 310 EVENTS]` or `CPU:1 [625 EVENTS DROPPED]`. The count may be missing.
fn dropped(input: &[u8]) -> Parsed<'_, Notice> {
    let count = || opt(between("", unsigned(), " "));
    let counts = alt((between("LOST ", count(), "EVENTS"), between("", count(), "EVENTS DROPPED")));
    let (input, (cpu, count)) =
        (field("CPU:", unsigned()), between(" [", counts, "]")).run(input)?;
    Ok((input, Notice { cpu: Some(cpu), count }))
}

/// `##### CPU 2 buffer started ####`
fn overwritten(input: &[u8]) -> Parsed<'_, Notice> {
    let (input, cpu) = between("##### CPU ", unsigned(), " buffer started ####").run(input)?;
    Ok((input, Notice { cpu: Some(cpu), count: None }))
}

/// `Processed 9000 events and lost 12 chunks!` or `Processed 9000 samples and lost 1.50%!`
fn perf_warning(input: &[u8]) -> Parsed<'_, Notice> {
    let chunks = between(" events and lost ", digits, " chunks!");
    let share = between(" samples and lost ", (digits, field(".", digits)), "%!").map(drop);
    let (input, _) = (field("Processed ", digits), alt((chunks, share))).run(input)?;
    Ok((input, Notice { cpu: None, count: None }))
}

/// Whether the first line is a comment, or something else that the tools print between events.
pub(super) fn is_non_event(input: &[u8]) -> bool {
    let line = without_byte_order_mark(first_line(input).trim_ascii());
    let banner = alt((
        field("version = ", digits),
        between("CPU ", digits, " is empty"),
        literal("TRACE:"),
        literal("Warning:"),
        between("", digits, " out of order events recorded."),
    ));
    match line {
        [] | [b'#', ..] => true,
        [b'-', ..] => position(line, |word| word.is_not(b'-')) == line.len(),
        _ if is_graph_decoration(line) => true,
        _ => {
            CHATTER.iter().any(|it| line.starts_with_str(it))
                || (banner, end_of_line).run(line).is_ok()
        }
    }
}

/// function_graph draws arrows at an interrupt, and `2)  <idle>-0  =>  rcu_pre-15` at a switch.
fn is_graph_decoration(line: &[u8]) -> bool {
    let unbarred = line.strip_suffix(b" |").unwrap_or(line);
    if unbarred.ends_with(b"==========>") || unbarred.ends_with(b"<==========") {
        return graph::columns(Thorough, line)
            .is_ok_and(|(rest, _)| matches!(rest, [b'=' | b'<', ..]));
    }
    // A long thread id, or an editor, moves the arrow.
    let has_arrow = || line.contains_str(" => ") && !line.contains_str("/*");
    task_change(line).is_ok() || ((digits, literal(") ")).run(line).is_ok() && has_arrow())
}

/// The four lines that function_graph prints at each switch: a rule, a [`task_change`], a rule and a
/// blank line. They are a third of its output, and each alone is a non-event as well.
pub(super) fn task_box(input: &[u8]) -> Parsed<'_, ()> {
    let rule = || literal(" ------------------------------------------\n");
    (rule(), task_change, rule(), literal("\n")).map(drop).run(input)
}

/// `2)    <idle>-0    =>   rcu_pre-15`, in which each task is centred in 14 bytes.
fn task_change(input: &[u8]) -> Parsed<'_, ()> {
    match (blanks(), digits, literal(") "), rest_of_line()).run(input)? {
        (rest, (.., tasks)) if tasks.bytes().get(14..18) == Some(b" => ") => Ok((rest, ())),
        _ => expected("two tasks and an arrow", input),
    }
}

/// Whether the first line is one of `perf script -F +srcline`: `  core.c:6000` or `  libc.so.6[ee137]`.
pub(super) fn is_source_line(input: &[u8]) -> bool {
    let Some(place @ [b'!'..=u8::MAX, ..]) = first_line(input).trim_ascii_end().strip_prefix(b"  ")
    else {
        return false;
    };
    let place = place.strip_suffix(b" (inlined)").unwrap_or(place);
    let has_line_number = place
        .rsplit_once_str(":")
        .is_some_and(|(_, number)| matches!(digits(number), Ok(([], ()))));
    (has_line_number || place.ends_with(b"]"))
        && !place.contains_str(": ")
        && !place.contains_str(" [")
}

/// Whether the first line is one of the kernel's log that is no part of a dumped trace.
pub(super) fn is_other_log_message(input: &[u8]) -> bool {
    console::message(input)
        .map(first_line)
        .is_some_and(|message| !resembles_a_header(message) && !message.contains_str(" ==> "))
}
