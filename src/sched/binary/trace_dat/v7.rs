//! Version 7, in which a chain of sections of options says where everything else is.

use std::collections::{BTreeMap, BTreeSet};

use super::compression::{Algorithm, Stored};
use super::options::{BUFFER, DONE, Options, content};
use super::outline::{Buffer, MAX_REGIONS, Outline, Region, Text, cpu_number, too_many_regions};
use super::salvage;
use super::section::{Section, Sections};
use crate::error::{ErrorKind, Result};
use crate::name::Name;
use crate::parse::binary::repeat;
use crate::parse::{Parsed, Rule};
use crate::sched::binary::decode::Bytes;
use crate::sched::binary::order::{Order, terminated};
use crate::sched::binary::tracepoint::Tracepoints;
use crate::sched::binary::tracepoint::header::{PageLayout, Start, read_formats, read_systems};

// A section has the id of the option that points to it.
const OPTIONS: u16 = 0;
const HEADER_INFO: u16 = 16;
const FTRACE_EVENTS: u16 = 17;
const EVENT_FORMATS: u16 = 18;
const KALLSYMS: u16 = 19;
const PRINTK: u16 = 20;
const CMDLINES: u16 = 21;
const BUFFER_TEXT: u16 = 22;

const UNFINISHED: &str = "trace-cmd did not finish this file: it lists no recorded data";

/// What the sections of options have said so far.
struct Chain {
    sections: Sections,
    options: Options,
    /// The offset of each section of the header, by its id.
    offsets: BTreeMap<u16, u64>,
    buffers: Vec<Buffer>,
    regions: usize,
    texts: Vec<Text>,
    /// The end of the last section of options that was read.
    end: u64,
}

/// How the option of any buffer starts.
struct Title {
    offset: u64,
    name: Name,
    clock: Name,
}

pub(super) fn read(input: &mut Bytes<'_>, start: &Start) -> Result<Outline> {
    let (order, offset) = (start.order, input.offset());
    let (algorithm, first) = input.parse("the tracing header", u64::MAX, |input| {
        let (rest, (name, _version, first)) =
            (terminated, terminated, |input| order.number(input)).run(input)?;
        Ok((rest, (Algorithm::named(name), first)))
    })?;
    let algorithm = algorithm.map_err(|kind| input.error_at(offset, kind))?;
    let sections = Sections { order, algorithm, file_len: input.measure()? };
    let mut chain = Chain::new(sections);
    let flaw = chain.follow(input, first).err();
    let Some(&header) = chain.offsets.get(&HEADER_INFO) else {
        let kind = ErrorKind::syntax("an option that points to the layout of a page", "none");
        return Err(flaw.unwrap_or_else(|| input.error_at(first, kind)));
    };

    let page = sections.read(input, header, HEADER_INFO, |it| PageLayout::read(it, order))?;
    let mut tracepoints = Tracepoints::new(order, page.long);
    if let Some(&offset) = chain.offsets.get(&FTRACE_EVENTS) {
        let read = |it: &mut Bytes<'_>| read_formats(it, order, b"ftrace", &mut tracepoints);
        sections.read(input, offset, FTRACE_EVENTS, read)?;
    }
    if let Some(&offset) = chain.offsets.get(&EVENT_FORMATS) {
        sections
            .read(input, offset, EVENT_FORMATS, |it| read_systems(it, order, &mut tracepoints))?;
    }
    // The events can be read without these three.
    let mut flaw = flaw;
    let is_chain_broken = flaw.is_some();
    let mut table = |id, prefix| {
        let stored = chain.offsets.get(&id).map(|&offset| sections.stored(input, offset, id));
        let stored = stored.and_then(|it| it.map_err(|error| flaw.get_or_insert(error)).ok());
        Stored { prefix, ..stored.unwrap_or_default() }
    };
    let (kallsyms, printk, cmdlines) = (table(KALLSYMS, 4), table(PRINTK, 4), table(CMDLINES, 8));
    let Chain { options, buffers, texts, end, .. } = chain;
    let mut outline = Outline {
        order,
        page,
        tracepoints,
        kallsyms,
        printk,
        cmdlines,
        options,
        buffers,
        texts,
        flaw,
    };
    if is_chain_broken {
        salvage::add_buffers(input, sections, end, start.page_size as usize, &mut outline)?;
    }
    Ok(outline)
}

