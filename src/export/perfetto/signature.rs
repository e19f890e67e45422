//! Telling this crate's exports from every other file, Perfetto's own recordings among them.

use std::fs::File;
use std::io::{self, Read};

use prost::Message;

use super::proto::{self, SEQUENCE};

/// How much of a file is looked at. It is room for many packets.
const HEAD_BYTES: u64 = 64 << 10;

/// The packet that opens every export. Files on disk are known by it, so it must never change.
pub(super) fn first_packet() -> Vec<u8> {
    let system_info = Some(proto::SystemInfo { tracing_service_version: "tracenom".into() });
    framed([proto::Setup { system_info, ..setup() }])
}

/// Whether a file, read from its current position, is a Perfetto trace that this crate wrote.
///
/// # Errors
///
/// If the file cannot be read.
pub fn is_export(file: &File) -> io::Result<bool> {
    let mut head = vec![];
    file.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head.starts_with(&first_packet())
        || head.starts_with(&unsigned_mpi_start())
        || is_unsigned_sched(&head))
}

fn setup() -> proto::Setup {
    proto::Setup { trusted_packet_sequence_id: SEQUENCE, ..Default::default() }
}

fn framed(packets: impl IntoIterator<Item = proto::Setup>) -> Vec<u8> {
    let mut bytes = vec![];
    for packet in packets {
        proto::append(proto::TRACE_PACKET, &packet, &mut bytes);
    }
    bytes
}

/// Version 0.1.0 wrote no signature, but began every export of an MPI log with these packets.
fn unsigned_mpi_start() -> Vec<u8> {
    let interning = |iid, name: &str| {
        let event_name = Some(proto::Interned { iid, name: name.into() });
        let interned_data = Some(proto::InternedData { event_name, debug_annotation_name: None });
        proto::Setup { interned_data, ..setup() }
    };
    let clearing =
        proto::Setup { sequence_flags: Some(proto::INCREMENTAL_STATE_CLEARED), ..setup() };
    framed([clearing, interning(1, "send"), interning(2, "receive")])
}

/// Whether every packet has just the fields that version 0.1.0 wrote for a scheduler trace.
///
/// Decoding drops any other field, so a recorder's packet does not encode to the same bytes again.
fn is_unsigned_sched(head: &[u8]) -> bool {
    const PACKET_KEY: u8 = 0x0a;
    let mut rest = head;
    while let [PACKET_KEY, after_key @ ..] = rest {
        let mut body = after_key;
        let length = prost::decode_length_delimiter(&mut body).ok();
        let Some((bytes, after)) = length.and_then(|length| body.split_at_checked(length)) else {
            // Only the end of the head may cut a packet, and not the first one.
            return head.len() as u64 == HEAD_BYTES && rest.len() < head.len() / 2;
        };
        let is_ours = UnsignedPacket::decode(bytes).is_ok_and(|packet| {
            packet.trusted_packet_sequence_id == SEQUENCE
                && packet.ftrace_events.is_some() != packet.process_tree.is_some()
                && packet.encode_to_vec() == bytes
        });
        if !is_ours {
            return false;
        }
        rest = after;
    }
    rest.is_empty() && !head.is_empty()
}

#[derive(Message)]
struct UnsignedPacket {
    #[prost(message, optional, tag = "1")]
    ftrace_events: Option<UnsignedBundle>,
    #[prost(message, optional, tag = "2")]
    process_tree: Option<proto::ProcessTree>,
    #[prost(uint32, required, tag = "10")]
    trusted_packet_sequence_id: u32,
}

#[derive(Message)]
struct UnsignedBundle {
    #[prost(uint32, required, tag = "1")]
    cpu: u32,
    #[prost(message, repeated, tag = "2")]
    events: Vec<UnsignedEvent>,
}

#[derive(Message)]
struct UnsignedEvent {
    #[prost(uint64, required, tag = "1")]
    timestamp: u64,
    #[prost(int32, required, tag = "2")]
    pid: i32,
    #[prost(bytes, optional, tag = "4")]
    sched_switch: Option<Vec<u8>>,
    #[prost(uint32, optional, tag = "5")]
    common_flags: Option<u32>,
    #[prost(message, optional, tag = "20")]
    sched_waking: Option<SchedWaking>,
    #[prost(message, optional, tag = "240")]
    sched_process_free: Option<SchedProcessFree>,
}

#[derive(Message)]
struct SchedWaking {
    #[prost(string, required, tag = "1")]
    comm: String,
    #[prost(int32, required, tag = "2")]
    pid: i32,
    #[prost(int32, required, tag = "3")]
    prio: i32,
    #[prost(uint32, optional, tag = "5")]
    target_cpu: Option<u32>,
}

#[derive(Message)]
struct SchedProcessFree {
    #[prost(int32, required, tag = "2")]
    pid: i32,
}
