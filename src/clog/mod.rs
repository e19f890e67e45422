//! MPE's event logs: CLOG-1 (`.clog`) and CLOG-2 (`.clog2`). Start from [`ClogReader`].

mod blocks;
mod body;
mod describe;
mod grammar;
mod local;
mod preamble;
mod quick;
mod ranks;
mod raw;
mod reader;
mod record;
mod split;
pub(crate) mod walker;

pub use body::{Cargo, Coll, Comm, ConstDef, EventDef, Msg, RECEIVE, SEND, SrcLoc, StateDef, Uuid};
pub use preamble::{Communicator, CommunicatorKind, Preamble};
pub use ranks::WorldRank;
pub use raw::RecRaw;
pub use reader::{ClogReader, IntoRecords, Records};
pub use record::{Record, RecordKind, RecordType};
