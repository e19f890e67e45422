//! The runs that have been scanned and not yet delivered, merged by time.

use std::collections::BTreeSet;

use byteorder::ByteOrder;

use super::attributes::Attributes;
use super::buffers::{self, Buffers};
use super::pieces::Stretch;
use super::records::{HEADER_BYTES, Header, Record};
use super::run::{Gap, Run, Storage};
use crate::error::{ErrorKind, Result};
use crate::sched::binary::decode::{Bytes, MAX_CPUS};
use crate::sched::binary::merge::Merge;

const MAX_RUNS: usize = 1 << 16;

pub(super) struct Queue {
    /// By their slots in the merge.
    runs: Vec<Run>,
    vacant: Vec<usize>,
    merge: Merge,
    buffers: Buffers,
    next_rank: u32,
    /// The earliest time that has been pushed since this was last reset, if it is not 0.
    pub(super) earliest: u64,
    /// Whether a record with a time has been pushed since this was last reset.
    pub(super) is_mid_round: bool,
    /// The CPUs that stretches have started or ended with.
    pub(super) cpus: BTreeSet<u32>,
}

/// What one file has put into the queue.
#[derive(Clone, Copy, Default)]
pub(super) struct Feed {
    pub(super) member: usize,
    /// The greatest time so far.
    pub(super) latest: u64,
    /// The slot of its last run, which may have ended since.
    slot: usize,
    /// Where its last stretch ended.
    end: Gap,
    /// Whether bytes have been skipped since then.
    has_skipped: bool,
}

impl Queue {
    pub(super) fn new() -> Self {
        Self {
            runs: vec![],
            vacant: vec![],
            merge: Merge::new(),
            buffers: Buffers::default(),
            next_rank: 0,
            earliest: u64::MAX,
            is_mid_round: false,
            cpus: BTreeSet::new(),
        }
    }

    /// Adds `stretch`, which is at `offset` in the file of `feed`.
    pub(super) fn push(
        &mut self,
        feed: &mut Feed,
        stretch: Stretch,
        storage: Storage,
        offset: u64,
    ) {
        // A record with no time, which may itself be damaged, says nothing of where a gap is.
        if stretch.last != 0 && stretch.last_cpu.is_some() {
            if std::mem::take(&mut feed.has_skipped) {
                self.push_gap(Gap { time: stretch.first, cpu: stretch.first_cpu });
            }
            feed.end = Gap { time: stretch.last, cpu: stretch.last_cpu };
        }
        let last = self.runs.get_mut(feed.slot).filter(|run| run.member == feed.member);
        let continues = last.as_ref().is_some_and(|run| {
            run.storage == storage
                && run.leads_to(stretch, offset)
                && (storage == Storage::File || buffers::has_room(run, stretch.bytes.len()))
        });
        if !continues {
            last.into_iter().for_each(|run| self.buffers.set_aside(run));
            let (rank, member, buffer) = (self.next_rank, feed.member, self.buffers.take());
            let run = Run { buffer, rank, member, storage, base: offset, ..Run::default() };
            feed.slot = self.insert(run);
            self.merge.set(feed.slot, stretch.first, rank);
            self.next_rank = rank.wrapping_add(1);
        }
        let run = &mut self.runs[feed.slot];
        self.buffers.append(run, stretch.bytes);
        (run.last, feed.latest) = (stretch.last, feed.latest.max(stretch.last));
        if stretch.first != 0 {
            self.earliest = self.earliest.min(stretch.first);
        }
        if stretch.last != 0 {
            self.is_mid_round = true;
            let cpus = [stretch.first_cpu, stretch.last_cpu].into_iter().flatten();
            self.cpus.extend(cpus.filter(|&cpu| cpu < MAX_CPUS));
        }
    }

    /// Notes that the file of `feed` is damaged after its last stretch. The lost records followed
    /// that one, or led to the next, which may be of another CPU and a much earlier time.
    pub(super) fn skip_damage(&mut self, feed: &mut Feed) {
        if !std::mem::replace(&mut feed.has_skipped, true) {
            self.push_gap(feed.end);
        }
    }

