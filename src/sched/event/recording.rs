//! What the header of a recording says.

/// What a file's header says of the recording that follows it. It is in
/// [`Event::recording`](super::Event::recording) of the first item after the header.
///
/// ```
/// let mut reader = tracenom::SchedReader::open("tests/data/sched/tracefs-tiny.txt")?;
/// let recording = reader.events().next().unwrap()?.recording.unwrap();
/// assert_eq!((recording.cpus, recording.is_lossless), (Some(4), true));
/// # Ok::<(), tracenom::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Recording {
    /// How many CPUs the machine had. The recording may have left some out.
    pub cpus: Option<u16>,
    /// Whether all CPUs started together, and no event was overwritten unless a later notice says so.
    pub is_lossless: bool,
    /// Whether trace-cmd merged several files, which may come from several machines. Each event then
    /// has the name of its file as its `instance`.
    pub is_merged: bool,
}
