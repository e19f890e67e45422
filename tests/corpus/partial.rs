//! A large real recording, cut as recorders would cut it, against its own whole intervals.

use std::path::Path;

use crate::cuts::{Cut, Header, Whole};

pub fn check(path: &Path) {
    let text = crate::unpacked(path);
    let whole = Whole::new(str::from_utf8(&text).unwrap());
    let starts = [1, 4, 2, 6].map(|tenths| whole.len() * tenths / 10);
    for cut in [
        Cut::Overwritten { starts, header: Header::WithNotices },
        Cut::Overwritten { starts, header: Header::ClaimsNoLoss },
        Cut::Overwritten { starts, header: Header::Absent },
        Cut::Hole { cpu: 1, events: 100_000..140_000, notice: Some(140_000) },
        Cut::Hole { cpu: 2, events: 100_000..110_000, notice: Some(150_000) },
        Cut::Hole { cpu: 3, events: 200_000..300_000, notice: None },
        Cut::Cpus(0..2),
        Cut::Cpus(0..1),
        Cut::Cpus(2..3),
    ] {
        let score = whole.score(&cut, &[]);
        println!("{cut:?}: {score:.4?}");
        score.assert_true_and_full(&cut);
    }
    for unrecorded in
        [&["sched_migrate_task"][..], &["sched_wakeup"], &["sched_waking", "sched_migrate_task"]]
    {
        for cut in [Cut::Overwritten { starts, header: Header::Absent }, Cut::Cpus(0..2)] {
            let score = whole.score(&cut, unrecorded);
            println!("{cut:?} without {unrecorded:?}: {score:.4?}");
            score.assert_true((cut, unrecorded));
        }
    }
    let busiest = whole.busiest_threads();
    for tids in [&busiest[..1], &busiest[5..6], &busiest[20..21], &busiest[1..4]] {
        let score = whole.score_filter(tids);
        println!("threads {tids:?}: {score:.4?}");
        score.assert_true(tids);
        assert!(score.kept >= 0.98, "{tids:?}: {score:?}");
    }
}
