//! Profile text, SLOG-1 and SLOG-2.

use fastrand::Rng;
use tracenom::slog::Bebits;

use super::mpi::{Job, RANKS, SOLVE, STATES, Step};
use super::{put, put_text};

const ARGUMENTS: [&str; 5] = ["tag", "bytes", "commID", "request", "seqID"];

/// A line of version 0.9, as the C writer pads it.
fn profile_line(out: &mut Vec<u8>, intvltype: usize, class: &str, label: &str, arguments: usize) {
    let mut cell = |text: &str, padding: u8| {
        out.extend(
            text.bytes().chain([0]).chain(std::iter::repeat(padding)).take(34).chain([b'\t']),
        );
    };
    [&intvltype.to_string(), "3"].into_iter().for_each(|number| cell(number, b' '));
    [class, label, "SteelBlue2"].into_iter().for_each(|text| cell(text, 0));
    cell(if arguments == 0 { "0" } else { "1" }, b' ');
    if arguments > 0 {
        cell(&arguments.to_string(), b' ');
        ARGUMENTS[..arguments].iter().for_each(|label| cell(label, b' '));
    }
    out.push(b'\n');
}

pub fn profile(seed: u64, bytes: usize) -> Vec<u8> {
    let (mut rng, mut out) = (Rng::with_seed(seed), vec![]);
    while out.len() < bytes {
        let (class, label) =
            (["state", "MPI_state", "User_Marker"][rng.usize(..3)], STATES[rng.usize(..6)]);
        profile_line(&mut out, rng.usize(..11_000), class, label, rng.usize(..9).saturating_sub(4));
    }
    out
}

/// An interval or a message of the job: its kind, its times, and its ranks.
struct Interval {
    kind: usize,
    times: [f64; 2],
    ranks: [i32; 2],
    values: [i32; 5],
}

const MESSAGE: usize = STATES.len();
const MARK: usize = MESSAGE + 1;

/// The next thing to end.
fn interval(job: &mut Job) -> Interval {
    loop {
        let (time, rank, step) = job.step();
        let mut values = std::array::from_fn(|_| job.rng.i32(0..100_000));
        let (kind, start, from) = match step {
            Step::End(state, since) => (state, since, rank),
            Step::Mark => (MARK, time, rank),
            Step::Receive { from, tag, size, sent } => {
                (values[0], values[1]) = (tag, size);
                (MESSAGE, sent, from)
            }
            Step::Start(_) | Step::Send { .. } => continue,
        };
        return Interval { kind, times: [start, time], ranks: [from, rank], values };
    }
}

/// The bytes of some records, and their count.
type Sector = (Vec<u8>, u32);

/// Version 0.9, in order of end time. A record that spans frames is stored in each of them.
pub fn slog1(seed: u64, bytes: usize, frame_size: usize) -> Vec<u8> {
    slog1_of(Job::new(seed), bytes, frame_size)
}

