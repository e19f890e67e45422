//! Which thread an id stands for, which process it is in, and when it ends.
//!
//! Perfetto ends a whole process when its main thread is freed, but in Linux the other threads may
//! run on. So a thread that exits is freed only later: when its id is used again, when many others
//! have exited since, or at the end. Perfetto sorts by time, so the event still lands in its place.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::bundles::{Bundles, Moment};
use super::proto::{self, SEQUENCE};
use super::sink::Sink;
use crate::error::{ErrorKind, Result};
use crate::name::Name;

const MAX_THREADS: usize = 1 << 20;

/// How many threads are kept in mind after their exit.
const MAX_EXITED: usize = 1 << 12;

/// What Perfetto believes a thread to be doing.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Activity {
    /// It has no state yet.
    #[default]
    Unseen,
    Running {
        cpu: u32,
    },
    Runnable,
    /// It is asleep, or its state is not known.
    Blocked,
    Exited,
}

#[derive(Default)]
pub(super) struct Thread {
    pub(super) activity: Activity,
    /// Its last event. For a main thread that has exited, the last exit in its process.
    pub(super) last: Moment,
    /// Its name, until a switch has given Perfetto one.
    pub(super) unwritten_name: Option<Box<Name>>,
    tgid: Option<i32>,
    /// For a main thread, how many other threads of its process are known to be alive.
    members: u32,
}

impl Thread {
    fn is_over(&self) -> bool {
        self.activity == Activity::Exited && self.members == 0
    }
}

#[derive(Default)]
pub(super) struct Threads {
    threads: HashMap<i32, Thread>,
    /// The ids of threads that have exited, oldest first. An id may have a new user by now.
    exited: VecDeque<i32>,
    /// Threads that have left the table, and whose last events are still to be written.
    retired: Vec<Retired>,
}

struct Retired {
    tid: i32,
    last: Moment,
    unwritten_name: Option<Box<Name>>,
    has_ended: bool,
}

impl Threads {
    /// The thread that has this id now. After an exit, that is a new one.
    #[inline]
    pub(super) fn current(&mut self, tid: i32) -> &mut Thread {
        let thread = self.threads.entry(tid).or_default();
        if thread.is_over() {
            start_anew(tid, thread, &mut self.retired);
        }
        thread
    }

    /// The thread that last had this id, if it is still kept in mind.
    pub(super) fn known(&mut self, tid: i32) -> Option<&mut Thread> {
        self.threads.get_mut(&tid)
    }

    /// A new thread takes this id, so any earlier one has ended, even if that was not recorded.
    pub(super) fn fork(&mut self, tid: i32) {
        let Some(thread) = self.threads.get_mut(&tid) else { return };
        let tgid = thread.tgid.take();
        start_anew(tid, thread, &mut self.retired);
        let last = thread.last;
        self.leave(tid, tgid, last);
    }

    /// Puts a thread in a process, from the start of the run that ends `now`.
    #[inline]
    pub(super) fn place(
        &mut self,
        tid: i32,
        tgid: i32,
        now: Moment,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        match self.threads.get(&tid) {
            Some(thread) if thread.tgid == Some(tgid) && !thread.is_over() => Ok(()),
            _ => self.place_anew(tid, tgid, now, sink),
        }
    }

    /// Takes in a thread that an event's header shows, with its process unless it has one already.
    /// It is true if Perfetto has not been told the thread's name.
    pub(super) fn introduce(
        &mut self,
        tid: i32,
        tgid: Option<i32>,
        now: Moment,
        sink: &mut Sink<'_>,
    ) -> Result<bool> {
        let thread = self.threads.entry(tid).or_default();
        let is_unnamed = thread.activity == Activity::Unseen && thread.unwritten_name.is_none();
        if let Some(tgid @ 1..) = tgid
            && thread.tgid.is_none()
            && thread.activity != Activity::Exited
        {
            self.place_anew(tid, tgid, now, sink)?;
        }
        Ok(is_unnamed)
    }

