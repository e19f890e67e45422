//! Call stacks, kept as text or as addresses until their frames are asked for.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::chain::Chain;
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
pub struct Stack(Form);

#[derive(Clone)]
enum Form {
    /// The lines of the frames, as printed.
    Text(Box<[u8]>),
    /// At least one address.
    Addresses(Arc<Chain>),
}

impl Default for Form {
    #[inline]
    fn default() -> Self {
        Self::Text(Box::default())
    }
}

/// The iterator of [`Stack::frames`].
#[derive(Clone, Debug)]
pub struct Frames<'a> {
    stack: &'a Stack,
    /// How many bytes of text, or how many addresses, have been used.
    used: usize,
}

impl Stack {
    /// From the lines of the frames.
    pub(crate) fn new(lines: impl Into<Box<[u8]>>) -> Self {
        Self(Form::Text(lines.into()))
    }

    pub(crate) fn of_chain(chain: Chain) -> Self {
        if chain.addresses.is_empty() {
            Self::default()
        } else {
            Self(Form::Addresses(chain.into()))
        }
    }

    /// The lines of the frames, if the stack is text.
    pub(crate) fn text(&self) -> &[u8] {
        match &self.0 {
            Form::Text(text) => text,
            Form::Addresses(_) => &[],
        }
    }

    /// Whether there is no frame.
    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(&self.0, Form::Text(text) if text.is_empty())
    }

    /// Whether a binary trace stored some of its frames as addresses in the kernel. In perf.data
    /// those have names only if the reader was given the kernel's symbols.
    #[inline]
    pub fn has_kernel_addresses(&self) -> bool {
        matches!(&self.0, Form::Addresses(chain) if chain.kernel_len > 0)
    }

    /// Parses the frames, or looks up their addresses.
    pub fn frames(&self) -> Frames<'_> {
        Frames { stack: self, used: 0 }
    }

    /// About how much memory the frames take.
    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        match &self.0 {
            Form::Text(text) => text.len(),
            Form::Addresses(chain) => size_of::<Chain>() + size_of_val(&chain.addresses[..]),
        }
    }

    /// Adds the frames of `outer`, which was recorded apart, as a user's stack is after the kernel's.
    pub(crate) fn extend(&mut self, outer: Self) {
        match (&mut self.0, outer.0) {
            (Form::Text(text), outer) if text.is_empty() => self.0 = outer,
            (Form::Text(text), Form::Text(outer)) => {
                *text = [text, &b"\n"[..], &outer].concat().into()
            }
            (Form::Addresses(chain), Form::Addresses(outer)) => Arc::make_mut(chain).extend(&outer),
            // No trace has both forms.
            _ => {}
        }
    }

    /// Whether both are stored the same way. That implies `==`, and needs no frame to be read.
    pub(crate) fn is_identical(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Form::Text(a), Form::Text(b)) => a.len() == b.len() && (a.is_empty() || a == b),
            (Form::Addresses(a), Form::Addresses(b)) => a.is_identical(b),
            _ => false,
        }
    }

    /// The hash that goes with [`is_identical`](Self::is_identical).
    pub(crate) fn hash_identity(&self, state: &mut impl Hasher) {
        match &self.0 {
            Form::Text(text) => state.write(text),
            Form::Addresses(chain) => chain.hash_identity(state),
        }
    }
}

impl<'a> Iterator for Frames<'a> {
    type Item = Frame<'a>;

    fn next(&mut self) -> Option<Frame<'a>> {
        match &self.stack.0 {
            Form::Text(text) => {
                let (rest, frame) = first_frame(&text[self.used..])?;
                self.used = text.len() - rest.len();
                Some(frame)
            }
            Form::Addresses(chain) => chain.frame(self.used).inspect(|_| self.used += 1),
        }
    }
}

/// The text after the first frame in `lines`, and that frame.
fn first_frame(mut lines: &[u8]) -> Option<(&[u8], Frame<'_>)> {
    loop {
        let text = lines.trim_ascii_start();
        let line = first_line(text);
        lines = &text[line.len()..];
        if line.is_empty() {
            return None;
        }
        let mut frame = frame(line.trim_ascii_end());
        // perf indents a frame with a tab, and its source line with two spaces.
        if let [b'\n', b' ', b' ', rest @ ..] = lines
            && let source @ [_, ..] = first_line(rest).trim_ascii_end()
        {
            (frame.source, lines) = (Some(source.into()), &rest[source.len()..]);
        }
        if !(line.starts_with(b"=>") && frame.is_padding()) {
            return Some((lines, frame));
        }
    }
}

impl PartialEq for Stack {
    fn eq(&self, other: &Self) -> bool {
        self.is_identical(other) || self.frames().eq(other.frames())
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
