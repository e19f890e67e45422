//! The options that mean the same in both versions.

use std::sync::Arc;

use bstr::ByteSlice;
use nom::branch::alt;
use nom::combinator::opt;

use super::clock::{self, Corrections, Rate};
use super::outline::cpu_number;
use super::stats::Stats;
use super::time_shift;
use crate::error::ErrorKind;
use crate::name::Name;
use crate::parse::text::{field, hex, literal, unsigned};
use crate::parse::{Mismatch, Parsed, Rule, expected};
use crate::sched::binary::order::Order;

pub(super) const DONE: u16 = 0;
const DATE: u16 = 1;
const CPUSTAT: u16 = 2;
pub(super) const BUFFER: u16 = 3;
const TRACECLOCK: u16 = 4;
const OFFSET: u16 = 7;
const CPUCOUNT: u16 = 8;
const TIME_SHIFT: u16 = 12;
const TSC2NSEC: u16 = 14;

/// The most bytes of all options together. A CPU of a buffer takes about 170.
const MAX_OPTION_BYTES: usize = 64 << 20;

/// What each option is taken to cost at least, so that their number has a limit too.
const LEAST_OPTION_BYTES: usize = 128;

#[derive(Default)]
pub(super) struct Options {
    pub(super) cpus: Option<u32>,
    /// The name of the clock, if there is an option for it. That of an old file is empty.
    pub(super) clock: Option<Name>,
    pub(super) corrections: Corrections,
    pub(super) stats: Stats,
    bytes: usize,
}

impl Options {
    /// Counts `len` more bytes against the limit.
    pub(super) fn charge(&mut self, len: usize) -> Result<(), ErrorKind> {
        self.bytes += len.max(LEAST_OPTION_BYTES);
        match self.bytes {
            ..=MAX_OPTION_BYTES => Ok(()),
            _ => Err(ErrorKind::limit(MAX_OPTION_BYTES, "bytes of options")),
        }
    }

    /// Takes in one option, unless it is of no use here.
    pub(super) fn add(&mut self, id: u16, data: &[u8], order: Order) -> Result<(), ErrorKind> {
        self.charge(data.len())?;
        let text = &data[..data.find_byte(0).unwrap_or(data.len())];
        let corrections = &mut self.corrections;
        match id {
            DATE | OFFSET => {
                let unit_nanos = if id == DATE { 1000 } else { 1 };
                let nanos = content(text, c_number)?.wrapping_mul(unit_nanos);
                corrections.offset = corrections.offset.wrapping_add(nanos);
            }
            CPUSTAT => self.stats.add(text),
            TRACECLOCK => self.clock = Some(clock::chosen(text)),
            CPUCOUNT => self.cpus = Some(content(data, |it| cpu_number(it, order))?),
            TIME_SHIFT => {
                let shifts = content(data, |it| time_shift::parse(it, order))?;
                corrections.shifts = shifts.into_iter().map(Arc::new).collect();
            }
            TSC2NSEC => corrections.rate = content(data, |it| rate(it, order))?,
            _ => {}
        }
        Ok(())
    }
}

/// What `parser` finds in the `data` of an option.
pub(super) fn content<'a, T>(
    data: &'a [u8],
    parser: impl FnOnce(&'a [u8]) -> Parsed<'a, T>,
) -> Result<T, ErrorKind> {
    parser(data).map(|(_, value)| value).map_err(|error| match error {
        nom::Err::Incomplete(_) => ErrorKind::syntax("a whole option", "one that is too short"),
        error => Mismatch::of(error).in_binary(data),
    })
}

/// `0x65f1c0ffee` or `-2000`. A negative number may also be written as its 64 bits.
fn c_number(input: &[u8]) -> Parsed<'_, i64> {
    let (rest, (minus, bits)) =
        (opt(literal("-")), alt((field("0x", hex), unsigned()))).run(input)?;
    Ok((rest, if minus.is_some() { bits.wrapping_neg() } else { bits }.cast_signed()))
}

/// A multiplier and a shift. trace-cmd does not apply the offset that follows them.
fn rate(input: &[u8], order: Order) -> Parsed<'_, Option<Rate>> {
    let (input, multiplier) = order.number(input)?;
    match order.number(input)? {
        (rest, shift @ 0..64) => Ok((rest, (multiplier > 0).then_some(Rate { multiplier, shift }))),
        _ => expected("a shift of fewer than 64 bits", input),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_in_microseconds_and_an_offset_add_up() {
        let mut options = Options::default();
        options.add(DATE, b"0x10\0", Order::Little).unwrap();
        options.add(OFFSET, b"-7\0", Order::Little).unwrap();
        assert_eq!(options.corrections.offset, 15_993);
        assert!(options.add(OFFSET, b"soon\0", Order::Little).is_err());
    }
}
