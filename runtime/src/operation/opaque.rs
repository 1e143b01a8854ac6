//! What a change does through a socket or a program, whose meaning the host can't read.

use std::io::{self, ErrorKind};

use super::Operation;

impl Operation {
    /// Records the first such act as a write that can be neither repeated nor replayed. The act may
    /// go ahead once this returns. It returns whether it has made the record.
    pub(crate) async fn record_opaque_write(&self, summary: &str) -> io::Result<bool> {
        let _turn = self.opaque_turn.lock().await;
        if !self.is_applying() || self.ledger.lock().has_opaque_write() {
            return Ok(false);
        }
        let refuse = |explanation| {
            self.refuse(explanation);
            io::Error::from(ErrorKind::PermissionDenied)
        };
        let unrecorded = |error| refuse(format!("it did not {summary}. {error}"));
        let recording = self.recording.get();
        if let Some(recording) = recording.filter(|it| it.has_unrepeated_writes()) {
            recording.contest();
            self.stop.fail(self.held_back());
            return Err(refuse(recording.doubt(summary)));
        }
        // No two changes make the same write, as far as the host can tell.
        let digest: [u8; 32] = std::array::from_fn(|_| fastrand::u8(..));
        let place = recording.map(|it| it.add_write(&digest, summary, false));
        let place = place.transpose().map_err(unrecorded)?;
        self.ledger.lock().add_opaque_write(summary.into(), digest, place);
        if let Some(recording) = recording {
            recording.sync().await.map_err(unrecorded)?;
        }
        Ok(true)
    }
}
