//! From the times in a page to those of events.

use std::sync::Arc;

use bstr::ByteSlice;

use super::time_shift::TimeShift;
use crate::name::Name;
use crate::sched::event::Timestamp;

/// The clocks that count nanoseconds. A file that names none has the kernel's default, `local`.
const TIME_CLOCKS: [&str; 8] = ["", "local", "global", "perf", "mono", "mono_raw", "boot", "tai"];

/// The clocks that count the processor's cycles.
const CYCLE_CLOCKS: [&str; 2] = ["tsc2nsec", "x86-tsc"];

/// What the options say is to be done to times.
#[derive(Default)]
pub(super) struct Corrections {
    /// By CPU.
    pub(super) shifts: Vec<Arc<TimeShift>>,
    pub(super) rate: Option<Rate>,
    pub(super) offset: i64,
}

/// The nanoseconds of one cycle, which are `multiplier >> shift`.
#[derive(Clone, Copy)]
pub(super) struct Rate {
    pub(super) multiplier: u32,
    pub(super) shift: u32,
}

/// The clock of one CPU in one buffer.
pub(super) struct Clock {
    shift: Option<Arc<TimeShift>>,
    rate: Option<Rate>,
    offset: i64,
    tells_time: bool,
}

impl Clock {
    pub(super) fn new(name: &Name, cpu: u32, corrections: &Corrections) -> Self {
        let is_among = |names: &[&str]| names.iter().any(|it| name == it);
        let rate = corrections.rate.filter(|_| is_among(&CYCLE_CLOCKS));
        Self {
            shift: corrections.shifts.get(cpu as usize).cloned(),
            rate,
            offset: corrections.offset,
            tells_time: rate.is_some() || is_among(&TIME_CLOCKS),
        }
    }

    /// Whether [`correct`](Self::correct) changes any time.
    pub(super) fn corrects(&self) -> bool {
        self.shift.is_some() || self.rate.is_some() || self.offset != 0
    }

    pub(super) fn correct(&self, raw: u64) -> u64 {
        let mut time = self.shift.as_ref().map_or(raw, |shift| shift.apply(raw));
        if let Some(Rate { multiplier, shift }) = self.rate {
            let nanos = (u128::from(time) * u128::from(multiplier)) >> shift;
            time = nanos.try_into().unwrap_or(u64::MAX);
        }
        time.saturating_add_signed(self.offset)
    }

    #[inline]
    pub(super) fn stamp(&self, time: u64) -> Timestamp {
        if self.tells_time { Timestamp::Nanos(time) } else { Timestamp::Ticks(time) }
    }
}

/// The clock in brackets in `local [global] counter`, or else an empty name.
pub(super) fn chosen(list: &[u8]) -> Name {
    let name = list.split_once_str("[").and_then(|(_, rest)| rest.split_once_str("]"));
    name.map(|(name, _)| name.into()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cycles_tell_time_only_with_a_rate() {
        let rate = Some(Rate { multiplier: 3 << 30, shift: 31 });
        let stamp = |list: &str, rate| {
            let corrections = Corrections { rate, offset: -1, shifts: vec![] };
            let clock = Clock::new(&chosen(list.as_bytes()), 0, &corrections);
            clock.stamp(clock.correct(1 << 60))
        };
        assert_eq!(stamp("local [x86-tsc]", None), Timestamp::Ticks((1 << 60) - 1));
        assert_eq!(stamp("[tsc2nsec]", rate), Timestamp::Nanos((3 << 59) - 1));
        assert_eq!(stamp("", rate), Timestamp::Nanos((1 << 60) - 1));
    }
}
