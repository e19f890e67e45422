//! Walking the `key=value` pairs of a payload.

use bstr::{BStr, ByteSlice};

/// The `key=value` pairs of a payload, from [`Event::fields`](super::Event::fields).
///
/// The kernel quotes nothing, so a value runs up to the next word that starts with `key=`.
/// Text ahead of the first key is skipped.
#[derive(Clone, Debug)]
pub struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    pub(crate) fn new(payload: &'a [u8]) -> Self {
        Self(payload)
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
        let (start, end) = next_key(self.0, 0)?;
        let (key, rest) = (&self.0[start..end], &self.0[end + 1..]);
        let (value, rest) = match next_key(rest, 1) {
            Some((next, _)) => (&rest[..next - 1], &rest[next..]),
            None => (rest, &[][..]),
        };
        self.0 = rest;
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
