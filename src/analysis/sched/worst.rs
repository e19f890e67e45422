//! The longest waits, and who had the CPU meanwhile.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::interval::{Activity, Interval, Thread};
use super::roster::{Roster, Ticket};
use super::step::MAX_CPUS;

/// How many past runs are kept for each CPU, and for all together. Up to twice as many are held.
const RUNS_PER_CPU: usize = 8192;
const RUNS: usize = 1 << 18;

/// Keeps the longest waits that the trace proves, those that were still open at its end included.
///
/// To rank only some waits, leave the others out, but add every running interval: they say who held
/// each CPU. At least the last 8,192 runs of each CPU are kept. That number halves above 32 CPUs,
/// again above 64, and so on.
#[derive(Clone, Debug)]
pub struct WorstWaits {
    count: usize,
    worst: BTreeMap<Rank, Kept>,
    waits_seen: u64,
    /// A wait must be longer than this to be kept, once `count` are.
    shortest: Option<u64>,
    /// The recent runs of each CPU, in order. A run is charged to the kept waits only when it is
    /// dropped from here, so a wait that is soon displaced costs nothing.
    runs: Vec<Vec<Run>>,
    runs_per_cpu: usize,
    /// The threads of those runs.
    roster: Roster,
    recording: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    duration: u64,
    /// Of equal waits the earlier ranks higher.
    order: Reverse<u64>,
}

#[derive(Clone, Debug)]
struct Kept {
    wait: Interval,
    /// By CPU and thread id.
    holders: HashMap<(u32, u64), Holder>,
}

#[derive(Clone, Debug)]
struct Run {
    start: u64,
    end: u64,
    thread: Ticket,
    prio: i32,
}

/// One of the [`WorstWaits`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Wait {
    /// The wait itself. Its activity is [`Activity::Runnable`], which has the waker and the CPU.
    pub interval: Interval,
    /// The threads that ran on a CPU while the waiting one was in its queue, the longest first.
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
    /// The CPU that it held.
    pub cpu: u32,
    /// For how many nanoseconds of the wait it ran.
    pub time: u64,
}

impl Wait {
    /// The nanoseconds of the wait that no holder accounts for: the runs there are not proven, or
    /// were too long before the end of the wait to be remembered.
    pub fn unaccounted(&self) -> u64 {
        self.holders
            .iter()
            .fold(self.interval.duration(), |left, holder| left.saturating_sub(holder.time))
    }
}

impl WorstWaits {
    /// Keeps the `count` longest waits.
    pub fn new(count: usize) -> Self {
        let (worst, runs, roster) = Default::default();
        let shortest = (count == 0).then_some(u64::MAX);
        Self {
            count,
            worst,
            waits_seen: 0,
            shortest,
            runs,
            runs_per_cpu: RUNS_PER_CPU,
            roster,
            recording: 0,
        }
    }

    /// Takes note of one interval. They must come in the order of [`intervals`](super::intervals).
    #[inline]
    pub fn add(&mut self, interval: &Interval) {
        match interval.activity {
            _ if !interval.is_proven() => {}
            Activity::Running { cpu: Some(cpu) } => self.add_run(interval, cpu),
            Activity::Runnable { .. } if Some(interval.duration()) > self.shortest => {
                self.keep(interval)
            }
            _ => {}
        }
    }

    #[inline]
    fn add_run(&mut self, interval: &Interval, cpu: u32) {
        if cpu as usize >= self.runs.len() || interval.thread.recording != self.recording {
            self.make_room(cpu, interval.thread.recording);
        }
        let Some(runs) = self.runs.get_mut(cpu as usize) else { return };
        let Interval { start, end, prio, .. } = *interval;
        runs.push(Run { start, end, thread: self.roster.issue(&interval.thread), prio });
        if runs.len() >= 2 * self.runs_per_cpu {
            self.drop_runs(cpu, self.runs_per_cpu);
        }
    }

