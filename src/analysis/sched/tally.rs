//! Adding up the intervals of one recording by CPU.

use std::cmp::Reverse;
use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::cpus::{Cpu, Cpus};
use super::depth::Depth;
use super::interval::{Activity, Interval};
use super::load::{CpuLoad, Load, RunQueue, Runner};
use super::step::MAX_CPUS;
use super::timeline::Timeline;
use super::window::Window;
use crate::error::{ErrorKind, Result};

/// The queues are folded after this many changes, or more if folding costs more.
const FOLD_AFTER: usize = 1 << 15;

/// The most changes that may be left after folding.
const MAX_CHANGES: usize = 1 << 21;

/// The most threads of a recording, and the most pairs of a thread and a CPU that it ran on.
const MAX_THREADS: usize = 1 << 20;
const MAX_RUNNERS: usize = 1 << 21;

pub(super) struct Tally {
    window: Window,
    cpus: Vec<CpuTally>,
    /// By thread id, the wait or block that it was last in, until its run has come.
    before_run: HashMap<u64, Before>,
    /// Up to this time, some thread may have been in a queue without being counted.
    doubted_until: u64,
    /// How many entries the `threads` of all CPUs have.
    runners: usize,
    new_changes: usize,
    fold_after: usize,
}

#[derive(Default)]
struct CpuTally {
    busy_time: u64,
    idle_time: u64,
    switches: u64,
    /// When its last proven run ended.
    ran_until: u64,
    threads: HashMap<u64, Runner>,
    wait_time: u64,
    depth: Depth,
}

enum Before {
    Wait,
    Block { since: u64 },
}

impl Tally {
    pub(super) fn new(window: Window) -> Self {
        let (cpus, before_run) = Default::default();
        Self {
            window,
            cpus,
            before_run,
            doubted_until: 0,
            runners: 0,
            new_changes: 0,
            fold_after: FOLD_AFTER,
        }
    }

    fn cpu(&mut self, cpu: u32) -> &mut CpuTally {
        if cpu as usize >= self.cpus.len() {
            self.cpus.resize_with(cpu as usize + 1, CpuTally::default);
        }
        &mut self.cpus[cpu as usize]
    }

    pub(super) fn add(&mut self, interval: &Interval, cpus: &Cpus) {
        let Interval { start, end, ref thread, .. } = *interval;
        if !interval.is_proven() {
            self.doubt(start..end);
        }
        match interval.activity {
            Activity::Running { cpu } => {
                match self.before_run.remove(&thread.id) {
                    Some(Before::Wait) => {}
                    _ if thread.tid == 0 => {}
                    Some(Before::Block { since }) => self.doubt(since..start),
                    None => self.doubt(0..start),
                }
                if let Some(cpu) = cpu {
                    self.add_run(interval, cpu);
                }
            }
            Activity::Runnable { .. } => {
                self.before_run.insert(thread.id, Before::Wait);
                if interval.is_proven() {
                    self.add_wait(interval, cpus);
                }
            }
            Activity::Blocked { .. } => {
                self.before_run.insert(thread.id, Before::Block { since: start });
            }
        }
    }

    /// Notes that a thread may have waited within `span`, in any queue.
    fn doubt(&mut self, span: Range<u64>) {
        let span = self.window.cut(span);
        if !span.is_empty() {
            self.doubted_until = self.doubted_until.max(span.end);
        }
    }

    fn add_run(&mut self, run: &Interval, cpu: u32) {
        let window = self.window;
        let tally = self.cpu(cpu);
        tally.switches += u64::from(window.contains(run.start));
        let span = window.cut(run.start.max(tally.ran_until)..run.end);
        if !run.is_proven() || span.is_empty() {
            return;
        }
        tally.ran_until = span.end;
        let time = span.end - span.start;
        if run.thread.tid == 0 {
            tally.idle_time += time;
            return;
        }
        tally.busy_time += time;
        let new = || Runner { thread: run.thread.clone(), time: 0 };
        let before = tally.threads.len();
        let runner = tally.threads.entry(run.thread.id).or_insert_with(new);
        runner.time += time;
        if !Arc::ptr_eq(&runner.thread, &run.thread) {
            runner.thread = run.thread.clone();
        }
        let added = tally.threads.len() - before;
        self.runners += added;
    }

