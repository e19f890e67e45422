//! The counters that tell of losses: the kernel's, and those of the tracing service.

use std::collections::BTreeMap;

use super::bundle::MAX_CPUS;
use crate::parse::protobuf::Value::{Bytes, Number};
use crate::parse::protobuf::{Malformed, Value, each_field, leading};

// The fields of an `FtraceStats`, and its phases.
const CPU_STATS: u32 = 2;
const START: u64 = 1;
const END: u64 = 2;

/// The field of a `TraceStats` that describes one buffer.
const BUFFER_STATS: u32 = 1;

#[derive(Default)]
pub(super) struct Counters {
    /// How many events the kernel had lost on each CPU, when tracing began and when it ended.
    at_start: BTreeMap<u32, u64>,
    at_end: BTreeMap<u32, u64>,
    /// Whether the kernel's closing counters come after the last bundle so far.
    pub(super) is_closed: bool,
    pub(super) service: Option<Service>,
}

/// What the tracing service did when its buffers were full.
#[derive(Clone, Copy, Default)]
pub(super) struct Service {
    pub(super) has_overwritten: bool,
    pub(super) has_discarded: bool,
}

fn count(value: Option<Value<'_>>) -> u64 {
    value.and_then(Value::number).unwrap_or(0)
}

impl Counters {
    /// Learns from an `FtraceStats`. Each flush repeats both phases, and the last holds.
    pub(super) fn learn_kernel(&mut self, message: &[u8]) -> Result<(), Malformed> {
        let counts = match leading(message)? {
            [Some(Number(START))] => &mut self.at_start,
            [Some(Number(END))] => {
                self.is_closed = true;
                &mut self.at_end
            }
            _ => return Ok(()),
        };
        each_field(message, |number, value| {
            if let (CPU_STATS, Bytes(stats)) = (number, value) {
                let [cpu, _, overrun, commit_overrun, _, _, _, dropped] = leading(stats)?;
                let lost = [overrun, commit_overrun, dropped].map(count);
                if count(cpu) < MAX_CPUS {
                    counts.insert(count(cpu) as u32, lost.into_iter().fold(0, u64::saturating_add));
                }
            }
            Ok(())
        })
    }

    /// Learns from a `TraceStats`.
    pub(super) fn learn_service(&mut self, message: &[u8]) -> Result<(), Malformed> {
        let service = self.service.get_or_insert_default();
        each_field(message, |number, value| {
            if let (BUFFER_STATS, Bytes(stats)) = (number, value) {
                let [_, _, overwritten, .., discarded] = leading::<18>(stats)?;
                service.has_overwritten |= count(overwritten) > 0;
                service.has_discarded |= count(discarded) > 0;
            }
            Ok(())
        })
    }

    /// How many events the kernel lost during the trace, for each CPU that lost any.
    pub(super) fn lost_by_cpu(&self) -> BTreeMap<u32, u64> {
        let lost =
            |(&cpu, end): (&u32, &u64)| Some((cpu, end.checked_sub(*self.at_start.get(&cpu)?)?));
        self.at_end.iter().filter_map(lost).filter(|&(_, count)| count > 0).collect()
    }

    /// How many CPUs the kernel had buffers for.
    pub(super) fn cpus(&self) -> Option<u16> {
        self.at_end.last_key_value().map(|(&cpu, _)| cpu as u16 + 1)
    }
}
