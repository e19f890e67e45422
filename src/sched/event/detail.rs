//! A typed view of some events that have no type of their own.

use bstr::{BStr, ByteSlice};

use super::marker::{Marker, MarkerKind, split_once};
use super::other::OtherEvent;
use super::record::Field;

/// What an [`OtherEvent`] says, from [`Event::detail`](super::Event::detail). It is the same from
/// text and from every binary format.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Detail<'a> {
    /// A write to `trace_marker`, or a driver's own event of the same kind.
    Marker(Marker<'a>),
    /// `cpu_idle`.
    CpuIdle {
        /// The CPU that changes.
        cpu: u32,
        /// The idle state that it enters, or `None` if it wakes.
        state: Option<u32>,
    },
    /// `cpu_frequency`.
    CpuFrequency {
        /// The CPU that changes, which need not be the one that recorded the event.
        cpu: u32,
        /// Its new frequency.
        kilohertz: u32,
    },
    /// `irq_handler_entry`: the handler of a hardware interrupt starts.
    IrqEntry {
        /// The interrupt's number.
        irq: i32,
        /// The handler's name.
        name: &'a BStr,
    },
    /// `irq_handler_exit`.
    IrqExit {
        /// The interrupt's number.
        irq: i32,
        /// Whether the interrupt was for this handler's device.
        is_handled: bool,
    },
    /// `softirq_raise`: a soft interrupt is asked for.
    SoftIrqRaise {
        /// Which one, by the kernel's number: 1 is the timer's, and 7 the scheduler's.
        vector: u32,
    },
    /// `softirq_entry`.
    SoftIrqEntry {
        /// Which one.
        vector: u32,
    },
    /// `softirq_exit`.
    SoftIrqExit {
        /// Which one.
        vector: u32,
    },
}

impl<'a> Detail<'a> {
    pub(super) fn of(event: &'a OtherEvent) -> Option<Self> {
        let unsigned = |name| number(event, name).map(|it| it as u32);
        Some(match event.name().as_bytes() {
            b"cpu_idle" => {
                let state = Some(unsigned("state")?).filter(|&state| state != u32::MAX);
                Self::CpuIdle { cpu: unsigned("cpu_id")?, state }
            }
            b"cpu_frequency" => {
                Self::CpuFrequency { cpu: unsigned("cpu_id")?, kilohertz: unsigned("state")? }
            }
            b"irq_handler_entry" => {
                Self::IrqEntry { irq: number(event, "irq")? as i32, name: text(event, "name")? }
            }
            b"irq_handler_exit" => {
                let by_word = || text(event, "ret").map(|word| word == "handled");
                let is_handled = number(event, "ret").map(|it| it != 0).or_else(by_word)?;
                Self::IrqExit { irq: number(event, "irq")? as i32, is_handled }
            }
            b"softirq_raise" => Self::SoftIrqRaise { vector: unsigned("vec")? },
            b"softirq_entry" => Self::SoftIrqEntry { vector: unsigned("vec")? },
            b"softirq_exit" => Self::SoftIrqExit { vector: unsigned("vec")? },
            _ => Self::Marker(Marker::of(event)?),
        })
    }
}

impl<'a> Marker<'a> {
    /// The marker that `event` is, if it is one.
    pub(crate) fn of(event: &'a OtherEvent) -> Option<Self> {
        match event.name().as_bytes() {
            b"print" => printed(event).map(Self::parse),
            name if is_a_marker(name) => drivers_marker(event),
            _ => None,
        }
    }
}

/// Text names a marker after the function that wrote it, which old kernels show as `0` and a compiler
/// may give a suffix. Drivers copy those names for events of their own.
fn is_a_marker(name: &[u8]) -> bool {
    const FUNCTION: &[u8] = b"tracing_mark_write";
    matches!(name, b"0" | b"zero") || name.windows(FUNCTION.len()).any(|part| part == FUNCTION)
}

/// The text of a `print` event. trace-cmd puts the function ahead of it, or prints `ip=` and `buf=`.
fn printed(event: &OtherEvent) -> Option<&[u8]> {
    if event.is_binary() {
        return text(event, "buf").map(|text| text.as_bytes());
    }
    let payload = event.payload().as_bytes();
    let (first, rest) = split_once(payload, b' ').unwrap_or((payload, &[]));
    Some(match first.strip_suffix(b":") {
        Some(function) if is_a_marker(function) || function.starts_with(b"0x") => rest,
        None if first.starts_with(b"ip=") => rest.split_once_str("buf=").map_or(payload, |it| it.1),
        _ => payload,
    })
}

/// A driver's event prints as any marker does, but is stored as fields, whose names vary.
fn drivers_marker(event: &OtherEvent) -> Option<Marker<'_>> {
    if !event.is_binary() {
        return Some(Marker::parse(event.payload()));
    }
    let names = ["name", "trace_name", "func_name"].into_iter();
    let name = names.filter_map(|it| text(event, it)).find(|it| !it.is_empty()).unwrap_or_default();
    let letter = ["type", "trace_type"].into_iter().find_map(|it| number(event, it));
    let letter = match (letter, number(event, "flag"), number(event, "trace_begin")) {
        (Some(letter @ 1..), ..) => letter as u8,
        (_, Some(flag), _) => *b"BEC".get(flag.trailing_zeros() as usize)?,
        (.., Some(0)) => b'E',
        (.., Some(_)) => b'B',
        _ => return None,
    };
    let kind = match letter {
        b'B' => MarkerKind::Begin { name },
        b'E' => MarkerKind::End,
        b'C' => MarkerKind::Counter { name, value: number(event, "value").unwrap_or(0) as f64 },
        b'I' => MarkerKind::Instant { name, track: None },
        _ => return None,
    };
    Some(Marker { pid: number(event, "pid").map(|pid| pid as i32), kind })
}

fn text<'a>(event: &'a OtherEvent, name: &str) -> Option<&'a BStr> {
    match event.field(name)? {
        Field::Text(text) => Some(text.as_bstr()),
        _ => None,
    }
}

/// A field that is a number. In text it is `7`, `7 [action=SCHED]` or `0x7 (7)`.
fn number(event: &OtherEvent, name: &str) -> Option<i64> {
    match event.field(name)? {
        Field::Signed(number) => Some(number),
        Field::Unsigned(number) | Field::Address(number) => Some(number.cast_signed()),
        Field::Text(text) => match text.split(|&it| it == b' ').next()?.to_str().ok()? {
            hex if hex.starts_with("0x") => {
                u64::from_str_radix(&hex[2..], 16).ok().map(|it| it as i64)
            }
            decimal => decimal.parse().ok(),
        },
    }
}
