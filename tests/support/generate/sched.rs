//! An imaginary machine's scheduler, printed in each dialect with the tools' own format strings.

use std::io::Write;

use fastrand::Rng;

const CPUS: usize = 4;

pub const ORDINARY_NAMES: [&str; 12] = [
    "Web Content",
    "kworker/u8:2",
    "rcu_preempt",
    "bash",
    "Binder:123_4",
    "jbd2/vda1-8",
    "cc1plus",
    "tokio-runtime-w",
    "pool-1-thread-1",
    "sshd",
    "GC Thread#0",
    "irq/24-audio",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Tracefs,
    TracefsTgid,
    TracefsFields,
    Latency,
    Graph,
    TraceCmd,
    TraceCmdRaw,
    TraceCmdInstance,
    Perf,
    PerfCompact,
    PerfNoCpu,
    PerfStacks,
    Harmony,
}

use Dialect::*;

pub const DIALECTS: [Dialect; 13] = [
    Tracefs,
    TracefsTgid,
    TracefsFields,
    Latency,
    Graph,
    TraceCmd,
    TraceCmdRaw,
    TraceCmdInstance,
    Perf,
    PerfCompact,
    PerfNoCpu,
    PerfStacks,
    Harmony,
];

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub comm: Vec<u8>,
    pub pid: i32,
    pub prio: i32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum What {
    /// The previous task, the number of its state, and the next task.
    Switch(Task, usize, Task),
    Waking(Task, u32),
    Wakeup(Task, u32),
    Runtime(Task, u64),
    Migrate(Task, u32, u32),
    Other(String, String),
}

#[derive(Clone, Debug)]
pub struct Event {
    pub micros: u64,
    pub cpu: u32,
    pub current: Task,
    pub what: What,
}

/// Threads that sleep, wake and preempt each other, with no break in any CPU's chain.
pub struct Machine {
    rng: Rng,
    micros: u64,
    running: [Task; CPUS],
    runnable: Vec<Task>,
    sleeping: Vec<Task>,
    /// Events that are decided but not yet given. The last is the next.
    queued: Vec<(usize, Task, What)>,
    /// The share of events that are not the scheduler's, in percent.
    others: u8,
}

fn idle(cpu: usize) -> Task {
    Task { comm: format!("swapper/{cpu}").into(), pid: 0, prio: 120 }
}

impl Machine {
    pub fn new(seed: u64, names: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let mut rng = Rng::with_seed(seed);
        let task = |(index, comm)| {
            let pid = 1 + index + 64 * [0, rng.i32(0..16), rng.i32(0..4000)][rng.usize(..3)];
            Task { comm, pid, prio: [120, 120, 120, 120, 100, 139, 49, -1][rng.usize(..8)] }
        };
        let sleeping = (0..64).zip(names).map(task).collect();
        let running = std::array::from_fn(idle);
        Self {
            rng,
            micros: 16_000_000,
            running,
            runnable: vec![],
            sleeping,
            queued: vec![],
            others: 8,
        }
    }

    pub fn ordinary(seed: u64) -> Self {
        Self::new(seed, ORDINARY_NAMES.iter().cycle().take(36).map(|name| name.as_bytes().into()))
    }

    pub fn with_others(self, others: u8) -> Self {
        Self { others, ..self }
    }

