//! A task in a payload, and the forms that a payload comes in.

use nom::error::ParseError;

use super::value::{number, signed};
use crate::parse::pace::{Pace, Thorough};
use crate::parse::text::{between, field, literal};
use crate::parse::{Mismatch, Parsed, Rule, expected, inlined};
use crate::sched::text::name::{Comm, comm};

/// A task whose name is still text.
#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    pub(super) comm: Comm<'a>,
    pub(super) pid: i32,
    pub(super) prio: i32,
}

/// The forms of one payload.
pub(super) struct Forms<'a, K, C, T> {
    /// The first key of the kernel's own form, and the rule for what follows it.
    pub(super) key: &'static str,
    pub(super) keyed: K,
    /// libtraceevent's form.
    pub(super) compact: C,
    /// The form of Linux 2.6.
    pub(super) old: fn(&'a [u8]) -> Parsed<'a, T>,
}

impl<'a, T, K: Rule<'a, T>, C: Rule<'a, T>> Forms<'a, K, C, T> {
    /// The first form that fits. If none does, the error is that of the one that got furthest.
    #[inline(always)]
    pub(super) fn parse(mut self, pace: impl Pace, input: &'a [u8]) -> Parsed<'a, T> {
        // Blanks ahead of a key are padding, but ahead of a compact payload they belong to the name.
        let unpadded = if let [b' ', ..] = input { pace.blanks().run(input)?.0 } else { input };
        let mut furthest = match literal(self.key).run(unpadded) {
            Ok((fields, ())) => match self.keyed.run(fields) {
                Err(error) if pace.is_thorough() => Mismatch::of(error),
                result => return result,
            },
            Err(error) => Mismatch::of(error),
        };
        match self.compact.run(input) {
            Err(error) if pace.is_thorough() => furthest = furthest.or(Mismatch::of(error)),
            result => return result,
        }
        (self.old)(unpadded).map_err(|error| error.map(|mismatch| furthest.or(mismatch)))
    }
}

/// For an event that has no compact form.
pub(super) fn no_form<T>(input: &[u8]) -> Parsed<'_, T> {
    expected("a payload", input)
}

/// A name, then `marker`, a thread id, `prio` and `rest`. The name ends where all of that parses.
#[inline]
pub(super) fn task<'a, T>(
    pace: impl Pace,
    marker: &'static str,
    prio: impl Rule<'a, i32>,
    rest: impl Rule<'a, T>,
) -> impl Rule<'a, (Task<'a>, T)> {
    let mut task = comm(pace, marker, (number(pace), prio, rest));
    inlined!(|input| {
        let (input, (comm, after_name)) = task.run(input)?;
        let (pid, prio, rest) = after_name;
        Ok((input, (Task { comm, pid, prio }, rest)))
    })
}

/// `swapper/2:0 [120]`, then `rest`.
#[inline]
pub(super) fn compact_task<'a, T>(
    pace: impl Pace,
    rest: impl Rule<'a, T>,
) -> impl Rule<'a, (Task<'a>, T)> {
    task(pace, ":", between(" [", signed(pace), "]"), rest)
}

/// `Web Content pid=236 prio=120`, then `rest`.
#[inline]
pub(super) fn keyed_task<'a, T>(
    pace: impl Pace,
    rest: impl Rule<'a, T>,
) -> impl Rule<'a, (Task<'a>, T)> {
    task(pace, " pid=", field(" prio=", signed(pace)), rest)
}

/// `task a:7 [120]`, then `rest`.
pub(super) fn old_task<'a, T>(rest: impl Rule<'a, T>) -> impl Rule<'a, (Task<'a>, T)> {
    field("task ", compact_task(Thorough, rest))
}
