//! The first pass over the packets, which makes the index.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;

use super::bundle::{Lists, Span, Summary};
use super::catalogue::Catalogue;
use super::index::{Before, Entry, Index, Place, Stream, Unplaced};
use super::inflated::Inflated;
use super::limits::MAX_INDEX_BYTES;
use super::loss::Counters;
use super::machine::Machine;
use super::packet::{Content, Packet};
use super::symbols::{Epoch, Symbols};
use crate::error::{Error, ErrorKind, Result};
use crate::input::MAX_ITEM_BYTES;
use crate::name::Name;
use crate::parse::protobuf::{Malformed, Value, each_field, packet_header};
use crate::sched::binary::decode::Bytes;
use crate::sched::binary::payloads::Typed;
use crate::sched::event::{Lost, Recording};

/// How many damaged packets are passed over before the rest of the file is given up.
const MAX_DAMAGED: usize = 1000;

/// How deep compressed packets may lie in one another. Perfetto writes one level.
const MAX_NESTING: usize = 2;

/// The most bytes that one packet of the file may inflate to, over all levels.
const MAX_INFLATED_BYTES: usize = 4 * MAX_ITEM_BYTES;

const PACKET: &str = "a packet";
const NO_FTRACE: &str = "this Perfetto trace has no ftrace events: record it with the data source \
    `linux.ftrace`";

/// One writer of packets.
struct Sequence {
    epoch: Epoch,
    drops: u64,
    has_switches: bool,
    /// The index of each CPU's stream.
    streams: BTreeMap<u32, u32>,
}

impl Index {
    /// Indexes the machine that made the trace, or else the first other one that has events.
    pub(super) fn of(input: &mut Bytes<'_>) -> Result<Self> {
        let mut pass = Pass::over(input, 0);
        if let Some(Foreign { machine, .. }) =
            pass.foreign.filter(|_| pass.index.entries.is_empty())
        {
            input.seek(0);
            pass = Pass::over(input, machine);
        }
        if let Some(Foreign { machine, packet }) = pass.foreign {
            let found = format!("those of machine {machine} too, which are left out");
            let kind = ErrorKind::syntax("the events of one machine", found);
            pass.index.warnings.push_back(input.error_at(packet, kind));
        }
        if pass.index.entries.is_empty() {
            let Index { flaw, mut warnings, .. } = pass.index;
            let cause = flaw.or_else(|| warnings.pop_front());
            return Err(
                cause.unwrap_or_else(|| input.origin.error(ErrorKind::Unsuitable(NO_FTRACE)))
            );
        }
        Ok(pass.finish())
    }
}

/// The first bundle of a machine that is not being read.
#[derive(Clone, Copy)]
struct Foreign {
    machine: u32,
    packet: u64,
}

/// Why a packet was not taken in.
enum Refusal {
    Damage(ErrorKind),
    Fatal(ErrorKind),
}

impl From<Malformed> for Refusal {
    fn from(_: Malformed) -> Self {
        Self::Damage(ErrorKind::syntax(PACKET, "damaged data"))
    }
}

/// The packet of the file that is being taken in.
struct Outer<'a> {
    offset: u64,
    body: &'a [u8],
    body_offset: u64,
    inflated_bytes: usize,
}

struct Pass {
    index: Index,
    wanted_machine: u32,
    foreign: Option<Foreign>,
    sequences: HashMap<u32, Sequence>,
    counters: Counters,
    /// How many packets were damaged. Each may have been of any sequence.
    damaged: u64,
    /// Whether some stream's first bundle says that there were events before it, and whether some
    /// stream's does not say.
    starts_late: bool,
    has_unknown_start: bool,
    lists: Lists,
}

impl Pass {
    fn over(input: &mut Bytes<'_>, wanted_machine: u32) -> Self {
        let index = Index {
            entries: vec![],
            streams: vec![],
            inflated: Inflated::new(),
            machine: Machine::new(),
            symbols: Symbols::default(),
            catalogue: Catalogue::default(),
            recording: Recording::default(),
            first_notices: VecDeque::new(),
            warnings: VecDeque::new(),
            flaw: None,
        };
        let mut pass = Self {
            index,
            wanted_machine,
            foreign: None,
            sequences: HashMap::default(),
            counters: Counters::default(),
            damaged: 0,
            starts_late: false,
            has_unknown_start: false,
            lists: Lists::default(),
        };
        pass.index.flaw = pass.read_all(input).err().map(Error::fatal);
        pass
    }

