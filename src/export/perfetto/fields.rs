//! The numbers of the fields that are written with no message type, by the message that has them.

/// `TracePacket`.
pub(super) mod packet {
    pub(crate) const FTRACE_EVENTS: u32 = 1;
    pub(crate) const TIMESTAMP: u32 = 8;
    pub(crate) const SEQUENCE_ID: u32 = 10;
    pub(crate) const TRACK_EVENT: u32 = 11;
    pub(crate) const INTERNED_DATA: u32 = 12;
    pub(crate) const SYSTEM_INFO: u32 = 45;
}

/// `SystemInfo`, and the `Utsname` in it.
pub(super) mod system {
    pub(crate) const UTSNAME: u32 = 1;
    pub(crate) const SYSNAME: u32 = 1;
    pub(crate) const RELEASE: u32 = 3;
}

/// `InternedData`, and the `InternedString` in it.
pub(super) mod interned {
    pub(crate) const KERNEL_SYMBOLS: u32 = 26;
    pub(crate) const IID: u32 = 1;
    pub(crate) const TEXT: u32 = 2;
}

/// `FtraceEventBundle`.
pub(super) mod bundle {
    pub(crate) const CPU: u32 = 1;
    pub(crate) const EVENT: u32 = 2;
    pub(crate) const LOST_EVENTS: u32 = 3;
    pub(crate) const COMPACT_SCHED: u32 = 4;
}

/// `CompactSched`. Each field but the table of names is a packed column.
pub(super) mod compact {
    pub(crate) const SWITCH_TIMESTAMP: u32 = 1;
    pub(crate) const SWITCH_PREV_STATE: u32 = 2;
    pub(crate) const SWITCH_NEXT_PID: u32 = 3;
    pub(crate) const SWITCH_NEXT_PRIO: u32 = 4;
    pub(crate) const NAME: u32 = 5;
    pub(crate) const SWITCH_NAME_INDEX: u32 = 6;
    /// The first column of wake-ups. The others follow it: pid, target CPU, priority, name and flags.
    pub(crate) const WAKING_TIMESTAMP: u32 = 7;
}

/// `FtraceEvent`. The fields of each event are numbered from 1, in the kernel's order.
pub(super) mod ftrace {
    pub(crate) const TIMESTAMP: u32 = 1;
    pub(crate) const PID: u32 = 2;
    pub(crate) const PRINT: u32 = 3;
    pub(crate) const SCHED_SWITCH: u32 = 4;
    pub(crate) const CPU_FREQUENCY: u32 = 11;
    pub(crate) const CPU_IDLE: u32 = 13;
    pub(crate) const SCHED_BLOCKED_REASON: u32 = 18;
    pub(crate) const SCHED_WAKING: u32 = 20;
    pub(crate) const SOFTIRQ_ENTRY: u32 = 24;
    pub(crate) const SOFTIRQ_EXIT: u32 = 25;
    pub(crate) const SOFTIRQ_RAISE: u32 = 26;
    pub(crate) const IRQ_HANDLER_ENTRY: u32 = 36;
    pub(crate) const IRQ_HANDLER_EXIT: u32 = 37;
    pub(crate) const TASK_RENAME: u32 = 236;
    pub(crate) const SCHED_PROCESS_FREE: u32 = 240;
}

/// `TrackEvent`.
pub(super) mod track_event {
    pub(crate) const DEBUG_ANNOTATION: u32 = 4;
    pub(crate) const TYPE: u32 = 9;
    pub(crate) const NAME_IID: u32 = 10;
    pub(crate) const TRACK_UUID: u32 = 11;
    pub(crate) const FLOW_ID: u32 = 47;
    pub(crate) const TERMINATING_FLOW_ID: u32 = 48;
}

/// `DebugAnnotation`.
pub(super) mod annotation {
    pub(crate) const NAME_IID: u32 = 1;
    pub(crate) const INT: u32 = 4;
    pub(crate) const DOUBLE: u32 = 5;
    pub(crate) const STRING: u32 = 6;
    pub(crate) const POINTER: u32 = 7;
}
