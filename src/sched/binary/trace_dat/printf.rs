//! The kernel's `printf`, on arguments that `vbin_printf` has packed.

use bstr::ByteSlice;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{take, take_while};
use nom::combinator::{opt, value};
use nom::sequence::preceded;

use crate::parse::text::{literal, unsigned};
use crate::parse::{Parsed, Rule};
use crate::sched::binary::order::{Order, terminated};
use crate::sched::binary::symbols::KernelSymbols;

/// The longest message, which is well over what the kernel prints.
const MAX_MESSAGE_BYTES: usize = 64 << 10;

/// What a message needs to know of the machine that made it.
pub(super) struct Machine {
    pub(super) order: Order,
    /// The bytes of a `long`.
    pub(super) long: usize,
    pub(super) symbols: KernelSymbols,
}

/// What follows a `%`.
struct Conversion<'a> {
    flags: &'a [u8],
    width: Option<Amount>,
    precision: Option<Amount>,
    length: &'a [u8],
    letter: u8,
    /// The letters after `%p`, which say what the pointer points to.
    extension: &'a [u8],
}

#[derive(Clone, Copy)]
enum Amount {
    Fixed(u16),
    /// `*`
    Argument,
}

/// The packed arguments of one message.
struct Arguments<'a> {
    bytes: &'a [u8],
    next: usize,
    machine: &'a Machine,
}

/// The message, or `None` if the arguments do not fit the format.
pub(super) fn format(mut format: &[u8], arguments: &[u8], machine: &Machine) -> Option<Vec<u8>> {
    let (mut out, mut arguments) = (vec![], Arguments { bytes: arguments, next: 0, machine });
    while let Some((text, rest)) = format.split_once_str("%") {
        let (rest, conversion) = conversion(rest).ok()?;
        out.extend(text);
        out.extend(conversion.apply(&mut arguments)?);
        if out.len() > MAX_MESSAGE_BYTES {
            return None;
        }
        format = rest;
    }
    out.extend(format);
    Some(out)
}

/// `-08.3llx` or `pS`
fn conversion(input: &[u8]) -> Parsed<'_, Conversion<'_>> {
    let among = |set: &'static [u8]| take_while(move |byte| set.contains(&byte));
    let amount = || alt((value(Amount::Argument, literal("*")), unsigned().map(Amount::Fixed)));
    let precision = preceded(literal("."), opt(amount())).map(|it| it.unwrap_or(Amount::Fixed(0)));
    let (input, (flags, width, precision, length, letter)) =
        (among(b"-+ #0"), opt(amount()), opt(precision), among(b"hlLzZt"), take(1_u8))
            .run(input)?;
    let letter = letter[0];
    let (rest, extension) =
        take_while(|byte: u8| letter == b'p' && byte.is_ascii_alphanumeric()).run(input)?;
    Ok((rest, Conversion { flags, width, precision, length, letter, extension }))
}

