//! The tables of an MPI trace. `docs/tables.md` explains each column.

use std::fmt;

use super::column::{Binary, Displayed, Float64, Int32, Text, given};
use super::dictionary::{Names, Words};
use super::rows::{columns, pick};
use super::words;
use crate::analysis::mpi::UnmatchedKind::{End, Receive, Send, Start};
use crate::analysis::mpi::{Item, Kind, Legend};
use crate::values::Value;

/// An item with the legend that names it.
pub(super) struct Named<'a> {
    pub(super) item: &'a Item,
    pub(super) legend: &'a Legend,
}

columns! {
    MpiStates "mpi_states" (named: Named<'a>) {
        let Item::State(state) = named.item;
        let kind = named.legend.get(state.kind);
    } {
        world: Int32 = state.lane.process.world,
        rank: Int32 = state.lane.process.rank,
        thread: Int32 = state.lane.thread,
        kind: Int32 = state.kind.0,
        name: Names = kind.map(|it| &it.name),
        owner: Words = kind.map(|it| words::owner(it.owner)),
        piece: Words = kind.map(|it| words::piece(it.piece)),
        start: Float64 = state.start,
        end: Float64 = state.end,
        inclusive: Float64 = state.inclusive,
        exclusive: Float64 = state.exclusive,
        data: Binary = given(&state.data),
        arguments: Text = Arguments::of(kind, &state.data),
    }
}

columns! {
    MpiMessages "mpi_messages" (named: Named<'a>) {
        let Item::Message(message) = named.item;
    } {
        from_world: Int32 = message.from.process.world,
        from_rank: Int32 = message.from.process.rank,
        from_thread: Int32 = message.from.thread,
        to_world: Int32 = message.to.process.world,
        to_rank: Int32 = message.to.process.rank,
        to_thread: Int32 = message.to.thread,
        sent: Float64 = message.sent,
        received: Float64 = message.received,
        tag: Int32 = message.tag,
        size: Int32 = message.size,
    }
}

columns! {
    MpiSolos "mpi_solos" (named: Named<'a>) {
        let Item::Solo(solo) = named.item;
        let kind = named.legend.get(solo.kind);
    } {
        world: Int32 = solo.lane.process.world,
        rank: Int32 = solo.lane.process.rank,
        thread: Int32 = solo.lane.thread,
        kind: Int32 = solo.kind.0,
        name: Names = kind.map(|it| &it.name),
        time: Float64 = solo.time,
        data: Binary = given(&solo.data),
        arguments: Text = Arguments::of(kind, &solo.data),
    }
}

columns! {
    MpiUnmatched "mpi_unmatched" (named: Named<'a>) {
        let Item::Unmatched(half) = named.item;
        let kind = pick!(half.what, Start(it) | End(it) => Some(it));
        let peer = pick!(half.what, Send { peer, .. } | Receive { peer, .. } => peer);
    } {
        world: Int32 = half.lane.process.world,
        rank: Int32 = half.lane.process.rank,
        thread: Int32 = half.lane.thread,
        what: Words = words::half(half.what),
        kind: Int32 = kind.map(|it| it.0),
        name: Names = kind.and_then(|it| named.legend.get(it)).map(|it| &it.name),
        time: Float64 = half.time,
        peer_world: Int32 = peer.map(|it| it.world),
        peer_rank: Int32 = peer.map(|it| it.rank),
        tag: Int32 = pick!(half.what, Send { tag, .. } | Receive { tag, .. } => tag),
        size: Int32 = half.size,
    }
}

/// The values of an item, which display as `tag=7, size=64`.
struct Arguments<'a> {
    kind: &'a Kind,
    data: &'a [u8],
}

impl<'a> Arguments<'a> {
    fn of(kind: Option<&'a Kind>, data: &'a [u8]) -> Option<Displayed<Self>> {
        let kind = kind.filter(|it| it.values(data).next().is_some())?;
        Some(Displayed(Self { kind, data }))
    }
}

impl fmt::Display for Arguments<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (label, value)) in self.kind.arguments(self.data).enumerate() {
            f.write_str(if index == 0 { "" } else { ", " })?;
            if !label.is_empty() {
                write!(f, "{label}=")?;
            }
            match value {
                // A table holds text as it is, and `Value` would escape it.
                Value::Text(text) => write!(f, "{text}")?,
                number => write!(f, "{number}")?,
            }
        }
        Ok(())
    }
}
