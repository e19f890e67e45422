//! The header of `latency-format`, of `trace-cmd report -l`, and of a dump to the console.

use super::columns::{COMM_WIDTH, Columns, Dialect, Header, flags, instance};
use super::task::task;
use crate::parse::pace::Pace;
use crate::parse::text::{Span, field};
use crate::parse::{Parsed, Rule, inlined};
use crate::sched::text::console;

/// `Web Cont-215       3d..2. 128311us+: `, perhaps after a prefix of the kernel's log.
#[inline(always)]
pub(super) fn header(pace: impl Pace, line: &[u8]) -> Parsed<'_, Header<'_>> {
    let columns = inlined!(|input| {
        let (input, (tid, (), cpu)) =
            (field("-", pace.unsigned()), pace.blanks(), pace.unsigned()).run(input)?;
        let (input, flags) = flags(pace, input)?;
        let (input, ()) = pace.blanks().run(input)?;
        Ok((input, Columns { tid: Some(tid), tgid: None, cpu: Some(cpu), flags }))
    });
    // These prefixes can be short enough to pass for the start of a name. The others cannot.
    if let [b'[', ..] | [b'<', b'0'..=b'9', ..] = line {
        pace.slow_down()?;
    }
    let message = if pace.is_thorough() { console::message(line) } else { None };
    let (input, instance) = match message {
        Some(message) if !is_name_column(line) => (message, Span::default()),
        _ => instance(pace, line, COMM_WIDTH / 2)?,
    };
    let (input, header) = task(pace, Dialect::Latency, input, columns)?;
    Ok((input, Header { instance, ..header }))
}

/// Whether a thread id follows the first eight bytes, so that they are a name however they look.
fn is_name_column(line: &[u8]) -> bool {
    matches!(line.get(COMM_WIDTH / 2..), Some([b'-', b'0'..=b'9', ..]))
}
