//! Scheduler events as Perfetto's own ftrace events.
//!
//! Perfetto trusts a trace: each CPU's switches must form a chain, a thread must be on one CPU at a
//! time, and the order of a thread's events must follow from their times alone. So the writer
//! follows what Perfetto will believe, and mends what a real recording breaks.

use std::num::NonZeroI32;

use super::bundles::{Bundles, MAX_CPUS, Moment, Waking};
use super::details::Fit;
use super::fields::ftrace;
use super::notes::{Content, Notes};
use super::sink::Sink;
use super::states::{Leaving, Origin, declare_kernel};
use super::symbols::Symbols;
use super::threads::{Activity, Thread, Threads};
use super::wire::Wire;
use crate::analysis::sched::step::{Phase, Step, Switch, Task, Wake, What};
use crate::analysis::sched::steps::Steps;
use crate::error::{ErrorKind, Result};
use crate::name::Name;
use crate::sched::{BlockedReason, Event, Stack, StateKind};

/// Perfetto's times are signed 64-bit nanoseconds, which reach a little further than this.
const MAX_TIME: u64 = 9_000_000_000_000_000_000;

/// Most traces print whole microseconds, so events that are closer than this may share a time.
const TIE_NANOS: u64 = 1000;

const IDLE: i32 = 0;

const NO_CPUS: &str = "Perfetto needs the CPU of each switch, and this trace has no CPU column";
const HIGH_CPU: &str = "Perfetto refuses a trace that has a CPU number of 1024 or more";
const LATE_TIME: &str = "Perfetto cannot show a time after 9,000,000,000 seconds";
const RESTARTS: &str =
    "this file joins several recordings, or its time goes back: export each alone";

/// Overwrites an event with the next one, which saves moving it. It gives false at the end.
pub(super) type ReadEvent<'a> = dyn FnMut(&mut Event) -> Result<bool> + 'a;

pub(super) fn write(read: &mut ReadEvent<'_>, sink: &mut Sink<'_>) -> Result<()> {
    declare_kernel(sink)?;
    let (mut steps, mut notes, mut writer) = (Steps::new(), Notes::new(), Writer::default());
    let mut event = Event::default();
    loop {
        match read(&mut event) {
            Ok(true) => {
                notes.push(&event, &mut sink.exported);
                // Stacks are not exported, so the steps need not hold them.
                event.stack = Stack::default();
                steps.push(&mut event)?;
            }
            Ok(false) => break,
            Err(error) => {
                steps.push_error(&error);
                sink.report(error)?;
            }
        }
        writer.take_due(&mut steps, &mut notes, sink)?;
    }
    steps.finish();
    writer.take_due(&mut steps, &mut notes, sink)?;
    writer.finish(sink)
}

#[derive(Clone, Copy, Default)]
struct Cpu {
    /// The thread that Perfetto believes it to be running.
    running: Option<i32>,
    /// The last time at which that thread is known to have run here.
    seen: u64,
    /// The time by which that thread must have left, because it then showed up on another CPU.
    left_by: Option<u64>,
}

#[derive(Default)]
struct Writer {
    bundles: Bundles,
    cpus: Vec<Cpu>,
    threads: Threads,
    symbols: Symbols,
    has_waking: bool,
    /// Whether a recording that had switches has ended.
    has_ended: bool,
    /// When the last recording that had anything to show ended.
    ended_at: u64,
}

impl Writer {
    #[inline(always)]
    fn take_due(
        &mut self,
        steps: &mut Steps,
        notes: &mut Notes,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let mut write = |step: &mut Step| {
            while notes.has_one_before(step) {
                self.note(notes, sink)?;
            }
            self.step(step, sink)
        };
        while steps.give_due(&mut write)? {}
        while notes.is_full() {
            self.note(notes, sink)?;
        }
        Ok(())
    }

    /// Writes the next note.
    #[inline(never)]
    fn note(&mut self, notes: &mut Notes, sink: &mut Sink<'_>) -> Result<()> {
        let Some(note) = notes.pop() else { return Ok(()) };
        if note.time < self.ended_at {
            return Err(ErrorKind::Unsuitable(RESTARTS).into());
        }
        let mut at = self.moment(note.cpu, note.time)?;
        let Cpu { running, seen, .. } = self.cpus[at.cpu];
        // It must stay behind a switch that was moved.
        if seen.saturating_sub(at.time) < TIE_NANOS {
            at.time = at.time.max(seen);
        }
        let tid = note.tid.filter(|tid| *tid >= IDLE).or(running).unwrap_or(IDLE);
        match &note.content {
            Content::Detail { field, fit } => {
                self.bundles.event(at, tid, |event| event.extend_from_slice(field));
                sink.exported.details += 1;
                sink.exported.rounded_counters += u64::from(*fit == Fit::Rounded);
            }
            Content::Thread { comm, tgid } => {
                if self.threads.introduce(tid, *tgid, at, sink)? && is_a_name(comm) {
                    self.bundles.name(at, tid, comm);
                }
            }
        }
        self.threads.settle(&mut self.bundles, sink)?;
        self.bundles.send_if_full(at.cpu, sink)
    }

