//! Following a recording step by step: its threads, its CPUs and its losses.

use std::mem::take;
use std::sync::Arc;

use super::claim::Doing;
use super::cpus::Link;
use super::instances::TOP_BUFFER;
use super::interval::Doubt;
use super::live::{Moment, Open, WakeSource};
use super::marks::{Marking, Marks};
use super::states::Leaving;
use super::step::{Loss, Phase, Step, Switch, Task, Wake, What};
use super::threads::{Key, Threads, key};
use super::transition::{Ledger, MAX_KEPT_BYTES};
use crate::error::{ErrorKind, Result};
use crate::name::Name;
use crate::sched::{Context, Stack, StateKind};

/// With a batch of steps more, their table stays within a power of two.
const MAX_LIVE_THREADS: usize = 250_000;

const ONLY_SWITCH_OUTS: &str = "this trace has the switch-outs of some threads but not their \
    switch-ins, as a per-process recording does: record all CPUs with `perf record -a`, or record \
    with `--switch-events` (text then needs `perf script --show-switch-events`; perf.data does not)";

pub(super) struct Timeline {
    threads: Threads,
    pub(super) ledger: Ledger,
    pub(super) marks: Marks,
    /// Whether the recording has ended, and must be reviewed before the next step.
    has_ended: bool,
    /// Whether it has had that review. Its evidence is kept until the next recording begins.
    pub(super) is_over: bool,
}

impl Timeline {
    pub(super) fn new() -> Self {
        let (threads, marks) = Default::default();
        Self { threads, ledger: Ledger::new(), marks, has_ended: false, is_over: false }
    }

    /// Forgets a recording that is over, ahead of a batch of steps.
    pub(super) fn prepare(&mut self) {
        if take(&mut self.is_over) {
            (self.ledger.evidence, self.marks, self.ledger.now) = Default::default();
        }
    }

    pub(super) fn now(&self) -> u64 {
        self.ledger.now.time
    }

    pub(super) fn live_threads(&self) -> usize {
        self.threads.len()
    }

    /// How many threads the recording has had so far.
    pub(super) fn past_threads(&self) -> u64 {
        self.threads.seen_in_recording()
    }

    /// Every time so far at which a stay can begin or end, if its wait has yet to be given.
    pub(super) fn ends_of_coming_stays(&mut self) -> Vec<u64> {
        let mut times = vec![self.ledger.now.time];
        for wait in self.ledger.backlog.waits() {
            times.push(wait.start);
            times.extend(wait.queues().flat_map(|stay| [stay.start, stay.end]));
        }
        self.threads.all().for_each(|live| live.add_ends_of_stays(&mut times));
        let cpus = &self.ledger.evidence.cpus;
        times.extend(cpus.numbers().filter_map(|cpu| cpus.get(cpu)?.first_switch()));
        times
    }

