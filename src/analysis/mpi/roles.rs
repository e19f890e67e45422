//! What each event number of a CLOG file means.

use foldhash::HashMap;

use super::earliest::Earliest;
use super::known;
use super::legend::{Kind, KindId, Legend};
use super::owner::Owner;
use crate::clog::walker::Walker;
use crate::clog::{RecordKind, RecordType, StateDef};
use crate::error::{ErrorKind, Result};
use crate::input::Seekable;
use crate::name::Name;

const MAX_DEFINED: usize = 1 << 18;

/// The first event number that CLOG-2 hands out to the program.
const FIRST_USER_ETYPE: i32 = 600;

#[derive(Clone, Copy)]
pub(super) enum Role {
    /// It starts a state, which ends with the second number.
    Start(KindId, i32),
    End(KindId),
    Solo(KindId),
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Definition {
    etypes: [i32; 2],
    name: Name<32>,
    format: Name<40>,
}

pub(super) struct Roles {
    /// The last definition of each event number in each world, and under `None` in any world.
    defined: HashMap<(Option<i32>, i32), Definition>,
    kinds: HashMap<Definition, KindId>,
    is_clog1: bool,
    /// Whether MPE never got to write its own definitions into this file.
    lacks_known: bool,
    /// False if the preamble shows that the job was linked without MPE's wrappers of MPI. Their
    /// event numbers are then the program's own.
    may_have_wrappers: bool,
}

impl Roles {
    /// Reads the whole file for its definitions, which often come after their use. The same
    /// pass finds the `earliest` time.
    pub(super) fn scan(
        records: &mut Walker<dyn Seekable + '_>,
        earliest: &mut Earliest,
    ) -> Result<Self> {
        let lacks_known = records.is_per_rank();
        let version = records.preamble.as_ref().map(|it| it.version);
        let mut roles = Self {
            defined: HashMap::default(),
            kinds: HashMap::default(),
            is_clog1: version.is_none(),
            lacks_known,
            may_have_wrappers: records
                .preamble
                .as_ref()
                .is_none_or(|it| it.known_solo_event_id_count != Some(0)),
        };
        records.keep_only(&[RecordType::StateDef, RecordType::EventDef]);
        records.keep_before(earliest.time());
        while let Some(record) = records.next_slowly() {
            // The second pass reports the damage, which may have cost definitions.
            let Ok(record) = record.inspect_err(|_| roles.lacks_known = true) else { continue };
            earliest.note(record.time);
            records.keep_before(earliest.time());
            let world = records.world_rank(record.icomm, record.rank).map_or(0, |it| it.world);
            roles.define(
                world,
                match record.kind {
                    RecordKind::StateDef(it) => Definition {
                        etypes: [it.start_etype, it.final_etype],
                        name: state_name(&it, version),
                        format: it.format,
                    },
                    RecordKind::EventDef(it) => {
                        Definition { etypes: [it.etype; 2], name: it.name, format: it.format }
                    }
                    _ => continue,
                },
            )?;
        }
        records.keep_all();
        records.rewind();
        Ok(roles)
    }

    fn define(&mut self, world: i32, definition: Definition) -> Result<()> {
        let is_state = |it: &Definition| it.etypes[0] != it.etypes[1];
        for key in [Some(world), None]
            .into_iter()
            .flat_map(|world| definition.etypes.map(|etype| (world, etype)))
        {
            // Programs describe the two events of a state as well, which does not make them solo.
            if is_state(&definition) || !self.defined.get(&key).is_some_and(is_state) {
                self.defined.insert(key, definition.clone());
            }
        }
        match self.defined.len() {
            ..=MAX_DEFINED => Ok(()),
            _ => Err(ErrorKind::limit(MAX_DEFINED / 2, "defined event numbers").into()),
        }
    }

    fn definition(&self, world: i32, etype: i32) -> Option<&Definition> {
        self.defined.get(&(Some(world), etype)).or_else(|| self.defined.get(&(None, etype)))
    }

    /// What an event number means by MPE's conventions, when nothing defines it.
    fn by_convention(&self, world: i32, etype: i32) -> Definition {
        let start = match etype {
            1..=360 if self.is_clog1 => Some(etype - (etype + 1) % 2),
            500..560 if self.is_clog1 => Some(etype - etype % 2),
            0..5000 if !self.is_clog1 => Some(etype - etype % 2),
            _ => None,
        };
        let pair = start.map(|start| [start, start + 1]);
        let pair =
            pair.filter(|pair| pair.iter().all(|&etype| self.definition(world, etype).is_none()));
        let name = match pair {
            _ if !self.lacks_known => None,
            Some([start, _]) if self.is_clog1 => known::name_in_capitals(start / 2),
            None if self.is_clog1 || etype >= 0 => None,
            _ => known::name(etype)
                .filter(|&name| self.may_have_wrappers || name == known::BUFFER_WRITE)
                .map(str::to_owned),
        };
        Definition {
            etypes: pair.unwrap_or([etype; 2]),
            name: name.unwrap_or_default().as_str().into(),
            format: Name::default(),
        }
    }

    pub(super) fn role(&mut self, world: i32, etype: i32, legend: &mut Legend) -> Result<Role> {
        let definition = self
            .definition(world, etype)
            .cloned()
            .unwrap_or_else(|| self.by_convention(world, etype));
        let kind = match self.kinds.get(&definition) {
            Some(&kind) => kind,
            None => legend.add(self.kind(&definition))?,
        };
        let role = match definition.etypes {
            [start, end] if start == end => Role::Solo(kind),
            [start, end] if start == etype => Role::Start(kind, end),
            _ => Role::End(kind),
        };
        self.kinds.insert(definition, kind);
        Ok(role)
    }

    fn kind(&self, Definition { etypes, name, format }: &Definition) -> Kind {
        let kind = match *etypes {
            [start, end] if start == end => Kind::new(name, format_args!("event {start}"), format),
            [start, end] => Kind::new(name, format_args!("state {start}-{end}"), format),
        };
        let owner = match *etypes {
            [start, _] if self.is_clog1 && start % 2 == 1 => Owner::by_name_and_id(name, start / 2),
            _ => Owner::by_name(name),
        };
        Kind { etypes: Some(*etypes), owner, ..kind }
    }
}

/// The writer of 2.30 swaps the name and the colour of a program's state that has a format.
fn state_name(state: &StateDef, version: Option<(u8, u8)>) -> Name<32> {
    let is_swapped = version == Some((2, 30))
        && state.start_etype >= FIRST_USER_ETYPE
        && !state.format.is_empty();
    if is_swapped { state.color.as_bytes().into() } else { state.name.clone() }
}
