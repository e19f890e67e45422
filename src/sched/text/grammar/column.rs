//! The columns that the dialects of the header share.

use crate::parse::pace::{POWERS_OF_TEN, Pace};
use crate::parse::text::between;
use crate::parse::{Rule, expected, inlined};
use crate::sched::event::NANOS_PER_SECOND;
use crate::sched::{Flags, Timestamp};

/// `[002]`
#[inline(always)]
pub(super) fn cpu<'a>(pace: Pace) -> impl Rule<'a, u32> {
    between("[", pace.usually::<3, _>(|cpu| cpu as u32, pace.unsigned()), "]")
}

/// `d..2.`
#[inline(always)]
pub(super) fn flags<'a>(pace: Pace) -> impl Rule<'a, Option<Flags>> {
    inlined!(|input| {
        let letters @ [b'.' | b'A'..=b'z', ..] = pace.window::<8>(input)? else {
            return expected("flags", input);
        };
        // One file has one width. A branch on it is cheaper than waiting for the search.
        match pace.word(input, 0)?.within(0, b' ') {
            blanks if blanks & 0x3f == 0x20 => Ok((&input[5..], Flags::new(letters, 5))),
            blanks => match blanks.trailing_zeros() as usize {
                len @ 3..=8 => Ok((&input[len..], Flags::new(letters, len))),
                _ => expected("flags", input),
            },
        }
    })
}

/// `16.094314`, or the bare count of a clock with no unit.
#[inline(always)]
pub(super) fn time<'a>(pace: Pace) -> impl Rule<'a, Timestamp> {
    inlined!(|input| {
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
    })
}

const MOST_SECONDS: u64 = u64::MAX / NANOS_PER_SECOND;