    #[cold]
    fn place_anew(&mut self, tid: i32, tgid: i32, now: Moment, sink: &mut Sink<'_>) -> Result<()> {
        let thread = self.current(tid);
        let is_running = matches!(thread.activity, Activity::Running { .. });
        let since = if is_running { thread.last.time } else { now.time.max(thread.last.time) };
        if let Some(old_tgid) = thread.tgid.replace(tgid) {
            // A thread never changes its process, so the id had another user before this run.
            let last = Moment { time: since.saturating_sub(2), ..now };
            if !is_running {
                thread.activity = Activity::Unseen;
            }
            self.retired.push(Retired { tid, last, unwritten_name: None, has_ended: true });
            self.leave(tid, Some(old_tgid), last);
        }
        if tgid != tid {
            self.threads.entry(tgid).or_default().members += 1;
        }
        sink.send(&proto::ProcessPacket {
            process_tree: proto::ProcessTree { thread: proto::ProcessThread { tid, tgid } },
            timestamp: since,
            trusted_packet_sequence_id: SEQUENCE,
        })
    }

    /// Notes that a thread has left a CPU for the last time.
    #[cold]
    pub(super) fn exit(&mut self, tid: i32) {
        let Some(thread) = self.threads.get_mut(&tid) else { return };
        thread.activity = Activity::Exited;
        let (tgid, last) = (thread.tgid.take_if(|tgid| *tgid != tid), thread.last);
        self.leave(tid, tgid, last);
        self.queue_exited(tid);
    }

    /// Remembers an exit, and forgets the oldest one if there are too many.
    fn queue_exited(&mut self, tid: i32) {
        self.exited.push_back(tid);
        while self.exited.len() > MAX_EXITED
            && let Some(oldest) = self.exited.pop_front()
        {
            if self.threads.get(&oldest).is_some_and(Thread::is_over) {
                self.retire(oldest);
            }
        }
    }

    /// Takes a thread out of the count of its process.
    fn leave(&mut self, tid: i32, tgid: Option<i32>, at: Moment) {
        let Some(tgid) = tgid.filter(|tgid| *tgid != tid) else { return };
        let Some(main) = self.threads.get_mut(&tgid) else { return };
        main.members = main.members.saturating_sub(1);
        if main.activity == Activity::Exited {
            main.last.time = main.last.time.max(at.time);
            if main.members == 0 {
                self.queue_exited(tgid);
            }
        }
    }

    fn retire(&mut self, tid: i32) {
        if let Some(thread) = self.threads.remove(&tid) {
            let (has_ended, Thread { last, unwritten_name, .. }) = (thread.is_over(), thread);
            self.retired.push(Retired { tid, last, unwritten_name, has_ended });
        }
    }

    /// Writes what is due after a step.
    #[inline]
    pub(super) fn settle(&mut self, bundles: &mut Bundles, sink: &mut Sink<'_>) -> Result<()> {
        if self.threads.len() > MAX_THREADS {
            return Err(ErrorKind::limit(MAX_THREADS, "live threads").into());
        }
        if self.retired.is_empty() { Ok(()) } else { self.write_retired(bundles, sink) }
    }

    /// Writes all that was put off.
    pub(super) fn finish(&mut self, bundles: &mut Bundles, sink: &mut Sink<'_>) -> Result<()> {
        let due = self.threads.iter().filter(|(_, it)| it.is_over() || it.unwritten_name.is_some());
        let mut tids: Vec<_> = due.map(|(tid, _)| *tid).collect();
        // The ids are sorted so that the same trace always gives the same bytes.
        tids.sort_unstable();
        tids.into_iter().try_for_each(|tid| {
            self.retire(tid);
            self.write_retired(bundles, sink)
        })
    }

    #[cold]
    fn write_retired(&mut self, bundles: &mut Bundles, sink: &mut Sink<'_>) -> Result<()> {
        for Retired { tid, last, unwritten_name, has_ended } in self.retired.drain(..) {
            if let Some(name) = unwritten_name {
                bundles.name(last, tid, &name);
            }
            if has_ended {
                bundles.free(just_after(last), tid);
            }
            bundles.send_if_full(last.cpu, sink)?;
        }
        Ok(())
    }
}

/// Ends the thread in this entry, and leaves the entry to a new one whose events come after that.
#[cold]
fn start_anew(tid: i32, thread: &mut Thread, retired: &mut Vec<Retired>) {
    let fresh = Thread { last: just_after(just_after(thread.last)), ..Thread::default() };
    let Thread { last, unwritten_name, .. } = std::mem::replace(thread, fresh);
    retired.push(Retired { tid, last, unwritten_name, has_ended: true });
}

fn just_after(moment: Moment) -> Moment {
    Moment { time: moment.time + 1, ..moment }
}
