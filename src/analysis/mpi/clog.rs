//! Pairing the events of a CLOG file into states and messages.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::coverage::Extent;
use super::earliest::Earliest;
use super::item::{Bookkeeping, Item, Lane, Solo, Unmatched, UnmatchedKind};
use super::lanes::Lanes;
use super::legend::{KindId, Legend};
use super::limits::MAX_OPEN;
use super::messages::{Channel, Half, Mailboxes};
use super::open::{OpenStates, Opened, Pair};
use super::roles::{Role, Roles};
use crate::analysis::table;
use crate::clog::walker::Walker;
use crate::clog::{RECEIVE, Record, RecordKind, RecordType, SEND, WorldRank};
use crate::error::{Error, ErrorKind, Result};
use crate::input::Seekable;
use crate::name::Name;

/// The `etype` of CLOG-1's record of an MPI constant.
const CONSTANT: i32 = -201;

/// CLOG-1 cuts the text of a message's tag and size to this many bytes.
const MAX_STRING: usize = 15;

/// The most actions that are remembered. Those that are forgotten are worked out again.
const MAX_ACTIONS: usize = 200_000;

pub(super) type Records<'a> = Walker<dyn Seekable + 'a>;

/// What to do with an event number that one thread of one communicator logs.
#[derive(Clone, Copy)]
enum Action {
    Open(Pair, KindId),
    /// The last is the communicator, if the log names it.
    Close(Pair, KindId, Lane, Option<i32>),
    Solo(KindId, Lane),
}

pub(super) struct Pairing {
    roles: Roles,
    /// By communicator, rank, thread and event number, so that an event takes one look-up.
    actions: HashMap<u128, Action>,
    pub(super) open: OpenStates,
    mailboxes: Mailboxes,
    /// Before 2.30, a peer is a rank in a communicator that the log does not name.
    names_communicators: bool,
    /// The lanes that have had an event.
    active: Lanes<()>,
    /// The starts of the states that were open when records were lost.
    abandoned: Vec<Unmatched>,
}

impl Pairing {
    pub(super) fn new(
        records: &mut Records<'_>,
        legend: &mut Legend,
        earliest: &mut Earliest,
    ) -> Result<Self> {
        records
            .input
            .require_seek("pairing the events of a CLOG file, whose definitions can come last,")?;
        records.rewind();
        let roles = Roles::scan(records, earliest)?;
        legend.coverage.lacks_ranks = records
            .preamble
            .as_ref()
            .is_some_and(|it| it.is_finalized == Some(false) && it.comm_world_size != Some(1));
        let (actions, mailboxes, active, abandoned) = Default::default();
        Ok(Self {
            names_communicators: records.preamble.as_ref().is_some_and(|it| it.version >= (2, 30)),
            roles,
            actions,
            open: OpenStates::new(),
            mailboxes,
            active,
            abandoned,
        })
    }

    /// Reads one record, and adds the item that it completes to `done`.
    #[inline]
    pub(super) fn step(
        &mut self,
        records: &mut Records<'_>,
        done: &mut VecDeque<Item>,
        legend: &mut Legend,
    ) -> Option<Result<()>> {
        Some(match records.next()? {
            Ok(ref record) => self.add(records, record, done, legend),
            Err(error) => Err(self.lose_records(error)),
        })
    }

    #[inline]
    fn add(
        &mut self,
        records: &Records<'_>,
        &Record { time, icomm, rank, thread, ref kind, .. }: &Record,
        done: &mut VecDeque<Item>,
        legend: &mut Legend,
    ) -> Result<()> {
        let line = [icomm, rank, thread];
        let (etype, data) = match kind {
            RecordKind::Bare { etype } => (*etype, &[][..]),
            RecordKind::Cargo(it) => (it.etype, &it.bytes[..]),
            RecordKind::Raw(it) if !matches!(it.etype, SEND | RECEIVE | CONSTANT | 0) => {
                (it.etype, it.string.as_bytes())
            }
            kind => return self.message(records, line, time, kind, done, legend),
        };
        let key = table::key([icomm, rank, thread, etype]);
        let action = match self.actions.get(&key) {
            Some(&action) => action,
            None => self.learn(records, key, line, etype, legend)?,
        };
        match action {
            Action::Open(pair, kind) => {
                let opened = self.open.open(pair, kind, time)?;
                self.attach(opened, data);
            }
            Action::Close(pair, kind, lane, named) => match self.open.innermost(pair) {
                Some(opened) => {
                    self.attach(opened, data);
                    done.push_back(Item::State(self.open.close(opened, time, named)));
                }
                None => {
                    let end = Unmatched::new(UnmatchedKind::End(kind), lane, time);
                    done.push_back(Item::Unmatched(end));
                }
            },
            Action::Solo(kind, lane) => {
                let data =
                    if data.is_empty() { Name::default() } else { Name::prefix(data, data.len()) };
                done.push_back(Item::Solo(Solo { kind, lane, time, data }));
            }
        }
        Ok(())
    }

    /// Gives an open state the values of its start or end, if that has any.
    #[inline]
    fn attach(&mut self, opened: Opened, data: &[u8]) {
        if !data.is_empty() {
            *self.open.data(opened) = Name::prefix(data, data.len());
        }
    }

