//! Small numbers that stand for threads.
//!
//! To clone or drop an `Arc` takes an atomic operation, which costs more than all else that is done
//! with a run. So the runs of a thread share one clone, and are counted with plain numbers.

use std::sync::Arc;

use super::interval::Thread;

/// How many recent threads can be found again. Any other just gets a second entry.
const HINTS: usize = 1024;

/// Stands for a thread, under the name that it had, until it is given back to its [`Roster`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Ticket(u32);

#[derive(Clone, Debug)]
pub(super) struct Roster {
    entries: Vec<Entry>,
    /// The entries that have no tickets, and can be used again.
    vacant: Vec<u32>,
    /// By the low bits of a thread's id, the entry that it last had. A hint may be out of date.
    hints: Box<[u32; HINTS]>,
}

#[derive(Clone, Debug)]
struct Entry {
    thread: Arc<Thread>,
    tickets: u32,
}

impl Default for Roster {
    fn default() -> Self {
        Self { entries: vec![], vacant: vec![], hints: Box::new([0; HINTS]) }
    }
}

impl Roster {
    #[inline]
    pub(super) fn issue(&mut self, thread: &Arc<Thread>) -> Ticket {
        let index = self.hints[thread.id as usize % HINTS];
        match self.entries.get_mut(index as usize) {
            Some(entry) if entry.tickets > 0 && Arc::ptr_eq(&entry.thread, thread) => {
                entry.tickets += 1;
                Ticket(index)
            }
            _ => self.add(thread),
        }
    }

    fn add(&mut self, thread: &Arc<Thread>) -> Ticket {
        let entry = Entry { thread: thread.clone(), tickets: 1 };
        let index = self.vacant.pop().unwrap_or(self.entries.len() as u32);
        match self.entries.get_mut(index as usize) {
            Some(vacant) => *vacant = entry,
            None => self.entries.push(entry),
        }
        self.hints[thread.id as usize % HINTS] = index;
        Ticket(index)
    }

    pub(super) fn thread(&self, ticket: Ticket) -> &Arc<Thread> {
        &self.entries[ticket.0 as usize].thread
    }

    pub(super) fn give_back(&mut self, ticket: Ticket) {
        let entry = &mut self.entries[ticket.0 as usize];
        entry.tickets -= 1;
        if entry.tickets == 0 {
            self.vacant.push(ticket.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thread(id: u64, comm: &str) -> Arc<Thread> {
        Thread { id, tid: 7, tgid: None, comm: comm.into(), recording: 0 }.into()
    }

    #[test]
    fn an_entry_is_used_again_only_when_all_its_tickets_are_back() {
        let mut roster = Roster::default();
        let [first, renamed, other] = [thread(1, "a"), thread(1, "b"), thread(2, "c")];
        let tickets = [&first, &first].map(|it| roster.issue(it));
        roster.give_back(tickets[0]);
        let later = roster.issue(&renamed);
        assert_eq!([tickets[1], later].map(|it| roster.thread(it)), [&first, &renamed]);
        roster.give_back(later);
        let tickets = [&renamed, &other].map(|it| roster.issue(it));
        assert_eq!(tickets.map(|it| roster.thread(it)), [&renamed, &other]);
        assert_eq!(roster.entries.len(), 3);
    }
}
