//! The lines ahead of a recording that say something about it.

use bstr::ByteSlice;
use nom::Parser;
use nom::branch::alt;
use nom::combinator::opt;
use nom::sequence::preceded;

use crate::parse::text::{
    blanks, digits, end_of_line, field, first_line, literal, token, unsigned,
};
use crate::parse::{Parsed, Rule, expected};
use crate::sched::event::Recording;
use crate::signs::without_byte_order_mark;

/// What one line of a header says.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Statement {
    cpus: Option<u16>,
    /// How many events the ring buffers overwrote.
    pub(super) overwritten: Option<u64>,
    names_a_file: bool,
}

impl Statement {
    pub(super) fn add_to(self, recording: &mut Recording) {
        recording.cpus = self.cpus.or(recording.cpus);
        recording.is_lossless |= self.overwritten == Some(0);
        recording.is_merged |= self.names_a_file;
    }
}

/// What the first line says, if it is part of the header of tracefs, trace-cmd or perf.
pub(super) fn statement(input: &[u8]) -> Option<Statement> {
    let line = without_byte_order_mark(first_line(input).trim_ascii());
    let title =
        alt((literal("# tracer: "), literal("# captured on"))).map(|()| Statement::default());
    alt((title, tracefs_counts, perf_cpus, trace_cmd_cpus)).run(line).ok().map(|(_, it)| it)
}

/// `# entries-in-buffer/entries-written: 1084/4297   #P:4`, or in the latency format
/// `# latency: 0 us, #1084/4297, CPU#0 | (M:desktop VP:0, KP:0, SP:0 HP:0 #P:4)`.
fn tracefs_counts(line: &[u8]) -> Parsed<'_, Statement> {
    let latency = (field("# latency: ", digits), literal(" us, #")).map(drop);
    let (rest, ()) = alt((literal("# entries-in-buffer/entries-written: "), latency)).run(line)?;
    let (rest, (kept, written)) = (unsigned::<u64>(), field("/", unsigned::<u64>())).run(rest)?;
    let cpus = rest.split_once_str("#P:").and_then(|(_, count)| unsigned().run(count).ok());
    // A converter that does not count prints 0/0.
    let overwritten = written.checked_sub(kept).filter(|_| written > 0);
    Ok((rest, Statement { cpus: cpus.map(|(_, count)| count), overwritten, names_a_file: false }))
}

/// `# nrcpus online : 4`
fn perf_cpus(line: &[u8]) -> Parsed<'_, Statement> {
    let (rest, cpus) = field("# nrcpus online : ", unsigned()).run(line)?;
    Ok((rest, Statement { cpus: Some(cpus), ..Statement::default() }))
}

/// `cpus=4`, or `host.dat: cpus=4` in a report of several files.
fn trace_cmd_cpus(line: &[u8]) -> Parsed<'_, Statement> {
    let (rest, file) = opt(file_name).run(line)?;
    let (rest, (cpus, ())) =
        (preceded(blanks(), field("cpus=", unsigned())), end_of_line).run(rest)?;
    // trace-cmd reports each loss where it happened, that of a CPU's first events too.
    Ok((rest, Statement { cpus: Some(cpus), overwritten: Some(0), names_a_file: file.is_some() }))
}

/// `host.dat:`
fn file_name(input: &[u8]) -> Parsed<'_, ()> {
    match token().run(input)? {
        (rest, name) if name.bytes().ends_with(b":") => Ok((rest, ())),
        _ => expected("a file name and a colon", input),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tool_tells_its_cpus_and_tracefs_its_losses() {
        for (line, cpus, overwritten) in [
            ("# entries-in-buffer/entries-written: 2/5002   #P:12", Some(12), Some(5000)),
            ("# entries-in-buffer/entries-written: 0/0   #P:8", Some(8), None),
            ("# latency: 0 us, #7/7, CPU#0 | (M:desktop VP:0, KP:0 #P:4)", Some(4), Some(0)),
            ("# nrcpus online : 4", Some(4), None),
            ("cpus=48\r", Some(48), Some(0)),
            ("# tracer: nop", None, None),
        ] {
            let expected = Statement { cpus, overwritten, names_a_file: false };
            assert_eq!(statement(line.as_bytes()), Some(expected), "{line}");
        }
        assert!(statement(b" host.dat: cpus=1").unwrap().names_a_file);
        assert_eq!(statement(b"# a comment"), None);
    }
}
