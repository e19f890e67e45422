//! What shows in a line of text at a glance, with no grammar.

use bstr::ByteSlice;

/// The byte order mark in UTF-8.
pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// `text` less a leading byte order mark. Files that were joined with `cat` can each have one.
pub(crate) fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
}

/// Whether one line is likelier to be an event, or a piece of one, than a title or a shell prompt.
pub(crate) fn resembles_an_event(line: &[u8]) -> bool {
    let has_field =
        || ["==>", "pid=", "prio=", "cpu=", "+0x"].iter().any(|it| line.contains_str(it));
    resembles_a_header(line) || (!is_prompt(line) && has_field())
}

/// The surer half of [`resembles_an_event`]: the line has a column that only events have.
pub(crate) fn resembles_a_header(line: &[u8]) -> bool {
    let ends_a_column = |colon: usize| {
        let (before, after) = (&line[..colon], &line[colon + 1..]);
        let digits = before.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        let ends_a_word = after.first().is_some_and(u8::is_ascii_whitespace);
        match &before[..colon - digits] {
            // `16.094314:` is a time in seconds.
            [.., b'.'] if matches!(digits, 6 | 9) => true,
            // `[002] 5000000:` is a count of ticks.
            [.., b' ' | b']' | b'.'] if digits > 0 => ends_a_word && has_cpu(before),
            // `125us+:` is the time of a latency tracer.
            [.., b'0'..=b'9', b'u', b's', _] => ends_a_word,
            // `sched_switch:` is the name of an event.
            _ => {
                ends_a_word
                    && near_end(before)
                        .rsplit(|&byte| byte == b' ')
                        .next()
                        .is_some_and(is_sched_name)
            }
        }
    };
    memchr::memchr_iter(b':', line).any(ends_a_column) || is_function_graph(line)
}

/// Whether one line is the title that tracefs or atrace prints above a trace.
pub(crate) fn is_trace_title(line: &[u8]) -> bool {
    ["# tracer", "# TRACE", "TRACE:"].iter().any(|it| line.starts_with(it.as_bytes()))
}

fn is_prompt(line: &[u8]) -> bool {
    ["$ ", "# "].iter().any(|mark| line.contains_str(mark))
}

/// The last columns of `text`. Looking no further keeps a long line with many colons cheap.
fn near_end(text: &[u8]) -> &[u8] {
    const COLUMNS_BYTES: usize = 40;
    &text[text.len().saturating_sub(COLUMNS_BYTES)..]
}

fn has_cpu(before_time: &[u8]) -> bool {
    near_end(before_time).windows(3).any(|it| matches!(it, [b'0'..=b'9', b'0'..=b'9', b']']))
}

fn is_sched_name(word: &[u8]) -> bool {
    word.strip_prefix(b"sched:").unwrap_or(word).starts_with(b"sched_")
}

/// ` 2)   0.541 us    |  schedule();`
fn is_function_graph(line: &[u8]) -> bool {
    line.find(" |  ").is_some_and(|bar| {
        line[..bar]
            .windows(3)
            .any(|it| matches!(it, [b'0'..=b'9', b')', b' '] | [b' ', b'u', b's']))
    })
}

#[cfg(test)]
mod tests {
    use super::{resembles_a_header, resembles_an_event};

    #[test]
    fn events_are_told_from_titles_and_prompts() {
        for line in [
            "a-7 [000] 5.000100: x",
            "a-7 [000] d..2 5000: x",
            "a-7 [000]5000000000000: x",
            "a-7 0d..2 125us+: x",
            "sched:sched_switch: a",
            " 2)               |  schedule() {",
        ] {
            assert!(resembles_a_header(line.as_bytes()), "{line}");
        }
        assert!(resembles_an_event(b"prio=120 ==> b") && !resembles_a_header(b"prio=120 ==> b"));
        for line in ["Run 1: boot", "$ grep pid=7", "perf record -e sched:sched_switch", "12:30: a"]
        {
            assert!(!resembles_an_event(line.as_bytes()), "{line}");
        }
    }
}
