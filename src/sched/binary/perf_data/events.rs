//! From records, in order of time, to items.

use byteorder::ByteOrder;

use super::attributes::Attribute;
use super::description::{Description, refusal, whole};
use super::records::{Domain, Header, Record};
use super::sample::{Layout, Stamp, Task, WORD};
use super::side_band::{SideBand, side_band};
use super::stacks::Stacks;
use super::tasks::Tasks;
use crate::error::ErrorKind;
use crate::sched::binary::decode::Setup;
use crate::sched::binary::order::Order;
use crate::sched::binary::tracepoint::{Raw, Tracepoint};
use crate::sched::event::{Event, EventKind, Lost, OtherEvent, Stack, Timestamp, Wanted};

/// The error is boxed, so that a result fits in registers.
type Made<T> = Result<T, Box<ErrorKind>>;

const NO_FORMATS: &str =
    "this recording has tracepoints but not their formats, so their samples cannot be read";

/// What the records so far have said.
pub(super) struct Events {
    tasks: Tasks,
    stacks: Stacks,
    /// The sum of the notices of lost records.
    lost_in_notices: u64,
    /// The sum of the totals that perf writes at the end, which count the same losses again.
    lost_in_totals: u64,
}

/// The record of a sample, with all that says how to read it.
#[derive(Clone, Copy)]
struct Sampled<'a> {
    record: Record<'a>,
    attribute: &'a Attribute,
    description: &'a Description,
    wanted: Wanted,
}

impl Events {
    pub(super) fn new(setup: &Setup) -> Self {
        let stacks = Stacks::new(setup.kernel_symbols.clone());
        Self { tasks: Tasks::new(), stacks, lost_in_notices: 0, lost_in_totals: 0 }
    }

    /// Makes the event of a sample.
    #[inline(always)]
    pub(super) fn sample<O: ByteOrder>(
        &mut self,
        record: Record<'_>,
        description: &Description,
        wanted: Wanted,
        event: &mut Event,
    ) -> Made<()> {
        let attribute =
            description.attributes.of_sample::<O>(record.body).ok_or_else(unknown_id)?;
        let sampled = Sampled { record, attribute, description, wanted };
        if attribute.layout.is_usual() {
            self.sample_with::<O>(&Layout::USUAL, sampled, event)
        } else {
            self.unusual_sample::<O>(sampled, event)
        }
    }

    #[inline(never)]
    fn unusual_sample<O: ByteOrder>(
        &mut self,
        sampled: Sampled<'_>,
        event: &mut Event,
    ) -> Made<()> {
        self.sample_with::<O>(&sampled.attribute.layout, sampled, event)
    }

    #[inline(always)]
    fn sample_with<O: ByteOrder>(
        &mut self,
        layout: &Layout,
        Sampled { record: Record { header, body, from }, attribute, description, wanted }: Sampled<
            '_,
        >,
        event: &mut Event,
    ) -> Made<()> {
        let (_, sample) = layout.sample::<O>(body).map_err(|it| refusal(it, body))?;
        let stamp = sample.stamp;
        (event.time, event.cpu) = (stamp.time.map(Timestamp::Nanos), stamp.cpu);
        event.period = sample.period.or(attribute.period);
        if let Some(id) = attribute.format() {
            let formats = description.tracepoints.as_ref().ok_or_else(no_formats)?;
            let tracepoint = formats.get(id).ok_or_else(|| formats.unknown(id))?;
            let raw = Raw { from: &from[sample.raw_start..], len: sample.raw.len() };
            let is_sound = || tracepoint.sound_from().is_some_and(|len| raw.len >= len);
            if wanted == Wanted::Switches && !tracepoint.is_switch() && is_sound() {
                event.kind = EventKind::Stack;
                return Ok(());
            }
            if !tracepoint.decode_usual(raw, &mut self.tasks.names, event) {
                self.unusual_payload(tracepoint, raw, stamp.task, event)?;
            } else if !self.tasks.name_process(stamp.task, event) {
                self.tasks.name_with_other_id(stamp.task, event);
            }
        } else {
            let ip = attribute.layout.words.ip.read::<O>(body).filter(|_| sample.chain.is_empty());
            self.plain_sample(attribute, stamp.task, ip, header.domain(), event);
        }
        if !sample.chain.is_empty() && wanted == Wanted::All {
            event.stack = self.stack(sample.chain, Order::of::<O>(), header.domain(), stamp.task);
        }
        Ok(())
    }

    #[inline(never)]
    fn unusual_payload(
        &mut self,
        tracepoint: &Tracepoint,
        raw: Raw<'_>,
        task: Option<Task>,
        event: &mut Event,
    ) -> Made<()> {
        let symbols = tracepoint.needs_symbols().then(|| self.stacks.unmoved_symbols());
        let decoded = tracepoint.decode(raw, symbols.flatten(), event);
        decoded.ok_or_else(|| tracepoint.damage(raw.len))?;
        self.tasks.name_tracepoint(task, event);
        Ok(())
    }