    /// Checks that Perfetto can show an event at this place.
    #[inline]
    fn moment(&mut self, cpu: u32, time: u64) -> Result<Moment> {
        let cpu = cpu as usize;
        if cpu >= self.cpus.len() {
            self.add_cpu(cpu)?;
        }
        if time > MAX_TIME {
            return Err(ErrorKind::Unsuitable(LATE_TIME).into());
        }
        Ok(Moment { cpu, time })
    }

    #[inline(never)]
    fn step(&mut self, step: &Step, sink: &mut Sink<'_>) -> Result<()> {
        let cpu = match (step.cpu, &step.what) {
            (_, What::Switch(_) | What::SwitchIn(_) | What::Wake(_)) if self.has_ended => {
                return Err(ErrorKind::Unsuitable(RESTARTS).into());
            }
            (_, What::End) => {
                self.has_ended = sink.exported.switches > 0;
                if self.has_ended || sink.exported.details > 0 {
                    self.ended_at = step.time;
                }
                return Ok(());
            }
            (_, What::FirstEvent { .. } | What::Migrate(_)) => return Ok(()),
            (Some(cpu), _) => cpu,
            (None, What::Switch(_) | What::SwitchIn(_) | What::Wake(_)) => {
                return Err(ErrorKind::Unsuitable(NO_CPUS).into());
            }
            (None, _) => return Ok(()),
        };
        let Moment { cpu, time } = self.moment(cpu, step.time)?;
        // Perfetto sorts by time, which must not reorder one CPU's events.
        let at = Moment { cpu, time: time.max(self.cpus[cpu].seen) };
        match step.what {
            What::Switch(Switch { ref prev, tgid, state, ref next, .. }) => {
                if let Some(tgid @ 1..) = tgid.map(NonZeroI32::get)
                    && prev.tid != IDLE
                {
                    self.threads.place(prev.tid, tgid, at, sink)?;
                }
                self.recorded_switch(at, Leaving::new(prev, state), next);
                sink.exported.switches += 1;
            }
            What::SwitchIn(ref next) => {
                self.switch_in(at, next, sink)?;
                sink.exported.switches += 1;
            }
            What::Wake(Wake { phase, ref task, target, context, by, ref by_comm }) => {
                let waker = self.waker(at, by, by_comm);
                if let Some(at) = self.wake(at, phase, task) {
                    let Cpu { running, left_by, .. } = self.cpus[cpu];
                    let flags =
                        context.flag_bits().filter(|_| running == Some(waker) && left_by.is_none());
                    self.bundles.waking(
                        at,
                        Waking { task, target_cpu: target, waker, flags },
                        sink,
                    )?;
                } else {
                    sink.exported.left_out.add(b"sched_wakeup");
                }
            }
            What::BlockedReason(ref reason) => self.blocked(at, reason, sink)?,
            What::Fork { child, .. } => self.threads.fork(child),
            What::Exec { tid, old_tid, .. } => self.exec(at, tid, old_tid),
            What::Loss(_) => {
                self.end_run(cpu);
                self.bundles.mark_loss(cpu, sink)?;
            }
            _ => {}
        }
        self.threads.settle(&mut self.bundles, sink)?;
        self.bundles.send_if_full(cpu, sink)
    }

    fn blocked(
        &mut self,
        mut at: Moment,
        reason: &BlockedReason,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        // Perfetto gives the reason to the thread's last sleep, so that must have begun.
        if let Some(Thread { last, .. }) = self.threads.known(reason.pid)
            && last.time.checked_sub(at.time).is_some_and(|ahead| ahead < TIE_NANOS)
        {
            at = *last;
        }
        let caller = self.symbols.id(&reason.caller, &mut self.bundles, sink)?;
        let tid = self.cpus[at.cpu].running.unwrap_or(IDLE);
        self.bundles.event(at, tid, |event| {
            event.nested(ftrace::SCHED_BLOCKED_REASON, |it| {
                it.signed(1, reason.pid);
                it.unsigned(2, caller);
                it.unsigned(3, reason.iowait);
            });
        });
        sink.exported.blocked_reasons += 1;
        self.bundles.send_if_full(at.cpu, sink)
    }

