//! Putting the steps of a trace in order of time, one recording after another.

use std::io;
use std::mem::{forget, take};

use super::convert::{Place, add_step, is_side_band, mark};
use super::instances::{self, Instances};
use super::states::Reporting;
use super::step::{Loss, MAX_CPUS, Step, What};
use crate::error::{Error, ErrorKind, Result};
use crate::sched::{Event, EventKind, Recording, Stack, Timestamp};

/// How many steps an event can be late by and still be put in its place.
pub(super) const REORDER_STEPS: usize = 64;

/// The steps that have been given out are dropped once there are this many.
const MOST_SPENT: usize = 128;

/// Time that goes back by more nanoseconds than this is not disorder, but another recording.
const MAX_DISORDER: u64 = 100_000_000;

/// The same for the events of one CPU, which are out of order only where an interrupt nests.
const MAX_DISORDER_ON_A_CPU: u64 = 1_000_000;

const ONLY_COUNTS: &str =
    "this trace's clock only counts and tells no time: record with the clock `local` or `mono`";
const NO_TIMES: &str =
    "this trace has no times: print it with `funcgraph-abstime`, or with perf's field `time`";
const IN_CPU_ORDER: &str = "this trace lists one CPU after another: sort its lines by time, or \
    read tracefs's `trace` in place of `per_cpu/*/trace`";

/// Takes events in the order of their file, and gives their steps a little later.
pub(crate) struct Steps {
    all: Vec<Step>,
    /// How many at the front have been given out. They stay for a while, since to drop them means
    /// moving the others, which are the ones that are *held*.
    spent: usize,
    /// How many steps are kept back for late ones to pass.
    pub(super) reorder: usize,
    /// Whether the markers of slices are steps.
    pub(super) wants_marks: bool,
    /// The time of the last step that was given out, or 0 if that ended its recording.
    given: u64,
    current: Current,
    /// The only CPU of the recording before this one, until this one has an event.
    previous: Option<LoneCpu>,
}

/// What is known of the recording that is being read.
#[derive(Default)]
struct Current {
    cpus: Vec<Cpu>,
    /// The time of its latest event of any kind.
    end: u64,
    /// The time of its latest step.
    latest: u64,
    reporting: Reporting,
    instances: Instances,
}

#[derive(Clone, Copy, Default)]
struct Cpu {
    is_seen: bool,
    /// The line of its last event, if that was a switch. A stack record belongs to it.
    switch_line: Option<u64>,
}

/// A stretch of the file that has the events of one CPU only.
#[derive(Clone, Copy)]
struct LoneCpu {
    cpu: usize,
    end: u64,
}

impl Current {
    fn lone_cpu(&self) -> Option<LoneCpu> {
        let mut seen = self.cpus.iter().enumerate().filter(|(_, cpu)| cpu.is_seen);
        let (cpu, _) = seen.next()?;
        seen.next().is_none().then_some(LoneCpu { cpu, end: self.end })
    }
}

impl Steps {
    pub(crate) fn new() -> Self {
        let (all, current) = Default::default();
        Self {
            all,
            spent: 0,
            reorder: REORDER_STEPS,
            wants_marks: false,
            given: 0,
            current,
            previous: None,
        }
    }

    /// Keeps no more than `most` steps back for late ones to pass.
    pub(super) fn hold_at_most(&mut self, most: usize) {
        self.reorder = self.reorder.min(most);
    }

    /// Calls `each` with the steps that no later event can come before, up to the end of a recording.
    /// False if there is none. Go on until then before pushing another event.
    #[inline(always)]
    pub(crate) fn give_due(
        &mut self,
        mut each: impl FnMut(&mut Step) -> Result<()>,
    ) -> Result<bool> {
        let due = self.spent..self.all.len().saturating_sub(self.reorder);
        if due.is_empty() {
            return Ok(false);
        }
        for step in &mut self.all[due] {
            each(step)?;
            let is_the_end = matches!(step.what, What::End);
            // What it owns is dropped now, while the processor can still foresee its kind.
            step.what = What::End;
            (self.spent, self.given) = (self.spent + 1, step.time);
            if is_the_end {
                self.given = 0;
                break;
            }
        }
        if self.spent >= MOST_SPENT {
            // They own nothing, so nothing leaks.
            self.all.drain(..take(&mut self.spent)).for_each(forget);
        }
        Ok(true)
    }

    /// Says that there are no more events, so that every step can be given out.
    pub(crate) fn finish(&mut self) {
        self.end_recording(0);
        self.reorder = 0;
    }

    /// Notes a line that could not be read. It may have been any event.
    pub(crate) fn push_error(&mut self, error: &Error) {
        // A source that has nothing to give yet has lost nothing.
        if matches!(error.kind(), ErrorKind::Io(cause) if cause.kind() == io::ErrorKind::WouldBlock)
        {
            return;
        }
        let line = error.position().and_then(|position| position.line).unwrap_or(0);
        self.push_untimed(line, None, What::Loss(Loss::Damage));
    }

