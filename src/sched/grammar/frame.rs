//! The lines of a call stack.

use bstr::ByteSlice;

use super::header::{Dialect, dialect};
use crate::parse::scan::Word;
use crate::parse::text::hex;
use crate::sched::{EventKind, Frame};

/// How the frames under a record are marked.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::sched) enum FrameStyle {
    /// perf's start with a tab.
    Tab,
    /// ftrace's start with `=>`.
    Arrow,
}

impl FrameStyle {
    /// The style of the frames that may follow a record, if any may.
    #[inline(always)]
    pub(in crate::sched) fn after(dialect: Dialect, kind: Option<&EventKind>) -> Option<Self> {
        match (dialect, kind) {
            (Dialect::Perf | Dialect::SparsePerf, _) => Some(Self::Tab),
            (_, Some(EventKind::Stack)) => Some(Self::Arrow),
            _ => None,
        }
    }

    /// Whether the text after a record shows at once that it has no stack. perf pads a name only then.
    #[inline(always)]
    pub(in crate::sched) fn is_absent(self, input: &[u8]) -> bool {
        self == Self::Tab && input.starts_with(b" ")
    }

    /// Whether the first line is a frame. A task's name can start as one does.
    #[inline(always)]
    pub(in crate::sched) fn starts(self, input: &[u8]) -> bool {
        match (self, input) {
            (Self::Tab, [b'\t', rest @ ..]) => has_address(rest) || dialect(input).is_none(),
            (Self::Arrow, [b' ', b'=', b'>', ..] | [b'=', b'>', ..]) => dialect(input).is_none(),
            _ => false,
        }
    }
}

/// Whether `input` starts with an address, right-aligned in 16, and a space. No header does.
#[inline(always)]
fn has_address(input: &[u8]) -> bool {
    let word = Word::first(input);
    let digits = word.within(b'0', b'9') | word.within(b'a', b'f');
    let padding = word.is(b' ');
    let is_aligned = padding & (padding + 1) == 0 && digits | padding == 0xffff && digits != 0;
    // An empty name leaves only blanks ahead of the thread id, but then a CPU or a time follows.
    is_aligned
        && match input.get(16..) {
            Some([b' ', b' ' | b'0'..=b'9', ..] | [b' ', b'[', b'0'..=b'9', ..]) => false,
            rest => matches!(rest, Some([b' ', ..])),
        }
}

/// One trimmed line of a stack:
///
/// ```text
/// ffffffff81a5df78 __schedule+0x4f8 ([kernel.kallsyms])
/// => do_exit+0x9/0xb20 [module] <ffffffff810a1cdd>
/// => kernel_clone (ffffffff810a1cdd)
/// ```
pub(in crate::sched) fn frame(line: &[u8]) -> Frame<'_> {
    let mut frame = Frame::default();
    let mut text = line;
    if let Some(rest) = line.strip_prefix(b"=>") {
        text = rest.trim_ascii_start();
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
        if let Some((rest, module)) = suffix(text, *b"()") {
            (text, frame.module) = (rest, Frame::known(module));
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
            assert_eq!(frame(line.as_bytes()), Frame { address, symbol, offset, module }, "{line}");
        }
    }
}
