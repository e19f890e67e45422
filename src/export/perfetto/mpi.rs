//! MPI states and messages as track events.

use foldhash::HashMap;

use super::fields::{annotation, packet, track_event};
use super::proto::{self, SEQUENCE};
use super::sink::Sink;
use super::tracks::Tracks;
use super::wire::Wire;
use crate::analysis::mpi::earliest::Earliest;
use crate::analysis::mpi::items::Items;
use crate::analysis::mpi::log::Log;
use crate::analysis::mpi::{Item, Kind, KindId, Lane, Legend, Message, Unmatched, UnmatchedKind};
use crate::error::{ErrorKind, Result};
use crate::values::Value;

/// Perfetto's times are signed 64-bit nanoseconds, which reach a little further than this.
const MAX_SECONDS: f64 = 9e9;

/// The most names of arguments. The limit on kinds keeps the names of events below this.
const MAX_NAMES: usize = 1 << 19;

pub(super) fn write(log: &mut Log<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let mut earliest = Earliest::default();
    prepare(log, &mut earliest)?;
    let mut items = Items::noting(log, &mut earliest)?;
    // Adding 0.0 turns a shift of -0.0 into 0.0.
    let shift = (-earliest.time()).ceil() + 0.0;
    sink.start_interning()?;
    sink.exported.time_shift = shift;
    let mut writer = Writer::new(sink, shift)?;
    loop {
        if items.is_drained() {
            items.refill(log);
        }
        match items.take() {
            Some(Ok(ref item)) => writer.item(item, &items.legend)?,
            Some(Err(error)) => writer.sink.report(error)?,
            None => return Ok(()),
        }
    }
}

/// Reads a SLOG file for its earliest time. The second pass reports any damage. CLOG needs no pass
/// of its own for that, since it is scanned for its definitions.
fn prepare(log: &mut Log<'_>, earliest: &mut Earliest) -> Result<()> {
    match log {
        Log::Clog(records) => {
            records
                .input
                .require_seek("exporting a CLOG file, whose definitions can come last,")?;
        }
        Log::Slog1(file, input) => {
            file.rewind();
            while let Some(record) = &file.next(input) {
                if let Ok(it) = record {
                    earliest.note(it.start + it.duration.min(0.0));
                }
            }
        }
        Log::Slog2(file, input) => {
            file.restart();
            while let Some(drawable) = &file.next_drawable(input) {
                if let Ok(it) = drawable {
                    earliest.note(it.start());
                }
            }
        }
    }
    Ok(())
}

/// The interned names of a kind and of its arguments.
#[derive(Default)]
struct Names {
    event: Option<u64>,
    arguments: Vec<u64>,
}

struct Writer<'s, 'a> {
    sink: &'s mut Sink<'a>,
    shift: f64,
    tracks: Tracks,
    /// The ids of event names and of argument names.
    interned: [HashMap<String, u64>; 2],
    kinds: Vec<Names>,
    /// The ids of `send` and `receive`, and of `tag` and `size`.
    ends: [u64; 2],
    message_arguments: [u64; 2],
    /// The encoded name, arguments and flow of the next event.
    fields: Vec<u8>,
}

const EVENT: usize = 0;
const ARGUMENT: usize = 1;

impl<'s, 'a> Writer<'s, 'a> {
    fn new(sink: &'s mut Sink<'a>, shift: f64) -> Result<Self> {
        let (tracks, interned, kinds, ends, message_arguments) = Default::default();
        let mut writer =
            Self { sink, shift, tracks, interned, kinds, ends, message_arguments, fields: vec![] };
        writer.ends = [writer.intern(EVENT, "send")?, writer.intern(EVENT, "receive")?];
        writer.message_arguments =
            [writer.intern(ARGUMENT, "tag")?, writer.intern(ARGUMENT, "size")?];
        Ok(writer)
    }

