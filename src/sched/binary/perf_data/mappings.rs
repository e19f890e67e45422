//! Which file each process has mapped at each address, at the time that the reader has reached.

use std::collections::VecDeque;
use std::sync::Arc;

use bstr::BStr;
use foldhash::HashMap;

use super::sample::Task;
use super::side_band::Map;
use crate::error::ErrorKind;
use crate::sched::event::{Frame, Resolve};

/// The most that the mappings of all processes may take, with shared ones counted for each.
const MAX_BYTES: usize = 160 << 20;

/// The most mappings of code in one process.
const MAX_MAPPINGS: usize = 1 << 14;

/// How many processes are kept after their exit, since their last samples come later.
const LINGERING: usize = 256;

#[derive(Default)]
pub(super) struct Mappings {
    processes: HashMap<i32, Process>,
    exited: VecDeque<i32>,
    /// What the spaces of `processes` take.
    bytes: usize,
}

#[derive(Default)]
struct Process {
    /// Stacks and children share it, so it is copied if it changes while they do.
    space: Arc<Space>,
    /// How many more threads have been seen to start than to end, not counting the first.
    other_threads: i64,
}

/// The mappings of one process, in order of address. None overlap.
#[derive(Clone, Default)]
struct Space {
    mappings: Vec<Mapping>,
    bytes: usize,
}

#[derive(Clone)]
struct Mapping {
    start: u64,
    end: u64,
    /// What to add to an address to get its offset in the file.
    bias: u64,
    path: Arc<[u8]>,
}

impl Mappings {
    pub(super) fn of(&self, pid: i32) -> Option<Arc<dyn Resolve>> {
        Some(self.processes.get(&pid)?.space.clone())
    }

    pub(super) fn map(&mut self, map: &Map<'_>) -> Result<(), ErrorKind> {
        let space = Arc::make_mut(&mut self.processes.entry(map.pid).or_default().space);
        self.bytes -= space.bytes;
        space.insert(map);
        self.bytes += space.bytes;
        if space.mappings.len() > MAX_MAPPINGS {
            self.exec(map.pid);
            return Err(ErrorKind::limit(MAX_MAPPINGS, "mappings in one process"));
        }
        self.check_size()
    }

    /// Notes a new thread. If it starts a process, that has the mappings of any `parent`.
    pub(super) fn fork(&mut self, child: Task, parent: Option<i32>) -> Result<(), ErrorKind> {
        if child.pid != child.tid {
            self.processes.entry(child.pid).or_default().other_threads += 1;
        } else {
            let parent = parent.and_then(|pid| self.processes.get(&pid));
            let space = parent.map(|parent| parent.space.clone()).unwrap_or_default();
            self.remove(child.pid);
            self.bytes += space.bytes;
            self.processes.insert(child.pid, Process { space, other_threads: 0 });
        }
        self.check_size()
    }

    pub(super) fn exec(&mut self, pid: i32) {
        self.remove(pid);
    }

    pub(super) fn exit(&mut self, pid: i32) {
        let Some(process) = self.processes.get_mut(&pid) else { return };
        process.other_threads -= 1;
        if process.other_threads == -1 {
            self.exited.push_back(pid);
        }
        if self.exited.len() > LINGERING
            && let Some(oldest) = self.exited.pop_front()
            && self.processes.get(&oldest).is_some_and(|process| process.other_threads < 0)
        {
            self.remove(oldest);
        }
    }

    fn remove(&mut self, pid: i32) {
        self.bytes -= self.processes.remove(&pid).map_or(0, |process| process.space.bytes);
    }

    /// Forgets everything if there is too much, so that frames lack a module and none has a false one.
    fn check_size(&mut self) -> Result<(), ErrorKind> {
        const PROCESS_BYTES: usize = 160;
        if self.bytes + self.processes.len() * PROCESS_BYTES <= MAX_BYTES {
            return Ok(());
        }
        *self = Self::default();
        Err(ErrorKind::limit(MAX_BYTES, "bytes for the mappings of live processes"))
    }
}

