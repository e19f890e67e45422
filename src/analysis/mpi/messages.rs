//! Pairing sends with receives.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};

use foldhash::HashMap;

use super::item::{Lane, Message};
use super::limits::MAX_OPEN;
use crate::analysis::table;
use crate::error::{ErrorKind, Result};

/// What MPI matches a message by. Threads take no part in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Channel {
    /// The communicator and the rank of the sender and of the receiver.
    pub(super) ends: [(i32, i32); 2],
    pub(super) tag: Option<i32>,
}

impl Hash for Channel {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let [(a, b), (c, d)] = self.ends;
        state.write_u128(table::key([a ^ self.tag.unwrap_or(0).rotate_left(16), b, c, d]));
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
