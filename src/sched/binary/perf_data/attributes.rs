//! Attributes, each of which describes one recorded event, and the ids by which records name them.

use byteorder::ByteOrder;
use foldhash::HashMap;

use super::records::{Record, kind};
use super::sample::{Layout, Place, WORD, Words, is_a_time};
use crate::error::ErrorKind;
use crate::name::Name;
use crate::parse::binary::take;
use crate::parse::{Parsed, Rule, expected};
use crate::sched::binary::order::Order;

const MAX_ATTRIBUTES: usize = 1 << 14;

/// There is an id for each event on each CPU, and without `-a` for each thread as well.
pub(super) const MAX_IDS: usize = 1 << 21;

/// How many ids are found with no hashing, by their low bits. The kernel counts them up.
const QUICK_IDS: usize = 1024;

/// The size of the first version, which a size of 0 stands for.
pub(super) const FIRST_SIZE: u32 = 64;

// The values of an attribute's `type`.
const HARDWARE: u32 = 0;
const SOFTWARE: u32 = 1;
const TRACEPOINT: u32 = 2;

const HARDWARE_NAMES: &str = "cycles instructions cache-references cache-misses branches \
    branch-misses bus-cycles stalled-cycles-frontend stalled-cycles-backend ref-cycles";
const SOFTWARE_NAMES: &str = "cpu-clock task-clock page-faults context-switches cpu-migrations \
    minor-faults major-faults alignment-faults emulation-faults dummy bpf-output cgroup-switches";

/// The kernel's `perf_event_attr`.
pub(super) struct Attribute {
    pub(super) layout: Layout,
    pub(super) trailer: Words,
    /// The number of its format, if it is a tracepoint.
    pub(super) tracepoint: Option<u16>,
    /// The period of every sample, unless a frequency was asked for.
    pub(super) period: Option<u64>,
    pub(super) name: Name<32>,
    /// Whether it only carries the records of tasks and mappings, and takes no samples.
    is_dummy: bool,
}

/// The attributes of a file.
pub(super) struct Attributes {
    list: Vec<Attribute>,
    quick: Box<[Known; QUICK_IDS]>,
    by_id: HashMap<u64, usize>,
    /// Where every sample has its id. It is absent while there is no choice of attribute.
    id: Place,
    /// Where every sample has its time. It is absent if they differ.
    time: Place,
    /// Whether any sample has addresses to look up.
    pub(super) has_stacks: bool,
}

/// An id, and the index of its attribute. The default is true: perf makes up records with id 0.
#[derive(Clone, Copy, Default)]
struct Known {
    id: u64,
    index: usize,
}

impl Attribute {
    /// An attribute of any version, which is as long as its own `size` says.
    pub(super) fn parse(input: &[u8], order: Order) -> Parsed<'_, Self> {
        const FREQ: u32 = 10;
        const SAMPLE_ID_ALL: u32 = 18;
        const DUMMY: u64 = 9;
        let (half, word) = (|it| order.number::<u32>(it), |it| order.number::<u64>(it));
        let (_, (source, size, config, period, sample_type, read_format, flags)) =
            (half, half, word, word, word, word, word).run(input)?;
        if (1..FIRST_SIZE).contains(&size) {
            return expected("an attribute of at least 64 bytes", input);
        }
        let (rest, _) = take(size.max(FIRST_SIZE) as usize).run(input)?;
        // The flags are a C bit-field, which a big-endian compiler fills from the top.
        let flags = if order == Order::Big { flags.reverse_bits() } else { flags };
        let has = |flag: u32| flags >> flag & 1 == 1;
        let attribute = Self {
            layout: Layout::new(sample_type, read_format),
            trailer: Words::of_trailer(if has(SAMPLE_ID_ALL) { sample_type } else { 0 }),
            tracepoint: u16::try_from(config).ok().filter(|_| source == TRACEPOINT),
            period: Some(period).filter(|&period| period != 0 && !has(FREQ)),
            name: usual_name(source, config),
            is_dummy: (source, config) == (SOFTWARE, DUMMY),
        };
        Ok((rest, attribute))
    }

    /// The number of the format that its samples are decoded with, if they hold a payload.
    #[inline]
    pub(super) fn format(&self) -> Option<u16> {
        self.tracepoint.filter(|_| self.layout.has_raw())
    }
}

/// What an event is called until the file names it.
fn usual_name(source: u32, config: u64) -> Name<32> {
    let names = match source {
        HARDWARE => HARDWARE_NAMES,
        SOFTWARE => SOFTWARE_NAMES,
        _ => "",
    };
    let name = usize::try_from(config).ok().and_then(|index| names.split_whitespace().nth(index));
    name.map_or_else(|| format!("type{source}/config={config:#x}/").into(), Name::from)
}

