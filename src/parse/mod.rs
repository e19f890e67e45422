//! What every grammar is built from: a small nom error and leaf parsers tuned for speed.

pub(crate) mod binary;
pub(crate) mod digits;
mod mismatch;
pub(crate) mod pace;
pub(crate) mod protobuf;
mod rule;
pub(crate) mod scan;
mod span;
pub(crate) mod text;

pub(crate) use self::mismatch::{Mismatch, Parsed, expected};
pub(crate) use self::rule::{Rule, inlined, rule};