    fn plan(&mut self) {
        let rng = &mut self.rng;
        let cpu = rng.usize(..CPUS);
        let current = self.running[cpu].clone();
        let mut plan = vec![];
        if rng.u8(..100) < self.others {
            plan.push(match rng.u8(..3) {
                0 => What::Other(
                    "irq_handler_entry".into(),
                    format!("irq={} name=virtio1-req.0", rng.u8(..40)),
                ),
                1 => What::Other("cpu_idle".into(), format!("state={} cpu_id={cpu}", rng.u8(..4))),
                _ => What::Other(
                    "tracing_mark_write".into(),
                    format!("B|{}|Choreographer#doFrame", rng.u16(..)),
                ),
            });
        } else if self.runnable.len() < 3 && !self.sleeping.is_empty() && rng.bool() {
            let (task, target) =
                (self.sleeping.swap_remove(rng.usize(..self.sleeping.len())), rng.u32(..4));
            plan.push(What::Waking(task.clone(), target));
            plan.extend(
                (rng.u8(..6) == 0).then(|| What::Migrate(task.clone(), cpu as u32, target)),
            );
            plan.push(What::Wakeup(task.clone(), target));
            self.runnable.push(task);
        } else if current.pid != 0 || !self.runnable.is_empty() {
            let next = if self.runnable.is_empty() { idle(cpu) } else { self.runnable.remove(0) };
            let state = if current.pid == 0 { 0 } else { [0, 1, 1, 1, 2][rng.usize(..5)] };
            if current.pid != 0 {
                plan.push(What::Runtime(current.clone(), rng.u64(1000..4_000_000)));
                if state == 0 { &mut self.runnable } else { &mut self.sleeping }
                    .push(current.clone());
            }
            plan.push(What::Switch(current.clone(), state, next.clone()));
            self.running[cpu] = next;
        }
        self.queued.extend(plan.into_iter().rev().map(|what| (cpu, current.clone(), what)));
    }

    pub fn event(&mut self) -> Event {
        while self.queued.is_empty() {
            self.plan();
        }
        let (cpu, current, what) = self.queued.pop().unwrap();
        self.micros += self.rng.u64(1..200);
        Event { micros: self.micros, cpu: cpu as u32, current, what }
    }

    pub fn text(mut self, dialect: Dialect, bytes: usize) -> Vec<u8> {
        let mut out = Vec::with_capacity(bytes + 4096);
        while out.len() < bytes {
            print(&mut out, dialect, &self.event());
        }
        out
    }
}

/// A trace of ordinary threads.
pub fn text(seed: u64, dialect: Dialect, bytes: usize) -> Vec<u8> {
    Machine::ordinary(seed).text(dialect, bytes)
}

/// Appends `format`, with the next of the names in place of each `@`.
fn with_names(out: &mut Vec<u8>, format: &str, names: &[&[u8]]) {
    for (index, piece) in format.split('@').enumerate() {
        out.extend_from_slice(if index == 0 { b"" } else { names[index - 1] });
        out.extend_from_slice(piece.as_bytes());
    }
}

