//! From an event to the step that it is, if it is one.

use std::mem::take;
use std::num::NonZeroI32;

use bstr::ByteSlice;

use super::instances::TOP_BUFFER;
use super::states::{Leaving, Reporting};
use super::step::{Edge, MAX_CPUS, Mark, Migration, Phase, Step, Switch, Task, Wake, What};
use crate::name::Name;
use crate::sched::{
    BlockedReason, Context, Event, EventKind, Flags, Marker, MarkerKind, OtherEvent, StateKind,
};

const OWN_SWITCH: &str = "PERF_RECORD_SWITCH";

/// The name of a slice or of a blocked function is cut to this many bytes. Android's own limit on a
/// marker is the same, and the kernel's on a symbol is half of it.
const MAX_NAME: usize = 1024;

/// Whether `record` is perf's own bookkeeping. perf writes that before it enables any event, so it
/// does not show that its CPU was being recorded.
#[inline]
pub(super) fn is_side_band(record: &OtherEvent) -> bool {
    record.label().starts_with(b"PERF_RECORD_") && record.label() != OWN_SWITCH
}

/// The steps that an event's step is to join, and where the event is in its trace.
pub(super) struct Place<'a> {
    pub(super) steps: &'a mut Vec<Step>,
    pub(super) time: u64,
    pub(super) line: u64,
    pub(super) cpu: Option<u32>,
}

impl Place<'_> {
    /// A step is large. It is built where it is to stay if the compiler sees that there is room
    /// before `what` is called.
    #[inline(always)]
    fn add(self, what: impl FnOnce() -> What) {
        let Self { steps, time, line, cpu } = self;
        steps.reserve(1);
        assert!(steps.len() < steps.capacity());
        steps.push(Step { time, line, cpu, instances: TOP_BUFFER, what: what() });
    }
}

/// Takes what a step needs out of `event`, and adds the step. False if the event is none.
#[inline(always)]
pub(super) fn add_step(
    event: &mut Event,
    reporting: Reporting,
    wants_marks: bool,
    place: Place<'_>,
) -> bool {
    let phase = match event.kind {
        EventKind::Waking(_) => Phase::Waking,
        EventKind::Wakeup(_) => Phase::Wakeup,
        _ => Phase::New,
    };
    let is_a_cpu = |cpu: &u32| (*cpu as usize) < MAX_CPUS;
    match &mut event.kind {
        EventKind::Switch(it) => {
            let printed = Leaving::as_printed(it);
            let shifted =
                if reporting == Reporting::Plain { printed } else { Leaving::as_shifted(it) };
            place.add(|| {
                What::Switch(Switch {
                    tgid: event
                        .tgid
                        .filter(|_| event.tid == Some(it.prev_pid))
                        .and_then(NonZeroI32::new),
                    state: if reporting == Reporting::Shifted { shifted } else { printed },
                    state_if_shifted: shifted,
                    prev: Task {
                        tid: it.prev_pid,
                        prio: it.prev_prio,
                        comm: take(&mut it.prev_comm),
                    },
                    next: Task {
                        tid: it.next_pid,
                        prio: it.next_prio,
                        comm: take(&mut it.next_comm),
                    },
                    stack: take(&mut event.stack),
                })
            });
        }
        EventKind::Waking(it) | EventKind::Wakeup(it) | EventKind::WakeupNew(it)
            if it.success != Some(false) =>
        {
            let context = event.flags.map_or(Context::Unknown, context_of_wake_up);
            place.add(|| {
                What::Wake(Wake {
                    phase,
                    task: Task { tid: it.pid, prio: it.prio, comm: take(&mut it.comm) },
                    target: it.target_cpu.filter(is_a_cpu),
                    context,
                    by: event.tid,
                    by_comm: take(&mut event.comm),
                })
            });
        }
        EventKind::MigrateTask(it) if is_a_cpu(&it.orig_cpu) && is_a_cpu(&it.dest_cpu) => {
            place.add(|| {
                What::Migrate(Migration { tid: it.pid, from: it.orig_cpu, to: it.dest_cpu })
            });
        }
        EventKind::SwitchIn(it) => {
            let comm = take(&mut it.next_comm);
            place.add(|| What::SwitchIn(Task { tid: it.next_pid, prio: it.next_prio, comm }));
        }
        EventKind::BlockedReason(it) => {
            let reason = BlockedReason::new(it.pid, it.iowait, cut(&it.caller));
            place.add(|| What::BlockedReason(reason));
        }
        EventKind::ProcessFork(it) => place.add(|| What::Fork { child: it.child_pid }),
        EventKind::ProcessExec(it) if it.pid != it.old_pid => {
            place.add(|| What::Exec { tid: it.pid, old_tid: it.old_pid });
        }
        EventKind::Other(it) if it.label() == OWN_SWITCH => {
            return own_switch(event).map(|what| place.add(|| what)).is_some();
        }
        EventKind::Other(_) if wants_marks => {
            return mark(event).map(|what| place.add(|| what)).is_some();
        }
        _ => return false,
    }
    true
}

/// The step of a marker that begins or ends a slice.
pub(super) fn mark(event: &mut Event) -> Option<What> {
    let EventKind::Other(other) = &event.kind else { return None };
    let marker = Marker::of(other)?;
    let (edge, name) = match marker.kind {
        MarkerKind::Begin { name } => (Edge::Begin, cut(name).into()),
        MarkerKind::End => (Edge::End, Name::default()),
        _ => return None,
    };
    let [tgid, named_process] = [event.tgid, marker.pid].map(|id| id.and_then(NonZeroI32::new));
    let (tid, comm) = (event.tid?, take(&mut event.comm));
    Some(What::Mark(Mark { tid, comm, tgid, named_process, edge, name }))
}

fn cut(name: &[u8]) -> &[u8] {
    &name[..name.len().min(MAX_NAME)]
}

/// The kernel wakes a thread with interrupts off, so flags that are all dots come from a converter
/// that had none to print.
#[inline]
fn context_of_wake_up(flags: Flags) -> Context {
    match flags.context() {
        Context::Task if !flags.irqs_off() && flags.preempt_depth() == Some(0) => Context::Unknown,
        context => context,
    }
}

/// `PERF_RECORD_SWITCH IN`, `OUT` or `OUT preempt`, which perf writes for the threads that it follows.
fn own_switch(event: &mut Event) -> Option<What> {
    let EventKind::Other(record) = &event.kind else { return None };
    let (tid, comm) = (event.tid?, take(&mut event.comm));
    let mut words = record.payload().fields_with(|it| it == ' ');
    match (words.next()?, words.next()) {
        (b"IN", _) => Some(What::OwnSwitchIn { tid, comm }),
        (b"OUT", Some(b"preempt")) => {
            Some(What::OwnSwitchOut { tid, comm, state: Leaving::Runnable { in_kernel: false } })
        }
        // Kernels before 4.17 mark no preemption, so this need not be a sleep.
        (b"OUT", _) => {
            Some(What::OwnSwitchOut { tid, comm, state: Leaving::Blocked(StateKind::Unknown) })
        }
        _ => None,
    }
}
