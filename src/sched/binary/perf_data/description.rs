//! What a file says about its events: in file mode around the records, and in pipe mode in them.

use std::ops::Range;

use bstr::ByteSlice;
use foldhash::HashMap;

use super::attributes::{Attribute, Attributes, FIRST_SIZE, MAX_IDS};
use super::features::{self, before_nul};
use super::header::{self, A_HEADER, FileHeader, SECTION_BYTES};
use super::records::kind;
use super::sample::{WORD, array};
use crate::error::{Error, ErrorKind, Result};
use crate::input::MAX_ITEM_BYTES;
use crate::parse::binary::repeat;
use crate::parse::{Mismatch, Parsed, Rule};
use crate::sched::binary::decode::Bytes;
use crate::sched::binary::order::Order;
use crate::sched::binary::tracepoint::{Tracepoints, header as tracing};

const KILLED: &str = "`perf record` was killed before it finished this file, so the formats of \
    any tracepoints are missing: stop it with Ctrl-C, or record with `-o -`";
const THE_ATTRIBUTES: &str = "the attributes of the recorded events";
const THE_RECORDS: &str = "the records, before the formats and names of their events";
const THE_FEATURES: &str = "the features that follow the records";

/// What is needed to read the records.
pub(super) struct Description {
    pub(super) order: Order,
    pub(super) attributes: Attributes,
    pub(super) tracepoints: Option<Tracepoints>,
    pub(super) cpus: Option<u16>,
    /// Whether the samples are in other files beside this one.
    pub(super) is_directory: bool,
}

/// What is left to read of a file in file mode.
pub(super) struct Remainder {
    pub(super) data: Range<u64>,
    /// A fault that does not keep the records from being read. It is given after them.
    pub(super) flaw: Option<Error>,
}

impl Description {
    pub(super) fn new(order: Order) -> Self {
        let attributes = Attributes::new();
        Self { order, attributes, tracepoints: None, cpus: None, is_directory: false }
    }

    /// Reads all but the records of a file in file mode, from just after its first 16 bytes.
    pub(super) fn read_file(&mut self, input: &mut Bytes<'_>) -> Result<Remainder> {
        let header = input.parse(A_HEADER, u64::MAX, |it| header::file_header(it, self.order))?;
        let len = input.measure()?;
        self.read_attributes(input, &header, len)?;
        self.is_directory = header.features.contains(&features::DIRECTORY);
        let mut data = header.data.clone();
        let flaw = if data.is_empty() {
            data.end = len.max(data.start);
            Some(input.origin.error(ErrorKind::Unfinished(KILLED)))
        } else if data.end > len {
            Some(input.error_at(len, ErrorKind::Truncated(THE_RECORDS)))
        } else {
            self.read_features(input, &header, len).err().map(Error::fatal)
        };
        let lacks_formats = self.tracepoints.is_none()
            && self.attributes.need_formats()
            && header.features.contains(&features::TRACING_DATA);
        match flaw {
            Some(flaw) if lacks_formats => Err(flaw),
            flaw => Ok(Remainder { data, flaw }),
        }
    }

    fn read_attributes(&mut self, input: &mut Bytes<'_>, of: &FileHeader, len: u64) -> Result<()> {
        let (order, table) = (self.order, load(input, THE_ATTRIBUTES, &of.attributes, len)?);
        let size = usize::try_from(of.entry_bytes).unwrap_or(usize::MAX);
        if size < FIRST_SIZE as usize + SECTION_BYTES || table.is_empty() || table.len() % size != 0
        {
            let found = format_args!("{} bytes in entries of {size}", table.len());
            return Err(
                input.error_at(of.attributes.start, ErrorKind::syntax(THE_ATTRIBUTES, found))
            );
        }
        let mut id_bytes = 0;
        for (entry, offset) in table.chunks(size).zip((of.attributes.start..).step_by(size)) {
            let (attribute, ids) = entry.split_at(size - SECTION_BYTES);
            let ids = whole(ids, |it| header::section(it, order));
            let ids = ids.map_err(|kind| input.error_at(offset, kind))?;
            let ids = load(input, THE_ATTRIBUTES, &ids, len)?;
            // Lists that overlap would otherwise be read again for each attribute.
            id_bytes += ids.len();
            let added = match whole(attribute, |it| Attribute::parse(it, order)) {
                Ok(_) if id_bytes > MAX_IDS * WORD => {
                    Err(ErrorKind::limit(MAX_IDS, "ids of recorded events"))
                }
                parsed => parsed.and_then(|it| self.attributes.add(it, &ids, order)),
            };
            added.map_err(|kind| input.error_at(offset, kind))?;
        }
        Ok(())
    }

    fn read_features(&mut self, input: &mut Bytes<'_>, of: &FileHeader, len: u64) -> Result<()> {
        input.seek(of.data.end);
        let sections = input.parse(THE_FEATURES, u64::MAX, |input| {
            repeat(input, of.features.len(), |input| header::section(input, self.order))
        })?;
        for (&feature, section) in of.features.iter().zip(&sections) {
            match feature {
                features::TRACING_DATA => {
                    input.seek(section.start);
                    self.read_formats(input)?;
                }
                features::CPU_COUNTS | features::EVENT_NAMES | features::SIMPLEPERF_FACTS => {
                    let bytes = load(input, THE_FEATURES, section, len)?;
                    let added = self.add_feature(feature, &bytes);
                    added.map_err(|kind| input.error_at(section.start, kind))?;
                }
                _ => check_within(input, THE_FEATURES, section, len)?,
            }
        }
        Ok(())
    }

