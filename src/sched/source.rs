//! Where a reader's events come from, which the first bytes decide.

use std::io::Read;
use std::mem;

use super::event::{Event, Wanted};
use super::text::Scanner;
use super::text::wrapper::{Unwrapped, Unwrapper};
use crate::detect;
use crate::error::{ErrorKind, Result};
use crate::format::Format;
use crate::input::{Decoded, Input, Lines, Unpacked};

/// The scanner of a source's text, once that is unpacked, decoded and out of its wrapper.
pub(super) type TextScanner<R> = Scanner<Unwrapped<R>>;

/// What a reader gets its events from.
#[allow(clippy::large_enum_variant, reason = "a reader has one, and a box would cost each event")]
#[repr(u8)] // A plain tag is cheaper to test for each event than one hidden in a field.
pub(super) enum Source<R> {
    /// `new` promises to read nothing, so the format is found at the first item. The input is
    /// unpacked but not decoded as text, and can seek if it is not compressed and its source can.
    Unread(Input<Unpacked<R>>),
    Text(TextScanner<R>),
    /// The input is for another reader, and the stream has said so.
    Refused,
}

/// The scanner of a whole text.
pub(super) fn scanner<R>(text: Input<Decoded<R>>) -> TextScanner<R> {
    Scanner::new(Lines::new(text.through(Unwrapper::new())))
}

impl<R: Read> Source<R> {
    /// Fills in a blank `event` with the next one. False at the end.
    #[inline(always)]
    pub(super) fn read(&mut self, wanted: Wanted, event: &mut Event) -> Result<bool> {
        match self {
            Self::Text(scanner) => scanner.read(wanted, event),
            _ => self.read_first(wanted, event),
        }
    }

    #[cold]
    fn read_first(&mut self, wanted: Wanted, event: &mut Event) -> Result<bool> {
        self.choose()?;
        match self {
            Self::Text(scanner) => scanner.read(wanted, event),
            Self::Unread(_) | Self::Refused => Ok(false),
        }
    }

    /// Turns an unread input into the source for its format. If it would block, it stays unread.
    fn choose(&mut self) -> Result<()> {
        let Self::Unread(input) = self else { return Ok(()) };
        let format = binary_format(input)?;
        let Self::Unread(input) = mem::replace(self, Self::Refused) else { return Ok(()) };
        *self = match format {
            None => Self::Text(scanner(input.decoded())),
            Some(other) => return Err(input.origin.error(ErrorKind::WrongReader(other))),
        };
        Ok(())
    }
}

/// The input's format, unless it is text or unknown. The only error is that the source would block.
fn binary_format(input: &mut Input<dyn Read + '_>) -> Result<Option<Format>> {
    let format = input.format_head().map(detect::binary);
    format.map_err(|error| input.origin.error(error))
}
