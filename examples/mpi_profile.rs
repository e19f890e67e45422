//! `mpi_profile FILE`: who held up whom, time by state and rank, imbalance, and traffic between ranks.

mod common;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use lexopt::prelude::*;
use tracenom::analysis::mpi::{
    Blame, BlameReport, Charge, Delay, Extent, LaneTimes, Legend, MpiTrace, Profile, Report, Times,
    UnmatchedStates, Window,
};

const UNKNOWN: &str = "unknown";
const NOT_MEASURED: &str = "not measured";
const USAGE: &str = "usage: mpi_profile FILE [--from SECONDS] [--to SECONDS] [--rows N]";

/// How many causes and waits are shown if `--rows` is not given.
const LEADING_ROWS: usize = 10;

/// How many rows any other table has at most if `--rows` is not given.
const MOST_ROWS: usize = 10_000;

struct Options {
    path: OsString,
    window: Window,
    rows: Option<usize>,
}

impl Options {
    fn parse() -> common::Result<Self> {
        let (mut path, mut rows, mut from, mut to) = (None, None, f64::NEG_INFINITY, f64::INFINITY);
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Long("from") => from = parser.value()?.parse()?,
                Long("to") => to = parser.value()?.parse()?,
                Long("rows") => rows = Some(parser.value()?.parse()?),
                Value(value) if path.is_none() => path = Some(value),
                _ => return Err(USAGE.into()),
            }
        }
        Ok(Self { path: path.ok_or(USAGE)?, window: Window::new(from, to)?, rows })
    }
}

fn main() -> ExitCode {
    common::run(|console| {
        let Options { path, window, rows } = Options::parse()?;
        let leading = rows.unwrap_or(LEADING_ROWS);
        let mut trace = MpiTrace::new(common::open_seekable(&path)?)?.with_window(window);
        let (mut profile, mut blame) = (Profile::new(), Blame::new(leading));
        while let Some(item) = trace.next() {
            if let Some(item) = &console.check(item) {
                profile.add_within(item, window);
                blame.add(item, trace.legend());
            }
        }
        let blame = blame.finish(trace.legend())?;
        console.check(profile.check_limits());
        let (report, out) = (profile.report(trace.legend()), &mut console.out);
        report.check_finite()?;
        // The states share the rows of one table for their ranks.
        let ranks = rows.unwrap_or(MOST_ROWS.div_ceil(report.states.len().max(1)));
        let rows = rows.unwrap_or(MOST_ROWS);
        coverage(&report, out)?;
        causes(&blame, trace.legend(), leading, out)?;
        lanes(&report, rows, out)?;
        states(&report, rows, ranks, out)?;
        traffic(&report, rows, out)?;
        Ok(unmatched(&report, rows, out)?)
    })
}

/// Prints the first `rows` of a table, and how many more it has.
fn table<T, W: Write>(
    all: &[T],
    rows: usize,
    out: &mut W,
    mut row: impl FnMut(&T, &mut W) -> io::Result<()>,
) -> io::Result<()> {
    all.iter().take(rows).try_for_each(|it| row(it, out))?;
    match all.len().saturating_sub(rows) {
        0 => Ok(()),
        more => writeln!(out, "  and {more} more"),
    }
}

