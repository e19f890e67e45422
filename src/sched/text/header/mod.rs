//! Everything ahead of the event's name: task, CPU and time, in each tool's dialect.

pub(super) mod columns;
mod ftrace;
pub(super) mod graph;
mod latency;
pub(super) mod memo;
pub(super) mod perf;
pub(super) mod task;

use self::columns::{A_HEADER, Dialect, Header};
use crate::parse::pace::{Pace, Thorough};
use crate::parse::scan::position;
use crate::parse::{Parsed, expected};

/// A header in the given dialect, up to the event's name.
#[inline(always)]
pub(super) fn header(pace: impl Pace, dialect: Dialect, line: &[u8]) -> Parsed<'_, Header<'_>> {
    match dialect {
        Dialect::Ftrace => ftrace::header(pace, line),
        Dialect::Perf => perf::header(pace, line),
        Dialect::Latency => latency::header(pace, line),
        Dialect::Graph => graph::header(pace, line),
        Dialect::SparsePerf if full_dialect(line).is_some() => expected(A_HEADER, line),
        Dialect::SparsePerf => perf::sparse_header(line),
    }
}

#[inline(never)]
pub(super) fn thorough(dialect: Dialect, line: &[u8]) -> Parsed<'_, Header<'_>> {
    header(Thorough, dialect, line)
}

/// The dialect of the first line, if it has a header.
pub(in crate::sched) fn dialect(input: &[u8]) -> Option<Dialect> {
    if has_word_that_ends_in_a_colon(input) {
        full_dialect(input).or_else(|| perf::sparse_header(input).ok().map(|_| Dialect::SparsePerf))
    } else {
        // Most lines that are no record end up here, and are not worth a try in every dialect.
        (graph::may_start(input) && thorough(Dialect::Graph, input).is_ok())
            .then_some(Dialect::Graph)
    }
}

/// As [`dialect`], for a line that is known to start with a header of ftrace's, which is tried first.
pub(super) fn dialect_after_ftrace(input: &[u8]) -> Option<Dialect> {
    if has_word_that_ends_in_a_colon(input) { Some(Dialect::Ftrace) } else { dialect(input) }
}

fn has_word_that_ends_in_a_colon(mut line: &[u8]) -> bool {
    loop {
        line = match &line[position(line, |word| word.is(b':') | word.is(b'\n'))..] {
            [b':'] | [b':', 0..=b' ', ..] => return true,
            [b':', rest @ ..] => rest,
            _ => return false,
        };
    }
}

fn full_dialect(line: &[u8]) -> Option<Dialect> {
    let dialects = [Dialect::Ftrace, Dialect::Perf, Dialect::Latency, Dialect::Graph];
    dialects.into_iter().find(|&dialect| thorough(dialect, line).is_ok())
}
