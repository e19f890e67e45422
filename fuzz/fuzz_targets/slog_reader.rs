#![no_main]

use std::io::Cursor;

use tracenom_fuzz::{drain, opened};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(mut reader) = opened(tracenom::SlogReader::new(Cursor::new(bytes))) else { return };
    drain(reader.records(), |record| _ = record.args().count());
    opened(reader.statistics());
    opened(reader.preview());
});
