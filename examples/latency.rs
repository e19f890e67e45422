//! `latency FILE`: each thread's run time, blocked time and waits for a CPU, then the worst waits with their causes.

mod common;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use common::ms;
use lexopt::prelude::*;
use tracenom::analysis::sched::{
    Activity, Interval, Summary, ThreadFilter, ThreadSummary, Wait, Window, WorstWaits,
};
use tracenom::sched::Timestamp;

const USAGE: &str = "usage: latency FILE [--thread TID|NAME]... [--from SECONDS] [--to SECONDS] [--worst N] [--rows N] [--kallsyms FILE]";

struct Options {
    path: OsString,
    kallsyms: Option<OsString>,
    threads: ThreadFilter,
    window: Window,
    worst: usize,
    rows: usize,
}

impl Options {
    fn parse() -> common::Result<Self> {
        let (mut path, mut threads, mut from, mut to) = (None, ThreadFilter::new(), None, None);
        let (mut worst, mut rows, mut kallsyms) = (10, usize::MAX, None);
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Long("thread") => threads.add(&parser.value()?.string()?),
                Long("from") => from = Some(parser.value()?.string()?),
                Long("to") => to = Some(parser.value()?.string()?),
                Long("worst") => worst = parser.value()?.parse()?,
                Long("rows") => rows = parser.value()?.parse()?,
                Long("kallsyms") => kallsyms = Some(parser.value()?),
                Value(value) if path.is_none() => path = Some(value),
                _ => return Err(USAGE.into()),
            }
        }
        let window = Window::in_seconds(from.as_deref(), to.as_deref())?;
        Ok(Self { path: path.ok_or(USAGE)?, kallsyms, threads, window, worst, rows })
    }
}

fn main() -> ExitCode {
    common::run(|console| {
        let options = Options::parse()?;
        let reader = common::open_sched(&options.path, options.kallsyms.as_deref())?;
        let (mut summary, mut worst) = (Summary::new(), WorstWaits::new(options.worst));
        let coverage = console.intervals(reader, |interval| {
            let is_shown =
                options.window.overlaps(interval) && options.threads.matches(&interval.thread);
            if is_shown {
                summary.add(&options.window.clip(interval));
            }
            if is_shown || matches!(interval.activity, Activity::Running { .. }) {
                worst.add(interval);
            }
        })?;

        let out = &mut console.out;
        let is_measured = |row: &&ThreadSummary| {
            row.switches + row.waits.count() + row.blocked_time > 0 || still_active(row).is_some()
        };
        let mut rows: Vec<_> = summary.threads().filter(is_measured).collect();
        if rows.is_empty() {
            writeln!(out, "{coverage}")?;
            return Err(
                "no interval to show: the trace proves none, or the filters leave none".into()
            );
        }
        rows.sort_by_key(|row| {
            let open_wait =
                still_active(row).filter(|it| matches!(it.activity, Activity::Runnable { .. }));
            let longest = row.waits.max().max(open_wait.map_or(0, Interval::duration));
            std::cmp::Reverse((longest, row.run_time))
        });
        writeln!(
            out,
            "{:<24} {:>11} {:>11} {:>8} {:>7} {:>9} {:>9} {:>9} {:>9}",
            "thread",
            "run ms",
            "blocked ms",
            "switches",
            "waits",
            "mean ms",
            "p50 ms",
            "p99 ms",
            "max ms"
        )?;
        rows.iter().take(options.rows).try_for_each(|row| print_row(row, out))?;
        writeln!(out, "{} threads\n\n{coverage}\n\nworst waits", rows.len())?;
        worst.into_waits().iter().try_for_each(|wait| print_wait(wait, out))
    })
}

/// The run or the wait that the thread was in when the recording ended.
fn still_active(row: &ThreadSummary) -> Option<&Interval> {
    let is_active =
        |it: &&Interval| it.duration() > 0 && !matches!(it.activity, Activity::Blocked { .. });
    row.open_at_end.as_deref().filter(is_active)
}

fn print_row(row: &ThreadSummary, out: &mut impl Write) -> common::Result {
    let ThreadSummary { thread, run_time, blocked_time, switches, waits, .. } = row;
    let (run, blocked) = (ms(*run_time), ms(*blocked_time));
    write!(out, "{thread:<24} {run:>11.3} {blocked:>11.3} {switches:>8} {:>7}", waits.count())?;
    for time in [waits.mean(), waits.percentile(50.0), waits.percentile(99.0), waits.max()] {
        match waits.count() {
            0 => write!(out, " {:>9}", "-")?,
            _ => write!(out, " {:>9.3}", ms(time))?,
        }
    }
    if let Some(open) = still_active(row) {
        let verb = if matches!(open.activity, Activity::Running { .. }) { "ran" } else { "waited" };
        write!(out, "  then {verb} at least {:.3} ms", ms(open.duration()))?;
    }
    Ok(writeln!(out)?)
}

fn print_wait(wait: &Wait, out: &mut impl Write) -> common::Result {
    let Interval { thread, prio, start, line, activity: Activity::Runnable { cause, .. }, .. } =
        &wait.interval
    else {
        return Ok(());
    };
    let bound = if wait.interval.is_lower_bound() { "at least " } else { "" };
    let (time, start) =
        (format!("{bound}{:.3}", ms(wait.interval.duration())), Timestamp::Nanos(*start));
    writeln!(out, "{time:>9} ms  {thread} prio {prio}, at {start} (line {line}), {cause}")?;
    common::print_holders(wait, out)
}
