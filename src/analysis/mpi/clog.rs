//! Pairing the events of a CLOG file into states and messages.

use std::io::Read;

use foldhash::HashMap;

use super::messages::{Channel, Half, Mailboxes};
use super::open::{OpenStates, Pair};
use super::roles::{Role, Roles};
use super::{Item, KindId, Lane, Legend, MAX_PAIRS, Message, Solo, Unmatched, UnmatchedKind};
use crate::ClogReader;
use crate::analysis::table;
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
            let record = match self.records.next()? {
                Ok(record) => record,
                Err(error) => return Some(Err(error)),
            };
            let Record { time, icomm, rank, thread, kind, .. } = record;
            let line = [icomm, rank, thread];
            let (etype, data) = match kind {
                RecordKind::Bare { etype } => (etype, None),
                RecordKind::Cargo(it) => (it.etype, Some(Name::within(it.bytes, it.bytes.len()))),
                RecordKind::Raw(it) if !matches!(it.etype, SEND | RECEIVE | CONSTANT | 0) => {
                    (it.etype, (!it.string.is_empty()).then(|| it.string.as_bytes().into()))
                }
                kind => match self.message(line, time, &kind) {
                    Ok(Some(message)) => return Some(Ok(Item::Message(message))),
                    Ok(None) => continue,
                    Err(error) => return Some(Err(error)),
                },
            };
            let key = table::key([icomm, rank, thread, etype]);
            let action = match self.actions.get(&key) {
                Some(&action) => action,
                None => match self.learn(key, line, etype, legend) {
                    Ok(action) => action,
                    Err(error) => return Some(Err(error)),
                },
            };
            match action {
                Action::Open(pair, kind) => match (self.open.open(pair, kind, time), data) {
                    (Ok(opened), Some(data)) => *self.open.data(opened) = data,
                    (Ok(_), None) => {}
                    (Err(error), _) => return Some(Err(error)),
                },
                Action::Close(pair, kind, lane) => {
                    let Some(opened) = self.open.innermost(pair) else {
                        return Some(Ok(Item::Unmatched(Unmatched {
                            what: UnmatchedKind::End(kind),
                            lane,
                            time,
                        })));
                    };
                    if let Some(data) = data {
                        *self.open.data(opened) = data;
                    }
                    return Some(Ok(Item::State(self.open.close(opened, time))));
                }
                Action::Solo(kind, lane) => {
                    return Some(Ok(Item::Solo(Solo {
                        kind,
                        lane,
                        time,
                        data: data.unwrap_or_default(),
                    })));
                }
            }
        }
    }

    /// The message, if the record is the second half of one.
    #[inline(always)]
    fn message(
        &mut self,
        line @ [icomm, rank, _]: [i32; 3],
        time: f64,
        kind: &RecordKind,
    ) -> Result<Option<Message>> {
        let (etype, peer, (tag, size)) = match kind {
            RecordKind::Msg(it) => {
                (it.etype, (it.remote_icomm, it.remote_rank), (Some(it.tag), Some(it.size)))
            }
            RecordKind::Raw(it) => (it.etype, (0, it.data), it.message()),
            _ => return Ok(None),
        };
        if !matches!(etype, SEND | RECEIVE) {
            return Ok(None);
        }
        let is_send = etype == SEND;
        let ends = if is_send { [(icomm, rank), peer] } else { [peer, (icomm, rank)] };
        let half = Half { is_send, lane: self.lane(line), time, size };
        self.mailboxes.post(Channel { ends, tag }, half)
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