    /// Reads the tracing data that `input` stands at.
    pub(super) fn read_formats(&mut self, input: &mut Bytes<'_>) -> Result<()> {
        let start = tracing::Start::read(input)?;
        self.tracepoints = Some(tracing::Header::read(input, &start)?.tracepoints);
        Ok(())
    }

    fn add_feature(&mut self, feature: u64, bytes: &[u8]) -> Result<(), ErrorKind> {
        let (order, attributes) = (self.order, self.attributes.all_mut());
        match feature {
            features::CPU_COUNTS => {
                let cpus = whole(bytes, |it| features::online_cpus(it, order))?;
                self.cpus = u16::try_from(cpus).ok().filter(|&cpus| cpus > 0);
            }
            features::EVENT_NAMES => {
                let names = whole(bytes, |it| features::event_names(it, order))?;
                for (attribute, name) in attributes.iter_mut().zip(names) {
                    attribute.name = event_name(name)?.into();
                }
            }
            features::SIMPLEPERF_FACTS => {
                let named = features::simpleperf_tracepoints(bytes);
                let names: HashMap<_, _> = named.map(|it| (it.tracepoint, it.name)).collect();
                for attribute in attributes {
                    if let Some(name) = attribute.tracepoint.and_then(|id| names.get(&id)) {
                        attribute.name = event_name(name)?.into();
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Learns from the body of a record that the recorder wrote. Most types tell nothing of use.
    pub(super) fn add_record(&mut self, kind: u32, body: &[u8]) -> Result<(), ErrorKind> {
        const UPDATE_OF_NAME: u64 = 2;
        let order = self.order;
        let word = |input| order.number::<u64>(input);
        match kind {
            kind::ATTR => {
                let (ids, attribute) = with_rest(body, |it| Attribute::parse(it, order))?;
                self.attributes.add(attribute, ids, order)
            }
            kind::FEATURE => {
                let (bytes, feature) = with_rest(body, word)?;
                self.add_feature(feature, bytes)
            }
            kind::EVENT_UPDATE => {
                let (name, (update, id)) = with_rest(body, (word, word))?;
                let index = self.attributes.index_of(id).filter(|_| update == UPDATE_OF_NAME);
                if let Some(attribute) = index.and_then(|it| self.attributes.all_mut().get_mut(it))
                {
                    attribute.name = event_name(before_nul(name))?.into();
                }
                Ok(())
            }
            kind::SIMPLEPERF_EVENT_ID => {
                let (pairs, count) = with_rest(body, word)?;
                whole(pairs, array(count, 2 * WORD))?.chunks(2 * WORD).try_for_each(|pair| {
                    let (index, id) = whole(pair, (word, word))?;
                    self.attributes.add_id(id, usize::try_from(index).unwrap_or(usize::MAX))
                })
            }
            _ => Ok(()),
        }
    }
}

/// The name of an event, less any terms that say only how it was sampled: `cpu-clock/freq=999/`.
/// Its length is checked, since each sample of the event gets a copy.
fn event_name(name: &[u8]) -> Result<&[u8], ErrorKind> {
    const MAX_NAME_BYTES: usize = 4096;
    const SAMPLING: [&str; 6] =
        ["freq=", "period=", "call-graph=", "stack-size=", "max-stack=", "time="];
    let is_sampling = |term: &[u8]| SAMPLING.iter().any(|key| term.starts_with_str(key));
    let name = match name.strip_suffix(b"/").and_then(|it| it.split_once_str("/")) {
        Some((event, terms)) if terms.split_str(",").all(is_sampling) => event,
        _ => name,
    };
    match name.len() {
        0..=MAX_NAME_BYTES => Ok(name),
        _ => Err(ErrorKind::limit(MAX_NAME_BYTES, "bytes for the name of an event")),
    }
}

/// Parses the start of `bytes`, to which no more will be added.
pub(super) fn whole<'a, T>(bytes: &'a [u8], rule: impl Rule<'a, T>) -> Result<T, ErrorKind> {
    with_rest(bytes, rule).map(|(_, value)| value)
}

fn with_rest<'a, T>(
    bytes: &'a [u8],
    mut rule: impl Rule<'a, T>,
) -> Result<(&'a [u8], T), ErrorKind> {
    let parsed: Parsed<'a, T> = rule.run(bytes);
    parsed.map_err(|error| refusal(error, bytes))
}

/// The error for `bytes` that a grammar refused.
#[cold]
pub(super) fn refusal(error: nom::Err<Mismatch>, bytes: &[u8]) -> ErrorKind {
    match error {
        nom::Err::Incomplete(_) => {
            ErrorKind::syntax("a record that holds its fields", "a count or size that runs past it")
        }
        error => Mismatch::of(error).in_binary(bytes),
    }
}

/// The bytes of `section`, in a file of `len` bytes.
fn load(
    input: &mut Bytes<'_>,
    what: &'static str,
    section: &Range<u64>,
    len: u64,
) -> Result<Vec<u8>> {
    check_within(input, what, section, len)?;
    if section.end - section.start > MAX_ITEM_BYTES as u64 {
        let limit = ErrorKind::limit(MAX_ITEM_BYTES, "bytes for one binary record or table");
        return Err(input.error_at(section.start, limit));
    }
    let mut bytes = vec![0; (section.end - section.start) as usize];
    let read = input.read_at(section.start, &mut bytes)?;
    if read < bytes.len() { Err(input.ended_early(ErrorKind::Truncated(what))) } else { Ok(bytes) }
}

fn check_within(
    input: &Bytes<'_>,
    what: &'static str,
    section: &Range<u64>,
    len: u64,
) -> Result<()> {
    if section.end > len { Err(input.error_at(len, ErrorKind::Truncated(what))) } else { Ok(()) }
}
