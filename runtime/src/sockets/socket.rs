//! An open socket. It may outlive the operation that opened it, as in a pool of connections.

use std::io;
use std::sync::{Arc, Weak};

use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::net::UdpSocket;
use tokio::sync::{Mutex, OwnedSemaphorePermit};

use crate::audit::Event;
use crate::net::Stream;
use crate::operation::Operation;

/// This is also the size of the largest datagram.
pub(crate) const MAX_PER_SEND: usize = 64 * 1024;

pub(crate) struct Socket {
    /// The socket's URL, masked.
    name: String,
    link: Link,
    senders: parking_lot::Mutex<Senders>,
    _slot: OwnedSemaphorePermit,
}

/// The changes that the last bytes were sent for.
#[derive(Default)]
struct Senders {
    changes: Vec<Weak<Operation>>,
    is_shared: bool,
    await_reply: bool,
}

/// Tells the senders if a receive ends without their reply, as when the socket breaks or is closed.
struct Receiving<'a>(&'a Socket);

impl Drop for Receiving<'_> {
    fn drop(&mut self) {
        let senders = self.0.senders.lock();
        for change in
            senders.changes.iter().filter(|_| senders.await_reply).filter_map(Weak::upgrade)
        {
            change.ledger.lock().lost_an_answer();
        }
    }
}

pub(super) enum Link {
    Stream(Mutex<ReadHalf<Box<dyn Stream>>>, Mutex<WriteHalf<Box<dyn Stream>>>),
    Datagrams(UdpSocket),
}

impl Link {
    pub(super) fn stream(stream: impl Stream + 'static) -> Self {
        let (reader, writer) = tokio::io::split(Box::new(stream) as Box<dyn Stream>);
        Self::Stream(reader.into(), writer.into())
    }
}

impl Socket {
    pub(super) fn new(name: String, link: Link, slot: OwnedSemaphorePermit) -> Self {
        Self { name, link, senders: Default::default(), _slot: slot }
    }

    /// If the bytes may be for any call, every change in the instance counts as their sender.
    pub(crate) async fn send(
        &self,
        operation: &Arc<Operation>,
        bytes: &[u8],
        is_for_any_call: bool,
    ) -> io::Result<()> {
        operation.reach_out();
        let neighbours =
            operation.neighbours().filter(|_| is_for_any_call || operation.is_background());
        let is_shared = neighbours.is_some();
        let mut changes = neighbours.map_or(vec![operation.clone()], |all| all.running());
        changes.retain(|it| it.is_applying());
        let summary = format!("send to {}", self.name);
        for change in &changes {
            if change.record_opaque_write(&summary).await? {
                change.audit(Event::Request {
                    action: None,
                    request: &summary,
                    host: self.name.clone(),
                    write: true,
                });
                change.status.requested(&summary);
            }
        }
        operation.ledger.lock().acted_opaquely();
        *self.senders.lock() = Senders {
            changes: changes.iter().map(Arc::downgrade).collect(),
            is_shared,
            await_reply: true,
        };
        match &self.link {
            Link::Stream(_, writer) => writer.lock().await.write_all(bytes).await,
            Link::Datagrams(socket) => socket.send(bytes).await.map(drop),
        }
    }

    /// Returns nothing at the end of a stream.
    pub(crate) async fn receive(&self, operation: &Operation) -> io::Result<Vec<u8>> {
        let _waiting = operation.status.wait(format!("waiting for {}", self.name));
        let _receiving = Receiving(self);
        let mut bytes = Vec::with_capacity(MAX_PER_SEND);
        let result = match &self.link {
            Link::Stream(reader, _) => reader.lock().await.read_buf(&mut bytes).await,
            Link::Datagrams(socket) => socket.recv_buf(&mut bytes).await,
        };
        // On a shared connection, the bytes that came last may have answered only one of the senders.
        let mut senders = self.senders.lock();
        senders.await_reply = bytes.is_empty() && (senders.await_reply || senders.is_shared);
        result.map(|_| bytes)
    }

    pub(crate) async fn shut_down(&self) -> io::Result<()> {
        match &self.link {
            Link::Stream(_, writer) => writer.lock().await.shutdown().await,
            Link::Datagrams(_) => Ok(()),
        }
    }
}
