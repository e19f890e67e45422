#![no_main]

use tracenom::sched::{
    BlockedReason, Event, EventKind, Lost, MigrateTask, OtherEvent, ProcessExec, ProcessFork,
    Recording, SchedSwitch, SwitchIn, Timestamp, Wakeup,
};

const STATES: [&str; 8] = ["R", "R+", "S", "D", "I", "X", "S", "77"];

// Each four bytes are one event among eight threads on four CPUs, so most of them meet.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut time = 1_000_000_000_u64;
    let event = |&[what, threads, place, step]: &[u8; 4]| {
        let (own, other) = (i32::from(threads & 7), i32::from(threads >> 3 & 7));
        let (cpu, target) = (u32::from(place & 3), u32::from(place >> 2 & 3));
        let delta = u64::from(step & 3) << (step >> 3);
        time =
            if step & 4 != 0 && place >= 0xf0 { time.saturating_sub(delta) } else { time + delta };
        let kind = match what & 15 {
            0..=3 => EventKind::Switch(SchedSwitch {
                prev_comm: "a".into(),
                prev_pid: own,
                prev_prio: 120,
                prev_state: STATES[usize::from(what >> 5)].parse().expect("a state"),
                next_comm: "a".into(),
                next_pid: other,
                next_prio: 120,
            }),
            4 => EventKind::SwitchIn(SwitchIn::new("a", other, 120)),
            5 => EventKind::Waking(Wakeup::new("a", other, 120, target)),
            6 => EventKind::Wakeup(Wakeup::new("a", other, 120, target)),
            7 => EventKind::WakeupNew(Wakeup::new("a", other, 120, target)),
            8 => EventKind::MigrateTask(MigrateTask::new("a", other, 120, cpu, target)),
            9 => EventKind::ProcessFork(ProcessFork::new("a", own, "a", other)),
            10 => EventKind::ProcessExec(ProcessExec::new("a", own, other)),
            11 => EventKind::BlockedReason(BlockedReason::new(other, what >= 128, "f")),
            12 => EventKind::Lost(Lost::new(None)),
            13 => EventKind::Other(OtherEvent::new(
                "PERF_RECORD_SWITCH",
                ["IN", "OUT"][usize::from(what >> 7)],
            )),
            _ => EventKind::Other(OtherEvent::new(
                "tracing_mark_write",
                ["B|1|a", "E"][usize::from(what & 1)],
            )),
        };
        let mut event = Event::new(Timestamp::Nanos(time), cpu, kind);
        event.tid = Some(own);
        event.instance = if threads >= 0xf0 { "second" } else { "" }.into();
        event.recording = (place >> 4 == 0xe).then(|| {
            let mut recording = Recording::default();
            (recording.cpus, recording.is_lossless) = (Some(4), step & 1 == 0);
            recording
        });
        event
    };
    let mut events: Vec<_> = bytes.as_chunks().0.iter().map(event).collect();
    events.iter_mut().zip(1..).for_each(|(event, line)| event.line = line);
    tracenom_fuzz::analyse(&events);
});