    /// Makes the event of a sample with no payload, whose stack is its `ip` if it has one.
    #[inline(never)]
    fn plain_sample(
        &self,
        attribute: &Attribute,
        task: Option<Task>,
        ip: Option<u64>,
        domain: Domain,
        event: &mut Event,
    ) {
        self.tasks.name_other(task, event);
        event.flags = None;
        event.kind = EventKind::Other(OtherEvent::new(attribute.name.clone(), ""));
        event.stack = self.stacks.stack(&mut ip.into_iter(), domain, task);
    }

    #[inline(never)]
    fn stack(&self, chain: &[u8], order: Order, domain: Domain, task: Option<Task>) -> Stack {
        let read = match order {
            Order::Little => u64::from_le_bytes,
            Order::Big => u64::from_be_bytes,
        };
        self.stacks.stack(&mut chain.as_chunks::<WORD>().0.iter().map(|&it| read(it)), domain, task)
    }

    /// Learns from a record that is no sample, and says whether it has made an item of it.
    #[inline(never)]
    pub(super) fn side_band<O: ByteOrder>(
        &mut self,
        Record { header, body, .. }: Record<'_>,
        description: &Description,
        event: &mut Event,
    ) -> Made<bool> {
        let trailer = description.attributes.trailer::<O>(body).ok_or_else(unknown_id)?;
        let words = trailer.ending(body);
        let (fields, stamp) = (&body[..body.len() - words.len()], trailer.stamp::<O>(words));
        Ok(self.learn(header, fields, stamp, description, event)?)
    }

    fn learn(
        &mut self,
        header: Header,
        fields: &[u8],
        stamp: Stamp,
        description: &Description,
        event: &mut Event,
    ) -> Result<bool, ErrorKind> {
        let (order, has_stacks) = (description.order, description.attributes.has_stacks);
        let mappings = &mut self.stacks.mappings;
        let mut item = None;
        match whole(fields, |it| side_band(it, header, order))? {
            SideBand::Lost(count) => {
                self.lost_in_notices = self.lost_in_notices.saturating_add(count);
                item = Some(lost(count));
            }
            SideBand::LostSamples(count) if stamp.time.is_some() => item = Some(lost(count)),
            SideBand::LostSamples(count) => {
                self.lost_in_totals = self.lost_in_totals.saturating_add(count);
            }
            SideBand::Switch(way) => item = Some(other("PERF_RECORD_SWITCH", way)),
            SideBand::DeferredChain(chain) => {
                event.stack = self.stack(chain, order, Domain::User, stamp.task);
                item = Some(other("PERF_RECORD_CALLCHAIN_DEFERRED", ""));
            }
            SideBand::Comm { task, name, is_exec } => {
                self.tasks.rename(task.tid, &name.into());
                if is_exec {
                    mappings.exec(task.pid);
                }
            }
            SideBand::Fork { child, parent, is_made_up } => {
                self.tasks.fork(child.tid, parent.tid);
                if has_stacks {
                    mappings.fork(child, Some(parent.pid).filter(|_| !is_made_up))?;
                }
            }
            SideBand::Exit(task) => mappings.exit(task.pid),
            SideBand::Map(map) => match header.domain() {
                Domain::Kernel => self.stacks.map_kernel(&map),
                Domain::User if has_stacks => mappings.map(&map)?,
                _ => {}
            },
            SideBand::Other => {}
        }
        Ok(item.map(|kind| self.notice(kind, stamp, event)).is_some())
    }

    /// Makes an item of the losses that no notice told of, if there are any. The kernel writes a
    /// notice only with the next record that fits, so these are the last of their buffers.
    pub(super) fn last_loss(&mut self, event: &mut Event) -> bool {
        let count = std::mem::take(&mut self.lost_in_totals).saturating_sub(self.lost_in_notices);
        if count > 0 {
            self.notice(lost(count), Stamp::default(), event);
        }
        count > 0
    }

    /// Makes the item that tells where damage or a cut may have cost events.
    pub(super) fn gap(&self, time: Option<u64>, cpu: Option<u32>, event: &mut Event) {
        let stamp = Stamp { task: None, time, cpu };
        self.notice(EventKind::Lost(Lost::new(None)), stamp, event);
    }

    fn notice(&self, kind: EventKind, stamp: Stamp, event: &mut Event) {
        (event.time, event.cpu) = (stamp.time.map(Timestamp::Nanos), stamp.cpu);
        (event.kind, event.flags, event.period) = (kind, None, None);
        self.tasks.name_other(stamp.task, event);
    }
}

fn lost(count: u64) -> EventKind {
    EventKind::Lost(Lost::new(Some(count)))
}

fn other(name: &str, payload: &str) -> EventKind {
    EventKind::Other(OtherEvent::new(name, payload))
}

#[cold]
fn unknown_id() -> Box<ErrorKind> {
    ErrorKind::syntax("a record of an event that the file describes", "an unknown id").into()
}

#[cold]
fn no_formats() -> Box<ErrorKind> {
    ErrorKind::Unfinished(NO_FORMATS).into()
}
