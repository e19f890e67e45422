//! Walking the `key=value` pairs of a payload.

use bstr::{BStr, ByteSlice};

use super::record::{Decoded, Pair};

/// The `key=value` pairs of a payload, from [`Event::fields`](super::Event::fields).
///
/// In text the kernel quotes nothing, so a value runs up to the next word that starts with `key=`,
/// and text ahead of the first key is skipped. An untyped event of a binary trace gives its fields
/// exactly: numbers in decimal, pointers as `0x...` and arrays as `{1,2,3}`.
#[derive(Clone, Debug)]
pub struct Fields<'a> {
    text: &'a [u8],
    /// The places of the pairs that are left, if they are known.
    pairs: Option<std::slice::Iter<'a, Pair>>,
}

impl<'a> Fields<'a> {
    pub(crate) fn new(payload: &'a [u8]) -> Self {
        Self { text: payload, pairs: None }
    }

    pub(super) fn decoded(decoded: &'a Decoded) -> Self {
        Self { text: &decoded.text, pairs: Some(decoded.pairs.iter()) }
    }

    /// The value of the first pair that has this key.
    pub fn get(&self, key: &str) -> Option<&'a BStr> {
        self.clone().find(|(found, _)| *found == key).map(|(_, value)| value)
    }
}

/// Where the first key of `text` starts and ends, counting only keys from `from` on.
fn next_key(text: &[u8], from: usize) -> Option<(usize, usize)> {
    memchr::memchr_iter(b'=', text).find_map(|end| {
        let in_key = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
        let start = end - text[..end].iter().rev().take_while(in_key).count();
        let starts_word = start == 0 || text[start - 1].is_ascii_whitespace();
        (starts_word && (from..end).contains(&start)).then_some((start, end))
    })
}

impl<'a> Iterator for Fields<'a> {
    type Item = (&'a BStr, &'a BStr);

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(pairs) = &mut self.pairs {
            let Pair { key, value } = pairs.next()?.clone();
            return Some((self.text[key].as_bstr(), self.text[value].as_bstr()));
        }
        let (start, end) = next_key(self.text, 0)?;
        let (key, rest) = (&self.text[start..end], &self.text[end + 1..]);
        let (value, rest) = match next_key(rest, 1) {
            Some((next, _)) => (&rest[..next - 1], &rest[next..]),
            None => (rest, &[][..]),
        };
        self.text = rest;
        Some((key.as_bstr(), value.as_bstr()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_may_be_empty_or_hold_spaces_and_equals_signs() {
        let fields = Fields::new(b"NR 9 comm=Web Content path= expr=a=b ==> x last=1");
        let pairs: Vec<_> = fields.map(|(key, value)| format!("{key}:{value}")).collect();
        assert_eq!(pairs, ["comm:Web Content", "path:", "expr:a=b ==> x", "last:1"]);
    }
}
