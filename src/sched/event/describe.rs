//! The parts of an event as text for a person, with control characters escaped.

use std::fmt;

use super::flags::Context;
use super::frame::Frame;
use super::stack::Stack;
use super::state::StateKind;
use crate::name::Escaped;

impl fmt::Display for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Task => "task",
            Self::SoftIrq => "soft interrupt",
            Self::HardIrq => "hardware interrupt",
            Self::Nmi => "non-maskable interrupt",
            Self::Unknown => "unknown",
        })
    }
}

impl fmt::Display for StateKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Runnable => "runnable",
            Self::Sleeping => "sleeping",
            Self::Uninterruptible => "uninterruptible",
            Self::Idle => "idle",
            Self::Stopped => "stopped",
            Self::Exited => "exited",
            Self::Unknown => "unknown",
        })
    }
}

impl fmt::Display for Frame<'_> {
    /// Writes the frame as perf does: `ffffffff81a5df78 __schedule+0x4f8 ([kernel.kallsyms])`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.map_or(Ok(()), |address| write!(f, "{address:x} "))?;
        write!(f, "{}", Escaped(self.symbol.map_or(b"[unknown]", |symbol| symbol)))?;
        self.offset.map_or(Ok(()), |offset| write!(f, "+{offset:#x}"))?;
        self.module.map_or(Ok(()), |module| write!(f, " ({})", Escaped(module)))
    }
}

impl fmt::Display for Stack {
    /// Writes one frame a line, with no line end after the last.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, frame) in self.frames().enumerate() {
            write!(f, "{}{frame}", if index == 0 { "" } else { "\n" })?;
        }
        Ok(())
    }
}
