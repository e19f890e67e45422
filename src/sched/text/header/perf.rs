//! The header of `perf script`, in which `-F` can leave out any column and add others.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::take_while_m_n;
use nom::combinator::{cond, not, opt, recognize};

use super::columns::{A_HEADER, COMM_WIDTH, Columns, Dialect, Header, Stamp, cpu, period, seconds};
use super::task::{AfterName, named, task};
use crate::parse::pace::{Pace, Thorough};
use crate::parse::text::{
    Span, between, blanks, digits, field, first_line, literal, skip_blanks, token, unsigned,
};
use crate::parse::{Parsed, Rule, expected, inlined};
use crate::sched::text::name::COMM_BYTES;

/// `     Web Content   319/320   [002]    23.929687:          1 `
#[inline(always)]
pub(super) fn header(pace: impl Pace, line: &[u8]) -> Parsed<'_, Header<'_>> {
    let columns = inlined!(|input| {
        let (input, ids) = ids(pace, pace.blanks().run(input)?.0)?;
        let input = match input {
            [b' ', b'[', ..] => &input[1..],
            _ => pace.blanks().run(input)?.0,
        };
        match input {
            [b'[', ..] => {
                let (input, (cpu, ())) = (cpu(pace), pace.blanks()).run(input)?;
                Ok((input, Columns { cpu: Some(cpu), ..ids }))
            }
            _ if is_short(line) => expected(A_HEADER, input),
            _ => Ok((input, ids)),
        }
    });
    let (input, header) = task(pace, Dialect::Perf, line, columns)?;
    // A quick header has a short name, and leaves the label for the body to check.
    if pace.is_thorough() {
        if !is_label(token().run(input)?.1.bytes()) {
            return expected("an event name", input);
        } else if header.comm.len > COMM_BYTES && guest(line).is_ok() {
            return expected(A_HEADER, line);
        }
    }
    Ok((input, header))
}

/// Whether perf would print `word` where the event's name goes.
pub(in crate::sched::text) fn is_label(word: &[u8]) -> bool {
    word.ends_with(b":") || word.starts_with(b"PERF_RECORD_")
}

/// `320` or `319/320`, which are the process id and the thread id.
#[inline(always)]
fn ids(pace: impl Pace, input: &[u8]) -> Parsed<'_, Columns> {
    match id(pace, input)? {
        ([b'/', input @ ..], tgid) => {
            let (input, tid) = id(pace, input)?;
            Ok((input, Columns { tgid, tid, ..Columns::default() }))
        }
        (input, tid) => Ok((input, Columns { tid, ..Columns::default() })),
    }
}

/// `320`, or `-1` for a thread that is gone.
#[inline(always)]
fn id(pace: impl Pace, input: &[u8]) -> Parsed<'_, Option<i32>> {
    match input {
        [b'-', b'1', rest @ ..] => Ok((rest, None)),
        _ => pace.unsigned().run(input).map(|(rest, id)| (rest, Some(id))),
    }
}

/// Whether a header with other columns than the usual ones has the column of ids.
#[derive(Clone, Copy, PartialEq)]
enum Ids {
    Printed,
    LeftOut,
}

/// A header as `-L` or `-F` has changed it: `[002] 23.929687: `. A guest's machine is its instance.
#[inline(never)]
pub(super) fn sparse_header(line: &[u8]) -> Parsed<'_, Header<'_>> {
    if first_line(line).trim_ascii().len() <= COMM_BYTES {
        return expected(A_HEADER, line);
    }
    if let Ok((input, header)) = short_task(line) {
        let (input, time) = seconds(Thorough, skip_blanks(input))?;
        let (input, period) = period(Thorough, input)?;
        return Ok((
            skip_blanks(input),
            Header { stamp: Stamp { time: Some(time), period }, ..header },
        ));
    }
    let (input, instance) = guest(line).unwrap_or((line, Span::default()));
    // Any column could pass for part of a long name, so here names have the kernel's size.
    let with_name = |ids| {
        let found = named(Thorough, Dialect::SparsePerf, input, |input| sparse_columns(ids, input));
        // What ends in a colon is the rest of a time, in a line that has lost its start.
        let is_name = |comm: Span<'_>| comm.len <= COMM_BYTES && !comm.bytes().ends_with(b":");
        found.ok().filter(|(_, header)| is_name(header.comm))
    };
    let nameless = || {
        let (input, AfterName { columns, stamp, .. }) = sparse_columns(Ids::LeftOut, input).ok()?;
        Some((input, Header { columns, stamp, ..Header::default() }))
    };
    match with_name(Ids::Printed).or_else(nameless).or_else(|| with_name(Ids::LeftOut)) {
        Some((input, header)) => Ok((input, Header { instance, ..header })),
        None => expected(A_HEADER, line),
    }
}

