//! The reader of scheduler traces.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

#[cfg(feature = "_binary")]
use super::binary::symbols::KernelSymbols;
use super::event::{Event, EventKind, SwitchEvent, Wanted};
use super::source::Source;
use super::text;
use crate::error::Result;
use crate::format::Format;
use crate::input::{Decoded, Input, Origin, Progress, Raw, Unpacked};
use crate::stream::{opaque_debug, streams};

/// Reads a scheduler trace, binary or text, with no options.
///
/// It takes perf.data, trace.dat and Perfetto files. As text it takes the output of `perf script`,
/// tracefs (`trace` and `trace_pipe`), `trace-cmd report`, atrace and hitrace, systrace pages, and dumps to
/// the kernel's log. With the default features any of these may be in gzip or zip, and text
/// may be UTF-16 or compressed by `atrace -z`.
///
/// ```
/// use tracenom::SchedReader;
/// use tracenom::sched::EventKind;
///
/// let mut wakeups = 0;
/// for event in SchedReader::open("tests/data/sched/perf-tiny-compact.txt")?.events() {
///     if let EventKind::Wakeup(woken) = event?.kind {
///         println!("{} is runnable", woken.comm.escaped());
///         wakeups += 1;
///     }
/// }
/// assert_eq!(wakeups, 13);
/// # Ok::<(), tracenom::Error>(())
/// ```
pub struct SchedReader<R> {
    /// Where the streams have the next event parsed, before they move it out.
    event: Event,
    progress: Progress,
    source: Source<R>,
}

opaque_debug!(SchedReader<R>, SchedReader);

impl SchedReader<File> {
    /// Opens a file, or the folder of `perf record --threads`.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened. Anything wrong with its content comes from the stream.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::from_input(Input::open(path.as_ref())?))
    }
}

impl<R: Read> SchedReader<R> {
    /// Reads from any source. It needs no `BufReader`, and nothing is read until an item is asked for.
    ///
    /// A binary trace is first copied to a temporary file, up to 16 GiB, unless it is the stream of
    /// `perf record -o -`.
    pub fn new(source: R) -> Self {
        Self::from_input(Input::stream(source, Origin::default()))
    }

    /// As [`new`](Self::new), for a source that can seek. A binary trace then needs no temporary copy.
    ///
    /// ```
    /// let bytes = std::fs::read("tests/data/sched/tracefs-tiny.txt")?;
    /// let mut reader = tracenom::SchedReader::new_seekable(std::io::Cursor::new(bytes));
    /// assert_eq!(reader.events().count(), 48);
    /// # Ok::<(), tracenom::Error>(())
    /// ```
    pub fn new_seekable(source: R) -> Self
    where
        R: Seek,
    {
        Self::from_input(Input::seekable(source, Origin::default()))
    }

    fn from_input(input: Input<Raw<R>>) -> Self {
        let progress = input.origin.progress.clone();
        Self::from_source(Source::unread(input.unpacked()), progress)
    }

    /// The reader of `input`, whose head has shown a binary format.
    pub(crate) fn from_binary(input: Input<Unpacked<R>>) -> Result<Self> {
        let progress = input.origin.progress.clone();
        let mut source = Source::unread(input);
        source.choose().map(|()| Self::from_source(source, progress))
    }

    pub(crate) fn from_text(text: Input<Decoded<R>>) -> Self {
        let progress = text.origin.progress.clone();
        Self::from_source(Source::Text(text::scanner(text)), progress)
    }

    pub(super) fn from_source(source: Source<R>, progress: Progress) -> Self {
        Self { event: Event::blank(0), progress, source }
    }

    /// Names the kernel's frames in the stacks of a binary trace from `symbols`, in place of any
    /// that the file holds. It has no effect on text, or once an item has been read.
    #[cfg(feature = "_binary")]
    #[must_use]
    pub fn with_kernel_symbols(mut self, symbols: KernelSymbols) -> Self {
        if let Some(setup) = self.source.setup() {
            setup.kernel_symbols = Some(symbols);
        }
        self
    }

