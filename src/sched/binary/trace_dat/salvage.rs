//! The buffers of a version 7 file that has lost their options.
//!
//! A buffer's option is written after its data, so a cut file has none for the buffer that the cut
//! is in. The counts of the CPUs come before all data, though. They name the buffers in the order
//! of the file, and say which CPUs have events. Each such CPU's data starts at the next whole page.

use super::chunks::Chunks;
use super::options::BUFFER;
use super::outline::{Buffer, MAX_REGIONS, Outline, Region, check_page_size, too_many_regions};
use super::page::{self, Entry};
use super::section::{Section, Sections};
use crate::error::Result;
use crate::sched::binary::decode::Bytes;

/// Adds the buffers that `outline` lacks. The first one's section would be at `offset`.
pub(super) fn add_buffers(
    input: &mut Bytes<'_>,
    sections: Sections,
    offset: u64,
    page_size: usize,
    outline: &mut Outline,
) -> Result<()> {
    check_page_size(page_size).map_err(|kind| input.origin.error(kind))?;
    let mut section = sections.at(input, offset, Some(BUFFER)).ok();
    let mut regions: usize = outline.buffers.iter().map(|buffer| buffer.regions.len()).sum();
    let search = Search { sections, layout: outline.layout(), page_size };
    for stats in outline.options.stats.0.iter().skip(outline.buffers.len() + outline.texts.len()) {
        let (name, clock) = (stats.name.clone(), outline.options.clock.clone().unwrap_or_default());
        let mut buffer = Buffer { name, clock, page_size, ..Buffer::default() };
        let mut next = section.take().map(|Section { algorithm, place, .. }| {
            buffer.algorithm = algorithm;
            place.start
        });
        for (&cpu, counts) in stats.cpus.iter().filter(|(_, counts)| counts.kept > 0) {
            let start = next.map(|offset| offset.next_multiple_of(page_size as u64));
            let start = start.filter(|&start| start < sections.file_len);
            next = start.and_then(|start| match buffer.algorithm {
                Some(_) => search.end_of_chunks(input, start),
                None => search.end_of_pages(input, start, counts.kept),
            });
            let place = start.zip(next).map(|(start, end)| start..end);
            buffer.regions.push(Region { cpu, place });
        }
        regions += buffer.regions.len();
        if regions > MAX_REGIONS {
            return Err(input.origin.error(too_many_regions()));
        }
        outline.buffers.push(buffer);
    }
    Ok(())
}

/// Finds where the data of a CPU ends. Data that is cut off ends at [`UNBOUNDED`].
struct Search {
    sections: Sections,
    layout: page::Layout,
    page_size: usize,
}

const UNBOUNDED: u64 = 1 << 62;

/// The count of a CPU may be a little too high if the recorder was still reading when it was taken.
/// One in this many events may then be missing from the pages.
const MISCOUNTED_SHARE: u64 = 16;

impl Search {
    fn end_of_chunks(&self, input: &mut Bytes<'_>, start: u64) -> Option<u64> {
        let mut chunks = Chunks::new(start..UNBOUNDED, self.sections.order);
        while !chunks.is_counted_out() {
            if let Err(error) = chunks.next(input) {
                return error.ends_the_input().then_some(UNBOUNDED);
            }
        }
        Some(chunks.rest.start)
    }

    /// Nothing marks the last page of a CPU, so the pages must hold about the `events` that it had.
    fn end_of_pages(&self, input: &mut Bytes<'_>, mut offset: u64, mut events: u64) -> Option<u64> {
        let walk = page::walker(self.sections.order);
        let (mut page, mut entries, mut latest) = (vec![0; self.page_size], Vec::<Entry>::new(), 0);
        let tolerance = events / MISCOUNTED_SHARE;
        while events > 0 {
            let len = input.read_at(offset, &mut page).ok()?;
            entries.clear();
            let walked = walk(&page[..len], 0..self.page_size, self.layout, &mut entries);
            // Time that goes back is the sign of another CPU.
            if entries.first().is_some_and(|first| first.time < latest) {
                return (events <= tolerance).then_some(offset);
            } else if len < self.page_size {
                return Some(UNBOUNDED);
            } else if walked.flaw.is_some() {
                return None;
            }
            latest = entries.last().map_or(latest, |last| last.time);
            events = events.checked_sub(entries.len() as u64)?;
            offset += len as u64;
        }
        Some(offset)
    }
}
