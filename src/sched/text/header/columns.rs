//! What a header holds, and the columns that its dialects share.

use crate::parse::digits::POWERS_OF_TEN;
use crate::parse::pace::Pace;
use crate::parse::text::{Span, between, blanks, digits, literal, token};
use crate::parse::{Parsed, Rule, expected, inlined};
use crate::sched::event::{Flags, NANOS_PER_SECOND, Timestamp};

/// The width that the tools pad a name to. The latency formats have half of it.
pub(in crate::sched::text) const COMM_WIDTH: usize = 16;

pub(in crate::sched::text) const A_HEADER: &str =
    "a trace line such as `TASK-TID [CPU] TIME: EVENT: ...`";

const MOST_SECONDS: u64 = u64::MAX / NANOS_PER_SECOND;
pub(super) const MOST_MICROS: u64 = u64::MAX / 1000;

/// A layout of the header. No line is in two of them, so trying the last one first is safe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::sched) enum Dialect {
    Ftrace,
    Perf,
    Latency,
    Graph,
    /// perf with columns left out or added, or with `-L`.
    SparsePerf,
}

impl Dialect {
    #[inline]
    pub(in crate::sched::text) fn is_perf(self) -> bool {
        matches!(self, Self::Perf | Self::SparsePerf)
    }
}

#[derive(Clone, Copy, Default)]
pub(in crate::sched::text) struct Header<'a> {
    pub(in crate::sched::text) instance: Span<'a>,
    pub(in crate::sched::text) comm: Span<'a>,
    pub(in crate::sched::text) columns: Columns,
    pub(in crate::sched::text) stamp: Stamp,
    /// The text from the time on.
    pub(super) from_time: &'a [u8],
}

/// What lies between the name and the time.
#[derive(Clone, Copy, Default)]
pub(in crate::sched::text) struct Columns {
    pub(in crate::sched::text) tid: Option<i32>,
    pub(in crate::sched::text) tgid: Option<i32>,
    pub(in crate::sched::text) cpu: Option<u32>,
    pub(in crate::sched::text) flags: Option<Flags>,
}

/// The columns that differ in every line.
#[derive(Clone, Copy, Default)]
pub(in crate::sched::text) struct Stamp {
    pub(in crate::sched::text) time: Option<Timestamp>,
    pub(in crate::sched::text) period: Option<u64>,
}

/// `[002]`
#[inline]
pub(super) fn cpu<'a>(pace: impl Pace) -> impl Rule<'a, u32> {
    between("[", pace.usually::<3, _>(|cpu| cpu as u32, pace.unsigned()), "]")
}

/// `d..2.`
#[inline(always)]
pub(super) fn flags(pace: impl Pace, input: &[u8]) -> Parsed<'_, Option<Flags>> {
    let letters @ [b'.' | b'A'..=b'z', ..] = pace.window::<8>(input)? else {
        return expected("flags", input);
    };
    // Most files have five. A branch on that is cheaper than waiting for the search.
    let len = match pace.word(input, 0)?.within(0, b' ') {
        blanks if blanks & 0x3f == 0x20 => return Ok((&input[5..], Flags::new(letters, 5))),
        blanks => blanks.trailing_zeros() as usize,
    };
    match len {
        3..=8 => Ok((&input[len..], Flags::new(letters, len))),
        _ => pace.slow_down().and_then(|()| flags_that_touch_a_count(input, letters)),
    }
}

/// `d..2.5000000000000:`. trace-cmd leaves no space ahead of a count of twelve digits or more.
fn flags_that_touch_a_count(input: &[u8], letters: [u8; 8]) -> Parsed<'_, Option<Flags>> {
    const COUNT_DIGITS: usize = 12;
    let word = token().run(input)?.1.bytes();
    // Old versions print four flags, so the fifth must be no digit. A count never starts with 0.
    let len = match letters {
        [.., b'.', b'0', _, _] => 6,
        [.., b'.', b'1'..=b'9', _, _] => 5,
        _ => return expected("flags", input),
    };
    match word.get(len..) {
        Some([count @ .., b':']) if count.len() >= COUNT_DIGITS => {
            Ok((&input[len..], Flags::new(letters, len)))
        }
        _ => expected("flags", input),
    }
}

