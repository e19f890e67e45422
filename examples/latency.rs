//! `latency FILE`: each thread's run time and waits for a CPU, then the worst waits with their causes.

mod common;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use lexopt::prelude::*;
use tracenom::analysis::sched::{Activity, Interval, Summary, Wait, WorstWaits};
use tracenom::sched::Timestamp;

const USAGE: &str = "usage: latency FILE [--thread TID|NAME]... [--from SECONDS] [--to SECONDS] [--worst N] [--rows N]";

struct Options {
    path: OsString,
    /// Thread ids, or parts of names.
    threads: Vec<String>,
    from: u64,
    to: u64,
    worst: usize,
    rows: usize,
}

impl Options {
    fn parse() -> common::Result<Self> {
        let mut it = Self {
            path: "".into(),
            threads: vec![],
            from: 0,
            to: u64::MAX,
            worst: 10,
            rows: usize::MAX,
        };
        let nanos = |seconds: f64| (seconds * 1e9).round() as u64;
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Long("thread") => it.threads.push(parser.value()?.string()?),
                Long("from") => it.from = nanos(parser.value()?.parse()?),
                Long("to") => it.to = nanos(parser.value()?.parse()?),
                Long("worst") => it.worst = parser.value()?.parse()?,
                Long("rows") => it.rows = parser.value()?.parse()?,
                Value(path) if it.path.is_empty() => it.path = path,
                _ => return Err(USAGE.into()),
            }
        }
        if it.path.is_empty() { Err(USAGE.into()) } else { Ok(it) }
    }

    /// An interval counts if it ends in the window.
    fn keeps(&self, Interval { thread, end, .. }: &Interval) -> bool {
        let is_named = |it: &String| match it.parse::<i32>() {
            Ok(tid) => tid == thread.tid,
            Err(_) => bstr::ByteSlice::contains_str(thread.comm.as_bytes(), it),
        };
        (self.from..=self.to).contains(end)
            && (self.threads.is_empty() || self.threads.iter().any(is_named))
    }
}

fn main() -> ExitCode {
    common::run(|console| {
        let options = Options::parse()?;
        let (mut summary, mut worst) = (Summary::new(), WorstWaits::new(options.worst));
        console.intervals(&options.path, |interval| {
            let is_kept = options.keeps(interval);
            if is_kept {
                summary.add(interval);
            }
            if is_kept || matches!(interval.activity, Activity::Running { .. }) {
                worst.add(interval);
            }
        })?;
        if summary.threads().len() == 0 {
            return Err(
                "no interval to show: the trace has too few switches, or the filters leave none"
                    .into(),
            );
        }

        let out = &mut console.out;
        let mut rows: Vec<_> = summary.threads().collect();
        rows.sort_by_key(|row| std::cmp::Reverse((row.waits.max(), row.run_time)));
        writeln!(
            out,
            "{:<24} {:>11} {:>8} {:>7} {:>9} {:>9} {:>9} {:>9}",
            "thread", "run ms", "switches", "waits", "mean ms", "p50 ms", "p99 ms", "max ms"
        )?;
        for row in rows.iter().take(options.rows) {
            let waits = &row.waits;
            write!(
                out,
                "{:<24} {:>11.3} {:>8} {:>7}",
                row.thread,
                ms(row.run_time),
                row.switches,
                waits.count()
            )?;
            for time in [waits.mean(), waits.percentile(50.0), waits.percentile(99.0), waits.max()]
            {
                write!(out, " {:>9.3}", ms(time))?;
            }
            writeln!(out)?;
        }
        writeln!(
            out,
            "{} threads; {} incomplete intervals left out",
            rows.len(),
            summary.incomplete()
        )?;
        writeln!(out, "\nworst waits")?;
        worst.into_waits().iter().try_for_each(|wait| print_wait(wait, out))
    })
}

fn print_wait(wait: &Wait, out: &mut impl Write) -> common::Result {
    let Interval { thread, prio, start, line, activity: Activity::Runnable { cause, cpu }, .. } =
        &wait.interval
    else {
        return Ok(());
    };
    let (time, start) = (ms(wait.interval.duration()), Timestamp::Nanos(*start));
    writeln!(out, "{time:>9.3} ms  {thread} prio {prio}, at {start} (line {line}), {cause}")?;
    let Some(cpu) = cpu else { return Ok(()) };
    for it in &wait.holders {
        writeln!(out, "{:>18.3} ms  CPU {cpu} ran {} prio {}", ms(it.time), it.thread, it.prio)?;
    }
    if wait.unaccounted() > 0 {
        writeln!(out, "{:>18.3} ms  CPU {cpu} is unaccounted for", ms(wait.unaccounted()))?;
    }
    Ok(())
}

fn ms(nanos: u64) -> f64 {
    nanos as f64 / 1e6
}
