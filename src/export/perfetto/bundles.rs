//! Encoding ftrace events into a bundle for each CPU.

use std::mem::take;

use prost::Message;

use super::proto::{self, SEQUENCE, set_text};
use super::sink::Sink;
use crate::analysis::sched::step::Task;
use crate::error::Result;

const BUNDLE_BYTES: usize = 4 << 10;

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
    /// The compact wake-ups, their encoded names, and the time of the last.
    wakings: proto::CompactWakings,
    names: Vec<u8>,
    last_waking: u64,
    has_loss: bool,
}

impl Bundle {
    #[inline]
    fn push(&mut self, time: u64, event: &impl Message) {
        self.latest_event = self.latest_event.max(Some(time));
        proto::append(proto::BUNDLE_EVENT, event, &mut self.events);
    }
}

/// The open bundles, and messages that are reused so that an event needs no allocation.
#[derive(Default)]
pub(super) struct Bundles {
    bundles: Vec<Bundle>,
    switch: proto::SwitchEvent,
    waking: proto::WakingEvent,
    name: proto::CompactName,
}

impl Bundles {
    /// Makes room for the CPUs below `count`.
    pub(super) fn grow(&mut self, count: usize) {
        self.bundles.resize_with(count, Bundle::default);
    }

    #[inline]
    pub(super) fn switch(&mut self, at: Moment, prev: &Task, state: i64, next: &Task) {
        (self.switch.timestamp, self.switch.pid) = (at.time, prev.tid);
        let it = &mut self.switch.sched_switch;
        (it.prev_pid, it.prev_prio, it.prev_state) = (prev.tid, prev.prio, state);
        (it.next_pid, it.next_prio) = (next.tid, next.prio);
        set_text(&mut it.prev_comm, &prev.comm);
        set_text(&mut it.next_comm, &next.comm);
        self.bundles[at.cpu].push(at.time, &self.switch);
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
            (self.waking.timestamp, self.waking.pid) = (at.time, waker);
            let it = &mut self.waking.sched_waking;
            (it.pid, it.prio, it.target_cpu) = (task.tid, task.prio, target_cpu);
            set_text(&mut it.comm, &task.comm);
            self.bundles[at.cpu].push(at.time, &self.waking);
            return Ok(());
        };
        // At equal times Perfetto takes a bundle's compact events first. It also cannot be given a
        // distance in time that is negative.
        let bundle = &self.bundles[at.cpu];
        if bundle.latest_event >= Some(at.time) || at.time < bundle.last_waking {
            self.send(at.cpu, sink)?;
        }
        let Bundle { wakings, names, last_waking, .. } = &mut self.bundles[at.cpu];
        wakings.timestamp.push(at.time - std::mem::replace(last_waking, at.time));
        wakings.comm_index.push(wakings.pid.len() as u32);
        wakings.pid.push(task.tid);
        wakings.target_cpu.push(target_cpu);
        wakings.prio.push(task.prio);
        wakings.common_flags.push(flags);
        set_text(&mut self.name.name, &task.comm);
        self.name.encode(names).expect("a `Vec` always has room");
        Ok(())
    }

    /// Gives a thread its name.
    pub(super) fn name(&mut self, at: Moment, tid: i32, name: &[u8]) {
        let task_rename =
            proto::TaskRename { pid: tid, newcomm: String::from_utf8_lossy(name).into() };
        let event = proto::RenameEvent { timestamp: at.time, pid: tid, task_rename };
        self.bundles[at.cpu].push(at.time, &event);
    }

    /// Ends a thread. If it is a main thread, Perfetto ends all of its process.
    pub(super) fn free(&mut self, at: Moment, tid: i32) {
        let sched_process_free = proto::SchedProcessFree { pid: tid };
        let event = proto::FreeEvent { timestamp: at.time, pid: 0, sched_process_free };
        self.bundles[at.cpu].push(at.time, &event);
    }

    /// Makes Perfetto warn that events of this CPU were lost.
    pub(super) fn mark_loss(&mut self, cpu: usize) {
        self.bundles[cpu].has_loss = true;
    }

    #[inline]
    pub(super) fn send_if_full(&mut self, cpu: usize, sink: &mut Sink<'_>) -> Result<()> {
        let bundle = &self.bundles[cpu];
        if bundle.events.len() + bundle.names.len() < BUNDLE_BYTES {
            Ok(())
        } else {
            self.send(cpu, sink)
        }
    }

    pub(super) fn send_all(&mut self, sink: &mut Sink<'_>) -> Result<()> {
        (0..self.bundles.len()).try_for_each(|cpu| self.send(cpu, sink))
    }

    fn send(&mut self, cpu: usize, sink: &mut Sink<'_>) -> Result<()> {
        let bundle = &mut self.bundles[cpu];
        if bundle.events.is_empty() && bundle.names.is_empty() && !bundle.has_loss {
            return Ok(());
        }
        // The fields of a message may come in any order, so each part is appended to the one before.
        let mut fields = proto::BundleFields {
            cpu: cpu as u32,
            lost_events: take(&mut bundle.has_loss),
            compact_sched: take(&mut bundle.names),
        };
        bundle.wakings.encode(&mut fields.compact_sched).expect("a `Vec` always has room");
        fields.encode(&mut bundle.events).expect("a `Vec` always has room");
        let packet = proto::FtracePacket {
            ftrace_events: take(&mut bundle.events),
            trusted_packet_sequence_id: SEQUENCE,
        };
        sink.send(&packet)?;
        (bundle.events, bundle.names) = (packet.ftrace_events, fields.compact_sched);
        bundle.events.clear();
        bundle.names.clear();
        bundle.wakings.clear();
        (bundle.latest_event, bundle.last_waking) = (None, 0);
        Ok(())
    }
}
