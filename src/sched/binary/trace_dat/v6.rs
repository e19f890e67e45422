//! Version 6, in which the parts of the header follow one another.

use super::clock;
use super::compression::Stored;
use super::options::{BUFFER, DONE, Options, content};
use super::outline::{Buffer, MAX_REGIONS, Outline, Region, Text, cpu_number, too_many_regions};
use crate::error::Result;
use crate::name::Name;
use crate::parse::binary::{repeat, take};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::binary::decode::Bytes;
use crate::sched::binary::order::{Order, terminated};
use crate::sched::binary::tracepoint::header::{Header, Start};

const A_TABLE: &str = "the table of the CPUs' data";
const AN_OPTION: &str = "an option";

/// What the next part of the file is.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Options,
    Pages,
    Text,
}

/// An instance, as its option announces it.
struct Instance {
    offset: u64,
    name: Name,
}

/// What every buffer's table is read with.
struct Tables {
    order: Order,
    cpus: u32,
    page_size: usize,
    has_clock: bool,
}

pub(super) fn read(input: &mut Bytes<'_>, start: &Start) -> Result<Outline> {
    let (order, page_size) = (start.order, start.page_size as usize);
    let Header { page, tracepoints, kallsyms, printk, cmdlines } = Header::read(input, start)?;
    let cpus = input.parse(A_TABLE, u64::MAX, |it| cpu_number(it, order))?;
    let (mut options, mut instances) = (Options::default(), vec![]);
    let mut next = input.parse(A_TABLE, u64::MAX, part)?;
    while next == Part::Options {
        read_options(input, order, &mut options, &mut instances)?;
        next = input.parse(A_TABLE, u64::MAX, part)?;
    }
    options.cpus.get_or_insert(cpus);
    if (instances.len() + 1).saturating_mul(cpus as usize) > MAX_REGIONS {
        return Err(input.origin.error(too_many_regions()));
    }

    let tables = Tables { order, cpus, page_size, has_clock: options.clock.is_some() };
    let (mut buffers, mut texts, mut flaw) = (vec![], vec![], None);
    if next == Part::Text {
        let place = input.offset()..input.measure()?.max(input.offset());
        texts.push(Text { name: Name::default(), place, algorithm: None });
    } else {
        buffers.push(input.parse(A_TABLE, u64::MAX, |it| tables.buffer(it))?);
    }
    for Instance { offset, name } in instances {
        input.seek(offset);
        buffers.push(match input.parse(A_TABLE, u64::MAX, |it| tables.instance(it)) {
            Ok(buffer) => Buffer { name, ..buffer },
            Err(error) => {
                flaw.get_or_insert(error);
                Buffer::missing(name, page_size, cpus)
            }
        });
    }
    let [kallsyms, printk, cmdlines] = [kallsyms, printk, cmdlines].map(Stored::plain);
    Ok(Outline {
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
    })
}

fn part(input: &[u8]) -> Parsed<'_, Part> {
    match take(10).run(input)? {
        (rest, b"options  \0") => Ok((rest, Part::Options)),
        (rest, b"flyrecord\0") => Ok((rest, Part::Pages)),
        (rest, b"latency  \0") => Ok((rest, Part::Text)),
        _ => expected("`options`, `flyrecord` or `latency`", input),
    }
}

/// Reads options up to the id that ends them, which has no length.
fn read_options(
    input: &mut Bytes<'_>,
    order: Order,
    options: &mut Options,
    instances: &mut Vec<Instance>,
) -> Result<()> {
    loop {
        let offset = input.offset();
        let id = input.parse(AN_OPTION, u64::MAX, |it| order.number(it))?;
        if id == DONE {
            return Ok(());
        }
        let mut add = |data: &[u8]| {
            if id == BUFFER {
                instances.push(content(data, |it| instance(it, order))?);
            }
            options.add(id, data, order)
        };
        let added = input.parse(AN_OPTION, u64::MAX, |it| {
            order.blob::<u32>(it).map(|(rest, data)| (rest, add(data)))
        });
        added?.map_err(|kind| input.error_at(offset, kind))?;
    }
}

/// The offset of an instance's table, and its name.
fn instance(input: &[u8], order: Order) -> Parsed<'_, Instance> {
    let (input, offset) = order.number(input)?;
    let (rest, name) = terminated(input)?;
    Ok((rest, Instance { offset, name: name.into() }))
}

impl Tables {
    /// The region of each CPU, and then the clock if an option has promised one.
    fn buffer<'a>(&self, input: &'a [u8]) -> Parsed<'a, Buffer> {
        let mut cpus = 0..;
        let region = |input| Region::parse(input, self.order, cpus.next().unwrap_or_default());
        let (input, regions) = repeat(input, self.cpus as usize, region)?;
        let (rest, clocks) =
            if self.has_clock { self.order.blob::<u64>(input)? } else { (input, &[][..]) };
        let (clock, regions) = (clock::chosen(clocks), regions.into_iter().flatten().collect());
        Ok((rest, Buffer { clock, page_size: self.page_size, regions, ..Buffer::default() }))
    }

    fn instance<'a>(&self, input: &'a [u8]) -> Parsed<'a, Buffer> {
        match part(input)? {
            (rest, Part::Pages) => self.buffer(rest),
            _ => expected("an instance that is saved as pages", input),
        }
    }
}
