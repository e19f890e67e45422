//! The grammar of a profile line: `type [bebits] class label colour [flag [count label...]]`.
//!
//! It is written once, over a rule that finds the next cell: by tabs in text, by width in a file.

use super::entry::{Bebits, ProfileEntry};
use crate::parse::binary::{repeat, take};
use crate::parse::scan::{Word, position};
use crate::parse::text::{Span, first_line, literal, unsigned};
use crate::parse::{Parsed, Rule, expected, inlined};

/// The width of a cell with its tab, in version 0.7 and in 0.9.
pub(in crate::slog) const OLD_CELL: usize = 21;
pub(in crate::slog) const NEW_CELL: usize = 35;

/// The fields, for errors: how to ask for each, and what to say if it is empty.
#[derive(Clone, Copy)]
struct Field(&'static str, &'static str);

macro_rules! field {
    ($name:literal, $range:literal) => {
        Field(concat!("the ", $name, $range), concat!("the ", $name, ", but that field is empty"))
    };
}

const TYPE: Field = field!("type", ", a number from 0 to 65535");
const BEBITS: Field = field!("bebits", ", a number from 0 to 3");
const CLASS: Field = field!("class", "");
const LABEL: Field = field!("label", "");
const COLOR: Field = field!("colour", "");
const FLAG: Field = field!("flag", " for a list of labels, 0 or 1");
const COUNT: Field = field!("count", " of argument labels");
const ARGUMENT: Field = field!("argument label", "");

/// A way to find the next cell of a line.
trait Cells {
    /// The text of the cell: up to its first NUL, and trimmed.
    fn next<'a>(&mut self, field: Field, input: &'a [u8]) -> Parsed<'a, Span<'a>>;
}

/// Cells of one width, as the C writer pads them. Inside a file, a label may hold a tab.
struct Padded(usize);

impl Cells for Padded {
    #[inline(always)]
    fn next<'a>(&mut self, field: Field, input: &'a [u8]) -> Parsed<'a, Span<'a>> {
        let (rest, cell) = take(self.0).run(input)?;
        match (position(cell, |word| word.is(0)), cell) {
            (len, [.., b'\t']) if len < self.0 => Ok((rest, text(input, len))),
            _ => expected(field.0, input),
        }
    }
}

/// Cells between tabs.
struct Tabbed {
    /// Whether two tabs have an empty field between them, rather than being one separator.
    keeps_empty: bool,
    /// Whether the writer padded the line. Then a cell with no NUL has been cut.
    is_padded: bool,
    /// The first field that was empty, and the length of the input there.
    empty: Option<(Field, usize)>,
}

impl Cells for Tabbed {
    #[inline(always)]
    fn next<'a>(&mut self, field: Field, mut input: &'a [u8]) -> Parsed<'a, Span<'a>> {
        if let [b'\t', ..] = input {
            self.empty = self.empty.or(Some((field, input.len())));
            if !self.keeps_empty {
                input = &input[position(input, |word| word.is_not(b'\t'))..];
            }
        }
        let ends = |word: Word| word.is(b'\t') | word.is(b'\n');
        let len = position(input, |word| ends(word) | word.is(0));
        let end = match input[len..] {
            [0, ..] => len + position(&input[len..], ends),
            _ if self.is_padded || matches!(input, [] | [b'\n', ..] | [b'\r', b'\n', ..]) => {
                return expected(field.0, input);
            }
            _ => len,
        };
        Ok((input[end..].strip_prefix(b"\t").unwrap_or(&input[end..]), text(input, len)))
    }
}

/// The first `len` bytes, trimmed as Java does: of everything up to U+0020.
#[inline(always)]
fn text(from: &[u8], len: usize) -> Span<'_> {
    match from[..len] {
        [b'!'..=u8::MAX] | [b'!'..=u8::MAX, .., b'!'..=u8::MAX] => Span { from, len },
        _ => trimmed(from, len),
    }
}

#[cold]
fn trimmed(mut from: &[u8], mut len: usize) -> Span<'_> {
    while len > 0 && from[len - 1] <= b' ' {
        len -= 1;
    }
    while len > 0 && from[0] <= b' ' {
        (from, len) = (&from[1..], len - 1);
    }
    Span { from, len }
}

/// A cell with a number that `check` accepts. Java allows a `+`, and `-0`.
#[inline(always)]
fn number<'a, T>(
    cells: &mut impl Cells,
    field: Field,
    input: &'a [u8],
    check: impl Fn(u32) -> Option<T>,
) -> Parsed<'a, T> {
    let (rest, cell) = cells.next(field, input)?;
    // Every number of a line but its type is nearly always one digit.
    if let (1, [digit @ b'0'..=b'9', ..]) = (cell.len, cell.from)
        && let Some(value) = check(u32::from(digit - b'0'))
    {
        return Ok((rest, value));
    }
    let (digits, is_negative) = match cell.from {
        [b'-', digits @ ..] => (digits, true),
        [b'+', digits @ ..] | digits => (digits, false),
    };
    if let Ok((after, value)) = unsigned::<u32>().run(digits)
        && cell.from.len() - after.len() == cell.len
        && (value == 0 || !is_negative)
        && let Some(value) = check(value)
    {
        return Ok((rest, value));
    }
    expected(field.0, cell.from)
}

