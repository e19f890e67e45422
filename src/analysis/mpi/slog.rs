//! What the records of SLOG-1 mean.

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};

use super::item::{Item, Lane, Message};
use super::legend::{self, Kind, KindId, Legend};
use super::owner::{self, Owner};
use super::pieces::Piece;
use super::sweep::Sweep;
use crate::error::Result;
use crate::input::{Input, Seekable};
use crate::name::Name;
use crate::slog::contents::Contents;
use crate::slog::{Bebits, Location, Record};

/// How many arguments get a name of our making if the profile has none for them.
const UNLABELLED: usize = 16;

#[derive(Clone, Copy)]
struct Meaning {
    kind: KindId,
    piece: Option<Piece>,
    /// A backward arrow starts at the receiver, whose end was logged first.
    is_backward: bool,
    /// Which arguments are a message's tag and size.
    tag: Option<usize>,
    size: Option<usize>,
}

pub(super) struct Slog1 {
    meanings: HashMap<u32, Meaning>,
    /// The rank of each node's thread, where it is not the node's number.
    ranks: HashMap<(u16, u32), i32>,
    /// The interval types that are MPI calls although their names have no prefix.
    calls: HashSet<u16>,
    /// No record that is still to come starts before this time.
    horizon: f64,
}

impl Slog1 {
    pub(super) fn new(file: &mut Contents) -> Self {
        file.rewind();
        let threads = &file.threads;
        // Some writers leave the application's id at 0.
        let lanes: HashSet<_> = threads.iter().map(|it| (it.app_id, it.thread)).collect();
        let ranks = threads
            .iter()
            .filter(|it| lanes.len() == threads.len() && it.app_id != u32::from(it.node));
        let ranks = ranks.map(|it| ((it.node, it.thread), it.app_id.cast_signed())).collect();
        Self {
            calls: owner::calls_in_capitals(&file.profile),
            meanings: HashMap::default(),
            ranks,
            horizon: f64::NEG_INFINITY,
        }
    }

    /// Reads one record into `sweep`.
    #[inline]
    pub(super) fn step(
        &mut self,
        file: &mut Contents,
        input: &mut Input<dyn Seekable + '_>,
        sweep: &mut Sweep,
        legend: &mut Legend,
    ) -> Option<Result<()>> {
        Some(match file.next(input)? {
            Ok(ref record) => self.add(file, record, sweep, legend),
            Err(error) => Err(error),
        })
    }

    #[inline]
    fn add(
        &mut self,
        file: &Contents,
        record: &Record,
        sweep: &mut Sweep,
        legend: &mut Legend,
    ) -> Result<()> {
        if self.horizon < file.frame_start() {
            self.horizon = file.frame_start();
            sweep.advance(self.horizon)?;
        }
        let meaning = match self.meanings.get(&record.bebits.key(record.intvltype)) {
            Some(&meaning) => meaning,
            None => self.learn(file, record.intvltype, record.bebits, legend)?,
        };
        let (orig, times) = (self.lane(record.orig), [record.start, record.end()]);
        let Some(dest) = record.dest else {
            let series = sweep.series(orig, meaning.kind)?;
            return sweep.add(series, meaning.piece, times, packed(record));
        };
        let mut ends = [(orig, times[0]), (self.lane(dest), times[1])];
        if meaning.is_backward {
            ends.reverse();
        }
        let [(from, sent), (to, received)] = ends;
        let argument =
            |index: Option<usize>| Some(record.args().next()?.get(index?)?.cast_signed());
        let (tag, size) = (argument(meaning.tag), argument(meaning.size));
        sweep.done.push(|| Item::Message(Message { from, to, sent, received, tag, size }));
        Ok(())
    }

    #[inline]
    fn lane(&self, Location { node, thread, .. }: Location) -> Lane {
        Lane::new(
            self.ranks.get(&(node, thread)).copied().unwrap_or(node.into()),
            thread.cast_signed(),
        )
    }

    #[cold]
    fn learn(
        &mut self,
        file: &Contents,
        intvltype: u16,
        bebits: Bebits,
        legend: &mut Legend,
    ) -> Result<Meaning> {
        let of_type = || file.profile.iter().filter(|it| it.intvltype == intvltype);
        let entry = of_type().find(|it| it.bebits.is_none_or(|it| it == bebits));
        let name = entry.or_else(|| of_type().next()).map_or(&[][..], |it| it.label.as_bytes());
        let labels = entry.and_then(|it| it.arg_labels.as_deref()).unwrap_or_default();
        let unlabelled = (labels.len()..UNLABELLED).map(|index| format!("arg{index}").into_bytes());
        let format = legend::format(
            labels.iter().map(|it| it.to_vec()).chain(unlabelled).map(|it| (it, b'd')),
        );
        let owner = if self.calls.contains(&intvltype) { Owner::Mpi } else { Owner::by_name(name) };
        let kind = Kind::new(name, format_args!("state {intvltype}"), &format);
        let kind = legend.add(Kind { owner, piece: bebits, ..kind })?;
        let (tag, size) = legend::tag_and_size(labels);
        let meaning = Meaning {
            kind,
            piece: (bebits != Bebits::Whole).then_some(Piece { intvltype, bebits }),
            is_backward: name.to_ascii_lowercase().contains_str("backward"),
            tag,
            size,
        };
        self.meanings.insert(bebits.key(intvltype), meaning);
        Ok(meaning)
    }
}

/// All the arguments, big-endian, as the type letter `d` reads them.
#[inline]
fn packed(record: &Record) -> Name<32> {
    let mut lists = record.args();
    match (lists.next(), lists.next()) {
        (Some(words), None) if words.len() <= 8 => {
            let mut bytes = [0; 32];
            // A loop of fixed length has no branch to mispredict.
            for (index, slot) in bytes.as_chunks_mut().0.iter_mut().enumerate() {
                *slot = words.get(index).unwrap_or(&0).to_be_bytes();
            }
            Name::within(bytes, 4 * words.len())
        }
        _ => record.args().flatten().flat_map(|word| word.to_be_bytes()).collect::<Vec<_>>()[..]
            .into(),
    }
}
