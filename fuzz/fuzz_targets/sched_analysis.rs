#![no_main]

use tracenom::SchedReader;
use tracenom::analysis::sched::{Summary, WorstWaits, intervals};
use tracenom::export::{FoldedStacks, perfetto};
use tracenom_fuzz::{drain, opened, show};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut summary, mut worst, mut stacks) =
        (Summary::new(), WorstWaits::new(3), FoldedStacks::new());
    drain(intervals(SchedReader::new(bytes).events()), |interval| {
        assert!(interval.start <= interval.end);
        summary.add(interval);
        worst.add(interval);
        stacks.add(interval);
    });
    for row in summary.threads() {
        show(&row.thread);
        assert!(row.waits.percentile(99.0).max(row.waits.mean()) <= row.waits.max());
    }
    for wait in worst.into_waits() {
        assert!(wait.unaccounted() <= wait.interval.duration());
    }
    let mut folded = vec![];
    stacks.write(&mut folded).expect("a `Vec` has room");
    String::from_utf8(folded).expect("folded stacks are text").split('\n').for_each(show);
    opened(perfetto::write_events(SchedReader::new(bytes).events(), std::io::sink(), show));
});
