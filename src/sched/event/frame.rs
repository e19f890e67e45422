//! One frame of a call stack, and how each tool prints it.

use bstr::{BStr, ByteSlice};

use crate::parse::text::hex;

/// One frame of a [`Stack`](super::Stack). What the line does not say, or calls `[unknown]`, is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// The address of the instruction.
    pub address: Option<u64>,
    /// The function.
    pub symbol: Option<&'a BStr>,
    /// Bytes from the start of the function, or of the module if there is no function.
    pub offset: Option<u64>,
    /// The executable, library or kernel module.
    pub module: Option<&'a BStr>,
    /// The file and line, if perf printed them: `core.c:6000`.
    pub source: Option<&'a BStr>,
}

impl<'a> Frame<'a> {
    /// Whether it only fills the fixed size of a stack record, which trace-cmd prints whole.
    pub(super) fn is_padding(&self) -> bool {
        const ALL_ONES: [u64; 2] = [u32::MAX as u64, u64::MAX];
        self.symbol.is_none() && self.address.is_some_and(|it| it == 0 || ALL_ONES.contains(&it))
    }

    fn known(text: &'a [u8]) -> Option<&'a BStr> {
        (!matches!(text, b"" | b"[unknown]" | b"??")).then(|| text.as_bstr())
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Frame<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut frame = serializer.serialize_struct("Frame", 5)?;
        frame.serialize_field("address", &self.address)?;
        frame.serialize_field("symbol", &self.symbol.map(|text| text.to_str_lossy()))?;
        frame.serialize_field("offset", &self.offset)?;
        frame.serialize_field("module", &self.module.map(|text| text.to_str_lossy()))?;
        frame.serialize_field("source", &self.source.map(|text| text.to_str_lossy()))?;
        frame.end()
    }
}

/// One trimmed line of a stack:
///
/// ```text
/// ffffffff81a5df78 __schedule+0x4f8 ([kernel.kallsyms])
/// => do_exit+0x9/0xb20 [module] <ffffffff810a1cdd>
/// => kernel_clone (ffffffff810a1cdd)
/// ```
pub(super) fn frame(line: &[u8]) -> Frame<'_> {
    let mut frame = Frame::default();
    let mut text = line;
    if let Some(rest) = line.strip_prefix(b"=>") {
        // function_graph prints a stack as a comment, which closes after the last frame.
        text = rest.strip_suffix(b" */").unwrap_or(rest).trim_ascii_start();
        let enclosed = [b"<>", b"()"].into_iter().find_map(|brackets| suffix(text, *brackets));
        if let Some((rest, address)) = enclosed.and_then(|(rest, it)| Some((rest, all_hex(it)?))) {
            (text, frame.address) = (rest, Some(address));
        }
        if let Some(address) = text.strip_prefix(b"0x").and_then(all_hex) {
            (text, frame.address) = (&[], Some(address));
        }
        if let Some((rest @ [_, ..], module)) = suffix(text, *b"[]") {
            (text, frame.module) = (rest, Frame::known(module));
        } else if let Some((path, offset)) =
            text.strip_suffix(b"]").and_then(|it| it.rsplit_once_str("[+0x"))
        {
            // A user frame: `/lib/libc.so.6[+0x1234]`.
            return Frame { module: Frame::known(path), offset: all_hex(offset), ..frame };
        }
    } else {
        if let Ok((rest @ ([] | [b' ', ..]), address)) = hex(line) {
            (text, frame.address) = (rest.trim_ascii_start(), Some(address));
        }
        if let Some((rest, place)) = suffix(text, *b"()") {
            // `-F +dsoff` adds the offset in the module. An inlined function has no module.
            let with_offset =
                place.rsplit_once_str("+0x").and_then(|(module, it)| Some((module, all_hex(it)?)));
            let module = with_offset.map_or(place, |(module, _)| module);
            (text, frame.module) = (rest, Frame::known(module).filter(|it| *it != "inlined"));
            frame.offset =
                with_offset.map(|(_, offset)| offset).filter(|_| Frame::known(text).is_none());
        }
    }
    if let Some(plus) = text.iter().rposition(|&byte| byte == b'+')
        && let Some(Ok(([] | [b'/', ..], offset))) = text[plus..].strip_prefix(b"+0x").map(hex)
    {
        (text, frame.offset) = (&text[..plus], Some(offset));
    }
    Frame { symbol: Frame::known(text), ..frame }
}

fn all_hex(text: &[u8]) -> Option<u64> {
    hex(text).ok().and_then(|(rest, value)| rest.is_empty().then_some(value))
}

/// Splits off a last word in brackets, which may nest: `main (/bin/app (deleted))`.
fn suffix(text: &[u8], [open, close]: [u8; 2]) -> Option<(&[u8], &[u8])> {
    let inner = text.strip_suffix(&[close])?;
    let mut depth = 1;
    let start = memchr::memchr2_iter(open, close, inner).rev().find(|&index| {
        depth += if inner[index] == close { 1 } else { -1 };
        depth == 0
    })?;
    let is_word = start == 0 || inner[start - 1] == b' ';
    is_word.then(|| (inner[..start].trim_ascii_end(), &inner[start + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_frames_are_taken_apart() {
        for (line, address, symbol, offset, module) in [
            ("ee137 sleep+0x7 (/lib/libc.so.6)", Some(0xee137), "sleep", Some(7), "/lib/libc.so.6"),
            (
                "20a0 A::operator+(int) (/a (deleted))",
                Some(0x20a0),
                "A::operator+(int)",
                None,
                "/a (deleted)",
            ),
            ("14707c [unknown] ([unknown])", Some(0x14707c), "", None, ""),
            ("address symbol (module)", None, "address symbol", None, "module"),
            ("=> do_exit+0x9/0xb20 [ext4] <ffc0>", Some(0xffc0), "do_exit", Some(9), "ext4"),
            ("=> kernel_clone (810a1cdd)", Some(0x810a_1cdd), "kernel_clone", None, ""),
            ("=>  <00007f10>", Some(0x7f10), "", None, ""),
            ("=> /lib/libc.so.6[+0x12]", None, "", Some(0x12), "/lib/libc.so.6"),
            ("=> [FTRACE TRAMPOLINE]", None, "[FTRACE TRAMPOLINE]", None, ""),
        ] {
            let (symbol, module) =
                (Frame::known(symbol.as_bytes()), Frame::known(module.as_bytes()));
            assert_eq!(
                frame(line.as_bytes()),
                Frame { address, symbol, offset, module, source: None },
                "{line}"
            );
        }
    }
}
