//! Pairing sends with receives.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};

use foldhash::HashMap;

use super::item::{Lane, Message};
use super::limits::MAX_OPEN;
use crate::error::{ErrorKind, Result};

/// A rank in a communicator. Both are held in one word, which is moved and compared in one step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Address(u64);

impl Address {
    #[inline]
    pub(super) fn new(icomm: i32, rank: i32) -> Self {
        Self(u64::from(icomm.cast_unsigned()) << u32::BITS | u64::from(rank.cast_unsigned()))
    }

    pub(super) fn icomm(self) -> i32 {
        (self.0 >> u32::BITS) as i32
    }

    #[inline]
    pub(super) fn rank(self) -> i32 {
        self.0 as i32
    }
}

/// What MPI matches a message by. Threads take no part in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Channel {
    pub(super) from: Address,
    pub(super) to: Address,
    pub(super) tag: Option<i32>,
}

impl Hash for Channel {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let tag = u64::from(self.tag.unwrap_or(0).cast_unsigned().rotate_left(16)) << u32::BITS;
        state.write_u128(u128::from(self.to.0) << u64::BITS | u128::from(self.from.0 ^ tag));
    }
}

/// A send or a receive.
#[derive(Clone, Copy)]
pub(super) struct Half {
    pub(super) is_send: bool,
    pub(super) lane: Lane,
    pub(super) time: f64,
    pub(super) size: Option<i32>,
}

/// The halves that wait on each channel, the oldest apart. Either side may be logged first.
#[derive(Default)]
pub(super) struct Mailboxes {
    waiting: HashMap<Channel, (Half, VecDeque<Half>)>,
    count: usize,
}

impl Mailboxes {
    /// The message, if `half` completes one.
    #[inline]
    pub(super) fn post(&mut self, channel: Channel, half: Half) -> Result<Option<Message>> {
        match self.waiting.entry(channel) {
            Entry::Occupied(mut entry) if entry.get().0.is_send != half.is_send => {
                let (oldest, later) = entry.get_mut();
                let other = match later.pop_front() {
                    Some(next) => std::mem::replace(oldest, next),
                    None => entry.remove().0,
                };
                self.count -= 1;
                let (send, receive) = if half.is_send { (half, other) } else { (other, half) };
                let (from, to, sent, received) = (send.lane, receive.lane, send.time, receive.time);
                return Ok(Some(Message {
                    from,
                    to,
                    sent,
                    received,
                    tag: channel.tag,
                    size: send.size,
                }));
            }
            _ if self.count == MAX_OPEN => {
                return Err(ErrorKind::limit(MAX_OPEN, "unmatched messages").into());
            }
            Entry::Occupied(entry) => entry.into_mut().1.push_back(half),
            Entry::Vacant(entry) => _ = entry.insert((half, VecDeque::new())),
        }
        self.count += 1;
        Ok(None)
    }

    /// How many halves are waiting.
    pub(super) fn len(&self) -> usize {
        self.count
    }

    /// The halves that are still waiting.
    pub(super) fn unmatched(&self) -> impl Iterator<Item = (Channel, Half)> {
        self.waiting.iter().flat_map(|(channel, (oldest, later))| {
            std::iter::once(oldest).chain(later).map(|half| (*channel, *half))
        })
    }
}
