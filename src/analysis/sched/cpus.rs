//! When the switches of each CPU were recorded, by what the file says and what it shows.
//!
//! A CPU is covered between two switches if the second leaves the thread that the first took, and no
//! loss was reported between them. Any other stretch is a hole. A hole is *dark* if something is
//! known to have happened in it, and *quiet* if the CPU may simply have been idle.

use std::ops::Range;

use super::holes::Holes;
use crate::sched::Recording;

/// An idle CPU that is given a thread takes it within this many nanoseconds.
const MAX_IDLE_EXIT: u64 = 10_000_000;

#[derive(Default)]
pub(super) struct Cpus {
    /// By number, up to the highest that the trace has named.
    all: Vec<Cpu>,
    pub(super) header: Recording,
    /// Whether the start of the recording was overwritten on some CPUs.
    is_overwritten: bool,
    /// The bits of the instances that have shown a switch.
    pub(super) switch_instances: u32,
    /// The time of the recording's first event.
    pub(super) start: Option<u64>,
    /// The holes of all CPUs together: every one, the dark ones, and the dark ones that the trace
    /// itself reports.
    pub(super) uncovered: Holes,
    pub(super) dark: Holes,
    pub(super) reported: Holes,
}

#[derive(Default)]
pub(super) struct Cpu {
    is_seen: bool,
    /// Its last switch, unless a loss has been reported since.
    pub(super) link: Option<Link>,
    first_switch: Option<u64>,
    last_switch: u64,
    /// Whether it switched at the last moment of a recording that is over.
    ends_with_switch: bool,
    last_step: u64,
    /// How many times it has gone idle, and when it last did.
    pub(super) idle_count: u32,
    pub(super) went_idle: u64,
    /// When a thread was first put in its queue, if it has not switched since.
    given_work: Option<u64>,
    /// The hole that it is in, which lasts until its next event.
    outage: Option<Outage>,
    has_lost_events: bool,
    holes: Holes,
    /// While it has no link, the thread that a marker has shown on it.
    pub(super) presumed: Option<Presumed>,
}

/// A thread that is taken to run on a CPU until the first switch there confirms or denies it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Presumed {
    pub(super) tid: i32,
    /// The instances that recorded its marker. Another may have begun to record later.
    pub(super) instances: u32,
}

/// One switch in the chain of a CPU.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub(super) prev: i32,
    pub(super) next: i32,
}

impl Link {
    /// The `prev` of a switch that does not say who left.
    pub(super) const UNKNOWN: i32 = -1;
}

#[derive(Clone, Copy)]
struct Outage {
    since: u64,
    /// The instances that reported it, if any did.
    reported_by: u32,
}

impl Outage {
    fn is_reported(self) -> bool {
        self.reported_by != 0
    }
}

/// What can be said of all CPUs at one moment. It saves a pass over them for each interval.
#[derive(Clone, Copy, Default)]
pub(super) struct Horizon {
    /// From here on there is no hole, as far as is known.
    pub(super) clean_from: u64,
    /// Up to here every CPU that has been seen has confirmed its chain.
    pub(super) confirmed: u64,
    /// Since when some CPU has been in a dark hole that is not over, and in a reported one.
    pub(super) dark_since: u64,
    pub(super) reported_since: u64,
    /// Whether a CPU has had no event so far, and whether one of those has been given work.
    pub(super) has_silent: bool,
    pub(super) has_busy_silent: bool,
}

impl Cpu {
    pub(super) fn is_seen(&self) -> bool {
        self.is_seen
    }

    pub(super) fn first_switch(&self) -> Option<u64> {
        self.first_switch
    }

    pub(super) fn ends_with_switch(&self) -> bool {
        self.ends_with_switch
    }

    fn is_idle(&self) -> bool {
        self.link.is_some_and(|link| link.next == 0)
    }

    /// Whether it is known to have a hole within `span`.
    pub(super) fn has_hole(&self, span: &Range<u64>) -> bool {
        !self.is_seen
            || self.outage.is_some_and(|outage| outage.since < span.end)
            || self.holes.overlaps(span)
    }

    /// Whether a switch has shown that its chain holds up to `time`.
    pub(super) fn has_confirmed(&self, time: u64) -> bool {
        self.last_switch >= time
    }
}

impl Cpus {
    /// A CPU that the trace names, and that therefore exists.
    #[inline]
    pub(super) fn named(&mut self, cpu: u32) -> &mut Cpu {
        if (cpu as usize) < self.all.len() { &mut self.all[cpu as usize] } else { self.add(cpu) }
    }

    #[cold]
    fn add(&mut self, cpu: u32) -> &mut Cpu {
        self.all.resize_with(cpu as usize + 1, Cpu::default);
        &mut self.all[cpu as usize]
    }

