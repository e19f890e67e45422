//! Thread timelines, waits and their causes, from scheduler events.
//!
//! [`intervals`] turns events into [`Interval`]s. [`Summary`] and [`WorstWaits`] add them up,
//! and [`Coverage`] says what the trace could not tell. [`slices`] splits the time between a
//! program's markers by what its thread was doing, and [`loads`] says what each CPU did.
//!
//! ```
//! use tracenom::analysis::sched::{Summary, WorstWaits, intervals};
//!
//! let reader = tracenom::SchedReader::open("tests/data/sched/perf-ordinary-kv-ns.txt")?;
//! let (mut summary, mut worst) = (Summary::new(), WorstWaits::new(3));
//! for interval in intervals(reader.into_events()) {
//!     let interval = interval?;
//!     summary.add(&interval);
//!     worst.add(&interval);
//! }
//! let rcu = summary.threads().find(|row| row.thread.comm == "rcu_preempt").unwrap();
//! assert_eq!((rcu.run_time, rcu.waits.max()), (4_337_889, 5_068_498));
//! for wait in worst.into_waits() {
//!     println!("{} waited {} ns", wait.interval.thread, wait.interval.duration());
//! }
//! # Ok::<(), tracenom::Error>(())
//! ```

mod backlog;
mod budget;
mod claim;
mod convert;
mod coverage;
mod cpus;
mod depth;
mod filter;
mod holes;
pub(crate) mod instances;
mod interval;
mod live;
mod load;
mod loads;
mod marks;
mod nests;
mod processes;
mod proof;
mod roster;
mod scope;
mod slice;
mod slices;
mod source;
pub(crate) mod states;
pub(crate) mod step;
pub(crate) mod steps;
mod stream;
mod summary;
mod tally;
mod thread_state;
mod threads;
mod timeline;
mod transition;
mod window;
mod worst;

pub use coverage::Coverage;
pub use filter::ThreadFilter;
pub use interval::{Activity, Cause, Doubt, Interval, Stay, Thread, Waker};
pub use load::{CpuLoad, Load, RunQueue, Runner};
pub use loads::{Loads, loads};
pub use processes::ProcessSummary;
pub use slice::{Delay, Slice, Unpaired};
pub use slices::{Slices, slices};
pub use source::EventSource;
pub use stream::{Intervals, intervals};
pub use summary::{Summary, ThreadSummary, WaitTimes};
pub use thread_state::{StateTimes, ThreadState};
pub use window::Window;
pub use worst::{Holder, Wait, WorstWaits};
