//! `to_perfetto [--force] FILE OUT`: a trace that ui.perfetto.dev opens. `OUT` may be `-`, too.
//!
//! Only an earlier export is replaced, and only if there was no error. `--force` replaces any file
//! but the input.

mod common;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressStyle};
use lexopt::Arg;
use tracenom::Progress;
use tracenom::export::{Destination, Output, perfetto};

const USAGE: &str = "usage: to_perfetto [--force] FILE OUT";

/// Moves the bar on whenever output is written. indicatif draws it only on a terminal.
struct Watched<'a> {
    output: &'a mut Output,
    bar: &'a ProgressBar,
    progress: Progress,
}

impl Write for Watched<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bar.set_position(self.progress.position());
        self.output.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

fn main() -> ExitCode {
    common::run(|console| {
        let (mut parser, mut paths, mut force) = (lexopt::Parser::from_env(), vec![], false);
        while let Some(argument) = parser.next()? {
            match argument {
                Arg::Long("force") => force = true,
                Arg::Value(path) => paths.push(path),
                _ => return Err(USAGE.into()),
            }
        }
        let [path, target]: [OsString; 2] = paths.try_into().map_err(|_| USAGE)?;
        let reader = common::open_seekable(&path)?;
        let mut output =
            Destination::new(target, perfetto::is_export).input(&path).force(force).open()?;

        let bar = std::fs::metadata(&path)
            .map_or(ProgressBar::no_length(), |it| ProgressBar::new(it.len()));
        bar.set_style(ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {eta}")?);
        let out = Watched { output: &mut output, bar: &bar, progress: reader.progress() };
        let exported =
            perfetto::write(reader, out, |error| bar.suspend(|| console.report_read(error)));
        bar.finish_and_clear();
        let perfetto::Exported { time_shift: shift, rounded_counters, left_out, .. } = exported?;
        if console.errors == 0 { output.finish() } else { output.finish_partial() }?;
        if shift > 0.0 {
            common::tell(
                "note",
                format_args!("{shift} s was added to every time, since some were negative"),
            );
        }
        if rounded_counters > 0 {
            common::tell(
                "note",
                format_args!("{rounded_counters} counter values were rounded to whole numbers"),
            );
        }
        if left_out.total() > 0 {
            common::tell(
                "note",
                format_args!("{} events were left out: {left_out}", left_out.total()),
            );
        }
        Ok(())
    })
}