    /// Unpacks a compressed trace.dat on rayon's threads, a little ahead of the events that are being
    /// read. The items are the same, and come in the same order. It has no effect on other formats,
    /// or once an item has been read.
    ///
    /// ```
    /// let open = || tracenom::SchedReader::open("tests/data/binary/tracecmd-v7-zstd.dat");
    /// let events = open()?.with_parallel_unpacking().into_events();
    /// assert!(events.flatten().eq(open()?.events().flatten()));
    /// # Ok::<(), tracenom::Error>(())
    /// ```
    #[cfg(feature = "rayon")]
    #[cfg_attr(not(feature = "trace-dat"), expect(unused_mut))]
    #[must_use]
    pub fn with_parallel_unpacking(mut self) -> Self {
        #[cfg(feature = "trace-dat")]
        if let Some(setup) = self.source.setup() {
            setup.unpacks_in_parallel = true;
        }
        self
    }

    /// The trace's format. It is known once an item has been asked for, and at once in an
    /// [`AnyReader`](crate::AnyReader).
    pub fn format(&self) -> Option<Format> {
        self.source.format()
    }

    /// Every event: text in the order of the file, and a binary trace in order of time. A damaged
    /// line, record or page is an error, and the stream goes on.
    ///
    /// From a live `trace_pipe` an event comes as soon as its line is whole. A record that can have
    /// frames under it, a stack or any of perf's, comes when the line after it does, and so does a
    /// trace-cmd message. If the source would block, that is an error which is not
    /// [fatal](crate::Error::is_fatal), and loses nothing.
    pub fn events(&mut self) -> Events<'_, R> {
        Events(self)
    }

    /// Only the switches, which is faster. The errors are those of [`events`](Self::events).
    ///
    /// ```
    /// let text = "cat-884 [002] 333.875303: sched_switch: cat:884 [120] D ==> swapper/2:0 [120]";
    /// let event = tracenom::SchedReader::new(text.as_bytes()).switches().next().unwrap()?;
    /// assert_eq!(event.cpu, Some(2));
    /// assert_eq!(event.time.unwrap().nanos(), Some(333_875_303_000));
    /// assert_eq!(event.switch.next_comm, "swapper/2");
    /// # Ok::<(), tracenom::Error>(())
    /// ```
    pub fn switches(&mut self) -> Switches<'_, R> {
        Switches(self)
    }

    /// Reads the next event over `event`. False at the end. It saves the move out of
    /// [`events`](Self::events).
    ///
    /// ```
    /// let mut reader = tracenom::SchedReader::open("tests/data/sched/tracefs-tiny.txt")?;
    /// let mut event = tracenom::sched::Event::default();
    /// while reader.read_event(&mut event)? {
    ///     assert!(event.cpu.is_some());
    /// }
    /// # Ok::<(), tracenom::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of `events`. After one, `event` holds no particular event, and reading can go on.
    #[inline]
    pub fn read_event(&mut self, event: &mut Event) -> Result<bool> {
        event.clear();
        self.source.read(Wanted::All, event)
    }

    /// A handle on how far the reader has come.
    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }

    /// Inline, the event is moved straight to where the caller keeps it. From a call it would be
    /// copied once more, which takes as long as decoding it.
    #[inline(always)]
    fn next_event(&mut self) -> Option<Result<Event>> {
        match self.source.read(Wanted::All, &mut self.event) {
            Ok(true) => Some(Ok(self.event.take())),
            result => result.err().map(Err),
        }
    }

    #[inline(always)]
    fn next_switch(&mut self) -> Option<Result<SwitchEvent>> {
        let found = self.source.read(Wanted::Switches, &mut self.event);
        let instance = std::mem::take(&mut self.event.instance);
        // The events that were passed over must leave nothing behind for the next one.
        self.event.clear();
        match found {
            Ok(true) => {
                let Event { line, time, cpu, .. } = self.event;
                let EventKind::Switch(switch) =
                    std::mem::replace(&mut self.event.kind, EventKind::Stack)
                else {
                    return None;
                };
                Some(Ok(SwitchEvent { line, time, cpu, instance, switch }))
            }
            result => result.err().map(Err),
        }
    }
}

streams!(SchedReader::events -> Events, into_events -> IntoEvents, Event, next_event);
streams!(SchedReader::switches -> Switches, into_switches -> IntoSwitches, SwitchEvent, next_switch);
