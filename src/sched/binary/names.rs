//! The name that each thread has at the time that the reader has reached.

use foldhash::HashMap;

use super::comm::Comm;
use crate::name::Name;
use crate::sched::event::{Event, EventKind};

/// How many threads are found with no hashing, by the low bits of their ids.
const SLOTS: usize = 512;

/// The most threads that are remembered besides. Past it they are forgotten, and have no name until
/// an event gives them one again.
const MAX_THREADS: usize = 400_000;

/// Names by thread id. It must be told of changes in order of time.
pub(super) struct TaskNames {
    slots: Box<[Slot; SLOTS]>,
    /// The threads whose slots others have taken.
    displaced: HashMap<i32, Comm>,
}

#[derive(Clone, Copy)]
struct Slot {
    tid: i32,
    comm: Comm,
}

impl TaskNames {
    /// No names yet but `idle`, which the recorder's own text has for thread 0 on every CPU.
    pub(super) fn new(idle: &str) -> Self {
        // No thread has the id -1, so each slot starts as that thread with no name.
        let slots = Box::new([Slot { tid: -1, comm: Comm::default() }; SLOTS]);
        let mut names = Self { slots, displaced: HashMap::default() };
        names.slots[0] = Slot { tid: 0, comm: Comm::of(&idle.into()) };
        names
    }

    /// The name of thread `tid`, which is empty if it is not known.
    #[inline(always)]
    pub(super) fn get(&self, tid: i32) -> Name {
        self.comm(tid).name()
    }

    #[inline(always)]
    pub(super) fn comm(&self, tid: i32) -> Comm {
        let slot = &self.slots[tid as usize % SLOTS];
        *if slot.tid == tid { &slot.comm } else { self.displaced(tid) }
    }

    /// Gives thread `tid` a name, of which 16 bytes are kept. The idle task keeps its own.
    pub(super) fn set(&mut self, tid: i32, name: &Name) {
        self.learn(tid, Comm::of(name));
    }

    /// As [`set`](Self::set), and quicker.
    #[inline(always)]
    pub(super) fn learn(&mut self, tid: i32, comm: Comm) {
        if tid <= 0 {
            return;
        }
        if self.slots[tid as usize % SLOTS].tid != tid {
            self.take_slot(tid);
        }
        self.slots[tid as usize % SLOTS].comm = comm;
    }

    /// Names the task in the header of `event`, and learns the names that the event changes.
    #[inline(always)]
    pub(super) fn apply(&mut self, event: &mut Event) {
        match event.kind {
            EventKind::Switch(_) | EventKind::TaskRename(_) | EventKind::ProcessFork(_) => {
                self.apply_naming(event)
            }
            _ => self.name(event),
        }
    }

    /// Names the task in the header of `event`, and learns nothing.
    #[inline(always)]
    pub(super) fn name(&self, event: &mut Event) {
        event.comm = self.get(event.tid.unwrap_or(-1));
    }

    #[inline(never)]
    fn apply_naming(&mut self, event: &mut Event) {
        event.comm = match (&event.kind, event.tid) {
            (EventKind::Switch(switch), Some(tid)) => {
                self.set(switch.prev_pid, &switch.prev_comm);
                self.set(switch.next_pid, &switch.next_comm);
                self.get(tid)
            }
            (kind, Some(tid)) => self.apply_change(tid, kind),
            (_, None) => Name::default(),
        };
    }

    /// Learns from a fork or a renaming that thread `tid` makes, and gives its name until then.
    #[cold]
    fn apply_change(&mut self, tid: i32, change: &EventKind) -> Name {
        match change {
            EventKind::TaskRename(rename) => {
                let renamed = rename.pid.unwrap_or(tid);
                self.set(renamed, &rename.oldcomm);
                let before = self.get(tid);
                self.set(renamed, &rename.newcomm);
                return before;
            }
            EventKind::ProcessFork(fork) => {
                self.set(fork.parent_pid, &fork.parent_comm);
                self.set(fork.child_pid, &fork.child_comm);
            }
            _ => {}
        }
        self.get(tid)
    }

    #[cold]
    fn displaced(&self, tid: i32) -> &Comm {
        self.displaced.get(&tid).unwrap_or(&Comm::EMPTY)
    }

    #[cold]
    fn take_slot(&mut self, tid: i32) {
        let slot = &mut self.slots[tid as usize % SLOTS];
        if self.displaced.len() >= MAX_THREADS {
            let idle = self.displaced.remove_entry(&0);
            self.displaced.clear();
            self.displaced.extend(idle);
        }
        if slot.tid >= 0 {
            self.displaced.insert(slot.tid, slot.comm);
        }
        slot.tid = tid;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sched::event::{TaskRename, Timestamp};

    #[test]
    fn threads_that_share_a_slot_keep_their_names() {
        let mut names = TaskNames::new("<idle>");
        let tids = [0, SLOTS as i32, 2 * SLOTS as i32];
        for (tid, name) in tids.into_iter().zip(["swapper/0", "a", "b"]) {
            names.set(tid, &name.into());
        }
        assert_eq!(tids.map(|tid| names.get(tid)), ["<idle>", "a", "b"]);
        assert_eq!((names.get(7), names.get(-1)), ("".into(), "".into()));
    }

    #[test]
    fn a_thread_renames_itself_under_its_old_name() {
        let mut names = TaskNames::new("<idle>");
        let rename = EventKind::TaskRename(TaskRename::new(7, "sh", "cat"));
        let mut event = Event { tid: Some(7), ..Event::new(Timestamp::Nanos(1), 0, rename) };
        names.apply(&mut event);
        assert_eq!((event.comm, names.get(7)), ("sh".into(), "cat".into()));
    }
}