    fn read_all(&mut self, input: &mut Bytes<'_>) -> Result<()> {
        while !input.peek(1).is_empty() {
            let offset = input.offset();
            let len = input.parse(PACKET, u64::MAX, packet_header)?;
            let (body_offset, end) = (input.offset(), input.offset().saturating_add(len));
            let outcome = if len > MAX_ITEM_BYTES as u64 {
                Err(Refusal::Damage(ErrorKind::limit(MAX_ITEM_BYTES, "bytes for one packet")))
            } else if let Some(body) = input.peek(len as usize).get(..len as usize) {
                self.take(body, &mut Outer { offset, body, body_offset, inflated_bytes: 0 }, 0)
            } else {
                Ok(())
            };
            if !input.skip_to(end) {
                return Err(input.ended_early(ErrorKind::Truncated(PACKET)));
            }
            match outcome {
                Ok(()) => {}
                Err(Refusal::Damage(kind)) if self.index.warnings.len() < MAX_DAMAGED => {
                    self.damaged += 1;
                    self.index.warnings.push_back(input.error_at(offset, kind));
                }
                Err(Refusal::Damage(_)) => {
                    return Err(
                        input.error_at(offset, ErrorKind::limit(MAX_DAMAGED, "damaged packets"))
                    );
                }
                Err(Refusal::Fatal(kind)) => return Err(input.error_at(offset, kind)),
            }
        }
        input.take_failure().map_or(Ok(()), Err)
    }

    /// Takes in a packet that lies within `depth` compressed ones.
    fn take(&mut self, message: &[u8], outer: &mut Outer<'_>, depth: usize) -> Result<(), Refusal> {
        let packet = Packet::parse(message)?;
        match packet.content {
            Content::Packets(..) if depth == MAX_NESTING => {
                return Err(Refusal::Damage(ErrorKind::limit(
                    MAX_NESTING,
                    "levels of compression",
                )));
            }
            Content::Packets(..) if outer.inflated_bytes > MAX_INFLATED_BYTES => {
                let unit = "bytes for the packets within one packet";
                return Err(Refusal::Damage(ErrorKind::limit(MAX_INFLATED_BYTES, unit)));
            }
            Content::Packets(compression, packed) => {
                let packets = compression.inflate(packed).map_err(|kind| match kind {
                    ErrorKind::UnknownFormat(_) => Refusal::Fatal(kind),
                    _ => Refusal::Damage(kind),
                })?;
                outer.inflated_bytes += packets.len();
                return self.take_all(&packets, outer, depth + 1);
            }
            // There is one service, whichever machine its packets name.
            Content::ServiceStats(stats) => return Ok(self.counters.learn_service(stats)?),
            Content::Bundle(_) if packet.machine != self.wanted_machine => {
                self.foreign
                    .get_or_insert(Foreign { machine: packet.machine, packet: outer.offset });
                return Ok(());
            }
            _ if packet.machine != self.wanted_machine => return Ok(()),
            _ => {}
        }
        self.follow_sequence(&packet)?;
        match packet.content {
            Content::Bundle(bundle) => {
                let offset = if depth == 0 {
                    outer.body_offset + Span::of(bundle, outer.body).range().start as u64
                } else {
                    self.index.inflated.add(bundle).map_err(Refusal::Fatal)?
                };
                let (len, is_inflated) = (bundle.len() as u32, depth > 0);
                let place = Place { packet: outer.offset, offset, len, is_inflated };
                self.add_bundle(packet.sequence, bundle, place)?
            }
            Content::Processes(tree) => self.index.machine.learn_processes(tree)?,
            Content::System(info) => self.index.machine.learn_system(info)?,
            Content::KernelStats(stats) => self.counters.learn_kernel(stats)?,
            _ => {}
        }
        if self.bytes() > MAX_INDEX_BYTES {
            let unit = "bytes for the index of a Perfetto trace";
            return Err(Refusal::Fatal(ErrorKind::limit(MAX_INDEX_BYTES, unit)));
        }
        Ok(())
    }

    /// Takes in packets that are framed as in a file, up to the first that is refused.
    fn take_all(
        &mut self,
        packets: &[u8],
        outer: &mut Outer<'_>,
        depth: usize,
    ) -> Result<(), Refusal> {
        let mut outcome = Ok(());
        let framing = each_field(packets, |number, value| {
            let (1, Value::Bytes(packet)) = (number, value) else { return Err(Malformed) };
            outcome = self.take(packet, outer, depth);
            outcome.as_ref().map_err(|_| Malformed).copied()
        });
        outcome.and(framing.map_err(Refusal::from))
    }

    /// About how much memory the index takes.
    fn bytes(&self) -> usize {
        /// A stream or a sequence, with its places in the maps and in the reader.
        const WRITER_BYTES: usize = 512;
        let Index { entries, streams, symbols, catalogue, .. } = &self.index;
        let writers = (streams.len() + self.sequences.len()) * WRITER_BYTES;
        size_of_val(&entries[..]) + writers + symbols.bytes + catalogue.bytes
    }

    /// Notes what a packet says of its sequence.
    fn follow_sequence(&mut self, packet: &Packet<'_>) -> Result<(), Malformed> {
        let symbols = &mut self.index.symbols;
        let mut is_first = false;
        let sequence = self.sequences.entry(packet.sequence).or_insert_with(|| {
            is_first = true;
            let streams = BTreeMap::new();
            Sequence { epoch: Epoch::default(), drops: 0, has_switches: false, streams }
        });
        sequence.drops += u64::from(packet.follows_a_drop && !is_first);
        // A dropped packet may have cleared the symbols.
        if is_first || packet.clears_symbols || packet.follows_a_drop {
            sequence.epoch = symbols.new_epoch();
        }
        symbols.learn(sequence.epoch, packet.interned)
    }