impl Attributes {
    pub(super) fn new() -> Self {
        Self {
            list: vec![],
            quick: Box::new([Known::default(); QUICK_IDS]),
            by_id: HashMap::from_iter([(0, 0)]),
            id: Place::ABSENT,
            time: Place::ABSENT,
            has_stacks: false,
        }
    }

    /// Adds `attribute`, whose ids are the words in `ids`.
    pub(super) fn add(
        &mut self,
        attribute: Attribute,
        ids: &[u8],
        order: Order,
    ) -> Result<(), ErrorKind> {
        let (index, words) = (self.list.len(), attribute.layout.words);
        match self.list.first().map(|first| first.layout.words.id) {
            _ if index == MAX_ATTRIBUTES => {
                return Err(ErrorKind::limit(MAX_ATTRIBUTES, "recorded events"));
            }
            None => self.time = words.time,
            Some(id) if id == words.id && id != Place::ABSENT => self.id = id,
            Some(_) => {
                let wanted = "events whose samples all have an id in the same place";
                return Err(ErrorKind::syntax(wanted, "one that differs"));
            }
        }
        if self.time != words.time {
            self.time = Place::ABSENT;
        }
        self.has_stacks |=
            !attribute.is_dummy && (attribute.layout.has_chain() || attribute.format().is_none());
        self.list.push(attribute);
        ids.chunks_exact(WORD).try_for_each(|id| self.add_id(order.unsigned(id), index))
    }

    /// Says that `id` stands for the attribute at `index`.
    pub(super) fn add_id(&mut self, id: u64, index: usize) -> Result<(), ErrorKind> {
        if self.by_id.len() > MAX_IDS {
            return Err(ErrorKind::limit(MAX_IDS, "ids of recorded events"));
        }
        self.by_id.insert(id, index);
        self.quick[id as usize % QUICK_IDS] = Known { id, index };
        Ok(())
    }

    pub(super) fn all_mut(&mut self) -> &mut [Attribute] {
        &mut self.list
    }

    pub(super) fn need_formats(&self) -> bool {
        self.list.iter().any(|attribute| attribute.format().is_some())
    }

    #[inline]
    pub(super) fn index_of(&self, id: u64) -> Option<usize> {
        let known = self.quick[id as usize % QUICK_IDS];
        if known.id == id { Some(known.index) } else { self.hashed(id) }
    }

    #[inline(never)]
    fn hashed(&self, id: u64) -> Option<usize> {
        self.by_id.get(&id).copied()
    }

    /// The attribute of the sample with this body.
    #[inline]
    pub(super) fn of_sample<O: ByteOrder>(&self, body: &[u8]) -> Option<&Attribute> {
        self.list.get(self.id.read::<O>(body).map_or(Some(0), |id| self.index_of(id))?)
    }

    /// The layout of the trailer of the record with this body, which is no sample.
    pub(super) fn trailer<O: ByteOrder>(&self, body: &[u8]) -> Option<&Words> {
        let first = &self.list.first()?.trailer;
        let index = first.id.read::<O>(first.ending(body)).and_then(|id| self.index_of(id));
        Some(index.and_then(|index| self.list.get(index)).map_or(first, |it| &it.trailer))
    }

    /// The time that one of the kernel's records is sorted by. It is 0 if there is none.
    #[inline]
    pub(super) fn time_of<O: ByteOrder>(&self, record: Record<'_>) -> u64 {
        let time = match self.time.read::<O>(record.body) {
            Some(time) if record.header.kind == kind::SAMPLE => time,
            _ => self.time_by_attribute::<O>(record.header.kind, record.body).unwrap_or(0),
        };
        if is_a_time(time) { time } else { 0 }
    }

    /// Whether the sample with this body names no event or has all ones for a time, so that it
    /// cannot be put in order.
    pub(super) fn is_misdated<O: ByteOrder>(&self, body: &[u8]) -> bool {
        let time = self.of_sample::<O>(body).map(|it| it.layout.words.time.read::<O>(body));
        matches!(time, None | Some(Some(u64::MAX)))
    }

    /// The CPU that made one of the kernel's records.
    #[inline(never)]
    pub(super) fn cpu_of<O: ByteOrder>(
        &self,
        Record { header, body, .. }: Record<'_>,
    ) -> Option<u32> {
        if header.kind == kind::SAMPLE {
            return self.of_sample::<O>(body)?.layout.words.stamp::<O>(body).cpu;
        }
        let trailer = self.trailer::<O>(body)?;
        trailer.stamp::<O>(trailer.ending(body)).cpu
    }

    #[inline(never)]
    fn time_by_attribute<O: ByteOrder>(&self, kind: u32, body: &[u8]) -> Option<u64> {
        if kind == kind::SAMPLE {
            return self.of_sample::<O>(body)?.layout.words.time.read::<O>(body);
        }
        let trailer = self.trailer::<O>(body)?;
        trailer.time.read::<O>(trailer.ending(body))
    }
}
