//! What the drawables of SLOG-2 mean.

use foldhash::HashMap;

use super::item::{Item, Lane, Message, Solo};
use super::legend::{self, Kind, KindId, Legend};
use super::owner::Owner;
use super::sweep::Sweep;
use crate::error::Result;
use crate::input::{Input, Seekable};
use crate::name::Name;
use crate::slog2::contents::Contents;
use crate::slog2::{Drawable, LineMap, Topology};
use crate::values::Values;

struct Meaning {
    kind: KindId,
    is_arrow: bool,
    /// Whether it is the arrow of Argonne's converters, which write a size of 0 if the receive was
    /// logged first.
    loses_sizes: bool,
    types: Name,
    /// Which values are a message's tag and size.
    tag: Option<usize>,
    size: Option<usize>,
}

pub(super) struct Slog2 {
    meanings: HashMap<i32, Meaning>,
    /// The lane of each line id. If there is none, the id is the rank.
    lanes: HashMap<i32, Lane>,
    /// No drawable that is still to come starts before this time.
    horizon: f64,
}

impl Slog2 {
    pub(super) fn new(file: &mut Contents, legend: &mut Legend) -> Self {
        legend.coverage.lacks_line_maps = file.lacks_line_maps();
        file.restart();
        let lanes = file.line_maps.iter().find_map(lanes).unwrap_or_default();
        Self { meanings: HashMap::default(), lanes, horizon: f64::NEG_INFINITY }
    }

    /// Reads one drawable into `sweep`.
    #[inline]
    pub(super) fn step(
        &mut self,
        file: &mut Contents,
        input: &mut Input<dyn Seekable + '_>,
        sweep: &mut Sweep,
        legend: &mut Legend,
    ) -> Option<Result<()>> {
        let drawable = match file.next_drawable(input)? {
            Ok(drawable) => drawable,
            Err(error) => return Some(Err(error)),
        };
        if self.horizon < file.node_start() {
            self.horizon = file.node_start();
            if let Err(error) = sweep.advance(self.horizon) {
                return Some(Err(error));
            }
        }
        let primitives = if drawable.parts().is_empty() {
            std::slice::from_ref(&drawable)
        } else {
            drawable.parts()
        };
        Some(primitives.iter().try_for_each(|primitive| self.add(file, primitive, sweep, legend)))
    }

    #[inline]
    fn add(
        &mut self,
        file: &Contents,
        drawable: &Drawable,
        sweep: &mut Sweep,
        legend: &mut Legend,
    ) -> Result<()> {
        let meaning = match self.meanings.get(&drawable.category) {
            Some(meaning) => meaning,
            None => {
                let meaning = self.learn(file, drawable.category, legend)?;
                self.meanings.entry(drawable.category).or_insert(meaning)
            }
        };
        let lane = |line| self.lanes.get(&line).copied().unwrap_or(Lane::new(line, 0));
        let (kind, info) = (meaning.kind, drawable.info());
        let data = || if info.is_empty() { Name::default() } else { info.into() };
        let item = match *drawable.vertices() {
            [] => return Ok(()),
            [only] => {
                Item::Solo(Solo { kind, lane: lane(only.line), time: only.time, data: data() })
            }
            [first, .., last] if first.line == last.line && !meaning.is_arrow => {
                return sweep.add(lane(first.line), kind, None, [first.time, last.time], data());
            }
            [first, .., last] => {
                let value = |index: Option<usize>| {
                    let mut values = Values::by_letters(&meaning.types, info);
                    std::iter::from_fn(|| values.next_that_fits())
                        .nth(index?)?
                        .as_i64()?
                        .try_into()
                        .ok()
                };
                let (from, to, tag, size) =
                    (lane(first.line), lane(last.line), value(meaning.tag), value(meaning.size));
                let is_lost = meaning.loses_sizes && size == Some(0) && last.time <= first.time;
                Item::Message(Message {
                    from,
                    to,
                    sent: first.time,
                    received: last.time,
                    tag,
                    size: size.filter(|_| !is_lost),
                })
            }
        };
        sweep.done.push_back(item);
        Ok(())
    }

    #[cold]
    fn learn(&self, file: &Contents, index: i32, legend: &mut Legend) -> Result<Meaning> {
        let category = file.category(index);
        let (name, keys, types) = category.map_or((&[][..], &[][..], Name::default()), |it| {
            (it.name.as_bytes(), &it.info_keys[..], it.info_types.clone())
        });
        let labels = keys.iter().map(Name::as_bytes).chain(std::iter::repeat(&[][..]));
        let format = legend::format(labels.zip(types.iter().copied()));
        // The converter of CLOG-1 numbers MPICH 1's wrappers from 1, after the arrow.
        let owner = Owner::by_name_and_id(name, index.saturating_sub(1));
        let kind = Kind::new(name, format_args!("category {index}"), &format);
        let kind = legend.add(Kind { owner, ..kind })?;
        let (tag, size) = legend::tag_and_size(keys);
        Ok(Meaning {
            kind,
            is_arrow: category.is_some_and(|it| it.topology == Topology::Arrow),
            loses_sizes: name == b"message",
            types,
            tag,
            size,
        })
    }
}

/// The lanes of a line map that has ranks, under the column names of MPE and TAU.
fn lanes(map: &LineMap) -> Option<HashMap<i32, Lane>> {
    let column = |names: &[&str]| {
        map.columns.iter().position(|column| names.iter().any(|name| column == name))
    };
    let (rank, thread) =
        (column(&["world_rank", "rank", "NodeID"])?, column(&["thread", "ThreadID"]));
    let lane = |(line, values): &(i32, Vec<i32>)| {
        (*line, Lane::new(values[rank], thread.map_or(0, |it| values[it])))
    };
    Some(map.rows.iter().map(lane).collect())
}
