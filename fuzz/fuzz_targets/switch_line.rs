#![no_main]

use tracenom::parse_sched_switch;
use tracenom::sched::{Event, TaskState};
use tracenom_fuzz::opened;

libfuzzer_sys::fuzz_target!(|text: &str| {
    opened(text.parse::<Event>());
    opened(text.parse::<TaskState>());
    let Some(switch) = opened(parse_sched_switch(text)) else { return };
    // Only the kernel's 15 bytes are too short to hold a whole look-alike of the fields after them.
    if switch.prev_comm.len() <= 15 && switch.next_comm.len() <= 15 {
        let printed = switch.to_string();
        let again = parse_sched_switch(&printed).expect(&printed);
        assert_eq!(again, switch, "{printed:?}");
    }
});
