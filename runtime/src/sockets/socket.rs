//! An open socket. It may outlive the operation that opened it, as in a pool of connections.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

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
    /// Nothing has been received since the last bytes were sent.
    awaits_reply: AtomicBool,
    _slot: OwnedSemaphorePermit,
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
        Self { name, link, awaits_reply: false.into(), _slot: slot }
    }

    /// If the bytes may be for any call, every change in the instance counts as their sender.
    pub(crate) async fn send(
        &self,
        operation: &Arc<Operation>,
        bytes: &[u8],
        is_for_any_call: bool,
    ) -> io::Result<()> {
        let neighbours =
            operation.neighbours().filter(|_| is_for_any_call || operation.is_background());
        for change in neighbours.map_or(vec![operation.clone()], |all| all.running()) {
            if change.is_applying() {
                change.socket_record.get_or_try_init(|| self.record(&change)).await?;
            }
        }
        self.awaits_reply.store(true, Relaxed);
        match &self.link {
            Link::Stream(_, writer) => writer.lock().await.write_all(bytes).await,
            Link::Datagrams(socket) => socket.send(bytes).await.map(drop),
        }
    }

    /// Records a change's first bytes as a write that can be neither repeated nor replayed.
    async fn record(&self, change: &Operation) -> io::Result<()> {
        let refuse = |explanation| {
            change.refuse(explanation);
            io::Error::from(ErrorKind::PermissionDenied)
        };
        let summary = format!("send to {}", self.name);
        // No two changes send the same write, as far as the host can tell.
        let digest: [u8; 32] = std::array::from_fn(|_| fastrand::u8(..));
        let mut place = None;
        if let Some(recording) = change.recording.get() {
            if recording.has_unrepeated_writes() {
                recording.contest();
                change.stop.fail(change.held_back());
                return Err(refuse(recording.doubt(&summary)));
            }
            let unsent = |error| refuse(format!("nothing was sent to {}. {error}", self.name));
            place = Some(recording.add_write(&digest, &summary, false).map_err(unsent)?);
            change.ledger.lock().add_socket_write(summary.clone(), digest, place);
            recording.sync().await.map_err(unsent)?;
        }
        if place.is_none() {
            change.ledger.lock().add_socket_write(summary.clone(), digest, None);
        }
        change.audit(Event::Request { request: &summary, host: self.name.clone(), write: true });
        change.status.requested(&summary);
        Ok(())
    }

    /// Returns nothing at the end of a stream.
    pub(crate) async fn receive(&self, operation: &Operation) -> io::Result<Vec<u8>> {
        let _waiting = operation.status.wait(format!("waiting for {}", self.name));
        let mut bytes = Vec::with_capacity(MAX_PER_SEND);
        let result = match &self.link {
            Link::Stream(reader, _) => reader.lock().await.read_buf(&mut bytes).await,
            Link::Datagrams(socket) => socket.recv_buf(&mut bytes).await,
        };
        if self.awaits_reply.swap(false, Relaxed) && bytes.is_empty() {
            operation.ledger.lock().socket_broke();
        }
        result.map(|_| bytes)
    }

    pub(crate) async fn shut_down(&self) -> io::Result<()> {
        match &self.link {
            Link::Stream(_, writer) => writer.lock().await.shutdown().await,
            Link::Datagrams(_) => Ok(()),
        }
    }
}
