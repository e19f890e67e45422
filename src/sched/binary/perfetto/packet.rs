//! `TracePacket`, of which only the fields that bear on ftrace data are kept.

use super::inflated::Compression;
use crate::parse::protobuf::Value::{Bytes, Number};
use crate::parse::protobuf::{Malformed, each_field};

const FTRACE_EVENTS: u32 = 1;
const PROCESS_TREE: u32 = 2;
const SEQUENCE_ID: u32 = 10;
const INTERNED_DATA: u32 = 12;
const SEQUENCE_FLAGS: u32 = 13;
const FTRACE_STATS: u32 = 34;
const TRACE_STATS: u32 = 35;
const INCREMENTAL_STATE_CLEARED: u32 = 41;
const PREVIOUS_PACKET_DROPPED: u32 = 42;
const SYSTEM_INFO: u32 = 45;
const COMPRESSED_PACKETS: u32 = 50;
const MACHINE_ID: u32 = 98;
const ZSTD_PACKETS: u32 = 133;

/// The bit of `sequence_flags` that says the same as `incremental_state_cleared`.
const CLEARED: u64 = 1;

#[derive(Default)]
pub(super) struct Packet<'a> {
    pub(super) content: Content<'a>,
    pub(super) sequence: u32,
    /// The machine that it comes from. The one that made the trace is 0.
    pub(super) machine: u32,
    pub(super) interned: &'a [u8],
    /// Whether the ids of the sequence's symbols start again here.
    pub(super) clears_symbols: bool,
    /// Whether packets of the sequence are missing before it. The first always says so.
    pub(super) follows_a_drop: bool,
}

/// The one message that a packet carries.
#[derive(Default)]
pub(super) enum Content<'a> {
    Bundle(&'a [u8]),
    Processes(&'a [u8]),
    KernelStats(&'a [u8]),
    ServiceStats(&'a [u8]),
    System(&'a [u8]),
    Packets(Compression, &'a [u8]),
    #[default]
    Other,
}

impl<'a> Packet<'a> {
    pub(super) fn parse(message: &'a [u8]) -> Result<Self, Malformed> {
        let mut it = Self::default();
        each_field(message, |number, value| {
            match (number, value) {
                (FTRACE_EVENTS, Bytes(bytes)) => it.content = Content::Bundle(bytes),
                (PROCESS_TREE, Bytes(bytes)) => it.content = Content::Processes(bytes),
                (FTRACE_STATS, Bytes(bytes)) => it.content = Content::KernelStats(bytes),
                (TRACE_STATS, Bytes(bytes)) => it.content = Content::ServiceStats(bytes),
                (SYSTEM_INFO, Bytes(bytes)) => it.content = Content::System(bytes),
                (COMPRESSED_PACKETS, Bytes(bytes)) => {
                    it.content = Content::Packets(Compression::Zlib, bytes)
                }
                (ZSTD_PACKETS, Bytes(bytes)) => {
                    it.content = Content::Packets(Compression::Zstd, bytes)
                }
                (SEQUENCE_ID, Number(id)) => it.sequence = id as u32,
                (MACHINE_ID, Number(id)) => it.machine = id as u32,
                (INTERNED_DATA, Bytes(bytes)) => it.interned = bytes,
                (SEQUENCE_FLAGS, Number(flags)) => it.clears_symbols |= flags & CLEARED != 0,
                (INCREMENTAL_STATE_CLEARED, Number(flag)) => it.clears_symbols |= flag != 0,
                (PREVIOUS_PACKET_DROPPED, Number(causes)) => it.follows_a_drop = causes != 0,
                _ => {}
            }
            Ok(())
        })?;
        Ok(it)
    }
}
