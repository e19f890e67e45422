//! The items of a SLOG-2 file as text for a person, with control characters escaped.

use std::fmt;

use super::drawable::{Drawable, Shadow, Vertex};
use super::tables::{Category, Topology};

impl fmt::Display for Drawable {
    /// Writes one line: `category 3: 0.500000000 on line 0 to 0.750000000 on line 1`. The parts of
    /// a composite follow in brackets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "category {}:", self.category)?;
        for (index, vertex) in self.vertices().iter().enumerate() {
            write!(f, "{} {vertex}", if index == 0 { "" } else { " to" })?;
        }
        self.parts().iter().try_for_each(|part| write!(f, " [{part}]"))
    }
}

impl fmt::Display for Vertex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.9} on line {}", self.time, self.line)
    }
}

impl fmt::Display for Shadow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { drawable, start, end, count, .. } = self;
        write!(f, "shadow of {count} from {start:.9} to {end:.9} [{drawable}]")
    }
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "category {}: {} ({})", self.index, self.name.escaped(), self.topology)
    }
}

impl fmt::Display for Topology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Event => f.pad("event"),
            Self::State => f.pad("state"),
            Self::Arrow => f.pad("arrow"),
            Self::Other(number) => f.pad(&format!("topology {number}")),
        }
    }
}
