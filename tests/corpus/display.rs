//! Every event prints as a line that parses back.

use std::path::Path;

use tracenom::SchedReader;
use tracenom::sched::{Event, EventKind, Stack};

pub fn check(path: &Path) {
    let mut checked = 0;
    for mut event in SchedReader::open(path).unwrap().events().flatten() {
        // These three are not part of the line.
        (event.line, event.stack, event.recording) = (1, Stack::default(), None);
        let line = event.to_string();
        // A name that is not UTF-8 is written lossily.
        if line.contains(char::REPLACEMENT_CHARACTER) {
            continue;
        }
        let parsed = match event {
            // This is the line of a header, which only a reader takes.
            Event { kind: EventKind::Lost(_), cpu: None, time: None, .. } => {
                SchedReader::new(line.as_bytes()).events().next().unwrap()
            }
            _ => line.parse(),
        };
        let mut parsed = parsed.unwrap_or_else(|error| panic!("{line:?}: {error}"));
        parsed.recording = None;
        assert_eq!(parsed, event, "{line:?}");
        checked += 1;
    }
    assert!(checked > 0);
}
