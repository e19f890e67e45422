//! The kernel's symbols, in the form of `/proc/kallsyms`.

use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::panic::UnwindSafe;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use bstr::{BStr, ByteSlice};
use nom::combinator::opt;

use crate::error::{ErrorKind, Result};
use crate::input::{Input, Origin};
use crate::parse::text::{field, hex, literal, token};
use crate::parse::{Parsed, Rule};
use crate::sched::event::{Frame, Resolve};

/// The most text that a table may have. A large kernel has a quarter of it.
pub(super) const MAX_SYMBOL_BYTES: usize = 64 << 20;

/// No function is longer. An address that is further from a symbol is in code that the table lacks.
const MAX_FUNCTION_BYTES: u64 = 1 << 20;

type Load = Box<dyn FnOnce() -> Table + Send + UnwindSafe>;

/// The symbols of the kernel that a trace was recorded on, which name the kernel's frames in a stack.
///
/// A perf.data file holds none. Save them on the recording machine before it reboots, with
/// `sudo cat /proc/kallsyms > kallsyms`, and pass them to
/// [`SchedReader::with_kernel_symbols`](crate::SchedReader::with_kernel_symbols). A clone is cheap.
///
/// ```
/// let text = "ffffffff81000000 T _text\nffffffff81a5da80 t __schedule\n";
/// let symbols = tracenom::sched::KernelSymbols::read(text.as_bytes())?;
/// let frame = symbols.frame(0xffffffff81a5df78);
/// assert_eq!((frame.symbol.unwrap(), frame.offset), ("__schedule".into(), Some(0x4f8)));
/// # Ok::<(), tracenom::Error>(())
/// ```
#[derive(Clone)]
pub struct KernelSymbols(Arc<LazyLock<Table, Load>>);

impl fmt::Debug for KernelSymbols {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KernelSymbols").finish_non_exhaustive()
    }
}

struct Table {
    text: Vec<u8>,
    /// In order of address.
    symbols: Vec<Symbol>,
}

struct Symbol {
    address: u64,
    /// Where its name, and then any module, lie in the text.
    place: Range<u32>,
}

impl KernelSymbols {
    /// Reads a saved copy of `/proc/kallsyms`, or a `System.map`. It may be compressed with gzip.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is over 64 MiB, or gives no function an address. The kernel
    /// shows a user who is not root only zeros.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_text(&mut Input::open(path.as_ref())?.unpacked().decoded())
    }

    /// As [`open`](Self::open), from any source.
    ///
    /// # Errors
    ///
    /// As `open`.
    pub fn read(mut source: impl Read) -> Result<Self> {
        let source: &mut dyn Read = &mut source;
        Self::from_text(&mut Input::stream(source, Origin::default()).unpacked().decoded())
    }

    fn from_text(input: &mut Input<dyn Read + '_>) -> Result<Self> {
        let mut text = vec![];
        let read = input.take(MAX_SYMBOL_BYTES as u64 + 1).read_to_end(&mut text);
        let kind = match read.map_err(|error| input.origin.error(error))? {
            len if len > MAX_SYMBOL_BYTES => {
                ErrorKind::limit(MAX_SYMBOL_BYTES, "bytes of kernel symbols")
            }
            _ if text.lines().any(|line| Symbol::parse(line).is_ok_and(|(_, it)| it.is_some())) => {
                return Ok(Self::lazy(|| text));
            }
            _ => ErrorKind::UnknownFormat(
                "this is not a kallsyms file with addresses: copy /proc/kallsyms as root",
            ),
        };
        Err(input.origin.error(kind))
    }

    /// Symbols whose text is made, parsed and sorted only when a frame is first asked for.
    pub(super) fn lazy(text: impl FnOnce() -> Vec<u8> + Send + UnwindSafe + 'static) -> Self {
        Self(Arc::new(LazyLock::new(Box::new(|| Table::new(text())))))
    }

    /// The frame at `address`: the nearest function at or below it, with its module if it has one.
    pub fn frame(&self, address: u64) -> Frame<'_> {
        Frame { address: Some(address), ..self.0.frame(address) }
    }

    /// The address of the function or label `name`.
    pub(super) fn address_of(&self, name: &[u8]) -> Option<u64> {
        let table: &Table = &self.0;
        let is_it = |symbol: &&Symbol| table.names(symbol).symbol.is_some_and(|it| it == name);
        table.symbols.iter().find(is_it).map(|symbol| symbol.address)
    }

    /// The same table, for a stack to hold.
    pub(super) fn resolver(&self) -> Arc<dyn Resolve> {
        self.0.clone()
    }
}

