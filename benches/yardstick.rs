//! Time as a multiple of `wc -l` on the same file, with peak memory, as a Markdown table.
//!
//! `cargo bench --all-features --bench yardstick -- [--mb N] [--only TEXT]... [FILE]...`
//!
//! With no file it generates each kind of input in turn. `--only` keeps the rows that contain its text.

#[allow(dead_code, reason = "the other benchmark uses the rest")]
mod ways;

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use lexopt::prelude::*;
use tracenom::Format;
use ways::{Input, Way};

fn main() -> Result<(), lexopt::Error> {
    let (mut megabytes, mut filters, mut files) = (250, vec![], vec![]);
    let mut parser = lexopt::Parser::from_env();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("mb") => megabytes = parser.value()?.parse()?,
            Long("only") => filters.push(parser.value()?.string()?),
            Long("child") => {
                child(&parser.value()?.string()?, parser.value()?.into());
                return Ok(());
            }
            Value(file) => files.push(PathBuf::from(file)),
            _ => {}
        }
    }
    let is_wanted = |row: &str| filters.is_empty() || filters.iter().any(|it| row.contains(it));
    println!(
        "| input | way | × `wc -l` | MB/s | peak MB | 5 KB, × `fs::read` |\n|---|---|--:|--:|--:|--:|"
    );
    for file in &files {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        table(&name, file, None, usize::MAX, is_wanted);
        rival(&name, file);
    }
    let folder = tempfile::tempdir().unwrap();
    let (large, small) = (folder.path().join("large"), folder.path().join("small"));
    for (name, make, count) in ways::samples().into_iter().filter(|_| files.is_empty()) {
        std::fs::write(&small, make(5000)).unwrap();
        let mut ways =
            ways::ways(ways::format_of(&Input::new(small.clone()))).into_iter().take(count);
        if ways.any(|(way, _)| is_wanted(&format!("{name} {way}"))) {
            std::fs::write(&large, make(megabytes * 1_000_000)).unwrap();
            // Writing the file back to disk would otherwise go on during the timing.
            std::fs::File::open(&large).unwrap().sync_all().unwrap();
            table(&name, &large, Some(&small), count, is_wanted);
        }
    }
    Ok(())
}

fn table(
    name: &str,
    large: &Path,
    small: Option<&Path>,
    count: usize,
    is_wanted: impl Fn(&str) -> bool,
) {
    let (input, size) = (Input::new(large.into()), large.metadata().unwrap().len() as f64);
    let ways = ways::ways(ways::format_of(&input)).into_iter().take(count);
    for (way, run) in ways.filter(|(way, _)| is_wanted(&format!("{name} {way}"))) {
        let (ours, theirs) = race(9, || run(&input), || wc(large));
        let small = small.map_or(String::new(), |path| {
            let input = Input::new(path.into());
            let (ours, theirs) = race(500, || run(&input), || drop(black_box(std::fs::read(path))));
            format!("{:.1}", ours / theirs)
        });
        println!(
            "| {name} | {way} | {:.1} | {:.0} | {} | {small} |",
            ours / theirs,
            size / ours / 1e6,
            peak(way, large)
        );
    }
}

fn wc(path: &Path) {
    Command::new("wc").arg("-l").arg(path).output().expect("this benchmark needs `wc`");
}

/// Adds a row for the recorder's own tool, if that is installed and reads the file.
fn rival(name: &str, path: &Path) {
    let words: &[&str] = match ways::format_of(&Input::new(path.into())) {
        Format::PerfData => &["perf", "sched", "latency", "-f", "-i"],
        Format::TraceDat => &["trace-cmd", "report", "-i"],
        _ => return,
    };
    let run = || {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).arg(path).stdout(Stdio::null()).stderr(Stdio::null());
        command.status().is_ok_and(|status| status.success())
    };
    if run() {
        let (theirs, yardstick) = race(5, || _ = run(), || wc(path));
        let megabytes = path.metadata().unwrap().len() as f64 / 1e6;
        let (ratio, speed) = (theirs / yardstick, megabytes / theirs);
        println!("| {name} | `{}` | {ratio:.1} | {speed:.0} | | |", words.join(" "));
    }
}

/// The best time of each of two jobs, in seconds, from turns that alternate.
fn race(turns: usize, ours: impl Fn(), theirs: impl Fn()) -> (f64, f64) {
    let time = |job: &dyn Fn()| {
        let start = Instant::now();
        job();
        start.elapsed().as_secs_f64()
    };
    (0..turns)
        .fold((f64::MAX, f64::MAX), |best, _| (best.0.min(time(&ours)), best.1.min(time(&theirs))))
}

/// The peak resident memory of a process that does nothing else, where Linux reports it.
fn peak(way: &str, path: &Path) -> String {
    // These hold the whole input themselves.
    if way.contains(" from ") {
        return String::new();
    }
    let child =
        Command::new(std::env::current_exe().unwrap()).args(["--child", way]).arg(path).output();
    String::from_utf8(child.unwrap().stdout).unwrap()
}

fn child(way: &str, path: PathBuf) {
    let input = Input::new(path);
    let (_, run): Way =
        ways::ways(ways::format_of(&input)).into_iter().find(|it| it.0 == way).unwrap();
    run(&input);
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    kilobytes.inspect(|it| print!("{:.1}", it.parse::<f64>().unwrap() * 1024.0 / 1e6));
}
