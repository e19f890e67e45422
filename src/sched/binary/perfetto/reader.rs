//! The second pass: the merge of the bundles, and what the compact form leaves out.

use super::bundle::{Switch, Unread, Waking};
use super::index::{Before, Index, Place, Unplaced};
use super::limits::{MAX_BUNDLE_EVENTS, MAX_HELD_BYTES};
use super::open::{Bundle, List};
use super::state::States;
use super::typed::Meanings;
use crate::error::{Error, ErrorKind, Result};
use crate::sched::binary::comm::Comm;
use crate::sched::binary::decode::{Bytes, Decode};
use crate::sched::binary::merge::Merge;
use crate::sched::event::{
    Event, EventKind, Flags, Lost, Recording, SchedSwitch, SwitchIn, Wakeup, Wanted,
};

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

/// What has been seen of one stream.
#[derive(Default)]
struct Chain {
    /// The task that its last switch put on the CPU, unless events have been lost since.
    running: Option<Running>,
    /// The name that the switches give to this CPU's idle task.
    idle: Comm,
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
    #[inline(always)]
    fn read_any(&mut self, input: &mut Bytes<'_>, event: &mut Event) -> Result<bool> {
        match self.merge.first_before(self.next_start) {
            Some(at) => self.read_from(input, at, event).map(|()| true),
            None => self.read_between_bundles(input, event),
        }
    }

    /// A compact switch takes its names from the events before it, so none can be passed over.
    #[inline(never)]
    fn read_switch(&mut self, input: &mut Bytes<'_>, event: &mut Event) -> Result<bool> {
        while self.read_any(input, event)? {
            if Wanted::Switches.includes(&event.kind) {
                return Ok(true);
            }
            event.clear();
        }
        Ok(false)
    }

    /// As `read_any`, when the next item may be in no bundle that is open.
    #[cold]
    fn read_between_bundles(&mut self, input: &mut Bytes<'_>, event: &mut Event) -> Result<bool> {
        if let Some(warning) = self.index.warnings.pop_front() {
            return Err(warning);
        } else if let Some(Unplaced { cpu, lost }) = self.index.first_notices.pop_front() {
            *event = Event { cpu, kind: EventKind::Lost(lost), ..Event::default() };
            self.number(event);
            return Ok(true);
        }
        self.open_due(input)?;
        match self.merge.first() {
            Some(at) => self.read_from(input, at, event).map(|()| true),
            None => self.index.flaw.take().map_or(Ok(false), Err),
        }
    }

    /// Reads the next item of the bundle `at`, which is first in the merge.
    #[inline(always)]
    fn read_from(&mut self, input: &mut Bytes<'_>, at: usize, event: &mut Event) -> Result<()> {
        match self.bundles[at].list {
            List::Switches => self.switch(at, event),
            List::Wakings => self.waking(at, event),
            List::Plain => self.plain(input, at, event)?,
            List::Notice => self.notice(at, event),
        }
        self.number(event);
        Ok(())
    }

    #[inline]
    fn number(&mut self, event: &mut Event) {
        self.line += 1;
        (event.line, event.period) = (self.line, None);
        event.announce(&mut self.recording);
    }

    /// Moves a bundle past the next event of `list`, and puts the one after in the merge. A bundle
    /// that is done stays as it is until the next one is opened.
    #[inline(always)]
    fn advance(&mut self, at: usize, list: List) {
        match self.bundles[at].advance(list) {
            Some(time) => self.merge.advance_first(time),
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
            (bundle.notice, bundle.list) = (Some(lost), List::Notice);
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
            if parsed == Err(Unread::TooLong) {
                let kind = ErrorKind::limit(MAX_BUNDLE_EVENTS, "events of one form in a bundle");
                return Err(input.error_at(place.packet, kind));
            }
            return Err(damage(input, place, "a bundle of events"));
        };
        bundle.notice = match entry.before {
            Before::Overrun(count) => Some(Lost::new((count > 0).then_some(count))),
            Before::End(end) if end != chain.end => Some(Lost::new(None)),
            Before::Drop => Some(Lost::new(None)),
            _ => chain.follows_damage.then(|| Lost::new(None)),
        };
        (chain.end, chain.follows_damage) = (end, false);
        (bundle.end, bundle.place) = (end, place);
        (bundle.rank, bundle.stream, bundle.epoch) =
            (entry.rank, entry.stream as usize, entry.epoch);
        let stream = &self.index.streams[bundle.stream];
        (bundle.cpu, bundle.instance) =
            (stream.cpu, Some(stream.instance.clone()).filter(|it| !it.is_empty()));
        self.merge.set(at, bundle.rewind(entry.start), entry.rank);
        Ok(())
    }

