//! What the examples share: opening a file or standard input, and reporting errors.
#![allow(dead_code, reason = "each example uses a part")]

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Seek, StdoutLock, Write};
use std::process::ExitCode;

#[cfg(feature = "analysis")]
use tracenom::analysis::sched::{Coverage, Interval, intervals};
use tracenom::{AnyReader, ErrorKind, Escaped, SchedReader};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Standard output, and the count of errors that went to standard error.
pub struct Console {
    pub out: BufWriter<StdoutLock<'static>>,
    pub errors: u64,
}

impl Console {
    pub fn report(&mut self, error: impl Display) {
        self.errors += 1;
        let line = format!("error: {}\n", Escaped(error.to_string().as_bytes()));
        let _ = io::stderr().write_all(line.as_bytes());
    }

    /// The item, or `None` after reporting its error.
    pub fn check<T>(&mut self, item: tracenom::Result<T>) -> Option<T> {
        item.map_err(|error| self.report(error)).ok()
    }

    /// Calls `each` with every interval of a scheduler trace. It fails if they would mislead.
    #[cfg(feature = "analysis")]
    pub fn intervals(
        &mut self,
        reader: SchedReader<File>,
        mut each: impl FnMut(&Interval),
    ) -> Result<Coverage> {
        let mut intervals = intervals(reader.into_events());
        for interval in &mut intervals {
            match interval {
                Ok(ref interval) => each(interval),
                Err(error) if is_refusal(&error) => return Err(error.into()),
                Err(error) => self.report(error),
            }
        }
        match intervals.coverage() {
            Coverage { recordings: 0, .. } => {
                Err("this trace has no `sched_switch` events to analyse".into())
            }
            coverage => Ok(coverage.clone()),
        }
    }
}

/// Whether `error` says that the input can give no answer at all.
fn is_refusal(error: &tracenom::Error) -> bool {
    matches!(error.kind(), ErrorKind::Unsuitable(_) | ErrorKind::UnknownFormat(_))
}

/// Runs an example. The exit status is 1 if there was any error but a closed pipe.
pub fn run(example: impl FnOnce(&mut Console) -> Result) -> ExitCode {
    let mut console =
        Console { out: BufWriter::with_capacity(1 << 16, io::stdout().lock()), errors: 0 };
    if let Err(error) = example(&mut console).and_then(|()| Ok(console.out.flush()?)) {
        let cause = match error.downcast_ref().map(tracenom::Error::kind) {
            Some(ErrorKind::Io(cause)) => Some(cause),
            _ => error.downcast_ref::<io::Error>(),
        };
        if cause.is_none_or(|cause| cause.kind() != io::ErrorKind::BrokenPipe) {
            console.report(error);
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
    let is_pipe =
        path == "-" || std::fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir());
    if !is_pipe {
        return open(path);
    }
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut if path == "-" { stdin()? } else { File::open(path)? }, &mut copy)?;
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
