//! Finding the breaks in each CPU's chain of switches.

use super::steps::{Gap, MAX_CPUS, Step, What};
use crate::error::{ErrorKind, Result};

const ONLY_SWITCH_OUTS: &str = "this trace has the switch-outs of some threads but not their switch-ins, \
    as a per-process recording does: record all CPUs, as `perf record -a` does";

#[derive(Default)]
pub(super) struct Chains {
    /// What a gap on each CPU would start from.
    pub(super) cpus: Vec<Gap>,
    switches: u64,
    breaks: u64,
    /// Whether a break can be put down to lost events, or idle tasks are recorded.
    pub(super) is_system_wide: bool,
    /// With no CPU column: the threads that were switched to and not yet from.
    running: foldhash::HashSet<i32>,
}

impl Chains {
    /// Checks that each switch leaves the thread that the CPU's last switch took.
    #[inline(always)]
    pub(super) fn follow(&mut self, step: &mut Step) {
        let last = step.cpu.map(|cpu| &mut self.cpus[cpu as usize]);
        match (&mut step.what, last) {
            (What::Switch { prev, next, gap, .. }, last) => {
                self.switches += 1;
                self.is_system_wide |= prev.tid == 0;
                let Some(last) = last else { return self.follow_threads(prev.tid, next.tid) };
                if last.running.is_some_and(|tid| tid != prev.tid) {
                    (*gap, self.breaks) = (Some(*last), self.breaks + 1);
                }
                *last = Gap { since: step.time, running: Some(next.tid) };
            }
            (What::Lost(gap), Some(last)) => {
                *gap = std::mem::replace(last, Gap { since: step.time, running: None })
            }
            (What::Restart, _) => self.cpus.fill(Gap::default()),
            (_, Some(last)) => last.since = step.time,
            (_, None) => {}
        }
    }

    fn follow_threads(&mut self, prev: i32, next: i32) {
        self.breaks += u64::from(!self.running.remove(&prev));
        if self.running.len() < MAX_CPUS {
            self.running.insert(next);
        }
    }

    /// In a recording of all CPUs, breaks are rare unless events were lost.
    pub(super) fn finish(&mut self) -> Result<()> {
        let breaks = std::mem::take(&mut self.breaks);
        if !self.is_system_wide && breaks >= 2 && breaks > self.switches / 10 {
            return Err(ErrorKind::Unsuitable(ONLY_SWITCH_OUTS).into());
        }
        Ok(())
    }
}
