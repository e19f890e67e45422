//! States, messages and profiles of MPI jobs, the same from CLOG-1, CLOG-2, SLOG-1 and SLOG-2.
//!
//! [`MpiTrace`] is the stream of [`Item`]s, and [`Profile`] adds them up. [`Blame`] finds who held
//! up whom.
//!
//! ```
//! use tracenom::analysis::mpi::{MpiTrace, Profile};
//!
//! let mut trace = MpiTrace::open("tests/data/clog/comms.clog2")?;
//! let mut profile = Profile::new();
//! for item in &mut trace {
//!     profile.add(&item?);
//! }
//! let report = profile.report(trace.legend());
//! assert_eq!(report.lanes.len(), 4);
//! for state in &report.states {
//!     println!("{}: {} s", state.name.escaped(), state.total.exclusive);
//! }
//! # Ok::<(), tracenom::Error>(())
//! ```

mod blame;
mod clog;
mod communicators;
mod coverage;
mod describe;
pub(crate) mod earliest;
mod hinted;
mod imbalance;
mod item;
pub(crate) mod items;
mod known;
pub(crate) mod lanes;
mod legend;
pub(crate) mod limits;
pub(crate) mod log;
mod messages;
mod open;
mod owner;
mod pieces;
mod profile;
mod ready;
mod report;
mod roles;
mod slog;
mod slog2;
mod sweep;
mod trace;
mod window;

pub use blame::{Blame, BlameReport, Cause, Charge, Delay, DelayKind, Doubt, Uncharged};
pub use coverage::{Coverage, Extent};
pub use item::{Bookkeeping, Item, Lane, Message, Solo, State, Unmatched, UnmatchedKind};
pub use legend::{Kind, KindId, Legend};
pub use owner::Owner;
pub use profile::Profile;
pub use report::{
    Imbalance, LaneTimes, Report, StateTimes, Times, Traffic, UnmatchedStates, UnpairedSends,
};
pub use trace::MpiTrace;
pub use window::Window;
