//! Every trace in a corpus folder against its expected values, as one test each.
//!
//! `tests/data` is always checked. The big corpus is checked if `TRACENOM_CORPUS` names its folder.

mod binary;
mod clog;
#[path = "../support/partial.rs"]
mod cuts;
mod display;
#[path = "../support/json.rs"]
mod json;
mod loads;
mod mpi;
mod mpi_blame;
mod mpi_profile;
mod partial;
mod sched;
mod slog;
mod slog2;
mod states;
mod timelines;

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};

type Check = fn(&Path);

/// The checks, by the ending of a file's name.
const CHECKS: &[(&str, &str, Check)] = &[
    ("sched", ".txt", sched::check),
    ("sched", ".html", sched::check),
    ("sched", ".threads.jsonl", timelines::check_threads),
    ("binary", ".data", binary::check),
    ("binary", ".dat", binary::check),
    ("perf", ".data", binary::check),
    ("tracedat", ".dat", binary::check),
    ("perfetto", ".states.json", states::check),
    ("perfetto", ".pftrace", binary::check_perfetto),
    ("perfetto", ".pftrace.gz", binary::check_perfetto),
    ("perfetto", ".pftrace.zip", binary::check_perfetto),
    ("clog", ".clog", clog::check),
    ("clog", ".clog2", clog::check),
    ("clog", ".drawables.jsonl.gz", mpi::check),
    ("slog", ".profile.txt", slog::profile_text),
    ("slog", ".slog", slog::check),
    ("slog", ".slog2", slog2::check),
];

/// The checks of the files in the corpus's folder `large`.
const LARGE: &[(&str, Check)] = &[
    ("tracefs.txt.xz", partial::check),
    ("perf-large.data.xz", binary::check_large),
    ("tracecmd-large.dat.xz", binary::check_large),
    ("tracecmd-large-zstd.dat", binary::check_large),
    ("perfetto-large.pftrace.xz", binary::check_large_counts),
];

fn main() {
    let mut trials = trials("data", &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data"));
    for part in ["recorded", "public"] {
        match std::env::var_os("TRACENOM_CORPUS") {
            Some(corpus) => trials.extend(self::trials(part, &Path::new(&corpus).join(part))),
            None => {
                let trial = Trial::test(part, || Err("set TRACENOM_CORPUS to run this".into()));
                trials.push(trial.with_ignored_flag(true));
            }
        }
    }
    let corpus = std::env::var_os("TRACENOM_CORPUS");
    for &(name, check) in LARGE {
        let path = Path::new(corpus.as_deref().unwrap_or_default()).join("large").join(name);
        trials
            .push(trial(format!("large/{name}"), check, path).with_ignored_flag(corpus.is_none()));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn trials(label: &str, root: &Path) -> Vec<Trial> {
    let mut trials = vec![];
    for &(folder, ending, check) in CHECKS {
        // No part of the corpus has every folder.
        for entry in root.join(folder).read_dir().into_iter().flatten() {
            let path = entry.unwrap().path();
            let name = format!("{label}/{folder}/{}", path.file_name().unwrap().display());
            if name.ends_with(ending) {
                if timelines::tracefs_twin(&path).is_some() {
                    trials.push(trial(
                        format!("{name}/intervals"),
                        timelines::check_renderings,
                        path.clone(),
                    ));
                }
                if [".data", ".dat"].contains(&ending) && path.with_extension("txt.gz").exists() {
                    trials.push(trial(format!("{name}/twin"), binary::check_twin, path.clone()));
                }
                if ending == ".pftrace" && path.with_extension("tracefs.txt").exists() {
                    let check = binary::check_perfetto_twin;
                    trials.push(trial(format!("{name}/twin"), check, path.clone()));
                }
                if [".clog", ".clog2", ".slog", ".slog2"].contains(&ending) {
                    trials.push(trial(format!("{name}/profile"), mpi_profile::check, path.clone()));
                    trials.push(trial(format!("{name}/blame"), mpi_blame::check, path.clone()));
                }
                if folder == "sched" && [".txt", ".html"].contains(&ending) {
                    trials.push(trial(format!("{name}/display"), display::check, path.clone()));
                }
                if [".txt", ".data", ".dat", ".pftrace"].contains(&ending) {
                    trials.push(trial(format!("{name}/loads"), loads::check, path.clone()));
                }
                trials.push(trial(name, check, path));
            }
        }
    }
    assert!(!trials.is_empty(), "{root:?} holds no traces");
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    trials
}

fn trial(name: String, check: Check, path: PathBuf) -> Trial {
    Trial::test(name, move || {
        check(&path);
        Ok(())
    })
}

/// The content of a file that is compressed with xz.
fn unpacked(path: &Path) -> Vec<u8> {
    let mut bytes = vec![];
    lzma_rs::xz_decompress(&mut &std::fs::read(path).unwrap()[..], &mut bytes).unwrap();
    bytes
}

/// The file whose name is that of `path` with `ending` added.
fn beside(path: &Path, ending: &str) -> PathBuf {
    format!("{}.{ending}", path.display()).into()
}
