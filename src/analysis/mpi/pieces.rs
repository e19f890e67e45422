//! The time between the pieces of an interrupted call in SLOG-1.
//!
//! A piece ends when the thread enters another state or leaves its CPU. The call goes on all the
//! same, so the piece that resumes it is credited with the time in between.

use crate::analysis::table::Table;
use crate::slog::Bebits;

/// A piece of a call that is stored in several.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) intvltype: u16,
    pub(super) bebits: Bebits,
}

/// The time since the previous piece of the same call.
#[derive(Clone, Copy)]
pub(super) struct Interruption {
    pub(super) length: f64,
    /// The part in which the thread was in no other state.
    pub(super) uncovered: f64,
}

#[derive(Clone, Copy)]
struct Timeline {
    /// The latest end of any state.
    covered_until: f64,
    /// The time in no state that no call has been credited with.
    uncovered: f64,
}

/// The calls that wait for their next piece.
#[derive(Default)]
pub(super) struct Interrupted {
    /// By the index of the lane. Only the lanes that have had a piece are followed.
    timelines: Vec<Option<Timeline>>,
    /// By lane and interval type, the end of the last piece and the lane's uncovered time by then.
    calls: Table<u64, Option<Timeline>>,
}

impl Interrupted {
    /// Whether [`enter`](Self::enter) must be told of states that are in one piece.
    #[inline]
    pub(super) fn is_following(&self) -> bool {
        !self.timelines.is_empty()
    }

    /// Takes note of a state. Those of a lane must come in order of start.
    #[inline(never)]
    pub(super) fn enter(
        &mut self,
        lane: usize,
        [start, end]: [f64; 2],
        piece: Option<Piece>,
    ) -> Option<Interruption> {
        if piece.is_some() {
            self.timelines.resize(self.timelines.len().max(lane + 1), None);
            self.timelines[lane].get_or_insert(Timeline { covered_until: start, uncovered: 0.0 });
        }
        let timeline = self.timelines.get_mut(lane)?.as_mut()?;
        timeline.uncovered += (start - timeline.covered_until).max(0.0);
        timeline.covered_until = timeline.covered_until.max(end);

        let Piece { intvltype, bebits } = piece?;
        let call = self.calls.entry((lane as u64) << u16::BITS | u64::from(intvltype), || None);
        let previous = call.filter(|_| bebits != Bebits::Begin);
        let interruption = previous.map(|previous| Interruption {
            length: (start - previous.covered_until).max(0.0),
            uncovered: (timeline.uncovered - previous.uncovered).max(0.0),
        });
        // The innermost call resumes first, and the calls round it must not get the same time.
        timeline.uncovered -= interruption.map_or(0.0, |it| it.uncovered);
        *call = (bebits != Bebits::Final).then_some(Timeline { covered_until: end, ..*timeline });
        interruption
    }
}
