//! The table of threads or processes, and the worst waits.

use std::cmp::Reverse;
use std::fmt::Display;
use std::fs::File;
use std::io::Write;

use tracenom::SchedReader;
use tracenom::analysis::sched::{
    Activity, Interval, ProcessSummary, Summary, ThreadSummary, Wait, WorstWaits,
};
use tracenom::sched::Timestamp;

use crate::common::{self, Console, ms};
use crate::options::{By, Options};

pub fn report(
    reader: SchedReader<File>,
    options: &Options,
    console: &mut Console,
) -> common::Result {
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
    if !summary.threads().any(is_measured) {
        writeln!(out, "{coverage}")?;
        return Err("no interval to show: the trace proves none, or the filters leave none".into());
    }
    match options.by {
        By::Process => print_processes(&summary, options.rows, out)?,
        _ => print_threads(&summary, options.rows, out)?,
    }
    writeln!(out, "\n{coverage}\n\nworst waits")?;
    worst.into_waits().iter().try_for_each(|wait| print_wait(wait, out))
}

fn print_threads(summary: &Summary, most: usize, out: &mut impl Write) -> common::Result {
    let mut rows: Vec<_> = summary.threads().filter(|row| is_measured(row)).collect();
    rows.sort_by_key(|row| worst_first(row));
    print_heading("thread", out)?;
    rows.iter().take(most).try_for_each(|row| print_row(&row.thread, row, out))?;
    Ok(writeln!(out, "{} threads", rows.len())?)
}

fn print_processes(summary: &Summary, most: usize, out: &mut impl Write) -> common::Result {
    let is_shown = |row: &ThreadSummary| row.thread.tid != 0 && is_measured(row);
    if !summary.threads().any(|row| is_shown(row) && row.thread.tgid.is_some()) {
        return Err("this trace tells the process of no thread to show: use perf.data, tracefs's option `record-tgid`, or `perf script -F +pid`".into());
    }
    let mut rows = summary.processes();
    rows.retain(|row| is_shown(&row.total));
    let known = rows.iter().filter(|row| row.tgid.is_some()).count();
    rows.sort_by_key(|row| worst_first(&row.total));
    print_heading("process (threads)", out)?;
    rows.iter().take(most).try_for_each(|row| print_row(process_name(row), &row.total, out))?;
    write!(out, "{known} processes")?;
    if known < rows.len() {
        write!(out, ", and {} threads of unknown process, marked (?)", rows.len() - known)?;
    }
    Ok(writeln!(out)?)
}

fn process_name(row: &ProcessSummary) -> String {
    match row.tgid {
        None => format!("{} (?)", row.total.thread),
        Some(_) if row.has_main_thread() => format!("{} ({})", row.total.thread, row.threads),
        Some(tgid) => format!("[{tgid}] ({})", row.threads),
    }
}

fn is_measured(row: &ThreadSummary) -> bool {
    row.switches + row.waits.count() + row.blocked_time > 0 || still_active(row).is_some()
}

fn worst_first(row: &ThreadSummary) -> impl Ord + use<> {
    let open_wait = still_active(row).filter(|it| matches!(it.activity, Activity::Runnable { .. }));
    Reverse((row.waits.max().max(open_wait.map_or(0, Interval::duration)), row.run_time))
}

fn print_heading(title: &str, out: &mut impl Write) -> common::Result {
    writeln!(
        out,
        "{:<24} {:>11} {:>11} {:>8} {:>7} {:>9} {:>9} {:>9} {:>9}",
        title, "run ms", "blocked ms", "switches", "waits", "mean ms", "p50 ms", "p99 ms", "max ms"
    )?;
    Ok(())
}

/// The run or the wait that the thread was in when the recording ended.
fn still_active(row: &ThreadSummary) -> Option<&Interval> {
    let is_active =
        |it: &&Interval| it.duration() > 0 && !matches!(it.activity, Activity::Blocked { .. });
    row.open_at_end.as_deref().filter(is_active)
}

fn print_row(name: impl Display, row: &ThreadSummary, out: &mut impl Write) -> common::Result {
    let ThreadSummary { run_time, blocked_time, switches, waits, .. } = row;
    let (run, blocked) = (ms(*run_time), ms(*blocked_time));
    write!(out, "{name:<24} {run:>11.3} {blocked:>11.3} {switches:>8} {:>7}", waits.count())?;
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
