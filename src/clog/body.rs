//! The bodies of CLOG records.

use std::hash::{Hash, Hasher};

use bstr::{BStr, ByteSlice};

use crate::name::Name;
use crate::values::Values;

/// The `etype` of a send.
pub const SEND: i32 = -101;
/// The `etype` of a receive.
pub const RECEIVE: i32 = -102;

/// An event with 32 bytes of the program's own data.
///
/// ```
/// use tracenom::clog::RecordKind;
///
/// let mut reader = tracenom::ClogReader::open("tests/data/clog/cargo.clog2")?;
/// let mut definitions = vec![];
/// for record in reader.records() {
///     match record?.kind {
///         RecordKind::StateDef(state) => definitions.push(state),
///         RecordKind::Cargo(cargo) => {
///             if let Some(state) = definitions.iter().find(|it| it.start_etype == cargo.etype) {
///                 println!("{:?}", cargo.values(&state.format).collect::<Result<Vec<_>, _>>()?);
///             }
///         }
///         _ => {}
///     }
/// }
/// # Ok::<(), tracenom::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
// With `etype` first in every kind of event, a record takes fewer steps to put together.
#[repr(C)]
pub struct Cargo {
    /// The event number.
    pub etype: i32,
    /// Packed values or a C string, then whatever lay next to them in memory.
    pub bytes: [u8; 32],
}

impl Cargo {
    /// Decodes the bytes by the `format` of the event's [`StateDef`] or [`EventDef`].
    #[inline]
    pub fn values<'a>(&'a self, format: &'a (impl AsRef<[u8]> + ?Sized)) -> Values<'a> {
        Values::by_format(format.as_ref(), &self.bytes)
    }

    /// The bytes up to the first NUL, which is how to read cargo that has no format.
    pub fn text(&self) -> &BStr {
        self.bytes[..self.bytes.find_byte(0).unwrap_or(self.bytes.len())].as_bstr()
    }
}

/// One end of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
#[repr(C)]
pub struct Msg {
    /// [`SEND`] or [`RECEIVE`].
    pub etype: i32,
    /// The communicator that `remote_rank` counts in. It differs from the record's only for an
    /// intercommunicator. 0 before CLOG 2.30.
    pub remote_icomm: i32,
    /// The rank at the other end, which older versions call `partner`.
    pub remote_rank: i32,
    /// The MPI tag.
    pub tag: i32,
    /// The size in bytes.
    pub size: i32,
    /// Before CLOG 2.30, the MPI library's handle of the communicator.
    pub comm: Option<i32>,
    /// In CLOG-1, the id of a [`SrcLoc`].
    pub srcloc: Option<i32>,
}

/// A collective operation. MPE's own wrappers log those as states instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Coll {
    /// The event number.
    pub etype: i32,
    /// The rank of the root.
    pub root: i32,
    /// The size in bytes.
    pub size: i32,
    /// Before CLOG 2.30, the MPI library's handle of the communicator.
    pub comm: Option<i32>,
    /// In CLOG-1, the id of a [`SrcLoc`].
    pub srcloc: Option<i32>,
}

/// A communicator is made or freed.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Comm {
    /// From CLOG 2.30: 0 world, 1 self, 10 free, 100 intracommunicator, 1000 intercommunicator,
    /// 101 and 102 its local and remote side. Before: 101 init, 102 dup, 103 split, 104 cart,
    /// 105 create, 106 free.
    pub etype: i32,
    /// The new communicator. Before CLOG 2.30 it is `newcomm`, the MPI library's handle.
    pub new_icomm: i32,
    /// Before CLOG 2.30, the handle of its parent. Later the record's `icomm` is the parent.
    pub parent: Option<i32>,
    /// From CLOG 2.30, the process's rank in the new communicator.
    pub new_rank: Option<i32>,
    /// From CLOG 2.30, the process's rank in `MPI_COMM_WORLD`.
    pub world_rank: Option<i32>,
    /// From CLOG 2.30, the identity of the new communicator.
    pub uuid: Option<Uuid>,
    /// In CLOG-1, the id of a [`SrcLoc`].
    pub srcloc: Option<i32>,
}

/// What tells one communicator from all others. Two are equal if their times have the same bits, so
/// one can be the key of a map.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Uuid {
    /// A random number.
    pub random: i32,
    /// `MPI_Wtime` when it was made.
    pub time: f64,
    /// The host that made it, cut to 20 bytes.
    pub host: Name<24>,
}

impl Uuid {
    fn key(&self) -> (i32, u64, &Name<24>) {
        (self.random, self.time.to_bits(), &self.host)
    }
}

impl PartialEq for Uuid {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Uuid {}

impl Hash for Uuid {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

/// Says that two event numbers start and end a state. It may come after their use, or twice.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct StateDef {
    /// Counted on each rank, so not unique. Identify a state by its two event numbers.
    pub state_id: i32,
    /// The event that starts the state.
    pub start_etype: i32,
    /// The event that ends it.
    pub final_etype: i32,
    /// An X11 colour, perhaps with a `:stipple`, or any other text.
    pub color: Name<24>,
    /// The state's name.
    pub name: Name<32>,
    /// How to read the cargo, such as `tag=%d, size=%d`. Empty if there is none.
    pub format: Name<40>,
}

/// Names an event that stands alone. CLOG-1 has no colour or format.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct EventDef {
    /// The event number.
    pub etype: i32,
    /// An X11 colour, perhaps with a `:stipple`, or any other text.
    pub color: Name<24>,
    /// The event's name.
    pub name: Name<32>,
    /// How to read the cargo, such as `tag=%d, size=%d`. Empty if there is none.
    pub format: Name<40>,
}

/// A constant of the MPI library, such as `MPI_PROC_NULL`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ConstDef {
    /// The event number.
    pub etype: i32,
    /// The constant's value.
    pub value: i32,
    /// The constant's name.
    pub name: Name<32>,
}

/// A line of the logging library's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct SrcLoc {
    /// Its id, which is counted on each rank.
    pub srcloc: i32,
    /// The line.
    pub lineno: i32,
    /// The file.
    pub filename: Name<40>,
}
