//! The reader of profile lines as text.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::entry::ProfileEntry;
use super::grammar;
use crate::detect;
use crate::error::Result;
use crate::format::Format;
use crate::input::{Decoded, Input, Lines, Origin, Progress};
use crate::parse::Mismatch;
use crate::parse::text::first_line;
use crate::stream::{opaque_debug, streams};

const NO_ENTRIES: &str = "this is not a SLOG-1 profile: no line of it is an entry";

/// Reads profile lines from text. For the profile inside a `.slog` file, see
/// [`SlogReader::profile`](crate::SlogReader::profile).
///
/// ```
/// let text = "# type, class, label, colour\n2\tstate\tMPI_Send\tblue\n";
/// let entries: Vec<_> = tracenom::ProfileReader::new(text.as_bytes()).entries().collect();
/// assert_eq!(entries[0].as_ref().unwrap().label, "MPI_Send");
/// ```
pub struct ProfileReader<R> {
    verdict: Verdict,
    lines: Lines<Decoded<R>>,
}

opaque_debug!(ProfileReader<R>, ProfileReader);

impl ProfileReader<File> {
    /// Opens a file.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened. Anything wrong with its content comes from the stream.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::from_text(Input::open(path.as_ref())?.unpacked().decoded()))
    }
}

impl<R: Read> ProfileReader<R> {
    /// Reads from any source. It needs no `BufReader`, and nothing is read until an item is asked for.
    pub fn new(source: R) -> Self {
        Self::from_text(Input::stream(source, Origin::default()).unpacked().decoded())
    }

    pub(crate) fn from_text(text: Input<Decoded<R>>) -> Self {
        Self { verdict: Verdict::Pending, lines: Lines::new(text) }
    }

    /// The entries, in order. Blank lines and `#` comments are skipped. A damaged line is an error,
    /// and the stream goes on.
    pub fn entries(&mut self) -> Entries<'_, R> {
        Entries(self)
    }

    /// A handle on how far the reader has come.
    pub fn progress(&self) -> Progress {
        self.lines.input.origin.progress.clone()
    }

    #[inline]
    fn next_entry(&mut self) -> Option<Result<ProfileEntry>> {
        match self.verdict {
            Verdict::Accepted => next_entry(&mut self.lines),
            Verdict::Pending => first_entry(&mut self.lines, &mut self.verdict),
            Verdict::Refused => None,
        }
    }
}

/// Whether the first bytes can be those of a profile.
#[derive(Clone, Copy)]
enum Verdict {
    Pending,
    Accepted,
    Refused,
}

fn first_entry(
    lines: &mut Lines<dyn Read + '_>,
    verdict: &mut Verdict,
) -> Option<Result<ProfileEntry>> {
    let head = match lines.input.format_head() {
        Ok(head) => head,
        Err(blocked) => return Some(Err(lines.input.origin.error(blocked))),
    };
    if let Err(kind) = detect::require_text(head, Format::Profile) {
        *verdict = Verdict::Refused;
        return Some(Err(lines.input.origin.error(kind)));
    }
    *verdict = Verdict::Accepted;
    next_entry(lines)
}

/// A padded line that is in the buffer takes a short way, on which its entry is copied less often.
fn next_entry(lines: &mut Lines<dyn Read + '_>) -> Option<Result<ProfileEntry>> {
    let Some((rest, entry)) = grammar::padded_line(lines.text()) else { return find_entry(lines) };
    lines.advance(1, rest.len());
    lines.end_banner();
    Some(Ok(entry))
}

#[inline(never)]
fn find_entry(lines: &mut Lines<dyn Read + '_>) -> Option<Result<ProfileEntry>> {
    loop {
        if let Err(error) = lines.require_line(NO_ENTRIES) {
            return error.map(Err);
        }
        let mismatch = match grammar::line(lines.text()) {
            Ok((rest, entry)) => {
                lines.advance(1, rest.len());
                lines.end_banner();
                return Some(Ok(entry));
            }
            Err(error) => Mismatch::of(error),
        };
        match first_line(lines.text()).trim_ascii() {
            [] | [b'#', ..] => lines.skip_line(),
            title @ [first, ..]
                if lines.is_in_banner() && !first.is_ascii_digit() && !title.contains(&b'\t') =>
            {
                lines.skip_banner_line();
            }
            _ => return Some(Err(lines.refuse_line(mismatch))),
        }
    }
}

streams!(ProfileReader::entries -> Entries, into_entries -> IntoEntries, ProfileEntry, next_entry);
