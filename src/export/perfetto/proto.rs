//! The few messages and fields of Perfetto's `trace.proto` that the export uses.
//!
//! `TracePacket` is split by use, so that encoding a packet looks only at the fields that it can have.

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

/// A `TracePacket` with a track event.
#[derive(Clone, PartialEq, Message)]
pub(super) struct TrackPacket {
    #[prost(uint64, required, tag = "8")]
    pub(super) timestamp: u64,
    #[prost(uint32, required, tag = "10")]
    pub(super) trusted_packet_sequence_id: u32,
    #[prost(message, required, tag = "11")]
    pub(super) track_event: TrackEvent,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct TrackEvent {
    #[prost(message, repeated, tag = "4")]
    pub(super) debug_annotations: Vec<DebugAnnotation>,
    #[prost(int32, required, tag = "9")]
    pub(super) kind: i32,
    #[prost(uint64, optional, tag = "10")]
    pub(super) name_iid: Option<u64>,
    #[prost(uint64, required, tag = "11")]
    pub(super) track_uuid: u64,
    #[prost(fixed64, optional, tag = "47")]
    pub(super) flow_id: Option<u64>,
    #[prost(fixed64, optional, tag = "48")]
    pub(super) terminating_flow_id: Option<u64>,
}

pub(super) const SLICE_BEGIN: i32 = 1;
pub(super) const SLICE_END: i32 = 2;
pub(super) const INSTANT: i32 = 3;

#[derive(Clone, PartialEq, Message)]
pub(super) struct DebugAnnotation {
    #[prost(uint64, required, tag = "1")]
    pub(super) name_iid: u64,
    #[prost(int64, optional, tag = "4")]
    pub(super) int_value: Option<i64>,
    #[prost(double, optional, tag = "5")]
    pub(super) double_value: Option<f64>,
    #[prost(string, optional, tag = "6")]
    pub(super) string_value: Option<String>,
    #[prost(uint64, optional, tag = "7")]
    pub(super) pointer_value: Option<u64>,
}

/// A `TracePacket` with an `FtraceEventBundle`, which is encoded already.
#[derive(Clone, PartialEq, Message)]
pub(super) struct FtracePacket {
    #[prost(bytes, required, tag = "1")]
    pub(super) ftrace_events: Vec<u8>,
    #[prost(uint32, required, tag = "10")]
    pub(super) trusted_packet_sequence_id: u32,
}

/// The fields of an `FtraceEventBundle` other than its plain events.
#[derive(Clone, PartialEq, Message)]
pub(super) struct BundleFields {
    #[prost(uint32, required, tag = "1")]
    pub(super) cpu: u32,
    #[prost(bool, tag = "3")]
    pub(super) lost_events: bool,
    /// An encoded `CompactSched`.
    #[prost(bytes, tag = "4")]
    pub(super) compact_sched: Vec<u8>,
}

/// One entry of the table of names in a `CompactSched`.
#[derive(Clone, PartialEq, Message)]
pub(super) struct CompactName {
    #[prost(string, required, tag = "5")]
    pub(super) name: String,
}

/// The wake-ups of a `CompactSched`, as a column for each field.
#[derive(Clone, PartialEq, Message)]
pub(super) struct CompactWakings {
    /// The first is a time, and each other is the distance from the one before it.
    #[prost(uint64, repeated, tag = "7")]
    pub(super) timestamp: Vec<u64>,
    #[prost(int32, repeated, tag = "8")]
    pub(super) pid: Vec<i32>,
    #[prost(uint32, repeated, tag = "9")]
    pub(super) target_cpu: Vec<u32>,
    #[prost(int32, repeated, tag = "10")]
    pub(super) prio: Vec<i32>,
    #[prost(uint32, repeated, tag = "11")]
    pub(super) comm_index: Vec<u32>,
    #[prost(uint32, repeated, tag = "12")]
    pub(super) common_flags: Vec<u32>,
}

pub(super) const BUNDLE_EVENT: u8 = 2;

/// An `FtraceEvent` with a switch.
#[derive(Clone, PartialEq, Message)]
pub(super) struct SwitchEvent {
    #[prost(uint64, required, tag = "1")]
    pub(super) timestamp: u64,
    #[prost(int32, required, tag = "2")]
    pub(super) pid: i32,
    #[prost(message, required, tag = "4")]
    pub(super) sched_switch: SchedSwitch,
}

/// An empty name is left out, so that Perfetto keeps the name that it has for the thread.
#[derive(Clone, PartialEq, Message)]
pub(super) struct SchedSwitch {
    #[prost(string, tag = "1")]
    pub(super) prev_comm: String,
    #[prost(int32, required, tag = "2")]
    pub(super) prev_pid: i32,
    #[prost(int32, required, tag = "3")]
    pub(super) prev_prio: i32,
    #[prost(int64, required, tag = "4")]
    pub(super) prev_state: i64,
    #[prost(string, tag = "5")]
    pub(super) next_comm: String,
    #[prost(int32, required, tag = "6")]
    pub(super) next_pid: i32,
    #[prost(int32, required, tag = "7")]
    pub(super) next_prio: i32,
}

/// An `FtraceEvent` with a wake-up. It has no place for the interrupt flags.
#[derive(Clone, PartialEq, Message)]
pub(super) struct WakingEvent {
    #[prost(uint64, required, tag = "1")]
    pub(super) timestamp: u64,
    #[prost(int32, required, tag = "2")]
    pub(super) pid: i32,
    #[prost(message, required, tag = "20")]
    pub(super) sched_waking: SchedWaking,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct SchedWaking {
    #[prost(string, required, tag = "1")]
    pub(super) comm: String,
    #[prost(int32, required, tag = "2")]
    pub(super) pid: i32,
    #[prost(int32, required, tag = "3")]
    pub(super) prio: i32,
    #[prost(uint32, optional, tag = "5")]
    pub(super) target_cpu: Option<u32>,
}

/// An `FtraceEvent` that ends a thread, so that its id can be used again.
#[derive(Clone, PartialEq, Message)]
pub(super) struct FreeEvent {
    #[prost(uint64, required, tag = "1")]
    pub(super) timestamp: u64,
    #[prost(int32, required, tag = "2")]
    pub(super) pid: i32,
    #[prost(message, required, tag = "240")]
    pub(super) sched_process_free: SchedProcessFree,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct SchedProcessFree {
    #[prost(int32, required, tag = "2")]
    pub(super) pid: i32,
}

/// An `FtraceEvent` that names a thread.
#[derive(Clone, PartialEq, Message)]
pub(super) struct RenameEvent {
    #[prost(uint64, required, tag = "1")]
    pub(super) timestamp: u64,
    #[prost(int32, required, tag = "2")]
    pub(super) pid: i32,
    #[prost(message, required, tag = "236")]
    pub(super) task_rename: TaskRename,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct TaskRename {
    #[prost(int32, required, tag = "1")]
    pub(super) pid: i32,
    #[prost(string, required, tag = "3")]
    pub(super) newcomm: String,
}

/// Sets a protobuf string, which must be UTF-8, with no allocation as a rule.
#[inline]
pub(super) fn set_text(field: &mut String, text: &[u8]) {
    field.clear();
    match str::from_utf8(text) {
        Ok(text) => field.push_str(text),
        Err(_) => field.push_str(&String::from_utf8_lossy(text)),
    }
}
