//! The formats that this crate reads, and what each is called.

use std::fmt;

/// A format that this crate reads. [`AnyReader`](crate::AnyReader) finds it from a file's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Format {
    /// Scheduler text from perf, ftrace, trace-cmd or Android.
    Sched,
    /// CLOG-1, `.clog`.
    Clog1,
    /// CLOG-2, `.clog2`.
    Clog2,
    /// Lines of a SLOG-1 profile, as text.
    Profile,
    /// SLOG-1, `.slog`.
    Slog1,
    /// SLOG-2, `.slog2`.
    Slog2,
    /// A recording of `perf record` or simpleperf: a file, a stream or a folder.
    PerfData,
    /// A recording of `trace-cmd`.
    TraceDat,
    /// A Perfetto trace, of which the ftrace data is read.
    Perfetto,
}

/// How messages speak of a format.
pub(crate) struct Names {
    short: &'static str,
    /// It completes the words "this is".
    pub(crate) description: &'static str,
    /// The type that reads the format.
    pub(crate) reader: &'static str,
}

impl Format {
    pub(crate) fn names(self) -> Names {
        let names = |short, description, reader| Names { short, description, reader };
        match self {
            Self::Sched => names("scheduler text", "scheduler text", "SchedReader"),
            Self::Clog1 => names("CLOG-1", "a CLOG-1 file", "ClogReader"),
            Self::Clog2 => names("CLOG-2", "a CLOG-2 file", "ClogReader"),
            Self::Profile => names("SLOG-1 profile", "SLOG-1 profile text", "ProfileReader"),
            Self::Slog1 => names("SLOG-1", "a SLOG-1 file", "SlogReader"),
            Self::Slog2 => names("SLOG-2", "a SLOG-2 file", "Slog2Reader"),
            Self::PerfData => names("perf.data", "a perf.data file", "SchedReader"),
            Self::TraceDat => names("trace.dat", "a trace.dat file", "SchedReader"),
            Self::Perfetto => names("Perfetto", "a Perfetto trace", "SchedReader"),
        }
    }

    /// Whether [`SchedReader`](crate::SchedReader) reads it.
    pub fn is_sched(self) -> bool {
        matches!(self, Self::Sched | Self::PerfData | Self::TraceDat | Self::Perfetto)
    }

    /// What to tell the user if the feature that reads the format is off.
    pub(crate) fn missing_feature(self) -> Option<&'static str> {
        match self {
            Self::PerfData if !cfg!(feature = "perf-data") => Some(
                "this is a perf.data file, and tracenom was built without its `perf-data` feature",
            ),
            Self::TraceDat if !cfg!(feature = "trace-dat") => Some(
                "this is a trace.dat file, and tracenom was built without its `trace-dat` feature",
            ),
            Self::Perfetto if !cfg!(feature = "perfetto-input") => Some(
                "this is a Perfetto trace, and tracenom was built without its `perfetto-input` feature",
            ),
            _ => None,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.names().short)
    }
}
