//! Queues that give memory back. Otherwise each lane would keep room for its longest burst.

use std::collections::VecDeque;

/// Whether a queue has so much room to spare that it should shrink.
pub(super) fn is_sparse(length: usize, capacity: usize) -> bool {
    capacity > 4 * (length + 1)
}

pub(super) fn pop_oldest<T>(queue: &mut VecDeque<T>) -> Option<T> {
    let oldest = queue.pop_front();
    if queue.is_empty() || is_sparse(queue.len(), queue.capacity()) {
        queue.shrink_to(2 * queue.len());
    }
    oldest
}
