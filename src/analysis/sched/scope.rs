//! Whether a recording follows every thread or only some, and which.
//!
//! A filter on threads, such as `trace-cmd record -P`, keeps a switch if either side is a chosen
//! thread. The chains of the CPUs then break all the time, but never at a chosen thread. Lost events
//! break them too, but at any thread, which soon contradicts every possible choice.

use foldhash::HashMap;

use super::cpus::Link;

/// Breaks that are rarer than one in this many switches are put down to lost events.
const SWITCHES_PER_BREAK: u64 = 200;

const MAX_ROLES: usize = 1 << 19;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Chosen,
    Other,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Filter {
    /// No chain has broken, so there is nothing to explain.
    #[default]
    NoSign,
    Possible,
    RuledOut,
    /// perf writes switch records for the threads that it follows, so they need no guessing.
    OwnSwitches,
}

#[derive(Default)]
pub(super) struct Scope {
    filter: Filter,
    roles: HashMap<i32, Role>,
    pub(super) switches: u64,
    /// The switches that left a thread which had not been switched to.
    pub(super) breaks: u64,
    pub(super) has_left_idle: bool,
}

impl Scope {
    /// Whether only some threads are recorded.
    #[inline]
    pub(super) fn is_filtered(&self) -> bool {
        match self.filter {
            Filter::Possible => self.breaks >= (self.switches / SWITCHES_PER_BREAK).max(2),
            filter => filter == Filter::OwnSwitches,
        }
    }

    #[inline]
    pub(super) fn has_own_switches(&self) -> bool {
        self.filter == Filter::OwnSwitches
    }

    pub(super) fn is_chosen(&self, tid: i32) -> bool {
        self.roles.get(&tid) == Some(&Role::Chosen)
    }

    /// Whether the trace has only the switches away from its threads, as `perf record` without `-a`.
    pub(super) fn has_only_switch_outs(&self) -> bool {
        let breaks_often = self.breaks >= 2 && self.breaks > self.switches / 10;
        breaks_often && !self.has_left_idle && !self.is_filtered()
    }

    #[inline]
    pub(super) fn switch(&mut self, link: Link) {
        self.switches += 1;
        self.has_left_idle |= link.prev == 0;
        if self.filter == Filter::Possible {
            self.explain(link);
        }
    }

    /// A switch is in the trace, so if one side is not chosen, the other is.
    fn explain(&mut self, Link { prev, next }: Link) {
        for (one, other) in [(prev, next), (next, prev)] {
            if self.roles.get(&one) == Some(&Role::Other) {
                self.assign(other, Role::Chosen);
            }
        }
    }

    /// Notes that a CPU whose last switch was `last` is next seen to leave the thread `prev`.
    /// `met_idle` gives the threads that have been switched straight to or from an idle task.
    pub(super) fn break_chain(
        &mut self,
        last: Link,
        prev: i32,
        met_idle: impl Iterator<Item = i32>,
    ) {
        self.breaks += 1;
        if self.filter == Filter::NoSign {
            self.filter = Filter::Possible;
            self.assign(0, Role::Other);
            met_idle.for_each(|tid| self.assign(tid, Role::Chosen));
        }
        self.assign(last.next, Role::Other);
        self.assign(prev, Role::Other);
        if last.prev != Link::UNKNOWN {
            self.explain(last);
        }
    }

    /// Notes a thread that perf follows.
    pub(super) fn follow(&mut self, tid: i32) {
        if std::mem::replace(&mut self.filter, Filter::OwnSwitches) != Filter::OwnSwitches {
            (self.roles, self.breaks) = Default::default();
        }
        if self.roles.len() < MAX_ROLES {
            self.roles.insert(tid, Role::Chosen);
        }
    }

    /// Notes that `tid` now belongs to a new thread.
    pub(super) fn reuse(&mut self, tid: i32) {
        if self.filter == Filter::Possible {
            self.roles.remove(&tid);
        }
    }

    fn assign(&mut self, tid: i32, role: Role) {
        if self.filter == Filter::Possible
            && (*self.roles.entry(tid).or_insert(role) != role || self.roles.len() > MAX_ROLES)
        {
            (self.filter, self.roles) = (Filter::RuledOut, HashMap::default());
        }
    }
}