    #[cold]
    fn notice(&mut self, at: usize, event: &mut Event) {
        let bundle = &mut self.bundles[at];
        bundle.locate(self.merge.first_time().unwrap_or_default(), event);
        self.chains[bundle.stream].running = None;
        (event.comm, event.tid, event.tgid, event.flags) = Default::default();
        event.kind = EventKind::Lost(bundle.notice.take().unwrap_or(Lost::new(None)));
        self.advance(at, List::Notice);
    }

    /// A compact switch. The task that leaves is the one that the last switch brought.
    #[inline(never)]
    fn switch(&mut self, at: usize, event: &mut Event) {
        let (bundle, machine) = (&self.bundles[at], &mut self.index.machine);
        let Switch { time, prev_state, next } = bundle.switch();
        bundle.locate(time, event);
        let chain = &mut self.chains[bundle.stream];
        let (next_pid, next_prio) = (next.pid, next.prio);
        let tgid = machine.processes.of(next_pid);
        let prev = chain.running.replace(Running { pid: next_pid, prio: next_prio, tgid });
        (event.tid, event.tgid) = (prev.map(|it| it.pid), prev.and_then(|it| it.tgid));
        let comm = machine.names.comm(event.tid.unwrap_or(-1));
        (event.comm, event.flags) = (comm.name(), None);
        let short = bundle.comm(next.comm);
        let next_comm = short.unwrap_or_else(|| Comm::of(&bundle.name(next.comm)));
        match prev {
            Some(Running { pid: prev_pid, prio: prev_prio, .. }) => {
                let prev_comm = if prev_pid == 0 { chain.idle } else { comm };
                event.kind.set_with(
                    #[inline(always)]
                    || {
                        Some(EventKind::Switch(SchedSwitch {
                            prev_comm: prev_comm.name(),
                            prev_pid,
                            prev_prio,
                            prev_state: self.states.state(prev_state),
                            next_comm: next_comm.name(),
                            next_pid,
                            next_prio,
                        }))
                    },
                );
                if short.is_none()
                    && let EventKind::Switch(switch) = &mut event.kind
                {
                    switch.next_comm = bundle.name(next.comm);
                }
            }
            None => {
                let next_comm = bundle.name(next.comm);
                event.kind = EventKind::SwitchIn(SwitchIn { next_comm, next_pid, next_prio });
            }
        }
        if next_pid == 0 {
            chain.idle = next_comm;
        }
        machine.names.learn(next_pid, next_comm);
        self.advance(at, List::Switches);
    }

    /// A compact waking. Its header's task is the one that the last switch brought.
    #[inline(never)]
    fn waking(&mut self, at: usize, event: &mut Event) {
        let bundle = &self.bundles[at];
        let Waking { time, woken, target_cpu, flags } = bundle.waking();
        bundle.locate(time, event);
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
        self.advance(at, List::Wakings);
    }

    #[inline(never)]
    fn plain(&mut self, input: &mut Bytes<'_>, at: usize, event: &mut Event) -> Result<()> {
        let bundle = &self.bundles[at];
        let plain = bundle.plain();
        bundle.locate(plain.time, event);
        self.advance(at, List::Plain);
        let (bundle, Index { machine, catalogue, symbols, streams, .. }) =
            (&self.bundles[at], &mut self.index);
        let (chain, body) = (&mut self.chains[bundle.stream], &bundle.bytes[plain.body.range()]);
        let meanings = Meanings { states: &self.states, symbols, epoch: bundle.epoch };
        let layout = catalogue.layout(streams[bundle.stream].sequence, plain.number, body);
        let from = &bundle.bytes[plain.body.range().start..];
        if layout.and_then(|it| meanings.store(it, from, body.len(), &mut event.kind)).is_err() {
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
                chain.idle = Comm::of(next_comm);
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
        match wanted {
            Wanted::All => self.read_any(input, event),
            Wanted::Switches => self.read_switch(input, event),
        }
    }
}
