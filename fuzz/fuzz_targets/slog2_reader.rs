#![no_main]

use std::io::Cursor;

use tracenom_fuzz::{drain, opened, show};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(mut reader) = opened(tracenom::Slog2Reader::new(Cursor::new(bytes))) else { return };
    let categories = reader.categories().to_vec();
    drain(reader.drawables(), |drawable| {
        let _ = (drawable.start(), drawable.end());
        let category = categories.iter().find(|it| it.index == drawable.category);
        let values = category.into_iter().flat_map(|it| it.values(drawable.info()));
        values.for_each(|value| _ = opened(value).map(show));
    });
    drain(reader.shadows(), |_| {});
});
