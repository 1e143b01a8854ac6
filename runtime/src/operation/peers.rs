//! The certificates of the servers that have answered an operation, which its guest may ask for.

use std::collections::VecDeque;

use parking_lot::Mutex;

use crate::net::Chain;
use crate::policy::Origin;

const MAX_PEERS: usize = 32;

/// The latest server comes first.
#[derive(Default)]
pub(crate) struct Peers(Mutex<VecDeque<(Origin, Chain)>>);

impl Peers {
    pub(crate) fn add(&self, origin: &Origin, chain: &Chain) {
        let mut peers = self.0.lock();
        peers.retain(|(other, _)| other != origin);
        peers.push_front((origin.clone(), chain.clone()));
        peers.truncate(MAX_PEERS);
    }

    pub(crate) fn chain_of(&self, origin: &Origin) -> Option<Chain> {
        self.0.lock().iter().find(|(other, _)| other == origin).map(|(_, chain)| chain.clone())
    }
}
