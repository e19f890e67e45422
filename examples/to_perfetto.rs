//! `to_perfetto FILE OUT`: a trace that ui.perfetto.dev opens. `OUT` may be `-`, too.

mod common;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressStyle};
use tracenom::Progress;
use tracenom::export::perfetto;

/// Moves the bar on whenever output is written. indicatif draws it only on a terminal.
struct Watched<'a>(&'a mut dyn Write, &'a ProgressBar, Progress);

impl Write for Watched<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.set_position(self.2.position());
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn main() -> ExitCode {
    common::run(|console| {
        let [path, target] = common::arguments("to_perfetto FILE OUT")?;
        let (reader, target) = (common::open_seekable(&path)?, Path::new(&target));
        if target
            .canonicalize()
            .is_ok_and(|it| Path::new(&path).canonicalize().is_ok_and(|path| path == it))
        {
            return Err("OUT is the input file".into());
        }
        let bar = std::fs::metadata(&path)
            .map_or(ProgressBar::no_length(), |it| ProgressBar::new(it.len()));
        bar.set_style(ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {eta}")?);
        let progress = reader.progress();
        let export = |out: &mut dyn Write| {
            let out = Watched(out, &bar, progress);
            let result =
                perfetto::write(reader, out, |error| bar.suspend(|| console.report(error)));
            bar.finish_and_clear();
            result
        };

        let name_it = |error: io::Error| format!("{}: {error}", target.display());
        let exported = if target.as_os_str() == "-" {
            export(&mut io::stdout())?
        } else if target.exists() && !target.is_file() {
            export(&mut std::fs::File::create(target).map_err(name_it)?)?
        } else {
            // An export that fails leaves no half of a file, and spares the one that was there.
            let folder = target.parent().unwrap_or(target);
            let mut file = tempfile::Builder::new()
                .make_in(folder, |it| std::fs::File::create_new(it))
                .map_err(name_it)?;
            let exported = export(&mut file)?;
            file.persist(target).map_err(|error| name_it(error.error))?;
            exported
        };
        if exported.time_shift > 0.0 {
            eprintln!(
                "note: {} s was added to every time, since some were negative",
                exported.time_shift
            );
        }
        Ok(())
    })
}
