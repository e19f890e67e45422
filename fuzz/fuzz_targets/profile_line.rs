#![no_main]

use tracenom_fuzz::{opened, show};

libfuzzer_sys::fuzz_target!(|line: &str| {
    opened(tracenom::parse_profile_entry(line)).inspect(|entry| show(entry));
});
