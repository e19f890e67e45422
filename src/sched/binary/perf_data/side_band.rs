//! The grammars of the kernel's records that are not samples.

use nom::Parser;
use nom::combinator::rest;

use super::features::before_nul;
use super::records::{Header, kind};
use super::sample::{Task, WORD, words};
use crate::parse::binary::take;
use crate::parse::{Parsed, Rule, expected};
use crate::sched::binary::order::Order;

/// The bit of `misc` that marks an exec, a switch out, a mapping of data or a fork that perf made up.
const MARKED: u16 = 1 << 13;
const PREEMPTED: u16 = 1 << 14;
const FILTERED_BY_BPF: u16 = 1 << 15;

/// What a record says.
#[derive(Debug, PartialEq)]
pub(super) enum SideBand<'a> {
    /// The buffer had no room for this many records.
    Lost(u64),
    /// This many samples were dropped. With no time, it is perf's total for one event on one CPU.
    LostSamples(u64),
    Comm {
        task: Task,
        name: &'a [u8],
        is_exec: bool,
    },
    /// A new thread. perf also makes one up for each that was running when it started.
    Fork {
        child: Task,
        parent: Task,
        is_made_up: bool,
    },
    Exit(Task),
    Map(Map<'a>),
    /// A followed thread takes or leaves a CPU, in the words of `perf script`.
    Switch(&'static str),
    /// The user's part of an earlier sample's call chain.
    DeferredChain(&'a [u8]),
    Other,
}

/// Code from a file has been mapped into a process, or into the kernel.
#[derive(Debug, PartialEq)]
pub(super) struct Map<'a> {
    pub(super) pid: i32,
    pub(super) start: u64,
    pub(super) len: u64,
    /// Where it starts in the file. For the kernel it is the address of the symbol in `path`.
    pub(super) offset: u64,
    pub(super) path: &'a [u8],
}

/// The body of a record with this `header`, less its trailer.
pub(super) fn side_band(input: &[u8], header: Header, order: Order) -> Parsed<'_, SideBand<'_>> {
    /// What MMAP2 has to identify the file by, and its protection and flags.
    const MMAP2_EXTRA_BYTES: usize = 32;
    let (id, word) = (|it| order.number::<i32>(it), |it| order.number::<u64>(it));
    let task = || (id, id).map(|(pid, tid)| Task { pid, tid });
    let text = || rest.map(before_nul);
    let is_marked = header.misc & MARKED != 0;
    match header.kind {
        kind::LOST => (word, word).map(|(_, count)| SideBand::Lost(count)).run(input),
        kind::LOST_SAMPLES if header.misc & FILTERED_BY_BPF == 0 => {
            word.map(SideBand::LostSamples).run(input)
        }
        kind::COMM => (task(), text())
            .map(|(task, name)| SideBand::Comm { task, name, is_exec: is_marked })
            .run(input),
        kind::FORK | kind::EXIT => {
            let (input, (pid, ppid, tid, ptid, _)) = (id, id, id, id, word).run(input)?;
            let (child, parent) = (Task { pid, tid }, Task { pid: ppid, tid: ptid });
            let fork = SideBand::Fork { child, parent, is_made_up: is_marked };
            Ok((input, if header.kind == kind::FORK { fork } else { SideBand::Exit(child) }))
        }
        kind::MMAP | kind::MMAP2 if !is_marked => {
            let extra = take(if header.kind == kind::MMAP2 { MMAP2_EXTRA_BYTES } else { 0 });
            let (input, (Task { pid, .. }, start, len, offset, _, path)) =
                (task(), word, word, word, extra, text()).run(input)?;
            Ok((input, SideBand::Map(Map { pid, start, len, offset, path })))
        }
        kind::SWITCH if !input.is_empty() => expected("the end of a switch record", input),
        kind::SWITCH if !is_marked => Ok((input, SideBand::Switch("IN"))),
        kind::SWITCH if header.misc & PREEMPTED == 0 => Ok((input, SideBand::Switch("OUT"))),
        kind::SWITCH => Ok((input, SideBand::Switch("OUT preempt"))),
        kind::CALLCHAIN_DEFERRED => (take(WORD), |it| words(it, order))
            .map(|(_, chain)| SideBand::DeferredChain(chain))
            .run(input),
        _ => Ok((input, SideBand::Other)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_switch_record_is_worded_as_in_text() {
        let said = [0, MARKED, MARKED | PREEMPTED].map(|misc| {
            side_band(&[], Header { kind: kind::SWITCH, misc, size: 8 }, Order::Big).unwrap().1
        });
        assert_eq!(said, ["IN", "OUT", "OUT preempt"].map(SideBand::Switch));
    }
}
