#![no_main]

use std::io::Cursor;

use tracenom::ClogReader;
use tracenom::clog::{RecordKind, RecordType};
use tracenom_fuzz::{Trickle, drain, opened, show};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(mut reader) = opened(ClogReader::new_seekable(Cursor::new(bytes))) {
        let mut format = tracenom::Name::default();
        drain(reader.records(), |record| {
            show(record);
            match &record.kind {
                RecordKind::StateDef(definition) => format = definition.format.clone(),
                RecordKind::Cargo(cargo) => {
                    cargo.values(&format).for_each(|it| _ = opened(it).map(show))
                }
                _ => {}
            }
        });
        reader.world_rank(1, 1);
    }
    if let Some(reader) = opened(ClogReader::new(Trickle(bytes))) {
        drain(reader.only(&[RecordType::Msg]).records(), |record| {
            assert_eq!(record.kind.record_type(), RecordType::Msg);
        });
    }
});
