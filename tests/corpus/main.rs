//! Every trace in a corpus folder against its expected values, as one test each.
//!
//! `tests/data` is always checked. The big corpus is checked if `TRACENOM_CORPUS` names its folder.

mod clog;
#[path = "../support/json.rs"]
mod json;
mod sched;
mod slog;
mod slog2;

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};

type Check = fn(&Path);

/// The check for each ending of a file name. The first that fits is used.
const CHECKS: &[(&str, Check)] = &[
    (".profile.txt", slog::profile_text),
    (".txt", sched::check),
    (".html", sched::check),
    (".clog", clog::check),
    (".clog2", clog::check),
    (".slog", slog::check),
    (".slog2", slog2::check),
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
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn trials(label: &str, root: &Path) -> Vec<Trial> {
    let mut trials = vec![];
    for folder in ["sched", "clog", "slog"] {
        for entry in root.join(folder).read_dir().unwrap() {
            let path = entry.unwrap().path();
            let name = format!("{label}/{folder}/{}", path.file_name().unwrap().display());
            if let Some((_, check)) = CHECKS.iter().find(|(ending, _)| name.ends_with(ending)) {
                trials.push(Trial::test(name, move || {
                    check(&path);
                    Ok(())
                }));
            }
        }
    }
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    trials
}

/// The file whose name is that of `path` with `ending` added.
fn beside(path: &Path, ending: &str) -> PathBuf {
    format!("{}.{ending}", path.display()).into()
}
