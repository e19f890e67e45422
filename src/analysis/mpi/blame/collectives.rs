//! Waits in collective calls.
//!
//! The members of a communicator make its collective calls in the same order, so the nth call of
//! each is one round. MPE logs them as plain states, with no root.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::call::{Call, Collective};
use super::ledger::{Claim, Ledger};
use super::queue::pop_oldest;
use super::report::{DelayKind, Doubt};
use crate::analysis::mpi::legend::Legend;
use crate::analysis::mpi::limits::{MAX_HELD_CALLS, MAX_PAIRS};
use crate::analysis::table::Table;
use crate::clog::WorldRank;

/// Where the root is not known, a rank is taken to have waited for the last to arrive only if that
/// wait is at least this share of its call.
const LEAST_SHARE: f64 = 0.5;

/// The ranks whose calls are lined up with each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Group {
    Communicator(i32),
    /// The calls of a world for which the log names no communicator.
    Unnamed(i32),
}

#[derive(Clone, Debug)]
struct Round {
    collective: Collective,
    calls: Vec<Call>,
}

#[derive(Clone, Debug)]
struct Rounds {
    group: Group,
    /// The number of rounds that are settled.
    settled: u64,
    held: VecDeque<Round>,
    /// Why the calls can no longer be lined up, once a round has shown that.
    out_of_step: Option<Doubt>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Collectives {
    groups: Table<Group, Rounds>,
    /// How many calls each rank has made in the group with each index.
    counts: HashMap<(u32, WorldRank), u64>,
    /// The group of each held round, the oldest first.
    order: VecDeque<u32>,
    held_calls: usize,
    ranks: HashSet<WorldRank>,
    world_sizes: HashMap<i32, usize>,
}

impl Collectives {
    /// Takes note that the job has this rank.
    pub(super) fn meet(&mut self, rank: WorldRank) {
        if self.ranks.insert(rank) {
            *self.world_sizes.entry(rank.world).or_default() += 1;
        }
    }

    pub(super) fn call(
        &mut self,
        call: Call,
        collective: Collective,
        icomm: Option<i32>,
        legend: &Legend,
        ledger: &mut Ledger,
    ) {
        let rank = call.lane.process;
        let icomm = icomm.filter(|&icomm| legend.communicators.get(icomm).is_some());
        let group = icomm.map_or(Group::Unnamed(rank.world), Group::Communicator);
        let is_counted = |index| self.counts.contains_key(&(index, rank));
        if self.counts.len() == MAX_PAIRS && !self.groups.find(group).is_some_and(is_counted) {
            return ledger.refuse(&call, Doubt::Limit);
        }
        let new = || Rounds { group, settled: 0, held: VecDeque::new(), out_of_step: None };
        let index = self.groups.place(group, new);
        let (rounds, count) =
            (&mut self.groups[index], self.counts.entry((index, rank)).or_default());
        let place = count.checked_sub(rounds.settled);
        *count += 1;
        let Some(place) = place else { return ledger.refuse(&call, Doubt::Limit) };
        match rounds.held.get_mut(place as usize) {
            Some(round) => round.calls.push(call),
            None => {
                rounds.held.push_back(Round { collective, calls: vec![call] });
                self.order.push_back(index);
            }
        }
        self.held_calls += 1;
        while self.held_calls > MAX_HELD_CALLS {
            self.release(Doubt::Limit, legend, ledger);
        }
    }

    /// Settles the oldest round. `lack` is the doubt if some member has no call in it.
    fn release(&mut self, lack: Doubt, legend: &Legend, ledger: &mut Ledger) {
        let Some(index) = self.order.pop_front() else { return };
        let size = self.size(self.groups[index].group, legend);
        let rounds = &mut self.groups[index];
        let Some(round) = pop_oldest(&mut rounds.held) else { return };
        rounds.settled += 1;
        self.held_calls -= round.calls.len();

        let is_named = matches!(rounds.group, Group::Communicator(_));
        let name = |call: &Call| legend.get(call.kind).map(|it| &it.name);
        let first = &round.calls[0];
        if round.calls.iter().any(|it| it.kind != first.kind && name(it) != name(first)) {
            rounds.out_of_step = Some(rounds.group.mismatch());
        }
        let finding = match (size, rounds.out_of_step) {
            (None, _) => Err(Doubt::UnknownCommunicator),
            (Some(size), None) if round.calls.len() != size => Err(lack),
            (_, Some(doubt)) => Err(doubt),
            _ => round.last_to_arrive(is_named),
        };
        for call in &round.calls {
            match finding {
                Err(doubt) => ledger.refuse(call, doubt),
                Ok(claim) if round.collective == Collective::AllToAll => {
                    ledger.settle(call, Some(claim), None);
                }
                Ok(claim) if claim.cause == call.lane.process => ledger.settle(call, None, None),
                Ok(claim) if is_held_by(call, claim.until) => {
                    ledger.settle(call, Some(claim), None)
                }
                Ok(_) => ledger.refuse(call, Doubt::UnknownRoot),
            }
        }
    }

    fn size(&self, group: Group, legend: &Legend) -> Option<usize> {
        match group {
            Group::Communicator(icomm) => {
                legend.communicators.get(icomm).filter(|it| !it.is_ambiguous).map(|it| it.count)
            }
            Group::Unnamed(world) => self.world_sizes.get(&world).copied(),
        }
    }

    pub(super) fn finish(mut self, is_cut: bool, legend: &Legend, ledger: &mut Ledger) {
        while let Some(&index) = self.order.front() {
            let Rounds { group, ref held, .. } = self.groups[index];
            let is_uneven = held.back().map(|it| it.calls.len()) != self.size(group, legend);
            // A member that lacks a call may lack any of them, and then its later ones are out of line.
            if is_uneven && !is_cut && matches!(group, Group::Communicator(_)) {
                self.groups[index].out_of_step = Some(Doubt::MissingState);
            }
            self.release(if is_cut { Doubt::Cut } else { group.mismatch() }, legend, ledger);
        }
    }
}

impl Group {
    /// What it means if the members' calls do not line up.
    fn mismatch(self) -> Doubt {
        match self {
            Self::Communicator(_) => Doubt::MissingState,
            Self::Unnamed(_) => Doubt::UnknownCommunicator,
        }
    }
}

impl Round {
    /// The claim against the last rank to arrive, if the round shows that others needed it.
    fn last_to_arrive(&self, is_named: bool) -> Result<Claim, Doubt> {
        let last = self.calls.iter().max_by(|a, b| a.start.total_cmp(&b.start));
        let last = last.ok_or(Doubt::MissingState)?;
        let present = self.calls.iter().filter(|it| it.end >= last.start).count();
        let all_met = present == self.calls.len();
        match self.collective {
            _ if all_met => {}
            // Only a moment at which every rank is in the call shows that it is on the whole world.
            _ if !is_named => return Err(Doubt::UnknownCommunicator),
            Collective::AllToAll => return Err(Doubt::Clocks),
            // The root cannot leave before the last arrives, and only one rank has stayed.
            Collective::ToRoot if present == 2 => {}
            Collective::ToRoot | Collective::FromSome => return Err(Doubt::UnknownRoot),
        }
        Ok(Claim {
            cause: last.lane.process,
            kind: DelayKind::Collective,
            until: last.start,
            is_inferred: !is_named || self.collective != Collective::AllToAll,
        })
    }
}

/// Whether a call lasted until `arrival`, and ended soon enough after it for that to be the reason.
fn is_held_by(call: &Call, arrival: f64) -> bool {
    call.end >= arrival && arrival - call.start >= (call.end - call.start) * LEAST_SHARE
}
