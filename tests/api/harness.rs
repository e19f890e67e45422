//! Reading any format into comparable text.

use std::fmt::Debug;
use std::io::{Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use tracenom::sched::Event;
use tracenom::{
    AnyReader, ClogReader, Format, ProfileReader, SchedReader, Slog2Reader, SlogReader,
};

use crate::generate::{self, sched::Dialect};

/// Each item as `Debug` shows it, or each error as `Display` does.
pub type Items = Vec<Result<String, String>>;

pub fn shown<T: Debug>(items: impl IntoIterator<Item = tracenom::Result<T>>) -> Items {
    let show =
        |item: tracenom::Result<T>| item.map(|it| format!("{it:?}")).map_err(|it| it.to_string());
    items.into_iter().map(show).collect()
}

/// The main stream of the reader for `format`. An error from opening is its only item.
pub fn read(format: Format, source: impl Read + Seek) -> Items {
    let items = match format {
        Format::Sched => Ok(shown(SchedReader::new(source).events())),
        Format::Profile => Ok(shown(ProfileReader::new(source).entries())),
        Format::Slog1 => SlogReader::new(source).map(|it| shown(it.into_records())),
        Format::Slog2 => Slog2Reader::new(source).map(|it| shown(it.into_drawables())),
        _ => ClogReader::new_seekable(source).map(|it| shown(it.into_records())),
    };
    items.unwrap_or_else(|error| vec![Err(error.to_string())])
}

pub fn read_bytes(format: Format, bytes: &[u8]) -> Items {
    read(format, Cursor::new(bytes))
}

pub fn any(bytes: &[u8]) -> tracenom::Result<AnyReader<Cursor<&[u8]>>> {
    AnyReader::new_seekable(Cursor::new(bytes))
}

pub fn events(text: impl AsRef<[u8]>) -> Vec<Event> {
    SchedReader::new(text.as_ref()).events().map(Result::unwrap).collect()
}

pub fn errors(items: &Items) -> Vec<&String> {
    items.iter().filter_map(|item| item.as_ref().err()).collect()
}

/// Checks that there is just one error, and that it says `cause`.
#[track_caller]
pub fn assert_one_error(items: &Items, cause: &str) {
    let errors = errors(items);
    assert!(
        matches!(errors[..], [error] if error.contains(cause)),
        "wanted `{cause}`: {errors:#?}"
    );
}

pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

pub fn data(name: &str) -> Vec<u8> {
    std::fs::read(path(name)).unwrap()
}

#[cfg(feature = "gzip")]
pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = vec![];
    flate2::read::GzEncoder::new(bytes, flate2::Compression::fast())
        .read_to_end(&mut packed)
        .unwrap();
    packed
}

/// A small, sound file of every format, with more than one block, frame or node.
pub fn samples() -> Vec<(Format, Vec<u8>)> {
    vec![
        (Format::Sched, generate::sched::text(1, Dialect::Tracefs, 1200)),
        (Format::Sched, generate::sched::text(2, Dialect::PerfStacks, 1500)),
        (Format::Profile, generate::slog::profile(3, 900)),
        (Format::Clog1, generate::clog::clog1(4, 1000, 1024)),
        (Format::Clog2, generate::clog::clog2(5, 1500, 512)),
        (Format::Slog1, data("slog/v07-tiny.slog")),
        (Format::Slog1, data("slog/v09-stale-text.slog")),
        (Format::Slog2, generate::slog::slog2(6, 900, 400)),
    ]
}
