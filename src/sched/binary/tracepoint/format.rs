//! The grammar of an event's `format` file.

use bstr::ByteSlice;
use nom::combinator::opt;

use crate::name::Name;
use crate::parse::text::{between, blanks, field, rest_of_line, skip_blanks, token, unsigned};
use crate::parse::{Parsed, Rule, expected};

/// No page is longer, so a field that claims to be is as useless at this size as at its own.
const MAX_FIELD_BYTES: u32 = 1 << 24;

/// The first two lines of a format.
pub(in crate::sched::binary) struct Title<'a> {
    pub(in crate::sched::binary) name: &'a [u8],
    /// The value of `common_type` in the event's records.
    pub(in crate::sched::binary) id: u16,
}

/// One field of a record.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::sched::binary) struct Declaration {
    pub(in crate::sched::binary) name: Name<32>,
    pub(in crate::sched::binary) offset: usize,
    /// Its bytes in the fixed part of the record. A field of size 0 runs to the record's end.
    pub(in crate::sched::binary) size: usize,
    pub(super) is_signed: bool,
    pub(super) storage: Storage,
    pub(super) content: Content,
}

/// Where the bytes of a field are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Storage {
    Inline,
    /// `__data_loc`: the field holds their length, and their offset from the record's start.
    Located,
    /// `__rel_loc`: the same, with the offset counted from the end of the field.
    Relative,
}

/// What the bytes of a field mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Content {
    Number,
    Address,
    Text,
    /// Numbers of this many bytes each.
    Array(usize),
}

/// ```text
/// name: sched_switch
/// ID: 319
/// ```
pub(super) fn title(format: &[u8]) -> Parsed<'_, Title<'_>> {
    let (rest, (name, id)) = (field("name: ", token()), field("\nID: ", unsigned())).run(format)?;
    Ok((rest, Title { name: name.bytes(), id }))
}

/// Every field of a format or a page header, and the text from `print fmt:` on.
pub(in crate::sched::binary) fn declarations(mut input: &[u8]) -> Parsed<'_, Vec<Declaration>> {
    let mut fields = vec![];
    while !input.is_empty() && !input.starts_with(b"print fmt:") {
        if skip_blanks(input).starts_with(b"field") {
            fields.push(declaration(skip_blanks(input))?.1);
        }
        input = rest_of_line().run(input)?.0;
    }
    Ok((input, fields))
}

/// `field:char prev_comm[16];  offset:8;  size:16;  signed:1;`. The oldest kernels leave out the sign.
fn declaration(line: &[u8]) -> Parsed<'_, Declaration> {
    let number = |key| (blanks(), between(key, unsigned::<u16>(), ";"));
    // The `data` of a page header is nearly a whole page, which may be longer than any record.
    let size = (blanks(), between("size:", unsigned::<u32>(), ";"));
    let (rest, c_text) = c_declaration(line)?;
    let (rest, (((), offset), ((), size), sign)) =
        (number("offset:"), size, opt(number("signed:"))).run(rest)?;

    let (head, count) = match c_text.strip_suffix(b"]").and_then(|it| it.rsplit_once_str("[")) {
        Some((head, count)) => (head, Some(unsigned::<usize>().run(count).map_or(0, |it| it.1))),
        None => (c_text, None),
    };
    let name_start = head.rfind_byteset(" *]").map_or(0, |before| before + 1);
    let (c_type, name) = head.split_at(name_start);
    let storage = match c_type.fields_with(|it| it == ' ').next() {
        Some(b"__data_loc") => Storage::Located,
        Some(b"__rel_loc") => Storage::Relative,
        _ => Storage::Inline,
    };
    let (offset, size) = (usize::from(offset), size.min(MAX_FIELD_BYTES) as usize);
    let is_many = count.is_some() || storage != Storage::Inline || size == 0;
    let content = if is_many { elements(c_type, size, count) } else { scalar(c_type, name, size) };
    let is_signed = sign.map_or(!c_type.contains_str("unsigned"), |((), sign)| sign != 0);
    Ok((rest, Declaration { name: name.into(), offset, size, is_signed, storage, content }))
}

/// `field:char prev_comm[16];` or `field special:char buf;`, which gives what is after the colon.
fn c_declaration(line: &[u8]) -> Parsed<'_, &[u8]> {
    let (_, text) = rest_of_line().run(line)?;
    match (text.bytes().find_byte(b':'), text.bytes().find_byte(b';')) {
        (Some(colon), Some(end)) if colon < end => {
            Ok((&line[end + 1..], line[colon + 1..end].trim_ascii()))
        }
        _ => expected("a field's declaration", line),
    }
}

fn scalar(c_type: &[u8], name: &[u8], size: usize) -> Content {
    // The kernel declares these addresses of code as plain numbers.
    let is_code = matches!(name, b"ip" | b"parent_ip" | b"call_site" | b"func");
    match size {
        4 | 8 if is_code || c_type.contains(&b'*') => Content::Address,
        1 | 2 | 4 | 8 => Content::Number,
        _ => Content::Array(1),
    }
}

fn elements(c_type: &[u8], size: usize, count: Option<usize>) -> Content {
    let has = |word: &str| c_type.contains_str(word);
    if has("char") && !has("unsigned") && !has("*") {
        return Content::Text;
    }
    let by_count = count.and_then(|count| size.checked_div(count));
    let by_type = [("64", 8), ("32", 4), ("16", 2)].into_iter().find(|(bits, _)| has(bits));
    let bytes = by_count.or(by_type.map(|(_, bytes)| bytes));
    Content::Array(bytes.filter(|bytes| matches!(bytes, 1 | 2 | 4 | 8)).unwrap_or(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_declaration_is_told_apart() {
        for (text, size, name, storage, content) in [
            ("char prev_comm[32]", 16, "prev_comm", Storage::Inline, Content::Text),
            ("__data_loc char[] comm", 4, "comm", Storage::Located, Content::Text),
            ("__rel_loc u32[] ids", 4, "ids", Storage::Relative, Content::Array(4)),
            ("char buf", 0, "buf", Storage::Inline, Content::Text),
            ("unsigned long caller[8]", 64, "caller", Storage::Inline, Content::Array(8)),
            ("const char * fmt", 8, "fmt", Storage::Inline, Content::Address),
            ("void *work", 4, "work", Storage::Inline, Content::Address),
            (" local_t commit", 8, "commit", Storage::Inline, Content::Number),
        ] {
            let line = format!("\tfield:{text};\toffset:8;\tsize:{size};\tsigned:1;\n");
            let name = name.into();
            let expected = Declaration { name, offset: 8, size, is_signed: true, storage, content };
            assert_eq!(declarations(line.as_bytes()).unwrap().1, [expected]);
        }
    }
}