pub fn slog1_of(mut job: Job, bytes: usize, frame_size: usize) -> Vec<u8> {
    const COUNTS: [usize; 8] = [3, 5, 2, 0, 4, 0, 2, 0];
    // Each frame's start, and its sectors `cur`, `inc`, `pas` and `out`.
    let mut frames: Vec<(f64, [Sector; 4])> = vec![Default::default()];
    let mut last_end = 0.0;
    loop {
        let Interval { kind, times: [start, end], ranks, values } = interval(&mut job);
        let mut record = vec![0; 2];
        let rectype: u16 = if kind == MESSAGE {
            192
        } else if kind == MARK {
            0
        } else {
            64
        };
        put!(record; rectype, kind as u16, 3_u8, start, end - start);
        for rank in &ranks[..if kind == MESSAGE { 2 } else { 1 }] {
            put!(record; *rank as u16, 0_u8, 0_u32);
        }
        put!(record; 0x1000_0000_u32);
        let count = if kind == MARK { job.rng.usize(..4) } else { COUNTS[kind] };
        if kind == MARK {
            put!(record; count as u16);
        }
        values[..count].iter().for_each(|value| put!(record; value));
        let size = (record.len() as u16).to_be_bytes();
        record[..2].copy_from_slice(&size);

        // The reserve is for the copies of records that have yet to end.
        let used: usize = frames[frames.len() - 1].1.iter().map(|(bytes, _)| bytes.len()).sum();
        if used + 4096 > frame_size {
            if frames.len() * frame_size >= bytes {
                break;
            }
            frames.push((last_end, Default::default()));
        }
        let (first, last) =
            (frames.partition_point(|(from, _)| *from <= start) - 1, frames.len() - 1);
        for (index, (_, sectors)) in frames.iter_mut().enumerate().skip(first) {
            let sector = &mut sectors
                [[[2, 1], [3, 0]][usize::from(index == first)][usize::from(index == last)]];
            sector.0.extend_from_slice(&record);
            sector.1 += 1;
        }
        last_end = end;
    }

    let mut tables = vec![];
    put!(tables; RANKS as u32);
    (0..RANKS as u32).for_each(|rank| put!(tables; rank as u16, 0_u32, 1000 + rank, 0_u32, rank));
    let profile = 74 + tables.len();
    put!(tables; COUNTS.len() as u32);
    for (kind, label) in STATES.iter().chain(&["forward arrow", "mark"]).enumerate() {
        profile_line(&mut tables, kind, "state", label, COUNTS[kind]);
    }
    let definitions = 74 + tables.len();
    put!(tables; COUNTS.len() as u32);
    (0_u16..).zip(COUNTS).for_each(|(kind, count)| put!(tables; kind, 3_u8, 0_u16, count as u16));
    let directory = 74 + tables.len();
    let offset = |frame: usize| (directory + 20 + 24 * frames.len() + frame * frame_size) as u64;

    let mut out = vec![];
    put!(out; 0_u32, 9_u32, frame_size as u32, 0_u32, frames.len() as u32, 0_u16, 1_u16, 0_u16);
    put!(out; offset(frames.len()), 0_u64, profile as u64, 74_u64, definitions as u64, directory as u64);
    out.extend(tables);
    put!(out; 0_u128, frames.len() as u32);
    for (index, (start, _)) in frames.iter().enumerate() {
        put!(out; offset(index), start, frames.get(index + 1).map_or(last_end, |next| next.0));
    }
    for (index, (_, sectors)) in frames.iter().enumerate() {
        sectors.iter().for_each(|(bytes, count)| put!(out; bytes.len() as u32, count));
        sectors.iter().for_each(|(bytes, _)| out.extend_from_slice(bytes));
        assert!(out.len() as u64 <= offset(index + 1), "the frame overflows");
        out.resize(offset(index + 1) as usize, 0x5a);
    }
    put!(out; 0_u64);
    out
}

/// Version 0.9 with one frame, from the pieces of one thread: an index into `STATES`, and two times.
pub fn pieces(pieces: &[(u16, Bebits, [f64; 2])]) -> Vec<u8> {
    const RECORD_BYTES: u16 = 34;
    let mut tables = vec![];
    put!(tables; STATES.len() as u32);
    (0..).zip(STATES).for_each(|(kind, label)| profile_line(&mut tables, kind, "state", label, 0));
    let definitions = 74 + tables.len() as u64;
    put!(tables; 4 * STATES.len() as u32);
    for kind in 0..STATES.len() as u16 {
        (0..4_u8).for_each(|bebits| put!(tables; kind, bebits, 0_u32));
    }
    let directory = 74 + tables.len() as u64;
    let (frame, bytes) = (directory + 44, u32::from(RECORD_BYTES) * pieces.len() as u32);

    let mut out = vec![];
    put!(out; 0_u32, 9_u32, 32 + bytes, 0_u32, 1_u32, 0_u16, 1_u16, 0_u16);
    put!(out; 0_u128, 74_u64, 0_u64, definitions, directory);
    out.extend(tables);
    put!(out; 0_u128, 1_u32, frame, 0_f64, pieces.last().map_or(0.0, |it| it.2[1]));
    put!(out; bytes, pieces.len() as u32, 0_u128, 0_u64);
    for &(kind, bebits, [start, end]) in pieces {
        put!(out; RECORD_BYTES, 64_u16, kind, bebits as u8, start, end - start, 0_u16, 0_u8, 0_u64);
    }
    out
}

