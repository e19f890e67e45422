//! `slices FILE`: the longest marker slices, each split by thread state, with its worst wait or block.

mod common;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitCode;

use common::ms;
use lexopt::prelude::*;
use tracenom::Escaped;
use tracenom::analysis::sched::{Activity, Delay, Slice, ThreadFilter, ThreadState, slices};
use tracenom::sched::Timestamp;

const USAGE: &str =
    "usage: slices FILE [--name TEXT] [--thread TID|NAME]... [--worst N] [--kallsyms FILE]";

/// How many frames of a blocked thread's stack are shown.
const FRAMES: usize = 8;

fn main() -> ExitCode {
    common::run(|console| {
        let (mut path, mut kallsyms, mut name) = (None, None, String::new());
        let (mut threads, mut most) = (ThreadFilter::new(), 10);
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Long("name") => name = parser.value()?.string()?,
                Long("thread") => threads.add(&parser.value()?.string()?),
                Long("worst") => most = parser.value()?.parse()?,
                Long("kallsyms") => kallsyms = Some(parser.value()?),
                Value(value) if path.is_none() => path = Some(value),
                _ => return Err(USAGE.into()),
            }
        }
        let reader = common::open_sched(&path.ok_or(USAGE)?, kallsyms.as_deref())?;
        let mut stream = slices(reader.into_events());
        let (mut longest, mut count, mut incomplete) = (BTreeMap::new(), 0_u64, 0);
        let fatal = console.drain(&mut stream, |slice| {
            if threads.matches(&slice.thread) && slice.name.contains(name.as_str()) {
                (count, incomplete) = (count + 1, incomplete + u64::from(!slice.is_complete()));
                let rank = (Reverse(slice.duration()), count);
                if longest.len() < most || longest.keys().next_back() > Some(&rank) {
                    longest.insert(rank, slice.clone());
                }
                if longest.len() > most {
                    longest.pop_last();
                }
            }
        })?;
        let lack = "no slice to show: the trace has no `B` markers, or the filters leave none";
        console.conclude(fatal, (count == 0).then_some(lack))?;

        let out = &mut console.out;
        longest.values().try_for_each(|slice| print_slice(slice, out))?;
        writeln!(out, "{count} slices, {incomplete} of them incomplete\n{}", stream.unpaired())?;
        match stream.coverage() {
            coverage if coverage.recordings > 0 => writeln!(out, "{coverage}")?,
            _ => writeln!(out, "not measured: thread states (no `sched_switch` events)")?,
        }
        Ok(())
    })
}

fn print_slice(slice: &Slice, out: &mut impl Write) -> common::Result {
    let Slice { thread, name, start, line, times, .. } = slice;
    let bound = if slice.is_closed { "" } else { "at least " };
    let (time, start) = (format!("{bound}{:.3}", ms(slice.duration())), Timestamp::Nanos(*start));
    writeln!(out, "{time:>9} ms  {}  {thread}, at {start} (line {line})", name.escaped())?;
    let parts = times.iter().filter(|&(_, nanos)| nanos > 0);
    let parts = parts.map(|(state, nanos)| format!("{state} {:.3}", ms(nanos)));
    let doubt = slice.doubt.map(|doubt| format!("incomplete: {doubt}"));
    writeln!(out, "{:14}{}", "", parts.chain(doubt).collect::<Vec<_>>().join(", "))?;
    if let Some(delay) = &slice.worst {
        print_delay(delay, out)?;
    }
    Ok(writeln!(out)?)
}

fn print_delay(delay: &Delay, out: &mut impl Write) -> common::Result {
    let interval = delay.interval();
    let (state, start) = (ThreadState::of(interval), Timestamp::Nanos(interval.start));
    write!(out, "{:14}worst: {state} {:.3} ms at {start}", "", ms(interval.duration()))?;
    if let Some(function) = interval.blocked_function() {
        write!(out, " in {}", Escaped(function))?;
    }
    match (delay, &interval.activity) {
        (Delay::Wait(_), Activity::Runnable { cause, .. }) => writeln!(out, ", {cause}")?,
        (Delay::Block { waker: Some(waker), .. }, _) => writeln!(out, ", woken by {waker}")?,
        _ => writeln!(out, ", with no recorded wake-up")?,
    }
    if let Delay::Wait(wait) = delay {
        common::print_holders(wait, out)?;
    } else if let Activity::Blocked { stack, .. } = &interval.activity {
        for symbol in stack.frames().filter_map(|frame| frame.symbol).take(FRAMES) {
            writeln!(out, "{:21}{}", "", Escaped(symbol))?;
        }
    }
    Ok(())
}
