//! The table of the threads that are alive.

use std::sync::Arc;

use foldhash::HashMap;

use super::interval::Thread;
use super::live::Live;
use super::step::Task;
use crate::name::Name;

/// How many recently used threads can be found without hashing.
const HINTS: usize = 1024;

/// A thread id, or for an idle task a negative number made from its CPU.
pub(super) type Key = i64;

pub(super) fn key(tid: i32, cpu: Option<u32>) -> Option<Key> {
    if tid == 0 { cpu.map(|cpu| -1 - Key::from(cpu)) } else { Some(tid.into()) }
}

struct Entry {
    key: Key,
    live: Live,
}

pub(super) struct Threads {
    entries: Vec<Entry>,
    indexes: HashMap<Key, u32>,
    /// By the low bits of a key, where its entry was last found. A hint may be out of date.
    hints: Box<[u32; HINTS]>,
    /// How many threads there have been, in all recordings.
    seen: u64,
    /// How many of them were in earlier recordings.
    seen_before: u64,
    pub(super) recording: u32,
}

impl Default for Threads {
    fn default() -> Self {
        Self {
            entries: vec![],
            indexes: HashMap::default(),
            hints: Box::new([0; HINTS]),
            seen: 0,
            seen_before: 0,
            recording: 0,
        }
    }
}

impl Threads {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn seen_in_recording(&self) -> u64 {
        self.seen - self.seen_before
    }

    pub(super) fn all(&mut self) -> impl Iterator<Item = &mut Live> {
        self.entries.iter_mut().map(|entry| &mut entry.live)
    }

    #[inline]
    pub(super) fn find(&mut self, key: Key) -> Option<&mut Live> {
        let index = self.hinted(key).or_else(|| Some(*self.indexes.get(&key)? as usize))?;
        Some(&mut self.entries[index].live)
    }

    /// The place of a thread's entry, if its hint is right.
    #[inline]
    fn hinted(&self, key: Key) -> Option<usize> {
        let index = self.hints[key as usize % HINTS] as usize;
        (self.entries.get(index)?.key == key).then_some(index)
    }

    /// The thread `tid`, if it is taken to be running on `cpu`.
    pub(super) fn running(&mut self, tid: i32, cpu: u32) -> Option<&mut Live> {
        let live = self.find(key(tid, Some(cpu))?)?;
        live.runs_on(Some(cpu)).then_some(live)
    }

    /// The thread, which is new if it was not live.
    #[inline]
    pub(super) fn get(&mut self, key: Key, comm: &Name) -> &mut Live {
        match self.hinted(key) {
            Some(index) => &mut self.entries[index].live,
            None => self.look_up(key, comm),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, key: Key, comm: &Name) -> &mut Live {
        if !self.indexes.contains_key(&key) {
            let (id, recording) = (self.seen, self.recording);
            self.seen += 1;
            self.insert(
                key,
                Live::new(Thread {
                    id,
                    tid: key.max(0) as i32,
                    tgid: None,
                    comm: comm.clone(),
                    recording,
                }),
            );
        }
        let index = self.indexes[&key];
        self.hints[key as usize % HINTS] = index;
        &mut self.entries[index as usize].live
    }

    /// As `get`, with the name and priority brought up to date.
    #[inline(always)]
    pub(super) fn update(&mut self, key: Key, task: &Task) -> &mut Live {
        let live = self.get(key, &task.comm);
        if !live.thread.comm.is_same(&task.comm) {
            Arc::make_mut(&mut live.thread).comm = task.comm.clone();
        }
        live.prio = task.prio;
        live
    }

    /// Adds a thread whose key is not in use.
    pub(super) fn insert(&mut self, key: Key, live: Live) {
        self.indexes.insert(key, self.entries.len() as u32);
        self.entries.push(Entry { key, live });
    }

    pub(super) fn remove(&mut self, key: Key) -> Option<Live> {
        let index = self.indexes.remove(&key)?;
        let removed = self.entries.swap_remove(index as usize);
        if let Some(moved) = self.entries.get(index as usize) {
            self.indexes.insert(moved.key, index);
        }
        Some(removed.live)
    }

    pub(super) fn remove_all(&mut self) -> Vec<Live> {
        (self.indexes, self.seen_before) = (HashMap::default(), self.seen);
        std::mem::take(&mut self.entries).into_iter().map(|entry| entry.live).collect()
    }
}
