//! What the fuzz targets check, beyond the absence of panics, hangs and large allocations.

use std::fmt::Display;
use std::io;

use serde::Serialize;
use tracenom::Result;

/// Shows a value, whose text must hold no control character.
pub fn show(value: impl Display) {
    let text = value.to_string();
    assert!(!text.contains(char::is_control), "{text:?}");
}

/// Runs a stream to its end, with every item serialized and given to `inspect`, and every error shown.
pub fn drain<T: Serialize>(items: impl Iterator<Item = Result<T>>, mut inspect: impl FnMut(&T)) {
    for item in items {
        match item {
            Ok(item) => {
                serde_json::to_writer(io::sink(), &item).expect("an item serializes");
                inspect(&item);
            }
            Err(error) => show(error),
        }
    }
}

/// The reader, or `None` with the error shown.
pub fn opened<T>(result: Result<T>) -> Option<T> {
    result.map_err(show).ok()
}

/// A source that gives a few bytes at a time.
pub struct Trickle<'a>(pub &'a [u8]);

impl io::Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = buffer.len().min(1 + self.0.len() % 97);
        self.0.read(&mut buffer[..size])
    }
}
