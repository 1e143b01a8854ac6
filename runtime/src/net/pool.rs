use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::connect::Connection;
use crate::policy::Origin;

const MAX_IDLE: usize = 64;
const LONGEST_IDLE: Duration = Duration::from_secs(60);

/// A request that races with the server closing an idle connection gets no reply. A write that
/// can't be retried would then be in doubt, so it reuses only a recently used connection.
const LONGEST_IDLE_FOR_ONE_TRY: Duration = Duration::from_secs(1);

/// Idle connections, oldest first.
#[derive(Default)]
pub(super) struct Pool(Mutex<VecDeque<(Origin, Instant, Connection)>>);

impl Pool {
    pub(super) fn take(&self, origin: &Origin, for_one_try: bool) -> Option<Connection> {
        let longest = if for_one_try { LONGEST_IDLE_FOR_ONE_TRY } else { LONGEST_IDLE };
        let mut idle = self.0.lock();
        idle.retain(|(_, since, connection)| {
            since.elapsed() < LONGEST_IDLE && !connection.sender.is_closed()
        });
        let newest =
            idle.iter().rposition(|(to, since, _)| to == origin && since.elapsed() < longest)?;
        idle.remove(newest).map(|(.., connection)| connection)
    }

    pub(super) fn put(&self, origin: &Origin, connection: Connection) {
        let mut idle = self.0.lock();
        if idle.len() == MAX_IDLE {
            idle.pop_front();
        }
        idle.push_back((origin.clone(), Instant::now(), connection));
    }
}