    #[cold]
    fn intern(&mut self, table: usize, name: &str) -> Result<u64> {
        if let Some(&iid) = self.interned[table].get(name) {
            return Ok(iid);
        }
        if self.interned[table].len() == MAX_NAMES {
            return Err(ErrorKind::limit(MAX_NAMES, "names of arguments").into());
        }
        let iid = self.interned[table].len() as u64 + 1;
        self.interned[table].insert(name.to_owned(), iid);
        let [event_name, debug_annotation_name] = [EVENT, ARGUMENT]
            .map(|it| (it == table).then(|| proto::Interned { iid, name: name.to_owned() }));
        let interned_data = Some(proto::InternedData { event_name, debug_annotation_name });
        self.sink.send(&proto::Setup {
            interned_data,
            trusted_packet_sequence_id: SEQUENCE,
            ..Default::default()
        })?;
        Ok(iid)
    }

    #[inline]
    fn item(&mut self, item: &Item, legend: &Legend) -> Result<()> {
        let times = match *item {
            Item::State(ref it) => [it.start, it.end],
            Item::Message(it) => [it.sent, it.received],
            Item::Solo(ref it) => [it.time; 2],
            Item::Unmatched(it) => [it.time; 2],
            Item::Bookkeeping(_) => return Ok(()),
        };
        let times = times.map(|time| time + self.shift);
        if let Some(time) = times.into_iter().find(|time| !(0.0..MAX_SECONDS).contains(time)) {
            return self.sink.report(
                ErrorKind::syntax("a time that Perfetto can show", time - self.shift).into(),
            );
        }
        let [first, second] = times.map(|time| (time * 1e9 + 0.5) as i64 as u64);
        match item {
            Item::State(it) => {
                let slice = [first, second.max(first)];
                let track = self.tracks.fitting(it.lane, slice, self.sink)?;
                self.describe(it.kind, &legend[it.kind], &it.data)?;
                self.send(proto::SLICE_BEGIN, track, slice[0])?;
                self.sink.exported.states += 1;
                self.send(proto::SLICE_END, track, slice[1])
            }
            Item::Message(it) => self.message(it, [first, second]),
            Item::Solo(it) => {
                self.describe(it.kind, &legend[it.kind], &it.data)?;
                self.instant(it.lane, first)
            }
            Item::Unmatched(it) => self.unmatched(it, first, legend),
            Item::Bookkeeping(_) => Ok(()),
        }
    }

    /// Gives the next event the name of a kind, and the arguments in `data`.
    #[inline]
    fn describe(&mut self, id: KindId, kind: &Kind, data: &[u8]) -> Result<()> {
        let id = id.0 as usize;
        if id >= self.kinds.len() {
            self.kinds.resize_with(id + 1, Names::default);
        }
        let name = match self.kinds[id].event {
            Some(name) => name,
            None => self.intern(EVENT, &kind.name.to_string())?,
        };
        self.kinds[id].event = Some(name);
        self.fields.unsigned(track_event::NAME_IID, name);
        if data.is_empty() {
            return Ok(());
        }
        for (index, value) in kind.values(data).enumerate() {
            if index == self.kinds[id].arguments.len() {
                self.name_argument(id, kind, data)?;
            }
            annotate(self.kinds[id].arguments[index], value, &mut self.fields);
        }
        Ok(())
    }

    /// Names the first argument of a kind that has no name yet. Perfetto keeps one value for a name.
    #[cold]
    fn name_argument(&mut self, id: usize, kind: &Kind, data: &[u8]) -> Result<()> {
        let index = self.kinds[id].arguments.len();
        let label =
            kind.arguments(data).nth(index).map_or(String::new(), |(label, _)| label.to_string());
        let mut iid = self.intern(ARGUMENT, &label)?;
        if label.is_empty() || self.kinds[id].arguments.contains(&iid) {
            iid = self.intern(
                ARGUMENT,
                &format!("{}{index}", if label.is_empty() { "arg" } else { &label }),
            )?;
        }
        self.kinds[id].arguments.push(iid);
        Ok(())
    }

