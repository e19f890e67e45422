//! A model of Perfetto's importer: the packets that it decodes, and the threads that it makes of them.

use std::collections::BTreeMap;

use prost::Message;

#[derive(Message)]
pub struct Trace {
    #[prost(message, repeated, tag = "1")]
    pub packets: Vec<Packet>,
}

#[derive(Message)]
pub struct Packet {
    #[prost(message, optional, tag = "1")]
    pub bundle: Option<Bundle>,
    #[prost(message, optional, tag = "2")]
    pub processes: Option<ProcessTree>,
    #[prost(uint64, tag = "8")]
    pub time: u64,
    #[prost(message, optional, tag = "11")]
    pub event: Option<TrackEvent>,
    #[prost(message, optional, tag = "12")]
    pub interned: Option<Interned>,
    #[prost(uint32, tag = "13")]
    pub sequence_flags: u32,
}

#[derive(Message)]
pub struct Interned {
    #[prost(message, repeated, tag = "26")]
    pub kernel_symbols: Vec<Text>,
}

/// An interned string, or a `print` event.
#[derive(Message)]
pub struct Text {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(string, tag = "2")]
    pub text: String,
}

#[derive(Message)]
pub struct Blocked {
    #[prost(int32, tag = "1")]
    pub pid: i32,
    #[prost(uint64, tag = "2")]
    pub caller: u64,
}

#[derive(Message)]
pub struct TrackEvent {
    #[prost(int32, tag = "9")]
    pub kind: i32,
    #[prost(uint64, tag = "11")]
    pub track: u64,
    #[prost(fixed64, repeated, tag = "47")]
    pub flows: Vec<u64>,
    #[prost(fixed64, repeated, tag = "48")]
    pub ending_flows: Vec<u64>,
}

#[derive(Message)]
pub struct Bundle {
    #[prost(uint32, tag = "1")]
    pub cpu: u32,
    #[prost(message, repeated, tag = "2")]
    pub events: Vec<FtraceEvent>,
    #[prost(bool, tag = "3")]
    pub lost_events: bool,
    #[prost(message, optional, tag = "4")]
    pub compact: Option<Compact>,
}

#[derive(Message)]
pub struct Compact {
    #[prost(uint64, repeated, tag = "7")]
    pub time_steps: Vec<u64>,
    #[prost(int32, repeated, tag = "8")]
    pub pids: Vec<i32>,
    #[prost(uint32, repeated, tag = "12")]
    pub flags: Vec<u32>,
}

#[derive(Message)]
pub struct FtraceEvent {
    #[prost(uint64, tag = "1")]
    pub time: u64,
    #[prost(int32, tag = "2")]
    pub pid: i32,
    #[prost(message, optional, tag = "3")]
    pub print: Option<Text>,
    #[prost(message, optional, tag = "18")]
    pub blocked: Option<Blocked>,
    #[prost(message, optional, tag = "4")]
    pub switch: Option<Switch>,
    #[prost(uint32, optional, tag = "5")]
    pub placeholder: Option<u32>,
    #[prost(message, optional, tag = "20")]
    pub waking: Option<Subject>,
    #[prost(message, optional, tag = "236")]
    pub rename: Option<Rename>,
    #[prost(message, optional, tag = "240")]
    pub free: Option<Subject>,
}

#[derive(Message)]
pub struct Switch {
    #[prost(string, optional, tag = "1")]
    pub prev_comm: Option<String>,
    #[prost(int32, tag = "2")]
    pub prev_pid: i32,
    #[prost(int64, tag = "4")]
    pub prev_state: i64,
    #[prost(string, optional, tag = "5")]
    pub next_comm: Option<String>,
    #[prost(int32, tag = "6")]
    pub next_pid: i32,
}

#[derive(Message)]
pub struct Subject {
    #[prost(int32, tag = "2")]
    pub pid: i32,
}

#[derive(Message)]
pub struct Rename {
    #[prost(int32, tag = "1")]
    pub pid: i32,
    #[prost(string, tag = "3")]
    pub name: String,
}

#[derive(Message)]
pub struct ProcessTree {
    #[prost(message, repeated, tag = "2")]
    pub threads: Vec<Member>,
}

#[derive(Message)]
pub struct Member {
    #[prost(int32, tag = "1")]
    pub tid: i32,
    #[prost(int32, tag = "3")]
    pub tgid: i32,
}