    #[cold]
    fn add_cpu(&mut self, cpu: usize) -> Result<()> {
        if cpu >= MAX_CPUS {
            return Err(ErrorKind::Unsuitable(HIGH_CPU).into());
        }
        self.cpus.resize(cpu + 1, Cpu::default());
        self.bundles.grow(cpu + 1);
        Ok(())
    }

    fn finish(&mut self, sink: &mut Sink<'_>) -> Result<()> {
        for cpu in 0..self.cpus.len() {
            if self.cpus[cpu].left_by.is_some() {
                self.end_run(cpu);
            }
        }
        self.threads.finish(&mut self.bundles, sink)?;
        self.bundles.send_all(sink)
    }

    /// Writes a switch of the trace, after any that Perfetto needs to arrive there.
    #[inline]
    fn recorded_switch(&mut self, at: Moment, prev: Leaving<'_>, next: &Task) {
        let Cpu { running, left_by, .. } = self.cpus[at.cpu];
        if running == Some(prev.task.tid) && left_by.is_none_or(|time| at.time <= time) {
            self.switch(at, prev, next);
        } else {
            self.switch_after_break(at, prev, next);
        }
    }

    /// Writes a switch whose leaving thread is unknown. Perfetto has a form for that only at the
    /// start of a CPU. Later the idle task stands in, since it has no state to get wrong.
    #[cold]
    fn switch_in(&mut self, at: Moment, next: &Task, sink: &mut Sink<'_>) -> Result<()> {
        let idle = unnamed(IDLE);
        if self.cpus[at.cpu].running.is_none() {
            let at = self.follow_switch(at, Leaving::added(&idle, StateKind::Runnable), next);
            return self.bundles.switch_in(at, next, sink);
        }
        self.end_run(at.cpu);
        self.switch(at, Leaving::added(&idle, StateKind::Runnable), next);
        Ok(())
    }

    #[cold]
    fn switch_after_break(&mut self, mut at: Moment, prev: Leaving<'_>, next: &Task) {
        let (tid, idle) = (prev.task.tid, unnamed(IDLE));
        let from_idle = Leaving::added(&idle, StateKind::Runnable);
        let Cpu { running, left_by, .. } = self.cpus[at.cpu];
        if let Some(time) = left_by
            && running == Some(tid)
            && self.threads.known(tid).is_some_and(|thread| thread.last.time == time + 1)
        {
            // Nothing is missing. The thread reached its next CPU first, as their clocks have it.
            self.switch(Moment { time, ..at }, prev, &idle);
            return self.switch(at, from_idle.with_origin(Origin::Recorded), next);
        }
        self.end_run(at.cpu);
        // A CPU's first switch stands alone, unless Perfetto must first take the thread off another.
        if tid != IDLE
            && (running.is_some()
                || matches!(self.threads.current(tid).activity, Activity::Running { .. }))
        {
            self.switch(at, from_idle, prev.task);
            at.time = self.cpus[at.cpu].seen;
        }
        self.switch(at, prev, next);
    }

    /// Ends a CPU's slice where the thread was last seen, so that no time is invented for it.
    #[cold]
    fn end_run(&mut self, cpu: usize) {
        let Cpu { running, seen, left_by } = self.cpus[cpu];
        if let Some(tid) = running.filter(|tid| *tid != IDLE) {
            let at = Moment { cpu, time: left_by.map_or(seen, |time| time.min(seen)) };
            let task = unnamed(tid);
            let prev = Leaving::added(&task, StateKind::Unknown);
            self.switch(at, prev, &unnamed(IDLE));
        }
    }

    /// The running thread goes on under the id of its main thread, which has exited.
    #[cold]
    fn exec(&mut self, at: Moment, tid: i32, old_tid: i32) {
        if let Some(main) = self.threads.known(tid).filter(|it| it.activity == Activity::Exited) {
            main.activity = Activity::Blocked;
        }
        if self.cpus[at.cpu].running == Some(old_tid) {
            let task = unnamed(old_tid);
            let prev = Leaving::added(&task, StateKind::Exited);
            self.recorded_switch(at, prev, &unnamed(tid));
        } else if self.threads.known(old_tid).is_some() {
            self.threads.exit(old_tid);
        }
    }

    #[inline]
    fn switch(&mut self, at: Moment, prev: Leaving<'_>, next: &Task) {
        let at = self.follow_switch(at, prev, next);
        self.bundles.switch(at, prev, next);
    }

