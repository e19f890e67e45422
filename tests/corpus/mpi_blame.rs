//! Who held up whom in every MPI log: charges that could be true, whole, cut and in windows.

use std::collections::HashMap;
use std::io::Cursor;
use std::path::Path;

use tracenom::AnyReader;
use tracenom::analysis::mpi::{
    Blame, BlameReport, DelayKind, Extent, Item, MpiTrace, Profile, Report, Window,
};

/// The error of a sum of many times, in seconds.
const ROUNDING: f64 = 1e-6;

struct Findings {
    profile: Report,
    blame: BlameReport,
    /// Whether two states of one kind overlap on a lane without nesting, as only random ones do.
    has_crossings: bool,
}

pub fn check(path: &Path) {
    let bytes = std::fs::read(path).unwrap();
    let Some(whole) = checked(&bytes, Window::default()) else {
        return assert!(path.ends_with("unfinished-200.slog2"));
    };
    if let Some(cut) = checked(&bytes[..bytes.len() / 2], Window::default()) {
        assert!(charged(&cut) <= charged(&whole) + ROUNDING);
        assert!(cut.profile.coverage.extent != Extent::Damaged || cut.blame.causes.is_empty());
    }
    halves_add_up(&bytes, &whole);
    if path.ends_with("jumpshot-arrowtest.clog") {
        let it = whole.blame.worst.iter().find(|it| it.waiter.process.rank == 1).unwrap();
        assert_eq!((it.cause.rank, it.kind, it.is_inferred), (2, DelayKind::LateReceiver, true));
        assert_eq!(format!("{:.2}", it.time), "0.26");
        assert_eq!(whole.blame.causes[0].rank.rank, 2);
    }
}

fn charged(it: &Findings) -> f64 {
    it.blame.causes.iter().map(|it| it.time).sum()
}

/// The findings, unless the log cannot be opened. No lane may wait longer in a call than it spent there.
fn checked(bytes: &[u8], window: Window) -> Option<Findings> {
    let trace = AnyReader::new_seekable(Cursor::new(bytes)).and_then(MpiTrace::new).ok()?;
    let (mut trace, mut profile) = (trace.with_window(window), Profile::new());
    let mut blame = Blame::new(usize::MAX);
    let (mut previous, mut has_crossings) = (HashMap::new(), false);
    while let Some(item) = trace.next() {
        if let Ok(item) = &item {
            profile.add_within(item, window);
            blame.add(item, trace.legend());
            if let Item::State(it) = item {
                let last = previous.insert((it.lane, it.kind), it.start..it.end);
                has_crossings |=
                    last.is_some_and(|last| last.start < it.start && it.start < last.end);
            }
        }
    }
    let legend = trace.legend();
    let it = Findings {
        profile: profile.report(legend),
        blame: blame.finish(legend).unwrap(),
        has_crossings,
    };
    let mut waits = it.blame.worst.clone();
    assert!((waits.iter().map(|it| it.time).sum::<f64>() - charged(&it)).abs() < ROUNDING);

    waits.sort_by(|a, b| a.waiter.cmp(&b.waiter).then(a.start.total_cmp(&b.start)));
    for pair in waits.windows(2).filter(|pair| pair[0].waiter == pair[1].waiter) {
        assert!(pair[0].start + pair[0].time <= pair[1].start + 1e-9, "{pair:?}");
    }
    waits.sort_by_key(|it| (it.waiter, &legend[it.call].name));
    for waits in waits.chunk_by(|a, b| (a.waiter, a.call) == (b.waiter, b.call)) {
        let name = &legend[waits[0].call].name;
        let state = it.profile.states.iter().find(|it| it.name == *name).unwrap();
        let (_, spent) = state.lanes.iter().find(|(lane, _)| *lane == waits[0].waiter).unwrap();
        assert!(waits.iter().map(|it| it.time).sum::<f64>() <= spent.exclusive + ROUNDING);
    }
    let uncharged: f64 = it.blame.uncharged.iter().map(|it| it.time).sum();
    let in_mpi: f64 = it.profile.lanes.iter().map(|it| it.in_mpi + it.unfinished).sum();
    assert!(charged(&it) + uncharged <= in_mpi + ROUNDING);
    Some(it)
}

fn halves_add_up(bytes: &[u8], whole: &Findings) {
    let Some(lane) = whole.profile.lanes.first() else { return };
    let middle = lane.start.midpoint(lane.end);
    let halves = [Window::new(f64::NEG_INFINITY, middle), Window::new(middle, f64::INFINITY)];
    let halves = halves.map(|window| checked(bytes, window.unwrap()).unwrap());
    let figures: [fn(&Findings) -> f64; 6] = [
        |it| it.profile.lanes.iter().map(|it| it.in_mpi).sum(),
        |it| it.profile.lanes.iter().map(|it| it.outside_mpi).sum(),
        |it| it.profile.lanes.iter().map(|it| it.unfinished).sum(),
        |it| {
            let states = it.profile.states.iter().filter(|_| !it.has_crossings);
            states.map(|it| it.total.inclusive).sum()
        },
        |it| it.profile.states.iter().map(|it| it.total.exclusive).sum(),
        charged,
    ];
    for (index, figure) in figures.iter().enumerate() {
        let (sum, all) = (halves.iter().map(figure).sum::<f64>(), figure(whole));
        assert!((sum - all).abs() < ROUNDING, "figure {index}: {sum} of {all}");
    }
}