/// One thing that Perfetto sorts by time.
enum Input<'a> {
    Member(&'a Member),
    Plain(&'a FtraceEvent),
    Blocked { pid: i32, function: &'a str },
    CompactWaking { pid: i32, flags: u32 },
}

/// A thread as Perfetto shows it.
#[derive(Debug, Default)]
pub struct Thread {
    pub tid: i32,
    pub name: String,
    pub process: Option<i32>,
    pub has_ended: bool,
    pub states: Vec<State>,
    pub markers: Vec<String>,
}

#[derive(Debug, Default)]
pub struct State {
    pub start: u64,
    pub name: &'static str,
    pub waker: Option<i32>,
    pub in_interrupt: Option<bool>,
    pub function: Option<String>,
}

impl Thread {
    /// Each state, with its start in whole microseconds after 100 s.
    pub fn timeline(&self) -> String {
        let show = |it: &State| format!("{} {}", it.name, (it.start - 100_000_000_000) / 1000);
        self.states.iter().map(show).collect::<Vec<_>>().join(", ")
    }

    pub fn state(&self) -> Option<&'static str> {
        self.states.last().map(|state| state.name)
    }

    pub fn enter(&mut self, name: &'static str, start: u64) {
        self.states.push(State { start, name, ..State::default() });
    }
}

/// The threads that Perfetto makes of an export. It panics where Perfetto would be misled.
#[derive(Default)]
pub struct Viewer {
    pub threads: Vec<Thread>,
    pub running: BTreeMap<u32, i32>,
}

impl Viewer {
    pub fn load(packets: &[Packet]) -> Self {
        let (mut inputs, mut symbols) = (vec![], None);
        for packet in packets {
            if packet.sequence_flags & 1 != 0 {
                symbols = Some(BTreeMap::new());
            }
            for symbol in packet.interned.iter().flat_map(|it| &it.kernel_symbols) {
                assert_eq!(symbols.as_mut().unwrap().insert(symbol.id, &*symbol.text), None);
            }
            for member in packet.processes.iter().flat_map(|tree| &tree.threads) {
                inputs.push((packet.time, None, Input::Member(member)));
            }
            let Some(Bundle { cpu, events, compact, .. }) = &packet.bundle else { continue };
            let mut time = 0;
            for it in compact.iter() {
                for ((step, &pid), &flags) in it.time_steps.iter().zip(&it.pids).zip(&it.flags) {
                    time += step;
                    inputs.push((time, Some(*cpu), Input::CompactWaking { pid, flags }));
                }
            }
            for event in events {
                let input = event.blocked.as_ref().map_or(Input::Plain(event), |it| {
                    Input::Blocked { pid: it.pid, function: symbols.as_ref().unwrap()[&it.caller] }
                });
                inputs.push((event.time, Some(*cpu), input));
            }
        }
        inputs.sort_by_key(|(time, cpu, _)| (*time, *cpu));
        let mut viewer = Self::default();
        for (time, cpu, input) in inputs {
            match input {
                Input::Member(member) => viewer.place(member),
                Input::Plain(event) => viewer.plain(cpu.unwrap(), event),
                Input::Blocked { pid, function } => {
                    let mut last_two = viewer.live(pid).states.iter_mut().rev().take(2);
                    if let Some(sleep) = last_two.find(|it| it.name == "D") {
                        sleep.function = Some(function.into());
                    }
                }
                Input::CompactWaking { pid, flags } => {
                    viewer.wake(time, pid, viewer.running[&cpu.unwrap()], Some(flags & 0x18 != 0));
                }
            }
        }
        viewer
    }

    pub fn live(&mut self, tid: i32) -> &mut Thread {
        let found = self.threads.iter().rposition(|it| it.tid == tid && !it.has_ended);
        let index = found.unwrap_or_else(|| {
            self.threads.push(Thread { tid, ..Thread::default() });
            self.threads.len() - 1
        });
        &mut self.threads[index]
    }

    pub fn place(&mut self, &Member { tid, tgid }: &Member) {
        assert_eq!(*self.live(tid).process.get_or_insert(tgid), tgid);
        self.live(tgid).process = Some(tgid);
    }

    pub fn plain(&mut self, cpu: u32, event: &FtraceEvent) {
        assert_eq!(event.placeholder, None);
        if let Some(switch) = &event.switch {
            self.switch(cpu, event.time, switch);
        } else if let Some(waking) = &event.waking {
            self.wake(event.time, waking.pid, event.pid, None);
        } else if let Some(print) = &event.print {
            self.live(event.pid).markers.push(print.text.trim_end().into());
        } else if let Some(rename) = &event.rename {
            self.live(rename.pid).name.clone_from(&rename.name);
        } else {
            let tid = event.free.as_ref().unwrap().pid;
            for thread in &mut self.threads {
                thread.has_ended |= thread.tid == tid || thread.process == Some(tid);
            }
        }
    }

    pub fn switch(&mut self, cpu: u32, time: u64, switch: &Switch) {
        let before = self.running.insert(cpu, switch.next_pid);
        assert!(before.is_none_or(|tid| tid == switch.prev_pid), "a broken chain at {time}");
        if switch.prev_pid != 0 {
            let prev = self.live(switch.prev_pid);
            assert!(before.is_none() || prev.state() == Some("Running"), "not running at {time}");
            let state = match switch.prev_state {
                0 | 2048 => "R",
                1 => "S",
                16 => "X",
                1024 => "N",
                _ => "D",
            };
            prev.enter(state, time);
            prev.name = switch.prev_comm.clone().unwrap_or(prev.name.clone());
        }
        if switch.next_pid != 0 {
            let next = self.live(switch.next_pid);
            assert_ne!(next.state(), Some("Running"), "on two CPUs at {time}");
            next.enter("Running", time);
            next.name = switch.next_comm.clone().unwrap_or(next.name.clone());
        }
    }

    pub fn wake(&mut self, start: u64, tid: i32, waker: i32, in_interrupt: Option<bool>) {
        let thread = self.live(tid);
        if !matches!(thread.state(), Some("R" | "Running")) {
            thread.states.push(State {
                start,
                name: "R",
                waker: Some(waker),
                in_interrupt,
                function: None,
            });
        }
    }

    /// Every thread that has had this id.
    pub fn users(&self, tid: i32) -> Vec<&Thread> {
        self.threads.iter().filter(|thread| thread.tid == tid).collect()
    }

    #[track_caller]
    pub fn only(&self, tid: i32) -> &Thread {
        let users = self.users(tid);
        assert_eq!(users.len(), 1, "{users:?}");
        users[0]
    }
}
