//! What the analysis can take its events from.

use std::io::Read;
use std::iter::Map;

use crate::error::Result;
use crate::sched::{Event, IntoSwitches, SwitchEvent, Switches};

/// What [`intervals`](super::intervals) reads: any iterator of `Result<Event>`, or a reader's switches.
///
/// Switches give every run, and every wait after a preemption. They lack wake-ups, stacks, the
/// file's header and its notices of lost events, so a sleep lasts until its thread runs, and a loss
/// shows only where it breaks a CPU's chain of switches.
///
/// ```
/// use tracenom::analysis::sched::intervals;
/// use tracenom::sched::Event;
///
/// let open = || tracenom::SchedReader::open("tests/data/sched/tracefs-tiny.txt");
/// let count = intervals(open()?.switches()).count();
/// assert!(count > 0);
///
/// // Switches from any other iterator are converted first.
/// let switches: Vec<_> = open()?.switches().collect();
/// let events = switches.into_iter().map(|switch| switch.map(Event::from));
/// assert_eq!(intervals(events).count(), count);
/// # Ok::<(), tracenom::Error>(())
/// ```
// An implementation for every iterator of switches would leave the compiler unable to tell what
// `intervals(lines.map(str::parse))` parses.
pub trait EventSource {
    /// The iterator of the events.
    type Events: Iterator<Item = Result<Event>>;

    /// Starts that iterator.
    fn into_event_stream(self) -> Self::Events;
}

impl<I: IntoIterator<Item = Result<Event>>> EventSource for I {
    type Events = I::IntoIter;

    fn into_event_stream(self) -> Self::Events {
        self.into_iter()
    }
}

macro_rules! from_switches {
    ($($stream:ty),*) => {$(
        impl<R: Read> EventSource for $stream {
            type Events = Map<Self, fn(Result<SwitchEvent>) -> Result<Event>>;

            fn into_event_stream(self) -> Self::Events {
                self.map(|switch| switch.map(Event::from))
            }
        }
    )*};
}

from_switches!(Switches<'_, R>, IntoSwitches<R>, &mut Switches<'_, R>, &mut IntoSwitches<R>);