    /// Takes the next event. After an error, the trace cannot be analysed.
    pub(crate) fn push(&mut self, event: &mut Event) -> Result<()> {
        let Event { line, cpu, .. } = *event;
        if let Some(header) = event.recording {
            self.start_recording(line, header);
        }
        match &event.kind {
            EventKind::Lost(lost) => return self.push_notice(event, lost.count),
            EventKind::Stack => {
                self.attach(cpu, take(&mut event.stack));
                return Ok(());
            }
            EventKind::Other(record) if is_side_band(record) => return Ok(()),
            _ => {}
        }
        let Some(Timestamp::Nanos(time)) = event.time else { return self.check_timeless(event) };
        if time >= self.current.end {
            self.current.end = time;
        } else if !self.goes_back(event, time)? {
            return Ok(());
        }
        if let Some(cpu) = cpu {
            if !self.current.cpus.get(cpu as usize).is_some_and(|cpu| cpu.is_seen) {
                self.add_cpu(event, time, cpu)?;
            }
            self.current.cpus[cpu as usize].switch_line =
                matches!(event.kind, EventKind::Switch(_)).then_some(line);
        }
        if self.current.reporting == Reporting::NotYetKnown {
            self.learn_reporting(event);
        }
        let Self { all, current, wants_marks, .. } = self;
        let place = Place { steps: all, time, line, cpu };
        let is_held = add_step(event, current.reporting, *wants_marks, place);
        if !is_held {
            return Ok(());
        }
        if (self.current.instances.has_any() || !event.instance.is_empty())
            && self.drop_if_a_copy(event)?
        {
            return Ok(());
        }
        self.put_in_order(time);
        Ok(())
    }

    /// An event with no time is harmless, unless it is a step.
    #[cold]
    fn check_timeless(&self, event: &mut Event) -> Result<()> {
        let reason = if event.time.is_some() { ONLY_COUNTS } else { NO_TIMES };
        let nowhere = Place { steps: &mut vec![], time: 0, line: 0, cpu: None };
        if add_step(event, Reporting::Plain, self.wants_marks, nowhere) {
            return Err(ErrorKind::Unsuitable(reason).into());
        }
        Ok(())
    }

    #[cold]
    fn push_notice(&mut self, event: &Event, count: Option<u64>) -> Result<()> {
        let Event { line, cpu, .. } = *event;
        let instance = self.current.instances.bit(&event.instance)?;
        cpu.map(check_cpu).transpose()?;
        if let Some(cpu) = cpu.and_then(|cpu| self.current.cpus.get_mut(cpu as usize)) {
            cpu.switch_line = None;
        }
        self.push_untimed(line, cpu, What::Loss(Loss::Notice { count, instance }));
        Ok(())
    }

    /// Holds a step that has no time of its own.
    fn push_untimed(&mut self, line: u64, cpu: Option<u32>, what: What) {
        self.all.push(Step { time: self.current.latest, line, cpu, instances: 0, what });
    }

    #[cold]
    fn start_recording(&mut self, line: u64, header: Recording) {
        self.end_recording(line);
        self.current.instances.are_files = header.is_merged;
        self.push_untimed(line, None, What::Header(header));
    }

    fn end_recording(&mut self, line: u64) {
        self.current.latest = self.current.end;
        self.push_untimed(line, None, What::End);
        self.previous = take(&mut self.current).lone_cpu();
    }

    /// Deals with an event that is earlier than one before it. False if it is to be left out.
    #[cold]
    fn goes_back(&mut self, event: &mut Event, time: u64) -> Result<bool> {
        let is_far = self.current.latest.saturating_sub(time) > MAX_DISORDER;
        let mut own =
            self.all[self.spent..].iter().rev().take_while(|step| !matches!(step.what, What::End));
        let is_out_of_reach =
            time < self.given && own.clone().count() == self.all.len() - self.spent;
        // A marker may be stamped by another clock.
        if matches!(event.kind, EventKind::Other(_)) {
            let is_usable = !is_far && !is_out_of_reach;
            if !is_usable && self.wants_marks && mark(event).is_some() {
                self.push_untimed(event.line, None, What::Loss(Loss::Misplaced));
            }
            return Ok(is_usable);
        }
        let is_another_cpu = |lone: LoneCpu| event.cpu.is_some_and(|cpu| cpu as usize != lone.cpu);
        // When few steps are held, being out of reach says nothing about the order of the file.
        let is_long_past = is_far || (is_out_of_reach && self.reorder == REORDER_STEPS);
        if is_long_past && self.current.lone_cpu().is_some_and(is_another_cpu) {
            return Err(ErrorKind::Unsuitable(IN_CPU_ORDER).into());
        }
        let has_one_clock = event.cpu.is_some() && !self.current.instances.has_any();
        let goes_back_on_its_cpu =
            own.find(|step| step.cpu == event.cpu && step.instances != 0).is_some_and(|step| {
                has_one_clock && step.time.saturating_sub(time) > MAX_DISORDER_ON_A_CPU
            });
        if is_far || goes_back_on_its_cpu {
            self.end_recording(event.line);
            self.current.end = time;
        } else if is_out_of_reach {
            event.cpu.map(check_cpu).transpose()?;
            if !matches!(event.kind, EventKind::StatRuntime(_)) {
                self.push_untimed(event.line, event.cpu, What::Loss(Loss::Misplaced));
            }
            return Ok(false);
        }
        Ok(true)
    }

