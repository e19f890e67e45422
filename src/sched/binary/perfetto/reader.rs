//! The second pass: the merge of the bundles, and what the compact form leaves out.

use super::bundle::{Lists, Plain, Span, Switch, Waking};
use super::index::{Before, Index, Place, Unplaced};
use super::state::States;
use super::symbols::Epoch;
use super::typed::Meanings;
use crate::error::{Error, ErrorKind, Result};
use crate::name::Name;
use crate::sched::binary::decode::{Bytes, Decode};
use crate::sched::binary::merge::Merge;
use crate::sched::event::{
    Event, EventKind, Flags, Lost, Recording, SchedSwitch, SwitchIn, Timestamp, Wakeup, Wanted,
};

/// The most memory for the bundles that overlap in time.
const MAX_HELD_BYTES: usize = 512 << 20;

// The lists of an open bundle. At equal times they come in this order.
const NOTICE: usize = 0;
const PLAIN: usize = 1;
const WAKINGS: usize = 2;
const SWITCHES: usize = 3;
const LISTS: usize = 4;

/// The head of a list that has no more.
const DONE: u128 = u128::MAX;

pub(super) struct Reader {
    index: Index,
    states: States,
    /// How many of the index's entries have been opened, and when the next starts.
    opened: usize,
    next_start: u64,
    merge: Merge,
    bundles: Vec<Bundle>,
    /// The places in `bundles` that can be used again.
    free: Vec<usize>,
    held_bytes: usize,
    /// One for each of the index's streams.
    chains: Vec<Chain>,
    /// The ordinal of the last item.
    line: u64,
    recording: Option<Recording>,
}

/// A bundle that is being merged.
#[derive(Default)]
struct Bundle {
    bytes: Vec<u8>,
    lists: Lists,
    /// The index of the next event in each list.
    next: [usize; LISTS],
    /// For each list, the time of its next event and then the list's number, or [`DONE`].
    heads: [u128; LISTS],
    /// The list whose event is next.
    list: usize,
    notice: Option<Lost>,
    end: u64,
    rank: u32,
    stream: usize,
    epoch: Epoch,
    place: Place,
}

/// What has been seen of one stream.
#[derive(Default)]
struct Chain {
    /// The task that its last switch put on the CPU, unless events have been lost since.
    running: Option<Running>,
    /// The name that the switches give to this CPU's idle task.
    idle: Name,
    /// The time of the last event in the bundles that have been opened.
    end: u64,
    follows_damage: bool,
    /// How many of its bundles have not been given in full.
    bundles_left: usize,
}

#[derive(Clone, Copy)]
struct Running {
    pid: i32,
    prio: i32,
    tgid: Option<i32>,
}

impl Bundle {
    #[inline]
    fn name(&self, span: Span) -> Name {
        Name::prefix(&self.bytes[span.range().start..], span.range().len())
    }

    #[inline]
    fn set_head(&mut self, list: usize, time: Option<u64>) {
        self.heads[list] = time.map_or(DONE, |time| u128::from(time) << 64 | list as u128);
    }

    /// Finds the list that goes next, and gives the time of its event.
    #[inline]
    fn choose_list(&mut self) -> Option<u64> {
        let earlier = |a: u128, b: u128| std::hint::select_unpredictable(a < b, a, b);
        let [notice, plain, wakings, switches] = self.heads;
        let first = earlier(earlier(notice, plain), earlier(wakings, switches));
        self.list = first as usize % LISTS;
        (first != DONE).then_some((first >> 64) as u64)
    }

    /// The time of the next event in `list`.
    #[inline]
    fn time(&self, list: usize) -> Option<u64> {
        match list {
            PLAIN => self.lists.plain.get(self.next[PLAIN]).map(|it| it.time),
            WAKINGS => self.lists.wakings.get(self.next[WAKINGS]).map(|it| it.time),
            SWITCHES => self.lists.switches.get(self.next[SWITCHES]).map(|it| it.time),
            _ => None,
        }
    }

    fn held_bytes(&self) -> usize {
        // The merge has two keys of 16 bytes for each slot.
        size_of::<Self>() + 32 + self.bytes.capacity() + self.lists.bytes()
    }
}

impl Reader {
    pub(super) fn new(index: Index) -> Self {
        let mut chains: Vec<_> = index.streams.iter().map(|_| Chain::default()).collect();
        index.entries.iter().for_each(|entry| chains[entry.stream as usize].bundles_left += 1);
        Self {
            states: States::new(index.machine.version),
            recording: Some(index.recording),
            index,
            opened: 0,
            next_start: 0,
            merge: Merge::new(),
            bundles: vec![],
            free: vec![],
            held_bytes: 0,
            chains,
            line: 0,
        }
    }

