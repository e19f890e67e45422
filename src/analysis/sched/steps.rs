//! The events that change a thread's state, in order of time, with the gaps between them marked.

use std::collections::VecDeque;
use std::mem::take;

use super::chains::Chains;
use crate::error::{ErrorKind, Result};
use crate::name::Name;
use crate::sched::{Context, Event, EventKind, Stack, StateKind, Timestamp};

/// How many steps an event can be late by and still be put in its place.
const REORDER_STEPS: usize = 64;

/// Time that goes back by more nanoseconds than this is not disorder, but another recording.
const MAX_DISORDER: u64 = 100_000_000;

/// Linux allows 8192.
pub(super) const MAX_CPUS: usize = 1 << 14;

const ONLY_COUNTS: &str =
    "this trace's clock only counts and tells no time: record with the clock `local` or `mono`";
const NO_TIMES: &str =
    "this trace has no times: print it with `funcgraph-abstime`, or with perf's field `time`";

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
        #[cfg_attr(
            not(feature = "perfetto"),
            expect(dead_code, reason = "only the export reads it")
        )]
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
        #[cfg_attr(
            not(feature = "perfetto"),
            expect(dead_code, reason = "only the export reads it")
        )]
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

pub(crate) struct Steps<I> {
    events: Option<I>,
    held: VecDeque<Step>,
    /// Whether the first of them has been given out. It stays where it is, which saves a move.
    is_lent: bool,
    /// For each CPU, the line of its last event if that was a switch. A stack record belongs to it.
    switch_lines: Vec<Option<u64>>,
    latest: u64,
    chains: Chains,
}

impl<I: Iterator<Item = Result<Event>>> Steps<I> {
    pub(crate) fn new(events: I) -> Self {
        let (held, switch_lines, chains) = Default::default();
        Self { events: Some(events), held, is_lent: false, switch_lines, latest: 0, chains }
    }

    /// Whether there are no more steps.
    pub(crate) fn is_drained(&self) -> bool {
        self.events.is_none() && self.held.len() <= self.is_lent.into()
    }

    #[inline(always)]
    pub(crate) fn next(&mut self) -> Result<Option<&mut Step>> {
        if take(&mut self.is_lent) {
            self.held.pop_front();
        }
        while self.held.len() <= REORDER_STEPS
            && let Some(events) = &mut self.events
        {
            match events.next() {
                Some(Ok(ref mut event)) => self.hold(event).inspect_err(|_| self.events = None)?,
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
        let Some(step) = self.held.front_mut() else { return self.chains.finish().map(|()| None) };
        self.is_lent = true;
        self.chains.follow(step);
        Ok(Some(step))
    }

    #[inline(always)]
    fn hold(&mut self, event: &mut Event) -> Result<()> {
        let Event { line, cpu, tid, .. } = *event;
        if let Some(cpu) = cpu {
            if cpu as usize >= self.switch_lines.len() {
                self.add_cpu(cpu)?;
            }
            let switch_line = &mut self.switch_lines[cpu as usize];
            if matches!(event.kind, EventKind::Stack) {
                let switch_line = *switch_line;
                self.attach(switch_line, take(&mut event.stack));
                return Ok(());
            }
            *switch_line = matches!(event.kind, EventKind::Switch(_)).then_some(line);
        }
        let time = || match event.time {
            Some(Timestamp::Nanos(time)) => Ok(time),
            Some(Timestamp::Ticks(_)) => Err(ErrorKind::Unsuitable(ONLY_COUNTS)),
            None => Err(ErrorKind::Unsuitable(NO_TIMES)),
        };
        // Each arm pushes a step of its own, which is then built where it goes.
        macro_rules! push {
            ($what:expr) => {{
                let time = time()?;
                self.held.push_back(Step { time, line, cpu, what: $what });
                time
            }};
        }
        let phase = match event.kind {
            EventKind::Waking(_) => Phase::Waking,
            EventKind::Wakeup(_) => Phase::Wakeup,
            _ => Phase::New,
        };
        let time = match &mut event.kind {
            EventKind::Switch(it) => push!(What::Switch {
                tgid: event.tgid.filter(|_| tid == Some(it.prev_pid)),
                state: it.prev_state.kind(),
                in_kernel: it.prev_state.is_preempted(),
                prev: Task { tid: it.prev_pid, prio: it.prev_prio, comm: take(&mut it.prev_comm) },
                next: Task { tid: it.next_pid, prio: it.next_prio, comm: take(&mut it.next_comm) },
                stack: take(&mut event.stack),
                gap: None,
            }),
            EventKind::Waking(it) | EventKind::Wakeup(it) | EventKind::WakeupNew(it)
                if it.success != Some(false) =>
            {
                push!(What::Wake {
                    phase,
                    task: Task { tid: it.pid, prio: it.prio, comm: take(&mut it.comm) },
                    target: it.target_cpu,
                    context: event.flags.map_or(Context::Unknown, |flags| flags.context()),
                    by: tid,
                    by_comm: take(&mut event.comm),
                })
            }
            EventKind::ProcessFork(it) => push!(What::Fork { child: it.child_pid }),
            EventKind::ProcessExec(it) if it.pid != it.old_pid => {
                push!(What::Exec { tid: it.pid, old_tid: it.old_pid })
            }
            EventKind::Lost(_) => {
                self.chains.is_system_wide = true;
                self.push_last(line, cpu, What::Lost(Gap::default()));
                return Ok(());
            }
            _ => return Ok(()),
        };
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
        self.switch_lines.resize(cpu as usize + 1, None);
        self.chains.cpus.resize(cpu as usize + 1, Gap::default());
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
}