    fn add_bundle(&mut self, id: u32, bundle: &[u8], place: Place) -> Result<(), Malformed> {
        let Index { entries, streams, catalogue, .. } = &mut self.index;
        let summary = Summary::parse(bundle, |descriptor| catalogue.describe(id, descriptor))?;
        let Some(sequence) = self.sequences.get_mut(&id) else { return Ok(()) };
        let number = *sequence.streams.entry(summary.cpu).or_insert_with(|| {
            streams.push(Stream {
                cpu: summary.cpu,
                sequence: id,
                instance: Name::default(),
                last_notice: None,
                has_overrun: false,
                drops: 0,
                has_events: false,
            });
            streams.len() as u32 - 1
        });
        let stream = &mut streams[number as usize];
        stream.has_overrun |= summary.follows_a_loss;
        let Some(start) = summary.start else { return Ok(()) };

        sequence.has_switches |= summary.has_compact_switches;
        if !sequence.has_switches && self.lists.parse(bundle).is_ok() {
            sequence.has_switches = self.lists.plain.iter().any(|event| {
                let layout = catalogue.layout(id, event.number, &bundle[event.body.range()]);
                layout.is_ok_and(|layout| layout.typed == Some(Typed::Switch))
            });
        }
        let drops = sequence.drops + self.damaged;
        let before = match summary.previous_end {
            _ if stream.has_overrun => Before::Overrun(0),
            Some(end) => Before::End(end),
            None if stream.drops != drops => Before::Drop,
            None => Before::Nothing,
        };
        if !stream.has_events {
            self.starts_late |=
                matches!(before, Before::End(1..) | Before::Drop | Before::Overrun(_));
            self.has_unknown_start |= summary.previous_end.is_none();
        }
        (stream.has_overrun, stream.drops, stream.has_events) = (false, drops, true);
        self.counters.is_closed = false;
        entries.push(Entry {
            start,
            place,
            stream: number,
            rank: entries.len() as u32,
            epoch: sequence.epoch,
            before,
        });
        Ok(())
    }

    fn finish(mut self) -> Index {
        self.name_sources();
        self.place_losses();
        let Index { entries, streams, .. } = &mut self.index;
        // A stable sort would take half as much memory again, so the ranks hold the file's order.
        entries.sort_unstable_by_key(|entry| {
            let stream = &streams[entry.stream as usize];
            (stream.cpu, stream.sequence, entry.rank)
        });
        entries.iter_mut().zip(0..).for_each(|(entry, rank)| entry.rank = rank);
        entries.sort_unstable_by_key(|entry| (entry.start, entry.rank));
        self.index
    }

    /// Tells apart the sequences that record switches, if there are several.
    fn name_sources(&mut self) {
        if self.sequences.values().filter(|it| it.has_switches).count() > 1 {
            for stream in &mut self.index.streams {
                if self.sequences[&stream.sequence].has_switches {
                    stream.instance = format!("source{}", stream.sequence).into();
                }
            }
        }
    }

    /// Turns what the counters say into notices, and decides what is true of the whole recording.
    fn place_losses(&mut self) {
        let Index { entries, streams, first_notices, flaw, machine, recording, .. } =
            &mut self.index;
        let service = self.counters.service.unwrap_or_default();
        let mut uncounted = self.counters.lost_by_cpu();
        let lacks_its_end = (service.has_discarded || flaw.is_some()) && !self.counters.is_closed;
        // The kernel has one count for all the overruns of a CPU, which goes with the last of them.
        for stream in streams.iter_mut().filter(|it| it.has_events) {
            let drops = self.sequences[&stream.sequence].drops + self.damaged;
            if stream.has_overrun {
                stream.last_notice = Some(Lost::new(uncounted.remove(&stream.cpu)));
            } else if lacks_its_end || stream.drops != drops {
                stream.last_notice = Some(Lost::new(None));
            }
        }
        for entry in entries.iter_mut().rev() {
            if let Before::Overrun(count) = &mut entry.before {
                *count = uncounted.remove(&streams[entry.stream as usize].cpu).unwrap_or(0);
            }
        }
        let mut unplaced: BTreeMap<_, _> =
            uncounted.into_iter().map(|(cpu, it)| (cpu, Some(it))).collect();
        for stream in streams.iter().filter(|it| it.has_overrun && !it.has_events) {
            unplaced.entry(stream.cpu).or_default();
        }
        if service.has_overwritten && self.has_unknown_start {
            first_notices.push_back(Unplaced { cpu: None, lost: Lost::new(None) });
        }
        let notice = |(cpu, count)| Unplaced { cpu: Some(cpu), lost: Lost::new(count) };
        first_notices.extend(unplaced.into_iter().map(notice));

        let start_is_known = !self.has_unknown_start || self.counters.service.is_some();
        recording.is_lossless =
            start_is_known && !self.starts_late && !lacks_its_end && first_notices.is_empty();
        recording.cpus = machine.cpus.or(self.counters.cpus());
    }
}
