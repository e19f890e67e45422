//! perf.data.

use super::decode::{Bytes, Decode, Setup};
use crate::error::{ErrorKind, Result};

pub(super) fn streams(_head: &[u8]) -> bool {
    false
}

pub(super) fn open(input: &mut Bytes<'_>, _: &Setup) -> Result<Box<dyn Decode>> {
    Err(input.origin.error(ErrorKind::UnknownFormat("perf.data is not read yet")))
}
