//! From records to answers. Each analysis streams: its memory grows with the threads and the open
//! intervals, not with the length of the trace.
//!
//! - [`sched`]: why was a thread late, and where was it blocked?
//! - [`mpi`]: which rank waited, and for whom?

pub mod mpi;
pub mod sched;
pub(crate) mod table;
