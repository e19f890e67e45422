//! What the examples share: opening a file or standard input, and reporting errors.
#![allow(dead_code, reason = "each example uses a part")]

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Seek, StdoutLock, Write};
use std::process::ExitCode;

#[cfg(feature = "analysis")]
use tracenom::analysis::sched::{Activity, Coverage, Holder, Interval, Stay, Wait, intervals};
use tracenom::{AnyReader, ErrorKind, Escaped, SchedReader};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

pub const NO_SWITCHES: &str =
    "this recording has no scheduler tracepoints: it needs `sched_switch` events";

/// How many errors are printed before the rest are only counted.
const MOST_ERRORS: u64 = 100;

/// Writes one line to standard error. If that is closed or full, there is nobody left to tell.
pub fn tell(label: &str, message: impl Display) {
    let line = format!("{label}: {:#}\n", Escaped(message.to_string().as_bytes()));
    let _ = io::stderr().write_all(line.as_bytes());
}

/// Standard output, and the count of errors that went to standard error.
pub struct Console {
    pub out: BufWriter<StdoutLock<'static>>,
    pub errors: u64,
    /// What ended a stream, if that came after too many other errors to be printed.
    last_words: Option<tracenom::Error>,
}

impl Console {
    /// Prints an error, or only counts it once there have been many.
    pub fn report(&mut self, error: impl Display) {
        self.errors += 1;
        if self.errors <= MOST_ERRORS {
            tell("error", error);
        }
    }

    /// The item, or `None` after reporting its error.
    pub fn check<T>(&mut self, item: tracenom::Result<T>) -> Option<T> {
        item.map_err(|error| self.report_read(error)).ok()
    }

    /// As [`Self::report`], but the error that ends a stream is always printed.
    pub fn report_read(&mut self, error: tracenom::Error) {
        if error.is_fatal() && self.errors >= MOST_ERRORS {
            self.last_words = Some(error);
        } else {
            self.report(error);
        }
    }

    /// Calls `each` with every interval of a scheduler trace. It fails if they would mislead.
    #[cfg(feature = "analysis")]
    pub fn intervals(
        &mut self,
        reader: SchedReader<File>,
        each: impl FnMut(&Interval),
    ) -> Result<Coverage> {
        let mut intervals = intervals(reader.into_events());
        let fatal = self.drain(&mut intervals, each)?;
        self.conclude(fatal, (intervals.coverage().recordings == 0).then_some(NO_SWITCHES))?;
        Ok(intervals.coverage().clone())
    }

    /// Calls `each` with every item of an analysis, and reports its errors. One that ended the
    /// reading is given back instead, for [`Self::conclude`].
    pub fn drain<T>(
        &mut self,
        items: impl Iterator<Item = tracenom::Result<T>>,
        mut each: impl FnMut(&T),
    ) -> Result<Option<tracenom::Error>> {
        let mut fatal = None;
        for item in items {
            match item {
                Ok(ref item) => each(item),
                Err(error) if is_refusal(&error) => return Err(error.into()),
                Err(error) if error.is_fatal() && fatal.is_none() => fatal = Some(error),
                Err(error) => self.report(error),
            }
        }
        Ok(fatal)
    }

    /// Fails with one error if the trace has a `lack` that leaves no answer. A `fatal` error is the
    /// better reason for that.
    pub fn conclude(&mut self, fatal: Option<tracenom::Error>, lack: Option<&str>) -> Result {
        match (fatal, lack) {
            (Some(fatal), Some(_)) => return Err(fatal.into()),
            (None, Some(lack)) => return Err(lack.into()),
            (Some(fatal), None) => self.report_read(fatal),
            (None, None) => {}
        }
        Ok(())
    }
}

pub fn ms(nanos: u64) -> f64 {
    nanos as f64 / 1e6
}

/// Prints who held the CPU during `wait`.
#[cfg(feature = "analysis")]
pub fn print_holders(wait: &Wait, out: &mut impl Write) -> Result {
    const MOST_NAMED: usize = 8;
    let (named, others) = wait.holders.split_at(wait.holders.len().min(MOST_NAMED));
    for Holder { time, cpu, thread, prio, .. } in named {
        writeln!(out, "{:>18.3} ms  CPU {cpu} ran {thread} prio {prio}", ms(*time))?;
    }
    if !others.is_empty() {
        let time = others.iter().map(|it| ms(it.time)).sum::<f64>();
        writeln!(out, "{time:>18.3} ms  {} more ran", others.len())?;
    }
    let has_a_cpu = matches!(wait.interval.activity, Activity::Runnable { cpu: Some(_), .. });
    if wait.unaccounted() > 0 && has_a_cpu {
        writeln!(out, "{:>18.3} ms  unaccounted for", ms(wait.unaccounted()))?;
    }
    if let Some(Stay { cpu, .. }) = wait.interval.queues().find(|stay| stay.is_estimate) {
        writeln!(out, "{:>21}  it may have left CPU {cpu} earlier: the move is not recorded", "")?;
    }
    Ok(())
}

/// Whether `error` says that the input can give no answer at all.
fn is_refusal(error: &tracenom::Error) -> bool {
    matches!(error.kind(), ErrorKind::Unsuitable(_) | ErrorKind::UnknownFormat(_))
}

