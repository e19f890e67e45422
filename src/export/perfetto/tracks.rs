//! The tracks of an MPI trace.
//!
//! The slices of one Perfetto track must nest, and two that begin together must be written outer
//! first. States come inner first and need not nest. So a lane has as many tracks as it takes, all
//! with one name, which Perfetto then shows as one.

use super::proto::{self, SEQUENCE};
use super::sink::Sink;
use crate::analysis::mpi::Lane;
use crate::analysis::mpi::lanes::Lanes;
use crate::error::Result;

/// How many tracks of a lane, and how many slices of a track, are kept in mind.
const MAX_TRACKS: usize = 32;
const MAX_SLICES: usize = 64;

/// Once this many tracks are kept in mind, the smaller numbers below apply to new ones.
/// To forget costs more tracks in the output, and never a slice.
const MANY_TRACKS: usize = 1 << 15;
const FEW_TRACKS: usize = 4;
const FEW_SLICES: usize = 8;

/// The track above all others.
const ROOT: u64 = 1;

struct Track {
    uuid: u64,
    /// The starts and ends of the outermost slices so far, in order. An entry may stand for several.
    slices: Vec<[u64; 2]>,
    most_slices: usize,
}

impl Track {
    /// Takes a slice if it comes after the others, or encloses the last ones.
    #[inline]
    fn take(&mut self, [start, end]: [u64; 2]) -> bool {
        let enclosed = self.slices.iter().rev().take_while(|[from, _]| *from > start).count();
        let (before, within) = self.slices.split_at(self.slices.len() - enclosed);
        if before.last().is_some_and(|[_, to]| *to > start)
            || within.last().is_some_and(|[_, to]| *to > end)
        {
            return false;
        }
        self.slices.truncate(before.len());
        if self.slices.len() == self.most_slices {
            // Of the oldest, the first few are kept apart: a long state is likely to begin among them.
            let merged = self.most_slices / 4..self.most_slices * 3 / 4;
            self.slices[merged.start - 1][1] = self.slices[merged.end - 1][1];
            self.slices.drain(merged);
        }
        self.slices.push([start, end]);
        true
    }
}

#[derive(Default)]
pub(super) struct Tracks {
    lanes: Lanes<Vec<Track>>,
    /// How many tracks have been written, and how many are kept in mind.
    count: u64,
    kept: usize,
}

impl Tracks {
    /// The lane's track for an instant, which fits on any.
    #[inline]
    pub(super) fn first(&mut self, lane: Lane, sink: &mut Sink<'_>) -> Result<u64> {
        match self.lanes.find(lane) {
            Some(index) => Ok(self.lanes[index][0].uuid),
            None => self.add(lane, vec![], sink),
        }
    }

    /// A track of the lane on which the slice fits.
    #[inline]
    pub(super) fn fitting(
        &mut self,
        lane: Lane,
        slice: [u64; 2],
        sink: &mut Sink<'_>,
    ) -> Result<u64> {
        let fit = |track: &mut Track| track.take(slice).then_some(track.uuid);
        match self.lanes.find(lane).and_then(|index| self.lanes[index].iter_mut().find_map(fit)) {
            Some(uuid) => Ok(uuid),
            None => self.add(lane, vec![slice], sink),
        }
    }

    #[cold]
    fn add(&mut self, lane: Lane, slices: Vec<[u64; 2]>, sink: &mut Sink<'_>) -> Result<u64> {
        let mut describe = |track| {
            let track_descriptor = Some(track);
            sink.send(&proto::Setup {
                track_descriptor,
                trusted_packet_sequence_id: SEQUENCE,
                ..Default::default()
            })
        };
        if self.count == 0 {
            let child_ordering = Some(proto::EXPLICIT_ORDER);
            describe(proto::TrackDescriptor {
                uuid: ROOT,
                name: "MPI".into(),
                child_ordering,
                ..Default::default()
            })?;
        }
        self.count += 1;
        let (uuid, Lane { process, thread }) = (ROOT + self.count, lane);
        let mut name = format!("rank {}", process.rank);
        if thread != 0 {
            name = format!("{name}, thread {thread}");
        }
        if process.world != 0 {
            name = format!("world {}, {name}", process.world);
        }
        let order =
            process.world.min(63) << 25 | process.rank.min((1 << 19) - 1) << 6 | thread.min(63);
        let (parent_uuid, sibling_order_rank) = (Some(ROOT), Some(order));
        describe(proto::TrackDescriptor {
            uuid,
            name,
            parent_uuid,
            sibling_order_rank,
            child_ordering: None,
        })?;
        let index = self.lanes.place(lane, || Vec::with_capacity(1))?;
        let tracks = &mut self.lanes[index];
        let (most_tracks, most_slices) = if self.kept < MANY_TRACKS {
            (MAX_TRACKS, MAX_SLICES)
        } else {
            (FEW_TRACKS, FEW_SLICES)
        };
        if tracks.len() >= most_tracks {
            tracks.remove(1);
        } else {
            self.kept += 1;
        }
        tracks.push(Track { uuid, slices, most_slices });
        Ok(uuid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_track_takes_what_nests_or_follows_and_nothing_else() {
        let mut track = Track { uuid: 0, slices: vec![], most_slices: MAX_SLICES };
        let slices = [[2, 3], [3, 5], [3, 6], [4, 7], [1, 4], [1, 5], [5, 5], [5, 9], [6, 8]];
        let taken = [true, true, false, false, false, true, true, true, false];
        assert_eq!(slices.map(|slice| track.take(slice)), taken);
    }
}
