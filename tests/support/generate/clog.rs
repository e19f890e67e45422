//! CLOG-1 and CLOG-2. As in MPE's files, the definitions come last and blocks end in stale bytes.

use super::mpi::{Job, SOLVE, STATES, Step};
use super::{put, put_text};

/// The ways in which the same CLOG-2 records can be stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    /// Big-endian, as MPE's merge writes them.
    Merged,
    /// Merged, but in the other byte order.
    LittleEndian,
    /// Little-endian, with times and ids that are still to be corrected, as a rank writes them.
    PerRank,
}

/// Lays records into blocks.
pub struct Blocks {
    pub file: Vec<u8>,
    block: Vec<u8>,
    used: usize,
    is_clog1: bool,
    storage: Storage,
}

impl Blocks {
    pub fn clog1(block_size: usize) -> Self {
        let block = vec![0; block_size];
        Self { file: vec![], block, used: 0, is_clog1: true, storage: Storage::Merged }
    }

    pub fn clog2(block_size: usize) -> Self {
        Self { file: vec![0; 1024], is_clog1: false, ..Self::clog1(block_size) }
    }

    /// Turns the big-endian bytes of a number to the file's order.
    fn ordered<const N: usize>(&self, mut bytes: [u8; N]) -> [u8; N] {
        if self.storage != Storage::Merged {
            bytes.reverse();
        }
        bytes
    }

    fn words(&self, numbers: &[i32]) -> Vec<u8> {
        numbers.iter().flat_map(|it| self.ordered(it.to_be_bytes())).collect()
    }

    pub fn record(&mut self, time: f64, rank: i32, code: i32, body: &[u8]) {
        if self.block.len() - self.used <= 160 {
            self.close(time, if self.is_clog1 { -1 } else { 1 });
        }
        self.append(time, rank, code, body);
    }

    /// A record whose body is these numbers.
    pub fn numbers(&mut self, time: f64, rank: i32, code: i32, body: &[i32]) {
        self.record(time, rank, code, &self.words(body));
    }

    pub fn statedef(&mut self, time: f64, etypes: [i32; 2], name: &str, format: &str) {
        let mut body = self.words(&[etypes[0] / 2, etypes[0], etypes[1], 0]);
        put_text(&mut body, "red", 24);
        put_text(&mut body, name, if self.is_clog1 { 16 } else { 32 });
        put_text(&mut body, format, if self.is_clog1 { 0 } else { 40 });
        self.record(time, 0, if self.is_clog1 { 6 } else { 2 }, &body);
    }

    fn append(&mut self, time: f64, rank: i32, code: i32, body: &[u8]) {
        let words = 3 + body.len() as i32 / 8;
        let head = if self.is_clog1 { [code, words, rank, 0] } else { [0, rank, 0, code] };
        let bytes = self.ordered(time.to_be_bytes()).into_iter().chain(self.words(&head));
        for byte in bytes.chain(body.iter().copied()) {
            self.block[self.used] = byte;
            self.used += 1;
        }
    }

    fn close(&mut self, time: f64, code: i32) {
        self.append(time, 0, code, &[]);
        self.file.extend_from_slice(&self.block);
        self.used = 0;
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.close(1e8, if self.is_clog1 { -2 } else { 0 });
        if !self.is_clog1 {
            let word = |is_true| if is_true { "TRUE" } else { "FALSE" };
            let preamble = format!(
                "CLOG-02.44 is_big_endian= {} is_finalzed= {} block_size= {} num_buffered_blocks= 128 \
                 max_comm_world_size= 16 max_thread_count= 1 known_eventID_start= 0 user_eventID_start= 600 \
                 known_solo_eventID_start= -10 user_solo_eventID_start= 5000 known_stateID_count= 300 \
                 user_stateID_count= 1 known_solo_eventID_count= 2 user_solo_eventID_count= 1 \
                 commtable_fptr= 0 1073741824 {}",
                word(self.storage == Storage::Merged),
                word(self.storage != Storage::PerRank),
                self.block.len(),
                self.file.len()
            );
            self.file[..preamble.len()].copy_from_slice(preamble.replace(' ', "\0").as_bytes());
            self.file.extend(self.words(&[1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1]));
        }
        self.file
    }
}