/// Runs an example. The exit status is 1 if there was any error but a closed pipe.
pub fn run(example: impl FnOnce(&mut Console) -> Result) -> ExitCode {
    let mut console = Console {
        out: BufWriter::with_capacity(1 << 16, io::stdout().lock()),
        errors: 0,
        last_words: None,
    };
    let outcome = example(&mut console).and_then(|()| Ok(console.out.flush()?));
    if let more @ 1.. = console.errors.saturating_sub(MOST_ERRORS) {
        tell("error", format_args!("{more} more errors are not shown"));
    }
    console.last_words.take().inspect(|error| tell("error", error));
    if let Err(error) = outcome {
        let cause = match error.downcast_ref().map(tracenom::Error::kind) {
            Some(ErrorKind::Io(cause)) => Some(cause),
            _ => error.downcast_ref::<io::Error>(),
        };
        if cause.is_none_or(|cause| cause.kind() != io::ErrorKind::BrokenPipe) {
            console.errors += 1;
            tell("error", error);
        }
    }
    ExitCode::from(u8::from(console.errors > 0))
}

/// The arguments of an example whose one option is `--kallsyms`.
pub struct Arguments {
    pub path: OsString,
    pub kallsyms: Option<OsString>,
}

impl Arguments {
    pub fn parse(example: &str) -> Result<Self> {
        let usage = format!("usage: {example} FILE [--kallsyms FILE]");
        let (mut parser, mut path, mut kallsyms) = (lexopt::Parser::from_env(), None, None);
        while let Some(argument) = parser.next()? {
            match argument {
                lexopt::Arg::Long("kallsyms") => kallsyms = Some(parser.value()?),
                lexopt::Arg::Value(value) if path.is_none() => path = Some(value),
                _ => return Err(usage.into()),
            }
        }
        Ok(Self { path: path.ok_or(usage)?, kallsyms })
    }
}

/// The `N` arguments of an example that has no options.
pub fn arguments<const N: usize>(usage: &str) -> Result<[OsString; N]> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let asks_for_help = arguments.iter().any(|it| it == "--help" || it == "-h");
    arguments
        .try_into()
        .ok()
        .filter(|_| !asks_for_help)
        .ok_or_else(|| format!("usage: {usage}").into())
}

/// Opens a file, or standard input for `-`.
pub fn open(path: &OsStr) -> Result<AnyReader<File>> {
    Ok(if path == "-" { AnyReader::new_seekable(stdin()?)? } else { AnyReader::open(path)? })
}

/// Opens a scheduler trace, with the kernel's symbols from the file `kallsyms`.
pub fn open_sched(path: &OsStr, kallsyms: Option<&OsStr>) -> Result<SchedReader<File>> {
    let AnyReader::Sched(reader) = open(path)? else {
        return Err("this is not a scheduler trace: for CLOG and SLOG, use `mpi_profile`".into());
    };
    with_symbols(reader, kallsyms)
}

pub fn with_symbols(
    reader: SchedReader<File>,
    kallsyms: Option<&OsStr>,
) -> Result<SchedReader<File>> {
    match kallsyms {
        None => Ok(reader),
        #[cfg(any(feature = "perf-data", feature = "trace-dat"))]
        Some(path) => Ok(reader.with_kernel_symbols(tracenom::sched::KernelSymbols::open(path)?)),
        #[cfg(not(any(feature = "perf-data", feature = "trace-dat")))]
        Some(_) => Err("`--kallsyms` needs the feature `perf-data` or `trace-dat`".into()),
    }
}

/// As [`open`], but a pipe is first copied to a temporary file, since MPI traces are read twice.
pub fn open_seekable(path: &OsStr) -> Result<AnyReader<File>> {
    if is_pipe(path) { open_copy(open_pipe(path)?) } else { open(path) }
}

/// A trace from [`open_for_one_pass`].
pub enum Opened {
    Seekable(AnyReader<File>),
    Piped(AnyReader<io::Chain<io::Cursor<Vec<u8>>, File>>),
}

/// As [`open_seekable`], but a scheduler trace in a pipe is read as it comes, with no copy.
pub fn open_for_one_pass(path: &OsStr) -> Result<Opened> {
    const HEAD_BYTES: u64 = 1 << 16;
    if !is_pipe(path) {
        return open(path).map(Opened::Seekable);
    }
    let (pipe, mut head) = (open_pipe(path)?, vec![]);
    io::copy(&mut io::Read::take(&pipe, HEAD_BYTES), &mut head)?;
    let is_sched = matches!(AnyReader::new(&head[..]), Ok(AnyReader::Sched(_)));
    let whole = io::Read::chain(io::Cursor::new(head), pipe);
    Ok(if is_sched {
        Opened::Piped(AnyReader::new(whole)?)
    } else {
        Opened::Seekable(open_copy(whole)?)
    })
}

fn is_pipe(path: &OsStr) -> bool {
    path == "-" || std::fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir())
}

fn open_pipe(path: &OsStr) -> io::Result<File> {
    if path == "-" { stdin() } else { File::open(path) }
}

fn open_copy(pipe: impl io::Read) -> Result<AnyReader<File>> {
    const MOST_BYTES: u64 = 16 << 30;
    let mut copy = tempfile::tempfile()?;
    if io::copy(&mut pipe.take(MOST_BYTES + 1), &mut copy)? > MOST_BYTES {
        return Err("over the limit of 16 GiB for a trace that is piped: save it as a file".into());
    }
    copy.rewind()?;
    Ok(AnyReader::new_seekable(copy)?)
}

/// Standard input as a file, which can seek if the shell redirected it from one.
fn stdin() -> io::Result<File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    handle.map(File::from)
}
