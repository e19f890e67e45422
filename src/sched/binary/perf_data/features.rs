//! The grammars of features, which are the facts that a file states about itself.

use bstr::ByteSlice;
use nom::Parser;

use super::sample::{WORD, array};
use crate::parse::binary::{repeat, take};
use crate::parse::text::unsigned;
use crate::parse::{Parsed, Rule};
use crate::sched::binary::order::Order;

pub(super) const TRACING_DATA: u64 = 1;
pub(super) const CPU_COUNTS: u64 = 7;
pub(super) const EVENT_NAMES: u64 = 12;
pub(super) const DIRECTORY: u64 = 24;
pub(super) const SIMPLEPERF_FACTS: u64 = 129;

/// A tracepoint that simpleperf recorded.
#[derive(Debug, PartialEq)]
pub(super) struct Named<'a> {
    pub(super) name: &'a [u8],
    pub(super) tracepoint: u16,
}

/// The count of CPUs that could be online, and of those that were, which is the one given.
pub(super) fn online_cpus(input: &[u8], order: Order) -> Parsed<'_, u32> {
    let count = |input| order.number::<u32>(input);
    (count, count).map(|(_, online)| online).run(input)
}

/// A count and the size of an attribute. Then for each event its attribute, a count of ids, its
/// name and the ids. The names are in the order of the file's attributes.
pub(super) fn event_names<'a>(input: &'a [u8], order: Order) -> Parsed<'a, Vec<&'a [u8]>> {
    let half = |input| order.number::<u32>(input);
    let (input, (count, size)) = (half, half).run(input)?;
    repeat(input, count as usize, |input: &'a [u8]| {
        let (input, (_, ids, name)) =
            (take(size as usize), half, |input| order.blob::<u32>(input)).run(input)?;
        Ok((array(ids.into(), WORD).run(input)?.0, before_nul(name)))
    })
}

/// Keys and values that each end in a NUL. One value has lines such as `sched:sched_switch,2,98`.
pub(super) fn simpleperf_tracepoints(facts: &[u8]) -> impl Iterator<Item = Named<'_>> {
    let value = facts.split_str("\0").skip_while(|key| *key != b"event_type_info").nth(1);
    value.unwrap_or_default().lines().filter_map(|line| {
        let (name, config) = line.rsplit_once_str(",2,")?;
        Some(Named { name, tracepoint: unsigned().run(config).ok()?.1 })
    })
}

/// A string, less the NULs that pad it.
pub(super) fn before_nul(text: &[u8]) -> &[u8] {
    &text[..text.find_byte(0).unwrap_or(text.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn simpleperf_names_its_tracepoints() {
        let facts = b"clockid\0perf\0event_type_info\0cpu-clock,1,0\nsched:sched_switch,2,98\0";
        let found: Vec<_> = simpleperf_tracepoints(facts).collect();
        assert_eq!(found, [Named { name: b"sched:sched_switch", tracepoint: 98 }]);
    }
}
