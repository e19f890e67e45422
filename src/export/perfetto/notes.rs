//! What an export takes from the events that are no steps.
//!
//! Steps are given out a little after their events. A note waits for the steps before it, so that
//! events of the same time keep their order.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::details::{self, Fit};
use super::sink::Exported;
use crate::analysis::sched::instances::MAX_COPY_DELAY;
use crate::analysis::sched::step::{Step, What};
use crate::name::Name;
use crate::sched::{Event, EventKind, Timestamp};

/// A note waits no longer once the waiting ones take this many bytes.
const MAX_BYTES: usize = 512 << 10;

/// How many notes back the copy of another instance is looked for.
const COPY_REACH: usize = 256;

/// How many threads are remembered as introduced. A prime spreads their ids.
const INTRODUCED: usize = 1021;

pub(super) struct Note {
    pub(super) time: u64,
    pub(super) cpu: u32,
    /// The thread that was running.
    pub(super) tid: Option<i32>,
    pub(super) content: Content,
    line: u64,
    /// The instances that recorded the event.
    instances: SmallVec<[Name; 1]>,
}

#[derive(PartialEq)]
pub(super) enum Content {
    /// The encoded field of an `FtraceEvent` that says what it is.
    Detail { field: Name<64>, fit: Fit },
    /// What a header says of the running thread, which may be in no switch.
    Thread { comm: Name, tgid: Option<i32> },
}

impl Note {
    fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.instances[0].len()
            + match &self.content {
                Content::Detail { field, .. } => field.len(),
                Content::Thread { comm, .. } => comm.len(),
            }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Ids {
    tid: i32,
    tgid: Option<i32>,
}

pub(super) struct Notes {
    waiting: VecDeque<Note>,
    bytes: usize,
    has_instances: bool,
    introduced: Vec<Ids>,
    scratch: Vec<u8>,
}

impl Notes {
    pub(super) fn new() -> Self {
        let (waiting, scratch) = Default::default();
        let introduced = vec![Ids::default(); INTRODUCED];
        Self { waiting, bytes: 0, has_instances: false, introduced, scratch }
    }

    /// Takes the next event. One that gives neither a note nor a step to write is counted as left out.
    #[inline]
    pub(super) fn push(&mut self, event: &Event, exported: &mut Exported) {
        let is_carried = match &event.kind {
            EventKind::Switch(_) | EventKind::SwitchIn(_) => true,
            EventKind::Waking(it) | EventKind::Wakeup(it) | EventKind::WakeupNew(it) => {
                if event.tgid.is_some() {
                    self.introduce(event);
                }
                it.success != Some(false)
            }
            EventKind::Lost(_) | EventKind::BlockedReason(_) => event.cpu.is_some(),
            EventKind::Other(_) => self.push_detail(event),
            _ => false,
        };
        if !is_carried {
            exported.left_out.add(event.name());
        }
    }

    fn push_detail(&mut self, event: &Event) -> bool {
        self.scratch.clear();
        let fit = event.detail().and_then(|it| details::encode(it, event, &mut self.scratch));
        let Some(fit) = fit else { return false };
        self.introduce(event);
        self.hold(event, Content::Detail { field: self.scratch[..].into(), fit })
    }

    /// Notes the name and the process of the header's thread, unless that was done lately.
    #[inline]
    fn introduce(&mut self, event: &Event) {
        let Some(tid @ 1..) = event.tid else { return };
        let (ids, slot) = (Ids { tid, tgid: event.tgid }, tid as usize % INTRODUCED);
        if self.introduced[slot] != ids {
            self.introduced[slot] = ids;
            self.hold(event, Content::Thread { comm: event.comm.clone(), tgid: event.tgid });
        }
    }

    /// It is false if the event has no time or no CPU, and so no place in the export.
    fn hold(&mut self, event: &Event, content: Content) -> bool {
        let Event { line, time: Some(Timestamp::Nanos(time)), cpu: Some(cpu), tid, .. } = *event
        else {
            return false;
        };
        let note =
            Note { time, cpu, tid, content, line, instances: [event.instance.clone()].into() };
        self.has_instances |= !event.instance.is_empty();
        if self.has_instances
            && let Some(original) = self.original(&note)
        {
            original.instances.extend(note.instances);
        } else {
            self.bytes += note.bytes();
            self.waiting.push_back(note);
        }
        true
    }

    /// The waiting note that `copy` repeats from another instance.
    fn original(&mut self, copy: &Note) -> Option<&mut Note> {
        /// An analysis follows no more instances than this.
        const MAX_COPIES: usize = 32;
        let recent = self.waiting.iter_mut().rev().take(COPY_REACH);
        // Once the copy's own instance has an event on this CPU, anything before that is another call.
        recent
            .filter(|it| it.cpu == copy.cpu && !matches!(it.content, Content::Thread { .. }))
            .take_while(|it| it.time.abs_diff(copy.time) <= MAX_COPY_DELAY)
            .take_while(|it| !it.instances.contains(&copy.instances[0]))
            .filter(|it| it.tid == copy.tid && it.content == copy.content)
            .filter(|it| it.instances.len() < MAX_COPIES)
            .last()
    }

    /// Whether the next note comes before `step`.
    #[inline]
    pub(super) fn has_one_before(&self, step: &Step) -> bool {
        let Some(note) = self.waiting.front() else { return false };
        match step.what {
            // The last recording ends on no line.
            What::End => note.line < step.line || step.line == 0,
            _ => step.cpu.is_some() && (note.line < step.line || note.time < step.time),
        }
    }

    /// Whether so many are waiting that the next must go out, whatever steps are still held.
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.bytes > MAX_BYTES
    }

    pub(super) fn pop(&mut self) -> Option<Note> {
        self.waiting.pop_front().inspect(|note| self.bytes -= note.bytes())
    }
}
