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
        }
    }

    /// The next time, rank and step.
    pub fn step(&mut self) -> (f64, i32, Step) {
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