/// A node of SLOG-2 that is being filled.
#[derive(Default)]
struct Node {
    start: f64,
    /// The start and the bytes of each drawable, in the lists "nestless" and "nestable".
    lists: [Vec<(f64, Vec<u8>)>; 2],
    children: Vec<Vec<u8>>,
}

fn put_string(out: &mut Vec<u8>, text: &str) {
    put!(out; text.len() as i16);
    put_text(out, text, text.len());
}

fn put_primitive(out: &mut Vec<u8>, it: &Interval) {
    let values = &it.values[..if matches!(it.kind, MESSAGE | SOLVE) { 2 } else { 0 }];
    put!(out; it.kind as i32, 4 * values.len() as i16);
    values.iter().for_each(|value| put!(out; value));
    let vertices = if it.kind == MARK { 1 } else { 2 };
    put!(out; vertices as i16);
    (0..vertices).for_each(|index| put!(out; it.times[index], it.ranks[index]));
}

/// Version 2.0.6: a binary tree, with each drawable in the lowest node that had begun by its start.
pub fn slog2(seed: u64, bytes: usize, leaf_size: usize) -> Vec<u8> {
    slog2_of(Job::new(seed), bytes, leaf_size)
}

pub fn slog2_of(mut job: Job, bytes: usize, leaf_size: usize) -> Vec<u8> {
    let depth = (bytes / leaf_size).max(1).next_power_of_two().ilog2() as usize;
    let mut path: Vec<Node> = (0..=depth).map(|_| Node::default()).collect();
    let (mut out, mut directory) = (vec![0; 108], vec![]);
    let (mut used, mut root) = (0, vec![]);
    let mut leaf = 0_i32;
    while root.is_empty() {
        let it = interval(&mut job);
        let mut drawable = vec![0];
        if it.kind == MESSAGE && job.rng.u8(..32) == 0 {
            drawable[0] = 1;
            put!(drawable; MESSAGE as i32, 0_i16, 1_i16);
        }
        put_primitive(&mut drawable, &it);
        used += drawable.len();
        let [start, end] = it.times;
        let node = path.iter_mut().find(|node| node.start <= start).unwrap();
        node.lists[usize::from(it.kind < MESSAGE || drawable[0] == 1)].push((start, drawable));
        if used < leaf_size {
            continue;
        }
        let is_last = out.len() + leaf_size >= bytes || leaf + 1 == 1 << depth;
        for level in 0..=if is_last { depth } else { leaf.trailing_ones() as usize } {
            let mut node =
                std::mem::replace(&mut path[level], Node { start: end, ..Node::default() });
            let mut body = vec![];
            for list in &mut node.lists {
                list.sort_by(|a, b| a.0.total_cmp(&b.0));
                put!(body; list.len() as i32);
                list.iter().for_each(|(_, drawable)| body.extend_from_slice(drawable));
            }
            put!(body; node.children.len() as i32);
            body.extend(node.children.concat());
            let (mut span, mut id, mut pointer) = (vec![], vec![], vec![]);
            put!(span; node.start, end);
            put!(id; level as i16, leaf >> level);
            put!(pointer; out.len() as i64, 34 + body.len() as i32);
            let mut entry = [&span[..], &id, &pointer].concat();
            out.extend([&entry[..], &body].concat());
            directory.push([&id[..], &span, &pointer].concat());
            // No shadow of arrows, and one of states for each rank.
            put!(entry; 0_i32, RANKS as i32);
            for rank in 0..RANKS as i32 {
                put!(entry; -3_i32, 0_i16, 2_i16, start, rank, end, rank, start, end, 9_i64);
                put!(entry; 1_i32, 0_i32, 0.5_f32, 0.25_f32, 9_i64);
            }
            match path.get_mut(level + 1) {
                Some(parent) => parent.children.push(entry),
                None => root = pointer,
            }
        }
        (leaf, used) = (leaf + 1, 0);
    }

    let (mut categories, mut maps) = (vec![], vec![]);
    put!(categories; MARK as i32 + 1);
    for (index, name) in STATES.iter().chain(&["message", "mark"]).enumerate() {
        put!(categories; index as i32);
        put_string(&mut categories, name);
        let topology: i32 = if index == MARK {
            0
        } else if index == MESSAGE {
            2
        } else {
            1
        };
        let keys =
            if matches!(index, MESSAGE | SOLVE) { &["msg_tag=", ", msg_size="][..] } else { &[] };
        put!(categories; topology, u32::MAX, 1_u8, 1_i8, keys.len() as i16);
        keys.iter().for_each(|key| put_string(&mut categories, key));
        put_string(&mut categories, &"d".repeat(keys.len()));
        put!(categories; 0_i16, 0_u128);
    }
    put!(maps; 1_i32);
    put_string(&mut maps, "Identity Map");
    put!(maps; 1_i32);
    put_string(&mut maps, "LineID");
    put!(maps; RANKS as i32);
    (0..RANKS as i32).for_each(|rank| put!(maps; rank, rank));
    put!(maps; 0_i16);
    let directory = [(directory.len() as i32).to_be_bytes().to_vec(), directory.concat()].concat();
    let [categories, maps, directory] = [categories, maps, directory].map(|table| {
        let mut pointer = vec![];
        put!(pointer; out.len() as i64, table.len() as i32);
        out.extend(table);
        pointer
    });
    let mut header = vec![];
    put_string(&mut header, "SLOG 2.0.6");
    put!(header; 2_i16, leaf_size as i32, depth as i16, 0_i32);
    header.extend([categories, vec![0; 12], maps, root, directory].concat());
    out[..header.len()].copy_from_slice(&header);
    out
}

