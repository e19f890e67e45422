//! The states and solo events that MPE 2.4.9b numbers itself, for logs that lack their definitions.

use std::ops::Range;

/// The state in which MPE writes its buffer to disk.
pub(super) const BUFFER_WRITE: &str = "CLOG_Buffer_write2disk";

/// The ids that MPICH 1 is known to give to the same calls as later releases, up to `MPI_Waitany`.
/// Its state `k` starts with event `2k + 1`.
const MPICH1_IDS: Range<i32> = 0..108;

/// The rest of the ids that MPICH 1 keeps for its wrappers. Any of its later calls may have any of them.
pub(super) const MPICH1_VARYING_IDS: Range<i32> = 108..180;

/// What MPICH 1 leaves off the name of a call.
const PREFIX: &str = "MPI_";

/// CLOG-1 cuts a name to this many bytes.
const MPICH1_NAME_BYTES: usize = 15;

/// The name of the state or solo event that starts with `etype`.
pub(super) fn name(etype: i32) -> Option<&'static str> {
    match etype {
        -10 => Some("MPE_Comm_init"),
        -9 => Some("MPE_Comm_finalize"),
        _ => STATES
            .iter()
            .find_map(|(first, names)| names.get(usize::try_from(etype / 2 - first).ok()?).copied())
            .filter(|_| etype >= 0),
    }
}

/// MPICH 1's name for the state with this id: `SEND`.
pub(super) fn name_in_capitals(id: i32) -> Option<String> {
    let name = MPICH1_IDS.contains(&id).then(|| name(2 * id)).flatten()?;
    String::from_utf8(bare(name).to_ascii_uppercase()).ok()
}

/// The id of the call that MPICH 1 names `name`. Cut names can be alike, and then it is the one
/// nearest to `near`.
pub(super) fn id_of_capitals(name: &[u8], near: i32) -> Option<i32> {
    let name = name.trim_ascii();
    if name.iter().any(u8::is_ascii_lowercase) {
        return None;
    }
    let is_named = |call: &str| {
        if call.as_bytes().get(PREFIX.len()) != name.first() {
            return false;
        }
        let call = bare(call);
        let cut = &call[..call.len().min(MPICH1_NAME_BYTES)];
        call.eq_ignore_ascii_case(name) || cut.eq_ignore_ascii_case(name)
    };
    let calls = STATES.iter().flat_map(|(first, names)| (*first..).zip(*names));
    let calls = calls.take_while(|(id, _)| *id < MPICH1_VARYING_IDS.end);
    calls.filter(|(_, call)| is_named(call)).map(|(id, _)| id).min_by_key(|id| id.abs_diff(near))
}

/// The oldest call that has a state's id, with no prefix: `Comm_split`.
fn bare(name: &str) -> &[u8] {
    name.as_bytes()[PREFIX.len()..].split(|&byte| byte == b' ').next().unwrap_or_default()
}

