//! Telling the instances of a trace apart, so that an event that several recorded counts once.

use super::step::Step;
use crate::error::{ErrorKind, Result};
use crate::name::Name;

/// Each instance stamps its copy of an event anew, at most this many nanoseconds after the first.
pub(crate) const MAX_COPY_DELAY: u64 = 1_000_000;

/// The bit of the top buffer, which has no name.
pub(super) const TOP_BUFFER: u32 = 1;
const MAX_NAMED: usize = u32::BITS as usize - 1;

const SEVERAL_FILES: &str = "this report merges several files, whose threads and CPUs may be those \
    of different machines: report each file alone";

#[derive(Default)]
pub(super) struct Instances {
    names: Vec<Name>,
    /// Whether the names are those of files, and not of the buffers of one machine.
    pub(super) are_files: bool,
}

impl Instances {
    #[inline]
    pub(super) fn has_any(&self) -> bool {
        !self.names.is_empty()
    }

    /// The bit that stands for the instance called `name`.
    pub(super) fn bit(&mut self, name: &Name) -> Result<u32> {
        if name.is_empty() {
            return Ok(TOP_BUFFER);
        }
        let index = self.names.iter().position(|known| known == name).unwrap_or(self.names.len());
        if index == self.names.len() {
            if self.are_files && index > 0 {
                return Err(ErrorKind::Unsuitable(SEVERAL_FILES).into());
            } else if index == MAX_NAMED {
                return Err(ErrorKind::limit(MAX_NAMED, "instances").into());
            }
            self.names.push(name.clone());
        }
        Ok(TOP_BUFFER << (1 + index))
    }
}

/// The step in `earlier` that `copy` repeats from another instance.
pub(super) fn original<'a>(earlier: &'a mut [Step], copy: &Step) -> Option<&'a mut Step> {
    let recent =
        earlier.iter_mut().rev().take_while(|it| it.time.abs_diff(copy.time) <= MAX_COPY_DELAY);
    // Once the copy's own instance has an event on this CPU, anything before that is another call.
    recent
        .filter(|it| it.cpu == copy.cpu)
        .take_while(|it| it.instances & copy.instances == 0)
        .find(|it| it.what.is_like(&copy.what))
}
