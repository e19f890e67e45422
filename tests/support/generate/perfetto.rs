//! Perfetto traces: a writer of messages, and the events of a [`Machine`] in the compact form.

use super::sched::{Event, Machine, Task, What};

const CPUS: usize = 4;

/// How many events the writer takes from the kernel before it writes a bundle for each CPU.
const ROUND_EVENTS: usize = 4000;

/// The kernel's numbers for a machine's states: `R+`, `S` and `D`.
const STATES: [i64; 3] = [256, 1, 2];

/// A protobuf message.
#[derive(Clone, Default)]
pub struct Message(pub Vec<u8>);

fn put_varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Message {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn number(mut self, field: u64, number: impl Into<i64>) -> Self {
        put_varint(&mut self.0, field << 3);
        put_varint(&mut self.0, number.into() as u64);
        self
    }

    pub fn bytes(mut self, field: u64, bytes: impl AsRef<[u8]>) -> Self {
        put_varint(&mut self.0, field << 3 | 2);
        put_varint(&mut self.0, bytes.as_ref().len() as u64);
        self.0.extend(bytes.as_ref());
        self
    }

    pub fn packed(self, field: u64, numbers: impl IntoIterator<Item = i64>) -> Self {
        let mut packed = vec![];
        numbers.into_iter().for_each(|number| put_varint(&mut packed, number as u64));
        self.bytes(field, packed)
    }

    /// Adds an event to a bundle. `field` says which it is.
    pub fn event(self, nanos: i64, tid: i32, field: u64, body: Self) -> Self {
        self.bytes(2, Self::new().number(1, nanos).number(2, tid).bytes(field, body))
    }
}

/// A file of `packets`.
pub fn trace(packets: impl IntoIterator<Item = Message>) -> Vec<u8> {
    packets.into_iter().fold(Message::new(), |trace, packet| trace.bytes(1, packet)).0
}

/// A packet that names the kernel's release.
pub fn system(release: &str) -> Message {
    Message::new().bytes(45, Message::new().bytes(1, Message::new().bytes(3, release)))
}

pub fn compact(mut machine: Machine, bytes: usize) -> Vec<u8> {
    let mut out = trace([system("6.1.0")]);
    while out.len() < bytes {
        let mut cpus: [Vec<Event>; CPUS] = Default::default();
        for event in (0..ROUND_EVENTS.min(bytes / 20 + 1)).map(|_| machine.event()) {
            cpus[event.cpu as usize].push(event);
        }
        let packet = |(events, cpu): (&Vec<_>, _)| {
            Message::new().bytes(1, bundle(cpu, events)).number(10, 2)
        };
        out.extend(trace(cpus.iter().zip(0..).map(packet)));
    }
    out
}

/// One event in the compact form. `detail` is a switch's state or a waking's CPU.
struct Row<'a> {
    nanos: i64,
    task: &'a Task,
    detail: i64,
}

fn bundle(cpu: u32, events: &[Event]) -> Message {
    let (mut bundle, mut switches, mut wakings) = (Message::new().number(1, cpu), vec![], vec![]);
    let of_task =
        |it: &Task| Message::new().bytes(1, &it.comm).number(2, it.pid).number(3, it.prio);
    for Event { micros, current, what, .. } in events {
        let (nanos, tid) = (*micros as i64 * 1000, current.pid);
        match what {
            What::Switch(_, state, task) => {
                switches.push(Row { nanos, task, detail: STATES[*state] })
            }
            What::Waking(task, cpu) => wakings.push(Row { nanos, task, detail: (*cpu).into() }),
            What::Wakeup(task, cpu) => {
                bundle = bundle.event(nanos, tid, 17, of_task(task).number(5, *cpu))
            }
            What::Migrate(task, from, to) => {
                bundle =
                    bundle.event(nanos, tid, 491, of_task(task).number(4, *from).number(5, *to))
            }
            What::Runtime(task, runtime) => {
                let named = |name| Message::new().bytes(1, name);
                let generic = named("sched_stat_runtime")
                    .bytes(2, named("comm").bytes(3, &task.comm))
                    .bytes(2, named("pid").number(4, task.pid))
                    .bytes(2, named("runtime").number(5, *runtime as i64));
                bundle = bundle.event(nanos, tid, 327, generic)
            }
            What::Other(_, text) => {
                bundle = bundle.event(nanos, tid, 3, Message::new().bytes(2, text))
            }
        }
    }
    let mut names: Vec<_> = switches.iter().chain(&wakings).map(|row| &row.task.comm).collect();
    names.sort();
    names.dedup();
    let mut compact = names.iter().fold(Message::new(), |compact, name| compact.bytes(5, name));
    for (rows, [time, detail, pid, prio, comm]) in
        [(switches, [1, 2, 3, 4, 6]), (wakings, [7, 9, 8, 10, 11])]
    {
        let before = [0].into_iter().chain(rows.iter().map(|row| row.nanos));
        compact = compact
            .packed(time, rows.iter().zip(before).map(|(row, before)| row.nanos - before))
            .packed(detail, rows.iter().map(|row| row.detail))
            .packed(pid, rows.iter().map(|row| row.task.pid.into()))
            .packed(prio, rows.iter().map(|row| row.task.prio.into()))
            .packed(
                comm,
                rows.iter().map(|row| names.binary_search(&&row.task.comm).unwrap() as i64),
            );
    }
    bundle.bytes(4, compact)
}