/// `16.094314`, or the bare count of a clock with no unit.
#[inline(always)]
pub(super) fn time(pace: impl Pace, input: &[u8]) -> Parsed<'_, Timestamp> {
    let (rest, seconds) = pace.unsigned::<u64>().run(input)?;
    let [b'.', rest @ ..] = rest else { return Ok((rest, Timestamp::Ticks(seconds))) };
    let any_places = inlined!(|input| match pace.digits().run(input)? {
        (rest, (fraction, places @ ..=9)) => Ok((rest, fraction * POWERS_OF_TEN[9 - places])),
        _ => expected("at most nine decimals", input),
    });
    let (rest, nanos) = pace.usually::<6, _>(|micros| micros * 1000, any_places).run(rest)?;
    match seconds {
        ..MOST_SECONDS => Ok((rest, Timestamp::Nanos(seconds * NANOS_PER_SECOND + nanos))),
        _ => expected("a time that fits in 64 bits of nanoseconds", input),
    }
}

/// `23.929687:`, as perf prints it.
#[inline(always)]
pub(super) fn seconds(pace: impl Pace, input: &[u8]) -> Parsed<'_, Timestamp> {
    match time(pace, input)? {
        ([b':', rest @ ..], time @ Timestamp::Nanos(_)) => Ok((rest, time)),
        _ => expected("a time", input),
    }
}

/// Blanks, and the period of a sample if there is one. An event's name can start with a digit too.
#[inline(always)]
pub(super) fn period(pace: impl Pace, input: &[u8]) -> Parsed<'_, Option<u64>> {
    let (input, ()) = pace.blanks().run(input)?;
    if let [b'0'..=b'9', ..] = input
        && let (rest @ [b' ' | b'\t', ..], period) = pace.unsigned().run(input)?
    {
        return Ok((rest, Some(period)));
    }
    Ok((input, None))
}

/// The end of a header: the time, a sample's period, and the blanks up to the event's name.
#[inline(always)]
pub(in crate::sched::text) fn stamp(
    pace: impl Pace,
    dialect: Dialect,
    input: &[u8],
) -> Parsed<'_, Stamp> {
    let (input, time, period) = if dialect == Dialect::Perf {
        let (input, time) = seconds(pace, input)?;
        let (input, period) = period(pace, input)?;
        (input, time, period)
    } else {
        match time(pace, input)? {
            ([b':', rest @ ..], time) => (rest, time, None),
            // The mark after `us` says how long it is until the next record.
            (
                [b'u', b's', b' '..=b'~', b':', rest @ ..],
                Timestamp::Ticks(micros @ ..MOST_MICROS),
            ) if dialect == Dialect::Latency => (rest, Timestamp::Nanos(micros * 1000), None),
            _ => return expected("a time and a colon", input),
        }
    };
    Ok((before_label(pace, input)?.0, Stamp { time: Some(time), period }))
}

/// Blanks, and the `(+88)` of `trace-cmd report --ts-diff`.
#[inline(always)]
fn before_label(pace: impl Pace, input: &[u8]) -> Parsed<'_, ()> {
    match pace.window(input)? {
        [b' ', b'a'..=b'z'] => Ok((&input[1..], ())),
        [b'a'..=b'z', _] => Ok((input, ())),
        _ => match pace.blanks().run(input)? {
            (rest @ [b'\t' | b'(', ..], ()) => {
                pace.slow_down()?;
                let diff = (literal("(+"), digits, literal(")"), blanks()).run(rest);
                Ok((diff.map_or(rest, |(rest, _)| rest), ()))
            }
            found => Ok(found),
        },
    }
}

/// `       sw: `, if trace-cmd printed an instance ahead of a name that is `comm_width` wide.
#[inline(always)]
pub(super) fn instance(pace: impl Pace, line: &[u8], comm_width: usize) -> Parsed<'_, Span<'_>> {
    let start = pace.word(line, 0)?;
    let colons_before_a_space = start.is(b':') & start.is(b' ') >> 1;
    if line.get(comm_width) == Some(&b'-') && colons_before_a_space == 0 {
        return Ok((line, Span::default()));
    }
    let (rest, word) = pace.token().run(pace.blanks().run(line)?.0)?;
    Ok(match (word.bytes(), rest) {
        ([_, .., b':'], [b' ', rest @ ..])
            if rest.get(comm_width) == Some(&b'-') && pace.word(rest, 0)?.is(b'\n') == 0 =>
        {
            (rest, Span { len: word.len - 1, ..word })
        }
        _ => (line, Span::default()),
    })
}
