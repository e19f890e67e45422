//! The MPI calls that can wait, and whom each waits for.

use crate::analysis::mpi::item::Lane;
use crate::analysis::mpi::legend::{Kind, KindId};

/// What a kind of state means for waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It is no MPI call, or only marks a part of one.
    NoCall,
    /// It is a call whose waits are not looked for.
    Other,
    Transfer(Transfer),
    Collective(Collective),
}

/// A call that waits for messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Transfer {
    Send,
    Receive,
    SendReceive,
    /// It completes receives that were posted earlier, and needs all of them.
    WaitAll,
    /// It returns as soon as it has any.
    WaitFirst,
    /// It waits for a message that a later call receives.
    Probe,
}

/// Who needs whom in a collective call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Collective {
    /// No rank can leave before all have arrived.
    AllToAll,
    /// The root needs all the others.
    ToRoot,
    /// A rank needs the root, or some other ranks that the log does not name.
    FromSome,
}

impl Role {
    pub(super) fn of(kind: &Kind) -> Self {
        let name = kind.name.to_ascii_lowercase();
        // TAU writes `MPI_Send()`, and MPICH 1 `SEND`, cut to 15 bytes.
        let name = name.split(|byte| b"( ".contains(byte)).next().unwrap_or_default();
        let name = name.strip_prefix(b"mpi_").or(name.strip_prefix(b"pmpi_")).unwrap_or(name);
        match name {
            _ if !kind.is_mpi() || name.ends_with(b"_waited") => Self::NoCall,
            b"recv_idle" => Self::NoCall,
            b"send" | b"ssend" => Self::Transfer(Transfer::Send),
            b"recv" => Self::Transfer(Transfer::Receive),
            _ if name.starts_with(b"sendrecv") => Self::Transfer(Transfer::SendReceive),
            b"wait" | b"waitall" | b"mrecv" => Self::Transfer(Transfer::WaitAll),
            b"probe" | b"mprobe" => Self::Transfer(Transfer::Probe),
            b"waitany" | b"waitsome" => Self::Transfer(Transfer::WaitFirst),
            b"barrier" | b"allreduce" | b"allgather" | b"alltoall" => {
                Self::Collective(Collective::AllToAll)
            }
            b"reduce" | b"gather" | b"gatherv" => Self::Collective(Collective::ToRoot),
            b"bcast" | b"scatter" | b"scatterv" | b"scan" | b"exscan" | b"allgatherv"
            | b"alltoallv" | b"alltoallw" | b"reduce_scatter" => {
                Self::Collective(Collective::FromSome)
            }
            _ => Self::Other,
        }
    }
}

/// One call that can wait.
#[derive(Clone, Copy, Debug)]
pub(super) struct Call {
    pub(super) lane: Lane,
    pub(super) kind: KindId,
    pub(super) start: f64,
    pub(super) end: f64,
    /// Its exclusive time within the window, which is the most that can be charged for it.
    pub(super) own: f64,
    /// Whether another such call lies within it, and has been charged for the same time.
    pub(super) encloses: bool,
}
