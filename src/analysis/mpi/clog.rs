//! Pairing the events of a CLOG file into states and messages.

use super::coverage::Extent;
use super::earliest::Earliest;
use super::hinted::Hinted;
use super::item::{Bookkeeping, Item, Lane, Solo, Unmatched, UnmatchedKind};
use super::lanes::Lanes;
use super::legend::{KindId, Legend};
use super::limits::MAX_OPEN;
use super::messages::{Address, Channel, Half, Mailboxes};
use super::open::{OpenStates, Opened, Pair};
use super::ready::Ready;
use super::roles::{Role, Roles};
use crate::analysis::table;
use crate::clog::walker::Walker;
use crate::clog::{Msg, RECEIVE, RecRaw, Record, RecordKind, RecordType, SEND, WorldRank};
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
    Close(Pair, KindId),
    Solo(KindId, Lane),
}

/// Who logged a record, and when.
struct Place<'r, 'a> {
    /// The log, which knows what process has each rank.
    records: &'r Records<'a>,
    icomm: i32,
    rank: i32,
    thread: i32,
    time: f64,
}

impl Place<'_, '_> {
    /// A rank that no `comm` record explains is kept apart, as if its communicator were a world.
    #[inline]
    fn lane(&self) -> Lane {
        let Self { records, icomm, rank, thread, .. } = *self;
        let process = records.world_rank(icomm, rank);
        Lane { process: process.unwrap_or(WorldRank { world: icomm, rank }), thread }
    }

    /// The key of the [`Action`] for an event number that is logged here.
    #[inline]
    fn key(&self, etype: i32) -> u128 {
        table::key([self.icomm, self.rank, self.thread, etype])
    }
}

/// What the record of a send or a receive says.
#[derive(Clone, Copy)]
struct End {
    is_send: bool,
    peer: Address,
    tag: Option<i32>,
    size: Option<i32>,
}

impl End {
    #[inline]
    fn of_msg(msg: &Msg) -> Self {
        let peer = Address::new(msg.remote_icomm, msg.remote_rank);
        Self { is_send: msg.etype == SEND, peer, tag: Some(msg.tag), size: Some(msg.size) }
    }

    #[inline]
    fn of_raw(raw: &RecRaw) -> Self {
        let (tag, size) = raw.message();
        // A size that reaches the end of the field may have lost its last digits.
        let size = size.filter(|_| raw.string.len() < MAX_STRING);
        Self { is_send: raw.etype == SEND, peer: Address::new(0, raw.data), tag, size }
    }
}

pub(super) struct Pairing {
    roles: Roles,
    /// By communicator, rank, thread and event number, so that an event takes one look-up.
    actions: Hinted<Action>,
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

    /// Reads some records, and adds the items that they complete to `done`.
    #[inline]
    pub(super) fn step(
        &mut self,
        records: &mut Records<'_>,
        done: &mut Ready,
        legend: &mut Legend,
    ) -> Option<Result<()>> {
        let mut outcome = Ok(());
        records.each_event(
            #[inline(always)]
            |records, record| match self.add(records, record, done, legend) {
                Ok(()) => done.wants_more(),
                Err(error) => {
                    outcome = Err(error);
                    false
                }
            },
        );
        if outcome.is_err() || !done.wants_more() {
            return Some(outcome);
        }
        Some(match records.next_slowly()? {
            Ok(ref record) => self.add(records, record, done, legend),
            Err(error) => Err(self.lose_records(error)),
        })
    }

    /// This is inlined where the type of the record is known, so that only one arm is left.
    #[inline(always)]
    fn add(
        &mut self,
        records: &Records<'_>,
        &Record { time, icomm, rank, thread, ref kind, .. }: &Record,
        done: &mut Ready,
        legend: &mut Legend,
    ) -> Result<()> {
        let at = &Place { records, icomm, rank, thread, time };
        match kind {
            RecordKind::Bare { etype } => self.event(at, *etype, &[], done, legend),
            RecordKind::Cargo(it) => self.event(at, it.etype, &it.bytes, done, legend),
            RecordKind::Raw(it) if !matches!(it.etype, SEND | RECEIVE | CONSTANT | 0) => {
                self.event(at, it.etype, &it.string, done, legend)
            }
            RecordKind::Msg(it) if matches!(it.etype, SEND | RECEIVE) => {
                self.message(at, &End::of_msg(it), done)
            }
            RecordKind::Raw(it) if matches!(it.etype, SEND | RECEIVE) => {
                self.message(at, &End::of_raw(it), done)
            }
            _ => {
                if let RecordKind::Comm(it) = kind {
                    legend.communicators.note(it);
                }
                self.bookkeeping(at, kind.record_type(), done);
                Ok(())
            }
        }
    }