    fn add_wait(&mut self, wait: &Interval, cpus: &Cpus) {
        let (mut placed, mut follows_estimate) = (0_u64, false);
        for stay in wait.queues() {
            // A move that is not recorded hides the end of one stay and the start of the next.
            if std::mem::replace(&mut follows_estimate, stay.is_estimate) || stay.is_estimate {
                continue;
            }
            let start = stay.start.max(wait.start);
            placed = placed.saturating_add(stay.end.saturating_sub(start));
            let Some(first_switch) = cpus.get(stay.cpu).and_then(Cpu::first_switch) else {
                continue;
            };
            let span = self.window.cut(start.max(first_switch)..stay.end);
            if !span.is_empty() {
                self.new_changes += 2;
                let tally = self.cpu(stay.cpu);
                tally.wait_time = tally.wait_time.saturating_add(span.end - span.start);
                tally.depth.add(span);
            }
        }
        if placed < wait.duration() {
            self.doubt(wait.start..wait.end);
        }
    }

    pub(super) fn check_limits(&self, timeline: &Timeline) -> Result<()> {
        if timeline.past_threads() > MAX_THREADS as u64 {
            return Err(ErrorKind::limit(MAX_THREADS, "threads in one recording").into());
        }
        if self.runners > MAX_RUNNERS {
            return Err(ErrorKind::limit(MAX_RUNNERS, "pairs of a thread and a CPU").into());
        }
        Ok(())
    }

    /// Frees the memory of the queues' past, if enough has gathered to pay for the work.
    pub(super) fn fold(&mut self, timeline: &mut Timeline) -> Result<()> {
        if self.new_changes < self.fold_after {
            return Ok(());
        }
        let mut pins = timeline.ends_of_coming_stays();
        pins.extend([self.window.from, self.window.to]);
        pins.sort_unstable();
        self.cpus.iter_mut().for_each(|cpu| cpu.depth.fold(&pins));
        let kept: usize = self.cpus.iter().map(|cpu| cpu.depth.len()).sum();
        self.new_changes = 0;
        self.fold_after = FOLD_AFTER.max(kept).max(pins.len()).max(timeline.live_threads());
        if kept > MAX_CHANGES {
            return Err(ErrorKind::limit(MAX_CHANGES, "unsettled changes of run queues").into());
        }
        Ok(())
    }

    /// The result for the recording that `timeline` has just ended, unless it names no CPU or lies
    /// outside the window.
    pub(super) fn finish(mut self, timeline: &Timeline, recording: u32) -> Option<Load> {
        let evidence = &timeline.ledger.evidence;
        let Range { start, end } = self.window.cut(evidence.cpus.start?..timeline.now());
        if start > end || evidence.cpus.uncovered_times().next().is_none() {
            return None;
        }
        let count = evidence.cpus.numbers().len().max(evidence.cpus.count()).min(MAX_CPUS);
        let cpus = (0..count as u32).map(|cpu| {
            let (tally, state) = (take(self.cpu(cpu)), evidence.cpus.get(cpu));
            let CpuTally { busy_time, idle_time, wait_time, .. } = tally;
            let covered = busy_time + idle_time;
            let since = state.and_then(Cpu::first_switch).filter(|_| covered > 0);
            let queue = since.map(|since| since.clamp(start, end)).map(|since| RunQueue {
                span: end - since,
                wait_time,
                max: tally.depth.into_greatest(),
                is_lower_bound: covered < end - since
                    || self.doubted_until > since
                    || evidence.may_lack_waits(&(since..end)),
            });
            let mut threads: Vec<_> = tally.threads.into_values().collect();
            threads.sort_unstable_by_key(|it| (Reverse(it.time), it.thread.id));
            // A switch at the very end begins no interval.
            let last = state.is_some_and(Cpu::ends_with_switch) && end == timeline.now();
            let switches = tally.switches + u64::from(last);
            let unknown_time = (end - start).saturating_sub(covered);
            CpuLoad { cpu, busy_time, idle_time, unknown_time, switches, threads, queue }
        });
        Some(Load { recording, start, end, cpus: cpus.collect() })
    }
}
