//! The header of tracefs, atrace and `trace-cmd report`.

use super::columns::{A_HEADER, COMM_WIDTH, Columns, Dialect, Header, cpu, flags, instance};
use super::task::task;
use crate::parse::pace::Pace;
use crate::parse::text::{field, hex, literal, skip_blanks};
use crate::parse::{Parsed, Rule, expected, inlined};
use crate::sched::event::Flags;

/// `     Web Content-236     (    235) [002] d..2.    16.094314: `
#[inline(always)]
pub(super) fn header(pace: impl Pace, line: &[u8]) -> Parsed<'_, Header<'_>> {
    let columns = inlined!(|input| {
        let (input, (tid, ())) = (field("-", pace.unsigned()), pace.blanks()).run(input)?;
        let (input, tgid) = tgid(pace, input)?;
        let (input, cpu) = cpu(pace).run(input)?;
        let (input, flags) = flags_column(pace, input)?;
        Ok((input, Columns { tid: Some(tid), tgid, cpu: Some(cpu), flags }))
    });
    let (input, instance) = instance(pace, line, COMM_WIDTH)?;
    let (input, header) = task(pace, Dialect::Ftrace, input, columns)?;
    if header.columns.tid == Some(1) && is_perfs_exited_thread(header.comm.bytes(), header.columns)
    {
        return expected(A_HEADER, line);
    }
    Ok((input, Header { instance, ..header }))
}

/// perf prints a thread that has exited as `:-1    -1 [002]` or `:-1   507/-1 [002]`, which would
/// pass for thread 1.
fn is_perfs_exited_thread(comm: &[u8], columns: Columns) -> bool {
    let is_process = |text: &[u8]| matches!(text, [] | [b'0'..=b'9' | b'-', .., b'/']);
    columns.flags.is_none()
        && comm.strip_prefix(b":-1 ").is_some_and(|rest| is_process(rest.trim_ascii()))
}

/// `(    235) ` or `(-------) `, if there is one.
#[inline(always)]
fn tgid(pace: impl Pace, input: &[u8]) -> Parsed<'_, Option<i32>> {
    let [b'(', input @ ..] = input else { return Ok((input, None)) };
    let (input, tgid) = match pace.blanks().run(input)?.0 {
        dashes @ [b'-', ..] => (&dashes[pace.position(dashes, |word| word.is_not(b'-'))?..], None),
        number => pace.unsigned().run(number).map(|(rest, tgid)| (rest, Some(tgid)))?,
    };
    let (input, _) = (literal(")"), pace.blanks()).run(input)?;
    Ok((input, tgid))
}

/// What lies between the CPU and the time: ` d..2.    `, `-0x11     ` or only blanks.
#[inline(always)]
fn flags_column(pace: impl Pace, input: &[u8]) -> Parsed<'_, Option<Flags>> {
    let (input, found) = match pace.window(input)? {
        [b' ', b'.' | b'A'..=b'z'] => flags(pace, &input[1..])?,
        [b'-', _] => {
            let (bits, ()) = literal("-0x").run(input)?;
            let (input, byte) = pace.token().run(bits)?;
            let ([], bits) = hex(byte.bytes())? else { return expected("flags", bits) };
            (input, Flags::from_bits(bits))
        }
        _ => (input, None),
    };
    match pace.blanks().run(input)?.0 {
        // Pasted traces may have other spacing.
        rest @ [b'.' | b'A'..=b'z', ..] if pace.is_thorough() && found.is_none() => {
            flags(pace, rest).map(|(rest, flags)| (skip_blanks(rest), flags))
        }
        rest => Ok((rest, found)),
    }
}
