//! What the drawables of SLOG-2 mean.

use foldhash::HashMap;

use super::hinted::{Hinted, MAX_HINTED_KEYS};
use super::item::{Item, Lane, Message, Solo};
use super::legend::{self, Kind, KindId, Legend};
use super::owner::Owner;
use super::sweep::{Series, Sweep};
use crate::analysis::table;
use crate::error::Result;
use crate::input::{Input, Seekable};
use crate::name::Name;
use crate::parse::Rule;
use crate::parse::binary::be;
use crate::slog2::contents::Contents;
use crate::slog2::{Drawable, LineMap, Topology, Vertex};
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
    /// Whether those are the first two values and have 32 bits each, as the converters write them.
    has_usual_values: bool,
}

impl Meaning {
    /// The tag and the size among a message's values.
    #[inline]
    fn tag_and_size(&self, info: &[u8]) -> [Option<i32>; 2] {
        match (be(), be()).run(info) {
            Ok((_, (tag, size))) if self.has_usual_values => [Some(tag), Some(size)],
            _ => [self.tag, self.size].map(|index| self.number(info, index?)),
        }
    }

    #[inline(never)]
    fn number(&self, info: &[u8], index: usize) -> Option<i32> {
        let mut values = Values::by_letters(&self.types, info);
        std::iter::from_fn(|| values.next_that_fits()).nth(index)?.as_i64()?.try_into().ok()
    }
}

pub(super) struct Slog2 {
    meanings: HashMap<i32, Meaning>,
    /// By category and line, for the first few thousand. It lets a state be added with one look-up.
    series: Hinted<Series>,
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
        Self {
            meanings: HashMap::default(),
            series: Hinted::default(),
            lanes,
            horizon: f64::NEG_INFINITY,
        }
    }

    /// Reads some drawables into `sweep`.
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
        let mut outcome = primitives.iter().try_for_each(|it| self.add(file, it, sweep, legend));
        while outcome.is_ok()
            && sweep.done.wants_more()
            && let Some(drawable) = file.quick_drawable(input)
        {
            outcome = self.add(file, &drawable, sweep, legend);
        }
        Some(outcome)
    }

    #[inline(always)]
    fn add(
        &mut self,
        file: &Contents,
        drawable: &Drawable,
        sweep: &mut Sweep,
        legend: &mut Legend,
    ) -> Result<()> {
        if let [first, last] = *drawable.vertices()
            && first.line == last.line
            && let Some(&mut series) = self.series.guess(key(drawable.category, first.line))
        {
            return sweep.add(series, None, [first.time, last.time], data(drawable));
        }
        self.add_by_meaning(file, drawable, sweep, legend)
    }

    #[inline(never)]
    fn add_by_meaning(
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
        let kind = meaning.kind;
        match *drawable.vertices() {
            [] => {}
            [Vertex { time, line }] => {
                sweep.done.push(|| {
                    Item::Solo(Solo { kind, lane: lane(line), time, data: data(drawable) })
                });
            }
            [first, .., last] if first.line == last.line && !meaning.is_arrow => {
                let series = sweep.series(lane(first.line), kind)?;
                let key = key(drawable.category, first.line);
                if self.series.search(key).is_none() && self.series.len() < MAX_HINTED_KEYS {
                    self.series.insert(key, series);
                }
                sweep.add(series, None, [first.time, last.time], data(drawable))?;
            }
            [first, .., last] => {
                let (from, to) = (lane(first.line), lane(last.line));
                let (sent, received) = (first.time, last.time);
                let [tag, size] = meaning.tag_and_size(drawable.info());
                let is_lost = meaning.loses_sizes && size == Some(0) && received <= sent;
                let size = size.filter(|_| !is_lost);
                sweep.done.push(|| Item::Message(Message { from, to, sent, received, tag, size }));
            }
        }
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
            has_usual_values: types.starts_with("dd") && (tag, size) == (Some(0), Some(1)),
            types,
            tag,
            size,
        })
    }
}

#[inline]
fn key(category: i32, line: i32) -> u128 {
    table::key([category, line, 0, 0])
}

/// The values of a state or a solo event. Most have none.
#[inline(always)]
fn data(drawable: &Drawable) -> Name<32> {
    match drawable.info() {
        [] => Name::default(),
        info => info.into(),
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