    /// Takes the start or the end of a state, or a solo event.
    #[inline(never)]
    fn event(
        &mut self,
        at: &Place<'_, '_>,
        etype: i32,
        data: &[u8],
        done: &mut Ready,
        legend: &mut Legend,
    ) -> Result<()> {
        let action = match self.actions.guess(at.key(etype)) {
            Some(action) => action,
            None => self.action(at, etype, legend)?,
        };
        match *action {
            Action::Open(pair, kind) => {
                let opened = self.open.open(pair, kind, at.time)?;
                self.attach(opened, data);
            }
            Action::Close(pair, kind) => match self.open.innermost(pair) {
                Some(opened) => {
                    self.attach(opened, data);
                    let icomm = self.names_communicators.then_some(at.icomm);
                    done.push(
                        #[inline(always)]
                        || Item::State(self.open.close(opened, at.time, icomm)),
                    );
                }
                None => {
                    let end =
                        Unmatched::new(UnmatchedKind::End(kind), self.open.lane(pair), at.time);
                    done.push(|| Item::Unmatched(end));
                }
            },
            Action::Solo(kind, lane) => {
                let data =
                    if data.is_empty() { Name::default() } else { Name::prefix(data, data.len()) };
                done.push(|| Item::Solo(Solo { kind, lane, time: at.time, data }));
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

    /// Takes a send or a receive. The first half of a message gives no item.
    #[inline(never)]
    fn message(&mut self, at: &Place<'_, '_>, end: &End, done: &mut Ready) -> Result<()> {
        let (End { is_send, peer, tag, size }, own) = (*end, Address::new(at.icomm, at.rank));
        let half = Half { is_send, lane: at.lane(), time: at.time, size };
        let (from, to) = if is_send { (own, peer) } else { (peer, own) };
        let channel = Channel { from, to, tag };
        if !self.names_communicators && peer.rank() == at.rank {
            // In any communicator but the world, that number may be another process.
            done.push(|| Item::Unmatched(self.unpaired(at.records, channel, half)));
        } else if let Some(message) = self.mailboxes.post(channel, half)? {
            done.push(|| Item::Message(message));
        }
        Ok(())
    }

    /// Takes a record that only shows that its lane was running.
    #[cold]
    fn bookkeeping(&self, at: &Place<'_, '_>, record: RecordType, done: &mut Ready) {
        let lane = at.lane();
        // Rank 0 writes MPE's definitions while the log is being closed, which is not the program's time.
        let is_late = matches!(record, RecordType::StateDef | RecordType::EventDef)
            && self.active.find(lane).is_some();
        // The two sides of an intercommunicator have the same ranks, so only a world's are sure.
        let is_sure = at.icomm == lane.process.world;
        if is_sure && !is_late {
            done.push(|| Item::Bookkeeping(Bookkeeping { lane, time: at.time }));
        }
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

    /// Finds the action for an event number, or works it out.
    #[cold]
    fn action(&mut self, at: &Place<'_, '_>, etype: i32, legend: &mut Legend) -> Result<&Action> {
        if let Some(index) = self.actions.search(at.key(etype)) {
            return Ok(&self.actions[index]);
        }
        let lane = at.lane();
        self.active.place(lane, || ())?;
        let action = match self.roles.role(lane.process.world, etype, legend)? {
            Role::Start(kind, end) => Action::Open(self.open.pair(lane, end)?, kind),
            Role::End(kind) => Action::Close(self.open.pair(lane, etype)?, kind),
            Role::Solo(kind) => Action::Solo(kind, lane),
        };
        if self.actions.len() == MAX_ACTIONS {
            self.actions = Hinted::default();
        }
        let index = self.actions.insert(at.key(etype), action);
        Ok(&self.actions[index])
    }

    /// A send or a receive that is not part of a message.
    #[cold]
    fn unpaired(
        &self,
        records: &Records<'_>,
        Channel { from, to, tag }: Channel,
        half: Half,
    ) -> Unmatched {
        let peer = if half.is_send { to } else { from };
        let peer = records.world_rank(peer.icomm(), peer.rank());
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
