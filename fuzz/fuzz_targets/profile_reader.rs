#![no_main]

use tracenom::ProfileReader;
use tracenom_fuzz::{Trickle, drain, show};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut entries = vec![];
    drain(ProfileReader::new(bytes).entries(), |entry| {
        show(entry);
        entries.push(entry.clone());
    });
    assert_eq!(ProfileReader::new(Trickle(bytes)).entries().flatten().collect::<Vec<_>>(), entries);
});
