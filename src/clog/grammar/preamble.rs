//! What comes before and after the blocks of CLOG-2.

use byteorder::ByteOrder;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::take_till;
use nom::character::complete::i32 as int;
use nom::combinator::{cond, value};

use super::body::uuid;
use crate::clog::preamble::{Communicator, CommunicatorKind, Preamble};
use crate::parse::binary::{number, repeat};
use crate::parse::text::{between, blanks, field, literal, unsigned};
use crate::parse::{Parsed, Rule, expected};

pub(in crate::clog) const PREAMBLE_BYTES: usize = 1024;

/// `CLOG-02.44`
pub(in crate::clog) fn version(input: &[u8]) -> Parsed<'_, (u8, u8)> {
    (field("CLOG-", unsigned()), between(".", unsigned(), "\0")).run(input)
}

/// `block_size=\065536\0`. Entries go by position, because 2.40 gives two of them the same title.
fn entry<'a, T>(value: impl Rule<'a, T>) -> impl Rule<'a, T> {
    (take_till(|byte| byte == 0), between("\0", (value, blanks()), "\0")).map(|(_, (it, ()))| it)
}

/// The strings at the start of a file whose version is known.
pub(in crate::clog) fn preamble(input: &[u8]) -> Parsed<'_, Preamble> {
    let (input, version @ (_, minor)) = version(input)?;
    let boolean = || entry(alt((value(true, literal("TRUE")), value(false, literal("FALSE")))));
    let since = |first: u8| cond(minor >= first, entry(int));
    let (input, (is_big_endian, is_finalized, block_size, num_buffered_blocks)) =
        (boolean(), cond(minor >= 43, boolean()), entry(unsigned()), entry(int)).run(input)?;
    let (input, (comm_world_size, max_thread_count)) = (since(30), since(44)).run(input)?;
    let (input, starts) = (since(40), since(40), since(41), since(40)).run(input)?;
    let (input, counts) = (since(40), since(40), since(41), since(40)).run(input)?;
    let (input, commtable_fptr) = cond(minor >= 43, entry(offset)).run(input)?;
    let preamble = Preamble {
        version,
        is_big_endian,
        is_finalized,
        block_size,
        num_buffered_blocks,
        comm_world_size,
        max_thread_count,
        known_event_id_start: starts.0,
        user_event_id_start: starts.1,
        known_solo_event_id_start: starts.2,
        user_solo_event_id_start: starts.3,
        known_state_id_count: counts.0,
        user_state_id_count: counts.1,
        known_solo_event_id_count: counts.2,
        user_solo_event_id_count: counts.3,
        commtable_fptr,
    };
    Ok((input, preamble))
}

/// Three numbers, for `a * b + c`.
fn offset(input: &[u8]) -> Parsed<'_, u64> {
    let part = || field("\0", unsigned::<u64>());
    let (rest, (a, b, c)) = (unsigned::<u64>(), part(), part()).run(input)?;
    match a.checked_mul(b).and_then(|product| product.checked_add(c)) {
        Some(offset) => Ok((rest, offset)),
        None => expected("an offset that fits in 64 bits", input),
    }
}

/// A count, then each communicator's UUID, id and kind.
pub(in crate::clog) fn communicators<O: ByteOrder>(input: &[u8]) -> Parsed<'_, Vec<Communicator>> {
    let (input, count) = number::<O, u32>().run(input)?;
    repeat(input, count as usize, |input| {
        let (input, (uuid, local_id, kind)) =
            (uuid::<O>, number::<O, i32>(), number::<O, i32>()).run(input)?;
        let kind = match kind {
            0 => CommunicatorKind::Inter,
            1 => CommunicatorKind::Intra,
            2 => CommunicatorKind::Local,
            3 => CommunicatorKind::Remote,
            _ => CommunicatorKind::Unknown,
        };
        Ok((input, Communicator { uuid, local_id, kind }))
    })
}
