//! Parsing one record from a string.

use std::str::FromStr;

use super::body::PAYLOAD_WINDOW;
use super::header::dialect;
use super::join::{self, LineEnd};
use super::name::COMM_BYTES;
use super::notice::lost;
use super::payload::label::{Ending, Padding, padding, trailer};
use super::payload::switch;
use super::payload::value::state;
use super::record::any_record;
use crate::error::{Error, ErrorKind, Result};
use crate::parse::pace::{Pace, Quick, Thorough};
use crate::parse::text::end_of_line;
use crate::parse::{Mismatch, Parsed, Rule};
use crate::sched::event::{Event, EventKind, SchedSwitch, TaskState};

/// Parses one `sched_switch`, in any form. It allocates only for an error, a name that is longer
/// than the kernel's or is spelt out in hexadecimal, a line feed in a name, or a long text after the
/// payload of a whole line.
///
/// `text` is a bare payload, one led by `sched_switch: ` or `sched:sched_switch: `, or a whole
/// trace line. For a file, use [`SchedReader`](crate::SchedReader).
///
/// ```
/// let switch = tracenom::parse_sched_switch("Web Content:320 [120] R+ ==> kworker/u8:2:217 [-1]")?;
/// assert_eq!(switch.prev_comm, "Web Content");
/// assert_eq!(switch.prev_state, "R+");
/// assert_eq!((switch.next_pid, switch.next_prio), (217, -1));
/// assert_eq!(tracenom::parse_sched_switch(&switch.to_string())?, switch);
/// # Ok::<(), tracenom::Error>(())
/// ```
///
/// # Errors
///
/// If `text` is not one switch, or a number in it overflows.
pub fn parse_sched_switch(text: &str) -> Result<SchedSwitch> {
    match labelled_switch(text.as_bytes()) {
        // A longer name may be the start of a header.
        Ok(([], switch)) if switch.prev_comm.len() <= COMM_BYTES => Ok(switch),
        _ => switch_of_record(text),
    }
}

/// A whole line that is a payload, perhaps after `sched_switch: ` or `sched:sched_switch: `.
fn labelled_switch(line: &[u8]) -> Parsed<'_, SchedSwitch> {
    // The leaves load whole words, so they are quick only if the text runs on.
    let mut window = [b'\n'; PAYLOAD_WINDOW];
    if let Some(start) = window.get_mut(..line.len()) {
        start.copy_from_slice(line);
        if let Ok((payload, ())) = after_label(Quick, &window)
            && let Ok((rest, switch)) = switch(Quick, payload)
            && PAYLOAD_WINDOW - rest.len() == line.trim_ascii_end().len()
        {
            return Ok((&[], switch));
        }
    }
    let (input, switch) = switch(Thorough, after_label(Thorough, line)?.0)?;
    Ok((trailer(input, Ending::Line)?.0, switch))
}

#[inline]
fn after_label(pace: impl Pace, line: &[u8]) -> Parsed<'_, ()> {
    const LABEL: &[u8] = b"sched_switch:";
    match (line.strip_prefix(LABEL), line.strip_prefix(b"sched:sched_switch:")) {
        (Some(rest @ [b' ', ..]), _) => padding(pace, rest, Padding::OfLabel(LABEL.len())),
        (_, Some(rest)) => padding(pace, rest, Padding::OneSpace),
        _ => Ok((line, ())),
    }
}

#[inline(never)]
fn switch_of_record(text: &str) -> Result<SchedSwitch> {
    let input = text.as_bytes();
    let from_payload = || {
        let joined = join::joined(input.trim_ascii_end(), LineEnd::of(input));
        let (_, mut switch) = labelled_switch(&joined).ok()?;
        let restored =
            join::restore(&mut switch.prev_comm)? + join::restore(&mut switch.next_comm)?;
        (restored == join::nuls(&joined)).then_some(switch)
    };
    let error = match text.parse::<Event>() {
        Ok(Event { kind: EventKind::Switch(switch), .. }) => return Ok(switch),
        Ok(event) => {
            let found = format!("`{}`", crate::Escaped(event.name()));
            Error::from(ErrorKind::syntax("the event `sched_switch`", found)).at(Some(1), 0)
        }
        Err(error) if dialect(input).is_some() => error,
        Err(_) => match labelled_switch(input) {
            Ok((rest, _)) => more_than_one_line(input, rest),
            Err(error) => mismatch_error(input, Mismatch::of(error)),
        },
    };
    from_payload().ok_or(error)
}

fn mismatch_error(input: &[u8], mismatch: Mismatch) -> Error {
    Error::from(mismatch.in_text(input)).at(Some(1), mismatch.offset(input) as u64)
}

fn more_than_one_line(input: &[u8], rest: &[u8]) -> Error {
    let offset = input.len() - rest.len();
    Error::from(ErrorKind::syntax("one record", "a second line")).at(Some(2), offset as u64)
}

impl FromStr for SchedSwitch {
    type Err = Error;

    /// The same as [`parse_sched_switch`].
    fn from_str(text: &str) -> Result<Self> {
        parse_sched_switch(text)
    }
}

impl FromStr for Event {
    type Err = Error;

    /// Parses one record, in any dialect, with no stack under it.
    fn from_str(text: &str) -> Result<Self> {
        let input = text.as_bytes();
        let parsed = any_record(input, 1).map(|(rest, record)| (rest, record.event));
        let error = match parsed.or_else(|error| lost(input, 1).map_err(|_| error)) {
            Ok((rest, event)) if rest.trim_ascii().is_empty() => return Ok(event),
            Ok((rest, _)) => more_than_one_line(input, rest),
            Err(error) => mismatch_error(input, Mismatch::of(error)),
        };
        join::record(input, LineEnd::of(input), 1).map(|record| record.event).ok_or(error)
    }
}

impl FromStr for TaskState {
    type Err = Error;

    /// Parses a state as the kernel prints it.
    fn from_str(text: &str) -> Result<Self> {
        match (state(Thorough), end_of_line).run(text.as_bytes()) {
            Ok((_, (state, ()))) => Ok(Self::new(state.name(), false)),
            Err(error) => Err(mismatch_error(text.as_bytes(), Mismatch::of(error))),
        }
    }
}
