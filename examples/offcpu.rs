//! `offcpu FILE [--kallsyms FILE]`: folded stacks weighted by blocked time in microseconds, for flame graph tools.

mod common;

use std::io::Write;
use std::process::ExitCode;

use tracenom::export::FoldedStacks;

fn main() -> ExitCode {
    common::run(|console| {
        let common::Arguments { path, kallsyms } = common::Arguments::parse("offcpu")?;
        let reader = common::open_sched(&path, kallsyms.as_deref())?;
        let mut stacks = FoldedStacks::new();
        let coverage = console.intervals(reader, |interval| stacks.add(interval))?;
        // Standard output is for the flame graph tool alone.
        let _ = writeln!(std::io::stderr(), "{coverage}");
        if stacks.is_empty() {
            return Err("this trace proves no blocked time".into());
        }
        Ok(stacks.write(&mut console.out)?)
    })
}
