//! How many processes each communicator of a CLOG-2 file has.

use foldhash::HashMap;

use super::limits::MAX_PAIRS;
use crate::clog::Comm;

/// The `etype`s of the records that each member writes when an ordinary communicator is made.
const MADE: [i32; 3] = [0, 1, 100];

/// The `etype`s of the records that name an intercommunicator and its sides.
const INTER: [i32; 3] = [1000, 101, 102];

/// What the records so far say of a communicator.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Members {
    pub(super) count: usize,
    /// MPE logs a call on an intercommunicator as one on its local side, so the two look alike.
    pub(super) is_ambiguous: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Communicators(HashMap<i32, Members>);

impl Communicators {
    #[cold]
    pub(super) fn note(&mut self, record: &Comm) {
        let has_room = self.0.len() < MAX_PAIRS || self.0.contains_key(&record.new_icomm);
        if has_room && record.new_rank.is_some() {
            let members = self.0.entry(record.new_icomm).or_default();
            members.count += usize::from(MADE.contains(&record.etype));
            members.is_ambiguous |= INTER.contains(&record.etype);
        }
    }

    pub(super) fn get(&self, icomm: i32) -> Option<Members> {
        self.0.get(&icomm).copied()
    }
}
