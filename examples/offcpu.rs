//! `offcpu FILE`: folded stacks weighted by blocked time in microseconds, for flame graph tools.

mod common;

use std::process::ExitCode;

use tracenom::export::FoldedStacks;

fn main() -> ExitCode {
    common::run(|console| {
        let [path] = common::arguments("offcpu FILE")?;
        let mut stacks = FoldedStacks::new();
        console.intervals(&path, |interval| stacks.add(interval))?;
        Ok(stacks.write(&mut console.out)?)
    })
}
