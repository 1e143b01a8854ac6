use std::collections::{HashMap, HashSet, VecDeque};

use tokio::sync::watch;

/// The most locks that one operation holds or waits for.
const MAX_PER_OPERATION: usize = 256;

/// One provider's named locks. Each lock is a queue of operations, and the first one holds it.
#[derive(Default)]
pub(crate) struct Locks(watch::Sender<Queues>);

#[derive(Default)]
struct Queues {
    by_name: HashMap<String, VecDeque<u64>>,
    names_of: HashMap<u64, Vec<String>>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("that would deadlock, since its holder waits for a lock that this operation holds")]
    Deadlock,
    #[error("an operation may hold at most {MAX_PER_OPERATION} locks")]
    TooMany,
}

impl Locks {
    /// Adds the operation to the lock's queue if needed, and returns whether it now holds the lock.
    pub(crate) fn join(&self, name: &str, operation: u64) -> Result<bool, Refusal> {
        let mut joined = Ok(false);
        self.0.send_if_modified(|queues| {
            joined = queues.join(name, operation).map(|()| queues.holds(name, operation));
            false
        });
        joined
    }

    pub(crate) async fn turn(&self, name: &str, operation: u64) {
        // `self` holds the sender, so the wait can't fail.
        let _ = self.0.subscribe().wait_for(|queues| queues.holds(name, operation)).await;
    }

    /// Returns the locks that the operation holds or waits for, in the order that it requested
    /// them.
    pub(crate) fn joined_by(&self, operation: u64) -> Vec<String> {
        self.0.borrow().names_of.get(&operation).cloned().unwrap_or_default()
    }

    pub(crate) fn leave_all(&self, operation: u64) {
        self.0.send_if_modified(|queues| queues.leave_all(operation));
    }
}

impl Queues {
    fn holds(&self, name: &str, operation: u64) -> bool {
        self.by_name.get(name).and_then(VecDeque::front) == Some(&operation)
    }

    fn join(&mut self, name: &str, operation: u64) -> Result<(), Refusal> {
        let joined = self.names_of.get(&operation).map_or(&[][..], Vec::as_slice);
        if joined.iter().any(|joined| joined == name) {
            return Ok(());
        }
        if joined.len() == MAX_PER_OPERATION {
            return Err(Refusal::TooMany);
        }
        // Nobody can be waiting for an operation that is in no queue.
        let last = self.by_name.get(name).and_then(VecDeque::back);
        if !joined.is_empty() && last.is_some_and(|last| self.waits_for(*last, operation)) {
            return Err(Refusal::Deadlock);
        }
        self.by_name.entry(name.into()).or_default().push_back(operation);
        self.names_of.entry(operation).or_default().push(name.into());
        Ok(())
    }

    /// Whether `waiter` can't finish before `other` does. Waits only ever arise in `join`, so
    /// checking there finds every cycle.
    fn waits_for(&self, waiter: u64, other: u64) -> bool {
        let mut seen = HashSet::new();
        let mut pending = vec![waiter];
        while let Some(waiter) = pending.pop() {
            for name in self.names_of.get(&waiter).into_iter().flatten() {
                let queue = self.by_name.get(name).into_iter().flatten();
                let just_ahead = queue.take_while(|queued| **queued != waiter).last();
                pending.extend(just_ahead.filter(|ahead| seen.insert(**ahead)));
            }
        }
        seen.contains(&other)
    }

    fn leave_all(&mut self, operation: u64) -> bool {
        let Some(names) = self.names_of.remove(&operation) else { return false };
        for name in names {
            let Some(queue) = self.by_name.get_mut(&name) else { continue };
            queue.retain(|queued| *queued != operation);
            if queue.is_empty() {
                self.by_name.remove(&name);
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_passes_on_in_the_order_of_asking() {
        let locks = Locks::default();
        assert_eq!(
            [3, 1, 2].map(|operation| locks.join("a", operation)),
            [Ok(true), Ok(false), Ok(false)]
        );
        assert_eq!(locks.join("b", 4), Ok(true));
        locks.leave_all(3);
        assert_eq!([1, 2].map(|operation| locks.join("a", operation)), [Ok(true), Ok(false)]);
    }

    #[test]
    fn the_wait_that_would_close_a_cycle_is_refused() {
        let locks = Locks::default();
        for (name, operation) in [("a", 1), ("b", 2), ("c", 3), ("b", 1), ("c", 2)] {
            locks.join(name, operation).unwrap();
        }
        assert_eq!(locks.join("a", 3), Err(Refusal::Deadlock));
        assert_eq!(locks.join("a", 4), Ok(false));
        locks.leave_all(3);
        assert_eq!(locks.join("c", 2), Ok(true));
    }
}