fn causes(
    blame: &BlameReport,
    legend: &Legend,
    rows: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    if blame.calls == 0 {
        return writeln!(out, "who held up whom: no MPI call that can wait is logged here\n");
    } else if blame.causes.is_empty() {
        writeln!(out, "who held up whom: no wait can be charged to a rank")?;
    } else {
        writeln!(out, "{:<12} {:>15} {:>13}", "late rank", "others waited s", "inferred s")?;
        table(&blame.causes, rows, out, |it, out| {
            writeln!(out, "{:<12} {:>15.6} {:>13.6}", it.rank, it.time, it.inferred)
        })?;
        writeln!(out, "\nlate rank    held up  as                 waits      waited s")?;
        table(&blame.charges, rows, out, |it, out| {
            let Charge { cause, waiter, kind, count, time, .. } = it;
            writeln!(out, "{cause:<12} {waiter:<8} {kind:<13} {count:>10} {time:>13.6}")
        })?;
        writeln!(out, "\nworst waits")?;
        for Delay { cause, waiter, kind, call, start, time, is_inferred, .. } in &blame.worst {
            let (call, note) = (&legend[*call], if *is_inferred { ", inferred" } else { "" });
            write!(out, "{time:>13.6} s from {start:.6}: rank {waiter} in {call}")?;
            writeln!(out, " waited for rank {cause} ({kind}{note})")?;
        }
    }
    if !blame.uncharged.is_empty() {
        writeln!(out, "\n{:>13} {:>10}  because", "not charged s", "calls")?;
    }
    for it in &blame.uncharged {
        writeln!(out, "{:>13.6} {:>10}  {}", it.time, it.calls, it.reason)?;
    }
    if blame.clock_error > 0.0 {
        let error = blame.clock_error;
        writeln!(
            out,
            "\nthe clocks differ by at least {error:.9} s: any wait may be that far out"
        )?;
    }
    writeln!(out)
}

/// A figure that records beyond those read could only add to.
fn total(report: &Report, figure: impl Display) -> String {
    let bound = if report.coverage.extent == Extent::Whole { "" } else { ">=" };
    format!("{bound}{figure:.6}")
}

/// A time that is left when others are taken from it. Records lost from within it would make it less.
fn remainder(report: &Report, seconds: f64) -> String {
    match report.coverage.extent {
        Extent::Whole | Extent::Cut => total(report, seconds),
        _ => UNKNOWN.into(),
    }
}

fn ratio(ratio: Option<f64>) -> String {
    ratio.map_or(UNKNOWN.into(), |it| format!("{it:.2}"))
}

fn lane_title(report: &Report) -> &'static str {
    if report.coverage.lacks_line_maps { "line" } else { "rank" }
}

fn has_several_worlds(report: &Report) -> bool {
    report.lanes.windows(2).any(|it| it[0].lane.process.world != it[1].lane.process.world)
}

fn coverage(report: &Report, out: &mut impl Write) -> io::Result<()> {
    if report.coverage.lacks_ranks {
        writeln!(out, "partial: this is one rank's own file, and the other ranks are not in it\n")?;
    }
    if report.coverage.lacks_line_maps {
        writeln!(out, "partial: the table of ranks is lost, so lines of the log stand for them\n")?;
    }
    let why = match report.coverage.extent {
        Extent::Whole => return Ok(()),
        Extent::Cut => "the log ends early",
        Extent::Damaged => "some of the log's records are lost",
        _ => "the analysis stopped at a limit",
    };
    writeln!(out, "partial: {why}, so the figures marked >= are lower bounds\n")
}

