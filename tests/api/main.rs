//! Tests through the public API, on the files in `tests/data` and on generated ones.

#[path = "../support/generate/mod.rs"]
#[allow(dead_code, reason = "the benchmarks use the rest")]
mod generate;
#[path = "../support/json.rs"]
#[allow(dead_code, reason = "the corpus tests use the rest")]
mod json;

#[cfg(feature = "analysis")]
#[path = "../support/partial.rs"]
mod cuts;

#[cfg(feature = "analysis")]
mod answers;
#[cfg(feature = "analysis")]
mod blame;
mod clog;
mod damage;
mod dialects;
#[cfg(feature = "analysis")]
mod display;
mod harness;
#[cfg(feature = "perfetto")]
mod importer;
mod limits;
#[cfg(feature = "analysis")]
mod live;
#[cfg(feature = "analysis")]
mod loads;
#[cfg(feature = "analysis")]
mod mpi;
#[cfg(feature = "analysis")]
mod partial;
#[cfg(all(feature = "perf-data", feature = "zstd"))]
mod perf_data;
#[cfg(feature = "perfetto")]
mod perfetto;
#[cfg(feature = "perfetto-input")]
mod perfetto_input;
mod profile;
mod reading;
#[cfg(all(
    feature = "gzip",
    feature = "perf-data",
    feature = "perfetto-input",
    feature = "trace-dat",
    feature = "zstd"
))]
mod recordings;
mod saved;
#[cfg(feature = "analysis")]
mod sched_limits;
#[cfg(feature = "analysis")]
mod slices;
mod slog;
mod sources;
mod splits;
mod switch;
#[cfg(feature = "arrow")]
mod tables;
#[cfg(feature = "analysis")]
mod timelines;
#[cfg(feature = "trace-dat")]
mod trace_dat;
mod values;
mod wrappers;
#[cfg(feature = "gzip")]
mod zip;
