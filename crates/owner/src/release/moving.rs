//! A release that comes from Helm, or goes to it. Each step is one write of the record, under the lock.

use std::sync::Arc;

use tidewright_api::{Course, HistoryEntry};
use tidewright_cluster::ApiError;

use super::{Record, Release};
use crate::{Revision, history};

impl Release {
    /// Writes the first record, with its render and its past, oldest first. No member is touched.
    pub async fn found(
        &self,
        record: &mut Record,
        render: &[u8],
        past: &[(HistoryEntry, Option<&Revision>)],
    ) -> Result<(), ApiError> {
        // What an attempt that was killed has left.
        self.blobs().sweep(&[]).await?;
        let (mut course, shelf) = (Course::default(), self.shelf());
        for (slot, (entry, revision)) in (0..).zip(past) {
            let mut entry = entry.clone();
            if let Some(packed) = revision.and_then(|revision| revision.unshelved.lock().clone()) {
                entry.content = Some(shelf.put(slot, &packed).await?);
            }
            history::record(&mut course, entry, past.len(), "");
        }
        (record.course, record.render) = (course, Some(self.blobs().store("import".to_owned(), render).await?));
        self.write(record).await
    }

    pub async fn end_import(&self) -> Result<(), ApiError> {
        let Some(record) = self.read().await? else { return Ok(()) };
        self.write(&mut Record { is_importing: false, ..record }).await
    }

    /// From now on, no command deletes a member.
    pub async fn let_go(&self, record: &mut Record) -> Result<(), ApiError> {
        (record.inventory, record.stored_inventory) = (Arc::default(), None);
        self.write(record).await
    }

    pub async fn dissolve(&self, record: &Record) -> Result<(), ApiError> {
        self.erase(record).await?;
        self.clear().await
    }
}