impl Conversion<'_> {
    fn apply(&self, arguments: &mut Arguments<'_>) -> Option<Vec<u8>> {
        let width = self.width.map_or(Some(0), |width| arguments.amount(width))?;
        let precision = self.precision.map_or(Some(-1), |it| arguments.amount(it))?;
        let precision = usize::try_from(precision).ok();
        let is_left = width < 0 || self.flags.contains(&b'-');
        let width = width.unsigned_abs() as usize;
        let text = match self.letter {
            b'%' => vec![b'%'],
            b'c' => vec![arguments.number(1)? as u8],
            b's' => {
                arguments.text()?.iter().copied().take(precision.unwrap_or(usize::MAX)).collect()
            }
            b'p' => self.pointer(arguments)?,
            _ => {
                let zeros_to = if self.flags.contains(&b'0') && !is_left { width } else { 0 };
                self.integer(arguments, precision.unwrap_or(0), zeros_to)?.into()
            }
        };
        let padding = vec![b' '; width.saturating_sub(text.len())];
        Some(if is_left { [text, padding] } else { [padding, text] }.concat())
    }

    /// A number of at least `least_digits`, with zeros after its sign up to `width`.
    fn integer(
        &self,
        from: &mut Arguments<'_>,
        least_digits: usize,
        width: usize,
    ) -> Option<String> {
        let size = match self.length {
            b"hh" => 1,
            b"h" => 2,
            b"" => 4,
            b"ll" | b"L" => 8,
            _ => from.machine.long,
        };
        let number = from.number(size)?;
        let signed = (number << (64 - 8 * size)).cast_signed() >> (64 - 8 * size);
        let flagged = |flag, text| self.flags.contains(&flag).then_some(text);
        let (prefix, digits) = match self.letter {
            b'd' | b'i' if signed < 0 => (Some("-"), signed.unsigned_abs().to_string()),
            b'd' | b'i' => (flagged(b'+', "+").or(flagged(b' ', " ")), number.to_string()),
            b'u' => (None, number.to_string()),
            b'o' => (flagged(b'#', "0").filter(|_| number != 0), format!("{number:o}")),
            b'x' => (flagged(b'#', "0x"), format!("{number:x}")),
            b'X' => (flagged(b'#', "0X"), format!("{number:X}")),
            _ => return None,
        };
        let prefix = prefix.unwrap_or_default();
        let len = least_digits.max(width.saturating_sub(prefix.len()));
        Some(format!("{prefix}{digits:0>len$}"))
    }

    fn pointer(&self, from: &mut Arguments<'_>) -> Option<Vec<u8>> {
        let kind = self.extension.first().copied();
        // Newer kernels print at once what a pointer points to, and store that text. Older ones
        // store the pointer, and only the look of the bytes tells which it is.
        let is_followed = kind.is_some_and(|kind| !b"SsFfxKe".contains(&kind));
        let is_text =
            |text: &[u8]| !text.is_empty() && text.iter().all(|it| matches!(it, b' '..=b'~'));
        if is_followed && from.peek_text().is_some_and(is_text) {
            return from.text().map(Vec::from);
        }
        let address = from.number(from.machine.long)?;
        let is_code = kind.is_some_and(|kind| b"SsFf".contains(&kind));
        let frame = if is_code { from.machine.symbols.frame(address) } else { Default::default() };
        let text = match (frame.symbol, frame.offset, kind) {
            (Some(symbol), Some(offset), Some(b'S' | b'F')) => format!("{symbol}+{offset:#x}"),
            (Some(symbol), ..) => symbol.to_string(),
            _ => format!("{address:#x}"),
        };
        Some(text.into())
    }
}

impl<'a> Arguments<'a> {
    /// A number is aligned to its size, but to no more than 4 bytes.
    fn number(&mut self, size: usize) -> Option<u64> {
        let start = self.next.next_multiple_of(size.min(4));
        self.next = start + size;
        Some(self.machine.order.unsigned(self.bytes.get(start..self.next)?))
    }

    fn amount(&mut self, amount: Amount) -> Option<i32> {
        match amount {
            Amount::Fixed(amount) => Some(amount.into()),
            Amount::Argument => i16::try_from(self.number(4)? as i32).ok().map(i32::from),
        }
    }

    fn peek_text(&self) -> Option<&'a [u8]> {
        Some(terminated(self.bytes.get(self.next..)?).ok()?.1)
    }

    fn text(&mut self) -> Option<&'a [u8]> {
        self.peek_text().inspect(|text| self.next += text.len() + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn print(text: &str, arguments: &[u8]) -> Option<String> {
        let symbols = KernelSymbols::read("c0001000 T wake\n".as_bytes()).unwrap();
        let machine = Machine { order: Order::Big, long: 4, symbols };
        format(text.as_bytes(), arguments, &machine).map(|it| String::from_utf8(it).unwrap())
    }

    #[test]
    fn arguments_are_aligned_as_the_kernel_packs_them() {
        let arguments = b"ab\0x\xff\xfe..\0\0\0\x01\0\0\0\x02\xc0\0\x10\x08";
        let message = print("%-4s|%c %05hd %#llx %pS 100%%", arguments);
        assert_eq!(message.unwrap(), "ab  |x -0002 0x100000002 wake+0x8 100%");
        assert_eq!(print("%*.1s %pI4", b"\0\0\0\x03ab\x001.2.3.4\0").unwrap(), "  a 1.2.3.4");
    }

    #[test]
    fn arguments_that_do_not_fit_give_no_message() {
        for text in ["%d %d", "%s", "%f", "%", "%*d"] {
            assert_eq!(print(text, b"abcd"), None, "{text}");
        }
    }
}