    /// Takes a record that is no event. The first half of a message gives no item.
    #[inline]
    fn message(
        &mut self,
        records: &Records<'_>,
        line @ [icomm, rank, _]: [i32; 3],
        time: f64,
        kind: &RecordKind,
        done: &mut VecDeque<Item>,
        legend: &mut Legend,
    ) -> Result<()> {
        let (etype, peer, (tag, size)) = match kind {
            RecordKind::Msg(it) => {
                (it.etype, (it.remote_icomm, it.remote_rank), (Some(it.tag), Some(it.size)))
            }
            RecordKind::Raw(it) => {
                // A size that reaches the end of the field may have lost its last digits.
                let (tag, size) = it.message();
                (it.etype, (0, it.data), (tag, size.filter(|_| it.string.len() < MAX_STRING)))
            }
            _ => {
                if let RecordKind::Comm(it) = kind {
                    legend.communicators.note(it);
                }
                done.extend(self.bookkeeping(records, line, time, kind.record_type()));
                return Ok(());
            }
        };
        if !matches!(etype, SEND | RECEIVE) {
            done.extend(self.bookkeeping(records, line, time, kind.record_type()));
            return Ok(());
        }
        let is_send = etype == SEND;
        let ends = if is_send { [(icomm, rank), peer] } else { [peer, (icomm, rank)] };
        let half = Half { is_send, lane: lane(records, line), time, size };
        let channel = Channel { ends, tag };
        if !self.names_communicators && peer.1 == rank {
            // In any communicator but the world, that number may be another process.
            done.push_back(Item::Unmatched(self.unpaired(records, channel, half)));
        } else if let Some(message) = self.mailboxes.post(channel, half)? {
            done.push_back(Item::Message(message));
        }
        Ok(())
    }

    /// The item for a record that only shows that its lane was running.
    #[cold]
    fn bookkeeping(
        &self,
        records: &Records<'_>,
        line: [i32; 3],
        time: f64,
        record: RecordType,
    ) -> Option<Item> {
        let lane = lane(records, line);
        // Rank 0 writes MPE's definitions while the log is being closed, which is not the program's time.
        let is_late = matches!(record, RecordType::StateDef | RecordType::EventDef)
            && self.active.find(lane).is_some();
        // The two sides of an intercommunicator have the same ranks, so only a world's are sure.
        let is_sure = line[0] == lane.process.world;
        (is_sure && !is_late).then_some(Item::Bookkeeping(Bookkeeping { lane, time }))
    }

    /// The lost records may have ended the open states and begun others, so none is paired across them.
    #[cold]
    fn lose_records(&mut self, error: Error) -> Error {
        if Extent::of_clog_after(&error) == Extent::Damaged {
            let starts = self.open.abandon().into_iter();
            self.abandoned.extend(starts.map(|it| Unmatched { innermost_since: None, ..it }));
        }
        match self.abandoned.len() {
            ..=MAX_OPEN => error,
            _ => ErrorKind::limit(MAX_OPEN, "open states").into(),
        }
    }

    #[cold]
    fn learn(
        &mut self,
        records: &Records<'_>,
        key: u128,
        line: [i32; 3],
        etype: i32,
        legend: &mut Legend,
    ) -> Result<Action> {
        let lane = lane(records, line);
        self.active.place(lane, || ())?;
        let named = self.names_communicators.then_some(line[0]);
        let action = match self.roles.role(lane.process.world, etype, legend)? {
            Role::Start(kind, end) => Action::Open(self.open.pair(lane, end)?, kind),
            Role::End(kind) => Action::Close(self.open.pair(lane, etype)?, kind, lane, named),
            Role::Solo(kind) => Action::Solo(kind, lane),
        };
        if self.actions.len() == MAX_ACTIONS {
            self.actions.clear();
        }
        self.actions.insert(key, action);
        Ok(action)
    }

    /// A send or a receive that is not part of a message.
    #[cold]
    fn unpaired(
        &self,
        records: &Records<'_>,
        Channel { ends, tag }: Channel,
        half: Half,
    ) -> Unmatched {
        let (icomm, rank) = ends[usize::from(half.is_send)];
        let peer = records.world_rank(icomm, rank);
        let peer = peer.filter(|_| self.names_communicators);
        let what = if half.is_send {
            UnmatchedKind::Send { peer, tag }
        } else {
            UnmatchedKind::Receive { peer, tag }
        };
        Unmatched { size: half.size, ..Unmatched::new(what, half.lane, half.time) }
    }

    /// The starts, sends and receives that were left over, in order of time.
    pub(super) fn unmatched(&mut self, records: &Records<'_>) -> Vec<Unmatched> {
        let mut all = std::mem::take(&mut self.abandoned);
        all.append(&mut self.open.abandon());
        all.reserve_exact(self.mailboxes.len());
        all.extend(
            self.mailboxes.unmatched().map(|(channel, half)| self.unpaired(records, channel, half)),
        );
        self.mailboxes = Mailboxes::default();
        all.sort_by(|a, b| a.time.total_cmp(&b.time).then(a.lane.cmp(&b.lane)));
        all
    }
}

/// A rank that no `comm` record explains is kept apart, as if its communicator were a world.
#[inline]
fn lane(records: &Records<'_>, [icomm, rank, thread]: [i32; 3]) -> Lane {
    let process = records.world_rank(icomm, rank);
    Lane { process: process.unwrap_or(WorldRank { world: icomm, rank }), thread }
}
