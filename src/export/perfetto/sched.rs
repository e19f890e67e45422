//! Scheduler events as Perfetto's own ftrace events.

use foldhash::HashSet;
use prost::Message;

use super::proto::{self, SEQUENCE};
use super::{Sink, set_text};
use crate::analysis::sched::steps::{Gap, Phase, Step, Steps, Task, What};
use crate::error::{ErrorKind, Result};
use crate::sched::{Context, Event, StateKind};

const BUNDLE_BYTES: usize = 4 << 10;
const NO_CPUS: &str = "Perfetto needs the CPU of each switch, and this trace has no CPU column";
const RESTARTS: &str =
    "time goes back in this trace, as where recordings are joined: export each alone";

pub(super) fn write(
    events: impl Iterator<Item = Result<Event>>,
    sink: &mut Sink<'_>,
) -> Result<()> {
    let (mut steps, mut writer) = (Steps::new(events), Writer::default());
    loop {
        match steps.next() {
            Ok(Some(step)) => writer.step(step, sink)?,
            Ok(None) => {
                return writer.bundles.iter_mut().try_for_each(|bundle| flush(bundle, sink));
            }
            Err(error) => sink.report(error)?,
        }
    }
}

#[derive(Default)]
struct Writer {
    /// The encoded bundle of each CPU.
    bundles: Vec<Vec<u8>>,
    /// The thread that Perfetto believes each CPU to be running, and since when.
    running: Vec<Option<(i32, u64)>>,
    has_waking: bool,
    /// The threads whose process has been named.
    placed: HashSet<i32>,
    switch: proto::SwitchEvent,
    waking: proto::WakingEvent,
}

impl Writer {
    #[inline(always)]
    fn step(
        &mut self,
        &Step { time, cpu, ref what, .. }: &Step,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let cpu = match (cpu, what) {
            (Some(cpu), _) => cpu as usize,
            (None, What::Switch { .. }) => return Err(ErrorKind::Unsuitable(NO_CPUS).into()),
            (None, What::Restart) => return Err(ErrorKind::Unsuitable(RESTARTS).into()),
            (None, _) => return Ok(()),
        };
        if cpu >= self.bundles.len() {
            self.bundles.resize(cpu + 1, vec![]);
            self.running.resize(cpu + 1, None);
        }
        match *what {
            What::Switch { ref prev, tgid, state, in_kernel, ref next, gap, .. } => {
                if let Some(gap) = gap {
                    self.end_slice(cpu, gap);
                }
                // Perfetto wants an unbroken chain, and shows the idle task as nothing.
                if self.running[cpu].is_some_and(|(tid, _)| tid != prev.tid) {
                    self.switch(cpu, time, &nobody(0), RUNNABLE, prev);
                }
                self.switch(cpu, time, prev, state_bits(state, in_kernel), next);
                sink.exported.switches += 1;
                if state == StateKind::Exited {
                    self.placed.remove(&prev.tid);
                    let free = proto::SchedProcessFree { pid: prev.tid };
                    let event = proto::FreeEvent {
                        timestamp: time,
                        pid: next.tid,
                        sched_process_free: free,
                    };
                    append(&mut self.bundles[cpu], cpu, &event);
                } else if let Some(tgid) =
                    tgid.filter(|_| prev.tid != 0 && self.placed.insert(prev.tid))
                {
                    let process_tree = Some(proto::ProcessTree {
                        thread: proto::ProcessThread { tid: prev.tid, tgid },
                    });
                    sink.send(&proto::Setup {
                        process_tree,
                        trusted_packet_sequence_id: SEQUENCE,
                        ..Default::default()
                    })?;
                }
            }
            // Perfetto takes a thread's wait from `sched_waking` alone.
            What::Wake { phase, ref task, target, context, by, .. }
                if phase != Phase::Wakeup || !self.has_waking =>
            {
                self.has_waking |= phase == Phase::Waking;
                let event = &mut self.waking;
                (event.timestamp, event.pid, event.common_flags) =
                    (time, by.unwrap_or(0), flag_bits(context));
                let waking = &mut event.sched_waking;
                (waking.pid, waking.prio, waking.target_cpu) = (task.tid, task.prio, target);
                set_text(&mut waking.comm, &task.comm);
                append(&mut self.bundles[cpu], cpu, event);
            }
            What::Lost(gap) => self.end_slice(cpu, gap),
            _ => {}
        }
        if self.bundles[cpu].len() >= BUNDLE_BYTES {
            flush(&mut self.bundles[cpu], sink)
        } else {
            Ok(())
        }
    }

