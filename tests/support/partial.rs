//! Cutting a whole recording as recorders do, and scoring the intervals of what is left.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tracenom::SchedReader;
use tracenom::analysis::sched::{Activity, Interval, intervals};
use tracenom::sched::{Event, EventKind};

/// The tracefs text of a machine with four CPUs, from which nothing is missing.
pub struct Whole<'a> {
    lines: Vec<&'a str>,
    events: Vec<Event>,
    intervals: Vec<Interval>,
}

/// A way in which a recording is partial. Ranges and numbers count events.
#[derive(Clone, Debug)]
pub enum Cut {
    /// Each CPU has lost its events up to a place of its own.
    Overwritten {
        starts: [usize; 4],
        header: Header,
    },
    /// One CPU has lost a stretch. The notice, if there is one, comes ahead of the event `notice`.
    Hole {
        cpu: u32,
        events: Range<usize>,
        notice: Option<usize>,
    },
    Cpus(Range<u32>),
}

/// What a recording says of its overwritten events.
#[derive(Clone, Copy, Debug)]
pub enum Header {
    WithNotices,
    Absent,
    ClaimsNoLoss,
}

/// How the intervals of a partial recording compare with the truth.
#[derive(Debug)]
pub struct Score {
    /// The shares of the time called complete that is false.
    pub false_waiting: f64,
    pub false_blocked: f64,
    pub false_running: f64,
    pub false_among_worst_20: usize,
    /// The share that is kept of the true waits whose two ends are both in the recording.
    pub kept: f64,
}

#[derive(PartialEq, Eq, Hash)]
struct Identity {
    tid: i32,
    span: Range<u64>,
    activity: std::mem::Discriminant<Activity>,
}

fn identity(it: &Interval) -> Identity {
    Identity {
        tid: it.thread.tid,
        span: it.start..it.end,
        activity: std::mem::discriminant(&it.activity),
    }
}

fn complete(text: &str) -> Vec<Interval> {
    let all = intervals(SchedReader::new(text.as_bytes()).into_events()).map(Result::unwrap);
    all.filter(|it| it.is_complete).collect()
}

fn is_wait(it: &&Interval) -> bool {
    matches!(it.activity, Activity::Runnable { .. })
}

impl Score {
    #[track_caller]
    pub fn assert_true(&self, case: impl std::fmt::Debug) {
        let worst_share = self.false_waiting.max(self.false_blocked).max(self.false_running);
        assert!(worst_share < 0.02 && self.false_among_worst_20 <= 1, "{case:?}: {self:?}");
    }

    #[track_caller]
    pub fn assert_true_and_full(&self, case: impl std::fmt::Debug) {
        self.assert_true(&case);
        assert!(self.kept >= 0.9, "{case:?}: {self:?}");
    }
}

impl<'a> Whole<'a> {
    pub fn new(text: &'a str) -> Self {
        let events = SchedReader::new(text.as_bytes()).into_events().map(Result::unwrap).collect();
        Self { lines: text.lines().collect(), events, intervals: complete(text) }
    }

    pub fn len(&self) -> usize {
        self.events.len()
    }

    fn line(&self, event: &Event) -> &str {
        self.lines[event.line as usize - 1]
    }

