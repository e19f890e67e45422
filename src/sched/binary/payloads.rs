//! How each typed event is made from fields that have the kernel's names, whatever stores them.

use crate::name::Name;
use crate::sched::event::{
    BlockedReason, EventKind, MigrateTask, ProcessExec, ProcessExit, ProcessFork, SchedSwitch,
    StatRuntime, TaskRename, TaskState, Wakeup, typed_events,
};

/// The most fields that a typed event has.
pub(super) const MAX_KEYS: usize = 8;

/// Some of the keys of one event, as bits from the lowest.
#[cfg(feature = "perfetto-input")]
pub(super) type KeySet = u8;

/// A field that a payload needs.
#[derive(Clone, Copy)]
pub(super) struct Key {
    /// Its name, and any other that some kernels have for it.
    pub(super) names: &'static [&'static str],
    pub(super) is_text: bool,
    /// An event that lacks a required field stays untyped.
    pub(super) is_required: bool,
}

const fn number(names: &'static [&'static str]) -> Key {
    Key { names, is_text: false, is_required: true }
}

const fn text(names: &'static [&'static str]) -> Key {
    Key { names, is_text: true, is_required: true }
}

const fn optional(key: Key) -> Key {
    Key { is_required: false, ..key }
}

/// Which keys of one event are required, and which are text.
#[cfg(feature = "perfetto-input")]
struct KeySets {
    required: KeySet,
    texts: KeySet,
}

#[cfg(feature = "perfetto-input")]
impl KeySets {
    const fn of(keys: &[Key]) -> Self {
        let [first, rest @ ..] = keys else { return Self { required: 0, texts: 0 } };
        let Self { required, texts } = Self::of(rest);
        Self {
            required: required << 1 | first.is_required as KeySet,
            texts: texts << 1 | first.is_text as KeySet,
        }
    }
}

/// The fields of one event. Each is asked for by the index of its key.
pub(super) trait Values {
    /// Whether the event has the field.
    fn has(&self, key: usize) -> bool;
    /// A number, with its sign extended if it has one.
    fn number(&self, key: usize) -> i64;
    /// Text, or `None` if the event is damaged.
    fn text<const N: usize>(&self, key: usize) -> Option<Name<N>>;
    fn state(&self, key: usize) -> TaskState;
    /// The function at an address in the kernel.
    fn symbol(&self, key: usize) -> Name<64>;

    #[inline]
    fn int(&self, key: usize) -> i32 {
        self.number(key) as i32
    }

    #[inline]
    fn optional(&self, key: usize) -> Option<i64> {
        self.has(key).then(|| self.number(key))
    }
}

/// A payload that a binary trace can hold.
pub(super) trait FromValues: Sized {
    const KEYS: &[Key];
    fn from_values(values: &impl Values) -> Option<Self>;
}

macro_rules! define_typed {
    ($($(#[$doc:meta])* $variant:ident($payload:ident) $subsystem:literal $name:literal
        $parser:ident $frequency:ident $names:tt;)*) => {
        /// Which typed event some record is.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(super) enum Typed {
            $($variant,)*
        }

        impl Typed {
            /// The typed event that the kernel calls `name`.
            pub(super) fn named(name: &[u8]) -> Option<Self> {
                $(if name == $name.as_bytes() {
                    return Some(Self::$variant);
                })*
                None
            }

            pub(super) fn keys(self) -> &'static [Key] {
                match self {
                    $(Self::$variant => $payload::KEYS,)*
                }
            }

            /// Whether the event can be made from the keys that are `present`, of which `texts` are text.
            #[cfg(feature = "perfetto-input")]
            #[inline]
            pub(super) fn is_made_of(self, present: KeySet, texts: KeySet) -> bool {
                let wanted = match self {
                    $(Self::$variant => const { KeySets::of($payload::KEYS) },)*
                };
                wanted.required & !present == 0 && wanted.texts & present == texts
            }

            /// Makes the event from `values` and stores it in `kind`. `None` if it is damaged.
            #[inline(always)]
            pub(super) fn store(self, values: &impl Values, kind: &mut EventKind) -> Option<()> {
                match self {
                    $(Self::$variant => {
                        kind.set_with(
                            #[inline(always)]
                            || $payload::from_values(values).map(EventKind::$variant),
                        )
                    })*
                }
            }
        }
    };
}
typed_events!(define_typed);

