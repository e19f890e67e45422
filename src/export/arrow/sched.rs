//! All the tables of a scheduler trace, from one pass over it.
//!
//! An analysis pulls its events. So each gets a queue, which says `WouldBlock` whenever it is empty.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io;
use std::mem::take;

use super::event_columns::{Events, Losses, Switches, Wakeups};
use super::job::{Job, Sink};
use super::table::Listed;
use super::thread_columns::{Intervals, Slices};
use crate::analysis::sched::{intervals, slices};
use crate::error::{Error, ErrorKind, Result};
use crate::sched::{Event, EventKind};

/// The analyses catch up after this many events, or when those hold this much text.
const TURN_EVENTS: usize = 256;
const TURN_BYTES: usize = 2 << 20;

/// Writes the tables of the events that `read` fills in. It gives false at the end.
pub(super) fn write(
    read: &mut dyn FnMut(&mut Event) -> Result<bool>,
    job: &mut Job<'_>,
) -> Result<()> {
    let mut switches = job.sink::<Switches>()?;
    let mut wakeups = job.sink::<Wakeups>()?;
    let mut events = job.sink::<Events>()?;
    let mut losses = job.sink::<Losses>()?;
    let [first, second] = &<[Queue; 2]>::default();
    let mut intervals =
        Analysis { queue: first, items: intervals(first), sink: job.sink::<Intervals>()? };
    let mut slices = Analysis { queue: second, items: slices(second), sink: job.sink::<Slices>()? };
    let (mut event, mut queued, mut bytes) = (Event::default(), 0, 0);
    loop {
        match read(&mut event) {
            Ok(false) => break,
            Ok(true) => {
                job.note_item();
                switches.push(&event, job)?;
                wakeups.push(&event, job)?;
                events.push(&event, job)?;
                losses.push(&event, job)?;
                if !intervals.sink.is_wanted() && !slices.sink.is_wanted() {
                    continue;
                }
                bytes += text_size(&event);
                // The table of slices shows no stack, so their analysis need not hold any.
                let stack = take(&mut event.stack);
                slices.offer(|| Ok(event.clone()));
                event.stack = stack;
                intervals.offer(|| Ok(event.take()));
            }
            Err(error) => {
                if !would_block(&error) {
                    slices.offer(|| Err(damage_like(&error)));
                    intervals.offer(|| Err(damage_like(&error)));
                }
                job.report(error)?;
            }
        }
        queued += 1;
        if queued == TURN_EVENTS || bytes >= TURN_BYTES {
            (queued, bytes) = (0, 0);
            intervals.catch_up(job)?;
            slices.catch_up(job)?;
        }
    }
    switches.close(job)?;
    wakeups.close(job)?;
    events.close(job)?;
    losses.close(job)?;
    intervals.close(job)?;
    slices.close(job)
}

/// The size of the parts of an event that can be long.
#[inline]
fn text_size(event: &Event) -> usize {
    let payload = match &event.kind {
        EventKind::Other(other) => other.label().len() + other.payload().len(),
        EventKind::ProcessExec(exec) => exec.filename.len(),
        EventKind::BlockedReason(reason) => reason.caller.len(),
        _ => 0,
    };
    payload + event.comm.len() + event.instance.len() + event.extra.len() + event.stack.bytes()
}

fn would_block(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Io(cause) if cause.kind() == io::ErrorKind::WouldBlock)
}

/// An error that tells an analysis of the same gap as `error`, which itself goes to the caller.
fn damage_like(error: &Error) -> Error {
    let damage = Error::from(ErrorKind::syntax("an event", "damage"));
    match error.position() {
        Some(position) => damage.at(position.line, position.offset),
        None => damage,
    }
}

#[derive(Default)]
struct Queue {
    events: RefCell<VecDeque<Result<Event>>>,
    has_ended: Cell<bool>,
}

impl Iterator for &Queue {
    type Item = Result<Event>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let mut events = self.events.borrow_mut();
        if events.is_empty() && !self.has_ended.get() {
            return Some(Err(io::Error::from(io::ErrorKind::WouldBlock).into()));
        }
        events.pop_front()
    }
}

/// An analysis, between its queue and its table.
struct Analysis<'q, I, C> {
    queue: &'q Queue,
    items: I,
    sink: Sink<C>,
}

impl<I: Iterator<Item = Result<C::Item<'static>>>, C: Listed> Analysis<'_, I, C> {
    #[inline]
    fn offer(&self, event: impl FnOnce() -> Result<Event>) {
        if self.sink.is_wanted() {
            self.queue.events.borrow_mut().push_back(event());
        }
    }

    /// Writes the rows that the queued events give.
    fn catch_up(&mut self, job: &mut Job<'_>) -> Result<()> {
        while self.sink.is_wanted() {
            match self.items.next() {
                None => break,
                Some(Ok(ref item)) => self.sink.push(item, job)?,
                Some(Err(error)) if would_block(&error) => break,
                // The queue gives no fatal error, so this one is the analysis's own.
                Some(Err(error)) if error.is_fatal() => {
                    self.sink.abandon();
                    job.refuse(&[C::TABLE], error);
                }
                Some(Err(_)) => {}
            }
        }
        Ok(())
    }

    fn close(mut self, job: &mut Job<'_>) -> Result<()> {
        self.queue.has_ended.set(true);
        self.catch_up(job)?;
        self.sink.close(job)
    }
}