    pub(super) fn get(&self, cpu: u32) -> Option<&Cpu> {
        self.all.get(cpu as usize)
    }

    /// Notes an event on `cpu`.
    #[inline]
    pub(super) fn hear(&mut self, cpu: u32, now: u64) {
        let state = self.named(cpu);
        state.last_step = now;
        if !state.is_seen || state.outage.is_some() {
            self.resume(cpu, now);
        }
    }

    /// Notes an event on `cpu` from an `instance` that has shown no switch. It says nothing of
    /// what the others recorded meanwhile.
    pub(super) fn overhear(&mut self, cpu: u32, instance: u32, now: u64) {
        self.start.get_or_insert(now);
        let has_switches = self.switch_instances != 0;
        let state = self.named(cpu);
        let counts = match state.outage {
            Some(outage) if outage.is_reported() => outage.reported_by == instance,
            _ => !state.is_seen || !has_switches,
        };
        if counts {
            self.hear(cpu, now);
        }
    }

    /// Ends the silence before a CPU's first event, or the outage that it was in.
    #[cold]
    fn resume(&mut self, cpu: u32, now: u64) {
        let start = *self.start.get_or_insert(now);
        let (is_overwritten, is_lossless) = (self.is_overwritten, self.header.is_lossless);
        let state = self.named(cpu);
        let is_first = !std::mem::replace(&mut state.is_seen, true);
        let ignored_work = state.given_work.is_some_and(|time| now - time > MAX_IDLE_EXIT);
        match state.outage.take() {
            Some(outage) => self.add_dark(cpu, outage.since.max(start)..now, outage.is_reported()),
            None if is_overwritten => self.add_dark(cpu, start..now, true),
            None if ignored_work => self.add_dark(cpu, start..now, false),
            // ftrace starts all CPUs at once, so this one was idle or ran one thread.
            None if is_lossless => {}
            None => {
                state.holes.add(start..now);
                self.uncovered.add(start..now);
            }
        }
        if is_first {
            self.named(cpu).last_switch = now;
        }
    }

    fn add_dark(&mut self, cpu: u32, hole: Range<u64>, is_reported: bool) {
        self.named(cpu).holes.add(hole.clone());
        self.add_dark_anywhere(hole, is_reported);
    }

    fn add_dark_anywhere(&mut self, hole: Range<u64>, is_reported: bool) {
        if is_reported {
            self.reported.add(hole.clone());
        }
        self.dark.add(hole.clone());
        self.uncovered.add(hole);
    }

    /// Notes that the switch about to be added does not follow from the last one.
    pub(super) fn break_chain(&mut self, cpu: u32, now: u64) {
        let since = self.named(cpu).last_switch;
        self.add_dark(cpu, since..now, false);
    }

    /// Notes that the switch about to be added does not say who left. Whoever that was, the trace
    /// misses the end of its run.
    pub(super) fn start_chain(&mut self, cpu: u32, now: u64) {
        let state = self.named(cpu);
        if state.link.is_some() {
            self.break_chain(cpu, now);
        } else {
            self.leave_unconfirmed(cpu, now);
        }
    }

    /// Notes that nothing vouches for `cpu` since its last switch or its first event.
    pub(super) fn leave_unconfirmed(&mut self, cpu: u32, now: u64) {
        let state = self.named(cpu);
        let hole = state.last_switch..now;
        state.holes.add(hole.clone());
        self.uncovered.add(hole);
    }

    /// Notes a switch on `cpu` that may be its first.
    #[cold]
    pub(super) fn begin(&mut self, cpu: u32, now: u64) {
        self.named(cpu).first_switch.get_or_insert(now);
    }

    #[inline]
    pub(super) fn switch(&mut self, cpu: u32, link: Link, now: u64) {
        let state = self.named(cpu);
        (state.link, state.last_switch, state.given_work) = (Some(link), now, None);
        if link.next == 0 {
            (state.idle_count, state.went_idle) = (state.idle_count.wrapping_add(1), now);
        }
    }

    /// Notes that the thread `old`, which runs on `cpu`, has the id `new` from now on.
    pub(super) fn rename(&mut self, cpu: Option<u32>, old: i32, new: i32) {
        if let Some(link) = cpu.and_then(|cpu| self.named(cpu).link.as_mut())
            && link.next == old
        {
            link.next = new;
        }
    }

    /// Notes that a thread is put in the queue of `cpu`.
    #[inline]
    pub(super) fn give_work(&mut self, cpu: u32, now: u64) {
        self.named(cpu).given_work.get_or_insert(now);
    }

