//! An imaginary MPI job, whose ranks make calls in an irregular order.

use std::collections::VecDeque;

use fastrand::Rng;

pub const RANKS: usize = 16;

/// The states. The last is the program's own, which carries values and encloses the others.
pub const STATES: [&str; 6] =
    ["MPI_Send", "MPI_Recv", "MPI_Allreduce", "MPI_Barrier", "MPI_Wait", "solve"];
pub const SOLVE: usize = 5;

#[derive(Clone, Copy)]
pub enum Step {
    Start(usize),
    /// A state, and when it started.
    End(usize, f64),
    Send {
        to: i32,
        tag: i32,
        size: i32,
    },
    Receive {
        from: i32,
        tag: i32,
        size: i32,
        sent: f64,
    },
    Mark,
}

pub struct Job {
    /// For the values that a format adds, so that all formats tell of the same job.
    pub rng: Rng,
    choices: Rng,
    time: f64,
    open: [Vec<(usize, f64)>; RANKS],
    /// Whether each rank's present call has yet to send or receive.
    owes: [bool; RANKS],
    inbox: [VecDeque<Step>; RANKS],
    /// For a job with planted delays, the rest of the present period, the next step last.
    script: Option<Vec<Timed>>,
}

/// A step with its time and its rank.
type Timed = (f64, i32, Step);

/// In each second of [`Job::planted`], rank 0 waits this long in `MPI_Recv` for rank 1.
pub const LATE_SENDER: f64 = 0.125;
/// Rank 2 waits this long in `MPI_Send` for rank 3.
pub const LATE_RECEIVER: f64 = 0.0625;
/// Rank 4 waits this long in `MPI_Wait` for rank 5.
pub const LATE_FOR_WAIT: f64 = 0.1875;
/// Every other rank waits this long in `MPI_Barrier` for rank 6.
pub const LATE_ARRIVAL: f64 = 0.25;

/// The steps of the second from `base`, the first last.
fn planted_second(base: f64) -> Vec<Timed> {
    const TICK: f64 = 1.0 / 1024.0;
    let mut steps = vec![];
    let mut call = |rank, state, [start, end]: [f64; 2], within: Option<(f64, Step)>| {
        steps.push((start, rank, Step::Start(state)));
        steps.extend(within.map(|(time, step)| (time, rank, step)));
        steps.push((end, rank, Step::End(state, start)));
    };
    let (tag, size) = (1, 8);
    for (from, to, state, sent, posted) in [
        (1, 0, 1, base + LATE_SENDER, base),
        (2, 3, 1, base, base + LATE_RECEIVER),
        (5, 4, 4, base + LATE_FOR_WAIT, base),
    ] {
        let done = sent.max(posted) + TICK;
        call(from, 0, [sent, done], Some((sent, Step::Send { to, tag, size })));
        call(
            to,
            state,
            [posted, done + TICK],
            Some((done, Step::Receive { from, tag, size, sent })),
        );
    }
    for rank in 0..RANKS as i32 {
        let start = base + 0.5 + if rank == 6 { LATE_ARRIVAL } else { 0.0 };
        call(rank, 3, [start, base + 0.5 + LATE_ARRIVAL + TICK], None);
    }
    steps.sort_by(|a, b| a.0.total_cmp(&b.0));
    steps.reverse();
    steps
}

impl Job {
    pub fn new(seed: u64) -> Self {
        let (open, inbox) = Default::default();
        Self {
            rng: Rng::with_seed(!seed),
            choices: Rng::with_seed(seed),
            time: 0.0,
            open,
            owes: [false; RANKS],
            inbox,
            script: None,
        }
    }

    /// A job that repeats the same delays every second.
    pub fn planted() -> Self {
        Self { script: Some(planted_second(0.0)), ..Self::new(0) }
    }

    /// The next time, rank and step.
    pub fn step(&mut self) -> (f64, i32, Step) {
        while let Some(script) = &mut self.script {
            if let Some(step) = script.pop() {
                return step;
            }
            self.time += 1.0;
            *script = planted_second(self.time);
        }
        let rng = &mut self.choices;
        self.time += rng.f64() * 1e-5;
        let (time, rank) = (self.time, rng.usize(..RANKS));
        let step = match (self.open[rank].last().copied(), std::mem::take(&mut self.owes[rank])) {
            (Some((0, _)), true) => {
                let (to, tag, size) = (rng.usize(..RANKS), rng.i32(0..4), rng.i32(0..100_000));
                self.inbox[to].push_back(Step::Receive {
                    from: rank as i32,
                    tag,
                    size,
                    sent: time,
                });
                Step::Send { to: to as i32, tag, size }
            }
            (Some((1, _)), true) => self.inbox[rank].pop_front().unwrap_or(Step::Mark),
            (Some((state, since)), _) if state != SOLVE || rng.u8(..8) == 0 => {
                self.open[rank].pop();
                Step::End(state, since)
            }
            (Some(_), _) if rng.u8(..16) == 0 => Step::Mark,
            (top, _) => {
                let state = match top {
                    None => SOLVE,
                    Some(_) if !self.inbox[rank].is_empty() && rng.bool() => 1,
                    Some(_) => [0, 0, 2, 3, 4][rng.usize(..5)],
                };
                self.open[rank].push((state, time));
                self.owes[rank] = true;
                Step::Start(state)
            }
        };
        (time, rank as i32, step)
    }
}