fn lanes(report: &Report, rows: usize, out: &mut impl Write) -> io::Result<()> {
    type Column = (&'static str, fn(&LaneTimes) -> f64);
    let mut extras: Vec<Column> =
        vec![("MPE writes s", |it| it.logging), ("open calls s", |it| it.unfinished)];
    extras.retain(|(_, time)| report.lanes.iter().any(|it| time(it) > 0.0));

    write!(
        out,
        "{:<12} {:>13} {:>13} {:>13}",
        lane_title(report),
        "span s",
        "in MPI s",
        "outside MPI s"
    )?;
    extras.iter().try_for_each(|(title, _)| write!(out, " {title:>13}"))?;
    writeln!(out)?;
    table(&report.lanes, rows, out, |it, out| {
        let [inside, outside] = match report.coverage.extent {
            _ if it.is_mpi_measured => {
                [total(report, it.in_mpi), remainder(report, it.outside_mpi)]
            }
            Extent::Whole => [NOT_MEASURED; 2].map(String::from),
            _ => [UNKNOWN; 2].map(String::from),
        };
        let span = total(report, it.end - it.start);
        write!(out, "{:<12} {span:>13} {inside:>13} {outside:>13}", it.lane)?;
        extras.iter().try_for_each(|(_, time)| write!(out, " {:>13}", total(report, time(it))))?;
        writeln!(out)
    })?;

    let is_measured = report.lanes.iter().any(|it| it.is_mpi_measured);
    let headline = match report.imbalance {
        None if report.coverage.is_whole() && !is_measured => NOT_MEASURED.into(),
        imbalance => ratio(imbalance),
    };
    writeln!(out, "imbalance outside MPI (maximum over mean): {headline}")?;
    if has_several_worlds(report) {
        table(&report.imbalance_by_world, rows, out, |it, out| {
            writeln!(out, "  world {}: {:.2}", it.world, it.ratio)
        })?;
    }
    Ok(())
}

fn states(report: &Report, rows: usize, ranks: usize, out: &mut impl Write) -> io::Result<()> {
    let columns = |it: &Times| {
        let [count, inclusive] = [total(report, it.count), total(report, it.inclusive)];
        format!("{count:>10} {inclusive:>13} {:>13}", remainder(report, it.exclusive))
    };
    writeln!(
        out,
        "\n{:<28} {:>10} {:>13} {:>13} {:>9}",
        "state", "count", "inclusive s", "exclusive s", "imbalance"
    )?;
    table(&report.states, rows, out, |state, out| {
        let (name, imbalance) = (state.name.escaped(), ratio(state.imbalance));
        writeln!(out, "{name:<28} {} {imbalance:>9}", columns(&state.total))?;
        if state.imbalance_by_world.len() > 1 {
            table(&state.imbalance_by_world, ranks, out, |it, out| {
                writeln!(out, "  world {:<59} {:>9.2}", it.world, it.ratio)
            })?;
        }
        table(&state.lanes, ranks, out, |(lane, times), out| {
            writeln!(out, "  {} {lane:<21} {}", lane_title(report), columns(times))
        })
    })
}

fn traffic(report: &Report, rows: usize, out: &mut impl Write) -> io::Result<()> {
    let columns = |messages: u64, bytes: u64, without_size: u64| {
        let bytes = match without_size {
            0 => total(report, bytes),
            _ if without_size == messages => UNKNOWN.into(),
            _ => format!(">={bytes}"),
        };
        format!("{:>10} {bytes:>15}", total(report, messages))
    };
    writeln!(out, "\n{:<8} {:<8} {:>10} {:>15}", "from", "to", "messages", "bytes")?;
    table(&report.traffic, rows, out, |it, out| {
        let columns = columns(it.messages, it.bytes, it.without_size);
        writeln!(out, "{:<8} {:<8} {columns}", it.from, it.to)
    })?;
    table(&report.unpaired_sends, rows, out, |it, out| {
        let to = it.to.map_or(UNKNOWN.into(), |it| it.to_string());
        let columns = columns(it.messages, it.bytes, it.without_size);
        writeln!(out, "{:<8} {to:<8} {columns}  paired with no receive", it.from)
    })
}

fn unmatched(report: &Report, rows: usize, out: &mut impl Write) -> io::Result<()> {
    write!(out, "\nunmatched starts, ends, sends and receives: ")?;
    if report.coverage.extent == Extent::Stopped {
        return writeln!(out, "{UNKNOWN}");
    }
    writeln!(out, "{}", report.unmatched)?;
    let mut line = |count: u64, what: &str| match count {
        0 => Ok(()),
        _ => writeln!(out, "{count:>10} {what}"),
    };
    line(report.unmatched_sends, "sends with no receive")?;
    line(report.unmatched_receives, "receives with no send")?;
    table(&report.unmatched_states, rows, out, |it, out| {
        let UnmatchedStates { name, starts, ends, .. } = it;
        let (count, name) = (starts + ends, name.escaped());
        writeln!(out, "{count:>10} of {name}: {starts} with no end, {ends} with no start")
    })
}
