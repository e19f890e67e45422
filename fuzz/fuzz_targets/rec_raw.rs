#![no_main]

use tracenom::RecRaw;
use tracenom_fuzz::{opened, show};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(raw) = opened(RecRaw::parse(bytes)) {
        assert_eq!(bytes.len(), 32);
        assert_eq!(
            (raw.clone().msg_tag(), raw.clone().msg_size()),
            (raw.msg_tag(), raw.msg_size())
        );
        show(raw);
    }
});
