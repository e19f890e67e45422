//! `mpi_profile FILE`: time by state and rank, imbalance, and traffic between ranks.

mod common;

use std::io::Write;
use std::process::ExitCode;

use tracenom::analysis::mpi::{MpiTrace, Profile, Times};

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

        writeln!(
            out,
            "{:<12} {:>13} {:>13} {:>13}",
            "rank", "span s", "in MPI s", "outside MPI s"
        )?;
        for it in &report.lanes {
            writeln!(
                out,
                "{:<12} {:>13.6} {:>13.6} {:>13.6}",
                it.lane,
                it.end - it.start,
                it.in_mpi,
                it.outside_mpi
            )?;
        }
        writeln!(out, "imbalance outside MPI (maximum over mean): {:.2}", report.imbalance)?;

        let columns =
            |it: &Times| format!("{:>10} {:>13.6} {:>13.6}", it.count, it.inclusive, it.exclusive);
        writeln!(
            out,
            "\n{:<28} {:>10} {:>13} {:>13} {:>9}",
            "state", "count", "inclusive s", "exclusive s", "imbalance"
        )?;
        for state in &report.states {
            writeln!(
                out,
                "{:<28} {} {:>9.2}",
                state.name.escaped(),
                columns(&state.total),
                state.imbalance
            )?;
            for (lane, times) in &state.lanes {
                writeln!(out, "  rank {lane:<21} {}", columns(times))?;
            }
        }

        writeln!(out, "\n{:<8} {:<8} {:>10} {:>15}", "from", "to", "messages", "bytes")?;
        for it in &report.traffic {
            writeln!(out, "{:<8} {:<8} {:>10} {:>15}", it.from, it.to, it.messages, it.bytes)?;
        }
        Ok(writeln!(out, "\nunmatched starts, ends, sends and receives: {}", report.unmatched)?)
    })
}
