//! Whose time a state is: the program's, the MPI library's or MPE's.
//!
//! MPICH 1 names its calls in capitals with no prefix, as in `PACK`. A program may do the same, so
//! such a name counts only where the log shows that MPE's wrappers gave it.

use bstr::ByteSlice;
use foldhash::HashSet;

use super::known;
use crate::slog::ProfileEntry;

/// Whose time a kind of state is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Owner {
    /// The program marked it.
    Program,
    /// It is a call of the MPI library: `MPI_Send`, `MPE_Irecv_waited`, or `SEND` from MPICH 1.
    Mpi,
    /// MPE stopped the program to write its buffer to disk: `CLOG_Buffer_write2disk`.
    Logger,
}

impl Owner {
    /// The owner as far as the name alone shows it.
    pub(super) fn by_name(name: &[u8]) -> Self {
        let name = name.trim_ascii();
        let is_wait = name.starts_with_str("MPE_I") && name.ends_with_str("_waited");
        if is_wait || name.starts_with_str("MPI_") || name.starts_with_str("PMPI_") {
            Self::Mpi
        } else if name == known::BUFFER_WRITE.as_bytes() {
            Self::Logger
        } else {
            Self::Program
        }
    }

    /// The owner of a state that has the number `id` among MPICH 1's wrappers, if it is one of them.
    pub(super) fn by_name_and_id(name: &[u8], id: i32) -> Self {
        let is_wrapper = known::id_of_capitals(name, id).is_some_and(|known| {
            known == id || [known, id].iter().all(|id| known::MPICH1_VARYING_IDS.contains(id))
        });
        if is_wrapper { Self::Mpi } else { Self::by_name(name) }
    }
}

/// The interval types of a SLOG-1 profile that are MPICH 1's calls.
///
/// `clog2slog` numbers states anew in the order of their definitions. MPE defines its own after the
/// program's, in the order of their ids, and gives each a colour with a stipple: `blue:gray3`.
pub(super) fn calls_in_capitals(profile: &[ProfileEntry]) -> HashSet<u16> {
    let mut calls = HashSet::default();
    if profile.iter().any(|it| Owner::by_name(&it.label) == Owner::Mpi) {
        return calls;
    }
    let mut next_id = i32::MAX;
    for entry in profile.iter().rev().filter(|it| it.color.contains(&b':')) {
        let Some(id) = known::id_of_capitals(&entry.label, 0) else { continue };
        if id <= next_id || known::MPICH1_VARYING_IDS.contains(&next_id) {
            calls.insert(entry.intvltype);
            next_id = id;
        }
    }
    calls
}
