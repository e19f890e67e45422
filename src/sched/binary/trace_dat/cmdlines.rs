//! The saved command lines: one name for each thread, as it was when recording stopped.

use bstr::ByteSlice;

use crate::parse::Rule;
use crate::parse::text::{literal, unsigned};
use crate::sched::binary::names::TaskNames;

/// The names in lines such as `884 cat`. A name may hold a line feed, so not every line is one.
pub(super) fn names(text: &[u8]) -> TaskNames {
    let mut names = TaskNames::new("<idle>");
    for line in text.split_str("\n") {
        if let Ok((name, (tid, ()))) = (unsigned(), literal(" ")).run(line)
            && name != b"<...>"
        {
            names.set(tid, &name.into());
        }
    }
    names
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_bad_line_hides_no_later_one() {
        let names = super::names(b"7 two\nlines\n8 \n9  a b\n10 <...>\n");
        assert_eq!([7, 8, 9, 10, 0].map(|tid| names.get(tid)), ["two", "", " a b", "", "<idle>"]);
    }
}