    /// Follows a switch, and gives the moment at which it is to be written.
    #[inline]
    fn follow_switch(&mut self, mut at: Moment, prev: Leaving<'_>, next: &Task) -> Moment {
        let has_moved_on = self.cpus[at.cpu].left_by.take().is_some();
        if prev.task.tid != IDLE && !has_moved_on {
            let thread = self.threads.current(prev.task.tid);
            if follow(thread, &mut at) {
                thread.unwritten_name = None;
                match prev.state {
                    StateKind::Runnable => thread.activity = Activity::Runnable,
                    StateKind::Exited => self.threads.exit(prev.task.tid),
                    _ => thread.activity = Activity::Blocked,
                }
            }
        }
        if next.tid != IDLE {
            let (thread, planned) = (self.threads.current(next.tid), at.time);
            if follow(thread, &mut at) {
                if let Activity::Running { cpu } = thread.activity
                    && cpu as usize != at.cpu
                    && self.cpus[cpu as usize].running == Some(next.tid)
                {
                    self.cpus[cpu as usize].left_by.get_or_insert(at.time.saturating_sub(1));
                }
                (thread.activity, thread.unwritten_name) =
                    (Activity::Running { cpu: at.cpu as u32 }, None);
            }
            // If the switch was moved for one of its threads, it has moved for the other, too.
            if at.time != planned
                && !has_moved_on
                && let Some(thread) = self.threads.known(prev.task.tid)
            {
                follow(thread, &mut at);
            }
        }
        self.cpus[at.cpu] = Cpu { running: Some(next.tid), seen: at.time, left_by: None };
        at
    }

    /// The thread that was running at a wake-up. Its CPU's is assumed if the event names none.
    #[inline]
    fn waker(&mut self, at: Moment, by: Option<i32>, name: &Name) -> i32 {
        let cpu = &mut self.cpus[at.cpu];
        let waker = by.filter(|tid| *tid >= IDLE).or(cpu.running).unwrap_or(IDLE);
        if cpu.running == Some(waker) {
            cpu.seen = at.time;
        } else if waker != IDLE && self.threads.known(waker).is_none() {
            let thread = self.threads.current(waker);
            thread.last = at;
            thread.unwritten_name = is_a_name(name).then(|| name.clone().into());
        }
        waker
    }

    /// Follows a wake-up, and gives its moment if it is to be written.
    #[inline]
    fn wake(&mut self, mut at: Moment, phase: Phase, task: &Task) -> Option<Moment> {
        self.has_waking |= phase == Phase::Waking;
        if task.tid == IDLE {
            return (phase != Phase::Wakeup || !self.has_waking).then_some(at);
        }
        let thread = self.threads.current(task.tid);
        let is_awake = matches!(thread.activity, Activity::Running { .. } | Activity::Runnable);
        // Perfetto knows only `sched_waking`, and ignores one that comes before the thread has left
        // its CPU. The `sched_wakeup` that follows is then all that shows where the wait starts.
        if phase == Phase::Wakeup && self.has_waking && is_awake {
            return None;
        }
        if !matches!(thread.activity, Activity::Running { .. }) && follow(thread, &mut at) {
            if thread.activity == Activity::Unseen {
                thread.unwritten_name = Some(task.comm.clone().into());
            }
            thread.activity = Activity::Runnable;
            // A later switch on this CPU must stay behind the wake-up if that was moved.
            let seen = &mut self.cpus[at.cpu].seen;
            if at.time - *seen <= TIE_NANOS {
                *seen = at.time;
            }
        }
        Some(at)
    }
}

/// Makes `at` the thread's last event. It is false if the thread already has a later one.
///
/// Perfetto orders events of the same time by their CPU. So one that shares its time with the
/// thread's last event on another CPU is moved a nanosecond on.
#[inline]
fn follow(thread: &mut Thread, at: &mut Moment) -> bool {
    if at.time <= thread.last.time && (thread.activity != Activity::Unseen || thread.last.time > 0)
    {
        if thread.last.time - at.time >= TIE_NANOS {
            return false;
        }
        at.time = thread.last.time + u64::from(thread.last.cpu != at.cpu);
    }
    thread.last = *at;
    true
}

/// ftrace prints `<...>` for a name that it has forgotten.
fn is_a_name(name: &Name) -> bool {
    !name.is_empty() && *name != "<...>"
}

/// A task with no name, which leaves the name that Perfetto has for it as it is.
fn unnamed(tid: i32) -> Task {
    const DEFAULT_PRIO: i32 = 120;
    Task { tid, prio: DEFAULT_PRIO, comm: Name::default() }
}
