//! What a trace says of its machine: the kernel, the CPUs and the processes.

use super::state::Version;
use crate::parse::protobuf::Value::{Bytes, Number};
use crate::parse::protobuf::{Malformed, Value, each_field, leading};
use crate::sched::binary::names::TaskNames;

// The fields of a `ProcessTree`.
const PROCESS: u32 = 1;
const THREAD: u32 = 2;

/// The kernel gives out no higher id, which bounds the table of threads.
const MAX_TID: u64 = 1 << 22;

pub(super) struct Machine {
    pub(super) version: Option<Version>,
    pub(super) cpus: Option<u16>,
    pub(super) processes: Processes,
    /// Before the events, each thread has the first name that the process list gives it.
    pub(super) names: TaskNames,
}

/// How many thread ids share a page of the table.
const PAGE_IDS: usize = 512;

// What the table holds in place of a process.
const UNLISTED: i32 = 0;
const REUSED: i32 = -1;

/// The process of each thread. An id that two processes have used has none.
///
/// It is a table of pages, of which only those with a listed thread exist.
#[derive(Default)]
pub(super) struct Processes(Vec<Option<Box<[i32; PAGE_IDS]>>>);

impl Processes {
    #[inline]
    pub(super) fn of(&self, tid: i32) -> Option<i32> {
        let page = self.0.get(tid as usize / PAGE_IDS)?.as_ref()?;
        Some(page[tid as usize % PAGE_IDS]).filter(|&tgid| tgid > UNLISTED)
    }

    /// Both ids must be from 1 to [`MAX_TID`].
    fn add(&mut self, tid: i32, tgid: i32) {
        let number = tid as usize / PAGE_IDS;
        self.0.resize(self.0.len().max(number + 1), None);
        let page = self.0[number].get_or_insert_with(|| Box::new([UNLISTED; PAGE_IDS]));
        let known = &mut page[tid as usize % PAGE_IDS];
        *known = if [UNLISTED, tgid].contains(known) { tgid } else { REUSED };
    }
}

impl Machine {
    pub(super) fn new() -> Self {
        let names = TaskNames::new("<idle>");
        Self { version: None, cpus: None, processes: Processes::default(), names }
    }

    /// Learns from a `SystemInfo`.
    pub(super) fn learn_system(&mut self, message: &[u8]) -> Result<(), Malformed> {
        let [utsname, .., cpus] = leading::<8>(message)?;
        if let [_, _, Some(Bytes(release))] =
            leading(utsname.and_then(Value::bytes).unwrap_or(&[]))?
        {
            self.version = Version::parse(release);
        }
        self.cpus = cpus.and_then(|it| it.number()?.try_into().ok()).or(self.cpus);
        Ok(())
    }

    /// Learns from a `ProcessTree`.
    pub(super) fn learn_processes(&mut self, message: &[u8]) -> Result<(), Malformed> {
        each_field(message, |number, value| {
            let (PROCESS | THREAD, Bytes(task)) = (number, value) else { return Ok(()) };
            let [Some(Number(tid @ 1..=MAX_TID)), name, tgid] = leading(task)? else {
                return Ok(());
            };
            let tid = tid as i32;
            if number == PROCESS {
                self.processes.add(tid, tid);
                return Ok(());
            }
            if let Some(Number(tgid @ 1..=MAX_TID)) = tgid {
                self.processes.add(tid, tgid as i32);
            }
            if let Some(Bytes(name)) = name
                && self.names.get(tid).is_empty()
            {
                self.names.set(tid, &name.into());
            }
            Ok(())
        })
    }
}