    #[cold]
    fn make_room(&mut self, cpu: u32, recording: u32) {
        if recording != self.recording {
            self.drop_all_runs(0);
            self.recording = recording;
        }
        self.runs.resize(MAX_CPUS.min(cpu as usize + 1).max(self.runs.len()), vec![]);
        while self.runs_per_cpu * self.runs.len() > RUNS {
            self.runs_per_cpu /= 2;
            self.drop_all_runs(self.runs_per_cpu);
            self.runs.iter_mut().for_each(Vec::shrink_to_fit);
        }
    }

    fn drop_all_runs(&mut self, keep: usize) {
        (0..self.runs.len() as u32).for_each(|cpu| self.drop_runs(cpu, keep));
    }

    /// Charges all but the last `keep` runs of `cpu` to the waits that they overlap, and drops them.
    fn drop_runs(&mut self, cpu: u32, keep: usize) {
        let runs = &mut self.runs[cpu as usize];
        let old = runs.len().saturating_sub(keep);
        if old == 0 {
            return;
        }
        for kept in self.worst.values_mut().filter(|it| it.wait.thread.recording == self.recording)
        {
            kept.charge(cpu, &runs[..old], &self.roster);
        }
        runs.drain(..old).for_each(|run| self.roster.give_back(run.thread));
    }

    #[inline(never)]
    fn keep(&mut self, wait: &Interval) {
        self.waits_seen += 1;
        let rank = Rank { duration: wait.duration(), order: Reverse(self.waits_seen) };
        self.worst.insert(rank, Kept { wait: wait.clone(), holders: HashMap::default() });
        if self.worst.len() > self.count {
            self.worst.pop_first();
        }
        if self.worst.len() == self.count {
            self.shortest = self.worst.first_key_value().map(|(rank, _)| rank.duration);
        }
    }

    /// The waits, the longest first.
    pub fn into_waits(mut self) -> Vec<Wait> {
        self.drop_all_runs(0);
        self.worst.into_values().rev().map(Kept::finish).collect()
    }

    /// `wait` with its holders, by the runs that are remembered.
    pub(super) fn explain(&self, wait: Interval) -> Wait {
        let mut cpus: SmallVec<[u32; 4]> = wait.queues().map(|stay| stay.cpu).collect();
        cpus.sort_unstable();
        cpus.dedup();
        let is_current = wait.thread.recording == self.recording;
        let mut kept = Kept { wait, holders: HashMap::default() };
        for cpu in cpus.into_iter().filter(|_| is_current) {
            kept.charge(cpu, self.runs.get(cpu as usize).map_or(&[], Vec::as_slice), &self.roster);
        }
        kept.finish()
    }
}

impl Kept {
    fn finish(self) -> Wait {
        let mut holders: Vec<Holder> = self.holders.into_values().collect();
        holders.sort_by_key(|holder| (Reverse(holder.time), holder.thread.id, holder.cpu));
        Wait { interval: self.wait, holders }
    }

    fn charge(&mut self, cpu: u32, runs: &[Run], roster: &Roster) {
        for stay in self.wait.queues().filter(|stay| stay.cpu == cpu) {
            let first = runs.partition_point(|run| run.end <= stay.start);
            for run in runs[first..].iter().take_while(|run| run.start < stay.end) {
                let time = run.end.min(stay.end).saturating_sub(run.start.max(stay.start));
                if time > 0 {
                    let thread = roster.thread(run.thread);
                    let holder = || Holder { thread: thread.clone(), prio: run.prio, cpu, time: 0 };
                    let holder = self.holders.entry((cpu, thread.id)).or_insert_with(holder);
                    holder.time = holder.time.saturating_add(time);
                }
            }
        }
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.interval)?;
        self.holders.iter().try_for_each(|holder| write!(f, "; {holder}"))
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} held CPU {} for {} ns", self.thread, self.cpu, self.time)
    }
}
