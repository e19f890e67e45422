//! Encoding ftrace events into a bundle for each CPU.

use std::mem::{replace, take};

use super::fields::{bundle, compact, ftrace, packet};
use super::sink::Sink;
use super::states::{Leaving, Origin, state_bits};
use super::wire::{Wire, varint};
use crate::analysis::sched::step::Task;
use crate::error::Result;

const BUNDLE_BYTES: usize = 4 << 10;

/// Perfetto refuses a whole file that has a CPU with this number or a higher one.
pub(super) const MAX_CPUS: usize = 1024;

/// Where and when an event is written.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub(super) cpu: usize,
    pub(super) time: u64,
}

/// A wake-up, as it is written.
pub(super) struct Waking<'a> {
    pub(super) task: &'a Task,
    pub(super) target_cpu: Option<u32>,
    pub(super) waker: i32,
    /// The interrupt flags. They may be set only if Perfetto believes the CPU to run `waker`.
    pub(super) flags: Option<u32>,
}

/// The events of one CPU that have not been sent.
#[derive(Default)]
struct Bundle {
    /// The plain events, encoded, and the time of the latest.
    events: Vec<u8>,
    latest_event: Option<u64>,
    /// The encoded fields of the `CompactSched`, but for the columns of its wake-ups.
    compact: Vec<u8>,
    /// Those columns, packed, with the number of wake-ups and the time of the last.
    columns: [Vec<u8>; 6],
    wakings: u64,
    last_waking: u64,
    has_loss: bool,
}

/// The open bundles.
#[derive(Default)]
pub(super) struct Bundles {
    bundles: Vec<Bundle>,
}

impl Bundles {
    /// Makes room for the CPUs below `count`.
    pub(super) fn grow(&mut self, count: usize) {
        self.bundles.resize_with(count, Bundle::default);
    }

    /// Writes an `FtraceEvent` of the running thread `tid`. `fill` adds the field that says what it is.
    #[inline(always)]
    pub(super) fn event(&mut self, at: Moment, tid: i32, fill: impl FnOnce(&mut Vec<u8>)) {
        let Bundle { events, latest_event, .. } = &mut self.bundles[at.cpu];
        *latest_event = (*latest_event).max(Some(at.time));
        events.nested(bundle::EVENT, |event| {
            event.unsigned(ftrace::TIMESTAMP, at.time);
            event.signed(ftrace::PID, tid);
            fill(event);
        });
    }

    /// A name that is not known is left out, so that Perfetto keeps the name that it has for the thread.
    pub(super) fn switch(&mut self, at: Moment, leaving: Leaving<'_>, next: &Task) {
        let (prev, state) = (leaving.task, state_bits(leaving));
        let is_named = |task: &Task| leaving.origin == Origin::Recorded || !task.comm.is_empty();
        self.event(at, prev.tid, |event| {
            event.nested(ftrace::SCHED_SWITCH, |it| {
                if is_named(prev) {
                    it.bytes(1, &prev.comm);
                }
                it.signed(2, prev.tid);
                it.signed(3, prev.prio);
                it.signed(4, state);
                if is_named(next) {
                    it.bytes(5, &next.comm);
                }
                it.signed(6, next.tid);
                it.signed(7, next.prio);
            });
        });
    }

    /// Writes a CPU's first switch in the compact form, which does not say who leaves.
    #[cold]
    pub(super) fn switch_in(&mut self, at: Moment, next: &Task, sink: &mut Sink<'_>) -> Result<()> {
        // In a bundle of its own, it keeps its place among events of the same time.
        self.send(at.cpu, sink)?;
        let fields = &mut self.bundles[at.cpu].compact;
        fields.bytes(compact::NAME, &next.comm);
        let mut column = |field, value| fields.nested(field, |it| varint(value, it));
        column(compact::SWITCH_TIMESTAMP, at.time);
        column(compact::SWITCH_PREV_STATE, 0);
        column(compact::SWITCH_NEXT_PID, next.tid as u64);
        column(compact::SWITCH_NEXT_PRIO, next.prio as u64);
        column(compact::SWITCH_NAME_INDEX, 0);
        self.send(at.cpu, sink)
    }

