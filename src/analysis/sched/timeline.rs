//! The state of every live thread, and the intervals that end as it changes.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;

use super::steps::{Gap, Phase, Step, Task, What};
use super::{Activity, Cause, Interval, Thread, Waker};
use crate::name::Name;
use crate::sched::{Context, StateKind};

/// A thread id, or for an idle task a negative number made from its CPU.
type Key = i64;

fn key(tid: i32, cpu: Option<u32>) -> Option<Key> {
    if tid == 0 { cpu.map(|cpu| -1 - Key::from(cpu)) } else { Some(tid.into()) }
}

/// When something happened.
#[derive(Clone, Copy)]
struct Moment {
    time: u64,
    line: u64,
    /// The number of gaps so far.
    gaps: u64,
}

/// A wake-up that has not yet made its thread runnable.
struct Pending {
    phase: Phase,
    waker: Waker,
    at: Moment,
}

struct Live {
    thread: Arc<Thread>,
    prio: i32,
    /// What it is doing and since when, once that is known.
    open: Option<(Activity, Moment)>,
    pending: Option<Pending>,
}

impl Live {
    /// Ends the open interval. Only a gap on its own CPU can spoil one in which the thread runs.
    #[inline(always)]
    fn close(&mut self, now: Moment, is_expected: bool, done: &mut VecDeque<Interval>) {
        let Some((activity, since)) = self.open.take() else { return };
        let is_complete =
            is_expected && (since.gaps == now.gaps || matches!(activity, Activity::Running { .. }));
        let (thread, start, end) = (self.thread.clone(), since.time, now.time.max(since.time));
        done.push_back(Interval {
            thread,
            prio: self.prio,
            start,
            end,
            line: since.line,
            activity,
            is_complete,
        });
    }
}

#[derive(Default)]
pub(super) struct Timeline {
    threads: Threads,
    gaps: u64,
    /// The intervals that have ended and are not yet given out.
    pub(super) done: VecDeque<Interval>,
}

#[derive(Default)]
struct Threads {
    live: HashMap<Key, Live>,
    seen: u64,
}

impl Threads {
    /// The thread, which is new if it was not live.
    #[inline(always)]
    fn get(&mut self, key: Key, comm: &Name) -> &mut Live {
        if !self.live.contains_key(&key) {
            self.add(key, comm);
        }
        self.live.get_mut(&key).expect("the thread was just added")
    }

    #[cold]
    fn add(&mut self, key: Key, comm: &Name) {
        let thread = Thread { id: self.seen, tid: key.max(0) as i32, comm: comm.clone() };
        self.seen += 1;
        self.live.insert(key, Live { thread: thread.into(), prio: 0, open: None, pending: None });
    }

    /// As `get`, with the name and priority brought up to date.
    #[inline(always)]
    fn update(&mut self, key: Key, task: &Task) -> &mut Live {
        let live = self.get(key, &task.comm);
        if live.thread.comm != task.comm {
            Arc::make_mut(&mut live.thread).comm = task.comm.clone();
        }
        live.prio = task.prio;
        live
    }
}

impl Timeline {
    pub(super) fn live_threads(&self) -> usize {
        self.threads.live.len()
    }

    #[inline(always)]
    pub(super) fn apply(&mut self, step: &mut Step) {
        let Step { time, line, cpu, ref mut what } = *step;
        if let What::Switch { gap: Some(gap), .. } | What::Lost(gap) = *what {
            self.mark_gap(gap, cpu, Moment { time, line, gaps: self.gaps });
        }
        let now = Moment { time, line, gaps: self.gaps };
        match *what {
            What::Switch { ref prev, state, in_kernel, ref next, ref mut stack, .. } => {
                let activity = match state {
                    StateKind::Exited => None,
                    StateKind::Runnable => Some(Activity::Runnable {
                        cause: Cause::Preempted { in_kernel },
                        cpu: None,
                    }),
                    state => Some(Activity::Blocked { state, stack: std::mem::take(stack) }),
                };
                self.switch_out(prev, activity, cpu, now);
                self.switch_in(next, cpu, now);
            }
            What::Wake { phase, ref task, context, by, ref by_comm, .. } => {
                self.wake(phase, task, now, |threads| {
                    let mut thread = || Some(threads.get(key(by?, cpu)?, by_comm).thread.clone());
                    match context {
                        Context::Task => {
                            thread().map_or(Waker::UnknownContext(None), Waker::Thread)
                        }
                        Context::Unknown => Waker::UnknownContext(thread()),
                        interrupt => Waker::Interrupt(interrupt),
                    }
                });
            }
            What::Fork { child } => self.forget(child.into(), now),
            What::Exec { tid, old_tid } => {
                if let Some(mut live) = self.threads.live.remove(&old_tid.into()) {
                    self.forget(tid.into(), now);
                    Arc::make_mut(&mut live.thread).tid = tid;
                    self.threads.live.insert(tid.into(), live);
                }
            }
            What::Restart => {
                let mut live: Vec<_> = self.threads.live.drain().map(|(_, live)| live).collect();
                live.sort_by_key(|live| live.thread.id);
                live.iter_mut().for_each(|live| live.close(now, false, &mut self.done));
                self.threads.live.shrink_to_fit();
            }
            What::Lost(_) => {}
        }
    }

