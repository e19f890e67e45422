//! The payloads of the events that have types of their own.
//!
//! Each displays as the kernel prints it, with its names unescaped.

use std::fmt;

use super::state::TaskState;
use crate::name::Name;

/// `sched_switch`: one task leaves a CPU and another takes it.
///
/// In every payload a *comm* is a task's name, a *pid* is a **thread** id, and a *prio* is the
/// kernel's priority, lowest first: -1 for `SCHED_DEADLINE`, 0 to 99 for real-time tasks, and
/// 120 + nice for the rest. Pid 0 is the idle task of the event's CPU.
///
/// `Display` writes the kernel's form, which parses back to an equal value if the names are UTF-8.
/// It keeps the compact form for a state whose letter means something else to the kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct SchedSwitch {
    /// The name of the task that leaves.
    pub prev_comm: Name,
    /// Its thread id.
    pub prev_pid: i32,
    /// Its priority.
    pub prev_prio: i32,
    /// The state that it leaves in.
    pub prev_state: TaskState,
    /// The name of the task that takes the CPU.
    pub next_comm: Name,
    /// Its thread id.
    pub next_pid: i32,
    /// Its priority.
    pub next_prio: i32,
}

impl fmt::Display for SchedSwitch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { prev_comm, prev_pid, prev_prio, prev_state, next_comm, next_pid, next_prio } =
            self;
        if prev_state.needs_compact_form() {
            return write!(
                f,
                "{prev_comm}:{prev_pid} [{prev_prio}] {prev_state} ==> {next_comm}:{next_pid} [{next_prio}]"
            );
        }
        write!(
            f,
            "prev_comm={prev_comm} prev_pid={prev_pid} prev_prio={prev_prio} prev_state={prev_state} \
             ==> next_comm={next_comm} next_pid={next_pid} next_prio={next_prio}"
        )
    }
}

/// `sched_waking`, `sched_wakeup` or `sched_wakeup_new`. The fields are those of the woken task.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Wakeup {
    /// The task's name.
    pub comm: Name,
    /// The task's thread id.
    pub pid: i32,
    /// The task's priority.
    pub prio: i32,
    /// Whether the task was asleep. Kernels before 4.3 and some plugins print it.
    pub success: Option<bool>,
    /// The CPU that it is to run on.
    pub target_cpu: Option<u32>,
}

impl Wakeup {
    /// A wake-up as recent kernels print it, with no `success`.
    pub fn new(comm: impl Into<Name>, pid: i32, prio: i32, target_cpu: u32) -> Self {
        Self { comm: comm.into(), pid, prio, success: None, target_cpu: Some(target_cpu) }
    }
}

impl fmt::Display for Wakeup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { comm, pid, prio, success, target_cpu } = self;
        match target_cpu {
            Some(_) => write!(f, "comm={comm} pid={pid} prio={prio}")?,
            // Only the form of Linux 2.6 can do without a CPU.
            None => write!(f, "task {comm}:{pid} [{prio}]")?,
        }
        success.map_or(Ok(()), |success| write!(f, " success={}", u8::from(success)))?;
        target_cpu.map_or(Ok(()), |cpu| write!(f, " target_cpu={cpu:03}"))
    }
}

/// `sched_migrate_task`: a task moves to another CPU.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct MigrateTask {
    /// The task's name.
    pub comm: Name,
    /// The task's thread id.
    pub pid: i32,
    /// The task's priority.
    pub prio: i32,
    /// The CPU that it leaves.
    pub orig_cpu: u32,
    /// The CPU that it moves to.
    pub dest_cpu: u32,
}

impl MigrateTask {
    /// A move from `orig_cpu` to `dest_cpu`.
    pub fn new(comm: impl Into<Name>, pid: i32, prio: i32, orig_cpu: u32, dest_cpu: u32) -> Self {
        Self { comm: comm.into(), pid, prio, orig_cpu, dest_cpu }
    }
}

impl fmt::Display for MigrateTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { comm, pid, prio, orig_cpu, dest_cpu } = self;
        write!(f, "comm={comm} pid={pid} prio={prio} orig_cpu={orig_cpu} dest_cpu={dest_cpu}")
    }
}

/// `sched_process_fork`: a new thread or process.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ProcessFork {
    /// The parent's name.
    pub parent_comm: Name,
    /// The parent's thread id.
    pub parent_pid: i32,
    /// The child's name.
    pub child_comm: Name,
    /// The child's thread id.
    pub child_pid: i32,
}

impl ProcessFork {
    /// A fork, from the name and thread id of each side.
    pub fn new(
        parent_comm: impl Into<Name>,
        parent_pid: i32,
        child_comm: impl Into<Name>,
        child_pid: i32,
    ) -> Self {
        Self {
            parent_comm: parent_comm.into(),
            parent_pid,
            child_comm: child_comm.into(),
            child_pid,
        }
    }
}

impl fmt::Display for ProcessFork {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { parent_comm, parent_pid, child_comm, child_pid } = self;
        write!(
            f,
            "comm={parent_comm} pid={parent_pid} child_comm={child_comm} child_pid={child_pid}"
        )
    }
}

/// `sched_process_exec`: a task starts another program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ProcessExec {
    /// The program's path.
    pub filename: Name<64>,
    /// The thread id from now on.
    pub pid: i32,
    /// The thread id until now. It differs if the task was not the leader of its process.
    pub old_pid: i32,
}

