//! Giving each marker its place among the intervals.
//!
//! A marker cuts its thread's run in two, so every interval lies between two markers. The markers
//! then wait until the intervals before them have their verdicts.

use std::collections::VecDeque;
use std::mem::take;
use std::num::NonZeroI32;
use std::sync::Arc;

use smallvec::SmallVec;

use super::backlog::Backlog;
use super::claim::{Claim, Proof};
use super::cpus::{Cpus, Presumed};
use super::holes::Holes;
use super::interval::{Doubt, Stay, Thread};
use super::live::{Live, Moment, Open};
use super::step::{Edge, Loss, Mark};
use super::threads::{Key, Threads, key};
use crate::name::Name;

/// When the waiting markers take more bytes than this, the older half get their verdicts early.
const MOST_BYTES: usize = 2 << 20;

/// ftrace prints this for a name that it has forgotten.
const FORGOTTEN: &str = "<...>";

/// A marker that waits for the intervals before it.
pub(super) struct Placed {
    pub(super) thread: Arc<Thread>,
    pub(super) at: Moment,
    pub(super) edge: Edge,
    pub(super) name: Name<32>,
    /// How many intervals of the recording come before it.
    after: u64,
}

#[derive(Default)]
pub(super) struct Marks {
    waiting: VecDeque<Placed>,
    bytes: usize,
    /// How many intervals of the recording have been taken from the backlog.
    pub(super) intervals_taken: u64,
    /// When markers may have been lost with no trace of it in the intervals.
    pub(super) lost: Holes,
    /// The time of each CPU's last marker.
    latest: Vec<u64>,
}

impl Placed {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.name.len()
    }
}

impl Marks {
    #[inline]
    pub(super) fn are_used(&self) -> bool {
        !self.latest.is_empty()
    }

    /// The next marker, if every interval before it has been taken.
    #[inline]
    pub(super) fn pop(&mut self) -> Option<Placed> {
        if self.waiting.front()?.after > self.intervals_taken {
            return None;
        }
        self.waiting.pop_front().inspect(|mark| self.bytes -= mark.bytes())
    }

    /// If too many markers wait, the number of intervals that must be given to free half of them.
    pub(super) fn overdue(&self) -> Option<usize> {
        let middle =
            self.waiting.get(self.waiting.len() / 2).filter(|_| self.bytes > MOST_BYTES)?;
        Some(middle.after.saturating_sub(self.intervals_taken) as usize)
    }
}

/// One moment of a recording, and the parts of its timeline that a marker changes.
pub(super) struct Marking<'a> {
    pub(super) now: Moment,
    pub(super) threads: &'a mut Threads,
    pub(super) cpus: &'a mut Cpus,
    pub(super) backlog: &'a mut Backlog,
    pub(super) marks: &'a mut Marks,
}