pub fn clog1(seed: u64, bytes: usize, block_size: usize) -> Vec<u8> {
    clog1_of(Job::new(seed), bytes, block_size)
}

pub fn clog1_of(mut job: Job, bytes: usize, block_size: usize) -> Vec<u8> {
    let (mut blocks, mut body) = (Blocks::clog1(block_size), vec![]);
    let start = |state: usize| if state == SOLVE { 500 } else { 1 + 2 * state as i32 };
    while blocks.file.len() + blocks.used < bytes {
        let (time, rank, step) = job.step();
        let (etype, data, text) = match step {
            Step::Start(state) => (start(state), 0, String::new()),
            Step::End(state, _) => (start(state) + 1, 0, String::new()),
            Step::Send { to, tag, size } => (-101, to, format!("{tag} {size}")),
            Step::Receive { from, tag, size, .. } => (-102, from, format!("{tag} {size}")),
            Step::Mark => (1000, job.rng.i32(..), "checkpoint".to_owned()),
        };
        body.clear();
        put!(body; etype, data, 900_i32, 0_i32);
        put_text(&mut body, &text, 16);
        blocks.record(time, rank, 1, &body);
    }
    let (time, ..) = job.step();
    for (state, name) in STATES.iter().enumerate() {
        blocks.statedef(time, [start(state), start(state) + 1], name, "");
    }
    blocks.finish()
}

/// The format of the cargo that starts each `solve`.
pub const FORMAT: &str = "step=%d, residual=%E, phase=%s";

pub fn clog2(seed: u64, bytes: usize, block_size: usize) -> Vec<u8> {
    clog2_of(Job::new(seed), bytes, block_size)
}

pub fn clog2_of(job: Job, bytes: usize, block_size: usize) -> Vec<u8> {
    clog2_stored(Storage::Merged, job, bytes, block_size)
}

/// The clock correction that starts a per-rank file.
pub const SHIFT: f64 = 0.25;

/// A per-rank file has the records of every rank here, so that all three have the same mix.
pub fn clog2_stored(storage: Storage, mut job: Job, bytes: usize, block_size: usize) -> Vec<u8> {
    let mut blocks = Blocks { storage, ..Blocks::clog2(block_size) };
    if storage == Storage::PerRank {
        blocks.record(0.0, 0, 11, &blocks.ordered(SHIFT.to_be_bytes()));
    }
    let start = |state: usize| [160_i32, 154, 4, 10, 210, 600][state];
    while blocks.file.len() + blocks.used < bytes {
        match job.step() {
            (time, rank, Step::Start(SOLVE)) => {
                let mut body = blocks.words(&[start(SOLVE), 0]);
                put!(body; job.rng.i32(0..1000), job.rng.f64(), 5_i16);
                put_text(&mut body, "inner", 18);
                blocks.record(time, rank, 6, &body);
            }
            (time, rank, Step::Start(state)) => blocks.numbers(time, rank, 5, &[start(state), 0]),
            (time, rank, Step::End(state, _)) => {
                blocks.numbers(time, rank, 5, &[start(state) + 1, 0])
            }
            (time, rank, Step::Mark) => blocks.numbers(time, rank, 5, &[5000, 0]),
            (time, rank, Step::Send { to, tag, size }) => {
                blocks.numbers(time, rank, 7, &[-101, 0, to, tag, size, 0]);
            }
            (time, rank, Step::Receive { from, tag, size, .. }) => {
                blocks.numbers(time, rank, 7, &[-102, 0, from, tag, size, 0]);
            }
        }
    }
    let (time, ..) = job.step();
    for (state, name) in STATES.iter().enumerate() {
        let format = if state == SOLVE { FORMAT } else { "" };
        blocks.statedef(time, [start(state), start(state) + 1], name, format);
    }
    blocks.finish()
}