    fn marking(&mut self) -> Marking<'_> {
        let Self { threads, ledger: Ledger { now, evidence, backlog, .. }, marks, .. } = self;
        Marking { now: *now, threads, cpus: &mut evidence.cpus, backlog, marks }
    }

    /// Takes stock after a batch of steps, and passes the verdicts that are due.
    pub(super) fn review(&mut self) -> Result<()> {
        self.ledger.evidence.review();
        if self.threads.len() > MAX_LIVE_THREADS {
            return Err(ErrorKind::limit(MAX_LIVE_THREADS, "live threads").into());
        }
        if self.ledger.kept.is_exceeded(|| self.threads.all().map(|it| it.kept_bytes()).sum()) {
            let what = "bytes of stacks and queues for threads that sleep or wait";
            return Err(ErrorKind::limit(MAX_KEPT_BYTES, what).into());
        }
        if !take(&mut self.has_ended) {
            self.ledger.backlog.settle(&self.ledger.evidence, &mut self.ledger.coverage);
            if let Some(count) = self.marks.overdue() {
                self.ledger.backlog.settle_first(
                    count,
                    &self.ledger.evidence,
                    &mut self.ledger.coverage,
                );
            }
            return Ok(());
        }
        let may_be_lossy = self.ledger.evidence.cpus.reported.end() > 0;
        if !may_be_lossy && self.ledger.evidence.scope.has_only_switch_outs() {
            return Err(ErrorKind::Unsuitable(ONLY_SWITCH_OUTS).into());
        }
        self.ledger.backlog.settle_all(&self.ledger.evidence, &mut self.ledger.coverage);
        self.is_over = true;
        Ok(())
    }

    #[inline(always)]
    pub(super) fn apply(&mut self, step: &mut Step) {
        let Step { time, line, cpu, instances, ref mut what } = *step;
        self.ledger.now = Moment { time: self.ledger.now.time.max(time), line };
        match *what {
            What::Loss(loss) => return self.lose(loss, cpu),
            What::Header(header) => return self.ledger.evidence.cpus.header = header,
            What::StatesAreShifted => return self.distrust_states(),
            What::End => return self.end_recording(),
            _ => {}
        }
        match cpu {
            Some(cpu) if instances & self.ledger.evidence.cpus.switch_instances != 0 => {
                self.ledger.evidence.cpus.hear(cpu, self.ledger.now.time)
            }
            Some(cpu) => self.hear_another_instance(what, cpu, instances),
            None => drop(self.ledger.evidence.cpus.start.get_or_insert(self.ledger.now.time)),
        }
        match *what {
            What::Switch(ref mut switch) => self.switch(switch, cpu, instances),
            What::SwitchIn(ref next) => self.start_chain(next, cpu),
            What::Wake(ref wake) => self.wake(wake, cpu),
            What::Migrate(migration) => {
                self.ledger.evidence.recorded.migrations = true;
                self.ledger.evidence.cpus.named(migration.from);
                self.ledger.evidence.cpus.give_work(migration.to, self.ledger.now.time);
                if let Some(live) = self.threads.find(migration.tid.into()) {
                    self.ledger.migrate(live, migration);
                }
            }
            What::BlockedReason(ref reason) => {
                if let Some(live) = self.threads.find(reason.pid.into()) {
                    self.ledger.explain_block(live, reason);
                }
            }
            What::Mark(ref mut mark) => self.marking().add(mark, cpu, instances),
            What::OwnSwitchIn { tid, ref comm } => self.own_switch(tid, comm, None, cpu),
            What::OwnSwitchOut { tid, ref comm, state } => {
                self.own_switch(tid, comm, Some(state), cpu)
            }
            What::FirstEvent { has_flags, .. } => self.ledger.evidence.has_flags |= has_flags,
            What::Fork { child } => self.forget(child),
            What::Exec { tid, old_tid } => {
                if let Some(mut live) = self.threads.remove(old_tid.into()) {
                    self.forget(tid);
                    Arc::make_mut(&mut live.thread).tid = tid;
                    self.threads.insert(tid.into(), live);
                    self.ledger.evidence.cpus.rename(cpu, old_tid, tid);
                }
            }
            _ => {}
        }
    }

    /// Notes a step on `cpu` whose instances have shown no switch before.
    #[inline(never)]
    fn hear_another_instance(&mut self, what: &What, cpu: u32, instances: u32) {
        let cpus = &mut self.ledger.evidence.cpus;
        match *what {
            What::Switch(_) | What::SwitchIn(_) | What::OwnSwitchIn { .. } => {
                cpus.switch_instances |= instances;
                cpus.hear(cpu, self.ledger.now.time);
            }
            What::FirstEvent { instance, .. } if instance & cpus.switch_instances != 0 => {
                cpus.hear(cpu, self.ledger.now.time)
            }
            What::FirstEvent { instance, .. } => cpus.overhear(cpu, instance, self.ledger.now.time),
            _ => cpus.overhear(cpu, instances, self.ledger.now.time),
        }
    }

    #[inline(always)]
    fn switch(&mut self, switch: &mut Switch, cpu: Option<u32>, instances: u32) {
        let Switch { prev, tgid, state, next, stack, .. } = switch;
        let link = Link { prev: prev.tid, next: next.tid };
        // In a per-process recording, a thread's own record says when it takes a CPU.
        let has_both_sides = !self.ledger.evidence.scope.has_own_switches();
        if let Some(cpu) = cpu.filter(|_| has_both_sides) {
            match self.ledger.evidence.cpus.named(cpu).link {
                Some(last) if last.next == prev.tid => {}
                Some(last) => self.break_chain(cpu, last, prev.tid),
                None => self.begin_chain(cpu, prev.tid, instances),
            }
        }
        self.ledger.evidence.scope.switch(link);
        if let Some(key) = key(prev.tid, cpu) {
            let live = self.threads.update(key, prev);
            live.has_met_idle |= next.tid == 0;
            if let Some(tgid) = *tgid {
                live.set_process(tgid.get());
            }
            self.ledger.switch_out(live, cpu, *state, stack);
            if *state == Leaving::Exited {
                self.threads.remove(key);
            }
        }
        if !has_both_sides {
            return;
        }
        if let Some(key) = key(next.tid, cpu) {
            let live = self.threads.update(key, next);
            live.has_met_idle |= prev.tid == 0;
            self.ledger.switch_in(live, cpu);
        }
        if let Some(cpu) = cpu {
            self.ledger.evidence.cpus.switch(cpu, link, self.ledger.now.time);
        }
        if self.marks.are_used() {
            self.marking().show_holders();
        }
    }

    /// A switch that is the first of its CPU, or the first after a loss.
    #[cold]
    fn begin_chain(&mut self, cpu: u32, prev: i32, instances: u32) {
        self.ledger.evidence.cpus.begin(cpu, self.ledger.now.time);
        self.marking().confirm(cpu, prev, instances);
    }

    /// A switch that does not say who left the CPU, and so confirms nothing before it.
    #[cold]
    fn start_chain(&mut self, next: &Task, cpu: Option<u32>) {
        self.ledger.evidence.scope.switches += 1;
        if let Some(cpu) = cpu {
            self.marking().deny(cpu);
            self.abandon_run(cpu, Doubt::MissingEnd);
            self.ledger.evidence.cpus.begin(cpu, self.ledger.now.time);
            self.ledger.evidence.cpus.start_chain(cpu, self.ledger.now.time);
        }
        if let Some(key) = key(next.tid, cpu) {
            let live = self.threads.update(key, next);
            self.ledger.switch_in(live, cpu);
        }
        if let Some(cpu) = cpu {
            self.ledger.evidence.cpus.switch(
                cpu,
                Link { prev: Link::UNKNOWN, next: next.tid },
                self.ledger.now.time,
            );
        }
    }

    #[cold]
    fn break_chain(&mut self, cpu: u32, last: Link, prev: i32) {
        let met_idle = self.threads.all().filter(|live| live.has_met_idle);
        self.ledger.evidence.scope.break_chain(
            last,
            prev,
            met_idle.map(|live| live.thread.tid).filter(|&tid| tid != 0),
        );
        self.ledger.evidence.cpus.break_chain(cpu, self.ledger.now.time);
        self.abandon_run(cpu, Doubt::MissingEnd);
    }

    /// Gives up on the thread that `cpu` last switched to.
    fn abandon_run(&mut self, cpu: u32, doubt: Doubt) {
        let link = self.ledger.evidence.cpus.named(cpu).link;
        if let Some(live) = link.and_then(|link| self.threads.running(link.next, cpu)) {
            live.abandon(self.ledger.now.time, doubt, &mut self.ledger.backlog);
        }
    }

    /// A switch record of a per-process recording. With a `state`, the thread leaves its CPU.
    fn own_switch(&mut self, tid: i32, comm: &Name, state: Option<Leaving>, cpu: Option<u32>) {
        let Some(key) = key(tid, None) else { return };
        self.ledger.evidence.scope.follow(tid);
        if let Some(cpu) = cpu {
            self.marking().deny(cpu);
        }
        // `sched_switch` comes first and says more. After an exit, it has dropped the thread.
        let live = match (state, self.threads.find(key)) {
            (None, _) => self.threads.get(key, comm),
            (Some(_), Some(live)) if live.doing() == Some(Doing::Running) => live,
            (Some(_), _) => return,
        };
        match state {
            Some(state) => self.ledger.switch_out(live, cpu, state, &mut Stack::default()),
            // A `sched_switch` ahead of the first such record has already given it the CPU.
            None if live.runs_on(cpu) && self.ledger.evidence.scope.switches == 1 => {}
            None => {
                self.ledger.switch_in(live, cpu);
                if let Some(cpu) = cpu {
                    self.ledger.evidence.cpus.begin(cpu, self.ledger.now.time);
                    self.ledger.evidence.cpus.switch(
                        cpu,
                        Link { prev: 0, next: tid },
                        self.ledger.now.time,
                    );
                }
            }
        }
    }

    #[inline(always)]
    fn wake(&mut self, wake: &Wake, cpu: Option<u32>) {
        let &Wake { phase, ref task, target, context, by, ref by_comm } = wake;
        let Some(woken) = key(task.tid, None) else { return };
        if phase == Phase::New && self.threads.find(woken).is_some_and(|it| it.open.is_some()) {
            self.forget(task.tid);
        }
        let running = match context {
            Context::Task | Context::Unknown => by.and_then(|tid| key(tid, cpu)),
            _ => None,
        };
        let running = running.map(|key| &self.threads.get(key, by_comm).thread);
        let waker = if phase == Phase::Wakeup && self.ledger.evidence.recorded.wakings {
            // This event often runs in an interrupt on the thread's own CPU, far from the waker.
            WakeSource { context: Context::Unknown, thread: None }
        } else {
            WakeSource { context, thread: running.cloned() }
        };
        let live = self.threads.update(woken, task);
        // Queues cannot be followed in a trace whose switches name no CPU.
        let target = target.filter(|_| cpu.is_some());
        if phase == Phase::Waking {
            self.ledger.evidence.recorded.wakings = true;
            self.ledger.begin_waking(live, target, waker);
        } else {
            self.ledger.evidence.recorded.wakeups |= phase == Phase::Wakeup;
            self.ledger.wake(live, phase, target, waker);
        }
    }

    /// Drops a thread whose id now belongs to another.
    fn forget(&mut self, tid: i32) {
        self.ledger.evidence.scope.reuse(tid);
        if let Some(mut live) = self.threads.remove(Key::from(tid)) {
            live.abandon(self.ledger.now.time, Doubt::MissingEnd, &mut self.ledger.backlog);
        }
    }

    #[cold]
    fn lose(&mut self, loss: Loss, cpu: Option<u32>) {
        let instances = match loss {
            Loss::Notice { instance, .. } => instance,
            Loss::Damage | Loss::Misplaced => TOP_BUFFER,
        };
        self.marking().lose(loss, cpu);
        let coverage = &mut self.ledger.coverage;
        match loss {
            Loss::Notice { count, .. } => {
                coverage.loss_notices += 1;
                coverage.lost_events = coverage.lost_events.saturating_add(count.unwrap_or(0));
            }
            Loss::Damage => coverage.damaged_lines += 1,
            Loss::Misplaced => coverage.misplaced_events += 1,
        }
        match (cpu, loss, self.ledger.evidence.cpus.start) {
            (Some(cpu), ..) => {
                self.abandon_run(cpu, Doubt::LostEvents);
                self.ledger.evidence.cpus.lose(cpu, instances);
            }
            (None, Loss::Notice { .. }, None) => self.ledger.evidence.cpus.overwrite_start(),
            // The CPU that lost them may have been silent for any length of time.
            (None, Loss::Notice { .. }, Some(start)) => {
                self.ledger.evidence.cpus.lose_anywhere(start, self.ledger.now.time)
            }
            (None, _, Some(_)) => {
                self.ledger.evidence.cpus.lose_anywhere(self.ledger.now.time, self.ledger.now.time)
            }
            (None, _, None) => {}
        }
    }

    #[cold]
    fn distrust_states(&mut self) {
        self.ledger.coverage.has_shifted_states = true;
        self.ledger.backlog.distrust_states();
        for open in self.threads.all().filter_map(|live| live.open.as_mut()) {
            if open.doing != Doing::Running {
                *open = Open::new(Doing::Blocked(StateKind::Unknown), open.since);
            }
        }
    }

    #[cold]
    fn end_recording(&mut self) {
        let end = self.ledger.now.time;
        self.ledger.evidence.cpus.numbers().for_each(|cpu| self.marking().deny(cpu));
        let mut last = self.threads.remove_all();
        last.sort_unstable_by_key(|live| {
            (live.open.as_ref().map(|it| it.since.line), live.thread.tid)
        });
        // Without switches, nothing says that a woken thread did not run.
        if self.ledger.evidence.scope.switches > 0 || self.ledger.evidence.scope.has_own_switches()
        {
            last.iter_mut().for_each(|live| self.ledger.reach_the_end(live));
            self.ledger.evidence.cpus.finish(end);
            self.ledger.evidence.report(end, &mut self.ledger.coverage);
            self.threads.recording = self.threads.recording.saturating_add(1);
        }
        self.has_ended = true;
    }
}