    /// Scores `cut`, of a recording that lacks the events called `unrecorded` as well.
    pub fn score(&self, cut: &Cut, unrecorded: &[&str]) -> Score {
        let is_kept = |index: usize, cpu: u32| match cut {
            Cut::Overwritten { starts, .. } => index >= starts[cpu as usize],
            Cut::Hole { cpu: lossy, events, .. } => cpu != *lossy || !events.contains(&index),
            Cut::Cpus(cpus) => cpus.contains(&cpu),
        };
        let (mut text, mut lines, mut started) = (String::new(), HashSet::new(), HashSet::new());
        if let Cut::Overwritten { header: Header::WithNotices, .. } = cut {
            text += "# tracer: nop\n# entries-in-buffer/entries-written: 1000/2000   #P:4\n";
        }
        if let Cut::Overwritten { header: Header::ClaimsNoLoss, .. } = cut {
            text += "# tracer: nop\n# entries-in-buffer/entries-written: 1000/1000   #P:4\n";
        }
        let mut switches = HashSet::new();
        for (index, event) in self.events.iter().enumerate() {
            let cpu = event.cpu.unwrap();
            if let Cut::Hole { cpu, notice, .. } = cut
                && *notice == Some(index)
            {
                text += &format!("CPU:{cpu} [LOST 1000 EVENTS]\n");
            }
            if !is_kept(index, cpu) || unrecorded.iter().any(|name| event.name() == name) {
                continue;
            }
            if started.insert(cpu)
                && started.len() > 1
                && matches!(cut, Cut::Overwritten { header: Header::WithNotices, .. })
            {
                text += &format!("##### CPU {cpu} buffer started ####\n");
            }
            text.extend([self.line(event), "\n"]);
            lines.insert(event.line);
            if let EventKind::Switch(switch) = &event.kind {
                switches.insert((switch.next_pid, event.time.unwrap().nanos().unwrap()));
            }
        }
        // Leaving out a kind of event moves the ends of some intervals, so the truth leaves it out too.
        let thinned = (!unrecorded.is_empty()).then(|| {
            let line = |event: &Event| match unrecorded.iter().any(|name| event.name() == name) {
                true => "\n".to_owned(),
                false => format!("{}\n", self.line(event)),
            };
            let header = self.lines[..self.events[0].line as usize - 1].join("\n");
            complete(&format!("{header}\n{}", self.events.iter().map(line).collect::<String>()))
        });
        let truth = thinned.as_ref().unwrap_or(&self.intervals);
        let is_visible = |it: &&Interval| {
            lines.contains(&it.line) && switches.contains(&(it.thread.tid, it.end))
        };
        compare(&complete(&text), truth, truth.iter().filter(is_wait).filter(is_visible))
    }

    /// The threads that have the most intervals, the busiest first.
    pub fn busiest_threads(&self) -> Vec<i32> {
        let mut counts = HashMap::<i32, usize>::new();
        self.intervals.iter().for_each(|it| *counts.entry(it.thread.tid).or_default() += 1);
        let mut tids: Vec<_> = counts.keys().copied().filter(|&tid| tid != 0).collect();
        tids.sort_by_key(|tid| (Reverse(counts[tid]), *tid));
        tids
    }

    /// Scores what the kernel's filter on `tids` keeps. Here `kept` is of all their intervals.
    pub fn score_filter(&self, tids: &[i32]) -> Score {
        let is_kept = |event: &&Event| {
            let named = match &event.kind {
                EventKind::Switch(it) => it.next_pid,
                EventKind::Waking(it) | EventKind::Wakeup(it) | EventKind::WakeupNew(it) => it.pid,
                _ => 0,
            };
            tids.contains(&named) || tids.contains(&event.tid.unwrap())
        };
        let text: String =
            self.events.iter().filter(is_kept).flat_map(|it| [self.line(it), "\n"]).collect();
        let chosen = self.intervals.iter().filter(|it| tids.contains(&it.thread.tid));
        compare(&complete(&format!("cpus=4\n{text}")), &self.intervals, chosen)
    }
}

fn compare<'a>(
    got: &[Interval],
    truth: &[Interval],
    wanted: impl Iterator<Item = &'a Interval>,
) -> Score {
    let truth: HashSet<_> = truth.iter().map(identity).collect();
    let is_false = |it: &&Interval| !truth.contains(&identity(it));
    let false_share = |is_of_kind: fn(&Activity) -> bool| {
        let of_kind = || got.iter().filter(|it| is_of_kind(&it.activity));
        let total: u64 = of_kind().map(Interval::duration).sum();
        of_kind().filter(is_false).map(Interval::duration).sum::<u64>() as f64 / total.max(1) as f64
    };
    let mut worst: Vec<_> = got.iter().filter(is_wait).collect();
    worst.sort_by_key(|it| Reverse(it.duration()));
    let (found, wanted): (HashSet<_>, Vec<_>) =
        (got.iter().map(identity).collect(), wanted.collect());
    assert!(!wanted.is_empty());
    Score {
        false_waiting: false_share(|it| matches!(it, Activity::Runnable { .. })),
        false_blocked: false_share(|it| matches!(it, Activity::Blocked { .. })),
        false_running: false_share(|it| matches!(it, Activity::Running { .. })),
        false_among_worst_20: worst.into_iter().take(20).filter(is_false).count(),
        kept: wanted.iter().filter(|it| found.contains(&identity(it))).count() as f64
            / wanted.len() as f64,
    }
}
