//! When a record may be delivered: only once no earlier one can follow it in the file.
//!
//! perf copies each CPU's buffer in turn, and marks the end of each round. What a round holds is no
//! earlier than anything in the round before the last. A folder has no rounds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use byteorder::ByteOrder;

use super::description::Description;
use super::member::{Member, Scanned};
use super::queue::Queue;
use super::run::Gap;
use crate::error::{Error, ErrorKind, Result};
use crate::sched::binary::decode::Bytes;

/// Gives the records of all members in order of time.
pub(super) struct Sorter {
    pub(super) queue: Queue,
    /// The records before this time may be delivered.
    pub(super) until: u64,
    /// The greatest time that had been scanned at the end of the last round.
    settled: u64,
    has_rounds: bool,
    members: Vec<Member>,
    /// The members that have more to scan. The one that is furthest behind goes first.
    turns: BinaryHeap<Reverse<Turn>>,
    overflow: Overflow,
    /// The error to give after the last record.
    pub(super) ending: Option<Error>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    latest: u64,
    member: usize,
}

/// Whether records have been delivered early, to keep the queue within its limits.
enum Overflow {
    None,
    /// Those up to `time` were, which does no harm unless an earlier one follows.
    Delivered {
        time: u64,
        limit: ErrorKind,
    },
    Reported,
}

impl Sorter {
    pub(super) fn new(mut members: Vec<Member>, ending: Option<Error>) -> Self {
        for (index, member) in members.iter_mut().enumerate() {
            member.scan.feed.member = index;
        }
        let turns = (0..members.len()).map(|member| Reverse(Turn { latest: 0, member })).collect();
        let (queue, overflow) = (Queue::new(), Overflow::None);
        Self { queue, until: 0, settled: 0, has_rounds: false, members, turns, overflow, ending }
    }

    /// One of the CPUs whose last records may be missing, once all have been delivered. A recording
    /// that stops in the middle of a round has some CPUs' buffers for that round and not others'.
    pub(super) fn take_cut_cpu(&mut self) -> Option<u32> {
        let is_cut = self.ending.is_some() || (self.has_rounds && self.queue.is_mid_round);
        is_cut.then(|| self.queue.cpus.pop_first())?
    }

    /// The gap that comes next, if one does.
    pub(super) fn take_gap(&mut self) -> Option<Gap> {
        self.queue.take_gap(self.queue.first_before(self.until)?)
    }

    /// Works towards the next record, when the queue has none ready. False if there are no more.
    #[inline(never)]
    pub(super) fn prepare<O: ByteOrder>(
        &mut self,
        main: &mut Bytes<'_>,
        description: &mut Description,
    ) -> Result<bool> {
        let Some(slot) = self.queue.first_before(self.until) else {
            return self.scan(main, description);
        };
        let input = self.members[self.queue.run(slot).member].input(main);
        self.queue.load::<O>(slot, input, &description.attributes).map(|()| true)
    }

    /// Scans until more records may be delivered. False if all have been.
    fn scan(&mut self, main: &mut Bytes<'_>, description: &mut Description) -> Result<bool> {
        self.until = 0;
        while let Some(&Reverse(Turn { member: index, .. })) = self.turns.peek() {
            if self.make_room() {
                return Ok(true);
            }
            let member = &mut self.members[index];
            self.queue.earliest = u64::MAX;
            let scanned = member.step(main, description, &mut self.queue);
            let latest = member.scan.feed.latest;
            match scanned {
                Ok(Scanned::Round) if self.members.len() == 1 => {
                    (self.queue.is_mid_round, self.has_rounds) = (false, true);
                    self.until = std::mem::replace(&mut self.settled, latest) + 1;
                    return Ok(true);
                }
                Ok(Scanned::More | Scanned::Round) => {
                    self.turns.pop();
                    self.turns.push(Reverse(Turn { latest, member: index }));
                    self.check_order(index, main)?;
                }
                Err(error) if !error.is_fatal() => return Err(error),
                ended => {
                    self.turns.pop();
                    self.ending = self.ending.take().or(ended.err());
                }
            }
        }
        self.until = u64::MAX;
        Ok(self.queue.first_time().is_some())
    }

    /// Lets the earliest records go if the queue is full, and says whether it was.
    fn make_room(&mut self) -> bool {
        let Some((limit, time)) = self.queue.limit_reached().zip(self.queue.first_time()) else {
            return false;
        };
        self.until = time + 1;
        if !matches!(self.overflow, Overflow::Reported) {
            self.overflow = Overflow::Delivered { time, limit };
        }
        true
    }

    /// Gives an error for the first record that comes too late because the queue was full.
    fn check_order(&mut self, member: usize, main: &mut Bytes<'_>) -> Result<()> {
        if matches!(self.overflow, Overflow::Delivered { time, .. } if self.queue.earliest < time)
            && let Overflow::Delivered { limit, .. } =
                std::mem::replace(&mut self.overflow, Overflow::Reported)
        {
            let input = self.members[member].input(main);
            return Err(input.error_at(input.offset(), limit));
        }
        Ok(())
    }

    /// An error in the record of `len` bytes that was just taken from `slot`.
    #[cold]
    pub(super) fn error(
        &mut self,
        main: &mut Bytes<'_>,
        slot: usize,
        len: usize,
        kind: ErrorKind,
    ) -> Error {
        let run = self.queue.run(slot);
        self.members[run.member].input(main).error_at(run.offset(len), kind)
    }
}