    /// Two instants and a flow, which Perfetto can only draw forwards in time.
    #[inline]
    fn message(&mut self, message: &Message, [sent, received]: [u64; 2]) -> Result<()> {
        self.sink.exported.flows += 1;
        let flow = self.sink.exported.flows;
        let ends = [(message.from, sent), (message.to, received)];
        let first = usize::from(received < sent);
        for end in [first, 1 - first] {
            if end == first {
                self.fields.fixed(track_event::FLOW_ID, flow);
            } else {
                self.fields.fixed(track_event::TERMINATING_FLOW_ID, flow);
            }
            self.fields.unsigned(track_event::NAME_IID, self.ends[end]);
            if end == 0 {
                self.annotate([message.tag, message.size]);
            }
            self.instant(ends[end].0, ends[end].1)?;
        }
        Ok(())
    }

    #[inline]
    fn annotate(&mut self, tag_and_size: [Option<i32>; 2]) {
        for (name_iid, value) in self.message_arguments.into_iter().zip(tag_and_size) {
            if let Some(value) = value {
                annotate(name_iid, Value::I32(value), &mut self.fields);
            }
        }
    }

    #[cold]
    fn unmatched(&mut self, it: &Unmatched, time: u64, legend: &Legend) -> Result<()> {
        let (name, tag) = match it.what {
            UnmatchedKind::Start(kind) => {
                (format!("unmatched start of {}", legend[kind].name), None)
            }
            UnmatchedKind::End(kind) => (format!("unmatched end of {}", legend[kind].name), None),
            UnmatchedKind::Send { tag, .. } => ("unmatched send".to_owned(), tag),
            UnmatchedKind::Receive { tag, .. } => ("unmatched receive".to_owned(), tag),
        };
        let name = self.intern(EVENT, &name)?;
        self.fields.unsigned(track_event::NAME_IID, name);
        self.annotate([tag, it.size]);
        self.instant(it.lane, time)
    }

    #[inline]
    fn instant(&mut self, lane: Lane, time: u64) -> Result<()> {
        self.sink.exported.instants += 1;
        let track = self.tracks.first(lane, self.sink)?;
        self.send(proto::INSTANT, track, time)
    }

    /// Sends the event that has been made ready, and clears it.
    fn send(&mut self, kind: i32, track: u64, time: u64) -> Result<()> {
        self.sink.packet(
            #[inline(always)]
            |it| {
                it.unsigned(packet::TIMESTAMP, time);
                it.nested(packet::TRACK_EVENT, |event| {
                    event.signed(track_event::TYPE, kind);
                    event.unsigned(track_event::TRACK_UUID, track);
                    if !self.fields.is_empty() {
                        event.append(&mut self.fields);
                    }
                });
            },
        )
    }
}

/// Appends an argument to the fields of a track event.
#[inline(always)]
fn annotate(name_iid: u64, value: Value<'_>, fields: &mut Vec<u8>) {
    fields.nested(track_event::DEBUG_ANNOTATION, |it| {
        it.unsigned(annotation::NAME_IID, name_iid);
        match (value, value.as_i64()) {
            (Value::F32(value), _) => it.fixed(annotation::DOUBLE, f64::from(value).to_bits()),
            (Value::F64(value), _) => it.fixed(annotation::DOUBLE, value.to_bits()),
            (Value::Text(text), _) if text.is_ascii() => it.bytes(annotation::STRING, text),
            (Value::Text(text), _) => {
                it.bytes(annotation::STRING, String::from_utf8_lossy(text).as_bytes());
            }
            (Value::Hex32(_) | Value::Hex64(_), Some(bits)) => it.signed(annotation::POINTER, bits),
            (_, Some(number)) => it.signed(annotation::INT, number),
            (_, None) => {}
        }
    });
}
