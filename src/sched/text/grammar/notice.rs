//! Lines that have no header.

use bstr::ByteSlice;
use nom::Parser;
use nom::branch::alt;
use nom::combinator::opt;

use crate::parse::scan::position;
use crate::parse::text::{
    between, blanks, digits, end_of_line, field, first_line, literal, rest_of_line, skip_blanks,
    token, unsigned,
};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::{Event, EventKind, Lost};

/// `CPU:1 [LOST 310 EVENTS]`, `CPU:1 [625 EVENTS DROPPED]` or `##### CPU 2 buffer started ####`.
pub(in crate::sched) fn lost(input: &[u8], line: u64) -> Parsed<'_, Event> {
    let (input, instance) = match token().run(skip_blanks(input))? {
        (rest, word) if word.bytes().ends_with(b":") => (rest, &word.from[..word.len - 1]),
        _ => (input, &[][..]),
    };
    let count = || opt(between("", unsigned(), " "));
    let counts = alt((between("LOST ", count(), "EVENTS"), between("", count(), "EVENTS DROPPED")));
    let notice = (field("CPU:", unsigned()), between(" [", counts, "]"));
    let overwritten =
        between("##### CPU ", unsigned(), " buffer started ####").map(|cpu| (cpu, None));
    let (rest, ((), (cpu, count), ())) =
        (blanks(), alt((notice, overwritten)), end_of_line).run(input)?;
    let kind = EventKind::Lost(Lost { count });
    let event = Event { cpu: Some(cpu), instance: instance.into(), kind, ..Event::blank(line) };
    Ok((rest, event))
}

/// Whether the first line is a comment, or something else that the tools print between events.
pub(in crate::sched) fn is_non_event(input: &[u8]) -> bool {
    // Files that were joined with `cat` can each have a byte order mark.
    let line = first_line(input).trim_ascii();
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);

    let banner = alt((
        field("version = ", digits),
        between("CPU ", digits, " is empty"),
        literal("TRACE:"),
        literal("PERF_RECORD_FINISHED_ROUND"),
    ));
    match line {
        [] | [b'#', ..] => true,
        // function_graph draws a box round `2)  <idle>-0  =>  rcu_pre-15`, and arrows at interrupts.
        [b'-', ..] => position(line, |word| word.is_not(b'-')) == line.len(),
        [b'0'..=b'9', ..]
            if line.ends_with(b"==========> |") || line.ends_with(b"<========== |") =>
        {
            true
        }
        [b'0'..=b'9', ..] => {
            // A long thread id, or an editor, moves the arrow.
            let has_arrow = || line.contains_str(" => ") && !line.contains_str("/*");
            task_change(line).is_ok() || ((digits, literal(") ")).run(line).is_ok() && has_arrow())
        }
        _ => line.starts_with(b"capturing trace...") || (banner, end_of_line).run(line).is_ok(),
    }
}

/// The four lines that function_graph prints at each switch: a rule, a [`task_change`], a rule and a
/// blank line. They are a third of its output, and each alone is a non-event as well.
pub(in crate::sched) fn task_box(input: &[u8]) -> Parsed<'_, ()> {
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

/// Whether the first line is likelier to be a damaged record than a title or a shell prompt.
pub(in crate::sched) fn resembles_a_record(input: &[u8]) -> bool {
    crate::signs::resembles_an_event(first_line(input))
}
