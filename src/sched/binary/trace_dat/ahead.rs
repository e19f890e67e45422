//! The unpacking of a CPU's next chunks on other threads, while the events of this one are read.
//!
//! It is only an offer. If anything goes wrong the reader unpacks the chunk itself, and so finds
//! the same errors in the same order.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

use super::chunks::{Chunk, Chunks};
use super::compression::{Algorithm, Unpacker};
use crate::sched::binary::decode::Bytes;

/// How many chunks all CPUs have ahead, unless one each is more. To wake a thread takes as long as
/// to unpack several.
const CHUNKS_AHEAD: usize = 48;

/// The chunks of one CPU that rayon's threads have been asked to unpack.
pub(super) struct Ahead {
    algorithm: Algorithm,
    /// The chunks after those. It is `None` once one has been too large or damaged.
    scout: Option<Chunks>,
    /// The most chunks to have ahead, and the most bytes of one.
    depth: usize,
    share: usize,
    jobs: VecDeque<Arc<Mutex<Job>>>,
    /// Buffers that the reader is done with.
    spent: Vec<Vec<u8>>,
}

struct Job {
    algorithm: Algorithm,
    chunk: Chunk,
    /// It is taken by whichever thread comes first.
    packed: Option<Vec<u8>>,
    /// It stays empty if the chunk is damaged.
    plain: Vec<u8>,
}

impl Ahead {
    /// For one of `cpus` CPUs, none of whose `chunks` have been read, and which may hold `share` bytes.
    pub(super) fn new(algorithm: Algorithm, chunks: Chunks, cpus: usize, share: usize) -> Self {
        let (jobs, spent, depth) = (VecDeque::new(), vec![], CHUNKS_AHEAD.div_ceil(cpus));
        Self { algorithm, scout: Some(chunks), depth, share, jobs, spent }
    }

    /// Replaces `out` with the plain bytes of `chunk`, the CPU's next. False if it does not have them.
    ///
    /// This waits only for a thread that is at work on that chunk, and otherwise does the work itself.
    /// So it cannot deadlock on a pool that is busy.
    pub(super) fn take(&mut self, input: &mut Bytes<'_>, chunk: Chunk, out: &mut Vec<u8>) -> bool {
        let job = self.jobs.pop_front();
        if self.jobs.len() <= self.depth / 2 {
            self.top_up(input, chunk);
        }
        let Some(Ok(mut job)) = job.as_deref().map(Mutex::lock) else { return false };
        job.run();
        let is_sound = job.chunk.offset == chunk.offset && !job.plain.is_empty();
        if is_sound {
            self.spent.push(std::mem::replace(out, std::mem::take(&mut job.plain)));
        }
        is_sound
    }

    /// Offers as many of the chunks after `current` as there is room for, as one task.
    fn top_up(&mut self, input: &mut Bytes<'_>, current: Chunk) {
        let mut offered: Vec<Weak<Mutex<Job>>> = vec![];
        while self.jobs.len() < self.depth {
            let Some(job) = self.next_job(input) else {
                self.scout = None;
                break;
            };
            if job.chunk.offset > current.offset {
                let job = Arc::new(Mutex::new(job));
                offered.push(Arc::downgrade(&job));
                self.jobs.push_back(job);
            }
        }
        if !offered.is_empty() {
            rayon::spawn(move || {
                for job in offered.iter().filter_map(Weak::upgrade) {
                    job.try_lock().into_iter().for_each(|mut job| job.run());
                }
            });
        }
    }

    fn next_job(&mut self, input: &mut Bytes<'_>) -> Option<Job> {
        let chunk = self.scout.as_mut()?.next(input).ok()??;
        if chunk.sizes.packed.max(chunk.sizes.plain) > self.share {
            return None;
        }
        let (mut packed, plain) = (vec![], self.spent.pop().unwrap_or_default());
        chunk.read_packed(input, &mut packed).ok()?;
        Some(Job { algorithm: self.algorithm, chunk, packed: Some(packed), plain })
    }
}

impl Job {
    fn run(&mut self) {
        thread_local!(static UNPACKER: RefCell<Unpacker> = RefCell::default());
        if let Some(packed) = self.packed.take() {
            let (len, plain) = (self.chunk.sizes.plain, &mut self.plain);
            let _ = UNPACKER.with_borrow_mut(|it| it.unpack(self.algorithm, &packed, len, plain));
        }
    }
}
