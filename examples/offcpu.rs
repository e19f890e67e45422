//! `offcpu FILE`: folded stacks weighted by blocked time in microseconds, for flame graph tools.

mod common;

use std::io::Write;
use std::process::ExitCode;

use lexopt::prelude::*;
use tracenom::Format;
use tracenom::analysis::sched::{Activity, ThreadFilter, ThreadState};
use tracenom::export::FoldedStacks;

const USAGE: &str = "usage: offcpu FILE [--thread TID|NAME]... [--state sleeping|uninterruptible|io]... [--kallsyms FILE]";

const NO_SYMBOLS: &str = "note: the kernel's frames have no names: on the machine that recorded them, before it reboots, run `sudo cat /proc/kallsyms > kallsyms`, then add `--kallsyms kallsyms`";

fn main() -> ExitCode {
    common::run(|console| {
        let (mut path, mut kallsyms) = (None, None);
        let (mut threads, mut states) = (ThreadFilter::new(), Vec::<ThreadState>::new());
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Long("thread") => threads.add(&parser.value()?.string()?),
                Long("state") => states.push(parser.value()?.string()?.parse()?),
                Long("kallsyms") => kallsyms = Some(parser.value()?),
                Value(value) if path.is_none() => path = Some(value),
                _ => return Err(USAGE.into()),
            }
        }
        let reader = common::open_sched(&path.ok_or(USAGE)?, kallsyms.as_deref())?;
        let lacks_symbols = kallsyms.is_none() && reader.format() == Some(Format::PerfData);
        let mut has_kernel_frames = false;
        let mut stacks = FoldedStacks::new();
        let coverage = console.intervals(reader, |interval| {
            let is_in_state = states.is_empty() || states.contains(&ThreadState::of(interval));
            if is_in_state && threads.matches(&interval.thread) {
                stacks.add(interval);
                if lacks_symbols && let Activity::Blocked { stack, .. } = &interval.activity {
                    has_kernel_frames |= stack.has_kernel_addresses();
                }
            }
        })?;
        // Standard output is for the flame graph tool alone.
        let _ = writeln!(std::io::stderr(), "{coverage}");
        if has_kernel_frames {
            let _ = writeln!(std::io::stderr(), "{NO_SYMBOLS}");
        }
        if stacks.is_empty() {
            return Err("this trace proves no blocked time, or the filters leave none".into());
        }
        Ok(stacks.write(&mut console.out)?)
    })
}