impl Resolve for LazyLock<Table, Load> {
    fn frame(&self, address: u64) -> Frame<'_> {
        let below = &self.symbols[..self.symbols.partition_point(|it| it.address <= address)];
        match below.last() {
            Some(symbol) if address - symbol.address < MAX_FUNCTION_BYTES => {
                Frame { offset: Some(address - symbol.address), ..self.names(symbol) }
            }
            _ => Frame::default(),
        }
    }
}

impl Table {
    fn new(mut text: Vec<u8>) -> Self {
        text.truncate(MAX_SYMBOL_BYTES);
        let mut symbols = vec![];
        let mut end = 0;
        for line in text.lines_with_terminator() {
            end += line.len() as u32;
            if let Ok((name, Some(address))) = Symbol::parse(line) {
                symbols.push(Symbol { address, place: end - name.len() as u32..end });
            }
        }
        // Of several names for one address the last in the file is found, as in perf and trace-cmd.
        symbols.sort_unstable_by_key(|symbol| (symbol.address, symbol.place.start));
        Self { text, symbols }
    }

    /// `ext4_sync_file<TAB>[ext4]`
    fn names(&self, symbol: &Symbol) -> Frame<'_> {
        let text = &self.text[symbol.place.start as usize..symbol.place.end as usize];
        let Ok((_, (name, module))) = (token(), opt(field("\t[", token()))).run(text) else {
            return Frame::default();
        };
        let module = module.and_then(|it| it.bytes().strip_suffix(b"]")).map(BStr::new);
        Frame { symbol: Some(BStr::new(name.bytes())), module, ..Frame::default() }
    }
}

impl Symbol {
    /// `ffffffff81a5da80 t `, up to the name. There is no address if it is hidden or is not code's.
    fn parse(line: &[u8]) -> Parsed<'_, Option<u64>> {
        let (name, (address, kind, ())) = (hex, field(" ", token()), literal(" ")).run(line)?;
        // On Arm, `$x` and the like only mark where code starts.
        let is_code = matches!(kind.bytes(), b"T" | b"t" | b"W" | b"w") && !name.starts_with(b"$");
        Ok((name, (is_code && address != 0).then_some(address)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_gets_the_function_below_it_unless_that_is_far() {
        let text = "c0002000 t ext4_sync\t[ext4]\r\nc0001000 T _text\nc0001800 d data\n";
        let symbols = KernelSymbols::read(text.as_bytes()).unwrap();
        let frame = symbols.frame(0xc000_2010);
        assert_eq!(
            (frame.symbol.unwrap(), frame.module.unwrap()),
            ("ext4_sync".into(), "ext4".into())
        );
        assert_eq!(symbols.frame(0xc000_1900).symbol.unwrap(), "_text");
        assert_eq!((symbols.frame(0xd000_0000).symbol, symbols.frame(7).symbol), (None, None));
        assert_eq!(symbols.address_of(b"_text"), Some(0xc000_1000));
    }

    #[test]
    fn hidden_addresses_are_refused() {
        let error = KernelSymbols::read("0000000000000000 T _text\n".as_bytes()).unwrap_err();
        assert!(error.to_string().contains("as root"));
    }
}
