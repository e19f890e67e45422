#![no_main]

use std::io::Cursor;

use tracenom::AnyReader;
use tracenom::analysis::mpi::{Blame, MpiTrace, Profile};
use tracenom::export::perfetto;
use tracenom_fuzz::{drain, opened, show};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let open = || AnyReader::new_seekable(Cursor::new(bytes));
    let Some(mut trace) = opened(open().and_then(MpiTrace::new)) else { return };
    let mut profile = Profile::new();
    drain(&mut trace, |item| profile.add(item));
    profile.report(trace.legend());
    if let Some(mut trace) = opened(open().and_then(MpiTrace::new)) {
        let mut blame = Blame::new(10);
        while let Some(item) = trace.next() {
            item.iter().for_each(|item| blame.add(item, trace.legend()));
        }
        let _ = blame.finish(trace.legend());
    }
    opened(open().and_then(|reader| perfetto::write(reader, std::io::sink(), show)));
});
