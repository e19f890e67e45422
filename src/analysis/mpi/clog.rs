//! Pairing the events of a CLOG file into states and messages.

use std::io::Read;

use foldhash::HashMap;

use super::messages::{Channel, Half, Mailboxes};
use super::open::{OpenStates, Pair};
use super::roles::{Role, Roles};
use super::{Item, KindId, Lane, Legend, MAX_PAIRS, Solo, Unmatched, UnmatchedKind};
use crate::ClogReader;
use crate::clog::{IntoRecords, RECEIVE, Record, RecordKind, SEND, WorldRank};
use crate::error::Result;
use crate::name::Name;

/// The `etype` of CLOG-1's record of an MPI constant.
const CONSTANT: i32 = -201;

/// What to do with an event number on one line of the log.
#[derive(Clone, Copy)]
enum Action {
    Open(Pair, KindId),
    Close(Pair, KindId, Lane),
    Solo(KindId, Lane),
}

pub(super) struct Pairing<R> {
    records: IntoRecords<R>,
    roles: Roles,
    /// By communicator, rank, thread and event number, so that an event takes one look-up.
    actions: HashMap<u128, Action>,
    open: OpenStates,
    mailboxes: Mailboxes,
}

impl<R: Read> Pairing<R> {
    pub(super) fn new(mut reader: ClogReader<R>) -> Result<Self> {
        reader
            .require_seek("pairing the events of a CLOG file, whose definitions can come last,")?;
        reader.rewind();
        let (roles, reader) = Roles::scan(reader)?;
        let (actions, mailboxes) = Default::default();
        Ok(Self {
            records: reader.into_records(),
            roles,
            actions,
            open: OpenStates::new(),
            mailboxes,
        })
    }

    /// The next state, message, solo event or stray end.
    #[inline(always)]
    pub(super) fn next(&mut self, legend: &mut Legend) -> Option<Result<Item>> {
        loop {
            let Record { time, icomm, rank, thread, kind, .. } = match self.records.next()? {
                Ok(record) => record,
                Err(error) => return Some(Err(error)),
            };
            let line = [icomm, rank, thread];
            let (etype, data) = match kind {
                RecordKind::Bare { etype } => (etype, Name::default()),
                RecordKind::Cargo(cargo) => {
                    (cargo.etype, Name::within(cargo.bytes, cargo.bytes.len()))
                }
                RecordKind::Raw(raw) if !matches!(raw.etype, SEND | RECEIVE | CONSTANT | 0) => (
                    raw.etype,
                    if raw.string.is_empty() {
                        Name::default()
                    } else {
                        raw.string.as_bytes().into()
                    },
                ),
                kind => {
                    let (etype, peer, (tag, size)) = match kind {
                        RecordKind::Msg(it) => (
                            it.etype,
                            (it.remote_icomm, it.remote_rank),
                            (Some(it.tag), Some(it.size)),
                        ),
                        RecordKind::Raw(it) => (it.etype, (0, it.data), it.message()),
                        _ => continue,
                    };
                    let (is_send, ends) = match etype {
                        SEND => (true, [(icomm, rank), peer]),
                        RECEIVE => (false, [peer, (icomm, rank)]),
                        _ => continue,
                    };
                    let half = Half { is_send, lane: self.lane(line), time, size };
                    match self.mailboxes.post(Channel { ends, tag }, half).transpose() {
                        Some(message) => return Some(message.map(Item::Message)),
                        None => continue,
                    }
                }
            };
            let key = [icomm, rank, thread, etype]
                .into_iter()
                .fold(0, |key, part| key << 32 | u128::from(part as u32));
            let action = match self.actions.get(&key) {
                Some(&action) => action,
                None => match self.learn(key, line, etype, legend) {
                    Ok(action) => action,
                    Err(error) => return Some(Err(error)),
                },
            };
            return Some(Ok(match action {
                Action::Open(pair, kind) => match self.open.open(pair, kind, time, data) {
                    Ok(_) => continue,
                    Err(error) => return Some(Err(error)),
                },
                Action::Close(pair, kind, lane) => match self.open.innermost(pair) {
                    Some(opened) => {
                        let mut state = self.open.close(opened, time);
                        if !data.is_empty() {
                            state.data = data;
                        }
                        Item::State(state)
                    }
                    None => {
                        Item::Unmatched(Unmatched { what: UnmatchedKind::End(kind), lane, time })
                    }
                },
                Action::Solo(kind, lane) => Item::Solo(Solo { kind, lane, time, data }),
            }));
        }
    }

    /// A rank that no `comm` record explains is kept apart, as if its communicator were a world.
    #[inline(always)]
    fn lane(&self, [icomm, rank, thread]: [i32; 3]) -> Lane {
        let process = self.records.reader().world_rank(icomm, rank);
        Lane { process: process.unwrap_or(WorldRank { world: icomm, rank }), thread }
    }

    #[cold]
    fn learn(
        &mut self,
        key: u128,
        line: [i32; 3],
        etype: i32,
        legend: &mut Legend,
    ) -> Result<Action> {
        let lane = self.lane(line);
        let action = match self.roles.role(lane.process.world, etype, legend)? {
            Role::Start(kind, end) => Action::Open(self.open.pair(lane, end)?, kind),
            Role::End(kind) => Action::Close(self.open.pair(lane, etype)?, kind, lane),
            Role::Solo(kind) => Action::Solo(kind, lane),
        };
        if self.actions.len() == MAX_PAIRS / 4 {
            self.actions.clear();
        }
        self.actions.insert(key, action);
        Ok(action)
    }

    /// The starts, sends and receives that were left over, in order of time.
    pub(super) fn unmatched(&self) -> Vec<Unmatched> {
        let starts = self.open.unfinished().map(|(lane, kind, time)| Unmatched {
            what: UnmatchedKind::Start(kind),
            lane,
            time,
        });
        let halves = self.mailboxes.unmatched().map(
            |(Channel { ends, tag }, Half { is_send, lane, time, .. })| {
                let (icomm, rank) = ends[usize::from(is_send)];
                let peer = self.records.reader().world_rank(icomm, rank);
                let what = if is_send {
                    UnmatchedKind::Send { peer, tag }
                } else {
                    UnmatchedKind::Receive { peer, tag }
                };
                Unmatched { what, lane, time }
            },
        );
        let mut all: Vec<_> = starts.chain(halves).collect();
        all.sort_by(|a, b| a.time.total_cmp(&b.time).then(a.lane.cmp(&b.lane)));
        all
    }
}
