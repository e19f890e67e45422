//! Who held up whom: each wait in an MPI call, charged to the rank that caused it.

mod call;
mod collectives;
mod ledger;
mod queue;
mod report;
mod transfers;

use self::call::{Call, Role};
use self::collectives::Collectives;
use self::ledger::Ledger;
pub use self::report::{BlameReport, Cause, Charge, Delay, DelayKind, Doubt, Uncharged};
use self::transfers::{End, Transfers};
use super::coverage::Extent;
use super::item::{Item, Lane, Message, State, Unmatched, UnmatchedKind};
use super::lanes::Lanes;
use super::legend::{KindId, Legend};
use super::limits::{Limit, MAX_WORST, too_large};
use crate::error::Result;
use crate::slog::Bebits;

/// Finds late senders, late receivers and waits in collectives among the [`Item`]s of a trace.
///
/// It charges nothing where the log cannot tell, and reports how much time that was and why. It
/// keeps to the trace's [window](super::MpiTrace::with_window).
///
/// Its memory is bounded: it holds the latest 32,768 point-to-point calls, as many collective
/// calls, and 262,144 messages that have come before their calls.
///
/// ```
/// use tracenom::analysis::mpi::{Blame, MpiTrace};
///
/// let mut trace = MpiTrace::open("tests/data/clog/local-merged.clog2")?;
/// let mut blame = Blame::new(3);
/// while let Some(item) = trace.next() {
///     blame.add(&item?, trace.legend());
/// }
/// let report = blame.finish(trace.legend())?;
/// for it in &report.worst {
///     println!("rank {} waited {} s for rank {}: {}", it.waiter, it.time, it.cause, it.kind);
/// }
/// assert!(report.causes[0].time >= report.worst[0].time);
/// # Ok::<(), tracenom::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Blame {
    /// By the number of the kind.
    roles: Vec<Role>,
    lanes: Lanes<Progress>,
    reached: Option<Limit>,
    transfers: Transfers,
    collectives: Collectives,
    ledger: Ledger,
}

/// How far a lane has come.
#[derive(Clone, Copy, Debug, Default)]
struct Progress {
    /// The end of its last call that can wait.
    last_end: Option<f64>,
    /// The pieces so far of a call that SLOG-1 stores in several.
    begun: Option<Call>,
}

impl Blame {
    /// An analysis that keeps the `worst` longest single waits, up to 65,536 of them.
    pub fn new(worst: usize) -> Self {
        let (roles, lanes, transfers, collectives) = Default::default();
        let ledger = Ledger::new(worst.min(MAX_WORST));
        Self { roles, lanes, reached: None, transfers, collectives, ledger }
    }

    /// Takes the next item. `legend` is that of the trace, which must give all its items in order.
    pub fn add(&mut self, item: &Item, legend: &Legend) {
        self.ledger.window = legend.window;
        match item {
            Item::State(it) => self.state(it, legend),
            Item::Message(it) => self.message(it),
            Item::Unmatched(it) => self.unmatched(it, legend),
            Item::Solo(it) => _ = self.index(it.lane),
            Item::Bookkeeping(it) => _ = self.index(it.lane),
        }
    }

    /// The findings, once the trace has ended.
    ///
    /// # Errors
    ///
    /// If the log has more than 131,072 threads, or a sum of its times is too large for an `f64`.
    pub fn finish(mut self, legend: &Legend) -> Result<BlameReport> {
        if let Some(limit) = self.reached {
            return Err(limit.into());
        }
        let (coverage, ledger) = (legend.coverage(), &mut self.ledger);
        let is_cut = coverage.extent == Extent::Cut;
        for call in self.lanes.values().iter().filter_map(|it| it.begun.as_ref()) {
            ledger.refuse(call, Doubt::MissingState);
        }
        self.transfers.finish(if is_cut { Doubt::Cut } else { Doubt::NoMessage }, ledger);
        self.collectives.finish(is_cut, legend, ledger);
        if coverage.lacks_ranks {
            ledger.void(Doubt::OneRank);
        } else if !is_cut && !coverage.is_whole() {
            ledger.void(Doubt::Damaged);
        }
        if ledger.is_finite() { Ok(self.ledger.report()) } else { Err(too_large()) }
    }

