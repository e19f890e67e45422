//! The one error type of the crate.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use crate::format::Format;
use crate::name::Escaped;

/// `Result` with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and where.
///
/// It displays as one line that is safe to write to a terminal.
///
/// ```
/// use tracenom::{ErrorKind, ProfileReader};
///
/// let mut reader = ProfileReader::new("\n7\t9\tstate\tMPI_Send\tred\t0\n".as_bytes());
/// let error = reader.entries().next().unwrap().unwrap_err();
/// assert!(matches!(error.kind(), ErrorKind::Syntax { .. }));
/// assert_eq!(error.position().and_then(|position| position.line), Some(2));
/// assert_eq!(std::io::Error::from(error).kind(), std::io::ErrorKind::InvalidData);
/// ```
#[derive(Debug, thiserror::Error)]
#[error("{}{}", .0, .0.kind)]
pub struct Error(Box<Located>);

#[derive(Debug)]
struct Located {
    kind: ErrorKind,
    position: Option<Position>,
    path: Option<Arc<Path>>,
    /// Whether the reader has given up, even if it could go on after this kind of error.
    has_given_up: bool,
}

/// The causes of an [`Error`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The source or the sink failed. A stream ends after this error, unless the source only would
    /// block: see [`Error::is_fatal`].
    #[error("{0}")]
    Io(io::Error),
    /// A line or record is damaged. A stream goes on after this error.
    #[error("expected {expected}, found {found}")]
    #[non_exhaustive]
    Syntax {
        /// What the format calls for at this place.
        expected: Cow<'static, str>,
        /// A short, escaped excerpt of what is there.
        found: String,
    },
    /// The input ends early.
    #[error("the input is cut short: it ends inside {0}")]
    Truncated(&'static str),
    /// The program that wrote the file stopped before it had finished.
    #[error("{0}")]
    Unfinished(&'static str),
    /// The input is in a format that another of this crate's readers takes.
    #[error("this is {}: read it with {}", .0.names().description, .0.names().reader)]
    WrongReader(Format),
    /// The input is in no format that this crate reads. The text says what it is.
    #[error("{0}")]
    UnknownFormat(&'static str),
    /// The file is in a version of its format whose layout is not known.
    #[error("unknown format version {0}")]
    UnknownVersion(String),
    /// The input can only be read from a source that seeks, and this one does not.
    #[error("{0} needs a source that can seek, such as a file: a pipe cannot")]
    NeedsSeek(&'static str),
    /// The input is past one of the crate's limits.
    #[error("over the limit of {limit} {unit}")]
    #[non_exhaustive]
    Limit {
        /// The most that is accepted.
        limit: u64,
        /// What the limit counts.
        unit: &'static str,
    },
    /// The trace is sound, but does not hold what an analysis or an export needs.
    #[error("{0}")]
    Unsuitable(&'static str),
}

/// A place in the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Position {
    /// The line, from 1, if the input is text.
    pub line: Option<u64>,
    /// The byte, from 0. In text it counts the bytes left after unpacking and decoding.
    pub offset: u64,
}

impl fmt::Display for Position {
    /// Writes `line 3` for text, and otherwise `byte 1024`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}"),
            None => write!(f, "byte {}", self.offset),
        }
    }
}

impl Error {
    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The cause, without its place.
    pub fn into_kind(self) -> ErrorKind {
        self.0.kind
    }

    /// Where in the input the error is, if it has a place.
    pub fn position(&self) -> Option<Position> {
        self.0.position
    }

    /// The file, if the reader was opened from a path.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// Whether the stream that gave this error has ended because of it.
    ///
    /// It is false for a damaged record and for one that is over a reader's limit, which the stream
    /// skips. It is false for [`WouldBlock`](io::ErrorKind::WouldBlock) from a scheduler trace that
    /// is text or is piped, from profile text or from CLOG records: ask again when the source is
    /// ready, and the items are those that a blocking source gives.
    /// A SLOG stream ends at `WouldBlock`, and that error is fatal.
    ///
    /// ```
    /// let text = "a-1 [000] 1.000001: sched_switch: a:1 [120\n\
    ///             b-2 [000] 1.000002: sched_switch: b:2 [120] S ==> a:1 [120]\n";
    /// let mut switches = 0;
    /// for switch in tracenom::SchedReader::new(text.as_bytes()).switches() {
    ///     match switch {
    ///         Ok(_) => switches += 1,
    ///         Err(error) if error.is_fatal() => return Err(error),
    ///         Err(error) => eprintln!("{error}"),
    ///     }
    /// }
    /// assert_eq!(switches, 1);
    /// # Ok::<(), tracenom::Error>(())
    /// ```
    pub fn is_fatal(&self) -> bool {
        match self.kind() {
            _ if self.0.has_given_up => true,
            ErrorKind::Io(cause) => cause.kind() != io::ErrorKind::WouldBlock,
            ErrorKind::Syntax { .. } => false,
            // A reader's limit is on one record, which has a place. An analysis's limit has none.
            ErrorKind::Limit { .. } => self.position().is_none(),
            _ => true,
        }
    }

    /// Marks an error after which the reader does not go on, whatever its kind.
    pub(crate) fn fatal(mut self) -> Self {
        self.0.has_given_up = true;
        self
    }

    /// Whether the source had no more to give, as opposed to giving something that is damaged.
    pub(crate) fn ends_the_input(&self) -> bool {
        matches!(self.kind(), ErrorKind::Io(_) | ErrorKind::Truncated(_))
    }

    pub(crate) fn at(mut self, line: Option<u64>, offset: u64) -> Self {
        self.0.position = Some(Position { line, offset });
        self
    }

    pub(crate) fn in_file(mut self, path: Option<&Arc<Path>>) -> Self {
        self.0.path = path.cloned();
        self
    }
}

impl ErrorKind {
    pub(crate) fn syntax(expected: impl Into<Cow<'static, str>>, found: impl ToString) -> Self {
        Self::Syntax { expected: expected.into(), found: found.to_string() }
    }

    pub(crate) fn bad_time(time: f64) -> Self {
        Self::syntax("a time that is a finite number", time)
    }

    pub(crate) fn limit(limit: usize, unit: &'static str) -> Self {
        Self::Limit { limit: limit as u64, unit }
    }
}

impl From<ErrorKind> for Error {
    #[cold]
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new(Located { kind, position: None, path: None, has_given_up: false }))
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // The layers that unpack text are `Read`s, so their own errors travel inside an `io::Error`.
        error.downcast().unwrap_or_else(ErrorKind::Io).into()
    }
}

impl From<Error> for io::Error {
    /// Keeps the kind of an I/O error. Any other is `InvalidData`.
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Io(cause) => Self::new(cause.kind(), error),
            _ => Self::new(io::ErrorKind::InvalidData, error),
        }
    }
}

impl fmt::Display for Located {
    /// Writes the place, as a prefix for the cause.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{:#}: ", Escaped(path.as_os_str().as_encoded_bytes()))?;
        }
        self.position.map_or(Ok(()), |position| write!(f, "{position}: "))
    }
}