/// A SLOG-2 file with no tables and one node, whose `count` states each have `info`.
pub fn slog2_node(count: i32, info: &[u8]) -> Vec<u8> {
    let (mut body, mut out) = (vec![], vec![]);
    put!(body; 0_i32, count);
    for _ in 0..count {
        put!(body; 0_u8, 1_i32, info.len() as i16);
        body.extend_from_slice(info);
        put!(body; 2_i16, 0.0_f64, 0_i32, 1.0_f64, 0_i32);
    }
    put!(body; 0_i32);
    let (offset, size) = (108_i64, 34 + body.len() as i32);
    put_string(&mut out, "SLOG 2.0.6");
    put!(out; 2_i16, 65536_i32, 0_i16, 0_i32, 0_u32, 0_u128, 0_u128, offset, size);
    out.resize(offset as usize, 0);
    put!(out; 0.0_f64, 1.0_f64, 0_i16, 0_i32, offset, size);
    out.extend(body);
    out
}

/// A SLOG-2 file whose root lists `count` children, in the order of the file. None of them is sound.
pub fn slog2_fan(count: i32) -> Vec<u8> {
    const ROOT_POINTER: usize = 60;
    const EMPTY_NODE_BYTES: i32 = 46;
    const CHILD_BYTES: i32 = 42;
    let (mut out, mut root) = (slog2(1, 2000, 1024), vec![]);
    out.resize(out.len() + count as usize, 0);
    put!(root; out.len() as i64, EMPTY_NODE_BYTES + count * CHILD_BYTES);
    out[ROOT_POINTER..][..root.len()].copy_from_slice(&root);
    put!(out; 0.0_f64, 1.0_f64, 1_i16, 0_i32);
    out.extend(root);
    put!(out; 0_i32, 0_i32, count);
    for child in 0..count {
        put!(out; 0.0_f64, 1.0_f64, 0_i16, child, 108 + i64::from(child), EMPTY_NODE_BYTES, 0_u64);
    }
    out
}
