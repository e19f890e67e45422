//! The longest waits, and who had the CPU meanwhile.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use foldhash::HashMap;

use super::steps::MAX_CPUS;
use super::{Activity, Interval, Thread};

/// How many past slices are kept for each CPU, and for all together.
const SLICES_PER_CPU: usize = 8192;
const SLICES: usize = 1 << 19;

/// Keeps the longest complete waits.
///
/// To rank only some waits, leave the others out, but add every running interval: they say who held
/// each CPU.
#[derive(Clone, Debug)]
pub struct WorstWaits {
    count: usize,
    /// By duration. Of equal waits the earlier ranks higher.
    worst: BTreeMap<(u64, Reverse<u64>), Wait>,
    waits_seen: u64,
    /// A wait must be longer than this to be kept, once `count` are.
    shortest: Option<u64>,
    /// By CPU.
    slices: Vec<VecDeque<Slice>>,
    slices_per_cpu: usize,
}

#[derive(Clone, Debug)]
struct Slice {
    start: u64,
    end: u64,
    thread: Arc<Thread>,
    prio: i32,
}

/// One of the [`WorstWaits`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Wait {
    /// The wait itself. Its activity is [`Activity::Runnable`], which has the waker and the CPU.
    pub interval: Interval,
    /// The threads that meanwhile ran on the CPU that it got in the end, the longest first.
    pub holders: Vec<Holder>,
}

/// A thread that held the CPU during a [`Wait`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Holder {
    /// The thread. An idle task here means that the wait was not for this CPU to come free.
    pub thread: Arc<Thread>,
    /// Its priority.
    pub prio: i32,
    /// For how many nanoseconds of the wait it ran.
    pub time: u64,
}

impl Wait {
    /// The nanoseconds of the wait that no holder accounts for: before the CPU's first switch, or
    /// more than 8192 switches before the end.
    pub fn unaccounted(&self) -> u64 {
        self.holders
            .iter()
            .fold(self.interval.duration(), |left, holder| left.saturating_sub(holder.time))
    }
}

impl WorstWaits {
    /// Keeps the `count` longest waits.
    pub fn new(count: usize) -> Self {
        let (worst, slices) = Default::default();
        let shortest = (count == 0).then_some(u64::MAX);
        Self { count, worst, waits_seen: 0, shortest, slices, slices_per_cpu: SLICES_PER_CPU }
    }

    /// Takes note of one interval. They must come in the order of [`intervals`](super::intervals).
    #[inline]
    pub fn add(&mut self, interval: &Interval) {
        match interval.activity {
            _ if !interval.is_complete => {}
            Activity::Running { cpu: Some(cpu) } => {
                let Interval { start, end, prio, .. } = *interval;
                if cpu as usize >= self.slices.len() {
                    self.add_cpu(cpu);
                }
                let Some(slices) = self.slices.get_mut(cpu as usize) else { return };
                if slices.len() >= self.slices_per_cpu {
                    slices.pop_front();
                }
                slices.push_back(Slice { start, end, thread: interval.thread.clone(), prio });
            }
            Activity::Runnable { cpu, .. } if Some(interval.duration()) > self.shortest => {
                self.keep(interval, cpu)
            }
            _ => {}
        }
    }

    #[cold]
    fn add_cpu(&mut self, cpu: u32) {
        self.slices.resize(MAX_CPUS.min(cpu as usize + 1), VecDeque::new());
        while self.slices_per_cpu * self.slices.len() > SLICES {
            self.slices_per_cpu /= 2;
            for slices in &mut self.slices {
                slices.drain(..slices.len().saturating_sub(self.slices_per_cpu));
                slices.shrink_to_fit();
            }
        }
    }

    #[inline(never)]
    fn keep(&mut self, wait: &Interval, cpu: Option<u32>) {
        let mut holders = HashMap::<u64, Holder>::default();
        let slices = cpu.and_then(|cpu| self.slices.get(cpu as usize)).into_iter().flatten().rev();
        // A slice from after the wait belongs to an earlier recording in the same file.
        for slice in slices.take_while(|slice| slice.end > wait.start && slice.start <= wait.end) {
            let holder = || Holder { thread: slice.thread.clone(), prio: slice.prio, time: 0 };
            let time = &mut holders.entry(slice.thread.id).or_insert_with(holder).time;
            *time = time.saturating_add(slice.end.min(wait.end) - slice.start.max(wait.start));
        }
        let mut holders: Vec<_> = holders.into_values().filter(|holder| holder.time > 0).collect();
        holders.sort_by_key(|holder| (Reverse(holder.time), holder.thread.id));
        self.waits_seen += 1;
        self.worst.insert(
            (wait.duration(), Reverse(self.waits_seen)),
            Wait { interval: wait.clone(), holders },
        );
        if self.worst.len() > self.count {
            self.worst.pop_first();
        }
        if self.worst.len() == self.count {
            self.shortest = self.worst.first_key_value().map(|((duration, _), _)| *duration);
        }
    }

    /// The waits, the longest first.
    pub fn into_waits(self) -> Vec<Wait> {
        self.worst.into_values().rev().collect()
    }
}
