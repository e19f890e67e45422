//! Where a reader's events come from, which the first bytes decide.

use std::io::Read;
use std::mem;

#[cfg(feature = "_binary")]
use super::binary::decode::Setup;
use super::event::{Event, Wanted};
#[cfg(feature = "_binary")]
use super::recorded::Recorded;
use super::text::{self, TextScanner};
use crate::detect;
use crate::error::Result;
use crate::format::Format;
use crate::input::{Input, Unpacked};

/// With no binary format there is nothing for the caller to set.
#[cfg(not(feature = "_binary"))]
#[derive(Default)]
pub(super) struct Setup {}

/// What a reader gets its events from.
#[allow(clippy::large_enum_variant, reason = "a reader has one, and a box would cost each event")]
#[repr(u8)] // A plain tag is cheaper to test for each event than one hidden in a field.
pub(super) enum Source<R> {
    /// `new` promises to read nothing, so the format is found at the first item.
    Unread(Input<Unpacked<R>>, Setup),
    Text(TextScanner<R>),
    #[cfg(feature = "_binary")]
    Binary(Recorded<R>),
    /// The input is for another reader, and the stream has said so.
    Refused,
}

impl<R: Read> Source<R> {
    pub(super) fn unread(input: Input<Unpacked<R>>) -> Self {
        Self::Unread(input, Setup::default())
    }

    /// Fills in a blank `event` with the next one. False at the end.
    #[inline(always)]
    pub(super) fn read(&mut self, wanted: Wanted, event: &mut Event) -> Result<bool> {
        match self {
            Self::Text(scanner) => scanner.read(wanted, event),
            #[cfg(feature = "_binary")]
            Self::Binary(recorded) => recorded.read(wanted, event),
            _ => self.read_first(wanted, event),
        }
    }

    #[cold]
    fn read_first(&mut self, wanted: Wanted, event: &mut Event) -> Result<bool> {
        self.choose()?;
        if matches!(self, Self::Refused) { Ok(false) } else { self.read(wanted, event) }
    }

    /// Turns an unread input into the source for its format. If it would block, it stays unread.
    pub(super) fn choose(&mut self) -> Result<()> {
        let Self::Unread(input, _) = self else { return Ok(()) };
        let format = binary_format(input)?;
        let Self::Unread(input, _setup) = mem::replace(self, Self::Refused) else { return Ok(()) };
        *self = match format {
            None => Self::Text(text::scanner(input.decoded())),
            #[cfg(feature = "_binary")]
            Some(format) if format.is_sched() && format.missing_feature().is_none() => {
                Self::Binary(Recorded::new(format, input, _setup))
            }
            Some(other) => return Err(input.origin.error(detect::other_reader(other))),
        };
        Ok(())
    }

    /// The format, once the first bytes have shown it.
    pub(super) fn format(&self) -> Option<Format> {
        match self {
            Self::Text(_) => Some(Format::Sched),
            #[cfg(feature = "_binary")]
            Self::Binary(recorded) => Some(recorded.format),
            Self::Unread(..) | Self::Refused => None,
        }
    }

    /// The caller's settings, unless it is too late for them or the format has no use for them.
    #[cfg(feature = "_binary")]
    pub(super) fn setup(&mut self) -> Option<&mut Setup> {
        match self {
            Self::Unread(_, setup) => Some(setup),
            Self::Binary(recorded) => recorded.setup(),
            Self::Text(_) | Self::Refused => None,
        }
    }
}

/// The input's format, unless it is text or unknown. The only error is that the source would block.
fn binary_format(input: &mut Input<dyn Read + '_>) -> Result<Option<Format>> {
    let format = input.format_head().map(detect::binary);
    format.map_err(|error| input.origin.error(error))
}
