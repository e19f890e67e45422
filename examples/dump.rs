//! `dump FILE [--kallsyms FILE]`: one JSON object a line for every item of any supported file, in order.

mod common;

use std::io::Write;
use std::process::ExitCode;

use tracenom::{AnyReader, Escaped};

fn main() -> ExitCode {
    common::run(|console| {
        let common::Arguments { path, kallsyms } = common::Arguments::parse("dump")?;
        // What comes down a pipe may be live, so each item goes out at once.
        let is_live = path == "-" || std::fs::metadata(&path).is_ok_and(|it| it.len() == 0);
        match common::open(&path)? {
            AnyReader::Sched(reader) => {
                let reader = common::with_symbols(reader, kallsyms.as_deref())?;
                dump(reader.into_events(), is_live, console)
            }
            AnyReader::Clog(mut reader) => dump(reader.records(), false, console),
            AnyReader::Profile(mut reader) => dump(reader.entries(), false, console),
            AnyReader::Slog(mut reader) => dump(reader.records(), false, console),
            AnyReader::Slog2(mut reader) => dump(reader.drawables(), false, console),
            other => Err(format!("no dump for {}", other.format()).into()),
        }
    })
}

fn dump(
    items: impl Iterator<Item = tracenom::Result<impl serde::Serialize>>,
    is_live: bool,
    console: &mut common::Console,
) -> common::Result {
    let mut line = vec![];
    for item in items {
        let Some(item) = console.check(item) else { continue };
        line.clear();
        serde_json::to_writer(&mut line, &item)?;
        line.push(b'\n');
        write_inert(&line, &mut console.out)?;
        if is_live {
            console.out.flush()?;
        }
    }
    Ok(())
}

/// JSON must escape only the controls below U+0020, but a terminal obeys other characters too.
fn write_inert(line: &[u8], out: &mut impl Write) -> std::io::Result<()> {
    if line.is_ascii() && !line.contains(&0x7f) {
        return out.write_all(line);
    }
    String::from_utf8_lossy(line).chars().try_for_each(|c| match c {
        _ if c != '\n' && Escaped::hides(c) => write!(out, "\\u{:04x}", c as u32),
        _ => write!(out, "{c}"),
    })
}
