//! The events that change a thread's state, in order of time, with the gaps between them marked.

use std::collections::VecDeque;

use crate::error::{ErrorKind, Result};
use crate::name::Name;
use crate::sched::{Context, Event, EventKind, Stack, StateKind, Timestamp};

/// How many steps an event can be late by and still be put in its place.
const REORDER_STEPS: usize = 64;

/// Time that goes back by more nanoseconds than this is not disorder, but another recording.
const MAX_DISORDER: u64 = 100_000_000;

/// Linux allows 8192.
const MAX_CPUS: usize = 1 << 14;

const ONLY_COUNTS: &str =
    "this trace's clock only counts and tells no time: record with the clock `local` or `mono`";
const NO_TIMES: &str =
    "this trace has no times: print it with `funcgraph-abstime`, or with perf's field `time`";
const ONLY_SWITCH_OUTS: &str = "this trace has the switch-outs of some threads but not their switch-ins, \
    as a per-process recording does: record all CPUs, as `perf record -a` does";

pub(crate) struct Step {
    pub(crate) time: u64,
    pub(crate) line: u64,
    pub(crate) cpu: Option<u32>,
    pub(crate) what: What,
}

pub(crate) struct Task {
    pub(crate) tid: i32,
    pub(crate) prio: i32,
    pub(crate) comm: Name,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Phase {
    Waking,
    Wakeup,
    New,
}

pub(crate) enum What {
    Switch {
        prev: Task,
        /// The process of `prev`.
        tgid: Option<i32>,
        state: StateKind,
        in_kernel: bool,
        next: Task,
        stack: Stack,
        /// Set if `prev` is not the thread that the CPU last switched to.
        gap: Option<Gap>,
    },
    Wake {
        phase: Phase,
        task: Task,
        target: Option<u32>,
        context: Context,
        by: Option<i32>,
        by_comm: Name,
    },
    Fork {
        child: i32,
    },
    /// A thread takes over the id of its process.
    Exec {
        tid: i32,
        old_tid: i32,
    },
    Lost(Gap),
    /// Time went far back, as it does where two recordings are joined.
    Restart,
}

/// Events of one CPU are missing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Gap {
    /// The time of its last event before them.
    pub(crate) since: u64,
    /// The thread that it was running then.
    pub(crate) running: Option<i32>,
}

#[derive(Clone, Copy, Default)]
struct Cpu {
    /// What a gap would start from, as of the last step given out.
    last: Gap,
    /// The line of the last event read, if it was a switch. A stack record belongs to that.
    switch_line: Option<u64>,
}

pub(crate) struct Steps<I> {
    events: Option<I>,
    held: VecDeque<Step>,
    cpus: Vec<Cpu>,
    latest: u64,
    switches: u64,
    breaks: u64,
    /// Whether a break in a chain can be put down to lost events, or idle tasks are recorded.
    is_system_wide: bool,
    /// With no CPU column: the threads that were switched to and not yet from.
    running: foldhash::HashSet<i32>,
}

impl<I: Iterator<Item = Result<Event>>> Steps<I> {
    pub(crate) fn new(events: I) -> Self {
        let (held, running) = Default::default();
        Self {
            events: Some(events),
            held,
            cpus: vec![],
            latest: 0,
            switches: 0,
            breaks: 0,
            is_system_wide: false,
            running,
        }
    }

    /// Whether there are no more steps.
    pub(crate) fn is_drained(&self) -> bool {
        self.events.is_none() && self.held.is_empty()
    }

    #[inline(always)]
    pub(crate) fn next(&mut self) -> Result<Option<Step>> {
        while self.held.len() <= REORDER_STEPS
            && let Some(events) = &mut self.events
        {
            match events.next() {
                Some(Ok(event)) => self.hold(event).inspect_err(|_| self.events = None)?,
                Some(Err(error)) => {
                    // The line may have been anyone's wake-up.
                    let line = error.position().and_then(|position| position.line).unwrap_or(0);
                    self.push_last(
                        line,
                        None,
                        What::Lost(Gap { since: self.latest, running: None }),
                    );
                    return Err(error);
                }
                None => self.events = None,
            }
        }
        let Some(mut step) = self.held.pop_front() else { return self.finish().map(|()| None) };
        self.follow_chain(&mut step);
        Ok(Some(step))
    }

