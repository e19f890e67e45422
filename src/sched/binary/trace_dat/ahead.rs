//! The unpacking of a CPU's next chunk on another thread, while the events of this one are read.
//!
//! It is only an offer. If anything goes wrong the reader unpacks the chunk itself, and so finds
//! the same errors in the same order.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use super::chunks::{Chunk, Chunks};
use super::compression::{Algorithm, Unpacker};
use crate::sched::binary::decode::Bytes;

/// A chunk that one of rayon's threads has been asked to unpack.
pub(super) struct Ahead(Arc<Mutex<Job>>);

struct Job {
    algorithm: Algorithm,
    chunk: Chunk,
    /// It is taken by whichever thread comes first.
    packed: Option<Vec<u8>>,
    /// It stays empty if the chunk is damaged.
    plain: Vec<u8>,
}

impl Ahead {
    /// Starts on the next of `chunks`, unless that has more than `share` bytes. The plain bytes take
    /// the memory of `spent`.
    pub(super) fn start(
        input: &mut Bytes<'_>,
        algorithm: Algorithm,
        mut chunks: Chunks,
        share: usize,
        spent: Vec<u8>,
    ) -> Option<Self> {
        let chunk = chunks.next(input).ok()??;
        if chunk.sizes.packed.max(chunk.sizes.plain) > share {
            return None;
        }
        let mut packed = vec![];
        chunk.read_packed(input, &mut packed).ok()?;
        let job =
            Arc::new(Mutex::new(Job { algorithm, chunk, packed: Some(packed), plain: spent }));
        let shared = Arc::downgrade(&job);
        rayon::spawn(move || {
            if let Some(Ok(mut job)) = shared.upgrade().as_deref().map(Mutex::try_lock) {
                job.run();
            }
        });
        Some(Self(job))
    }

    /// The plain bytes, if they are those of `chunk`. This waits only for a thread that is at work on
    /// them, and otherwise does the work itself, so it cannot deadlock on a pool that is busy.
    pub(super) fn finish(self, chunk: Chunk) -> Option<Vec<u8>> {
        let mut job = self.0.lock().ok().filter(|job| job.chunk.offset == chunk.offset)?;
        job.run();
        Some(std::mem::take(&mut job.plain)).filter(|plain| !plain.is_empty())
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
