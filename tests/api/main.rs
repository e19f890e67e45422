//! Tests through the public API, on the files in `tests/data` and on generated ones.

#[path = "../support/generate/mod.rs"]
#[allow(dead_code, reason = "the benchmarks use the rest")]
mod generate;
#[path = "../support/json.rs"]
#[allow(dead_code, reason = "the corpus tests use the rest")]
mod json;

#[path = "../support/partial.rs"]
mod cuts;

mod answers;
mod clog;
mod damage;
mod dialects;
mod display;
mod harness;
#[cfg(feature = "perfetto")]
mod importer;
mod limits;
mod live;
mod mpi;
mod partial;
#[cfg(feature = "perfetto")]
mod perfetto;
mod profile;
mod saved;
mod slog;
mod sources;
mod splits;
mod switch;
mod timelines;
mod values;