impl ProcessExec {
    /// The start of `filename` by the thread that was `old_pid`.
    pub fn new(filename: impl Into<Name<64>>, pid: i32, old_pid: i32) -> Self {
        Self { filename: filename.into(), pid, old_pid }
    }
}

impl fmt::Display for ProcessExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { filename, pid, old_pid } = self;
        write!(f, "filename={filename} pid={pid} old_pid={old_pid}")
    }
}

/// `sched_process_exit`: a task begins to exit. Its last switch comes later.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ProcessExit {
    /// The task's name.
    pub comm: Name,
    /// The task's thread id.
    pub pid: i32,
    /// The task's priority.
    pub prio: i32,
    /// Whether it is the last thread of its process. Recent kernels print it.
    pub group_dead: Option<bool>,
}

impl ProcessExit {
    /// An exit with no `group_dead`.
    pub fn new(comm: impl Into<Name>, pid: i32, prio: i32) -> Self {
        Self { comm: comm.into(), pid, prio, group_dead: None }
    }
}

impl fmt::Display for ProcessExit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { comm, pid, prio, group_dead } = self;
        write!(f, "comm={comm} pid={pid} prio={prio}")?;
        group_dead.map_or(Ok(()), |is_dead| write!(f, " group_dead={is_dead}"))
    }
}

/// `sched_stat_runtime`: the scheduler charges CPU time to a task.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct StatRuntime {
    /// The task's name.
    pub comm: Name,
    /// The task's thread id.
    pub pid: i32,
    /// Nanoseconds since the last charge.
    pub runtime: u64,
    /// The task's virtual run time in nanoseconds. Recent kernels leave it out.
    pub vruntime: Option<u64>,
}

impl StatRuntime {
    /// A charge of `runtime` nanoseconds, with no `vruntime`.
    pub fn new(comm: impl Into<Name>, pid: i32, runtime: u64) -> Self {
        Self { comm: comm.into(), pid, runtime, vruntime: None }
    }
}

impl fmt::Display for StatRuntime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { comm, pid, runtime, vruntime } = self;
        write!(f, "comm={comm} pid={pid} runtime={runtime} [ns]")?;
        vruntime.map_or(Ok(()), |nanos| write!(f, " vruntime={nanos} [ns]"))
    }
}

/// `sched_blocked_reason`, from Android: where a woken task had been in uninterruptible sleep.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct BlockedReason {
    /// The task's thread id.
    pub pid: i32,
    /// Whether it waited for I/O.
    pub iowait: bool,
    /// The kernel function that blocked, as printed.
    pub caller: Name<64>,
}

impl BlockedReason {
    /// A sleep of the thread `pid` in the function `caller`.
    pub fn new(pid: i32, iowait: bool, caller: impl Into<Name<64>>) -> Self {
        Self { pid, iowait, caller: caller.into() }
    }
}

impl fmt::Display for BlockedReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pid={} iowait={} caller={}", self.pid, u8::from(self.iowait), self.caller)
    }
}

/// `task_rename`: a task gets another name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct TaskRename {
    /// The task's thread id. Some kernels leave it out.
    pub pid: Option<i32>,
    /// The name until now.
    pub oldcomm: Name,
    /// The name from now on.
    pub newcomm: Name,
    /// The task's bias for the out-of-memory killer.
    pub oom_score_adj: i32,
}

impl TaskRename {
    /// A change of name, with an `oom_score_adj` of 0.
    pub fn new(pid: i32, oldcomm: impl Into<Name>, newcomm: impl Into<Name>) -> Self {
        Self { oldcomm: oldcomm.into(), newcomm: newcomm.into(), pid: Some(pid), oom_score_adj: 0 }
    }
}

impl fmt::Display for TaskRename {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pid, oldcomm, newcomm, oom_score_adj } = self;
        pid.map_or(Ok(()), |pid| write!(f, "pid={pid} "))?;
        write!(f, "oldcomm={oldcomm} newcomm={newcomm} oom_score_adj={oom_score_adj}")
    }
}

/// A notice that the event's CPU lost events since its last one.
///
/// tracefs's `##### CPU 2 buffer started ####` is one too: that CPU's earlier events were overwritten.
/// So is a header that counts more events written than kept. That one has no CPU, and neither has
/// perf's warning of lost chunks or samples.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Lost {
    /// How many, if the notice says.
    pub count: Option<u64>,
}

impl Lost {
    /// A notice of `count` lost events, or of an unknown number.
    pub fn new(count: Option<u64>) -> Self {
        Self { count }
    }
}

impl fmt::Display for Lost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count {
            Some(count) => write!(f, "[LOST {count} EVENTS]"),
            None => f.write_str("[LOST EVENTS]"),
        }
    }
}

/// The second half of a switch: who takes the CPU.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct SwitchIn {
    /// The name of the task that takes the CPU.
    pub next_comm: Name,
    /// Its thread id.
    pub next_pid: i32,
    /// Its priority.
    pub next_prio: i32,
}

impl SwitchIn {
    /// A switch to the given task.
    pub fn new(next_comm: impl Into<Name>, next_pid: i32, next_prio: i32) -> Self {
        Self { next_comm: next_comm.into(), next_pid, next_prio }
    }
}

impl fmt::Display for SwitchIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { next_comm, next_pid, next_prio } = self;
        write!(f, "? ==> next_comm={next_comm} next_pid={next_pid} next_prio={next_prio}")
    }
}
