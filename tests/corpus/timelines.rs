//! Thread intervals against figures computed from the binary recording, and against each other.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tracenom::SchedReader;
use tracenom::analysis::sched::{Activity, Cause, Interval, Summary, intervals};

use crate::json::{self, without};

fn of(path: &Path) -> Vec<Interval> {
    intervals(SchedReader::open(path).unwrap().into_events()).map(Result::unwrap).collect()
}

pub fn check_threads(path: &Path) {
    let all = of(&path.with_file_name("perf-ordinary-kv-ns.txt"));
    let mut summary = Summary::new();
    all.iter().for_each(|interval| summary.add(interval));
    let got = summary.threads().filter(|row| row.thread.tid != 0).map(|row| {
        let mut waits = BTreeMap::from(["wakeup", "r", "rplus"].map(|cause| (cause, vec![])));
        for it in all.iter().filter(|it| it.thread.id == row.thread.id && it.is_complete) {
            let Activity::Runnable { cause, .. } = &it.activity else { continue };
            let cause = match cause {
                Cause::Preempted { in_kernel: true } => "rplus",
                Cause::Preempted { in_kernel: false } => "r",
                _ => "wakeup",
            };
            waits.entry(cause).or_default().push(it.duration());
        }
        assert_eq!(row.waits.total(), waits.values().flatten().sum::<u64>());
        json!({
            "tid": row.thread.tid, "comm": row.thread.comm.to_string(), "run_ns": row.run_time, "slices": row.switches,
            "wakeup_waits_ns": waits["wakeup"], "r_waits_ns": waits["r"], "rplus_waits_ns": waits["rplus"],
        })
    });
    let expected =
        json::values(path).into_iter().map(|it| without(it, &["last_slice_ns", "stat_runtime_ns"]));
    json::assert_same_set(
        got.collect(),
        expected.map(without_the_wait_that_spans_a_sleep).collect(),
    );
}

/// perf itself, thread 317, is preempted and next seen running on a CPU that was not yet recorded.
/// It then sleeps for 239 ms, is woken, and runs 25,809 ns later. The expected values take all of
/// that for one wait.
fn without_the_wait_that_spans_a_sleep(mut row: Value) -> Value {
    if row["tid"] == 317 {
        assert_eq!(row["rplus_waits_ns"].as_array_mut().unwrap().remove(0), 246_830_332);
        row["wakeup_waits_ns"] = json!([25_809]);
    }
    row
}

/// The text that tracefs gave for the recording that trace-cmd printed as `path`.
pub fn tracefs_twin(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?.strip_prefix("tracecmd-")?.replace("dropped", "overrun");
    Some(path.with_file_name(format!("tracefs-{name}"))).filter(|twin| twin.exists())
}

/// trace-cmd's text of a recording, against that of tracefs. The first has no `R+` and no flags.
pub fn check_renderings(path: &Path) {
    let name = path.file_name().unwrap().to_str().unwrap();

    let [got, expected] = [path, &tracefs_twin(path).unwrap()].map(|path| {
        let plain = |it: Interval| {
            let activity = match it.activity {
                Activity::Runnable { cause, cpu } => {
                    format!("{} {cpu:?}", matches!(cause, Cause::Woken(_)))
                }
                // The compact form's `x` may be a parked thread or an exited one.
                Activity::Blocked { stack, .. } if name.contains("hotplug") => {
                    format!("{}", stack.is_empty())
                }
                Activity::Blocked { state, stack } => {
                    format!(
                        "{state:?} {:?}",
                        stack.frames().map(|frame| frame.symbol).collect::<Vec<_>>()
                    )
                }
                running => format!("{running:?}"),
            };
            json!([it.thread.to_string(), it.prio, it.start, it.end, it.is_complete, activity])
        };
        of(path).into_iter().map(plain).collect::<Vec<_>>()
    });
    assert!(got.len() > 30);
    json::assert_same(&got, &expected);
}