    /// Reads the next item, whatever it is. False at the end.
    #[inline]
    fn read_any(&mut self, input: &mut Bytes<'_>, event: &mut Event) -> Result<bool> {
        if self.merge.first_time().is_none_or(|time| time >= self.next_start) {
            if let Some(warning) = self.index.warnings.pop_front() {
                return Err(warning);
            } else if let Some(Unplaced { cpu, lost }) = self.index.first_notices.pop_front() {
                *event = Event { cpu, kind: EventKind::Lost(lost), ..Event::default() };
                self.number(event);
                return Ok(true);
            }
            self.open_due(input)?;
        }
        let (Some(at), Some(time)) = (self.merge.first(), self.merge.first_time()) else {
            return self.index.flaw.take().map_or(Ok(false), Err);
        };
        let bundle = &mut self.bundles[at];
        let stream = &self.index.streams[bundle.stream];
        (event.time, event.cpu) = (Some(Timestamp::Nanos(time)), Some(stream.cpu));
        if !stream.instance.is_empty() {
            event.instance = stream.instance.clone();
        }
        let list = bundle.list % LISTS;
        let row = bundle.next[list];
        bundle.next[list] += 1;
        match list {
            SWITCHES => {
                let switch = bundle.lists.switches[row];
                self.advance(at, SWITCHES);
                self.switch(at, switch, event)
            }
            WAKINGS => {
                let waking = bundle.lists.wakings[row];
                self.advance(at, WAKINGS);
                self.waking(at, waking, event)
            }
            PLAIN => {
                let plain = bundle.lists.plain[row];
                self.advance(at, PLAIN);
                self.plain(input, at, plain, event)?
            }
            _ => self.notice(at, event),
        }
        self.number(event);
        Ok(true)
    }

    #[inline]
    fn number(&mut self, event: &mut Event) {
        self.line += 1;
        (event.line, event.period, event.recording) = (self.line, None, self.recording.take());
    }

    /// Puts a bundle's next event in the merge, once one of `list` has been taken. A bundle that is
    /// done stays as it is until the next one is opened.
    #[inline(always)]
    fn advance(&mut self, at: usize, list: usize) {
        let bundle = &mut self.bundles[at];
        bundle.set_head(list, bundle.time(list));
        match bundle.choose_list() {
            Some(time) => self.merge.set(at, time, bundle.rank),
            None => self.end_bundle(at),
        }
    }

    #[cold]
    fn end_bundle(&mut self, at: usize) {
        self.merge.clear(at);
        let bundle = &mut self.bundles[at];
        let chain = &mut self.chains[bundle.stream];
        if chain.bundles_left == 1
            && let Some(lost) = self.index.streams[bundle.stream].last_notice.take()
        {
            (bundle.notice, bundle.list) = (Some(lost), NOTICE);
            self.merge.set(at, bundle.end, bundle.rank);
        } else {
            chain.bundles_left -= 1;
            self.free.push(at);
        }
    }

    /// Opens each bundle that starts no later than the next event of those that are open.
    #[cold]
    fn open_due(&mut self, input: &mut Bytes<'_>) -> Result<()> {
        while let Some(entry) = self.index.entries.get(self.opened) {
            self.next_start = entry.start;
            if self.merge.first_time().is_some_and(|time| time < entry.start) {
                return Ok(());
            }
            self.open_next(input)?;
        }
        self.next_start = u64::MAX;
        Ok(())
    }

    fn open_next(&mut self, input: &mut Bytes<'_>) -> Result<()> {
        let entry = &self.index.entries[self.opened];
        self.opened += 1;
        let at = self.free.pop().unwrap_or_else(|| {
            self.bundles.push(Bundle::default());
            self.held_bytes += Bundle::default().held_bytes();
            self.bundles.len() - 1
        });
        let (bundle, place) = (&mut self.bundles[at], entry.place);
        self.held_bytes -= bundle.held_bytes();
        bundle.bytes.resize(place.len as usize, 0);
        if place.is_inflated {
            let read = self.index.inflated.read_at(place.offset, &mut bundle.bytes);
            read.map_err(|error| input.origin.error(error))?;
        } else if input.read_at(place.offset, &mut bundle.bytes)? < bundle.bytes.len() {
            return Err(input.ended_early(ErrorKind::Truncated("a packet")));
        }
        let parsed = bundle.lists.parse(&bundle.bytes);
        self.held_bytes += bundle.held_bytes();
        if self.held_bytes > MAX_HELD_BYTES {
            let kind = ErrorKind::limit(MAX_HELD_BYTES, "bytes for bundles that overlap in time");
            return Err(input.error_at(place.packet, kind).fatal());
        }
        let chain = &mut self.chains[entry.stream as usize];
        let Some(end) = parsed.ok().and(bundle.lists.end()) else {
            (chain.follows_damage, chain.bundles_left) = (true, chain.bundles_left - 1);
            self.free.push(at);
            return Err(damage(input, place, "a bundle of events"));
        };
        bundle.notice = match entry.before {
            Before::Overrun(count) => Some(Lost::new((count > 0).then_some(count))),
            Before::End(end) if end != chain.end => Some(Lost::new(None)),
            Before::Drop => Some(Lost::new(None)),
            _ => chain.follows_damage.then(|| Lost::new(None)),
        };
        (chain.end, chain.follows_damage) = (end, false);
        (bundle.next, bundle.end, bundle.place) = ([0; LISTS], end, place);
        (bundle.rank, bundle.stream, bundle.epoch) =
            (entry.rank, entry.stream as usize, entry.epoch);
        for list in 0..LISTS {
            let of_notice = (list == NOTICE && bundle.notice.is_some()).then_some(entry.start);
            bundle.set_head(list, bundle.time(list).or(of_notice));
        }
        if let Some(time) = bundle.choose_list() {
            self.merge.set(at, time, entry.rank);
        }
        Ok(())
    }