    #[inline(always)]
    fn hold(&mut self, event: Event) -> Result<()> {
        let Event { line, time, cpu, comm, tid, tgid, flags, kind, stack, .. } = event;
        let is_switch = matches!(kind, EventKind::Switch(_));
        if let Some(cpu) = cpu {
            if cpu as usize >= self.cpus.len() {
                self.add_cpu(cpu)?;
            }
            let switch_line = &mut self.cpus[cpu as usize].switch_line;
            if matches!(kind, EventKind::Stack) {
                let switch_line = *switch_line;
                self.attach(switch_line, stack);
                return Ok(());
            }
            *switch_line = is_switch.then_some(line);
        }
        let wake = |phase, it: crate::sched::Wakeup| {
            let context = flags.map_or(Context::Unknown, |flags| flags.context());
            let task = Task { tid: it.pid, prio: it.prio, comm: it.comm };
            What::Wake { phase, task, target: it.target_cpu, context, by: tid, by_comm: comm }
        };
        let what = match kind {
            EventKind::Switch(it) => What::Switch {
                tgid: tgid.filter(|_| tid == Some(it.prev_pid)),
                state: it.prev_state.kind(),
                in_kernel: it.prev_state.is_preempted(),
                prev: Task { tid: it.prev_pid, prio: it.prev_prio, comm: it.prev_comm },
                next: Task { tid: it.next_pid, prio: it.next_prio, comm: it.next_comm },
                stack,
                gap: None,
            },
            EventKind::Waking(it) => wake(Phase::Waking, it),
            EventKind::Wakeup(it) if it.success != Some(false) => wake(Phase::Wakeup, it),
            EventKind::WakeupNew(it) => wake(Phase::New, it),
            EventKind::ProcessFork(it) => What::Fork { child: it.child_pid },
            EventKind::ProcessExec(it) if it.pid != it.old_pid => {
                What::Exec { tid: it.pid, old_tid: it.old_pid }
            }
            EventKind::Lost(_) => {
                self.is_system_wide = true;
                self.push_last(line, cpu, What::Lost(Gap::default()));
                return Ok(());
            }
            _ => return Ok(()),
        };
        let time = match time {
            Some(Timestamp::Nanos(time)) => time,
            Some(Timestamp::Ticks(_)) => return Err(ErrorKind::Unsuitable(ONLY_COUNTS).into()),
            None => return Err(ErrorKind::Unsuitable(NO_TIMES).into()),
        };
        self.held.push_back(Step { time, line, cpu, what });
        if time < self.latest {
            self.put_in_order();
        } else {
            self.latest = time;
        }
        Ok(())
    }

    #[cold]
    fn add_cpu(&mut self, cpu: u32) -> Result<()> {
        if cpu as usize >= MAX_CPUS {
            return Err(ErrorKind::limit(MAX_CPUS, "CPUs").into());
        }
        self.cpus.resize(cpu as usize + 1, Cpu::default());
        Ok(())
    }

    /// Holds a step that has no time of its own.
    fn push_last(&mut self, line: u64, cpu: Option<u32>, what: What) {
        self.held.push_back(Step { time: self.latest, line, cpu, what });
    }

    /// Adds a stack record to its switch. The kernel's frames come first, then the user's.
    fn attach(&mut self, switch_line: Option<u64>, more: Stack) {
        let Some(line) = switch_line else { return };
        if let Some(Step { what: What::Switch { stack, .. }, .. }) =
            self.held.iter_mut().rfind(|step| step.line == line)
            && stack.text().len() < crate::input::MAX_RECORD_BYTES
        {
            *stack = if stack.is_empty() {
                more
            } else {
                Stack::new([stack.text(), b"\n", more.text()].concat())
            };
        }
    }

    /// Moves the last step back to its time, but never past a step of its own CPU.
    #[cold]
    fn put_in_order(&mut self) {
        let Some(step) = self.held.pop_back() else { return };
        if self.latest - step.time > MAX_DISORDER {
            self.push_last(step.line, None, What::Restart);
            self.latest = step.time;
            return self.held.push_back(step);
        }
        let is_later = |other: &&Step| {
            other.time > step.time && other.cpu != step.cpu && !matches!(other.what, What::Restart)
        };
        let later = self.held.iter().rev().take_while(is_later).count();
        self.held.insert(self.held.len() - later, step);
    }

    /// Checks that each switch leaves the thread that the CPU's last switch took.
    #[inline(always)]
    fn follow_chain(&mut self, step: &mut Step) {
        let last = step.cpu.map(|cpu| &mut self.cpus[cpu as usize].last);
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
            (What::Restart, _) => self.cpus.iter_mut().for_each(|cpu| cpu.last = Gap::default()),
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
    fn finish(&mut self) -> Result<()> {
        let breaks = std::mem::take(&mut self.breaks);
        if !self.is_system_wide && breaks >= 2 && breaks > self.switches / 10 {
            return Err(ErrorKind::Unsuitable(ONLY_SWITCH_OUTS).into());
        }
        Ok(())
    }
}