pub fn print(out: &mut Vec<u8>, dialect: Dialect, event: &Event) {
    let Event { micros, cpu, current: Task { comm, pid, .. }, what } = event;
    let name = match what {
        What::Switch(..) => "sched_switch",
        What::Waking(..) => "sched_waking",
        What::Wakeup(..) => "sched_wakeup",
        What::Runtime(..) => "sched_stat_runtime",
        What::Migrate(..) => "sched_migrate_task",
        What::Other(name, _) => name,
    };
    let time = format!("{:5}.{:06}", micros / 1_000_000, micros % 1_000_000);
    let label = format!("{name}:");
    let perf = format!("{:>26} ", format!("sched:{label}"));
    let (width, header) = match dialect {
        Tracefs | TracefsFields => (16, format!("@-{pid:<7} [{cpu:03}] d..2. {time}: {label} ")),
        TracefsTgid | Harmony => {
            (16, format!("@-{pid:<7} ({pid:7}) [{cpu:03}] d.h2 {time}: {label} "))
        }
        Latency => (8, format!("@-{pid:<7} {cpu:3}d..2. {micros:4}us+: {label} ")),
        Graph => (0, format!("@{time} |   {cpu})               |  /* {label} ")),
        TraceCmd => (16, format!("@-{pid:<5} [{cpu:03}] {time}: {label:<21} ")),
        TraceCmdRaw => (16, format!("@-{pid:<5} [{cpu:03}]-0x1 {time}: {label:<21}  ")),
        TraceCmdInstance => (16, format!("  sw: @-{pid:<5} [{cpu:03}] {time}: {label:<21} ")),
        Perf | PerfCompact => (16, format!("@ {pid:5} [{cpu:03}] {time}: {perf}")),
        PerfNoCpu => (16, format!("@ {pid:5}/{pid:<5} {time}000: {:10} {perf}", 1)),
        PerfStacks => (0, format!("@ {pid:5} [{cpu:03}] {time}: {perf}")),
    };
    let shown = match dialect {
        Graph => &[][..],
        Latency => &comm[..comm.len().min(8)],
        // trace-cmd's table of names has a line for each.
        TraceCmd | TraceCmdRaw | TraceCmdInstance if comm.contains(&b'\n') => b"<...>",
        _ => comm,
    };
    with_names(
        out,
        &header,
        &[&[&vec![b' '; usize::saturating_sub(width, shown.len())], shown].concat()],
    );
    payload(out, dialect, what);
    match dialect {
        Graph => out.extend(b" */"),
        Harmony if matches!(what, What::Switch(..)) => out.extend(b" next_info=3fff,89,3,0,0,0\r"),
        Harmony => out.push(b'\r'),
        PerfStacks => {
            for depth in 0..3 + micros % 12 {
                let symbol = ["__schedule", "do_syscall_64", "entry_SYSCALL_64_after_hwframe"]
                    [depth as usize % 3];
                let address = 0xffff_ffff_81a5_df78 + depth;
                write!(out, "\n\t{address:16x} {symbol}+{:#x} ([kernel.kallsyms])", 7 + 90 * depth)
                    .unwrap();
            }
            out.push(b'\n');
        }
        _ => {}
    }
    out.push(b'\n');
}

pub fn payload(out: &mut Vec<u8>, dialect: Dialect, what: &What) {
    let is_compact = matches!(dialect, TraceCmd | TraceCmdInstance | PerfCompact | PerfNoCpu);
    let is_raw = matches!(dialect, TraceCmdRaw | TracefsFields);
    let n =
        |it: i32| if dialect == TracefsFields { format!("{it:#x} ({it})") } else { it.to_string() };
    let keyed = |it: &Task| format!("comm=@ pid={} prio={}", n(it.pid), n(it.prio));
    let (format, tasks) = match what {
        What::Switch(prev, state, next) if is_compact => {
            let state = ["R", "S", "D"][*state];
            (
                format!(
                    "@:{} [{}] {state} ==> @:{} [{}]",
                    prev.pid, prev.prio, next.pid, next.prio
                ),
                vec![prev, next],
            )
        }
        What::Switch(prev, state, next) => {
            let state =
                if is_raw { n(*state as i32) } else { format!("{} ==>", ["R+", "S", "D"][*state]) };
            let [a, b, c, d] = [prev.pid, prev.prio, next.pid, next.prio].map(n);
            let format = format!(
                "prev_comm=@ prev_pid={a} prev_prio={b} prev_state={state} next_comm=@ next_pid={c} next_prio={d}"
            );
            (format, vec![prev, next])
        }
        What::Wakeup(it, cpu) if is_compact => {
            (format!("@:{} [{}] CPU:{cpu:03}", it.pid, it.prio as u32), vec![it])
        }
        What::Waking(it, cpu) | What::Wakeup(it, cpu) => {
            (format!("{} target_cpu={cpu:03}", keyed(it)), vec![it])
        }
        What::Migrate(it, from, to) => {
            (format!("{} orig_cpu={from} dest_cpu={to}", keyed(it)), vec![it])
        }
        What::Runtime(it, nanos) => {
            let (unit, total) = (if is_raw { "" } else { " [ns]" }, 3_700_000_000 + 997 * nanos);
            (
                format!("comm=@ pid={} runtime={nanos}{unit} vruntime={total}{unit}", n(it.pid)),
                vec![it],
            )
        }
        What::Other(_, text) => (text.clone(), vec![]),
    };
    with_names(out, &format, &tasks.iter().map(|task| &task.comm[..]).collect::<Vec<_>>());
}
