//! The per-rank files of CLOG-2, whose records the merge has not yet corrected.

use foldhash::HashMap;

use super::preamble::{Communicator, CommunicatorKind};
use super::ranks::{INTER, LOCAL_SIDE, MAX_MEMBERS, REMOTE_SIDE};
use super::record::{Record, RecordKind};

/// Does to each record what the merge would have done.
#[derive(Default)]
pub(super) struct Corrections {
    shift: f64,
    /// The merged id of each of the rank's own ids. Empty if the job died before writing its table.
    ids: Vec<i32>,
    /// The merged ids of the local and the remote side of each intercommunicator.
    sides: HashMap<i32, [i32; 2]>,
    /// The intercommunicator whose sides the next `comm` records name.
    last_inter: i32,
}

impl Corrections {
    pub(super) fn new(table: &[Communicator]) -> Self {
        let sides = (0..).zip(table.windows(3)).filter_map(|(index, entries)| {
            let is_inter = entries[0].kind == CommunicatorKind::Inter;
            is_inter.then_some((index, [entries[1].local_id, entries[2].local_id]))
        });
        let ids = table.iter().map(|entry| entry.local_id).collect();
        Self { ids, sides: sides.collect(), ..Self::default() }
    }

    /// What is added to each time, until the next clock correction.
    pub(super) fn shift(&self) -> f64 {
        self.shift
    }

    #[inline(always)]
    fn merged(&self, icomm: i32) -> i32 {
        self.ids.get(icomm as usize).copied().unwrap_or(icomm)
    }

    /// Takes note of a clock correction, and of what a missing table would have said.
    pub(super) fn learn(&mut self, kind: &mut RecordKind) {
        match kind {
            RecordKind::TimeShift { shift } => (self.shift, *shift) = (*shift, -*shift),
            RecordKind::Comm(comm) if !self.ids.is_empty() => {
                comm.new_icomm = self.merged(comm.new_icomm);
            }
            RecordKind::Comm(comm) => match comm.etype {
                INTER => self.last_inter = comm.new_icomm,
                LOCAL_SIDE | REMOTE_SIDE if self.sides.len() < MAX_MEMBERS => {
                    let sides = self.sides.entry(self.last_inter).or_default();
                    sides[usize::from(comm.etype == REMOTE_SIDE)] = comm.new_icomm;
                }
                _ => {}
            },
            _ => {}
        }
    }

    #[inline(always)]
    pub(super) fn apply(&self, record: &mut Record) {
        let own = record.icomm;
        record.time += self.shift;
        record.icomm = self.merged(own);
        if let RecordKind::Msg(msg) = &mut record.kind {
            [record.icomm, msg.remote_icomm] = *self.sides.get(&own).unwrap_or(&[record.icomm; 2]);
        }
    }
}
