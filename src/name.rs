//! Text from a trace: bytes, stored inline when short.

use std::borrow::{Borrow, Cow};
use std::fmt::{self, Write};
use std::ops::Deref;

use bstr::{BStr, ByteSlice};
use smallvec::SmallVec;

/// A name or other text from a trace, byte for byte.
///
/// No trace format promises UTF-8, so a name is bytes. It displays and serializes lossily, and
/// compares with `&str`. Up to `N` bytes are stored inline, with no allocation; the default fits
/// every Linux task name.
///
/// ```
/// let name: tracenom::Name = b"tab\there\xff".as_slice().into();
/// assert_eq!(name.to_string(), "tab\there\u{fffd}");
/// assert_eq!(name.escaped().to_string(), r"tab\there\xff");
/// assert_ne!(name, "tab");
///
/// let names = std::collections::HashSet::from([name, "init".into()]);
/// assert!(names.contains("init".as_bytes()));
/// ```
#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name<const N: usize = 16>(SmallVec<[u8; N]>);

impl<const N: usize> Name<N> {
    /// The first `len` bytes of `input`. One copy of a fixed size is cheaper than one of `len` bytes.
    #[inline(always)]
    pub(crate) fn prefix(input: &[u8], len: usize) -> Self {
        match input.first_chunk::<N>() {
            Some(&word) if len <= N => Self::within(word, len),
            _ => Self::from(&input[..len]),
        }
    }

    /// The first `len` bytes of `word`, or all of them.
    #[inline(always)]
    pub(crate) fn within(word: [u8; N], len: usize) -> Self {
        Self(SmallVec::from_buf_and_len(word, len.min(N)))
    }

    /// The first `N` bytes, and zeros after a shorter name.
    #[inline]
    pub(crate) fn head(&self) -> [u8; N] {
        let (mut head, len) = ([0; N], self.0.len().min(N));
        head[..len].copy_from_slice(&self.0[..len]);
        head
    }

    /// The exact bytes.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// As `==`, but with no call to `memcmp` for a name of the kernel's size.
    #[inline(always)]
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        fn ends<const W: usize>(bytes: &[u8]) -> Option<[[u8; W]; 2]> {
            Some([*bytes.first_chunk()?, *bytes.last_chunk()?])
        }
        let (a, b) = (self.as_bytes(), other.as_bytes());
        match a.len() {
            len if len != b.len() => false,
            8..=16 => ends::<8>(a) == ends::<8>(b),
            4..8 => ends::<4>(a) == ends::<4>(b),
            _ => a == b,
        }
    }

    pub(crate) fn as_mut_bytes(&mut self) -> &mut [u8] {
        &mut self.0
    }

    /// The text, if it is UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(&self.0).ok()
    }

    /// The text, with U+FFFD in place of bytes that are not UTF-8.
    pub fn to_string_lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }

    /// Whether `part`, which is text, bytes or one `&u8`, occurs in the name.
    ///
    /// ```
    /// let name: tracenom::Name = String::from("kworker/u8:2").into();
    /// assert!(name.starts_with("kworker/") && name.ends_with(b":2"));
    /// assert!(name.contains("u8") && name.contains(&b'/') && !name.contains("rcu"));
    /// ```
    pub fn contains(&self, part: &(impl Part + ?Sized)) -> bool {
        self.0.contains_str(part.as_part())
    }

    /// Whether the name starts with `prefix`, which is text or bytes.
    #[inline]
    pub fn starts_with(&self, prefix: &(impl AsRef<[u8]> + ?Sized)) -> bool {
        self.0.starts_with(prefix.as_ref())
    }

    /// Whether the name ends with `suffix`, which is text or bytes.
    #[inline]
    pub fn ends_with(&self, suffix: &(impl AsRef<[u8]> + ?Sized)) -> bool {
        self.0.ends_with(suffix.as_ref())
    }

    /// The name for a terminal: control characters and bytes that are not UTF-8 are escaped.
    pub fn escaped(&self) -> Escaped<'_> {
        Escaped(&self.0)
    }
}

/// What [`Name::contains`] can look for. A lone byte is among them because that method hides the
/// slice's own `contains`. The trait cannot be named outside the crate.
pub trait Part {
    /// The bytes to look for.
    fn as_part(&self) -> &[u8];
}

impl Part for u8 {
    fn as_part(&self) -> &[u8] {
        std::slice::from_ref(self)
    }
}

impl<T: Part + ?Sized> Part for &T {
    fn as_part(&self) -> &[u8] {
        T::as_part(self)
    }
}

macro_rules! parts {
    ($($type:ty $(where const $len:ident)?),*) => {$(
        impl$(<const $len: usize>)? Part for $type {
            fn as_part(&self) -> &[u8] {
                self.as_ref()
            }
        }
    )*};
}

parts!(str, String, [u8], Vec<u8>, BStr, [u8; N] where const N, Name<N> where const N);

