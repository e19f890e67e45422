#![no_main]

use tracenom::sched::{Detail, Event, EventKind, OtherEvent, Timestamp};

// Each line is a marker of one thread.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let event = |(line, time): (&[u8], u64)| {
        let marker = EventKind::Other(OtherEvent::new("tracing_mark_write", line));
        let mut event = Event::new(Timestamp::Nanos(time), 0, marker);
        event.tid = Some(7);
        assert!(matches!(event.detail(), Some(Detail::Marker(_))));
        event
    };
    let events: Vec<_> = bytes.split(|&byte| byte == b'\n').zip(1..).map(event).collect();
    tracenom_fuzz::analyse(&events);
    let events = events.into_iter().map(Ok);
    let exported =
        tracenom::export::perfetto::write_events(events, std::io::sink(), tracenom_fuzz::show);
    tracenom_fuzz::opened(exported);
});
