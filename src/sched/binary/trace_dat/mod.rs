//! trace.dat.

use super::decode::{Bytes, Contents, Setup};
use crate::error::{ErrorKind, Result};

pub(super) fn open(input: &mut Bytes<'_>, _: &Setup) -> Result<Contents> {
    Err(input.origin.error(ErrorKind::UnknownFormat("trace.dat is not read yet")))
}
