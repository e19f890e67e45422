//! Seeded writers of every format, for tests and benchmarks. Each makes about `bytes` bytes.

pub mod clog;
pub mod machine;
pub mod mpi;
pub mod perfetto;
pub mod recording;
pub mod sched;
pub mod slog;

/// Appends big-endian numbers to a `Vec<u8>`.
macro_rules! put {
    ($out:expr; $($number:expr),* $(,)?) => {{ $($out.extend_from_slice(&$number.to_be_bytes());)* }};
}
use put;

/// Appends `text`, cut or padded with NULs to `width`.
fn put_text(out: &mut Vec<u8>, text: &str, width: usize) {
    out.extend(text.bytes().chain(std::iter::repeat(0)).take(width));
}
