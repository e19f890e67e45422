//! What a CLOG-2 file says about itself: the preamble and the table of communicators.

use super::body::Uuid;

/// The first 1024 bytes of a CLOG-2 file. A field is `None` in the versions that lack it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Preamble {
    /// The version: `(2, 44)` for `CLOG-02.44`.
    pub version: (u8, u8),
    /// The byte order of the records.
    pub is_big_endian: bool,
    /// True for a merged file, false for one rank's own.
    pub is_finalized: Option<bool>,
    /// The size of a block in bytes.
    pub block_size: u32,
    /// How many blocks the writer kept in memory. It is not the number in the file.
    pub num_buffered_blocks: i32,
    /// The number of ranks, or of the largest world in a joined file.
    pub comm_world_size: Option<i32>,
    /// The most threads in one process.
    pub max_thread_count: Option<i32>,
    /// The first event number of MPE's states.
    pub known_event_id_start: Option<i32>,
    /// The first event number of the program's states.
    pub user_event_id_start: Option<i32>,
    /// The first number of MPE's solo events.
    pub known_solo_event_id_start: Option<i32>,
    /// The first number of the program's solo events.
    pub user_solo_event_id_start: Option<i32>,
    /// How many states MPE reserves.
    pub known_state_id_count: Option<i32>,
    /// How many states rank 0 described.
    pub user_state_id_count: Option<i32>,
    /// How many solo events MPE used.
    pub known_solo_event_id_count: Option<i32>,
    /// How many solo events rank 0 took.
    pub user_solo_event_id_count: Option<i32>,
    /// The offset of the table of communicators. 0 if the job died before writing it.
    pub commtable_fptr: Option<u64>,
}

/// An entry of the table that ends a file of version 2.43 or 2.44. In a merged file it is rank 0's view.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Communicator {
    /// Its identity.
    pub uuid: Uuid,
    /// Its `icomm` in a merged file. Ids can repeat.
    pub local_id: i32,
    /// What it is.
    pub kind: CommunicatorKind,
}

/// What a [`Communicator`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum CommunicatorKind {
    /// An intercommunicator. The next two entries are its sides.
    Inter,
    /// An ordinary communicator.
    Intra,
    /// The local side of an intercommunicator.
    Local,
    /// The remote side of an intercommunicator.
    Remote,
    /// The writer was not in it.
    Unknown,
}
