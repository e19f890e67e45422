//! CLOG-1 and CLOG-2. As in MPE's files, the definitions come last and blocks end in stale bytes.

use super::mpi::{Job, SOLVE, STATES, Step};
use super::{put, put_text};

/// Lays records into blocks.
pub struct Blocks {
    pub file: Vec<u8>,
    block: Vec<u8>,
    used: usize,
    is_clog1: bool,
}

impl Blocks {
    pub fn clog1(block_size: usize) -> Self {
        Self { file: vec![], block: vec![0; block_size], used: 0, is_clog1: true }
    }

    pub fn clog2(block_size: usize) -> Self {
        Self { file: vec![0; 1024], is_clog1: false, ..Self::clog1(block_size) }
    }

    pub fn record(&mut self, time: f64, rank: i32, code: i32, body: &[u8]) {
        if self.block.len() - self.used <= 160 {
            self.close(time, if self.is_clog1 { -1 } else { 1 });
        }
        self.append(time, rank, code, body);
    }

    /// A record whose body is these numbers.
    pub fn numbers(&mut self, time: f64, rank: i32, code: i32, body: &[i32]) {
        self.record(
            time,
            rank,
            code,
            &body.iter().flat_map(|it| it.to_be_bytes()).collect::<Vec<_>>(),
        );
    }

    pub fn statedef(&mut self, time: f64, etypes: [i32; 2], name: &str, format: &str) {
        let mut body = vec![];
        put!(body; etypes[0] / 2, etypes[0], etypes[1], 0_i32);
        put_text(&mut body, "red", 24);
        put_text(&mut body, name, if self.is_clog1 { 16 } else { 32 });
        put_text(&mut body, format, if self.is_clog1 { 0 } else { 40 });
        self.record(time, 0, if self.is_clog1 { 6 } else { 2 }, &body);
    }

    fn append(&mut self, time: f64, rank: i32, code: i32, body: &[u8]) {
        let words = 3 + body.len() as i32 / 8;
        let head = if self.is_clog1 { [code, words, rank, 0] } else { [0, rank, 0, code] };
        let bytes =
            time.to_be_bytes().into_iter().chain(head.into_iter().flat_map(i32::to_be_bytes));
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
            let preamble = format!(
                "CLOG-02.44 is_big_endian= TRUE is_finalzed= TRUE block_size= {} num_buffered_blocks= 128 \
                 max_comm_world_size= 16 max_thread_count= 1 known_eventID_start= 0 user_eventID_start= 600 \
                 known_solo_eventID_start= -10 user_solo_eventID_start= 5000 known_stateID_count= 300 \
                 user_stateID_count= 1 known_solo_eventID_count= 2 user_solo_eventID_count= 1 \
                 commtable_fptr= 0 1073741824 {}",
                self.block.len(),
                self.file.len()
            );
            self.file[..preamble.len()].copy_from_slice(preamble.replace(' ', "\0").as_bytes());
            put!(self.file; 1_i32, 0_u128, 0_u128, 0_i32, 1_i32);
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

pub fn clog2_of(mut job: Job, bytes: usize, block_size: usize) -> Vec<u8> {
    let mut blocks = Blocks::clog2(block_size);
    let start = |state: usize| [160_i32, 154, 4, 10, 210, 600][state];
    while blocks.file.len() + blocks.used < bytes {
        match job.step() {
            (time, rank, Step::Start(SOLVE)) => {
                let mut body = vec![];
                put!(body; start(SOLVE), 0_i32, job.rng.i32(0..1000), job.rng.f64(), 5_i16);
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