/// `7 3 state MPI_Send red 1 2 dest tag`, or in the old generation `7 state MPI_Send red`.
#[inline(always)]
fn entry<'a>(cells: &mut impl Cells, is_new: bool, input: &'a [u8]) -> Parsed<'a, ProfileEntry> {
    let (mut input, intvltype) = number(cells, TYPE, input, |it| u16::try_from(it).ok())?;
    let (mut bebits, mut arg_labels) = (None, None);
    if is_new {
        (input, bebits) = number(cells, BEBITS, input, |it| Bebits::from_bits(it).map(Some))?;
    }
    let (input, class) = cells.next(CLASS, input)?;
    let (input, label) = cells.next(LABEL, input)?;
    let (mut input, color) = cells.next(COLOR, input)?;
    if is_new {
        let has_list;
        (input, has_list) = number(cells, FLAG, input, |it| (it <= 1).then_some(it == 1))?;
        if has_list {
            let (rest, count) = number(cells, COUNT, input, Some)?;
            let (rest, labels) = repeat(
                rest,
                count as usize,
                #[inline(always)]
                |input| cells.next(ARGUMENT, input).map(|(rest, it)| (rest, it.name())),
            )?;
            (input, arg_labels) = (rest, Some(labels));
        }
    }
    let (classtype, label, color) = (class.name(), label.name(), color.name());
    Ok((input, ProfileEntry { intvltype, bebits, classtype, label, color, arg_labels }))
}

/// A line of the profile inside a file whose cells are `width` wide.
pub(in crate::slog) fn stored<'a>(width: usize) -> impl Rule<'a, ProfileEntry> {
    inlined!(|input| {
        let (input, entry) = entry(&mut Padded(width), width == NEW_CELL, input)?;
        take(1).run(input)?;
        Ok((literal("\n").run(input)?.0, entry))
    })
}

/// A line of text, through its line feed.
pub(super) fn line(input: &[u8]) -> Parsed<'_, ProfileEntry> {
    // A short line must not take its width from the lines after it.
    padded_line(input).map_or_else(|| by_tabs(padded_width(first_line(input)), input), Ok)
}

/// The width of the cells, if the line starts as the C writer's do.
#[inline(always)]
fn padded_width(input: &[u8]) -> Option<usize> {
    let padded_to = |width: usize| {
        input.get(width - 1) == Some(&b'\t')
            && input[width - 2] == b' '
            && Word::first(input).is(0) != 0
    };
    [NEW_CELL, OLD_CELL].into_iter().find(|&width| padded_to(width))
}

/// The text after a sound line of the C writer's, and its entry.
#[inline(always)]
pub(super) fn padded_line(input: &[u8]) -> Option<(&[u8], ProfileEntry)> {
    let width = padded_width(input)?;
    let end = memchr::memchr(b'\n', input).map_or(input.len(), |feed| feed + 1);
    let (line, rest) = input.split_at(end);
    let (_, entry) = match width {
        NEW_CELL => entry(&mut Padded(NEW_CELL), true, line).ok()?,
        _ => entry(&mut Padded(OLD_CELL), false, line).ok()?,
    };
    Some((rest, entry))
}

#[inline(never)]
fn by_tabs(width: Option<usize>, input: &[u8]) -> Parsed<'_, ProfileEntry> {
    let mut cells = Tabbed { keeps_empty: false, is_padded: width.is_some(), empty: None };
    let parsed = tabbed(&mut cells, width, input);
    match (parsed, cells.empty) {
        (Ok(found), None) => Ok(found),
        (parsed, _) => doubtful(parsed, width, input),
    }
}

#[inline(always)]
fn tabbed<'a>(
    cells: &mut Tabbed,
    width: Option<usize>,
    input: &'a [u8],
) -> Parsed<'a, ProfileEntry> {
    // A typed line is of the old generation if it has just four fields.
    let is_new =
        width.map_or_else(|| count_cells(cells.keeps_empty, input) != 4, |it| it == NEW_CELL);
    let (rest, entry) = entry(cells, is_new, input)?;
    // Java ignores any further fields.
    Ok((rest.get(first_line(rest).len() + 1..).unwrap_or_default(), entry))
}

fn count_cells(keeps_empty: bool, input: &[u8]) -> usize {
    let cells = || first_line(input).split(|&byte| byte == b'\t');
    let counted = |cell: &&[u8]| keeps_empty || !cell.is_empty();
    // White space after the last field is no field.
    let blanks =
        cells().rev().take_while(|cell| cell.trim_ascii().is_empty()).filter(counted).count();
    let all = cells().filter(counted).count();
    if all - blanks == 4 { 4 } else { all }
}

/// Decides on a line that failed, or that has two tabs in a row.
#[cold]
fn doubtful<'a>(
    collapsed: Parsed<'a, ProfileEntry>,
    width: Option<usize>,
    input: &'a [u8],
) -> Parsed<'a, ProfileEntry> {
    let line = first_line(input).trim_ascii();
    if !line.contains(&b'\t') && line.iter().any(|byte| b" ,;".contains(byte)) {
        return expected("fields with tabs between them, not spaces, commas or semicolons", input);
    }
    let mut cells = Tabbed { keeps_empty: true, is_padded: false, empty: None };
    match (tabbed(&mut cells, width, input), cells.empty) {
        (Ok(kept), Some((field, left))) if collapsed.as_ref() != Ok(&kept) => {
            expected(field.1, &input[input.len() - left..])
        }
        _ => collapsed,
    }
}
