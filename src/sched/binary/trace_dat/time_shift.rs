//! The corrections that put the times of a guest on its host's clock.

use crate::parse::binary::{repeat, take};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::binary::order::Order;

/// The flag which says that the offset changes evenly from one sample to the next.
const INTERPOLATES: u32 = 1;

/// The corrections of one CPU.
#[derive(Clone, Debug, Default)]
pub(super) struct TimeShift {
    interpolates: bool,
    /// In order of time, and each at a time of its own.
    samples: Vec<Sample>,
}

/// One comparison of the two clocks.
#[derive(Clone, Copy, Debug)]
struct Sample {
    time: u64,
    offset: i64,
    /// The ratio of the clocks' rates, of which the low `fraction_bits` are after the point.
    scaling: u64,
    fraction_bits: u64,
}

/// The host's id, flags and a count of CPUs; the samples of each; and, from later versions of
/// trace-cmd, the fraction bits of every sample.
pub(super) fn parse(input: &[u8], order: Order) -> Parsed<'_, Vec<TimeShift>> {
    let (input, _host) = take(8).run(input)?;
    let (input, flags) = order.number::<u32>(input)?;
    let (input, count) = super::outline::cpu_number(input, order)?;
    let (mut input, mut cpus) = repeat(input, count as usize, |input| samples(input, order))?;
    if !input.is_empty() {
        for sample in cpus.iter_mut().flatten() {
            (input, sample.fraction_bits) = match order.number(input)? {
                (rest, bits @ 0..64) => (rest, bits),
                _ => return expected("a fraction of fewer than 64 bits", input),
            };
        }
    }
    let shift = |mut samples: Vec<Sample>| {
        samples.sort_by_key(|sample| sample.time);
        samples.dedup_by_key(|sample| sample.time);
        TimeShift { interpolates: flags & INTERPOLATES != 0, samples }
    };
    Ok((input, cpus.into_iter().map(shift).collect()))
}

/// A count, and then that many times, offsets and scalings, each in an array of its own.
fn samples(input: &[u8], order: Order) -> Parsed<'_, Vec<Sample>> {
    let (input, count) = order.number::<u32>(input)?;
    let array = || take((count as usize).saturating_mul(8));
    let (rest, arrays) = (array(), array(), array()).run(input)?;
    let sample = |index: usize| {
        let [time, offset, scaling] =
            <[_; 3]>::from(arrays).map(|array| order.unsigned(&array[8 * index..][..8]));
        Sample { time, offset: offset.cast_signed(), scaling, fraction_bits: 0 }
    };
    Ok((rest, (0..count as usize).map(sample).collect()))
}

impl TimeShift {
    /// The host's time for the guest's `time`, as trace-cmd works it out.
    pub(super) fn apply(&self, time: u64) -> u64 {
        let (from, to) = match &self.samples[..] {
            [] => return time,
            [only] => return time.saturating_add_signed(only.offset),
            // A time outside the samples goes by the nearest two.
            all => {
                let after = all.partition_point(|it| it.time <= time).clamp(1, all.len() - 1);
                (all[after - 1], all[after])
            }
        };
        let mut offset = i128::from(from.offset);
        if self.interpolates {
            let span = i128::from(to.time - from.time);
            let passed = i128::from(time) - i128::from(from.time);
            let drift = passed.saturating_mul(i128::from(to.offset) - offset);
            offset = offset.saturating_add(drift.saturating_add(span / 2) / span);
        }
        let scaled = (u128::from(time) * u128::from(from.scaling)) >> from.fraction_bits;
        offset.saturating_add_unsigned(scaled).clamp(0, u64::MAX.into()) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shift(flags: u32, numbers: &[i64]) -> TimeShift {
        let mut bytes = [0, 0, flags, 1, 2].map(u32::to_be_bytes).concat();
        bytes.extend(numbers.iter().flat_map(|number| number.to_be_bytes()));
        parse(&bytes, Order::Big).unwrap().1.remove(0)
    }

    #[test]
    fn the_offset_moves_between_samples_only_if_the_flag_says_so() {
        let samples = [2000, 1000, -100, 100, 1, 1];
        assert_eq!([1000, 1500].map(|time| shift(0, &samples).apply(time)), [1100, 1600]);
        assert_eq!([500, 1000].map(|time| shift(1, &samples).apply(time)), [700, 1100]);
    }

    #[test]
    fn a_scaling_has_a_fraction() {
        assert_eq!(shift(0, &[0, 9000, 7, 7, 3, 3, 1, 1]).apply(1000), 1507);
    }
}