impl Chain {
    fn new(sections: Sections) -> Self {
        let (options, offsets, buffers, texts) = Default::default();
        Self { sections, options, offsets, buffers, regions: 0, texts, end: 0 }
    }

    /// Reads each section of options, from the one at `offset` on.
    fn follow(&mut self, input: &mut Bytes<'_>, mut offset: u64) -> Result<()> {
        let mut seen = BTreeSet::new();
        while offset != 0 {
            if !seen.insert(offset) {
                let kind = ErrorKind::syntax("a further section of options", "a loop");
                return Err(input.error_at(offset, kind));
            }
            offset = self.read_section(input, offset)?;
        }
        if self.buffers.is_empty() && self.texts.is_empty() {
            return Err(input.origin.error(ErrorKind::Unfinished(UNFINISHED)));
        }
        // The descriptions of the sections come last. They are of no use, but a cut shows in them.
        if self.end < self.sections.file_len {
            let last = self.sections.at(input, self.end, None)?;
            self.sections.whole(input, last)?;
        }
        Ok(())
    }

    /// Reads one section of options, and gives the offset of the next.
    fn read_section(&mut self, input: &mut Bytes<'_>, offset: u64) -> Result<u64> {
        let order = self.sections.order;
        let stored = self.sections.stored(input, offset, OPTIONS)?;
        let bytes = stored.read(input)?;
        let origin = input.origin.clone();
        let damaged = |kind| origin.error(kind).at(None, offset);
        self.options.charge(bytes.len()).map_err(damaged)?;
        let mut rest = &bytes[..];
        loop {
            let (id, data);
            (rest, id, data) = content(rest, |input| {
                let (rest, (id, data)) =
                    (|it| order.number(it), |it| order.blob::<u32>(it)).run(input)?;
                Ok((rest, (rest, id, data)))
            })
            .map_err(damaged)?;
            self.options.add(id, data, order).map_err(damaged)?;
            let number = || content(data, |it| order.number::<u64>(it)).map_err(damaged);
            match id {
                DONE => {
                    self.end = stored.place.end;
                    return number();
                }
                HEADER_INFO..=CMDLINES => drop(self.offsets.insert(id, number()?)),
                BUFFER => {
                    let (offset, buffer) =
                        content(data, |it| buffer(it, order)).map_err(damaged)?;
                    self.regions += buffer.regions.len();
                    if self.regions > MAX_REGIONS {
                        return Err(damaged(too_many_regions()));
                    }
                    let Section { algorithm, .. } = self.sections.at(input, offset, Some(id))?;
                    self.buffers.push(Buffer { algorithm, ..buffer });
                }
                BUFFER_TEXT => {
                    let title = content(data, |it| title(it, order)).map_err(damaged)?;
                    let Section { algorithm, place, .. } =
                        self.sections.at(input, title.offset, Some(id))?;
                    self.texts.push(Text { name: title.name, place, algorithm });
                }
                _ => {}
            }
        }
    }
}

/// The offset of a buffer's section, its name and its clock.
fn title(input: &[u8], order: Order) -> Parsed<'_, Title> {
    let (rest, (offset, name, clock)) =
        (|it| order.number(it), terminated, terminated).run(input)?;
    Ok((rest, Title { offset, name: name.into(), clock: clock.into() }))
}

/// A title, a page size, and the region of each CPU that has data. It gives the title's offset too.
fn buffer(input: &[u8], order: Order) -> Parsed<'_, (u64, Buffer)> {
    let (input, Title { offset, name, clock }) = title(input, order)?;
    let (input, page_size) = order.number::<u32>(input)?;
    let (input, count) = cpu_number(input, order)?;
    let (rest, regions) = repeat(input, count as usize, |input| {
        let (input, cpu) = cpu_number(input, order)?;
        Region::parse(input, order, cpu)
    })?;
    let (page_size, regions) = (page_size as usize, regions.into_iter().flatten().collect());
    Ok((rest, (offset, Buffer { name, clock, page_size, algorithm: None, regions })))
}
