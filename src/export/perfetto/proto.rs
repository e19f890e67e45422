//! The few messages and fields of Perfetto's `trace.proto` that the export builds as values.
//!
//! These are the rare ones. The common ones are written field by field, through `wire`.

use prost::Message;

/// Appends `message` as field number `tag`, which is below 16, of an enclosing one.
#[inline]
pub(super) fn append(tag: u8, message: &impl Message, out: &mut Vec<u8>) {
    const LENGTH_DELIMITED: u8 = 2;
    out.push(tag << 3 | LENGTH_DELIMITED);
    message.encode_length_delimited(out).expect("a `Vec` always has room");
}

/// The field of a `Trace` that holds its packets.
pub(super) const TRACE_PACKET: u8 = 1;

/// The one sequence that all packets are on.
pub(super) const SEQUENCE: u32 = 1;

/// A `TracePacket` that sets things up.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Setup {
    #[prost(uint32, required, tag = "10")]
    pub(super) trusted_packet_sequence_id: u32,
    #[prost(message, optional, tag = "12")]
    pub(super) interned_data: Option<InternedData>,
    #[prost(uint32, optional, tag = "13")]
    pub(super) sequence_flags: Option<u32>,
    #[prost(message, optional, tag = "45")]
    pub(super) system_info: Option<SystemInfo>,
    #[prost(message, optional, tag = "60")]
    pub(super) track_descriptor: Option<TrackDescriptor>,
}

pub(super) const INCREMENTAL_STATE_CLEARED: u32 = 1;

#[derive(Clone, PartialEq, Message)]
pub(super) struct SystemInfo {
    #[prost(string, required, tag = "4")]
    pub(super) tracing_service_version: String,
}

/// A `TracePacket` that puts a thread in a process. Its time says which user of the id is meant.
#[derive(Clone, PartialEq, Message)]
pub(super) struct ProcessPacket {
    #[prost(message, required, tag = "2")]
    pub(super) process_tree: ProcessTree,
    #[prost(uint64, required, tag = "8")]
    pub(super) timestamp: u64,
    #[prost(uint32, required, tag = "10")]
    pub(super) trusted_packet_sequence_id: u32,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct ProcessTree {
    #[prost(message, required, tag = "2")]
    pub(super) thread: ProcessThread,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct ProcessThread {
    #[prost(int32, required, tag = "1")]
    pub(super) tid: i32,
    #[prost(int32, required, tag = "3")]
    pub(super) tgid: i32,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct InternedData {
    #[prost(message, optional, tag = "2")]
    pub(super) event_name: Option<Interned>,
    #[prost(message, optional, tag = "3")]
    pub(super) debug_annotation_name: Option<Interned>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Interned {
    #[prost(uint64, required, tag = "1")]
    pub(super) iid: u64,
    #[prost(string, required, tag = "2")]
    pub(super) name: String,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct TrackDescriptor {
    #[prost(uint64, required, tag = "1")]
    pub(super) uuid: u64,
    #[prost(string, required, tag = "2")]
    pub(super) name: String,
    #[prost(uint64, optional, tag = "5")]
    pub(super) parent_uuid: Option<u64>,
    #[prost(int32, optional, tag = "11")]
    pub(super) child_ordering: Option<i32>,
    #[prost(int32, optional, tag = "12")]
    pub(super) sibling_order_rank: Option<i32>,
}

pub(super) const EXPLICIT_ORDER: i32 = 3;

pub(super) const SLICE_BEGIN: i32 = 1;
pub(super) const SLICE_END: i32 = 2;
pub(super) const INSTANT: i32 = 3;
