//! The inside of a JSON string that is too long to hold, a piece at a time.

/// How far [`json`] came.
pub(super) struct Unescaped {
    /// The number of bytes taken. It stops short of an escape that is not whole.
    pub(super) taken: usize,
    /// Whether they end with the closing quote.
    pub(super) is_closed: bool,
}

/// Appends the unescaped start of `text` to `out`.
pub(super) fn json(text: &[u8], out: &mut Vec<u8>) -> Unescaped {
    let mut rest = text;
    loop {
        let plain = memchr::memchr2(b'\\', b'"', rest).unwrap_or(rest.len());
        out.extend_from_slice(&rest[..plain]);
        rest = &rest[plain..];
        let (unescaped, len) = match rest {
            [b'"', after @ ..] => {
                return Unescaped { taken: text.len() - after.len(), is_closed: true };
            }
            [_, b'n', ..] => ('\n', 2),
            [_, b't', ..] => ('\t', 2),
            [_, b'r', ..] => ('\r', 2),
            [_, b'b', ..] => ('\x08', 2),
            [_, b'f', ..] => ('\x0c', 2),
            [_, b'u', ..] => match unicode(rest) {
                Some(found) => found,
                None => break,
            },
            [_, other, ..] => (char::from(*other), 2),
            _ => break,
        };
        out.extend_from_slice(unescaped.encode_utf8(&mut [0; 4]).as_bytes());
        rest = &rest[len..];
    }
    Unescaped { taken: text.len() - rest.len(), is_closed: false }
}

/// `\u00e9`, or a pair of them for a surrogate. `None` if `text` ends too soon to tell.
fn unicode(text: &[u8]) -> Option<(char, usize)> {
    const ESCAPE: usize = r"\u0000".len();
    let unit = |escape: &[u8]| {
        u16::from_str_radix(str::from_utf8(escape.strip_prefix(b"\\u")?).ok()?, 16).ok()
    };
    let first = unit(text.get(..ESCAPE)?);
    let is_high = first.is_some_and(|unit| (0xd800..0xdc00).contains(&unit));
    let second = if is_high { unit(text.get(ESCAPE..2 * ESCAPE)?) } else { None };
    Some(match char::decode_utf16(first.into_iter().chain(second)).next() {
        Some(Ok(found)) => (found, ESCAPE * found.len_utf16()),
        _ => (char::REPLACEMENT_CHARACTER, ESCAPE),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_are_decoded_wherever_the_text_is_cut() {
        let text = br#"a\n\"\\\u00e9\ud83d\ude00\ud83d tail here" more"#;
        for cut in 0..text.len() - 6 {
            let mut out = vec![];
            let taken = super::json(&text[..cut], &mut out).taken;
            assert!(super::json(&text[taken..], &mut out).is_closed);
            assert_eq!(str::from_utf8(&out), Ok("a\n\"\\é😀\u{fffd} tail here"));
        }
    }
}
