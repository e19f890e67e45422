//! CLOG records as text for a person, with control characters escaped.

use std::fmt;

use super::body::{
    Cargo, Coll, Comm, ConstDef, EventDef, Msg, RECEIVE, SEND, SrcLoc, StateDef, Uuid,
};
use super::preamble::{Communicator, CommunicatorKind};
use super::ranks::{FREE, INTER, LOCAL_SIDE, REMOTE_SIDE, WORLD};
use super::raw::RecRaw;
use super::record::{Record, RecordKind, RecordType};
use crate::name::{Escaped, Name};
use crate::values::{Values, next_in_format};

impl Record {
    /// Displays the record with its cargo decoded by `format`, which is that of the event's
    /// [`StateDef`] or [`EventDef`].
    ///
    /// A record does not know its definition, which may come later in the file. With no format, or
    /// one that does not fit, cargo shows as text if it is text, and otherwise in hexadecimal.
    ///
    /// ```
    /// use tracenom::{ClogReader, clog::RecordKind};
    ///
    /// let mut formats = std::collections::HashMap::new();
    /// for record in ClogReader::open("tests/data/clog/cargo.clog2")?.records() {
    ///     let record = record?;
    ///     match &record.kind {
    ///         RecordKind::StateDef(state) => drop(formats.insert(state.start_etype, state.format.clone())),
    ///         RecordKind::Cargo(cargo) if formats.contains_key(&cargo.etype) => {
    ///             println!("{}", record.display_with(&formats[&cargo.etype]));
    ///         }
    ///         _ => println!("{record}"),
    ///     }
    /// }
    /// # Ok::<(), tracenom::Error>(())
    /// ```
    pub fn display_with<'a>(
        &'a self,
        format: &'a (impl AsRef<[u8]> + ?Sized),
    ) -> impl fmt::Display + 'a {
        WithFormat { record: self, format: format.as_ref() }
    }
}

struct WithFormat<'a> {
    record: &'a Record,
    format: &'a [u8],
}

impl fmt::Display for WithFormat<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Record { time, icomm, rank, thread, kind, .. } = self.record;
        write!(f, "time={time:.9} icomm={icomm} rank={rank} thread={thread} ")?;
        match kind {
            RecordKind::Cargo(cargo) => write_cargo(f, cargo, self.format),
            kind => kind.fmt(f),
        }
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.display_with("").fmt(f)
    }
}

impl fmt::Display for RecordKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Raw(raw) => write_raw(f, raw),
            Self::Cargo(body) => body.fmt(f),
            Self::Msg(body) => body.fmt(f),
            Self::Coll(body) => body.fmt(f),
            Self::Comm(body) => body.fmt(f),
            Self::StateDef(body) => body.fmt(f),
            Self::EventDef(body) => body.fmt(f),
            Self::ConstDef(body) => body.fmt(f),
            Self::SrcLoc(body) => body.fmt(f),
            Self::Bare { etype } => write!(f, "event {etype}"),
            Self::TimeShift { shift } => write!(f, "time shift of {shift:.9} s"),
        }
    }
}

/// The `Display` of a `RecRaw` alone is the text of Argonne's Java class, which is harder to read.
fn write_raw(f: &mut fmt::Formatter<'_>, raw: &RecRaw) -> fmt::Result {
    if let (Some(tag), Some(size)) = raw.message() {
        write_peer(f, raw.etype, raw.data)?;
        return write!(f, ", tag {tag}, {size} bytes");
    }
    write!(f, "event {}, data {}", raw.etype, raw.data)?;
    if raw.string.is_empty() { Ok(()) } else { write!(f, ": \"{}\"", raw.string.escaped()) }
}

fn write_peer(f: &mut fmt::Formatter<'_>, etype: i32, rank: i32) -> fmt::Result {
    match etype {
        SEND => write!(f, "send to rank {rank}"),
        RECEIVE => write!(f, "receive from rank {rank}"),
        _ => write!(f, "message event {etype} with rank {rank}"),
    }
}