impl Space {
    /// Adds a mapping, which takes the place of whatever it overlaps.
    fn insert(&mut self, map: &Map<'_>) {
        let (start, end) = (map.start, map.start.saturating_add(map.len));
        if start == end {
            return;
        }
        let new =
            Mapping { start, end, bias: map.offset.wrapping_sub(start), path: map.path.into() };
        let first = self.mappings.partition_point(|it| it.end <= start);
        let covered = first..self.mappings.partition_point(|it| it.start < end);
        let old = &self.mappings[covered.clone()];
        let below = old.first().filter(|it| it.start < start);
        let above = old.last().filter(|it| it.end > end);
        let parts = [
            below.map(|it| Mapping { end: start, ..it.clone() }),
            Some(new),
            above.map(|it| Mapping { start: end, ..it.clone() }),
        ];
        self.bytes += parts.iter().flatten().map(Mapping::bytes).sum::<usize>();
        self.bytes -= old.iter().map(Mapping::bytes).sum::<usize>();
        // Spare room would not be counted, and a process has few enough to grow one at a time.
        self.mappings.reserve_exact(parts.iter().flatten().count().saturating_sub(covered.len()));
        self.mappings.splice(covered, parts.into_iter().flatten());
    }
}

impl Mapping {
    fn bytes(&self) -> usize {
        /// The counts of an `Arc`, and what the allocator adds.
        const PATH_OVERHEAD: usize = 32;
        size_of::<Self>() + PATH_OVERHEAD + self.path.len()
    }
}

impl Resolve for Space {
    fn frame(&self, address: u64) -> Frame<'_> {
        /// The kernel's name for memory that no file backs, such as a JIT compiler's.
        const ANONYMOUS: &[u8] = b"//anon";
        match self.mappings.get(self.mappings.partition_point(|it| it.end <= address)) {
            Some(it) if it.start <= address && *it.path != *ANONYMOUS => Frame {
                module: Some(BStr::new(&*it.path)),
                offset: Some(address.wrapping_add(it.bias)),
                ..Frame::default()
            },
            _ => Frame::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map(mappings: &mut Mappings, pid: i32, start: u64, len: u64, path: &str) {
        mappings.map(&Map { pid, start, len, offset: 0x10, path: path.as_bytes() }).unwrap();
    }

    fn place(space: &dyn Resolve, address: u64) -> Option<String> {
        let frame = space.frame(address);
        Some(format!("{}+{:#x}", frame.module?, frame.offset?))
    }

    #[test]
    fn a_child_maps_over_its_own_copy() {
        let mut mappings = Mappings::default();
        map(&mut mappings, 1, 0x1000, 0x3000, "sh");
        mappings.fork(Task { pid: 2, tid: 2 }, Some(1)).unwrap();
        map(&mut mappings, 2, 0x2000, 0x1000, "libc");
        let (parent, child) = (mappings.of(1).unwrap(), mappings.of(2).unwrap());
        mappings.exec(2);
        let places = [0x1000, 0x2000, 0x3000].map(|address| place(&*child, address).unwrap());
        assert_eq!(places, ["sh+0x10", "libc+0x10", "sh+0x2010"]);
        assert_eq!(place(&*parent, 0x2000).unwrap(), "sh+0x1010");
        assert!(place(&*child, 0x4000).is_none() && mappings.of(2).is_none());
    }

    #[test]
    fn processes_are_forgotten_some_time_after_their_last_thread() {
        let mut mappings = Mappings::default();
        map(&mut mappings, 1, 0x1000, 0x1000, "sh");
        mappings.fork(Task { pid: 1, tid: 9999 }, Some(1)).unwrap();
        mappings.exit(1);
        for pid in 2..2000 {
            mappings.fork(Task { pid, tid: pid }, Some(1)).unwrap();
            mappings.exit(pid);
        }
        assert_eq!(mappings.processes.len(), LINGERING + 1);
        assert!(mappings.of(1).is_some());
    }
}
