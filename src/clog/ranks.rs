//! From a rank in any communicator to a process.

use foldhash::HashMap;

use super::body::Comm;
use super::record::Record;
use crate::error::ErrorKind;

/// The most pairs of a communicator and a rank that are remembered.
pub(super) const MAX_MEMBERS: usize = 1 << 21;

/// The `etype`s of a [`Comm`] record.
pub(super) const WORLD: i32 = 0;
pub(super) const FREE: i32 = 10;
pub(super) const INTER: i32 = 1000;
pub(super) const LOCAL_SIDE: i32 = 101;
pub(super) const REMOTE_SIDE: i32 = 102;

/// A process: its rank in `MPI_COMM_WORLD`, and which world that is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct WorldRank {
    /// The `icomm` of the world. It is 0 unless `clog2_join` has put several jobs in one file.
    pub world: i32,
    /// The rank in that world.
    pub rank: i32,
}

impl std::fmt::Display for WorldRank {
    /// Writes the rank, after `world:` unless the world is 0.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.world {
            0 => self.rank.fmt(f),
            world => f.pad(&format!("{world}:{}", self.rank)),
        }
    }
}

/// The members of each communicator, as far as `comm` records have named them.
#[derive(Default)]
pub(super) struct Ranks(HashMap<(i32, i32), WorldRank>);

impl Ranks {
    #[inline]
    pub(super) fn get(&self, icomm: i32, rank: i32) -> Option<WorldRank> {
        match icomm {
            0 => Some(WorldRank { world: 0, rank }),
            _ => self.0.get(&(icomm, rank)).copied(),
        }
    }

    pub(super) fn learn(&mut self, record: &Record, comm: &Comm) -> Result<(), ErrorKind> {
        let (Some(new_rank), Some(rank)) = (comm.new_rank, comm.world_rank) else { return Ok(()) };
        let world = match comm.etype {
            FREE | REMOTE_SIDE => return Ok(()),
            WORLD => comm.new_icomm,
            _ => self.get(record.icomm, record.rank).map_or(0, |parent| parent.world),
        };
        let member = (comm.new_icomm, new_rank);
        if self.0.len() >= MAX_MEMBERS && !self.0.contains_key(&member) {
            return Err(ErrorKind::limit(MAX_MEMBERS, "members of communicators"));
        }
        self.0.insert(member, WorldRank { world, rank });
        Ok(())
    }
}