    /// Writes a wake-up. Only the compact form has flags, and only the plain one names the waker.
    #[inline]
    pub(super) fn waking(
        &mut self,
        at: Moment,
        waking: Waking<'_>,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let Waking { task, target_cpu, waker, flags } = waking;
        let (Some(flags), Some(target_cpu)) = (flags, target_cpu) else {
            self.event(at, waker, |event| {
                event.nested(ftrace::SCHED_WAKING, |it| {
                    it.bytes(1, &task.comm);
                    it.signed(2, task.tid);
                    it.signed(3, task.prio);
                    if let Some(cpu) = target_cpu {
                        it.unsigned(5, cpu);
                    }
                });
            });
            return Ok(());
        };
        // At equal times Perfetto takes a bundle's compact events first. It also cannot be given a
        // distance in time that is negative.
        let bundle = &self.bundles[at.cpu];
        if bundle.latest_event >= Some(at.time) || at.time < bundle.last_waking {
            self.send(at.cpu, sink)?;
        }
        let Bundle { compact, columns, wakings, last_waking, .. } = &mut self.bundles[at.cpu];
        let [times, pids, target_cpus, prios, names, all_flags] = columns;
        // The first is a time, and each other is the distance from the one before it.
        varint(at.time - replace(last_waking, at.time), times);
        varint(task.tid as u64, pids);
        varint(target_cpu.into(), target_cpus);
        varint(task.prio as u64, prios);
        varint(*wakings, names);
        varint(flags.into(), all_flags);
        compact.bytes(compact::NAME, &task.comm);
        *wakings += 1;
        Ok(())
    }

    /// Gives a thread its name.
    pub(super) fn name(&mut self, at: Moment, tid: i32, name: &[u8]) {
        self.event(at, tid, |event| {
            event.nested(ftrace::TASK_RENAME, |it| {
                it.signed(1, tid);
                it.bytes(3, name);
            });
        });
    }

    /// Ends a thread. If it is a main thread, Perfetto ends all of its process.
    pub(super) fn free(&mut self, at: Moment, tid: i32) {
        self.event(at, 0, |event| event.nested(ftrace::SCHED_PROCESS_FREE, |it| it.signed(2, tid)));
    }

    /// Makes Perfetto warn that events of this CPU were lost. A bundle tells only of a loss just
    /// before it, so the events so far are sent first.
    #[cold]
    pub(super) fn mark_loss(&mut self, cpu: usize, sink: &mut Sink<'_>) -> Result<()> {
        self.send(cpu, sink)?;
        self.bundles[cpu].has_loss = true;
        Ok(())
    }

    #[inline]
    pub(super) fn send_if_full(&mut self, cpu: usize, sink: &mut Sink<'_>) -> Result<()> {
        let bundle = &self.bundles[cpu];
        if bundle.events.len() + bundle.compact.len() < BUNDLE_BYTES {
            Ok(())
        } else {
            self.send(cpu, sink)
        }
    }

    pub(super) fn send_all(&mut self, sink: &mut Sink<'_>) -> Result<()> {
        (0..self.bundles.len()).try_for_each(|cpu| self.send(cpu, sink))
    }

    fn send(&mut self, cpu: usize, sink: &mut Sink<'_>) -> Result<()> {
        let Bundle { events, latest_event, compact, columns, wakings, last_waking, has_loss } =
            &mut self.bundles[cpu];
        if events.is_empty() && compact.is_empty() && !*has_loss {
            return Ok(());
        }
        // The fields of a message may come in any order, so each part is appended to the one before.
        events.unsigned(bundle::CPU, cpu as u64);
        if take(has_loss) {
            events.unsigned(bundle::LOST_EVENTS, true);
        }
        if take(wakings) > 0 {
            for (field, column) in (compact::WAKING_TIMESTAMP..).zip(columns) {
                compact.bytes(field, column);
                column.clear();
            }
        }
        if !compact.is_empty() {
            events.bytes(bundle::COMPACT_SCHED, compact);
        }
        sink.packet(|it| it.bytes(packet::FTRACE_EVENTS, events))?;
        // One long marker must not leave each CPU with a large buffer.
        for buffer in [events, compact] {
            buffer.clear();
            buffer.shrink_to(4 * BUNDLE_BYTES);
        }
        (*latest_event, *last_waking) = (None, 0);
        Ok(())
    }
}
