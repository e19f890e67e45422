//! The table of CPUs.

use std::fs::File;
use std::io::Write;

use tracenom::SchedReader;
use tracenom::analysis::sched::{CpuLoad, Load, loads};
use tracenom::sched::Timestamp;

use crate::common::{self, Console, ms};
use crate::options::Options;

const MOST_NAMED: usize = 3;

pub fn report(
    reader: SchedReader<File>,
    options: &Options,
    console: &mut Console,
) -> common::Result {
    let (mut stream, mut tables) = (loads(reader.into_events(), options.window), 0);
    // Each table is printed as its recording ends, so that none is held.
    let (mut out, mut printed) = (std::io::stdout(), Ok(()));
    let fatal = console.drain(&mut stream, |load| {
        tables += 1;
        if printed.is_ok() {
            printed = print_table(load, options.rows, &mut out);
        }
    })?;
    printed?;
    let lack = match stream.coverage() {
        coverage if coverage.recordings == 0 => common::NO_SWITCHES,
        coverage if coverage.covered.is_empty() => "this trace does not name its CPUs",
        _ => "no recording lies between `--from` and `--to`",
    };
    console.conclude(fatal, (tables == 0).then_some(lack))?;
    let legend = "queue: the threads that waited, without the one that ran; >= where the trace may not show them all";
    Ok(writeln!(console.out, "{legend}\n{}", stream.coverage())?)
}

fn print_table(load: &Load, most: usize, out: &mut impl Write) -> common::Result {
    let (start, end) = (Timestamp::Nanos(load.start), Timestamp::Nanos(load.end));
    writeln!(out, "recording {}, from {start} to {end}", u64::from(load.recording) + 1)?;
    writeln!(
        out,
        "{:<4} {:>11} {:>11} {:>11} {:>8} {:>10} {:>9}  ran most (ms)",
        "cpu", "busy ms", "idle ms", "unknown ms", "switches", "mean queue", "max queue"
    )?;
    let mean = |row: &CpuLoad| row.queue.map_or(-1.0, |queue| queue.mean());
    let mut rows: Vec<_> = load.cpus.iter().collect();
    rows.sort_by(|a, b| mean(b).total_cmp(&mean(a)).then(b.busy_time.cmp(&a.busy_time)));
    rows.iter().take(most).try_for_each(|row| print_row(row, out))?;
    Ok(writeln!(out, "{} CPUs\n", rows.len())?)
}

fn print_row(row: &CpuLoad, out: &mut impl Write) -> common::Result {
    let CpuLoad { cpu, switches, .. } = row;
    let [busy, idle, unknown] = [row.busy_time, row.idle_time, row.unknown_time].map(ms);
    let Some(queue) = row.queue else {
        return Ok(writeln!(
            out,
            "{cpu:<4} {0:>11} {0:>11} {unknown:>11.3} {switches:>8} {1:>10} {1:>9}",
            "-", "unknown"
        )?);
    };
    // A lower bound is rounded down, so that it stays one.
    let (bound, mean) = match queue.is_lower_bound {
        true => (">=", (queue.mean() * 1e3).floor() / 1e3),
        false => ("", queue.mean()),
    };
    let (mean, max) = (format!("{bound}{mean:.3}"), format!("{bound}{}", queue.max));
    write!(
        out,
        "{cpu:<4} {busy:>11.3} {idle:>11.3} {unknown:>11.3} {switches:>8} {mean:>10} {max:>9}"
    )?;
    for runner in row.threads.iter().take(MOST_NAMED) {
        write!(out, "  {} {:.3}", runner.thread, ms(runner.time))?;
    }
    Ok(writeln!(out)?)
}
