//! Generated recordings, cut at random as recorders would cut them.

use crate::cuts::{Cut, Header, Whole};
use crate::generate::machine;

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("TRACENOM_SEEDS").map_or(8, |count| count.parse().unwrap())
}

#[test]
fn what_a_partial_recording_calls_complete_is_true() {
    for seed in seeds() {
        let (text, mut rng) = (machine::recording(seed, 12_000), fastrand::Rng::with_seed(seed));
        let whole = Whole::new(&text);
        let starts = [(); 4].map(|()| rng.usize(..whole.len() / 2));
        let (cpu, hole) = (rng.u32(..4), starts[0]..starts[0] + rng.usize(100..whole.len() / 3));
        for cut in [
            Cut::Overwritten { starts, header: Header::WithNotices },
            Cut::Overwritten { starts, header: Header::ClaimsNoLoss },
            Cut::Overwritten { starts, header: Header::Absent },
            Cut::Hole { cpu, events: hole.clone(), notice: Some(hole.end) },
            Cut::Hole { cpu, events: hole.clone(), notice: None },
            Cut::Cpus(cpu / 2..cpu / 2 + 2),
            Cut::Cpus(cpu..cpu + 1),
        ] {
            whole.score(&cut, &[]).assert_true_and_full((seed, &cut));
            // With no migrations, a woken thread can be taken away and brought back unseen.
            let score = whole.score(&cut, &["sched_migrate_task"]);
            assert!(score.false_waiting < 0.05, "{seed}, {cut:?}: {score:?}");
        }
    }
}

#[test]
fn a_filter_keeps_its_threads_whole_and_proves_nothing_false() {
    for seed in seeds() {
        let text = machine::recording(seed, 12_000);
        let whole = Whole::new(&text);
        let tids = &whole.busiest_threads()[..1 + seed as usize % 3];
        let score = whole.score_filter(tids);
        score.assert_true(seed);
        assert!(score.kept >= 0.98, "{seed}: {score:?}");
    }
}