const COMM: Key = text(&["comm"]);
const PID: Key = number(&["pid"]);
const PRIO: Key = number(&["prio"]);

impl FromValues for SchedSwitch {
    const KEYS: &[Key] = &[
        text(&["prev_comm"]),
        number(&["prev_pid"]),
        number(&["prev_prio"]),
        number(&["prev_state"]),
        text(&["next_comm"]),
        number(&["next_pid"]),
        number(&["next_prio"]),
    ];

    #[inline(always)]
    fn from_values(it: &impl Values) -> Option<Self> {
        Some(Self {
            prev_comm: it.text(0)?,
            prev_pid: it.int(1),
            prev_prio: it.int(2),
            prev_state: it.state(3),
            next_comm: it.text(4)?,
            next_pid: it.int(5),
            next_prio: it.int(6),
        })
    }
}

impl FromValues for Wakeup {
    const KEYS: &[Key] = &[
        COMM,
        PID,
        PRIO,
        optional(number(&["success"])),
        optional(number(&["target_cpu", "cpu"])),
    ];

    #[inline(always)]
    fn from_values(it: &impl Values) -> Option<Self> {
        Some(Self {
            comm: it.text(0)?,
            pid: it.int(1),
            prio: it.int(2),
            success: it.optional(3).map(|success| success != 0),
            target_cpu: it.has(4).then(|| it.int(4) as u32),
        })
    }
}

impl FromValues for StatRuntime {
    const KEYS: &[Key] = &[COMM, PID, number(&["runtime"]), optional(number(&["vruntime"]))];

    #[inline(always)]
    fn from_values(it: &impl Values) -> Option<Self> {
        let (runtime, vruntime) = (it.number(2) as u64, it.optional(3).map(|nanos| nanos as u64));
        Some(Self { comm: it.text(0)?, pid: it.int(1), runtime, vruntime })
    }
}

impl FromValues for MigrateTask {
    const KEYS: &[Key] = &[COMM, PID, PRIO, number(&["orig_cpu"]), number(&["dest_cpu"])];

    #[inline(always)]
    fn from_values(it: &impl Values) -> Option<Self> {
        let (orig_cpu, dest_cpu) = (it.int(3) as u32, it.int(4) as u32);
        Some(Self { comm: it.text(0)?, pid: it.int(1), prio: it.int(2), orig_cpu, dest_cpu })
    }
}

impl FromValues for ProcessFork {
    const KEYS: &[Key] = &[
        text(&["parent_comm"]),
        number(&["parent_pid"]),
        text(&["child_comm"]),
        number(&["child_pid"]),
    ];

    fn from_values(it: &impl Values) -> Option<Self> {
        let (parent_comm, child_comm) = (it.text(0)?, it.text(2)?);
        Some(Self { parent_comm, parent_pid: it.int(1), child_comm, child_pid: it.int(3) })
    }
}

impl FromValues for ProcessExec {
    const KEYS: &[Key] = &[text(&["filename"]), PID, number(&["old_pid"])];

    fn from_values(it: &impl Values) -> Option<Self> {
        Some(Self { filename: it.text(0)?, pid: it.int(1), old_pid: it.int(2) })
    }
}

impl FromValues for ProcessExit {
    const KEYS: &[Key] = &[COMM, PID, PRIO, optional(number(&["group_dead"]))];

    fn from_values(it: &impl Values) -> Option<Self> {
        let group_dead = it.optional(3).map(|is_dead| is_dead != 0);
        Some(Self { comm: it.text(0)?, pid: it.int(1), prio: it.int(2), group_dead })
    }
}

impl FromValues for BlockedReason {
    const KEYS: &[Key] = &[PID, number(&["caller"]), number(&["io_wait", "iowait"])];

    fn from_values(it: &impl Values) -> Option<Self> {
        Some(Self { pid: it.int(0), caller: it.symbol(1), iowait: it.number(2) != 0 })
    }
}

impl FromValues for TaskRename {
    const KEYS: &[Key] =
        &[optional(PID), text(&["oldcomm"]), text(&["newcomm"]), number(&["oom_score_adj"])];

    fn from_values(it: &impl Values) -> Option<Self> {
        let pid = it.optional(0).map(|pid| pid as i32);
        Some(Self { pid, oldcomm: it.text(1)?, newcomm: it.text(2)?, oom_score_adj: it.int(3) })
    }
}
