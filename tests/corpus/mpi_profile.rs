//! The profile of every MPI log: figures that could be true, whole and cut, and those that are known.

use std::io::Cursor;
use std::path::Path;

use tracenom::AnyReader;
use tracenom::analysis::mpi::{Extent, MpiTrace, Profile, Report, StateTimes};

/// The error of a sum of many times, in seconds.
const ROUNDING: f64 = 1e-6;

pub fn check(path: &Path) {
    let bytes = std::fs::read(path).unwrap();
    let Some(whole) = report(&bytes) else {
        return assert!(path.ends_with("unfinished-200.slog2"));
    };
    assert_eq!(whole.coverage.extent, Extent::Whole);
    could_be_true(&whole);
    known_figures(path, &whole);
    for cut in (1..4).filter_map(|quarters| report(&bytes[..bytes.len() * quarters / 4])) {
        could_be_true(&cut);
        is_within(&cut, &whole);
    }
}

/// The report, unless the log cannot be opened.
fn report(bytes: &[u8]) -> Option<Report> {
    let mut trace = AnyReader::new_seekable(Cursor::new(bytes)).and_then(MpiTrace::new).ok()?;
    let mut profile = Profile::new();
    trace.by_ref().flatten().for_each(|item| profile.add(&item));
    Some(profile.report(trace.legend()))
}

fn could_be_true(report: &Report) {
    for it in &report.lanes {
        let parts = it.in_mpi + it.logging + it.unfinished + it.outside_mpi;
        assert!((it.end - it.start - parts).abs() < ROUNDING, "{it:?}");
    }
    let of_states = report.states.iter().flat_map(|it| &it.imbalance_by_world);
    for it in report.imbalance_by_world.iter().chain(of_states) {
        let ranks = report.lanes.chunk_by(|a, b| a.lane.process == b.lane.process);
        let ranks = ranks.filter(|threads| threads[0].lane.process.world == it.world).count();
        assert!(report.coverage.is_whole());
        assert!((1.0 - ROUNDING..ranks as f64 + ROUNDING).contains(&it.ratio), "{it:?}");
    }
    for (lane, times) in report.states.iter().flat_map(|it| &it.lanes) {
        assert!(
            times.count > 0 && times.exclusive <= times.inclusive + ROUNDING,
            "{lane} {times:?}"
        );
    }
}

/// A cut log that claims to be whole has lost only padding. Any other gives lower bounds.
fn is_within(cut: &Report, whole: &Report) {
    if cut.coverage.extent == Extent::Whole {
        assert_eq!((&cut.lanes, &cut.traffic), (&whole.lanes, &whole.traffic));
    }
    for it in cut.lanes.iter().filter(|it| it.is_mpi_measured && cut.coverage.extent == Extent::Cut)
    {
        let all = whole.lanes.iter().find(|other| other.lane == it.lane).unwrap();
        assert!(all.is_mpi_measured && it.in_mpi <= all.in_mpi + ROUNDING, "{it:?} {all:?}");
        assert!(it.outside_mpi <= all.outside_mpi + ROUNDING, "{it:?} {all:?}");
    }
}

fn known_figures(path: &Path, it: &Report) {
    fn state<'a>(report: &'a Report, name: &str) -> &'a StateTimes {
        report.states.iter().find(|it| it.name == name).unwrap()
    }
    let ratio = |ratio: Option<f64>| format!("{:.2}", ratio.unwrap());
    let other = |name| report(&std::fs::read(path.with_file_name(name)).unwrap()).unwrap();
    match path.file_name().unwrap().to_str().unwrap() {
        "jumpshot-arrowtest.clog" => {
            let latest = it.lanes.iter().max_by(|a, b| a.outside_mpi.total_cmp(&b.outside_mpi));
            assert_eq!(latest.unwrap().lane.process.rank, 2);
            assert!((0.275..0.276).contains(&latest.unwrap().outside_mpi));
        }
        "trac34-threads.slog2" => {
            let ratios = [state(it, "main").imbalance, state(it, "MPI_Barrier").imbalance];
            assert_eq!(ratios.map(ratio), ["1.01", "2.16"]);
            assert_eq!(ratio(it.imbalance), "1.01");
        }
        "p2p.clog2" => {
            assert_eq!(state(it, "MPI_Recv"), state(&other("joined.clog2"), "MPI_Recv"));
            assert_eq!(it.traffic.iter().filter(|it| it.from == it.to).count(), 4);
        }
        "sppm_ic2a.slog" => {
            assert_eq!(["MPI_Finalize", "bdrys"].map(|name| state(it, name).total.count), [4, 120]);
            // This is the sum of the ends of its last pieces, less the starts of its first.
            assert!((state(it, "bdrys").total.inclusive - 81.456668).abs() < ROUNDING);
        }
        "pmandel-v07.slog" | "pmandel-v09.slog" => {
            assert_eq!(it.traffic.iter().map(|it| it.without_size).sum::<u64>(), 1473);
            assert!(it.traffic.iter().all(|it| it.without_size == it.messages));
            let twin = other("pmandel-206.slog2");
            assert!((it.lanes[0].in_mpi - 3.717166).abs() < ROUNDING);
            assert!((it.lanes[0].in_mpi - twin.lanes[0].in_mpi).abs() < ROUNDING);
        }
        "plate-logs.clog2" => {
            assert!(it.lanes.len() == 3 && it.lanes.iter().all(|it| !it.is_mpi_measured));
            assert_eq!(it.imbalance, None);
        }
        // The same program ran under 2.10, which does not name communicators.
        "mix-v243.clog2" => {
            let old = other("mix-v210.clog2");
            assert!(old.traffic.iter().all(|route| it.traffic.contains(route)));
            let unresolved = it.traffic.iter().filter(|route| !old.traffic.contains(route));
            let unknown = old.unpaired_sends.iter().map(|it| (it.from, it.to, it.bytes));
            assert!(unknown.eq(unresolved.map(|it| (it.from, None, it.bytes))));
        }
        _ => {}
    }
}
