//! Who held up whom in MPI: planted delays come back, and nothing is charged on a guess.

use tracenom::analysis::mpi::DelayKind::{Collective, LateReceiver, LateSender};
use tracenom::analysis::mpi::{Blame, BlameReport, DelayKind, Doubt, MpiTrace, Profile, Window};

use crate::generate::clog::{self, Blocks};
use crate::generate::mpi::{Job, LATE_ARRIVAL, LATE_FOR_WAIT, LATE_RECEIVER, LATE_SENDER, RANKS};
use crate::generate::slog;
use crate::harness::{any, data};

fn blame_within(bytes: &[u8], window: Window) -> tracenom::Result<BlameReport> {
    let (mut trace, mut blame) = (MpiTrace::new(any(bytes)?)?.with_window(window), Blame::new(5));
    while let Some(item) = trace.next() {
        item.iter().for_each(|item| blame.add(item, trace.legend()));
    }
    blame.finish(trace.legend())
}

fn blame(bytes: &[u8]) -> BlameReport {
    blame_within(bytes, Window::default()).unwrap()
}

/// Each charge as its cause, its waiter, its kind and the mean of its waits.
fn charges(report: &BlameReport) -> Vec<(i32, i32, DelayKind, f64)> {
    let charges = report.charges.iter();
    let mut all: Vec<_> = charges
        .map(|it| (it.cause.rank, it.waiter.rank, it.kind, it.time / it.count as f64))
        .collect();
    all.sort_by_key(|it| (it.0, it.1));
    all
}

fn doubts(report: &BlameReport) -> Vec<(Doubt, f64)> {
    report.uncharged.iter().map(|it| (it.reason, it.time)).collect()
}

const CALLS: [&str; 10] = [
    "MPI_Send",
    "MPI_Recv",
    "MPI_Sendrecv",
    "MPI_Waitall",
    "MPI_Waitsome",
    "MPI_Barrier",
    "MPI_Bcast",
    "MPI_Reduce",
    "MPI_Isend",
    "MPI_Probe",
];

/// A CLOG-2 file that is written call by call.
struct Log(Blocks);

impl Log {
    /// A log that names the communicator of `ranks` ranks.
    fn new(ranks: i32) -> Self {
        let mut blocks = Blocks::clog2(1024);
        for rank in 0..ranks {
            blocks.numbers(0.0, rank, 9, &[0, 0, rank, rank, 0, 0, 0, 0, 0, 0, 0, 0]);
        }
        Self(blocks)
    }

    fn call(mut self, rank: i32, name: &str, start: f64, end: f64) -> Self {
        let etype = 600 + 2 * CALLS.iter().position(|it| it[4..] == *name).unwrap() as i32;
        self.0.numbers(start, rank, 5, &[etype, 0]);
        self.0.numbers(end, rank, 5, &[etype + 1, 0]);
        self
    }

    fn message(mut self, from: i32, to: i32, sent: f64, received: f64) -> Self {
        self.0.numbers(sent, from, 7, &[-101, 0, to, 0, 8, 0]);
        self.0.numbers(received, to, 7, &[-102, 0, from, 0, 8, 0]);
        self
    }

    /// One call on each rank.
    fn round(self, name: &str, times: &[[f64; 2]]) -> Self {
        (0..).zip(times).fold(self, |log, (rank, &[start, end])| log.call(rank, name, start, end))
    }

    fn bytes(mut self) -> Vec<u8> {
        for (etype, name) in (600..).step_by(2).zip(CALLS) {
            self.0.statedef(99.0, [etype, etype + 1], name, "");
        }
        self.0.finish()
    }

    fn blame(self) -> BlameReport {
        blame(&self.bytes())
    }
}

#[test]
fn planted_delays_come_back_from_every_format() {
    let mut planted = vec![
        (1, 0, LateSender, LATE_SENDER),
        (3, 2, LateReceiver, LATE_RECEIVER),
        (5, 4, LateSender, LATE_FOR_WAIT),
    ];
    let others = (0..RANKS as i32).filter(|&rank| rank != 6);
    planted.extend(others.map(|rank| (6, rank, Collective, LATE_ARRIVAL)));
    // The logs are long enough that the oldest calls are settled before the end.
    for bytes in [
        clog::clog1_of(Job::planted(), 20 << 20, 65536),
        clog::clog2_of(Job::planted(), 12 << 20, 65536),
        slog::slog1_of(Job::planted(), 8 << 20, 65536),
        slog::slog2_of(Job::planted(), 8 << 20, 65536),
    ] {
        let report = blame(&bytes);
        assert_eq!(charges(&report), planted);
        let seconds = report.calls / (6 + RANKS as u64);
        assert!(seconds > 5500 && report.charges.iter().all(|it| it.count.abs_diff(seconds) <= 1));
        assert_eq!((report.causes[0].rank.rank, report.worst.len()), (6, 5));
        assert_eq!((report.worst[0].start, report.worst[0].time), (0.5, LATE_ARRIVAL));
    }
}

#[test]
fn a_wait_for_several_messages_is_charged_once() {
    let log =
        |name| Log::new(3).message(1, 0, 2.0, 6.0).message(2, 0, 5.0, 6.0).call(0, name, 1.0, 6.0);
    assert_eq!(charges(&log("Waitall").blame()), [(2, 0, LateSender, 4.0)]);
    assert_eq!(charges(&log("Waitsome").blame()), [(1, 0, LateSender, 1.0)]);
}