fn write_cargo(f: &mut fmt::Formatter<'_>, cargo: &Cargo, mut format: &[u8]) -> fmt::Result {
    write!(f, "event {}", cargo.etype)?;
    let mut values = Values::by_format(format, &cargo.bytes);
    if format.contains(&b'%') && values.clone().all(|value| value.is_ok()) {
        f.write_str(": ")?;
        while let Some(((label, _), value)) =
            next_in_format(&mut format).zip(values.next_that_fits())
        {
            write!(f, "{}{value}", Escaped(label))?;
        }
        return write!(f, "{}", Escaped(format));
    }
    // Packed values can start with a printable byte or two, so it takes more to make a text.
    const SHORTEST_TEXT: usize = 3;
    let used = cargo.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    match str::from_utf8(cargo.text()) {
        _ if used == 0 => Ok(()),
        Ok(text) if text.len() >= SHORTEST_TEXT.min(used) && !text.contains(char::is_control) => {
            write!(f, ": \"{}\"", Escaped(text.as_bytes()))
        }
        _ => {
            f.write_str(":")?;
            let mut words = cargo.bytes.as_chunks::<4>().0.iter().take(used.div_ceil(4));
            words.try_for_each(|&word| write!(f, " {:08x}", u32::from_be_bytes(word)))
        }
    }
}

impl fmt::Display for Cargo {
    /// Writes text as text and other bytes in hexadecimal. See [`Record::display_with`].
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_cargo(f, self, b"")
    }
}

impl fmt::Display for Msg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_peer(f, self.etype, self.remote_rank)?;
        if self.remote_icomm != 0 {
            write!(f, " of communicator {}", self.remote_icomm)?;
        }
        write!(f, ", tag {}, {} bytes", self.tag, self.size)
    }
}

impl fmt::Display for Coll {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "collective {} with root {}, {} bytes", self.etype, self.root, self.size)
    }
}

impl fmt::Display for Comm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SELF: i32 = 1;
        const INTRA: i32 = 100;
        write!(f, "communicator {}: ", self.new_icomm)?;
        // Only the versions before 2.30 store a parent, and they number the events differently.
        if let Some(parent) = self.parent {
            let call = match self.etype {
                101 => "init",
                102 => "dup",
                103 => "split",
                104 => "cart",
                105 => "create",
                106 => "free",
                etype => return write!(f, "event {etype}, parent {parent}"),
            };
            return write!(f, "{call}, parent {parent}");
        }
        match self.etype {
            WORLD => f.write_str("world"),
            SELF => f.write_str("self"),
            FREE => f.write_str("freed"),
            INTRA => CommunicatorKind::Intra.fmt(f),
            INTER => CommunicatorKind::Inter.fmt(f),
            LOCAL_SIDE => CommunicatorKind::Local.fmt(f),
            REMOTE_SIDE => CommunicatorKind::Remote.fmt(f),
            etype => write!(f, "event {etype}"),
        }?;
        self.new_rank.map_or(Ok(()), |rank| write!(f, ", rank {rank}"))?;
        self.world_rank.map_or(Ok(()), |rank| write!(f, ", world rank {rank}"))
    }
}

impl fmt::Display for StateDef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { start_etype, final_etype, name, .. } = self;
        write!(f, "define state \"{}\" from event {start_etype} to {final_etype}", name.escaped())?;
        write_looks(f, &self.color, &self.format)
    }
}

impl fmt::Display for EventDef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "define event {} as \"{}\"", self.etype, self.name.escaped())?;
        write_looks(f, &self.color, &self.format)
    }
}

/// The colour and the format of a definition, where it has them.
fn write_looks(f: &mut fmt::Formatter<'_>, color: &Name<24>, format: &Name<40>) -> fmt::Result {
    if !color.is_empty() {
        write!(f, ", color {}", color.escaped())?;
    }
    if format.is_empty() { Ok(()) } else { write!(f, ", format \"{}\"", format.escaped()) }
}

impl fmt::Display for ConstDef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "define constant {} = {}", self.name.escaped(), self.value)
    }
}

impl fmt::Display for SrcLoc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "define location {} as {}:{}", self.srcloc, self.filename.escaped(), self.lineno)
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}", self.random, self.time, self.host.escaped())
    }
}

impl fmt::Display for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "communicator {}: {}, {}", self.local_id, self.kind, self.uuid)
    }
}

impl fmt::Display for CommunicatorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Inter => "intercommunicator",
            Self::Intra => "intracommunicator",
            Self::Local => "local side",
            Self::Remote => "remote side",
            Self::Unknown => "unknown",
        })
    }
}

impl fmt::Display for RecordType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
