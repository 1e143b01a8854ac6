use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Destination;
use super::connect::Connection;
use crate::policy::Origin;

const MAX_IDLE: usize = 64;
const LONGEST_IDLE: Duration = Duration::from_secs(60);

/// A request that races with the server closing an idle connection gets no reply. A write that
/// can't be retried would then be in doubt, so it reuses only a recently used connection.
const LONGEST_IDLE_FOR_ONE_TRY: Duration = Duration::from_secs(1);

/// Idle connections, oldest first.
#[derive(Default)]
pub(super) struct Pool(Mutex<VecDeque<(Key, Instant, Connection)>>);

/// A connection is reused only by a request that would have verified the server in the same way.
#[derive(PartialEq)]
struct Key(Origin, Option<([u8; 32], bool)>);

impl Key {
    fn of(to: Destination<'_>) -> Self {
        Self(to.origin.clone(), to.own_tls.map(|own| (own.digest, to.has_credential)))
    }
}

impl Pool {
    pub(super) fn take(&self, to: Destination<'_>, for_one_try: bool) -> Option<Connection> {
        let longest = if for_one_try { LONGEST_IDLE_FOR_ONE_TRY } else { LONGEST_IDLE };
        let (key, mut idle) = (Key::of(to), self.0.lock());
        idle.retain(|(_, since, connection)| {
            since.elapsed() < LONGEST_IDLE && !connection.sender.is_closed()
        });
        let newest = idle
            .iter()
            .rposition(|(other, since, _)| *other == key && since.elapsed() < longest)?;
        idle.remove(newest).map(|(.., connection)| connection)
    }

    pub(super) fn put(&self, to: Destination<'_>, connection: Connection) {
        let mut idle = self.0.lock();
        if idle.len() == MAX_IDLE {
            idle.pop_front();
        }
        idle.push_back((Key::of(to), Instant::now(), connection));
    }
}