    #[cold]
    fn notice(&mut self, at: usize, event: &mut Event) {
        let bundle = &mut self.bundles[at];
        self.chains[bundle.stream].running = None;
        (event.comm, event.tid, event.tgid, event.flags) = Default::default();
        event.kind = EventKind::Lost(bundle.notice.take().unwrap_or(Lost::new(None)));
        self.advance(at, NOTICE);
    }

    /// A compact switch. The task that leaves is the one that the last switch brought.
    #[inline]
    fn switch(&mut self, at: usize, Switch { prev_state, next, .. }: Switch, event: &mut Event) {
        let (bundle, machine) = (&self.bundles[at], &mut self.index.machine);
        let chain = &mut self.chains[bundle.stream];
        let (next_pid, next_prio) = (next.pid, next.prio);
        let tgid = machine.processes.of(next_pid);
        let prev = chain.running.replace(Running { pid: next_pid, prio: next_prio, tgid });
        (event.tid, event.tgid) = (prev.map(|it| it.pid), prev.and_then(|it| it.tgid));
        event.flags = None;
        machine.names.name(event);
        event.kind.set_with(|| {
            let next_comm = bundle.name(next.comm);
            let Some(Running { pid: prev_pid, prio: prev_prio, .. }) = prev else {
                return Some(EventKind::SwitchIn(SwitchIn { next_comm, next_pid, next_prio }));
            };
            Some(EventKind::Switch(SchedSwitch {
                prev_comm: if prev_pid == 0 {
                    chain.idle.clone()
                } else {
                    machine.names.get(prev_pid)
                },
                prev_pid,
                prev_prio,
                prev_state: self.states.state(prev_state),
                next_comm,
                next_pid,
                next_prio,
            }))
        });
        if next_pid == 0 {
            chain.idle = bundle.name(next.comm);
        } else {
            let range = next.comm.range();
            machine.names.set_prefix(next_pid, &bundle.bytes[range.start..], range.len());
        }
    }

    /// A compact waking. Its header's task is the one that the last switch brought.
    #[inline]
    fn waking(&mut self, at: usize, waking: Waking, event: &mut Event) {
        let (bundle, Waking { woken, target_cpu, flags, .. }) = (&self.bundles[at], waking);
        let running = self.chains[bundle.stream].running;
        (event.tid, event.tgid) = (running.map(|it| it.pid), running.and_then(|it| it.tgid));
        event.flags = flags.and_then(|bits| Flags::from_bits(bits.into()));
        self.index.machine.names.name(event);
        event.kind.set_with(|| {
            Some(EventKind::Waking(Wakeup {
                comm: bundle.name(woken.comm),
                pid: woken.pid,
                prio: woken.prio,
                success: None,
                target_cpu: Some(target_cpu),
            }))
        });
    }

    #[inline(never)]
    fn plain(
        &mut self,
        input: &mut Bytes<'_>,
        at: usize,
        plain: Plain,
        event: &mut Event,
    ) -> Result<()> {
        let (bundle, Index { machine, catalogue, symbols, streams, .. }) =
            (&self.bundles[at], &mut self.index);
        let (chain, body) = (&mut self.chains[bundle.stream], &bundle.bytes[plain.body.range()]);
        let meanings = Meanings { states: &self.states, symbols, epoch: bundle.epoch };
        let layout = catalogue.layout(streams[bundle.stream].sequence, plain.number, body);
        if layout.and_then(|layout| meanings.store(layout, body, &mut event.kind)).is_err() {
            return Err(damage(input, bundle.place, "an event"));
        }
        event.tid = plain.tid;
        event.tgid = plain.tid.and_then(|tid| machine.processes.of(tid));
        event.flags = plain.flags.and_then(|bits| Flags::from_bits(bits.into()));
        machine.names.apply(event);
        // Another writer may mix the two forms.
        if let EventKind::Switch(SchedSwitch { next_comm, next_pid, next_prio, .. }) = &event.kind {
            let tgid = machine.processes.of(*next_pid);
            chain.running = Some(Running { pid: *next_pid, prio: *next_prio, tgid });
            if *next_pid == 0 {
                chain.idle = next_comm.clone();
            }
        }
        Ok(())
    }
}

#[cold]
fn damage(input: &Bytes<'_>, place: Place, expected: &'static str) -> Error {
    input.error_at(place.packet, ErrorKind::syntax(expected, "damaged data"))
}

impl Decode for Reader {
    fn read(&mut self, input: &mut Bytes<'_>, wanted: Wanted, event: &mut Event) -> Result<bool> {
        // A compact switch takes its names from the events before it, so none can be passed over.
        while self.read_any(input, event)? {
            if wanted.includes(&event.kind) {
                return Ok(true);
            }
            event.clear();
        }
        Ok(false)
    }
}