    #[cold]
    fn add_cpu(&mut self, event: &Event, time: u64, cpu: u32) -> Result<()> {
        let index = check_cpu(cpu)?;
        if self.previous.take().is_some_and(|lone| lone.cpu != index && time < lone.end) {
            return Err(ErrorKind::Unsuitable(IN_CPU_ORDER).into());
        }
        let cpus = &mut self.current.cpus;
        cpus.resize(cpus.len().max(index + 1), Cpu::default());
        cpus[index].is_seen = true;
        let instance = self.current.instances.bit(&event.instance)?;
        let what = What::FirstEvent { has_flags: event.flags.is_some(), instance };
        self.all.push(Step { time, line: event.line, cpu: Some(cpu), instances: 0, what });
        self.put_in_order(time);
        Ok(())
    }

    /// Looks for the sign of a kernel that shifts its states, and corrects the switches still held.
    fn learn_reporting(&mut self, event: &Event) {
        let EventKind::Switch(switch) = &event.kind else { return };
        self.current.reporting = Reporting::shown_by(switch);
        if self.current.reporting != Reporting::Shifted {
            return;
        }
        let is_own = |step: &&mut Step| !matches!(step.what, What::End);
        let mut own = 0;
        for step in self.all[self.spent..].iter_mut().rev().take_while(is_own) {
            own += 1;
            if let What::Switch(switch) = &mut step.what {
                switch.state = switch.state_if_shifted;
            }
        }
        let (time, what) = (0, What::StatesAreShifted);
        let notice = Step { time, line: event.line, cpu: None, instances: 0, what };
        self.all.insert(self.all.len() - own, notice);
    }

    /// Drops the last step, which came from `event`, if another instance has recorded it too.
    fn drop_if_a_copy(&mut self, event: &Event) -> Result<bool> {
        let Some(mut step) = self.all.pop() else { return Ok(false) };
        step.instances = self.current.instances.bit(&event.instance)?;
        let Some(original) = instances::original(&mut self.all[self.spent..], &step) else {
            self.all.push(step);
            return Ok(false);
        };
        original.instances |= step.instances;
        if let (What::SwitchIn(_), What::Switch(_)) = (&original.what, &step.what) {
            original.what = step.what;
        }
        if let (What::Switch(switch), Some(cpu)) = (&original.what, step.cpu) {
            self.current.cpus[cpu as usize].switch_line =
                switch.stack.is_empty().then_some(original.line);
        }
        Ok(true)
    }

    /// Adds a stack record to its switch. The kernel's frames come first, then the user's.
    fn attach(&mut self, cpu: Option<u32>, frames: Stack) {
        let Some(cpu) = cpu.and_then(|cpu| self.current.cpus.get_mut(cpu as usize)) else { return };
        let Some(line) = cpu.switch_line else { return };
        let Some(Step { what: What::Switch(switch), .. }) =
            self.all[self.spent..].iter_mut().rfind(|step| step.line == line)
        else {
            return;
        };
        if !switch.stack.is_empty() {
            cpu.switch_line = None;
        }
        switch.stack.extend(frames);
    }

    /// Moves the last step, whose time is `time`, back to its place if it is late.
    #[inline]
    fn put_in_order(&mut self, time: u64) {
        if time < self.current.latest {
            self.move_back();
        } else {
            self.current.latest = time;
        }
    }

    /// A step never passes one of its own CPU, or leaves its recording.
    #[cold]
    fn move_back(&mut self) {
        let Some(step) = self.all.pop() else { return };
        let is_later = |other: &&Step| {
            let is_a_boundary = matches!(other.what, What::End | What::Header(_));
            other.time > step.time && other.cpu != step.cpu && !is_a_boundary
        };
        let later = self.all[self.spent..].iter().rev().take_while(is_later).count();
        self.all.insert(self.all.len() - later, step);
    }
}

fn check_cpu(cpu: u32) -> Result<usize> {
    match cpu as usize {
        index @ ..MAX_CPUS => Ok(index),
        _ => Err(ErrorKind::limit(MAX_CPUS, "CPUs").into()),
    }
}
