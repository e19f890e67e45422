//! Off-CPU time as folded stacks.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, BufWriter, Write};

use foldhash::HashMap;

use crate::analysis::sched::{Activity, Interval};
use crate::name::{Escaped, Name};
use crate::sched::Stack;

/// Blocked time by thread name and call stack, in the form that inferno and flamegraph.pl read.
///
/// It holds each distinct stack once.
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
pub struct FoldedStacks(HashMap<Name, Blocked>);

/// Nanoseconds by the text of the stack. Most traces have none, and `memcmp` is slow on an empty key.
#[derive(Clone, Debug, Default)]
struct Blocked {
    without_stack: Option<u64>,
    by_stack: HashMap<Box<[u8]>, u64>,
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
        let blocked = match self.0.get_mut(&interval.thread.comm) {
            Some(blocked) => blocked,
            None => self.0.entry(interval.thread.comm.clone()).or_default(),
        };
        let nanos = match stack.text() {
            [] => blocked.without_stack.get_or_insert(0),
            text => match blocked.by_stack.get_mut(text) {
                Some(nanos) => nanos,
                None => blocked.by_stack.entry(text.into()).or_default(),
            },
        };
        *nanos = nanos.saturating_add(interval.duration());
    }

    /// Whether no interval has counted.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Writes a line for each stack: the thread's name, its frames from the outermost, and the time
    /// in microseconds. With no stacks in the trace, a line has only the name.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        self.write_to(&mut out)
    }

    fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut lines = BTreeMap::<String, u64>::new();
        for (comm, blocked) in &self.0 {
            let stacks =
                blocked.by_stack.iter().map(|(text, &nanos)| (Stack::new(text.clone()), nanos));
            for (stack, nanos) in
                stacks.chain(blocked.without_stack.map(|it| (Stack::default(), it)))
            {
                let total = lines.entry(fold(comm, &stack)).or_default();
                *total = total.saturating_add(nanos);
            }
        }
        let mut out = BufWriter::new(out);
        for (line, nanos) in lines {
            writeln!(out, "{line} {}", nanos.saturating_add(500) / 1000)?;
        }
        out.flush()
    }
}

fn fold(comm: &Name, stack: &Stack) -> String {
    let mut line = escaped(comm);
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
        [first @ (b'#' | b' '), ..] => format!(r"\x{first:02x}{}", &text[1..]),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_cannot_change_the_shape_of_its_line() {
        let names = ["a;b\n", "Decoder 12", "trail ", "# x", "", "Web Content"];
        let escaped =
            [r"a\x3bb\n", r"Decoder\x2012", r"trail\x20", r"\x23 x", "[empty]", "Web Content"];
        assert_eq!(names.map(|name| super::escaped(name.as_bytes())), escaped);
    }
}
