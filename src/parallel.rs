//! Reading a file on all of rayon's threads.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use rayon::iter::plumbing::{Folder, Reducer, UnindexedConsumer};
use rayon::iter::{Either, ParallelIterator};

use crate::clog::{ClogReader, Record};
use crate::error::Result;
use crate::sched::{Event, SchedReader, SwitchEvent, TextFile};
use crate::split::Split;

/// A split of text is held whole while its lines are counted. A smaller one would spend too much of
/// its time on learning the trace's headers again.
const TEXT_SPLIT_BYTES: u64 = 2 << 20;
const CLOG_SPLIT_BYTES: u64 = 4 << 20;

impl SchedReader<File> {
    /// [`events`](Self::events) on all of rayon's threads: the same items and errors, in the same
    /// order when collected. A fold holds 2 MiB of the file for each thread.
    ///
    /// ```
    /// use tracenom::ParallelIterator;
    ///
    /// let events = tracenom::SchedReader::par_events("tests/data/sched/tracefs-tiny.txt")?;
    /// let events = events.collect::<tracenom::Result<Vec<_>>>()?;
    /// assert_eq!(events.len(), 48);
    /// # Ok::<(), tracenom::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the file cannot be opened.
    pub fn par_events<P: AsRef<Path>>(
        path: P,
    ) -> Result<impl ParallelIterator<Item = Result<Event>> + use<P>> {
        sched(path.as_ref(), SchedReader::into_events, SchedReader::into_events)
    }

    /// [`switches`](Self::switches) on all of rayon's threads, as [`par_events`](Self::par_events).
    ///
    /// # Errors
    ///
    /// If the file cannot be opened.
    pub fn par_switches<P: AsRef<Path>>(
        path: P,
    ) -> Result<impl ParallelIterator<Item = Result<SwitchEvent>> + use<P>> {
        sched(path.as_ref(), SchedReader::into_switches, SchedReader::into_switches)
    }
}

impl ClogReader<File> {
    /// [`records`](Self::records) on all of rayon's threads: the same items and errors, in the same
    /// order when collected.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn par_records<P: AsRef<Path>>(
        path: P,
    ) -> Result<impl ParallelIterator<Item = Result<Record>> + use<P>> {
        let path = path.as_ref().to_owned();
        let splits = Self::splits(&path, CLOG_SPLIT_BYTES)?;
        let count = splits.len() as u64;
        let open =
            move |index| Ok(Self::open_split(&path, &splits[index as usize])?.into_records());
        Ok(InOrder { count, open })
    }
}

type Held = std::io::Chain<Cursor<Vec<u8>>, File>;

/// The items of a scheduler trace: those of `of_split` for each split, or of `of_file` if the file
/// cannot be split.
fn sched<T: Send, S: Iterator<Item = Result<T>>, F: Iterator<Item = Result<T>>>(
    path: &Path,
    of_split: fn(SchedReader<Held>) -> S,
    of_file: fn(SchedReader<File>) -> F,
) -> Result<impl ParallelIterator<Item = Result<T>> + use<T, S, F>> {
    let (file, path) = (TextFile::inspect(path)?, path.to_owned());
    let size = file.split_size(TEXT_SPLIT_BYTES);
    let count = file.len.div_ceil(size).max(1);
    let relay = LineRelay { next: Mutex::new((0, 1)), passed: Condvar::new() };
    let open = move |index| {
        if !file.is_splittable {
            let reader = SchedReader::open(&path)?.with_parallel_unpacking();
            return Ok(Either::Right(of_file(reader)));
        }
        let Split { range, .. } = Split::nth(index, file.len, size);
        let len = range.end - range.start;
        let mut bytes = Vec::with_capacity(len as usize);
        let source = file.open_at(range.start).and_then(|source| {
            (&source).take(len).read_to_end(&mut bytes).map_err(|error| file.error(error))?;
            Ok(source)
        });
        let line = relay.pass(index, memchr::memchr_iter(b'\n', &bytes).count() as u64);
        file.reader(Cursor::new(bytes).chain(source?), &range, line).map(of_split).map(Either::Left)
    };
    Ok(InOrder { count, open })
}

/// Hands line numbers from each split to the next, so that the file is read only once.
struct LineRelay {
    /// The split whose turn it is, and its first line.
    next: Mutex<(u64, u64)>,
    passed: Condvar,
}

impl LineRelay {
    /// The first line of split `index`, which has `lines` line feeds. The wait is short and cannot
    /// deadlock: the split before was started earlier, and only has to be read into memory.
    fn pass(&self, index: u64, lines: u64) -> u64 {
        let turn = self.passed.wait_while(lock(&self.next), |(next, _)| *next != index);
        let mut turn = turn.unwrap_or_else(PoisonError::into_inner);
        let first = turn.1;
        *turn = (index + 1, first + lines);
        self.passed.notify_all();
        first
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The items of `count` splits. Threads start the splits in order, unlike rayon's own halving.
struct InOrder<F> {
    count: u64,
    open: F,
}

impl<T, I, F> ParallelIterator for InOrder<F>
where
    T: Send,
    I: Iterator<Item = Result<T>>,
    F: Fn(u64) -> Result<I> + Send + Sync,
{
    type Item = Result<T>;

    fn drive_unindexed<C: UnindexedConsumer<Result<T>>>(self, consumer: C) -> C::Result {
        let joined = consumer.split_off_left().into_folder().complete();
        let results = Joiner { joined: Some(joined), next: 0, waiting: BTreeMap::new() };
        let results = Mutex::new((consumer.split_off_left(), results));
        let claims = Mutex::new((consumer, 0..self.count));
        let claim = || {
            let (consumer, indexes) = &mut *lock(&claims);
            let index = if consumer.full() { None } else { indexes.next() };
            index.map(|index| (index, consumer.split_off_left()))
        };
        let work = |_: &rayon::Scope<'_>| {
            while let Some((index, consumer)) = claim() {
                let folder = match (self.open)(index) {
                    Ok(items) => consumer.into_folder().consume_iter(items),
                    Err(error) => consumer.into_folder().consume(Err(error)),
                };
                Joiner::add(&results, index, folder.complete());
            }
        };
        let threads = self.count.min(rayon::current_num_threads() as u64);
        rayon::scope(|scope| (0..threads).for_each(|_| scope.spawn(work)));
        let (_, results) = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.joined.expect("every thread puts the result back before it ends")
    }
}

/// Reduces the results of the splits from left to right, as they come in.
struct Joiner<T> {
    /// The result of the splits before `next`. A thread takes it out while it reduces.
    joined: Option<T>,
    next: u64,
    waiting: BTreeMap<u64, T>,
}

impl<T> Joiner<T> {
    fn add<Item, C>(shared: &Mutex<(C, Self)>, index: u64, result: T)
    where
        C: UnindexedConsumer<Item, Result = T>,
    {
        let mut guard = lock(shared);
        guard.1.waiting.insert(index, result);
        let Some(mut joined) = guard.1.joined.take() else { return };
        while let (consumer, this) = &mut *guard
            && let Some(right) = this.waiting.remove(&this.next)
        {
            this.next += 1;
            let reducer = consumer.to_reducer();
            // The caller's code may run rayon jobs of its own, so no lock is held round it.
            drop(guard);
            joined = reducer.reduce(joined, right);
            guard = lock(shared);
        }
        guard.1.joined = Some(joined);
    }
}
