//! Call stacks, kept as text until their frames are asked for.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::frame::{Frame, frame};
use crate::parse::text::first_line;

/// A call stack, innermost frame first. It may be empty.
///
/// ```
/// let text = "perf 579 [000] 63.961621: cycles:\n\
///             \tffffffff81a5df78 __schedule+0x4f8 ([kernel.kallsyms])\n";
/// let event = tracenom::SchedReader::new(text.as_bytes()).events().next().unwrap()?;
/// let frame = event.stack.frames().next().unwrap();
/// assert_eq!(frame.symbol.unwrap(), "__schedule");
/// assert_eq!(frame.offset, Some(0x4f8));
/// # Ok::<(), tracenom::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Stack(Box<[u8]>);

/// The iterator of [`Stack::frames`].
#[derive(Clone, Debug)]
pub struct Frames<'a>(&'a [u8]);

impl Stack {
    /// From the lines of the frames.
    pub(crate) fn new(lines: impl Into<Box<[u8]>>) -> Self {
        Self(lines.into())
    }

    /// The lines of the frames, as printed.
    pub(crate) fn text(&self) -> &[u8] {
        &self.0
    }

    /// Whether there is no frame.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Parses the frames.
    pub fn frames(&self) -> Frames<'_> {
        Frames(&self.0)
    }
}

impl<'a> Iterator for Frames<'a> {
    type Item = Frame<'a>;

    fn next(&mut self) -> Option<Frame<'a>> {
        loop {
            let text = self.0.trim_ascii_start();
            let line = first_line(text);
            self.0 = &text[line.len()..];
            if line.is_empty() {
                return None;
            }
            let mut frame = frame(line.trim_ascii_end());
            // perf indents a frame with a tab, and its source line with two spaces.
            if let [b'\n', b' ', b' ', rest @ ..] = self.0
                && let source @ [_, ..] = first_line(rest).trim_ascii_end()
            {
                (frame.source, self.0) = (Some(source.into()), &rest[source.len()..]);
            }
            if !(line.starts_with(b"=>") && frame.is_padding()) {
                return Some(frame);
            }
        }
    }
}

impl PartialEq for Stack {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || self.frames().eq(other.frames())
    }
}

impl Eq for Stack {}

impl Hash for Stack {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.frames().for_each(|frame| frame.hash(state));
    }
}

impl fmt::Debug for Stack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.frames()).finish()
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Stack {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let frames: Vec<_> = self.frames().collect();
        frames.serialize(serializer)
    }
}
