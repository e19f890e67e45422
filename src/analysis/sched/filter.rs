//! Choosing threads by id or name.

use super::interval::Thread;

/// The kernel keeps this many bytes of a thread's name.
const COMM_LENGTH: usize = 15;

/// Threads chosen by id or by name, as the examples' `--thread` does. An empty one chooses all.
///
/// ```
/// use tracenom::analysis::sched::{ThreadFilter, intervals};
///
/// let text = "a-1 [000] 1.000000: sched_switch: a:1 [120] S ==> iaomi.smarthome:2 [120]\n\
///             b-2 [000] 1.000005: sched_switch: iaomi.smarthome:2 [120] S ==> a:1 [120]\n";
/// let mut filter = ThreadFilter::new();
/// filter.add("com.xiaomi.smarthome");
/// let mut chosen = intervals(text.lines().map(str::parse)).flatten();
/// assert_eq!(chosen.find(|it| filter.matches(&it.thread)).unwrap().thread.tid, 2);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ThreadFilter {
    tids: Vec<i32>,
    names: Vec<String>,
}

impl ThreadFilter {
    /// A filter that chooses every thread.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the thread with this id or, if it is no number, those with this text in their names.
    ///
    /// A name of more than 15 bytes also finds what is left of it: the kernel keeps the first 15
    /// bytes, and Android the last 15 of a package's name.
    pub fn add(&mut self, tid_or_name: &str) {
        match tid_or_name.parse() {
            Ok(tid) => self.tids.push(tid),
            Err(_) => self.names.push(tid_or_name.into()),
        }
    }

    /// Whether `thread` is chosen.
    #[inline]
    pub fn matches(&self, thread: &Thread) -> bool {
        (self.tids.is_empty() && self.names.is_empty()) || self.names_thread(thread)
    }

    fn names_thread(&self, Thread { tid, comm, .. }: &Thread) -> bool {
        let is_cut_from = |name: &[u8]| {
            comm.len() == COMM_LENGTH && (name.starts_with(comm) || name.ends_with(comm))
        };
        self.tids.contains(tid)
            || self.names.iter().any(|it| comm.contains(it.as_str()) || is_cut_from(it.as_bytes()))
    }
}
