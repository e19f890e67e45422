//! The events of a [`Machine`] as a perf.data or trace.dat file, from a little-endian 64-bit kernel.

use super::sched::{Event, Machine, Task, What};

const CPUS: usize = 4;
const PAGE_BYTES: usize = 4096;

/// How many bytes of one CPU's buffer perf copies at a time.
const PERF_BUFFER_BYTES: usize = 256 << 10;

/// Appends little-endian numbers to a `Vec<u8>`.
macro_rules! put {
    ($out:expr; $($number:expr),* $(,)?) => {{ $($out.extend_from_slice(&$number.to_le_bytes());)* }};
}

/// A field's declaration and its size.
type Field = (&'static str, usize);

const COMMON: [Field; 4] = [
    ("unsigned short common_type", 2),
    ("unsigned char common_flags", 1),
    ("unsigned char common_preempt_count", 1),
    ("int common_pid", 4),
];
const WAKEUP: &[Field] =
    &[("char comm[16]", 16), ("int pid", 4), ("int prio", 4), ("int target_cpu", 4)];

/// The name and the fields of each event. Its number is its place here, from 1.
const FORMATS: [(&str, &[Field]); 6] = [
    (
        "sched_switch",
        &[
            ("char prev_comm[16]", 16),
            ("int prev_pid", 4),
            ("int prev_prio", 4),
            ("long prev_state", 8),
            ("char next_comm[16]", 16),
            ("int next_pid", 4),
            ("int next_prio", 4),
        ],
    ),
    ("sched_waking", WAKEUP),
    ("sched_wakeup", WAKEUP),
    ("sched_stat_runtime", &[("char comm[16]", 16), ("int pid", 4), ("u64 runtime", 8)]),
    (
        "sched_migrate_task",
        &[
            ("char comm[16]", 16),
            ("int pid", 4),
            ("int prio", 4),
            ("int orig_cpu", 4),
            ("int dest_cpu", 4),
        ],
    ),
    ("sched_note", &[("__data_loc char[] text", 4)]),
];
const STATES: &str = r#"print fmt: "%s%s", REC->prev_state & 255 ? __print_flags(REC->prev_state & 255, "|", { 1, "S" }, { 2, "D" }) : "R", REC->prev_state & 256 ? "+" : """#;

fn declarations(fields: impl IntoIterator<Item = Field>) -> String {
    let mut end = 0;
    let declare = |(declaration, size): Field| {
        end += size;
        let is_signed = u8::from(!declaration.starts_with('u'));
        format!(
            "\tfield:{declaration};\toffset:{};\tsize:{size};\tsigned:{is_signed};\n",
            end - size
        )
    };
    fields.into_iter().map(declare).collect()
}

fn put_blob(out: &mut Vec<u8>, text: &str) {
    put!(out; text.len() as u64);
    out.extend(text.bytes());
}

fn tracing_header(version: &str) -> Vec<u8> {
    let mut out = format!("\x17\x08Dtracing{version}\0\0\x08\0\x10\0\0header_page\0").into_bytes();
    put_blob(
        &mut out,
        &declarations([("u64 timestamp", 8), ("local_t commit", 8), ("char data", 4080)]),
    );
    out.extend(b"header_event\0");
    put!(out; 0u64, 0u32, 1u32);
    out.extend(b"sched\0");
    put!(out; FORMATS.len() as u32);
    for ((name, fields), id) in FORMATS.into_iter().zip(1..) {
        let fields = declarations(COMMON.into_iter().chain(fields.iter().copied()));
        put_blob(&mut out, &format!("name: {name}\nID: {id}\nformat:\n{fields}\n{STATES}\n"));
    }
    put!(out; 0u32, 0u32, 0u64);
    out
}

/// The kernel's record of `event`, padded to a multiple of 4 bytes.
fn record(event: &Event) -> Vec<u8> {
    let mut out = vec![0, 0, 0x01, 2];
    put!(out; event.current.pid);
    let mut put_task = |task: &Task, numbers: &[i32]| {
        out.extend(task.comm.iter().take(15).chain(&[0; 16]).take(16));
        out.extend([task.pid].iter().chain(numbers).flat_map(|number| number.to_le_bytes()));
    };
    let id = match &event.what {
        What::Switch(prev, state, next) => {
            put_task(prev, &[prev.prio, [256, 1, 2][*state], 0]);
            put_task(next, &[next.prio]);
            1
        }
        What::Waking(task, cpu) | What::Wakeup(task, cpu) => {
            put_task(task, &[task.prio, *cpu as i32]);
            2 + u8::from(matches!(event.what, What::Wakeup(..)))
        }
        What::Runtime(task, nanos) => {
            put_task(task, &[*nanos as i32, 0]);
            4
        }
        What::Migrate(task, from, to) => {
            put_task(task, &[task.prio, *from as i32, *to as i32]);
            5
        }
        What::Other(_, text) => {
            put!(out; 12u16, text.len() as u16 + 1);
            out.extend(text.bytes().chain([0]));
            6
        }
    };
    out[0] = id;
    out.resize(out.len().next_multiple_of(4), 0);
    out
}

/// A trace.dat file of version 6.
pub fn trace_dat(mut machine: Machine, bytes: usize) -> Vec<u8> {
    #[derive(Default)]
    struct Cpu {
        pages: Vec<u8>,
        nanos: u64,
    }
    let mut cpus: [Cpu; CPUS] = Default::default();
    let mut written = 0;
    while written < bytes {
        let event = machine.event();
        let (record, nanos) = (record(&event), event.micros * 1000);
        let Cpu { pages, nanos: last } = &mut cpus[event.cpu as usize];
        if pages.len() + 4 + record.len() > pages.len().next_multiple_of(PAGE_BYTES) {
            pages.resize(pages.len().next_multiple_of(PAGE_BYTES), 0);
            put!(pages; nanos, 0u64);
            *last = nanos;
        }
        let page = pages.len() / PAGE_BYTES * PAGE_BYTES;
        put!(pages; (record.len() as u32 / 4) | (((nanos - *last) as u32) << 5));
        pages.extend(&record);
        let commit = (pages.len() - page - 16) as u64;
        pages[page + 8..][..8].copy_from_slice(&commit.to_le_bytes());
        (*last, written) = (nanos, written + 4 + record.len());
    }
    let mut out = tracing_header("6");
    put!(out; CPUS as u32);
    out.extend(b"flyrecord\0");
    let mut offset = (out.len() + 16 * CPUS).next_multiple_of(PAGE_BYTES);
    for cpu in &mut cpus {
        cpu.pages.resize(cpu.pages.len().next_multiple_of(PAGE_BYTES), 0);
        put!(out; offset as u64, cpu.pages.len() as u64);
        offset += cpu.pages.len();
    }
    out.resize(out.len().next_multiple_of(PAGE_BYTES), 0);
    cpus.iter().for_each(|cpu| out.extend(&cpu.pages));
    out
}

/// A perf.data file, with one attribute for each event.
pub fn perf_data(mut machine: Machine, bytes: usize) -> Vec<u8> {
    const ATTRIBUTE_BYTES: usize = 128;
    /// The identifier, the instruction, the thread, the time, the CPU, the period and the record.
    const SAMPLE_TYPE: u64 = 0x1_0587;
    const SAMPLE_ID_ALL: u64 = 1 << 18;
    let ids = 104;
    let attributes = ids + 8 * FORMATS.len();
    let data = attributes + (ATTRIBUTE_BYTES + 16) * FORMATS.len();

    let (mut samples, mut buffers) = (vec![], [const { Vec::<u8>::new() }; CPUS]);
    while samples.len() < bytes {
        let round_bytes = PERF_BUFFER_BYTES.min(bytes / CPUS);
        while buffers.iter().all(|buffer| buffer.len() < round_bytes) {
            let event = machine.event();
            let (mut record, tid) = (record(&event), event.current.pid);
            record.resize((record.len() + 4).next_multiple_of(8) - 4, 0);
            let buffer = &mut buffers[event.cpu as usize];
            put!(buffer; 9u32, 1u16, 60 + record.len() as u16, u64::from(record[0]), 0u64, tid, tid);
            put!(buffer; event.micros * 1000, u64::from(event.cpu), 1u64, record.len() as u32);
            buffer.extend(record);
        }
        buffers.iter_mut().for_each(|buffer| samples.append(buffer));
        put!(samples; 68u32, 0u16, 8u16);
    }

    let mut out = b"PERFILE2".to_vec();
    put!(out; 104u64, ATTRIBUTE_BYTES as u64 + 16, attributes as u64, (data - attributes) as u64);
    put!(out; data as u64, samples.len() as u64, 0u128, 1u128 << 1, 0u128);
    (1..=FORMATS.len() as u64).for_each(|id| put!(out; id));
    for id in 1..=FORMATS.len() as u64 {
        put!(out; 2u32, ATTRIBUTE_BYTES as u32, id, 1u64, SAMPLE_TYPE, 0u64, SAMPLE_ID_ALL);
        out.extend([0; ATTRIBUTE_BYTES - 48]);
        put!(out; ids as u64 + 8 * (id - 1), 8u64);
    }
    out.extend(samples);
    let (tracing, after_table) = (tracing_header("0.6"), out.len() as u64 + 16);
    put!(out; after_table, tracing.len() as u64);
    out.extend(tracing);
    out
}
