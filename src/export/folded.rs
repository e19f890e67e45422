//! Off-CPU time as folded stacks.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::hash::{BuildHasher, Hasher};
use std::io::{self, BufWriter, Write};

use foldhash::HashMap;

use crate::analysis::sched::{Activity, Interval};
use crate::name::{Escaped, Name};
use crate::sched::Stack;

/// Blocked time by thread name and call stack, in the form that inferno and flamegraph.pl read.
///
/// It holds each distinct line once, up to 128 MiB. The time of any more is in the line
/// `[other stacks]`.
///
/// ```
/// use tracenom::analysis::sched::intervals;
///
/// let reader = tracenom::SchedReader::open("tests/data/sched/perf-awkward-compact-stacks.txt")?;
/// let mut stacks = tracenom::export::FoldedStacks::new();
/// for interval in intervals(reader.into_events()) {
///     stacks.add(&interval?);
/// }
/// let mut text = vec![];
/// stacks.write(&mut text)?;
/// assert!(String::from_utf8(text)?.contains(";do_nanosleep;schedule;__schedule "));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct FoldedStacks {
    /// The place in `nanos` of each line.
    rows: BTreeMap<Box<str>, usize>,
    row_bytes: usize,
    nanos: Vec<u64>,
    /// The rows of the stacks that were seen lately, by their hash. It saves folding each again.
    seen: HashMap<u64, Seen>,
    seen_bytes: usize,
}

/// The most memory for lines, and what each takes besides its text.
const MAX_ROW_BYTES: usize = 128 << 20;
const ROW_BYTES: usize = 64;

/// The line for the stacks that come after that.
const OTHER_STACKS: &str = "[other stacks]";

/// The most memory for the stacks that were seen lately. Past it they are forgotten.
const MAX_SEEN_BYTES: usize = 4 << 20;

#[derive(Clone, Debug)]
struct Seen {
    comm: Name,
    stack: Stack,
    function: Name<32>,
    row: usize,
}

impl FoldedStacks {
    /// No stacks yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Counts an interval, if the trace proves that its thread was blocked in it. One that was still
    /// open at the end counts up to there.
    #[inline]
    pub fn add(&mut self, interval: &Interval) {
        let (Activity::Blocked { stack, .. }, true) = (&interval.activity, interval.is_proven())
        else {
            return;
        };
        let comm = &interval.thread.comm;
        let function = interval.blocked_function().map_or(&[][..], |function| function);
        let mut hasher = self.seen.hasher().build_hasher();
        hasher.write(comm);
        stack.hash_identity(&mut hasher);
        if !function.is_empty() {
            hasher.write(function);
        }
        let hash = hasher.finish();
        let row = match self.seen.get(&hash) {
            Some(seen)
                if seen.comm.is_same(comm)
                    && seen.stack.is_identical(stack)
                    && seen.function.as_bytes() == function =>
            {
                seen.row
            }
            _ => self.find_row(hash, comm, stack, function),
        };
        self.nanos[row] = self.nanos[row].saturating_add(interval.duration());
    }

    #[cold]
    fn find_row(&mut self, hash: u64, comm: &Name, stack: &Stack, function: &[u8]) -> usize {
        let mut line = fold(comm, stack, function);
        if self.row_bytes > MAX_ROW_BYTES && !self.rows.contains_key(&*line) {
            line = OTHER_STACKS.to_owned();
        }
        let bytes = line.len() + ROW_BYTES;
        let row = *self.rows.entry(line.into()).or_insert(self.nanos.len());
        if row == self.nanos.len() {
            self.nanos.push(0);
            self.row_bytes += bytes;
        }
        if self.seen_bytes > MAX_SEEN_BYTES {
            self.seen.clear();
            self.seen_bytes = 0;
        }
        self.seen_bytes += size_of::<Seen>() + stack.bytes() + function.len();
        self.seen.insert(
            hash,
            Seen { comm: comm.clone(), stack: stack.clone(), function: function.into(), row },
        );
        row
    }

    /// Whether no interval has counted.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Writes a line for each stack: the thread's name, its frames from the outermost, and the time
    /// in microseconds. With no stack, the only frame is the
    /// [blocked function](Interval::blocked_function), if the trace names one.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        self.write_to(&mut out)
    }

    fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        for (line, &row) in &self.rows {
            writeln!(out, "{line} {}", self.nanos[row].saturating_add(500) / 1000)?;
        }
        out.flush()
    }
}

fn fold(comm: &Name, stack: &Stack, function: &[u8]) -> String {
    let mut line = escaped(comm);
    if stack.is_empty() && !function.is_empty() {
        let _ = write!(line, ";{}", escaped(function));
    }
    for frame in stack.frames().collect::<Vec<_>>().iter().rev() {
        let _ = match (frame.symbol, frame.module) {
            (Some(symbol), _) => write!(line, ";{}", escaped(symbol)),
            (None, Some(module)) => write!(line, ";[{}]", escaped(module)),
            (None, None) => write!(line, ";[unknown]"),
        };
    }
    line
}

/// A name that cannot pass for two frames, a comment, or a count, and that no reader trims.
fn escaped(name: &[u8]) -> String {
    let mut text = Escaped(name).to_string().replace(';', r"\x3b");
    if let Some((words, last)) = text.rsplit_once(' ')
        && last.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
    {
        text = format!(r"{words}\x20{last}");
    }
    match text.as_bytes() {
        [] => "[empty]".to_owned(),
        // These stand for what has no name.
        b"[empty]" | b"[unknown]" | b"[other stacks]" => format!(r"\x5b{}", &text[1..]),
        [first @ (b'#' | b' '), ..] => format!(r"\x{first:02x}{}", &text[1..]),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_cannot_change_the_shape_of_its_line() {
        let names = ["a;b\n", "Decoder 12", "trail ", "# x", "", "Web Content"];
        assert_eq!(
            [r"a\x3bb", "[empty]"].map(|it| super::escaped(it.as_bytes())),
            [r"a\\x3bb", r"\x5bempty]"]
        );
        let escaped =
            [r"a\x3bb\n", r"Decoder\x2012", r"trail\x20", r"\x23 x", "[empty]", "Web Content"];
        assert_eq!(names.map(|name| super::escaped(name.as_bytes())), escaped);
    }
}