impl Marking<'_> {
    #[inline(never)]
    pub(super) fn add(&mut self, mark: &mut Mark, cpu: Option<u32>, instances: u32) {
        let Some(key) = key(mark.tid, cpu) else { return };
        let process = self.process(mark, key);
        let mut is_presumed = false;
        if let Some(cpu) = cpu {
            is_presumed = self.presume(cpu, Presumed { tid: mark.tid, instances });
            let latest = &mut self.marks.latest;
            latest.resize(latest.len().max(cpu as usize + 1), 0);
            latest[cpu as usize] = self.now.time;
        }
        let live = self.threads.get(key, &mark.comm);
        if (live.thread.comm.is_empty() || live.thread.comm == FORGOTTEN)
            && !live.thread.comm.is_same(&mark.comm)
        {
            Arc::make_mut(&mut live.thread).comm = mark.comm.clone();
        }
        if let Some(tgid) = process {
            live.set_process(tgid);
        }
        if live.runs_on(cpu) {
            let proof = if is_presumed { Proof::Presumed } else { Proof::OwnCpu };
            cut_run(live, self.now, proof, self.backlog);
        } else {
            // Only a thread that runs can write, so the trace has missed how it came to.
            live.abandon(self.now.time, Doubt::MissingEnd, self.backlog);
            live.forget_wake_up();
            live.open = is_presumed.then(|| Open::run(cpu, self.now));
        }
        let placed = Placed {
            thread: live.thread.clone(),
            at: self.now,
            edge: mark.edge,
            name: take(&mut mark.name),
            after: self.marks.intervals_taken + self.backlog.len() as u64,
        };
        self.marks.bytes += placed.bytes();
        self.marks.waiting.push_back(placed);
    }

    /// The process of the marker's thread, if that is news. In a container a marker has ids of its
    /// own, so its text counts only where the trace shows that id to be a main thread's.
    fn process(&mut self, mark: &Mark, key: Key) -> Option<i32> {
        if mark.tgid.is_some() || self.threads.get(key, &mark.comm).thread.tgid.is_some() {
            return mark.tgid.map(NonZeroI32::get);
        }
        let is_main = |live: &mut Live| live.thread.tgid == Some(live.thread.tid);
        mark.named_process
            .map(NonZeroI32::get)
            .filter(|_| mark.edge != Edge::End && mark.tid != 0)
            .filter(|&pid| pid == mark.tid || self.threads.find(pid.into()).is_some_and(is_main))
    }

    /// Takes `thread` to run on `cpu`, if no switch says who does. False if one does.
    fn presume(&mut self, cpu: u32, thread: Presumed) -> bool {
        let state = self.cpus.named(cpu);
        if state.link.is_some() {
            return false;
        }
        if state.presumed != Some(thread) {
            self.deny(cpu);
            self.cpus.named(cpu).presumed = Some(thread);
        }
        true
    }

    /// Checks the presumed thread of `cpu` against the first switch there, which `prev` leaves.
    #[cold]
    pub(super) fn confirm(&mut self, cpu: u32, prev: i32, instances: u32) {
        let is_confirmed = |it: &mut Presumed| it.tid == prev && it.instances & instances != 0;
        self.cpus.named(cpu).presumed.take_if(is_confirmed);
        self.deny(cpu);
    }

    /// Gives up on the presumed thread of `cpu`, if it has one.
    pub(super) fn deny(&mut self, cpu: u32) {
        let Some(Presumed { tid, .. }) = self.cpus.named(cpu).presumed.take() else { return };
        self.cpus.leave_unconfirmed(cpu, self.now.time);
        if let Some(live) = self.threads.running(tid, cpu) {
            live.close_with(
                self.now.time,
                Proof::Presumed,
                Some(Doubt::UncoveredCpu),
                self.backlog,
            );
        }
    }

    /// After a wait that moved between CPUs, cuts the runs on those that it left. They held it up,
    /// and might otherwise end only after its slice does.
    #[inline(never)]
    pub(super) fn show_holders(&mut self) {
        let stays = self.backlog.last().map(Claim::earlier_queues);
        let Some(stays @ [_, ..]) = stays else { return };
        for stay in SmallVec::<[Stay; 4]>::from_slice(stays) {
            let link = self.cpus.get(stay.cpu).and_then(|cpu| cpu.link);
            if let Some(live) = link.and_then(|link| self.threads.running(link.next, stay.cpu))
                && live.since(0) < stay.end
            {
                cut_run(live, self.now, Proof::OwnCpu, self.backlog);
            }
        }
    }

    /// Notes a loss. One that is reported for the switches of a CPU shows in the intervals.
    pub(super) fn lose(&mut self, loss: Loss, cpu: Option<u32>) {
        let now = self.now.time;
        if let Some(cpu) = cpu {
            self.deny(cpu);
        }
        let since = match (loss, cpu) {
            (Loss::Notice { instance, .. }, Some(_))
                if instance & self.cpus.switch_instances != 0 =>
            {
                return;
            }
            (Loss::Notice { .. }, Some(cpu)) => {
                self.marks.latest.get(cpu as usize).copied().unwrap_or(0)
            }
            (Loss::Notice { .. }, None) => 0,
            (Loss::Damage | Loss::Misplaced, _) => now,
        };
        self.marks.lost.add(since..now.saturating_add(1));
    }
}

/// Ends the run of a running thread at `now`, and begins another.
fn cut_run(live: &mut Live, now: Moment, proof: Proof, backlog: &mut Backlog) {
    let cpu = live.cpu();
    live.close(now.time, proof, backlog);
    live.open = Some(Open::run(cpu, now));
}
