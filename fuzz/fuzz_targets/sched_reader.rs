#![no_main]

use tracenom::sched::EventKind;
use tracenom::{ErrorKind, SchedReader};
use tracenom_fuzz::{Trickle, drain};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut events, mut switches) = (vec![], vec![]);
    drain(SchedReader::new(bytes).events(), |event| {
        let _ = (event.fields().count(), event.stack.frames().count());
        events.push(event.clone());
        if let EventKind::Switch(switch) = &event.kind {
            switches.push(switch.clone());
        }
    });
    assert!(events.is_sorted_by_key(|event| event.line));
    let alone = SchedReader::new(bytes).into_switches().flatten();
    assert_eq!(alone.map(|event| event.switch).collect::<Vec<_>>(), switches);

    // How much text a corrupt stream gives before its error depends on how it is read.
    let mut errors = SchedReader::new(bytes).into_events().filter_map(Result::err);
    if errors.any(|error| matches!(error.kind(), ErrorKind::Io(_))) {
        return;
    }

    // With so little in its buffer, the grammar goes at the thorough pace.
    let mut trickled = SchedReader::new(Trickle(bytes)).into_events().flatten();
    for event in events.into_iter().map(Some).chain([None]) {
        assert_eq!(trickled.next(), event);
    }
});