    /// A small number for the lane, unless there are too many.
    fn index(&mut self, lane: Lane) -> Option<u32> {
        let index = self.lanes.place(lane, || {
            self.collectives.meet(lane.process);
            Progress::default()
        });
        index.map_err(|limit| self.reached = Some(limit)).ok()
    }

    fn role(&mut self, kind: KindId, legend: &Legend) -> Role {
        while self.roles.len() <= kind.0 as usize {
            let Some(next) = legend.get(KindId(self.roles.len() as u32)) else {
                return Role::NoCall;
            };
            self.roles.push(Role::of(next));
        }
        self.roles[kind.0 as usize]
    }

    fn message(&mut self, &Message { from, to, sent, received, .. }: &Message) {
        self.ledger.clock_error = self.ledger.clock_error.max(sent - received);
        let mut end = |lane, time| Some(End { lane: self.index(lane)?, rank: lane.process, time });
        if let (Some(send), Some(receive)) = (end(from, sent), end(to, received)) {
            self.transfers.message(send, receive);
        }
    }

    fn state(&mut self, state: &State, legend: &Legend) {
        let Some(lane) = self.index(state.lane) else { return };
        match self.role(state.kind, legend) {
            Role::NoCall => return,
            Role::Other if self.lanes[lane].begun.is_some() => return,
            Role::Other => {}
            Role::Transfer(transfer) => {
                let Some(call) = self.call(lane, state, legend) else { return };
                self.transfers.call(lane, call, transfer, &mut self.ledger);
            }
            Role::Collective(collective) => {
                let Some(call) = self.call(lane, state, legend) else { return };
                self.collectives.call(call, collective, state.icomm, legend, &mut self.ledger);
            }
        }
        self.transfers.reach(lane, state.end);
    }

    /// The call that ends with this state, if it is whole.
    fn call(&mut self, index: u32, state: &State, legend: &Legend) -> Option<Call> {
        let State { lane, kind, start, end, exclusive: own, .. } = *state;
        let mut call = Call { lane, kind, start, end, own, encloses: false };
        let (progress, piece) = (&mut self.lanes[index], legend.get(kind)?.piece);
        if piece != Bebits::Whole {
            let name = |kind| legend.get(kind).map(|it| &it.name);
            let goes_on = |it: &mut Call| piece != Bebits::Begin && name(it.kind) == name(kind);
            match progress.begun.take_if(goes_on) {
                Some(begun) => call = Call { end, own: begun.own + own, ..begun },
                None if piece == Bebits::Begin => {}
                None => {
                    self.ledger.refuse(&call, Doubt::MissingState);
                    return None;
                }
            }
            if piece != Bebits::Final {
                let unfinished = progress.begun.replace(call);
                unfinished.inspect(|it| self.ledger.refuse(it, Doubt::MissingState));
                return None;
            }
        }
        call.encloses = Some(call.start) < progress.last_end;
        progress.last_end = Some(progress.last_end.map_or(end, |it| it.max(end)));
        Some(call)
    }

    fn unmatched(&mut self, it: &Unmatched, legend: &Legend) {
        self.index(it.lane);
        let (kind, end) = match it.what {
            UnmatchedKind::Start(kind) => (kind, f64::INFINITY),
            UnmatchedKind::End(kind) => (kind, it.time),
            UnmatchedKind::Send { .. } | UnmatchedKind::Receive { .. } => return,
        };
        if let Role::Transfer(_) | Role::Collective(_) = self.role(kind, legend) {
            let (lane, start, own) = (it.lane, it.time, it.exclusive);
            let call = Call { lane, kind, start, end, own, encloses: false };
            self.ledger.refuse(&call, Doubt::MissingState);
        }
    }
}
