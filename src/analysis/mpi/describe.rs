//! The items of an MPI trace as text for a person.
//!
//! An item does not know the name of its kind, so it shows the number that the legend has it under.

use std::fmt;

use super::coverage::Extent;
use super::item::{Bookkeeping, Item, Message, Solo, State, Unmatched, UnmatchedKind};
use super::legend::{Kind, KindId};
use super::owner::Owner;

impl fmt::Display for Item {
    /// Writes one line: `0.500000000 rank 1: state of kind 3 for 0.250000000 s`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::State(item) => item.fmt(f),
            Self::Message(item) => item.fmt(f),
            Self::Solo(item) => item.fmt(f),
            Self::Unmatched(item) => item.fmt(f),
            Self::Bookkeeping(item) => item.fmt(f),
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, lane, start, end, .. } = self;
        write!(f, "{start:.9} rank {lane}: state of kind {kind} for {:.9} s", end - start)
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, to, sent, received, tag, size } = *self;
        write!(f, "{sent:.9} rank {from}: message to rank {to}")?;
        tag.map_or(Ok(()), |tag| write!(f, ", tag {tag}"))?;
        size.map_or(Ok(()), |size| write!(f, ", {size} bytes"))?;
        write!(f, ", received at {received:.9}")
    }
}

impl fmt::Display for Solo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.9} rank {}: event of kind {}", self.time, self.lane, self.kind)
    }
}

impl fmt::Display for Bookkeeping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.9} rank {}: bookkeeping", self.time, self.lane)
    }
}

impl fmt::Display for Unmatched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.9} rank {}: unmatched {}", self.time, self.lane, self.what)?;
        self.size.map_or(Ok(()), |size| write!(f, ", {size} bytes"))
    }
}

impl fmt::Display for UnmatchedKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (half, direction, peer, tag) = match *self {
            Self::Start(kind) => return write!(f, "start of kind {kind}"),
            Self::End(kind) => return write!(f, "end of kind {kind}"),
            Self::Send { peer, tag } => ("send", "to", peer, tag),
            Self::Receive { peer, tag } => ("receive", "from", peer, tag),
        };
        f.write_str(half)?;
        peer.map_or(Ok(()), |peer| write!(f, " {direction} rank {peer}"))?;
        tag.map_or(Ok(()), |tag| write!(f, ", tag {tag}"))
    }
}

impl fmt::Display for KindId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Kind {
    /// Writes the name, with control characters escaped.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.escaped().fmt(f)
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Program => "program",
            Self::Mpi => "MPI",
            Self::Logger => "logger",
        })
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Whole => "whole",
            Self::Cut => "cut",
            Self::Damaged => "damaged",
            Self::Stopped => "stopped",
        })
    }
}
