//! Totals for each process.

use foldhash::HashMap;

use super::interval::Thread;
use super::summary::{Summary, ThreadSummary};

/// The threads of one process, or one thread whose process the trace does not tell.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ProcessSummary {
    /// The process id, if it is known. An idle task has none.
    pub tgid: Option<i32>,
    /// How many threads are counted.
    pub threads: usize,
    /// Their rows added up, with all their waits in one distribution. Its `thread` is the main
    /// thread if that was seen, and otherwise the first. Its `open_at_end` is the longest such wait,
    /// or else run, or else block.
    pub total: ThreadSummary,
}

impl ProcessSummary {
    /// Whether its main thread is among those counted, so that `total.thread` names the process.
    pub fn has_main_thread(&self) -> bool {
        self.tgid == Some(self.total.thread.tid)
    }
}

/// The most rows, besides the one that all further threads share.
const MAX_ROWS: usize = 1 << 17;

/// A process id, which means something only within its recording.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct ProcessId {
    recording: u32,
    tgid: i32,
}

impl Summary {
    /// The rows grouped by [`Thread::tgid`], in the order in which they were first seen.
    ///
    /// A thread of unknown process has a row of its own, unless its id is that of a known process.
    /// A second main thread with the same id begins a new process. Past 131,072 rows, the threads of
    /// any more processes share a last one named `(other threads)`, which has no `tgid`.
    ///
    /// ```
    /// use tracenom::analysis::sched::{Summary, intervals};
    ///
    /// let reader = tracenom::SchedReader::open("tests/data/binary/perf-sched.data")?;
    /// let mut summary = Summary::new();
    /// for interval in intervals(reader.into_events()) {
    ///     summary.add(&interval?);
    /// }
    /// let threads: usize = summary.processes().iter().map(|process| process.threads).sum();
    /// assert_eq!(threads, summary.threads().len());
    /// # Ok::<(), tracenom::Error>(())
    /// ```
    pub fn processes(&self) -> Vec<ProcessSummary> {
        let told = |it: &Thread| Some(ProcessId { recording: it.recording, tgid: it.tgid? });
        let mut known: Vec<_> = self.threads().filter_map(|row| told(&row.thread)).collect();
        known.sort_unstable();
        let mut others = None;
        let (mut processes, mut places) = (Vec::<ProcessSummary>::new(), HashMap::default());
        for row in self.threads() {
            let own = ProcessId { recording: row.thread.recording, tgid: row.thread.tid };
            let id = told(&row.thread).or_else(|| known.binary_search(&own).is_ok().then_some(own));
            let is_main = id == Some(own);
            let is_full = processes.len() == MAX_ROWS;
            match id.and_then(|id| places.get(&id)).and_then(|&at| processes.get_mut::<usize>(at)) {
                Some(process) if !(is_main && process.has_main_thread()) => {
                    process.threads += 1;
                    process.total.merge(row);
                    if is_main {
                        process.total.thread = row.thread.clone();
                    }
                }
                _ if is_full => {
                    let others = others.get_or_insert_with(|| {
                        let total = ThreadSummary::of_others(row.thread.recording);
                        ProcessSummary { tgid: None, threads: 0, total }
                    });
                    others.threads += 1;
                    others.total.merge(row);
                    // A later thread with this id belongs to the new process, not to an earlier one.
                    id.inspect(|id| _ = places.remove(id));
                }
                _ => {
                    places.extend(id.map(|id| (id, processes.len())));
                    let tgid = id.map(|id| id.tgid);
                    processes.push(ProcessSummary { tgid, threads: 1, total: row.clone() });
                }
            }
        }
        processes.reserve_exact(usize::from(others.is_some()));
        processes.extend(others);
        processes
    }
}
