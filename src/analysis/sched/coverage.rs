//! The report of what a trace could and could not tell.

use std::collections::BTreeMap;
use std::fmt;

use super::interval::Doubt;

/// What a trace covers, what it lost, and what was left out of the intervals for that.
///
/// It comes from [`Intervals::coverage`](super::Intervals::coverage), and displays as a few lines.
/// Times are nanoseconds.
///
/// ```
/// use tracenom::analysis::sched::intervals;
///
/// let reader = tracenom::SchedReader::open("tests/data/cases/answers/unrecorded-cpu.txt")?;
/// let mut stream = intervals(reader.into_events());
/// stream.by_ref().for_each(drop);
/// let coverage = stream.coverage();
/// assert_eq!((coverage.covered.len(), coverage.cpus), (1, 6));
/// println!("{coverage}");
/// # Ok::<(), tracenom::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Coverage {
    /// How many recordings with switches the file has.
    pub recordings: u32,
    /// The time from the first event to the last, added up over the recordings.
    pub span: u64,
    /// The part of `span` in which every CPU was covered.
    pub whole: u64,
    /// How many CPUs the machine is known to have. It is 0 if the trace does not name them.
    pub cpus: u32,
    /// For each CPU that has any event, the time for which its switches were recorded.
    pub covered: BTreeMap<u32, u64>,
    /// Whether only some threads were recorded. The times above then say little.
    pub is_filtered: bool,
    /// Whether the kernel is one of those that shift every state, which was corrected.
    pub has_shifted_states: bool,
    /// Whether there are wake-up events. Without them, a wait after a wake-up is not measured.
    pub has_wakeups: bool,
    /// Whether there are `sched_migrate_task` events.
    pub has_migrations: bool,
    /// The sleeps that ended with no wake-up in the trace. Each includes its wait for a CPU.
    pub sleeps_without_wakeup: u64,
    /// The notices of lost events.
    pub loss_notices: u64,
    /// The events that those notices count. Some notices give no number.
    pub lost_events: u64,
    /// The places where a CPU's switches do not follow from each other and no notice says why.
    pub breaks: u64,
    /// The lines that could not be read.
    pub damaged_lines: u64,
    /// The events that were too far out of order to be used.
    pub misplaced_events: u64,
    /// How many intervals are not complete, for each reason.
    pub incomplete: BTreeMap<Doubt, u64>,
}

impl Coverage {
    fn write_extent(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "covered: {:.3} ms", self.span as f64 / 1e6)?;
        if self.recordings > 1 {
            write!(f, " in {} recordings", self.recordings)?;
        }
        if self.is_filtered {
            return write!(f, ", of some threads only");
        } else if self.covered.is_empty() {
            return write!(f, ", on CPUs that the trace does not name");
        }
        write!(f, ", on {} of {}", self.covered.len(), counted(self.cpus.into(), "CPU"))?;
        let total: u128 = self.covered.values().map(|&time| u128::from(time)).sum();
        let most = u128::from(self.span) * u128::from(self.cpus);
        if total < most || self.whole < self.span {
            let (share, whole) =
                (percent(total, most), percent(self.whole.into(), self.span.into()));
            write!(f, "; {share} of CPU time, and all CPUs at once for {whole} of the time")?;
        }
        Ok(())
    }

    fn losses(&self) -> Vec<String> {
        let mut losses = vec![];
        match (self.lost_events, counted(self.loss_notices, "notice")) {
            _ if self.loss_notices == 0 => {}
            (0, notices) => losses.push(format!("an unknown number of events in {notices}")),
            (events, notices) => losses.push(format!("{} in {notices}", counted(events, "event"))),
        }
        for (count, what) in [
            (if self.is_filtered { 0 } else { self.breaks }, "unexplained gap"),
            (self.damaged_lines, "damaged line"),
            (self.misplaced_events, "misplaced event"),
        ] {
            losses.extend((count > 0).then(|| counted(count, what)));
        }
        losses
    }

    fn left_out(&self) -> Vec<String> {
        let doubts = self.incomplete.iter().filter(|(doubt, _)| **doubt != Doubt::OpenAtEnd);
        doubts.map(|(doubt, &count)| format!("{} {doubt}", counted(count, "interval"))).collect()
    }

    fn not_measured(&self) -> Vec<String> {
        let mut unknown = vec![];
        if !self.has_wakeups {
            unknown.push(
                "waits after a wake-up, which count as blocked time (no wake-up events)".into(),
            );
        } else if self.sleeps_without_wakeup > 0 {
            let sleeps = counted(self.sleeps_without_wakeup, "sleep");
            unknown.push(format!("the wait after {sleeps} with no recorded wake-up"));
        }
        if !self.has_migrations && !self.is_filtered && self.whole < self.span {
            unknown.push(
                "waits after a preemption while a CPU was not covered (no sched_migrate_task events)".into(),
            );
        }
        unknown
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_extent(f)?;
        let lists = [
            ("lost", self.losses()),
            ("left out", self.left_out()),
            ("not measured", self.not_measured()),
        ];
        for (title, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
            write!(f, "\n{title}: {}", items.join("; "))?;
        }
        if let Some(&open) = self.incomplete.get(&Doubt::OpenAtEnd) {
            write!(f, "\nlower bounds: {} still open at the end", counted(open, "interval"))?;
        }
        if self.has_shifted_states {
            write!(f, "\ncorrected: this kernel reports every task state shifted by one")?;
        }
        Ok(())
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Rounded down, so that only the whole is 100%.
fn percent(part: u128, whole: u128) -> String {
    let tenths = (part * 1000).checked_div(whole).unwrap_or(1000);
    format!("{}.{}%", tenths / 10, tenths % 10)
}