impl<const N: usize> Clone for Name<N> {
    #[inline]
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(&self.0))
    }
}

impl<const N: usize> Deref for Name<N> {
    type Target = BStr;

    #[inline]
    fn deref(&self) -> &BStr {
        self.0.as_bstr()
    }
}

impl<const N: usize> AsRef<[u8]> for Name<N> {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl<const N: usize> Borrow<[u8]> for Name<N> {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl<const N: usize> From<&[u8]> for Name<N> {
    #[inline(never)]
    fn from(bytes: &[u8]) -> Self {
        Self(SmallVec::from_slice(bytes))
    }
}

impl<const N: usize> From<&str> for Name<N> {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl<const N: usize> From<String> for Name<N> {
    fn from(text: String) -> Self {
        text.as_bytes().into()
    }
}

macro_rules! comparable_with {
    ($($other:ty),*) => {$(
        impl<const N: usize> PartialEq<$other> for Name<N> {
            #[inline]
            fn eq(&self, other: &$other) -> bool {
                self.as_bytes() == AsRef::<[u8]>::as_ref(other)
            }
        }

        impl<const N: usize> PartialEq<Name<N>> for $other {
            #[inline]
            fn eq(&self, name: &Name<N>) -> bool {
                name == self
            }
        }
    )*};
}

comparable_with!(str, &str, String, [u8], &[u8]);

impl<const N: usize> fmt::Display for Name<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(&self.0))
    }
}

impl<const N: usize> fmt::Debug for Name<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}

#[cfg(feature = "serde")]
impl<const N: usize> serde::Serialize for Name<N> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        lossy(self, serializer)
    }
}

/// Serializes bytes as a lossy UTF-8 string.
#[cfg(feature = "serde")]
pub(crate) fn lossy<S: serde::Serializer>(
    text: &impl AsRef<[u8]>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&text.as_ref().to_str_lossy())
}

/// Displays bytes as one line of text that cannot act on a terminal.
///
/// A backslash is doubled, so that different bytes never look the same. `{:#}` leaves it alone, for a
/// path or for text that has been escaped before.
///
/// ```
/// assert_eq!(format!("{:>9}", tracenom::Escaped(b"a\x1b\n")), r"a\u{1b}\n");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Escaped<'a>(pub &'a [u8]);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Ok(text) = str::from_utf8(self.0)
            && text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'\\')
        {
            return f.pad(text);
        }
        let mut text = String::with_capacity(self.0.len());
        for chunk in ByteSlice::utf8_chunks(self.0) {
            for c in chunk.valid().chars() {
                if Self::hides(c) || (c == '\\' && !f.alternate()) {
                    text.extend(c.escape_default());
                } else {
                    text.push(c);
                }
            }
            write!(text, "{}", chunk.invalid().escape_ascii())?;
        }
        f.pad(&text)
    }
}

impl Escaped<'_> {
    /// Whether `c` can act on a terminal: it is a control character, a line separator, or one of the
    /// marks that change the direction of text.
    pub fn hides(c: char) -> bool {
        let is_a_mark = matches!(c, '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{2066}'..='\u{2069}');
        c.is_control() || is_a_mark || matches!(c, '\u{2028}'..='\u{202e}')
    }
}

/// Escapes what is written through it as [`Escaped`] does, but lets tabs and line feeds pass.
pub(crate) struct Inert<W>(pub(crate) W);

impl<W: Write> Write for Inert<W> {
    fn write_str(&mut self, mut text: &str) -> fmt::Result {
        let is_unsafe = |c: char| Escaped::hides(c) && !matches!(c, '\t' | '\n');
        while let Some((index, c)) = text.char_indices().find(|&(_, c)| is_unsafe(c)) {
            write!(self.0, "{}{}", &text[..index], c.escape_default())?;
            text = &text[index + c.len_utf8()..];
        }
        self.0.write_str(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_past_a_prefix_take_no_part_in_equality() {
        let name: Name = Name::prefix(b"init-1       [000] d..2.", 4);
        assert_eq!(name, Name::<16>::from("init"));
    }

    #[test]
    fn escaping_keeps_printable_text_and_defuses_the_rest() {
        let text = "café\u{9b}\u{202e}\r".as_bytes();
        assert_eq!(Escaped(text).to_string(), r"café\u{9b}\u{202e}\r");
        let marks = "\u{200e}\u{200f}\u{61c}".as_bytes();
        assert_eq!(Escaped(marks).to_string(), r"\u{200e}\u{200f}\u{61c}");
    }

    #[test]
    fn a_name_cannot_pass_for_the_escape_of_another() {
        assert_eq!([b"a\n", &br"a\n"[..]].map(|it| Escaped(it).to_string()), [r"a\n", r"a\\n"]);
        assert_eq!(format!("{:#}", Escaped(b"C:\\a\n")), r"C:\a\n");
    }
}