/// `  671 [003] K     2026-01-04 10:00:00.000000    23.929687:          1 `, of which all is optional.
fn sparse_columns(has_ids: Ids, input: &[u8]) -> Parsed<'_, AfterName<'_>> {
    let ids = (|input| ids(Thorough, input), not(literal("."))).map(|(ids, ())| ids);
    let (input, ids) = cond(has_ids == Ids::Printed, ids).run(skip_blanks(input))?;
    let (input, cpu) = opt(cpu(Thorough)).run(skip_blanks(input))?;
    let (input, _) =
        cond(ids.is_some() || cpu.is_some(), opt(privilege)).run(skip_blanks(input))?;
    let (input, _) = opt(time_of_day).run(input)?;
    let (input, time) = opt(|input| seconds(Thorough, input)).run(input)?;
    let (input, period) = period(Thorough, input)?;
    let label = skip_blanks(input);

    // With so little else to go by, the event must be one that only perf prints.
    let is_word = |part: &[u8]| part.first().is_some_and(u8::is_ascii_lowercase);
    let is_perfs = match (token().run(label)?.1.bytes(), time, period) {
        (word, Some(_), _) if word.starts_with(b"PERF_RECORD_") => true,
        ([name @ .., b':'], ..) if !name.split(|&byte| byte == b':').all(is_word) => false,
        ([.., b':'], Some(_), Some(_)) => true,
        ([name @ .., b':'], Some(_), None) => name.contains(&b':'),
        ([name @ .., b':'], None, _) => {
            name.starts_with(b"sched:") || (name.contains(&b':') && cpu.is_some())
        }
        _ => false,
    };
    if !is_perfs {
        return expected("an event name", label);
    }
    let columns = Columns { cpu, ..ids.unwrap_or_default() };
    Ok((label, AfterName { columns, stamp: Stamp { time, period }, from_time: label }))
}

/// `K     `, from `-F +misc`: where the sample was taken, and what kind of record it is.
fn privilege(input: &[u8]) -> Parsed<'_, ()> {
    let letters = take_while_m_n(1, 5, |letter| b"KUHGgMESp".contains(&letter));
    (letters, literal(" "), blanks()).map(drop).run(input)
}

/// `2026-01-04 10:00:00.000000 `, from `-F +tod`.
fn time_of_day(input: &[u8]) -> Parsed<'_, ()> {
    let date = (digits, field("-", digits), field("-", digits));
    let time =
        (field(" ", digits), field(":", digits), field(":", digits), opt(field(".", digits)));
    (date, time, blanks()).map(drop).run(input)
}

/// `VM: 4321 VCPU:000 `, from `-F +machine_pid,+vcpu`. It gives the first column.
fn guest(line: &[u8]) -> Parsed<'_, Span<'_>> {
    let machine = || recognize((literal("VM:"), blanks(), digits));
    let vcpu = || between("VCPU:", digits, " ");
    let both = (machine(), literal(" "), opt(vcpu())).map(|(machine, ..)| machine);
    let (rest, column) = alt((both, recognize(vcpu()).map(<[u8]>::trim_ascii_end))).run(line)?;
    Ok((rest, Span { from: line, len: column.len() }))
}

/// `    perf   671   0`, as `-L` prints it: a name in 8, a thread id, and a bare CPU in 3.
fn short_task(line: &[u8]) -> Parsed<'_, Header<'_>> {
    /// An id is padded to 5 or 7, and may outgrow the first.
    const ID_WIDTHS: std::ops::RangeInclusive<usize> = 5..=7;
    const CPU_WIDTH: usize = 4;
    let Some((name, [b' ', input @ ..])) = line.split_at_checked(COMM_WIDTH / 2) else {
        return expected(A_HEADER, line);
    };
    let (after_ids, ids) = ids(Thorough, skip_blanks(input))?;
    let (rest, cpu) = unsigned().run(skip_blanks(after_ids))?;
    let id_width = input.len() - after_ids.len();
    let fits = ID_WIDTHS.contains(&id_width)
        && (id_width != 6 || input[0] != b' ')
        && after_ids.len() - rest.len() == CPU_WIDTH;
    if !fits || name.contains(&b'\n') || !rest.starts_with(b" ") {
        return expected(A_HEADER, line);
    }
    let (comm, columns) = (Span::whole(name.trim_ascii_start()), Columns { cpu: Some(cpu), ..ids });
    Ok((rest, Header { comm, columns, ..Header::default() }))
}

/// Whether `line` is from `-L`, which would otherwise pass for a line with no CPU.
#[inline]
fn is_short(line: &[u8]) -> bool {
    let ends_id = |column: usize| matches!(line.get(column..column + 2), Some([b'0'..=b'9', b' ']));
    line.get(COMM_WIDTH / 2) == Some(&b' ') && (13..=15).any(ends_id) && short_task(line).is_ok()
}
