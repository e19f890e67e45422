//! Late senders and late receivers.
//!
//! MPE logs a send just after its call starts, and a receive just before the call that completes it
//! ends. A message is first placed in the call that received it, which shows when the receive was
//! posted, and then in the call that sent it. A message can come before or after either call.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, VecDeque};

use super::call::{Call, Transfer};
use super::ledger::{Claim, Ledger};
use super::queue::{is_sparse, pop_oldest};
use super::report::{DelayKind, Doubt};
use crate::analysis::mpi::limits::{MAX_EARLY_MESSAGES, MAX_HELD_CALLS};
use crate::clog::WorldRank;

/// A send that ends just before its receive is posted is taken to have waited for it, by clocks that
/// differ a little. The gap may be this share of the send's length, up to `MAX_SKEW` seconds.
const SKEW_SHARE: f64 = 0.02;
const MAX_SKEW: f64 = 0.01;

/// One end of a message.
#[derive(Clone, Copy, Debug)]
pub(super) struct End {
    /// The index of the lane.
    pub(super) lane: u32,
    pub(super) rank: WorldRank,
    pub(super) time: f64,
}

/// An end of a message that is to be placed in a call.
#[derive(Clone, Copy, Debug)]
struct Mark {
    at: End,
    peer: End,
    side: Side,
}

#[derive(Clone, Copy, Debug)]
enum Side {
    Receive,
    Send { posted: Result<f64, Doubt> },
}

/// The earliest mark is the greatest, so that a heap gives it first.
impl Ord for Mark {
    fn cmp(&self, other: &Self) -> Ordering {
        other.at.time.total_cmp(&self.at.time)
    }
}

impl PartialOrd for Mark {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Mark {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Mark {}

/// When a peer did its part.
#[derive(Clone, Copy, Debug)]
struct Act {
    rank: WorldRank,
    time: f64,
}

/// A call that may still get messages.
#[derive(Clone, Copy, Debug)]
struct Held {
    call: Call,
    transfer: Transfer,
    /// The send that the call needed last.
    sender: Option<Act>,
    receiver: Option<Act>,
    has_send: bool,
    doubt: Option<Doubt>,
}

#[derive(Clone, Debug, Default)]
struct Timeline {
    /// In order of time.
    calls: VecDeque<Held>,
    /// The end of the lane's last MPI call.
    reached: Option<f64>,
    /// The marks that lie after that.
    early: BinaryHeap<Mark>,
    /// The time of the latest mark that was dropped at the limit.
    lost_until: Option<f64>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Transfers {
    /// By the index of the lane.
    timelines: Vec<Timeline>,
    /// The lane of each held call, the oldest first.
    order: VecDeque<u32>,
    early: usize,
}

impl Transfers {
    fn timeline(&mut self, lane: u32) -> &mut Timeline {
        if lane as usize >= self.timelines.len() {
            self.timelines.resize_with(lane as usize + 1, Timeline::default);
        }
        &mut self.timelines[lane as usize]
    }

    pub(super) fn message(&mut self, send: End, receive: End) {
        self.place(Mark { at: receive, peer: send, side: Side::Receive });
        if self.early > MAX_EARLY_MESSAGES {
            self.early = 0;
            for it in &mut self.timelines {
                let times = std::mem::take(&mut it.early).into_iter().map(|it| it.at.time);
                it.lost_until = times.chain(it.lost_until).reduce(f64::max);
            }
        }
    }

    /// Holds a call. [`reach`](Self::reach) then gives it the messages that came before it.
    pub(super) fn call(&mut self, lane: u32, call: Call, transfer: Transfer, ledger: &mut Ledger) {
        if call.encloses {
            return ledger.refuse(&call, Doubt::Nested);
        }
        let it = self.timeline(lane);
        let doubt = (Some(call.start) <= it.lost_until).then_some(Doubt::Limit);
        let (sender, receiver) = (None, None);
        it.calls.push_back(Held { call, transfer, sender, receiver, has_send: false, doubt });
        self.order.push_back(lane);
        if self.order.len() > MAX_HELD_CALLS {
            self.release(Doubt::NoMessage, ledger);
        }
    }

    /// Takes note that an MPI call has ended on the lane.
    pub(super) fn reach(&mut self, lane: u32, time: f64) {
        let it = self.timeline(lane);
        it.reached = Some(it.reached.map_or(time, |it| it.max(time)));
        // A mark at the very end may belong to the next call, so it waits for that.
        while self.timeline(lane).early.peek().is_some_and(|it| it.at.time < time) {
            self.place_earliest(lane);
        }
    }

    fn place_earliest(&mut self, lane: u32) {
        let early = &mut self.timeline(lane).early;
        if let Some(mark) = early.pop() {
            if is_sparse(early.len(), early.capacity()) {
                early.shrink_to(2 * early.len());
            }
            self.early -= 1;
            self.place(mark);
        }
    }

    fn place(&mut self, mark: Mark) {
        let Mark { at, peer, side } = mark;
        let it = self.timeline(at.lane);
        if Some(at.time) >= it.reached {
            it.early.push(mark);
            self.early += 1;
            return;
        }
        let index = it.call_of(mark);
        match (side, index) {
            (Side::Receive, _) => {
                let posted = index.map_or(Err(Doubt::UnknownPosting), |i| it.receive(i, at, peer));
                let posted = if at.time < peer.time { Err(Doubt::Clocks) } else { posted };
                self.place(Mark { at: peer, peer: at, side: Side::Send { posted } });
            }
            (Side::Send { posted }, Some(index)) => it.calls[index].send(peer.rank, posted),
            (Side::Send { .. }, None) => {}
        }
    }