    /// Notes that `cpu` has lost the events since its last one, in the instances with these bits.
    pub(super) fn lose(&mut self, cpu: u32, instances: u32) {
        let state = self.named(cpu);
        let since = state.outage.map_or(state.last_step, |outage| outage.since);
        let reported_by = instances | state.outage.map_or(0, |outage| outage.reported_by);
        state.outage = Some(Outage { since, reported_by });
        state.has_lost_events |= state.is_seen;
        state.link = None;
    }

    /// Notes a reported loss that names no CPU, in the events from `since` to `now`.
    pub(super) fn lose_anywhere(&mut self, since: u64, now: u64) {
        self.add_dark_anywhere(since..now.saturating_add(1), true);
    }

    /// Notes a loss that is reported ahead of every event, which is how a wrapped buffer shows.
    pub(super) fn overwrite_start(&mut self) {
        self.is_overwritten = true;
    }

    /// Notes that a thread ran within `span` and the trace does not show it. If that was on a known
    /// `cpu` that has not switched since, then that CPU is not being recorded now.
    pub(super) fn miss_a_run(&mut self, cpu: Option<u32>, span: Range<u64>) {
        match cpu.map(|cpu| self.named(cpu)) {
            Some(state) if state.last_switch <= span.start => {
                state.outage.get_or_insert(Outage { since: state.last_switch, reported_by: 0 });
            }
            _ => self.add_dark_anywhere(span, false),
        }
    }

    /// Whether `cpu` should take a thread from its queue at once.
    pub(super) fn is_free(&self, cpu: u32) -> bool {
        self.get(cpu).is_none_or(|state| state.is_idle() || !state.is_seen)
    }

    /// Ends the recording. A CPU's silence up to the end is a hole only where something suggests it.
    pub(super) fn finish(&mut self, end: u64) {
        for cpu in self.numbers() {
            let state = self.named(cpu);
            state.ends_with_switch = state.link.is_some() && state.last_switch == end;
            let ignored_work = state.given_work.filter(|time| end - time > MAX_IDLE_EXIT);
            match state.outage {
                _ if !state.is_seen => continue,
                Some(outage) => self.add_dark(cpu, outage.since..end, outage.is_reported()),
                // A loss is reported with the next event, so the last one never is.
                None if state.has_lost_events => {
                    let since = state.last_step;
                    self.add_dark(cpu, since..end, false);
                }
                None => {
                    if let Some(since) = ignored_work.filter(|_| state.is_idle()) {
                        self.add_dark(cpu, since..end, false);
                    }
                }
            }
            let state = self.named(cpu);
            (state.outage, state.last_switch) = (None, end);
        }
    }

    /// The numbers of the CPUs that the trace has named.
    pub(super) fn numbers(&self) -> Range<u32> {
        0..self.all.len() as u32
    }

    /// How many CPUs the machine is known to have.
    pub(super) fn count(&self) -> usize {
        let is_evident =
            |cpu: &&Cpu| cpu.is_seen || cpu.given_work.is_some() || cpu.outage.is_some();
        let evident = self.all.iter().filter(is_evident).count();
        // A header counts the CPUs that are online, whose numbers may have gaps.
        self.header.cpus.map_or(self.all.len(), |count| evident.max(count.into()))
    }

    /// For each CPU that has an event, its number and how long its holes are.
    pub(super) fn uncovered_times(&self) -> impl Iterator<Item = (u32, u64)> {
        (0..).zip(&self.all).filter(|(_, cpu)| cpu.is_seen).map(|(at, cpu)| (at, cpu.holes.total()))
    }

    pub(super) fn horizon(&self) -> Horizon {
        let never = u64::MAX;
        let mut it = Horizon {
            confirmed: never,
            dark_since: never,
            reported_since: never,
            ..Horizon::default()
        };
        let mut seen = 0;
        for cpu in &self.all {
            if let Some(outage) = cpu.outage {
                let (since, is_reported) = (outage.since, outage.is_reported());
                it.dark_since = it.dark_since.min(since);
                it.reported_since = it.reported_since.min(if is_reported { since } else { never });
            }
            if cpu.is_seen {
                seen += 1;
                it.confirmed = it.confirmed.min(cpu.last_switch);
            }
            it.has_busy_silent |= !cpu.is_seen && cpu.given_work.is_some();
        }
        // A trace with no CPU column shows no CPU, and leaves none out by that.
        it.has_silent = seen > 0 && seen < self.count();
        it.has_busy_silent &= it.has_silent;
        if it.has_silent && self.is_overwritten {
            (it.dark_since, it.reported_since) = (0, 0);
        }
        let is_clean = !it.has_silent && it.dark_since == never;
        it.clean_from = if is_clean { self.uncovered.end() } else { never };
        it
    }
}
