#![no_main]

use tracenom::SchedReader;
use tracenom::sched::EventKind;
use tracenom_fuzz::{Trickle, drain};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut lines, mut switches) = (vec![], vec![]);
    drain(SchedReader::new(bytes).events(), |event| {
        let _ = (event.fields().count(), event.stack.frames().count());
        lines.push(event.line);
        if let EventKind::Switch(switch) = &event.kind {
            switches.push(switch.clone());
        }
    });
    assert!(lines.is_sorted());
    let alone = SchedReader::new(Trickle(bytes)).into_switches().flatten();
    assert_eq!(alone.map(|event| event.switch).collect::<Vec<_>>(), switches);
});
