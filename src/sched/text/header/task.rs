//! The task's name at the start of a header, which ends where the rest of the header parses.

use super::columns::{A_HEADER, COMM_WIDTH, Columns, Dialect, Header, Stamp, stamp};
use crate::parse::pace::{Pace, Tried};
use crate::parse::text::token;
use crate::parse::{Parsed, Rule, expected, inlined};
use crate::sched::text::name::{COMM_BYTES, Marker, search};

/// A padded name, the `columns` after it, and the dialect's time.
#[inline(always)]
pub(super) fn task<'a>(
    pace: impl Pace,
    dialect: Dialect,
    line: &'a [u8],
    mut columns: impl Rule<'a, Columns>,
) -> Parsed<'a, Header<'a>> {
    let rest = inlined!(|input| {
        let (from_time, columns) = columns.run(input)?;
        let (label, stamp) = stamp(pace, dialect, from_time)?;
        Ok((label, AfterName { columns, stamp, from_time }))
    });
    named(pace, dialect, line, rest)
}

/// The part of a header that follows the name.
pub(super) struct AfterName<'a> {
    pub(super) columns: Columns,
    pub(super) stamp: Stamp,
    pub(super) from_time: &'a [u8],
}

/// A padded name, and the `rest` of the header.
#[inline(always)]
pub(super) fn named<'a>(
    pace: impl Pace,
    dialect: Dialect,
    line: &'a [u8],
    mut rest: impl Rule<'a, AfterName<'a>>,
) -> Parsed<'a, Header<'a>> {
    let marker = if dialect.is_perf() { Marker::Blanks } else { Marker::Dash };
    let (name, guess) = if is_padded(pace, line, marker.first_byte())? {
        let padding = (pace.word(line, 0)?.is_not(b' ') as u16).trailing_zeros() as usize;
        (&line[padding..], COMM_WIDTH - padding)
    } else {
        let (name, ()) = pace.blanks().run(line)?;
        if name.starts_with(b"\t") {
            pace.slow_down()?;
        }
        (name, marker.likeliest_len(pace, name)?)
    };
    let checked_rest = inlined!(|input| {
        let (label, found) = rest.run(input)?;
        // A header that would fit in a name may be one: `a-1 [000] 1.0:`.
        let up_to = |rest: &[u8]| &name[..name.len() - rest.len()];
        if up_to(found.from_time).len() <= COMM_BYTES
            && up_to(label).trim_ascii_end().len() <= COMM_BYTES
        {
            pace.slow_down()?;
            let (payload, word) = token().run(label)?;
            if up_to(payload).len() <= COMM_BYTES || !word.bytes().ends_with(b":") {
                return expected(A_HEADER, line);
            }
        }
        Ok((label, found))
    });
    let (input, (comm, after)) = search(pace, name, guess, marker, checked_rest)?;
    let AfterName { columns, stamp, from_time } = after;
    Ok((input, Header { comm, columns, stamp, from_time, ..Header::default() }))
}

/// Whether `line` starts with a name that is padded to its full width, and then has `marker`.
#[inline]
fn is_padded(pace: impl Pace, line: &[u8], marker: u8) -> Tried<bool> {
    let is_one_line = pace.word(line, 0)?.is(b'\n') == 0;
    Ok(line.get(COMM_WIDTH) == Some(&marker) && line[0] == b' ' && is_one_line)
}
