//! The task in an event's header.
//!
//! A tracepoint has the kernel's own id for its thread. perf's records have that of perf's PID
//! namespace, which in a container is another, and 0 for a thread outside. Events get the kernel's,
//! since only that can be joined with a payload.

use foldhash::HashMap;

use super::sample::Task;
use crate::name::Name;
use crate::sched::binary::names::TaskNames;
use crate::sched::event::Event;

const IDLE: &str = "swapper";

/// Past this many threads of a namespace, their ids are learned afresh.
const MAX_IDS: usize = 1 << 20;

pub(super) struct Tasks {
    /// By the kernel's ids, unless those are not yet known to differ from perf's.
    pub(super) names: TaskNames,
    /// What perf's records alone say, by perf's ids.
    recorded: TaskNames,
    /// The kernel's id for each of perf's, once a sample has shown that they differ.
    namespace: Option<HashMap<i32, i32>>,
}

impl Tasks {
    pub(super) fn new() -> Self {
        Self { names: TaskNames::new(IDLE), recorded: TaskNames::new(IDLE), namespace: None }
    }

    pub(super) fn rename(&mut self, tid: i32, name: &Name) {
        self.recorded.set(tid, name);
        if self.namespace.is_none() {
            self.names.set(tid, name);
        }
    }

    pub(super) fn fork(&mut self, child: i32, parent: i32) {
        let names = if self.namespace.is_none() { &self.names } else { &self.recorded };
        // A parent of 0 is outside the namespace, or is none at all.
        let name = if parent > 0 { names.get(parent) } else { Name::default() };
        self.rename(child, &name);
        if let Some(ids) = &mut self.namespace {
            ids.remove(&child);
        }
    }

    /// Sets `comm` and `tgid` in the event of a tracepoint, which has its `tid` from the payload.
    #[inline]
    pub(super) fn name_tracepoint(&mut self, task: Option<Task>, event: &mut Event) {
        if self.name_process(task, event) {
            self.names.apply(event);
        } else {
            self.name_with_other_id(task, event);
        }
    }

    /// Sets only `tgid` in the event of a tracepoint. False if perf's ids may not be the kernel's.
    #[inline(always)]
    pub(super) fn name_process(&self, task: Option<Task>, event: &mut Event) -> bool {
        let task = task.filter(|task| event.tid == Some(task.tid) && self.namespace.is_none());
        task.map(|task| event.tgid = known(task.pid)).is_some()
    }

    /// As [`name_tracepoint`](Self::name_tracepoint), when perf's ids may not be the kernel's.
    #[inline(never)]
    pub(super) fn name_with_other_id(&mut self, task: Option<Task>, event: &mut Event) {
        let Task { pid, tid } = task.unwrap_or(Task { pid: -1, tid: -1 });
        if let Some(kernels) = event.tid.filter(|&kernels| tid >= 0 && kernels != tid) {
            let ids = self.namespace.get_or_insert_with(|| {
                self.names = TaskNames::new(IDLE);
                HashMap::default()
            });
            if ids.len() >= MAX_IDS {
                ids.clear();
            }
            if tid > 0 {
                ids.insert(tid, kernels);
                if let name @ [_, ..] = self.recorded.get(tid).as_bytes() {
                    self.names.set(kernels, &name.into());
                }
            }
        }
        event.tgid = if event.tid == Some(0) { Some(0) } else { self.kernels_id(pid) };
        self.names.apply(event);
    }

    /// Sets `comm`, `tid` and `tgid` in an event that has only perf's ids.
    pub(super) fn name_other(&self, task: Option<Task>, event: &mut Event) {
        event.tid = task.and_then(|task| self.kernels_id(task.tid));
        event.tgid = task.and_then(|task| self.kernels_id(task.pid));
        event.comm = match task {
            Some(task) if self.namespace.is_none() => self.names.get(task.tid),
            Some(task) if task.tid > 0 => self.recorded.get(task.tid),
            _ => Name::default(),
        };
    }

    fn kernels_id(&self, id: i32) -> Option<i32> {
        self.namespace.as_ref().map_or(known(id), |ids| ids.get(&id).copied())
    }
}

#[inline]
fn known(id: i32) -> Option<i32> {
    (id >= 0).then_some(id)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(tasks: &mut Tasks, kernels: i32, perfs: i32) -> (Name, Option<i32>) {
        let mut event = Event { tid: Some(kernels), ..Event::default() };
        tasks.name_tracepoint(Some(Task { pid: perfs, tid: perfs }), &mut event);
        (event.comm, event.tgid)
    }

    #[test]
    fn ids_of_a_namespace_are_not_taken_for_the_kernels() {
        let mut tasks = Tasks::new();
        tasks.rename(7, &"inside".into());
        assert_eq!(header(&mut tasks, 7, 0), ("".into(), None));
        assert_eq!(header(&mut tasks, 907, 7), ("inside".into(), Some(907)));
        assert_eq!(header(&mut tasks, 0, 0), ("swapper".into(), Some(0)));
    }

    #[test]
    fn a_thread_that_has_exited_keeps_its_name() {
        let mut tasks = Tasks::new();
        tasks.rename(7, &"sh".into());
        tasks.fork(8, 7);
        assert_eq!(header(&mut tasks, 8, -1), ("sh".into(), None));
        assert_eq!(header(&mut tasks, 7, 7), ("sh".into(), Some(7)));
    }
}