    /// Ends the CPU's slice at its last known event, so that no time is invented for it.
    #[cold]
    fn end_slice(&mut self, cpu: usize, gap: Gap) {
        if let Some((tid @ 1.., since)) = self.running[cpu] {
            self.switch(cpu, gap.since.max(since), &nobody(tid), SLEEPING, &nobody(0));
        }
    }

    #[inline(always)]
    fn switch(&mut self, cpu: usize, time: u64, prev: &Task, state: i64, next: &Task) {
        // Perfetto sorts by time, which must not reorder one CPU's switches.
        let time = self.running[cpu].map_or(time, |(_, since)| time.max(since));
        self.running[cpu] = Some((next.tid, time));
        (self.switch.timestamp, self.switch.pid) = (time, prev.tid);
        let it = &mut self.switch.sched_switch;
        (it.prev_pid, it.prev_prio, it.prev_state) = (prev.tid, prev.prio, state);
        (it.next_pid, it.next_prio) = (next.tid, next.prio);
        set_text(&mut it.prev_comm, &prev.comm);
        set_text(&mut it.next_comm, &next.comm);
        append(&mut self.bundles[cpu], cpu, &self.switch);
    }
}

/// A task with no name, which leaves the name that Perfetto has for it as it is.
fn nobody(tid: i32) -> Task {
    Task { tid, prio: 120, comm: Default::default() }
}

#[inline(always)]
fn append(bundle: &mut Vec<u8>, cpu: usize, event: &impl Message) {
    if bundle.is_empty() {
        bundle.extend(proto::BundleHead { cpu: cpu as u32 }.encode_to_vec());
    }
    proto::append(proto::BUNDLE_EVENT, event, bundle);
}

fn flush(bundle: &mut Vec<u8>, sink: &mut Sink<'_>) -> Result<()> {
    if !bundle.is_empty() {
        let packet = proto::FtracePacket {
            ftrace_events: std::mem::take(bundle),
            trusted_packet_sequence_id: SEQUENCE,
        };
        sink.send(&packet)?;
        *bundle = packet.ftrace_events;
        bundle.clear();
    }
    Ok(())
}

const RUNNABLE: i64 = 0;
const SLEEPING: i64 = 1;

/// The state as Linux 4.4 has it, which is what Perfetto assumes of a trace that names no kernel.
fn state_bits(state: StateKind, in_kernel: bool) -> i64 {
    const UNINTERRUPTIBLE: i64 = 2;
    const STOPPED: i64 = 4;
    const DEAD: i64 = 16;
    const NO_LOAD: i64 = 1024;
    const PREEMPTED: i64 = 2048;
    match state {
        StateKind::Runnable if in_kernel => PREEMPTED,
        StateKind::Runnable => RUNNABLE,
        StateKind::Sleeping | StateKind::Unknown => SLEEPING,
        StateKind::Uninterruptible => UNINTERRUPTIBLE,
        StateKind::Idle => UNINTERRUPTIBLE | NO_LOAD,
        StateKind::Stopped => STOPPED,
        StateKind::Exited => DEAD,
    }
}

fn flag_bits(context: Context) -> Option<u32> {
    match context {
        Context::Task => Some(0),
        Context::HardIrq | Context::Nmi => Some(0x08),
        Context::SoftIrq => Some(0x10),
        Context::Unknown => None,
    }
}