#[test]
fn a_probe_waits_for_the_message_that_the_next_receive_gets() {
    let log = Log::new(2).call(0, "Probe", 1.0, 5.0).call(0, "Recv", 6.0, 7.0);
    let report = log.message(1, 0, 4.0, 7.0).blame();
    assert_eq!(charges(&report), [(1, 0, LateSender, 3.0)]);
    assert!(report.worst[0].is_inferred);
}

#[test]
fn sendrecv_waits_for_its_sender_and_then_for_its_receiver() {
    let log = Log::new(3).call(0, "Sendrecv", 1.0, 9.0).call(2, "Recv", 7.0, 8.0);
    let report = log.message(1, 0, 3.0, 9.0).message(0, 2, 1.0, 8.0).blame();
    assert_eq!(charges(&report), [(1, 0, LateSender, 2.0), (2, 0, LateReceiver, 4.0)]);
}

#[test]
fn only_a_blocking_send_that_is_still_in_its_call_has_a_late_receiver() {
    let report = |send, end, receive| {
        Log::new(2)
            .call(0, send, 1.0, end)
            .call(1, receive, 5.0, 7.0)
            .message(0, 1, 1.0, 7.0)
            .blame()
    };
    assert_eq!(charges(&report("Send", 6.0, "Recv")), [(1, 0, LateReceiver, 4.0)]);
    assert_eq!(charges(&report("Send", 4.9, "Recv")), []);
    assert_eq!(charges(&report("Isend", 6.0, "Recv")), []);
    let unknown = report("Send", 6.0, "Waitall");
    assert_eq!((charges(&unknown), doubts(&unknown)), (vec![], vec![(Doubt::UnknownPosting, 5.0)]));
}

#[test]
fn a_rooted_collective_is_charged_only_where_its_timing_shows_the_cause() {
    let report = |name, times: [[f64; 2]; 3]| Log::new(3).round(name, &times).blame();
    let late_root = report("Bcast", [[1.0, 6.0], [5.0, 6.0], [2.0, 6.0]]);
    assert_eq!(charges(&late_root), [(1, 0, Collective, 4.0), (1, 2, Collective, 3.0)]);
    assert!(late_root.worst.iter().all(|it| it.is_inferred));
    let one_leaves = [[1.0, 6.0], [5.0, 6.0], [2.0, 3.0]];
    assert_eq!(charges(&report("Reduce", one_leaves)), [(1, 0, Collective, 4.0)]);
    assert_eq!(doubts(&report("Bcast", one_leaves)), [(Doubt::UnknownRoot, 7.0)]);
    assert_eq!(doubts(&report("Barrier", one_leaves)), [(Doubt::Clocks, 7.0)]);
    let barrier = report("Barrier", [[1.0, 6.0], [5.0, 6.0], [5.0, 6.0]]);
    assert_eq!((barrier.causes[0].time, barrier.causes[0].inferred), (4.0, 0.0));
}

#[test]
fn nothing_is_charged_where_the_log_cannot_tell() {
    let backwards = Log::new(2).call(0, "Recv", 1.0, 4.0).message(1, 0, 5.0, 4.0).bytes();
    assert_eq!(blame(&backwards).clock_error, 1.0);
    let halves = Log::new(0).round("Barrier", &[[1.0, 3.0], [2.0, 3.0], [4.0, 6.0], [5.0, 6.0]]);
    let mut damaged = clog::clog2_of(Job::planted(), 8192, 1024);
    damaged[3072..4096].fill(0x7f);
    for (bytes, doubt) in [
        (backwards, Doubt::Clocks),
        (halves.bytes(), Doubt::UnknownCommunicator),
        (Log::new(3).round("Barrier", &[[1.0, 3.0], [2.0, 3.0]]).bytes(), Doubt::MissingState),
        (Log::new(2).call(0, "Recv", 1.0, 4.0).bytes(), Doubt::NoMessage),
        (damaged, Doubt::Damaged),
        (data("clog/local-rank0.clog2"), Doubt::OneRank),
    ] {
        let report = blame(&bytes);
        assert_eq!((charges(&report), report.uncharged[0].reason), (vec![], doubt));
    }
}

#[test]
fn a_window_clips_waits_whose_cause_is_outside_it() {
    let bytes = Log::new(2).call(0, "Recv", 1.0, 9.0).message(1, 0, 8.0, 9.0).bytes();
    let report = blame_within(&bytes, Window::new(2.0, 5.0).unwrap()).unwrap();
    assert_eq!((charges(&report), report.worst[0].start), (vec![(1, 0, LateSender, 3.0)], 2.0));
    assert!(Window::new(2.0, 1.0).is_err() && Window::new(f64::NAN, 1.0).is_err());
}

#[test]
fn times_too_large_to_add_up_are_an_error() {
    let bytes = Log::new(1).call(0, "Recv", -1e308, 1e308).bytes();
    let (mut trace, mut profile) = (MpiTrace::new(any(&bytes).unwrap()).unwrap(), Profile::new());
    trace.by_ref().for_each(|item| profile.add(&item.unwrap()));
    assert!(profile.report(trace.legend()).check_finite().is_err());
    assert!(blame_within(&bytes, Window::default()).is_err());
}
