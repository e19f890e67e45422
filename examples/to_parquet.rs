//! `to_parquet [--tables NAME,...] [--name NAME] FILE... OUT_DIR`: Parquet tables for data frames.
//!
//! The files are converted on all cores. `--name` is what a single input is called in the column
//! `source`, in place of its path. `docs/tables.md` has the columns and a recipe.

mod common;

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::process::ExitCode;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use lexopt::{Arg, ValueExt};
use tracenom::export::arrow::{Folder, Source, Table};
use tracenom::{AnyReader, Progress};

const USAGE: &str = "usage: to_parquet [--tables NAME,...] [--name NAME] FILE... OUT_DIR";

/// What a worker tells the main thread.
enum News {
    Started(Progress),
    Error(String),
}

fn main() -> ExitCode {
    common::run(|console| {
        let (mut parser, mut paths) = (lexopt::Parser::from_env(), Vec::<OsString>::new());
        let (mut tables, mut name) = (Table::ALL.to_vec(), None);
        while let Some(argument) = parser.next()? {
            match argument {
                Arg::Long("tables") => {
                    let names = parser.value()?.string()?;
                    tables = names.split(',').map(str::parse).collect::<Result<_, _>>()?;
                }
                Arg::Long("name") => name = Some(Source::named(&parser.value()?.string()?)),
                Arg::Value(path) => paths.push(path),
                _ => return Err(USAGE.into()),
            }
        }
        let target = paths.pop().filter(|it| it != "-" && !paths.is_empty()).ok_or(USAGE)?;
        if name.is_some() && paths.len() > 1 {
            return Err("`--name` names a single input".into());
        }
        let folder = Folder::create(target)?.only(&tables);
        let source_of = |path: &OsStr| name.clone().unwrap_or_else(|| Source::file(path));
        let mut seen = HashSet::new();
        paths.retain(|path| seen.insert(source_of(path)));

        let sizes = paths.iter().filter_map(|path| std::fs::metadata(path).ok());
        let bar = ProgressBar::new(sizes.map(|it| it.len()).sum());
        bar.set_style(ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {eta}")?);
        let (queue, (sender, news)) = (Mutex::new(paths.iter()), mpsc::sync_channel(64));
        let next_path = || queue.lock().ok()?.next();
        thread::scope(|scope| {
            let cores = thread::available_parallelism().map_or(1, usize::from);
            for sender in std::iter::repeat_n(sender, cores.min(paths.len())) {
                let (folder, tell) = (&folder, move |news| drop(sender.send(news)));
                scope.spawn(move || {
                    while let Some(path) = next_path() {
                        if let Err(error) = convert(path, &source_of(path), folder, &tell) {
                            tell(News::Error(error.to_string()));
                        }
                    }
                });
            }
            let mut readers = vec![];
            loop {
                match news.recv_timeout(Duration::from_millis(100)) {
                    Ok(News::Started(progress)) => readers.push(progress),
                    Ok(News::Error(error)) => bar.suspend(|| console.report(error)),
                    Err(mpsc::RecvTimeoutError::Timeout) => {}
                    Err(mpsc::RecvTimeoutError::Disconnected) => break,
                }
                bar.set_position(readers.iter().map(Progress::position).sum());
            }
        });
        bar.finish_and_clear();
        Ok(())
    })
}

fn convert(path: &OsStr, source: &Source, folder: &Folder, tell: &impl Fn(News)) -> common::Result {
    match common::open_for_one_pass(path)? {
        common::Opened::Seekable(reader) => write(reader, source, folder, tell),
        common::Opened::Piped(reader) => write(reader, source, folder, tell),
    }
}

fn write(
    reader: AnyReader<impl Read>,
    source: &Source,
    folder: &Folder,
    tell: &impl Fn(News),
) -> common::Result {
    tell(News::Started(reader.progress()));
    let written = folder.write(source, reader, |error| tell(News::Error(error.to_string())))?;
    written.refusals.iter().for_each(|refusal| tell(News::Error(refusal.to_string())));
    Ok(())
}