    /// Drops a thread whose id now belongs to another.
    fn forget(&mut self, key: Key, now: Moment) {
        if let Some(mut live) = self.threads.live.remove(&key) {
            live.close(now, false, &mut self.done);
        }
    }

    /// Any thread that was not running elsewhere may have run in the gap.
    #[cold]
    fn mark_gap(&mut self, gap: Gap, cpu: Option<u32>, now: Moment) {
        self.gaps += 1;
        for interval in self.done.iter_mut().rev().take_while(|interval| interval.end > gap.since) {
            interval.is_complete &= matches!(interval.activity, Activity::Running { .. });
        }
        let key = gap.running.and_then(|tid| key(tid, cpu));
        if let Some(live) = key.and_then(|key| self.threads.live.get_mut(&key))
            && matches!(live.open, Some((Activity::Running { cpu: on }, _)) if on == cpu)
        {
            live.close(now, false, &mut self.done);
        }
    }

    #[inline(always)]
    fn switch_out(&mut self, task: &Task, next: Option<Activity>, cpu: Option<u32>, now: Moment) {
        let Some(key) = key(task.tid, cpu) else { return };
        let live = self.threads.update(key, task);
        match live.open {
            // A thread that has run since before the trace began can be woken as if it slept.
            Some((Activity::Runnable { cause: Cause::Woken(_), .. }, _))
                if now.gaps == 0 && cpu.is_some() => {}
            Some((Activity::Running { cpu: on }, _)) => live.close(now, on == cpu, &mut self.done),
            _ => live.close(now, false, &mut self.done),
        }
        match next {
            None => drop(self.threads.live.remove(&key)),
            // An idle task does not wait for its CPU.
            Some(_) if key < 0 => {}
            Some(activity) => live.open = Some((activity, now)),
        }
    }

    #[inline(always)]
    fn switch_in(&mut self, task: &Task, cpu: Option<u32>, now: Moment) {
        let Some(key) = key(task.tid, cpu) else { return };
        let live = self.threads.update(key, task);
        // There was no `sched_wakeup`, or it came before the thread had left its CPU.
        if let Some(Pending { waker, mut at, .. }) = live.pending.take()
            && matches!(live.open, None | Some((Activity::Blocked { .. }, _)))
        {
            if let Some((_, blocked)) = live.open {
                at = if blocked.time > at.time { blocked } else { at };
            }
            live.close(at, true, &mut self.done);
            live.open = Some((Activity::Runnable { cause: Cause::Woken(waker), cpu }, at));
        }
        if let Some((Activity::Runnable { cpu: got, .. }, _)) = &mut live.open {
            *got = cpu;
        }
        let was_off_cpu = !matches!(live.open, Some((Activity::Running { .. }, _)));
        live.close(now, was_off_cpu, &mut self.done);
        live.open = Some((Activity::Running { cpu }, now));
    }

    /// A wait starts at `sched_wakeup`, and its waker is that of the `sched_waking` before it.
    #[inline(always)]
    fn wake(
        &mut self,
        phase: Phase,
        task: &Task,
        now: Moment,
        waker: impl FnOnce(&mut Threads) -> Waker,
    ) {
        let Some(key) = key(task.tid, None) else { return };
        if phase == Phase::New
            && self.threads.live.get(&key).is_some_and(|live| live.open.is_some())
        {
            self.forget(key, now);
        }
        let waker = waker(&mut self.threads);
        let live = self.threads.update(key, task);
        let waker = match live.pending.take() {
            Some(Pending { phase: Phase::Waking, waker, at })
                if phase != Phase::Waking && at.gaps == now.gaps =>
            {
                waker
            }
            _ => waker,
        };
        let is_expected = match live.open {
            Some((Activity::Runnable { cause: Cause::Preempted { .. }, .. }, _)) => return,
            // Only a thread that has run can be woken again.
            Some((Activity::Runnable { .. }, _)) if phase == Phase::Waking => {
                live.close(now, false, &mut self.done);
                live.pending = Some(Pending { phase, waker, at: now });
                return;
            }
            Some((Activity::Runnable { .. }, _)) => false,
            None | Some((Activity::Blocked { .. }, _)) if phase != Phase::Waking => true,
            _ => {
                live.pending = Some(Pending { phase, waker, at: now });
                return;
            }
        };
        live.close(now, is_expected, &mut self.done);
        live.open = Some((Activity::Runnable { cause: Cause::Woken(waker), cpu: None }, now));
    }
}
