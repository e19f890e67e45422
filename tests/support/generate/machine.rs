//! A small model of a scheduler, which writes the tracefs text of a whole recording.
//!
//! Threads sleep, are woken, run for a slice, are preempted, and are moved by a load balancer.

use std::collections::VecDeque;
use std::fmt::Write;

use fastrand::Rng;

pub const CPUS: usize = 4;
const THREADS: usize = 14;
const FIRST_TID: usize = 100;

#[derive(Default)]
struct Cpu {
    running: Option<usize>,
    queue: VecDeque<usize>,
}

struct Machine {
    rng: Rng,
    text: String,
    micros: u64,
    cpus: [Cpu; CPUS],
    /// The sleeping threads, and the CPU that each thread was last on.
    asleep: Vec<usize>,
    last_cpu: [usize; THREADS],
}

/// A recording of about `events` events.
pub fn recording(seed: u64, events: usize) -> String {
    let mut machine = Machine {
        rng: Rng::with_seed(seed),
        text: String::new(),
        micros: 0,
        cpus: Default::default(),
        asleep: (0..THREADS).collect(),
        last_cpu: std::array::from_fn(|thread| thread % CPUS),
    };
    for _ in 0..events / 2 {
        machine.act();
    }
    let count = machine.text.lines().count();
    format!(
        "# tracer: nop\n# entries-in-buffer/entries-written: {count}/{count}   #P:{CPUS}\n{}",
        machine.text
    )
}

fn tid(thread: Option<usize>) -> usize {
    thread.map_or(0, |thread| FIRST_TID + thread)
}

impl Machine {
    fn act(&mut self) {
        let cpu = self.rng.usize(..CPUS);
        self.micros += self.rng.u64(10..400);
        match self.rng.u8(..20) {
            0..9 => self.wake(cpu),
            9..16 if self.cpus[cpu].running.is_some() => self.switch(cpu, "S"),
            16..19 if !self.cpus[cpu].queue.is_empty() => self.switch(cpu, "R"),
            19 => self.pull(cpu),
            _ => {}
        }
    }

    fn event(&mut self, cpu: usize, body: std::fmt::Arguments<'_>) {
        self.micros += 1;
        let (tid, seconds, micros) =
            (tid(self.cpus[cpu].running), 1 + self.micros / 1_000_000, self.micros % 1_000_000);
        writeln!(self.text, "t{tid}-{tid} [{cpu:03}] d..2. {seconds}.{micros:06}: sched_{body}")
            .unwrap();
    }

    fn about(&mut self, cpu: usize, name: &str, thread: usize, fields: std::fmt::Arguments<'_>) {
        let tid = tid(Some(thread));
        self.event(cpu, format_args!("{name}: comm=t{tid} pid={tid} prio=120 {fields}"));
    }

    fn migrate(&mut self, on: usize, thread: usize, to: usize) {
        let from = std::mem::replace(&mut self.last_cpu[thread], to);
        if from != to {
            self.about(on, "migrate_task", thread, format_args!("orig_cpu={from} dest_cpu={to}"));
        }
    }

    fn wake(&mut self, waker: usize) {
        if self.asleep.is_empty() {
            return;
        }
        let thread = self.asleep.swap_remove(self.rng.usize(..self.asleep.len()));
        let last = self.last_cpu[thread];
        // As in Linux, the thread goes to an idle CPU, or else to its last one or the waker's.
        let is_idle = |cpu: &usize| self.cpus[*cpu].running.is_none();
        let idle = [last, self.rng.usize(..CPUS)].into_iter().find(is_idle);
        let target = idle.unwrap_or(if self.rng.u8(..4) == 0 { waker } else { last });
        self.about(waker, "waking", thread, format_args!("target_cpu={last:03}"));
        self.migrate(waker, thread, target);
        // The kernel finishes some wake-ups on the waker's CPU, and others on the thread's.
        let on = if self.rng.bool() { waker } else { target };
        self.about(on, "wakeup", thread, format_args!("target_cpu={target:03}"));
        self.cpus[target].queue.push_back(thread);
        if self.cpus[target].running.is_none() {
            self.switch(target, "R");
        }
    }

    /// The load balancer on `cpu` takes a waiting thread from one that is busier.
    fn pull(&mut self, cpu: usize) {
        let from = self.rng.usize(..CPUS);
        let load = |cpu: &Cpu| cpu.queue.len() + usize::from(cpu.running.is_some());
        if load(&self.cpus[from]) < load(&self.cpus[cpu]) + 2 {
            return;
        }
        let Some(thread) = self.cpus[from].queue.pop_back() else { return };
        self.migrate(cpu, thread, cpu);
        self.cpus[cpu].queue.push_back(thread);
        if self.cpus[cpu].running.is_none() {
            self.switch(cpu, "R");
        }
    }

    fn switch(&mut self, cpu: usize, state: &str) {
        let (prev, next) = (self.cpus[cpu].running, self.cpus[cpu].queue.pop_front());
        let (from, to) = (tid(prev), tid(next));
        self.event(cpu, format_args!("switch: t{from}:{from} [120] {state} ==> t{to}:{to} [120]"));
        self.cpus[cpu].running = next;
        match (prev, state) {
            (Some(thread), "R") => self.cpus[cpu].queue.push_back(thread),
            (Some(thread), _) => self.asleep.push(thread),
            (None, _) => {}
        }
    }
}