    fn push_gap(&mut self, gap: Gap) {
        // With no time, the record beside the damage is one of those that perf makes up at the start.
        if gap.time != 0 {
            let slot = self.insert(Run { gap: Some(gap), ..Run::default() });
            self.merge.set(slot, gap.time, self.next_rank);
            self.next_rank = self.next_rank.wrapping_add(1);
        }
    }

    /// Removes the run in `slot` if it stands for a gap.
    pub(super) fn take_gap(&mut self, slot: usize) -> Option<Gap> {
        self.runs[slot].gap.inspect(|_| self.remove(slot))
    }

    fn remove(&mut self, slot: usize) {
        self.buffers.release(std::mem::take(&mut self.runs[slot]));
        self.merge.clear(slot);
        self.vacant.push(slot);
    }

    fn insert(&mut self, run: Run) -> usize {
        let slot = self.vacant.pop().unwrap_or(self.runs.len());
        match self.runs.get_mut(slot) {
            Some(place) => *place = run,
            None => self.runs.push(run),
        }
        slot
    }

    fn len(&self) -> usize {
        self.runs.len() - self.vacant.len()
    }

    /// The limit that has been reached, if any.
    pub(super) fn limit_reached(&self) -> Option<ErrorKind> {
        let unit = "runs waiting to be sorted: some events come late";
        let too_many = (self.len() >= MAX_RUNS).then(|| ErrorKind::limit(MAX_RUNS, unit));
        too_many.or_else(|| self.buffers.limit_reached())
    }

    pub(super) fn first_time(&self) -> Option<u64> {
        self.merge.first_time()
    }

    /// The slot of the run whose record is next, if that is before the time `until`.
    #[inline]
    pub(super) fn first_before(&self, until: u64) -> Option<usize> {
        self.merge.first_before(until)
    }

    #[inline]
    pub(super) fn run(&self, slot: usize) -> &Run {
        &self.runs[slot]
    }

    /// Takes the next record from the run that is first, in `slot`, unless that must be [loaded](Self::load).
    #[inline(always)]
    pub(super) fn take<O: ByteOrder>(
        &mut self,
        slot: usize,
        attributes: &Attributes,
    ) -> Option<Record<'_>> {
        let run = self.runs.get_mut(slot).filter(|run| run.is_ready)?;
        let held = &run.buffer[run.used..];
        let record = Record::first::<O>(held)?;
        run.used += record.header.len();
        match Record::first::<O>(&held[record.header.len()..]) {
            Some(next) => self.merge.advance_first(attributes.time_of::<O>(next)),
            // The run stays first in the merge, so it is loaded before any other is taken from.
            None => run.is_ready = false,
        }
        Some(record)
    }

    /// Makes the run in `slot` ready, or else removes it. `input` is its file.
    pub(super) fn load<O: ByteOrder>(
        &mut self,
        slot: usize,
        input: &mut Bytes<'_>,
        attributes: &Attributes,
    ) -> Result<()> {
        let (share, run) = (buffers::share(self.len()), &mut self.runs[slot]);
        let time = next_time::<O>(run, input, &mut self.buffers, share, attributes);
        if let Ok(Some(time)) = time {
            run.is_ready = true;
            self.merge.set(slot, time, run.rank);
            if self.merge.first() != Some(slot) {
                self.buffers.trim(run, share);
            }
        } else {
            self.remove(slot);
        }
        time.map(drop)
    }
}

/// Reads until the next record of `run` is whole, and gives its time. `None` if the run has ended.
fn next_time<O: ByteOrder>(
    run: &mut Run,
    input: &mut Bytes<'_>,
    buffers: &mut Buffers,
    share: usize,
    attributes: &Attributes,
) -> Result<Option<u64>> {
    loop {
        let held = run.held();
        if let Some(record) = Record::first::<O>(held) {
            return Ok(Some(attributes.time_of::<O>(record)));
        }
        let needed = Header::parse::<O>(held).map_or(HEADER_BYTES, |(_, header)| header.len());
        if held.is_empty() && run.unread == 0 {
            return Ok(None);
        } else if needed <= held.len() || run.unread == 0 {
            let kind =
                ErrorKind::syntax("the record that was here before", "a file that has changed");
            return Err(input.error_at(run.offset(0), kind));
        }
        buffers.refill(run, input, needed.max(share))?;
    }
}
