//! `latency FILE`: each thread's run time, blocked time and waits for a CPU, then the worst waits with their causes.
//! `--by process` groups the threads, and `--by cpu` shows each CPU's load.

#[path = "../common/mod.rs"]
mod common;
mod cpus;
mod options;
mod threads;

use std::process::ExitCode;

use options::{By, Options};

fn main() -> ExitCode {
    common::run(|console| {
        let options = Options::parse()?;
        let reader = common::open_sched(&options.path, options.kallsyms.as_deref())?;
        match options.by {
            By::Thread | By::Process => threads::report(reader, &options, console),
            By::Cpu => cpus::report(reader, &options, console),
        }
    })
}