    /// Settles the oldest call. `lack` is the doubt if it has had no message.
    fn release(&mut self, lack: Doubt, ledger: &mut Ledger) {
        let lane = self.order.pop_front();
        if let Some(held) = lane.and_then(|lane| pop_oldest(&mut self.timeline(lane).calls)) {
            held.settle(lack, ledger);
        }
    }

    pub(super) fn finish(mut self, lack: Doubt, ledger: &mut Ledger) {
        self.timelines.iter_mut().for_each(|it| it.reached = Some(f64::INFINITY));
        for lane in 0..self.timelines.len() as u32 {
            self.reach(lane, f64::INFINITY);
        }
        while !self.order.is_empty() {
            self.release(lack, ledger);
        }
    }
}

impl Timeline {
    /// The index of the call that a mark lies in. Where calls touch, a receive is in the first that can receive
    /// and a send in the last that can send, if that has no message yet.
    fn call_of(&mut self, Mark { at, side, .. }: Mark) -> Option<usize> {
        /// A coarse clock gives many calls one time. No more than these are tried.
        const TOUCHING: usize = 8;
        let is_past = |it: &Held| it.call.end < at.time;
        let recent = self.calls.len().saturating_sub(TOUCHING);
        let first = match self.calls.get(recent) {
            Some(it) if is_past(it) => {
                recent + self.calls.range(recent..).take_while(|it| is_past(it)).count()
            }
            _ => self.calls.partition_point(is_past),
        };
        let calls = (first..).zip(self.calls.range(first..)).take(TOUCHING);
        let mut calls = calls.take_while(|(_, it)| it.call.start <= at.time);
        let found = match side {
            Side::Receive => calls.find(|(_, it)| match it.transfer {
                Transfer::Send | Transfer::Probe => false,
                Transfer::Receive | Transfer::SendReceive => it.sender.is_none(),
                Transfer::WaitAll | Transfer::WaitFirst => true,
            }),
            Side::Send { .. } => calls.filter(|(_, it)| it.sends() && !it.has_send).last(),
        };
        found.map(|(index, _)| index)
    }

    /// Gives a message to the call at `index`. A probe logs no message, so one that comes just
    /// before a blocking receive is taken to have waited for this one, if it was sent in time.
    fn receive(&mut self, index: usize, at: End, send: End) -> Result<f64, Doubt> {
        if self.calls[index].transfer == Transfer::Receive
            && let Some(probe) = index.checked_sub(1).map(|index| &mut self.calls[index])
            && probe.transfer == Transfer::Probe
            && send.time <= probe.call.end
        {
            probe.sender = Some(Act { rank: send.rank, time: send.time });
        }
        self.calls[index].receive(at, send)
    }
}

impl Held {
    fn sends(&self) -> bool {
        matches!(self.transfer, Transfer::Send | Transfer::SendReceive)
    }

    /// Takes a message that the call received, and gives the time at which the receive was posted.
    fn receive(&mut self, at: End, send: End) -> Result<f64, Doubt> {
        if at.time < send.time {
            self.doubt = Some(Doubt::Clocks);
        }
        let decides = self.sender.is_none_or(|other| match self.transfer {
            Transfer::WaitFirst => send.time < other.time,
            _ => send.time > other.time,
        });
        if decides {
            self.sender = Some(Act { rank: send.rank, time: send.time });
        }
        match self.transfer {
            Transfer::Receive | Transfer::SendReceive => Ok(self.call.start),
            _ => Err(Doubt::UnknownPosting),
        }
    }

    fn send(&mut self, rank: WorldRank, posted: Result<f64, Doubt>) {
        self.has_send = true;
        self.receiver = posted.ok().map(|time| Act { rank, time });
        self.doubt = self.doubt.or(posted.err());
    }

    fn settle(&self, lack: Doubt, ledger: &mut Ledger) {
        let call = &self.call;
        if let Some(doubt @ (Doubt::Clocks | Doubt::Limit)) = self.doubt {
            return ledger.refuse(call, doubt);
        }
        let claim = |kind, Act { rank, time }| Claim {
            cause: rank,
            kind,
            until: time,
            is_inferred: time > call.end || self.transfer == Transfer::Probe,
        };
        let lacks_receive = self.transfer != Transfer::Send && self.sender.is_none();
        let lacks_send = self.sends() && !self.has_send;
        // A call that also receives may have lasted for that reason, and a rank has only one clock.
        let skew = |peer: &Act| match self.transfer {
            Transfer::Send if peer.rank != call.lane.process => {
                ((call.end - call.start) * SKEW_SHARE).min(MAX_SKEW)
            }
            _ => 0.0,
        };
        let receiver = self.receiver.filter(|it| !lacks_receive && it.time <= call.end + skew(it));
        let claims = [
            self.sender.map(|it| claim(DelayKind::LateSender, it)),
            receiver.map(|it| claim(DelayKind::LateReceiver, it)),
        ];
        // A call that sends to itself waits for no one.
        let is_own =
            |it: &Claim| self.transfer == Transfer::SendReceive && it.cause == call.lane.process;
        let doubt = self.doubt.or((lacks_receive || lacks_send).then_some(lack));
        ledger.settle(call, claims.into_iter().flatten().filter(|it| !is_own(it)), doubt);
    }
}
