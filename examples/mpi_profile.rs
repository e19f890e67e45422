//! `mpi_profile FILE`: time by state and rank, imbalance, and traffic between ranks.

mod common;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use tracenom::analysis::mpi::{Extent, LaneTimes, MpiTrace, Profile, Report, Times};

const UNKNOWN: &str = "unknown";
const NOT_MEASURED: &str = "not measured";

fn main() -> ExitCode {
    common::run(|console| {
        let [path] = common::arguments("mpi_profile FILE")?;
        let (mut trace, mut profile) =
            (MpiTrace::new(common::open_seekable(&path)?)?, Profile::new());
        for item in &mut trace {
            match item {
                Ok(ref item) => profile.add(item),
                Err(error) => console.report(error),
            }
        }
        let (report, out) = (profile.report(trace.legend()), &mut console.out);
        coverage(&report, out)?;
        lanes(&report, out)?;
        states(&report, out)?;
        Ok(traffic(&report, out)?)
    })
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

fn lanes(report: &Report, out: &mut impl Write) -> io::Result<()> {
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
    for it in &report.lanes {
        let [inside, outside] = match report.coverage.extent {
            _ if it.is_mpi_measured => {
                [total(report, it.in_mpi), remainder(report, it.outside_mpi)]
            }
            Extent::Whole => [NOT_MEASURED; 2].map(String::from),
            _ => [UNKNOWN; 2].map(String::from),
        };
        let span = total(report, it.end - it.start);
        write!(out, "\n{:<12} {span:>13} {inside:>13} {outside:>13}", it.lane)?;
        extras.iter().try_for_each(|(_, time)| write!(out, " {:>13}", total(report, time(it))))?;
    }

    let is_measured = report.lanes.iter().any(|it| it.is_mpi_measured);
    let headline = match report.imbalance {
        None if report.coverage.is_whole() && !is_measured => NOT_MEASURED.into(),
        imbalance => ratio(imbalance),
    };
    writeln!(out, "\nimbalance outside MPI (maximum over mean): {headline}")?;
    if has_several_worlds(report) {
        for it in &report.imbalance_by_world {
            writeln!(out, "  world {}: {:.2}", it.world, it.ratio)?;
        }
    }
    Ok(())
}

fn states(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let columns = |it: &Times| {
        let [count, inclusive] = [total(report, it.count), total(report, it.inclusive)];
        format!("{count:>10} {inclusive:>13} {:>13}", remainder(report, it.exclusive))
    };
    writeln!(
        out,
        "\n{:<28} {:>10} {:>13} {:>13} {:>9}",
        "state", "count", "inclusive s", "exclusive s", "imbalance"
    )?;
    for state in &report.states {
        let (name, imbalance) = (state.name.escaped(), ratio(state.imbalance));
        writeln!(out, "{name:<28} {} {imbalance:>9}", columns(&state.total))?;
        if state.imbalance_by_world.len() > 1 {
            for it in &state.imbalance_by_world {
                writeln!(out, "  world {:<59} {:>9.2}", it.world, it.ratio)?;
            }
        }
        for (lane, times) in &state.lanes {
            writeln!(out, "  {} {lane:<21} {}", lane_title(report), columns(times))?;
        }
    }
    Ok(())
}

fn traffic(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let columns = |messages: u64, bytes: u64, without_size: u64| {
        let bytes = match without_size {
            0 => total(report, bytes),
            _ if without_size == messages => UNKNOWN.into(),
            _ => format!(">={bytes}"),
        };
        format!("{:>10} {bytes:>15}", total(report, messages))
    };
    writeln!(out, "\n{:<8} {:<8} {:>10} {:>15}", "from", "to", "messages", "bytes")?;
    for it in &report.traffic {
        let columns = columns(it.messages, it.bytes, it.without_size);
        writeln!(out, "{:<8} {:<8} {columns}", it.from, it.to)?;
    }
    for it in &report.unpaired_sends {
        let to = it.to.map_or(UNKNOWN.into(), |it| it.to_string());
        let columns = columns(it.messages, it.bytes, it.without_size);
        writeln!(out, "{:<8} {to:<8} {columns}  paired with no receive", it.from)?;
    }
    let unmatched = match report.coverage.extent {
        Extent::Stopped => UNKNOWN.into(),
        _ => report.unmatched.to_string(),
    };
    writeln!(out, "\nunmatched starts, ends, sends and receives: {unmatched}")
}