/// Runs of state ids. State `k` starts with event `2k` and ends with `2k + 1`. MPE gives three of the
/// ids to two calls each.
#[rustfmt::skip]
const STATES: &[(i32, &[&str])] = &[
    (0, &[
        "MPI_Allgather", "MPI_Allgatherv", "MPI_Allreduce", "MPI_Alltoall", "MPI_Alltoallv",
        "MPI_Barrier", "MPI_Bcast", "MPI_Gather", "MPI_Gatherv", "MPI_Op_create", "MPI_Op_free",
        "MPI_Reduce_scatter", "MPI_Reduce", "MPI_Scan", "MPI_Scatter", "MPI_Scatterv",
        "MPI_Attr_delete", "MPI_Attr_get", "MPI_Attr_put", "MPI_Comm_compare", "MPI_Comm_create",
        "MPI_Comm_dup", "MPI_Comm_free", "MPI_Comm_group", "MPI_Comm_rank",
        "MPI_Comm_remote_group", "MPI_Comm_remote_size", "MPI_Comm_size",
        "MPI_Comm_split or MPI_Comm_split_type", "MPI_Comm_test_inter", "MPI_Group_compare",
        "MPI_Group_difference", "MPI_Group_excl", "MPI_Group_free", "MPI_Group_incl",
        "MPI_Group_intersection", "MPI_Group_rank", "MPI_Group_range_excl",
        "MPI_Group_range_incl", "MPI_Group_size", "MPI_Group_translate_ranks", "MPI_Group_union",
        "MPI_Intercomm_create", "MPI_Intercomm_merge", "MPI_Keyval_create", "MPI_Keyval_free",
        "MPI_Abort", "MPI_Error_class", "MPI_Errhandler_create", "MPI_Errhandler_free",
        "MPI_Errhandler_get", "MPI_Error_string", "MPI_Errhandler_set", "MPI_Get_processor_name",
        "MPI_Initialized", "MPI_Wtick", "MPI_Wtime", "MPI_Address", "MPI_Bsend", "MPI_Bsend_init",
        "MPI_Buffer_attach", "MPI_Buffer_detach", "MPI_Cancel", "MPI_Request_free",
        "MPI_Recv_init", "MPI_Send_init", "MPI_Get_elements", "MPI_Get_count", "MPI_Ibsend",
        "MPI_Iprobe", "MPI_Irecv", "MPI_Irsend", "MPI_Isend", "MPI_Issend", "MPI_Pack",
        "MPI_Pack_size", "MPI_Probe", "MPI_Recv", "MPI_Rsend", "MPI_Rsend_init", "MPI_Send",
        "MPI_Sendrecv", "MPI_Sendrecv_replace", "MPI_Ssend", "MPI_Ssend_init", "MPI_Start",
        "MPI_Startall", "MPI_Test", "MPI_Testall", "MPI_Testany", "MPI_Test_cancelled",
        "MPI_Testsome", "MPI_Type_commit", "MPI_Type_contiguous", "MPI_Type_extent",
        "MPI_Type_free", "MPI_Type_hindexed", "MPI_Type_hvector", "MPI_Type_indexed",
        "MPI_Type_lb", "MPI_Type_size", "MPI_Type_struct", "MPI_Type_ub", "MPI_Type_vector",
        "MPI_Unpack", "MPI_Wait", "MPI_Waitall", "MPI_Waitany", "MPI_Waitsome", "MPI_Cart_coords",
        "MPI_Cart_create", "MPI_Cart_get", "MPI_Cart_map", "MPI_Cart_shift", "MPI_Cartdim_get",
        "MPI_Dims_create", "MPI_Graph_create", "MPI_Graph_get", "MPI_Graph_map",
        "MPI_Graph_neighbors", "MPI_Graph_neighbors_count", "MPI_Graphdims_get", "MPI_Topo_test",
        "MPI_Recv_idle", "MPI_Cart_rank", "MPI_Cart_sub",
    ]),
    (128, &[
        "MPI_File_open", "MPI_File_close", "MPI_File_delete", "MPI_File_set_size",
        "MPI_File_preallocate", "MPI_File_get_size", "MPI_File_get_group", "MPI_File_get_amode",
        "MPI_File_set_info", "MPI_File_get_info", "MPI_File_set_view", "MPI_File_get_view",
        "MPI_File_read_at", "MPI_File_read_at_all", "MPI_File_write_at", "MPI_File_write_at_all",
        "MPI_File_iread_at", "MPI_File_iwrite_at", "MPI_File_read", "MPI_File_read_all",
        "MPI_File_write", "MPI_File_write_all", "MPI_File_iread", "MPI_File_iwrite",
        "MPI_File_seek", "MPI_File_get_position", "MPI_File_get_byte_offset",
        "MPI_File_read_shared", "MPI_File_write_shared", "MPI_File_iread_shared",
        "MPI_File_iwrite_shared", "MPI_File_read_ordered", "MPI_File_write_ordered",
        "MPI_File_seek_shared", "MPI_File_get_position_shared", "MPI_File_read_at_all_begin",
        "MPI_File_read_at_all_end", "MPI_File_write_at_all_begin", "MPI_File_write_at_all_end",
        "MPI_File_read_all_begin", "MPI_File_read_all_end", "MPI_File_write_all_begin",
        "MPI_File_write_all_end", "MPI_File_read_ordered_begin", "MPI_File_read_ordered_end",
        "MPI_File_write_ordered_begin", "MPI_File_write_ordered_end", "MPI_File_get_type_extent",
        "MPI_Register_datarep", "MPI_File_set_atomicity", "MPI_File_get_atomicity",
        "MPI_File_sync",
    ]),
    (181, &[
        "MPI_Accumulate", "MPI_Alloc_mem", "MPI_Free_mem", "MPI_Get", "MPI_Put",
        "MPI_Win_complete", "MPI_Win_create", "MPI_Win_fence", "MPI_Win_free",
        "MPI_Win_get_group", "MPI_Win_get_name", "MPI_Win_lock", "MPI_Win_post",
        "MPI_Win_set_name", "MPI_Win_start", "MPI_Win_test", "MPI_Win_unlock", "MPI_Win_wait",
    ]),
    (201, &[
        "MPI_Comm_spawn", "MPI_Comm_spawn_multiple", "MPI_Comm_get_parent", "MPI_Comm_accept",
        "MPI_Comm_connect", "MPI_Comm_disconnect", "MPI_Comm_join", "MPI_Comm_set_name",
        "MPI_Comm_get_name", "MPI_Open_port", "MPI_Close_port", "MPI_Lookup_name",
        "MPI_Publish_name", "MPI_Unpublish_name",
        "MPI_Dist_graph_create_adjacent or MPI_Dist_graph_neighbors_count",
        "MPI_Dist_graph_create",
    ]),
    (218, &[
        "MPI_Dist_graph_neighbors", "MPI_Mprobe", "MPI_Mrecv", "MPI_Improbe", "MPI_Imrecv",
        "MPI_Comm_create_group",
    ]),
    (225, &[
        "MPI_Comm_dup_with_info or MPI_Comm_idup", "MPI_Comm_dup_with_info", "MPI_Comm_set_info",
        "MPI_Comm_get_info",
    ]),
    (250, &["MPE_Isend_waited", "MPE_Irecv_waited", "MPE_Imrecv_waited"]),
    (280, &[BUFFER_WRITE]),
];
